/* The memory behind the tapes of a C program. Blocks that are released wait here for the next call.

   Small blocks come and go by the thousand, so each thread has a list of spare ones for each size. A block belongs to no
   thread: it joins the lists of the one that releases it, as when the two halves of split mode run on two threads.

   Fresh pages cost more than filling them, and the C library gives larger blocks back to the system. A long program has
   hundreds of middling tapes, so these have lists too, for eight sizes in each doubling. A few large blocks are kept as
   well, and any thread may use them. A stack that grows large takes the largest, which is most often the one that it
   ended with last time. */

#include "blocks.h"

enum { STEP = 32, LARGEST_SMALL = 4 << 10, SPARE_BYTES = 256 << 20 };
enum { DOUBLINGS = 10, LARGEST_MIDDLING = LARGEST_SMALL << DOUBLINGS, LISTS = LARGEST_SMALL / STEP + 1 + 8 * DOUBLINGS };
enum { SLOTS = 8, SMALLEST_KEPT = 64 << 10, LARGEST_KEPT = 128 << 20 };
enum { OVERHEAD = sizeof(Header) + ALIGNMENT - _Alignof(Header) };

void *malloc(size_t), free(void *);
int atexit(void (*)(void)), pthread_once(int *, void (*)(void));
int pthread_key_create(unsigned *, void (*)(void *)), pthread_key_delete(unsigned);
int pthread_setspecific(unsigned, const void *);
ALLOCATOR void *allocate_lasting(size_t) __asm__("enzyme.allocate_lasting");
__attribute__((noinline)) void *enlarge(void *, size_t used, size_t size) __asm__("enzyme.enlarge");

/* Small and middling blocks. */

static _Thread_local struct {
  Link *lists[LISTS];
  size_t room; /* How many more bytes may wait. None may before `open_spares`, or once the thread ends. */
  _Bool was_opened;
} spares;

static int log_of_step(size_t middling) { return 60 - __builtin_clzl(middling - 1); }

static size_t listed_size(size_t size) {
  return __builtin_align_up(size, size <= LARGEST_SMALL ? STEP : (size_t)1 << log_of_step(size));
}

/* Null for a size that has none. */
static Link **list_for(size_t size) {
  if (size <= LARGEST_SMALL) return &spares.lists[size / STEP];
  if (size > LARGEST_MIDDLING || size != listed_size(size)) return 0;
  int doublings = log_of_step(size) - log_of_step(LARGEST_SMALL + 1);
  return &spares.lists[LARGEST_SMALL / STEP + 8 * doublings + (size >> log_of_step(size)) - 8];
}

static unsigned thread_end;
static _Bool has_thread_end;

static void close_spares(void *unused) {
  spares.room = 0;
  for (Link **list = spares.lists, *first; list != spares.lists + LISTS; list++)
    while ((first = *list)) *list = first->next, free(((Header *)first)->start);
}

/* A thread may outlive the library that holds this code, and must not call into it then. */
static void unload(void) { pthread_key_delete(thread_end), close_spares(0); }

static void watch_threads(void) { has_thread_end = !pthread_key_create(&thread_end, close_spares) && !atexit(unload); }

static void open_spares(void) {
  static int once;
  pthread_once(&once, watch_threads);
  spares.was_opened = 1;
  if (has_thread_end && !pthread_setspecific(thread_end, &spares)) spares.room = SPARE_BYTES;
}

/* Large blocks. */

static Header *_Atomic idle[SLOTS];
static _Atomic unsigned evictions;

static void keep(Header *block) {
  for (int slot = 0; slot < SLOTS; slot++)
    if (__c11_atomic_compare_exchange_strong(&idle[slot], &(Header *){0}, block, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
      return;
  Header *evicted = __c11_atomic_exchange(&idle[evictions++ % SLOTS], block, __ATOMIC_ACQ_REL);
  if (evicted) free(evicted->start);
}

static Header *take_largest(size_t least) {
  Header *largest = 0;
  for (int slot = 0; slot < SLOTS; slot++) {
    Header *block = __c11_atomic_exchange(&idle[slot], 0, __ATOMIC_ACQUIRE), *spare = block;
    if (block && block->capacity >= least) spare = largest, largest = block, least = block->capacity;
    if (spare) keep(spare);
  }
  return largest;
}

/* The slow ways. */

static __attribute__((noinline)) Header *obtain(size_t size) {
  for (int slot = 0; slot < SLOTS && size >= SMALLEST_KEPT && !list_for(size); slot++) {
    Header *block = __c11_atomic_exchange(&idle[slot], 0, __ATOMIC_ACQUIRE);
    if (block && size <= block->capacity && block->capacity / 2 <= size) return block;
    if (block) keep(block);
  }
  if (!spares.was_opened) open_spares();
  char *start = malloc(OVERHEAD + size); /* `aligned_alloc` takes several times as long. */
  if (!start) fail("error: cannot allocate the memory for a tape or a working array");
  Header *block = (Header *)__builtin_align_up(start + sizeof *block, ALIGNMENT) - 1;
  *block = (Header){.start = start, .capacity = size};
  return block;
}

static __attribute__((noinline)) void give_back(Header *block) {
  if (SMALLEST_KEPT <= block->capacity && block->capacity <= LARGEST_KEPT) keep(block);
  else free(block->start);
}

void *allocate(size_t size) {
  if (size > LARGEST_MIDDLING) return obtain(size) + 1;
  Link **list = list_for(size = listed_size(size)), *first = *list;
  if (!first) return obtain(size) + 1;
  *list = first->next, spares.room += OVERHEAD + size;
  return (Header *)first + 1;
}

void *allocate_lasting(size_t size) { return allocate(size); }

/* Several threads of a team may be taking blocks out of their caller's ring. */
static void leave_ring(Header *block) {
  static _Atomic _Bool is_busy;
  _Bool is_shared = block->owner == teams_scope;
  Link *link = &block->link;
  while (is_shared && __c11_atomic_exchange(&is_busy, 1, __ATOMIC_ACQUIRE)) continue;
  link->previous->next = link->next, link->next->previous = link->previous, link->previous = 0;
  if (is_shared) __c11_atomic_store(&is_busy, 0, __ATOMIC_RELEASE);
}

void release(void *data) {
  if (!data) return;
  Header *block = (Header *)data - 1;
  Link *link = &block->link;
  if (link->previous) leave_ring(block);
  size_t size = block->capacity;
  Link **list = list_for(size);
  if (!list || OVERHEAD + size > spares.room) return give_back(block);
  link->next = *list, *list = link, spares.room -= OVERHEAD + size;
}

void *enlarge(void *data, size_t used, size_t size) {
  Header *old = (Header *)data - 1;
  if (size <= old->capacity) return data;
  Header *block = size >= SMALLEST_KEPT ? take_largest(size) : 0;
  /* An odd size has no list, so a large stack ends where `take_largest` looks. */
  if (!block) block = size >= SMALLEST_KEPT ? obtain(size | 1) : (Header *)allocate(size) - 1;
  __builtin_memcpy(block + 1, data, used);
  Link *link = &block->link;
  if (old->link.previous && old->owner == teams_scope) leave_ring(old);
  block->owner = old->owner;
  if (old->link.previous) *link = old->link, link->previous->next = link->next->previous = link, old->link.previous = 0;
  if (old->capacity >= SMALLEST_KEPT) free(old->start); /* The next call will not want it either. */
  else release(data);
  return block + 1;
}
