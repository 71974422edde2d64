/* What a derivative must give back if an exception or a `longjmp` leaves it. `unwinding.py` puts the calls in.

   Both ways out come to `abandon` while the derivative's frames are still whole: an exception through the personality
   routine of the frame that holds the scope, and `longjmp` through the C library's list of clean-up handlers. */

#include "blocks.h"

typedef void Action(void *subject, size_t detail);
typedef struct { void *subject; Action *action; size_t detail; } Duty;
typedef struct Handler { void (*routine)(void *); void *argument; int cancel_type; struct Handler *previous; } Handler;

typedef struct Scope {
  Handler handler;
  struct Scope *outer;
  Link tapes; /* A ring through the headers of our allocator's blocks. Releasing one takes it out. */
  Duty *blocks; /* Those of other allocators. A hash table, with linear probing. Its capacity is a power of two. */
  size_t count, capacity;
  Duty *deferred; /* A stack. */
  size_t depth, room;
} Scope;

_Static_assert(sizeof(Scope) <= 128, "unwinding.py makes the room");

void *calloc(size_t, size_t), *realloc(void *, size_t), free(void *);
void _pthread_cleanup_push(Handler *, void (*)(void *), void *), _pthread_cleanup_pop(Handler *, int);

#define KEPT_UNSEEN __attribute__((noescape)) /* So that the optimiser may still take the block for a fresh one. */
void enter(Scope *) __asm__("enzyme.enter");
void leave(Scope *) __asm__("enzyme.leave");
ALLOCATOR void *allocate_owned(size_t) __asm__("enzyme.allocate_owned");
void own(KEPT_UNSEEN void *, Action *, size_t) __asm__("enzyme.own");
void disown(KEPT_UNSEEN void *) __asm__("enzyme.disown");
void defer(void *, Action *) __asm__("enzyme.defer");
void undefer(size_t) __asm__("enzyme.undefer");
Scope *branch(void) __asm__("enzyme.scope_branch");
void merge(Scope *) __asm__("enzyme.scope_merge");
int personality(int, int) __asm__("enzyme.personality");

/* One for all objects, since the linker keeps only one of their personality routines. */
__attribute__((weak, visibility("hidden"))) _Thread_local Scope *current __asm__("enzyme.scope");

static void *checked(void *block) {
  if (!block) fail("error: cannot allocate the memory for a derivative");
  return block;
}

static void join_ring(Header *block, Scope *scope) {
  block->link = (Link){scope->tapes.next, &scope->tapes}, block->owner = scope;
  scope->tapes.next = scope->tapes.next->previous = &block->link;
}

void *allocate_owned(size_t size) {
  Header *block = (Header *)allocate(size) - 1;
  if (current) join_ring(block, current);
  return block + 1;
}

static size_t home_of(Scope *scope, void *block) {
  return ((size_t)block * 0x9e3779b97f4a7c15 >> 32) & (scope->capacity - 1);
}

/* Where the block is, or else a free place for it. */
static size_t find(Scope *scope, void *block) {
  size_t at = home_of(scope, block);
  while (scope->blocks[at].subject && scope->blocks[at].subject != block) at = (at + 1) & (scope->capacity - 1);
  return at;
}

static void grow(Scope *scope) {
  Duty *old = scope->blocks;
  size_t capacity = scope->capacity;
  scope->blocks = checked(calloc(scope->capacity = capacity ? 4 * capacity : 16, sizeof *old));
  for (size_t at = 0; at < capacity; at++)
    if (old[at].subject) scope->blocks[find(scope, old[at].subject)] = old[at];
  free(old);
}

__attribute__((noinline)) void own(KEPT_UNSEEN void *block, Action *release, size_t detail) {
  Scope *scope = current;
  if (!scope || !block) return;
  if (2 * ++scope->count > scope->capacity) grow(scope);
  scope->blocks[find(scope, block)] = (Duty){block, release, detail};
}

