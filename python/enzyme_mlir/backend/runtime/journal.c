/* The journal, which can take memory back to a checkpoint. `tape/journal/__init__.py` says how a derivative uses it.

   An *epoch* is the time since a checkpoint. It keeps the old value of each byte that is written in it, once. Rewinding
   puts those back. A block that was there when the epoch began is not freed in it, since a rewind would need it again.

   The first rewind is the *turn*. Before it the program runs for the first time; after it, steps are only replayed.
   The journal takes a copy of what the first run left, and puts that back at the end.

   Blocks are numbered in the order of their births, which is the same in every run. A shadow belongs to a number, not
   to an address. So a replayed step gets back the shadow in which the steps after it have left their adjoints. */

#include "journal.h"

enum { PAGE = 4096, WORD = 64, SHORTEST_SHEET = 256, LONGEST_SHEET = 64 << 10, MOST_LANES = 1 << 16 };

typedef struct Entry {
  struct Entry *next;
  uint64_t key;
} Entry;

typedef struct {
  Entry **buckets;
  size_t size, count;
} Table;

/* Which bytes of a page the open epoch need not save: it has them already, or they were not in use when it began. */
typedef struct {
  Entry entry;
  uint64_t is_covered[PAGE / WORD];
} Page;

/* The old bytes follow it, padded to its alignment. */
typedef struct {
  char *start;
  size_t size;
} Run;

/* Runs follow it. */
typedef struct Sheet {
  struct Sheet *earlier;
  size_t used, capacity;
  Run *last;
} Sheet;

typedef struct Epoch {
  struct Epoch *earlier;
  Sheet *sheets;
  size_t bytes, first_block, first_outcome;
} Epoch;

typedef struct Tracked {
  Entry entry; // By address.
  struct Tracked *older, *newer;
  size_t number, size, lanes;
  bool is_freed;
  Deallocator *deallocator;
  size_t details[2];
} Tracked;

/* The derivatives follow it. */
typedef struct {
  alignas(64) Entry entry; // By the number of its block, and its lane.
  size_t size;
} Shadow;

typedef struct {
  Epoch *epoch, *final;
  bool is_open, has_turned;
  Table pages, blocks, shadows;
  Tracked *newest;
  Tracked *foreign; // Freed, but allocated before the journal began.
  size_t births, first_young;
  char *outcomes;
  size_t outcomes_used, outcomes_capacity;
  int64_t growth;
  _Atomic int guests; // The threads of a team that write to it.
  pthread_mutex_t mutex;
} Journal;

static pthread_key_t journal_key;
static pthread_once_t key_once;

static void create_key(void) { pthread_key_create(&journal_key, nullptr); }

static Journal *current(void) { return pthread_getspecific(journal_key); }

static void *take(Journal *journal, size_t size) {
  journal->growth += size;
  return allocate(size);
}

static void *take_zeros(Journal *journal, size_t size) { return __builtin_memset(take(journal, size), 0, size); }

static void give_back(Journal *journal, void *memory, size_t size) {
  journal->growth -= size;
  release(memory);
}

/* Hash tables */

static Entry **bucket_of(Table *table, uint64_t key) {
  return &table->buckets[(key * 0x9e3779b97f4a7c15 >> 32) & (table->size - 1)];
}

static void *find(Table *table, uint64_t key) {
  Entry *entry = table->size ? *bucket_of(table, key) : nullptr;
  while (entry && entry->key != key) entry = entry->next;
  return entry;
}

static void link_entry(Table *table, Entry *entry) {
  Entry **bucket = bucket_of(table, entry->key);
  entry->next = *bucket;
  *bucket = entry;
}

/* Empty a table, and return its entries as a list. */
static Entry *drain(Journal *journal, Table *table) {
  Entry *all = nullptr;
  for (size_t bucket = 0; bucket < table->size; bucket++)
    for (Entry *entry = table->buckets[bucket], *next; entry; entry = next) {
      next = entry->next;
      entry->next = all;
      all = entry;
    }
  give_back(journal, table->buckets, table->size * sizeof(Entry *));
  *table = (Table){};
  return all;
}

[[gnu::noinline]] static void insert(Journal *journal, Table *table, Entry *entry, uint64_t key) {
  if (table->count == table->size) {
    size_t count = table->count, size = max(2 * count, (size_t)16);
    Entry *all = drain(journal, table);
    *table = (Table){take_zeros(journal, size * sizeof(Entry *)), size, count};
    for (Entry *next; all; all = next) next = all->next, link_entry(table, all);
  }
  entry->key = key;
  link_entry(table, entry);
  table->count++;
}

