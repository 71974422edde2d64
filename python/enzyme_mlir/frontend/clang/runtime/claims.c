/* The ranges of memory that the threads of a team add to. `backend/threads/claims.py` makes the calls, and says why.

   A thread notes its ranges, takes them all at once, and releases them all. A claim is granted when no older one
   conflicts with it, so none waits for ever. Outside a team there is nothing to do. */

#include "team.h"

typedef __UINTPTR_TYPE__ uintptr_t;
typedef __SIZE_TYPE__ size_t;

void *calloc(size_t, size_t), *realloc(void *, size_t), free(void *);
int pthread_mutex_lock(void *), pthread_mutex_unlock(void *), sched_yield(void);

#define EXPORT(name) __asm__("enzyme.claim_" #name) __attribute__((noinline))
long pieces(long work) EXPORT(pieces);
void note(char *root, long first, long last, long use) EXPORT(note);
void take(long work, long is_sound, long stays_atomic) EXPORT(take);
long shift(long number) EXPORT(shift);
void release(void) EXPORT(release);

/* A range that is only added to has the size of its floats for its use. */
enum { OTHER, IN_PLACE };

/* Work is in the units of `backend/loops/costs.py`. */
enum { PIECE_WORK = 50000, MOST_PIECES = 8, COPY_WORK = 16, NEGLIGIBLE = 16, CELLS_PER_YIELD = 256 };

struct Range {
  uintptr_t start, stop;
  long use;
  char *copy;
  _Bool is_held;
};

static void *checked(void *block) {
  if (!block) fail("error: cannot allocate the memory for a derivative");
  return block;
}

long pieces(long work) {
  long count = work / PIECE_WORK;
  return !own_claim ? 1 : count < 2 ? 2 : count < MOST_PIECES ? count : MOST_PIECES;
}

void note(char *root, long first, long last, long use) {
  Claim *claim = own_claim;
  if (!claim) return;
  if (claim->count == claim->capacity)
    claim->ranges = checked(realloc(claim->ranges, (claim->capacity += 16) * sizeof(Range)));
  uintptr_t start = (uintptr_t)root + first, stop = (uintptr_t)root + last + 1;
  if (last < first) stop = start;
  else if (stop < start) start = 0, stop = -1, use = use == OTHER ? OTHER : IN_PLACE;
  claim->ranges[claim->count++] = (Range){start, stop, use};
}

#define EACH(range, claim) for (Range *range = (claim)->ranges; range < (claim)->ranges + (claim)->count; range++)

static _Bool overlap(Range *one, Range *other) { return one->start < other->stop && other->start < one->stop; }

/* Whether `claim` keeps another thread from plain adds to this range. */
static _Bool bars(Claim *claim, Range *range) {
  EACH(held, claim) if (held->is_held && overlap(held, range)) return 1;
  return claim->adds_atomically;
}

static _Bool is_barred(Claim *claim, Range *range) {
  for (Claim *older = claim->team->oldest; older && older != claim; older = older->next)
    if (bars(older, range)) return 1;
  return 0;
}

static _Bool must_wait(Claim *claim) {
  EACH(range, claim) if (range->is_held && is_barred(claim, range)) return 1;
  for (Claim *older = claim->team->oldest; claim->adds_atomically && older != claim; older = older->next)
    EACH(range, older) if (range->is_held) return 1;
  return 0;
}

static _Bool may_copy(Claim *claim, Range *range) {
  EACH(other, claim) if (other->use == OTHER && overlap(other, range)) return 0;
  return range->use > IN_PLACE && range->start % range->use == 0;
}

static size_t cells_in(Range *range) { return (range->stop - range->start) / range->use; }

/* These two are called with the team's mutex. */

/* The work of a loop is only a guess. So a thread that has waited for as long as a copy would take makes one. */
static void join_queue(Claim *claim, _Bool may_give_up) {
  Claim **end = &claim->team->oldest;
  while (*end) end = &(*end)->next;
  *end = claim, claim->next = 0;
  for (size_t waited = CELLS_PER_YIELD; must_wait(claim); waited += CELLS_PER_YIELD) {
    pthread_mutex_unlock(claim->team->mutex), sched_yield(), pthread_mutex_lock(claim->team->mutex);
    EACH(range, claim)
      if (may_give_up && range->is_held && cells_in(range) <= waited && may_copy(claim, range)) range->is_held = 0;
  }
}

static void leave_queue(Claim *claim) {
  Claim **link = &claim->team->oldest;
  while (*link != claim) link = &(*link)->next;
  *link = claim->next;
}

void take(long work, long is_sound, long stays_atomic) {
  Claim *claim = own_claim;
  if (!claim) return;
  claim->adds_atomically = stays_atomic;
  pthread_mutex_lock(claim->team->mutex);
  EACH(range, claim) {
    if (range->use == OTHER) continue;
    if (!is_sound) range->start = 0, range->stop = -1, range->use = IN_PLACE;
    size_t cells = cells_in(range), affordable = work / COPY_WORK;
    _Bool pays = cells <= affordable / NEGLIGIBLE || (cells <= affordable && (stays_atomic || is_barred(claim, range)));
    range->is_held = cells && !(pays && may_copy(claim, range));
  }
  join_queue(claim, 1);
  pthread_mutex_unlock(claim->team->mutex);
  EACH(range, claim)
    if (range->use != OTHER && !range->is_held && range->start != range->stop)
      range->copy = checked(calloc(range->stop - range->start, 1));
}

/* How many cells it is from the range that was noted with this number to its copy. */
long shift(long number) {
  Range *range = own_claim ? own_claim->ranges + number : 0;
  return range && range->copy ? (long)((uintptr_t)range->copy - range->start) / range->use : 0;
}

/* A range may be wider than the array, and may have gaps that belong to others. But nothing was added there. */
#define MERGE(Real, range, is_atomic)                                                                                  \
  for (Real *term = (Real *)range->copy, *cell = (Real *)range->start; cell < (Real *)range->stop; term++, cell++)     \
    if (*term == 0) continue;                                                                                          \
    else if (is_atomic) __atomic_fetch_add(cell, *term, __ATOMIC_RELAXED);                                             \
    else *cell += *term

void release(void) {
  Claim *claim = own_claim;
  if (!claim) return;
  _Bool has_copies = 0;
  EACH(range, claim) has_copies |= range->copy != 0;
  if (has_copies && !claim->adds_atomically) {
    pthread_mutex_lock(claim->team->mutex);
    leave_queue(claim);
    EACH(range, claim) range->is_held = range->copy != 0;
    join_queue(claim, 0);
    pthread_mutex_unlock(claim->team->mutex);
  }
  EACH(range, claim) {
    if (!range->copy) continue;
    if (range->use == sizeof(float)) MERGE(float, range, claim->adds_atomically);
    else MERGE(double, range, claim->adds_atomically);
    free(range->copy);
  }
  pthread_mutex_lock(claim->team->mutex);
  leave_queue(claim);
  pthread_mutex_unlock(claim->team->mutex);
  claim->count = 0;
}