static void do_nothing(void *subject, size_t detail) {}

/* The threads of a team may all be looking at their caller's table, so none of them moves its entries. */
__attribute__((noinline)) void disown(KEPT_UNSEEN void *block) {
  Duty *teams = teams_scope && teams_scope->count ? &teams_scope->blocks[find(teams_scope, block)] : 0;
  if (teams && teams->subject) teams->action = do_nothing;
  Scope *scope = current;
  if (!scope || !scope->count) return;
  size_t gap = find(scope, block), mask = scope->capacity - 1;
  if (!scope->blocks[gap].subject) return;
  /* Whatever had to pass this place on its way from home moves up. */
  for (size_t at = (gap + 1) & mask; scope->blocks[at].subject; at = (at + 1) & mask)
    if (((at - home_of(scope, scope->blocks[at].subject)) & mask) >= ((at - gap) & mask))
      scope->blocks[gap] = scope->blocks[at], gap = at;
  scope->blocks[gap].subject = 0, scope->count--;
}

void defer(void *subject, Action *action) {
  Scope *scope = current;
  if (!scope) return;
  if (scope->depth == scope->room)
    scope->deferred = checked(realloc(scope->deferred, (scope->room = 2 * scope->room + 8) * sizeof(Duty)));
  scope->deferred[scope->depth++] = (Duty){subject, action};
}

void undefer(size_t count) {
  if (current && current->depth >= count) current->depth -= count;
}

static void abandon(void *subject) {
  Scope *scope = subject;
  current = scope->outer;
  for (Duty *duty = scope->deferred + scope->depth; duty != scope->deferred;) duty--, duty->action(duty->subject, 0);
  for (Duty *duty = scope->blocks; duty != scope->blocks + scope->capacity; duty++)
    if (duty->subject) duty->action(duty->subject, duty->detail);
  while (scope->tapes.next != &scope->tapes) release((Header *)scope->tapes.next + 1);
  free(scope->blocks), free(scope->deferred);
}

void enter(Scope *scope) {
  *scope = (Scope){.outer = current, .tapes = {&scope->tapes, &scope->tapes}};
  _pthread_cleanup_push(&scope->handler, abandon, current = scope);
}

/* What is left is the caller's now. Coroutines may end their scopes in any order. */
void leave(Scope *scope) {
  if (current == scope) current = scope->outer, _pthread_cleanup_pop(&scope->handler, 0);
  else
    for (Scope *inner = current; inner; inner = inner->outer)
      if (inner->outer == scope) inner->outer = scope->outer, inner->handler.previous = scope->handler.previous;
  for (Link *link = scope->tapes.next; link != &scope->tapes; link = link->next) link->previous = 0;
  free(scope->blocks), free(scope->deferred);
}

/* A scope for one thread of a team. No exception leaves a region, so the caller of the team takes its duties over. */
Scope *branch(void) {
  Scope *scope = checked(calloc(1, sizeof *scope));
  scope->tapes = (Link){&scope->tapes, &scope->tapes};
  return scope;
}

void merge(Scope *scope) {
  for (Link *link = scope->tapes.next, *next; link != &scope->tapes; link = next)
    next = link->next, join_ring((Header *)link, current);
  for (Duty *duty = scope->blocks; duty != scope->blocks + scope->capacity; duty++)
    if (duty->subject) own(duty->subject, duty->action, duty->detail);
  free(scope->blocks), free(scope->deferred), free(scope);
}

/* As the Itanium C++ ABI has it. When a thread is ended by force, the C library runs the handler itself. */
int personality(int version, int actions) {
  enum { CLEANUP_PHASE = 2, FORCE_UNWIND = 8, CONTINUE_UNWIND = 8 };
  if (actions & CLEANUP_PHASE && !(actions & FORCE_UNWIND) && current) _pthread_cleanup_pop(&current->handler, 1);
  return CONTINUE_UNWIND;
}