static void erase(Table *table, Entry *entry) {
  Entry **link = bucket_of(table, entry->key);
  while (*link != entry) link = &(*link)->next;
  *link = entry->next;
  table->count--;
}

/* Old values */

static size_t padded(size_t size) { return __builtin_align_up(size, alignof(Run)); }

static Run *first_run(Sheet *sheet) { return (Run *)(sheet + 1); }

static Run *run_after(Run *run) { return (Run *)((char *)(run + 1) + padded(run->size)); }

[[gnu::noinline]] static void save(Journal *journal, char *start, size_t size) {
  Epoch *epoch = journal->epoch;
  Sheet *sheet = epoch->sheets;
  if (!sheet || sheet->used + sizeof(Run) + padded(size) > sheet->capacity) {
    size_t usual = min(max(epoch->bytes / 4, (size_t)SHORTEST_SHEET), (size_t)LONGEST_SHEET);
    size_t capacity = max(usual, sizeof(Run) + padded(size));
    sheet = take(journal, sizeof(Sheet) + capacity);
    *sheet = (Sheet){.earlier = epoch->sheets, .capacity = capacity};
    epoch->sheets = sheet;
    epoch->bytes += sizeof(Sheet) + capacity;
  }
  Run *run = sheet->last;
  if (!run || run->start + run->size != start) {
    run = sheet->last = run ? run_after(run) : first_run(sheet);
    *run = (Run){start, 0};
  }
  memcpy((char *)(run + 1) + run->size, start, size);
  run->size += size;
  sheet->used = (char *)run_after(run) - (char *)first_run(sheet);
}

static Page *page_of(Journal *journal, uintptr_t address) {
  Page *page = find(&journal->pages, address / PAGE);
  if (!page) insert(journal, &journal->pages, (Entry *)(page = take_zeros(journal, sizeof *page)), address / PAGE);
  return page;
}

/* Cover these bytes. With `saves`, first save those that are not covered, in runs that are as long as possible. */
[[gnu::noinline]] static void cover(Journal *journal, char *start, size_t size, bool saves) {
  char *run = start;
  size_t run_size = 0;
  Page *page = nullptr;
  for (char *at = start, *stop = start + size; at < stop;) {
    uintptr_t address = (uintptr_t)at;
    if (!page || address % PAGE == 0) page = page_of(journal, address);
    size_t skipped = address % WORD, count = min(WORD - skipped, (size_t)(stop - at));
    uint64_t *word = &page->is_covered[address % PAGE / WORD], wanted = ~0ul >> (WORD - count) << skipped;
    for (uint64_t missing = saves ? wanted & ~*word : 0; missing;) {
      size_t first = __builtin_ctzl(missing), length = __builtin_ctzg(~(missing >> first), (int)WORD);
      if (run + run_size != at - skipped + first) {
        if (run_size) save(journal, run, run_size);
        run = at - skipped + first, run_size = 0;
      }
      run_size += length;
      missing &= missing + (1ul << first);
    }
    *word |= wanted;
    at += count;
  }
  if (run_size) save(journal, run, run_size);
}

static void cover_if_open(Journal *journal, void *start, size_t size, bool saves) {
  if (!journal->is_open) return;
  bool is_shared = load_relaxed(&journal->guests);
  if (is_shared) pthread_mutex_lock(&journal->mutex);
  cover(journal, start, size, saves);
  if (is_shared) pthread_mutex_unlock(&journal->mutex);
}

/* These bytes are about to be written. */
void journal_note(void *start, size_t size) { cover_if_open(current(), start, size, true); }

/* The same, for a pointer. The derivative repeats this call for the shadow. */
void journal_note_both(void *start, size_t size) { journal_note(start, size); }

/* These bytes are a new local variable, which no rewind must touch. */
void journal_fresh(void *start, size_t size) { cover_if_open(current(), start, size, false); }

/* The calling thread's journal, or null. */
void *journal_own(void) { return pthread_once(&key_once, create_key), current(); }

/* From now on the thread is one of several that call the three functions above for this journal. Returns its own. */
void *journal_visit(void *journal) {
  void *own = journal_own();
  ((Journal *)journal)->guests++;
  pthread_setspecific(journal_key, journal);
  return own;
}

void journal_leave(void *own) {
  current()->guests--;
  pthread_setspecific(journal_key, own);
}

static void close_epoch(Journal *journal) {
  for (Entry *page = drain(journal, &journal->pages), *next; page; page = next)
    next = page->next, give_back(journal, page, sizeof(Page));
  journal->is_open = false;
}

