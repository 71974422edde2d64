/* The bytes that a running derivative has touched under two kinds of name, and whether they have met.
   `guards/watching.py` makes the calls. */

#define _GNU_SOURCE
#include <search.h>
#include <stdint.h>
#include <stdlib.h>

enum { KINDS = 3, IN_EITHER_ORDER = 2, DEPTHS = 13, RECENT = 4 };

typedef struct { uintptr_t start, stop; } Range;

/* All that is touched from one pointer counts as one range, which lies within one object. The latest few pointers are
   kept at hand, and the ranges of the others in a tree. */
typedef struct {
  Range hull, recent[RECENT];
  uintptr_t pointers[RECENT];
  unsigned count;
  void *tree;
} Set;

/* A thread of a team has watches of its own, each a branch of one that stands still until the team has finished. */
typedef struct Watch { Set sets[KINDS][2]; long is_open, met; const struct Watch *trunk; } Watch;

static _Thread_local Watch own_watches[DEPTHS], *branches;
#define watches (branches ? branches : own_watches)

_Noreturn void fail(const char *) __asm__("enzyme.fail");
void begin(long depth) __asm__("enzyme.watch_begin");
void note(long depth, long kind, long is_read, const char *pointer, long start, long stop) __asm__("enzyme.watch_note");
long end(long depth) __asm__("enzyme.watch_end");
void *branch(void) __asm__("enzyme.watch_branch");
void *use(void *) __asm__("enzyme.watch_use");
void merge(void *) __asm__("enzyme.watch_merge");

static int overlap(Range one, Range other) { return one.start < other.stop && other.start < one.stop; }

static Range joined(Range one, Range other) {
  return (Range){one.start < other.start ? one.start : other.start, one.stop > other.stop ? one.stop : other.stop};
}

/* Ranges that overlap are equal, and the tree holds none that do. */
static int order(const void *left, const void *right) {
  const Range *one = left, *other = right;
  return overlap(*one, *other) ? 0 : one->start < other->start ? -1 : 1;
}

static __attribute__((noinline)) void put_in_tree(Set *set, Range range) {
  for (Range **found; (found = tfind(&range, &set->tree, order));) {
    Range *old = *found;
    if (old->start <= range.start && range.stop <= old->stop) return;
    range = joined(range, *old);
    tdelete(old, &set->tree, order);
    free(old);
  }
  Range *kept = malloc(sizeof *kept);
  if (kept) *kept = range;
  if (!kept || !tsearch(kept, &set->tree, order)) fail("error: cannot allocate the memory to check a derivative");
}

static void add(Set *set, uintptr_t pointer, Range range) {
  set->hull = set->count ? joined(set->hull, range) : range;
  for (unsigned at = 0; at < RECENT && at < set->count; at++)
    if (set->pointers[at] == pointer) {
      set->recent[at] = joined(set->recent[at], range);
      return;
    }
  unsigned at = set->count % RECENT;
  if (set->count >= RECENT) put_in_tree(set, set->recent[at]);
  set->count = set->count == 2 * RECENT - 1 ? RECENT : set->count + 1;
  set->pointers[at] = pointer, set->recent[at] = range;
}

static int meets(const Set *set, Range range) {
  if (!set->count || !overlap(set->hull, range)) return 0;
  for (unsigned at = 0; at < RECENT && at < set->count; at++)
    if (overlap(set->recent[at], range)) return 1;
  return set->tree && tfind(&range, &set->tree, order);
}

static void empty(Watch *watch) {
  for (int kind = 0; kind < KINDS; kind++)
    for (Set *set = watch->sets[kind]; set < watch->sets[kind] + 2; set++) {
      if (set->tree) tdestroy(set->tree, free);
      set->tree = 0, set->count = 0;
    }
}

void begin(long depth) {
  Watch *watch = &watches[depth];
  if (watch->is_open) empty(watch); /* An exception has left it. */
  watch->is_open = 1, watch->met = 0, watch->trunk = 0;
}

void note(long depth, long kind, long is_read, const char *pointer, long start, long stop) {
  Watch *watch = &watches[depth];
  if (!watch->is_open || start >= stop) return;
  Range range = {(uintptr_t)pointer + start, (uintptr_t)pointer + stop};
  for (const Watch *each = watch; each && (is_read || kind == IN_EITHER_ORDER); each = each->trunk)
    if (meets(&each->sets[kind][!is_read], range)) watch->met |= 1 << kind;
  if (!is_read || kind == IN_EITHER_ORDER) add(&watch->sets[kind][is_read], (uintptr_t)pointer, range);
}

/* Gives one bit for each kind whose accesses have met. */
long end(long depth) {
  Watch *watch = &watches[depth];
  empty(watch);
  watch->is_open = 0;
  return watch->met;
}

/* Branches of the calling thread's watches. */
void *branch(void) {
  Watch *made = calloc(DEPTHS, sizeof *made);
  if (!made) fail("error: cannot allocate the memory to check a derivative");
  for (int depth = 0; depth < DEPTHS; depth++)
    if (watches[depth].is_open) made[depth].is_open = 1, made[depth].trunk = &watches[depth];
  return made;
}

/* Returns what the thread used before. */
void *use(void *made) {
  Watch *before = branches;
  branches = made;
  return before;
}

/* Tell the calling thread's watches what their branches have seen, and free those. */
void merge(void *made) {
  for (int depth = 0; depth < DEPTHS; depth++) {
    Watch *watch = (Watch *)made + depth;
    if (watch->trunk) watches[depth].met |= watch->met;
    for (int kind = 0; kind < KINDS && watch->trunk; kind++)
      for (int is_read = 0; is_read < 2; is_read++) {
        Set *set = &watch->sets[kind][is_read];
        for (unsigned at = 0; at < RECENT && at < set->count; at++) {
          uintptr_t pointer = set->pointers[at];
          note(depth, kind, is_read, (char *)pointer, set->recent[at].start - pointer, set->recent[at].stop - pointer);
        }
        while (set->tree) {
          Range *root = *(Range **)set->tree;
          note(depth, kind, is_read, (char *)root->start, 0, root->stop - root->start);
          tdelete(root, &set->tree, order), free(root);
        }
      }
    empty(watch);
  }
  free(made);
}