static void open_epoch(Journal *journal) {
  close_epoch(journal);
  Epoch *epoch = take(journal, sizeof *epoch);
  *epoch = (Epoch){journal->epoch, .first_block = journal->births, .first_outcome = journal->outcomes_used};
  journal->epoch = epoch;
  journal->first_young = journal->births;
  journal->is_open = true;
}

/* Give an epoch up. With `restores`, put its old values back first. */
[[gnu::noinline]] static void end_epoch(Journal *journal, Epoch *epoch, bool restores) {
  for (Sheet *sheet = epoch->sheets, *earlier; sheet; sheet = earlier) {
    for (Run *run = first_run(sheet); restores && run <= sheet->last; run = run_after(run))
      memcpy(run->start, run + 1, run->size);
    earlier = sheet->earlier;
    give_back(journal, sheet, sizeof(Sheet) + sheet->capacity);
  }
  give_back(journal, epoch, sizeof *epoch);
}

/* Blocks */

/* Follow a block that has just been allocated, and return it. `deallocator(block, one, other)` would free it. */
void *journal_block(void *start, size_t size, Deallocator *deallocator, size_t one, size_t other) {
  if (!start) return nullptr;
  Journal *journal = current();
  Tracked *block = take(journal, sizeof *block);
  *block = (Tracked){.older = journal->newest, .number = journal->births++, .size = size};
  block->deallocator = deallocator, block->details[0] = one, block->details[1] = other;
  if (journal->newest) journal->newest->newer = block;
  journal->newest = block;
  journal->growth += size;
  insert(journal, &journal->blocks, &block->entry, (uintptr_t)start);
  journal_fresh(start, size);
  return start;
}

static void deallocate(Tracked *block) {
  block->deallocator((void *)block->entry.key, block->details[0], block->details[1]);
}

[[gnu::noinline]] static void forget(Journal *journal, Tracked *block) {
  if (block->older) block->older->newer = block->newer;
  *(block->newer ? &block->newer->older : &journal->newest) = block->older;
  erase(&journal->blocks, &block->entry);
  journal->growth -= block->size;
  give_back(journal, block, sizeof *block);
}

/* Free a block now, or once no rewind can need it. The derivative may have put this call off until after the end. */
void journal_free(void *start, Deallocator *deallocator, size_t one, size_t other) {
  Journal *journal = current();
  if (!journal) {
    deallocator(start, one, other);
    return;
  }
  Tracked *block = find(&journal->blocks, (uintptr_t)start);
  if (block && block->number < journal->first_young) {
    block->is_freed = true;
  } else if (block) {
    forget(journal, block);
    deallocator(start, one, other);
  } else if (start && !journal->has_turned) {
    block = take(journal, sizeof *block);
    *block = (Tracked){{.key = (uintptr_t)start}, journal->foreign, .deallocator = deallocator, .details = {one, other}};
    journal->foreign = block;
  }
}

/* The shadow of a block that has just been born: that of an earlier run if it is still there, or else zeros. */
void *journal_shadow(void *start, size_t size) {
  if (!start) return nullptr;
  Journal *journal = current();
  Tracked *block = find(&journal->blocks, (uintptr_t)start);
  uint64_t key = block->number * MOST_LANES + block->lanes++;
  Shadow *shadow = find(&journal->shadows, key);
  if (!shadow) {
    shadow = take_zeros(journal, sizeof *shadow + size);
    shadow->size = size;
    insert(journal, &journal->shadows, &shadow->entry, key);
  }
  journal_fresh(shadow + 1, shadow->size);
  return shadow + 1;
}

/* The birth of this shadow's block has been reversed. */
void journal_free_shadow(void *derivatives) {
  if (!derivatives) return;
  Journal *journal = current();
  Shadow *shadow = (Shadow *)derivatives - 1;
  erase(&journal->shadows, &shadow->entry);
  give_back(journal, shadow, sizeof *shadow + shadow->size);
}

/* A step without a tape is about to free this block. If that is for good, its shadows go too: they hold no adjoints. */
void journal_drop_shadows(void *start) {
  Journal *journal = current();
  Tracked *block = find(&journal->blocks, (uintptr_t)start);
  while (block && block->number >= journal->first_young && block->lanes)
    journal_free_shadow((Shadow *)find(&journal->shadows, block->number * MOST_LANES + --block->lanes) + 1);
}

/* Calls that are made only once */

bool journal_is_replaying(void) { return current()->has_turned; }

/* In the first run, keep these bytes, which such a call has filled. In a replay, fill them. */
void journal_outcome(void *start, size_t size) {
  Journal *journal = current();
  if (!start || !size) return;
  size_t used = journal->outcomes_used, capacity = journal->outcomes_capacity;
  if (used + size > capacity) {
    char *larger = take(journal, journal->outcomes_capacity = 2 * (used + size));
    if (used) memcpy(larger, journal->outcomes, used);
    give_back(journal, journal->outcomes, capacity);
    journal->outcomes = larger;
  }
  journal->has_turned ? memcpy(start, journal->outcomes + used, size) : memcpy(journal->outcomes + used, start, size);
  journal->outcomes_used += size;
}

int64_t journal_integer(int64_t result) { return journal_outcome(&result, sizeof result), result; }

double journal_double(double result) { return journal_outcome(&result, sizeof result), result; }

void *journal_pointer(void *result) { return journal_outcome(&result, sizeof result), result; }

/* Checkpoints */

void journal_begin(void) {
  pthread_once(&key_once, create_key);
  pthread_setspecific(journal_key, __builtin_memset(allocate(sizeof(Journal)), 0, sizeof(Journal)));
}

void journal_mark(void) { open_epoch(current()); }

/* End the first run, unless that has been done. The blocks that it leaves are the program's from now on. */
void journal_turn(void) {
  Journal *journal = current();
  if (journal->has_turned) return;
  journal->has_turned = true;
  size_t first_young = journal->first_young;
  open_epoch(journal);
  // Blocks that the program has freed, and shadows, will be gone by the end.
  for (Tracked *block = journal->newest, *older; block; block = older) {
    older = block->older;
    block->is_freed ? cover(journal, (char *)block->entry.key, block->size, false) : forget(journal, block);
  }
  for (size_t bucket = 0; bucket < journal->shadows.size; bucket++)
    for (Entry *shadow = journal->shadows.buckets[bucket]; shadow; shadow = shadow->next)
      cover(journal, (char *)((Shadow *)shadow + 1), ((Shadow *)shadow)->size, false);
  for (Epoch *epoch = journal->epoch->earlier; epoch; epoch = epoch->earlier)
    for (Sheet *sheet = epoch->sheets; sheet; sheet = sheet->earlier)
      for (Run *run = first_run(sheet); run <= sheet->last; run = run_after(run))
        cover(journal, run->start, run->size, true);
  close_epoch(journal);
  journal->final = journal->epoch;
  journal->epoch = journal->final->earlier;
  journal->first_young = first_young;
}

/* Take memory back to the latest checkpoint, and give that up. */
void journal_rewind(void) {
  Journal *journal = current();
  Epoch *epoch = journal->epoch;
  close_epoch(journal);
  journal->epoch = epoch->earlier;
  journal->first_young = journal->births = epoch->first_block;
  journal->outcomes_used = epoch->first_outcome;
  end_epoch(journal, epoch, true);
  while (journal->newest && journal->newest->number >= journal->births)
    deallocate(journal->newest), forget(journal, journal->newest);
}

/* Leave memory as the first run did. */
void journal_end(void) {
  Journal *journal = current();
  journal_turn();
  end_epoch(journal, journal->final, true);
  for (Epoch *epoch = journal->epoch, *earlier; epoch; epoch = earlier)
    earlier = epoch->earlier, end_epoch(journal, epoch, false);
  while (journal->newest) deallocate(journal->newest), forget(journal, journal->newest);
  for (Tracked *block = journal->foreign, *older; block; block = older)
    older = block->older, deallocate(block), release(block);
  for (Entry *shadow = drain(journal, &journal->shadows), *next; shadow; shadow = next)
    next = shadow->next, release(shadow);
  drain(journal, &journal->blocks);
  release(journal->outcomes);
  release(journal);
  pthread_setspecific(journal_key, nullptr);
}

/* Budgets */

/* By how many bytes the memory that the journal holds has grown since the last call. */
int64_t journal_growth(void) {
  Journal *journal = current();
  int64_t growth = journal->growth;
  journal->growth = 0;
  return growth;
}

/* What the latest checkpoint would cost if the next were taken now: its old values, and the blocks born since. */
int64_t journal_checkpoint_size(void) {
  Journal *journal = current();
  size_t size = sizeof(Epoch) + journal->epoch->bytes;
  for (Tracked *block = journal->newest; block && block->number >= journal->first_young; block = block->older)
    size += (1 + block->lanes) * (sizeof *block + block->size);
  return size;
}
