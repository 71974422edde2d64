/* The memory behind the tapes of a C program. Fresh pages cost more than filling them, and the C library gives large
   blocks back to the system at once, so a few of those wait here for the next call. Any thread may use them. */

enum { ALIGNMENT = 64, SLOTS = 8, SMALLEST_KEPT = 64 << 10, LARGEST_KEPT = 128 << 20 };

typedef __SIZE_TYPE__ size_t;
typedef struct { _Alignas(ALIGNMENT) size_t capacity; } Header;

void *aligned_alloc(size_t, size_t), free(void *);
_Noreturn void fail(const char *) __asm__("enzyme.fail");
void *allocate(size_t) __asm__("enzyme.allocate");
void *allocate_lasting(size_t) __asm__("enzyme.allocate_lasting");
void release(void *) __asm__("enzyme.free");

static Header *_Atomic idle[SLOTS];
static _Atomic unsigned evictions;

static void keep(Header *block) {
  for (int slot = 0; slot < SLOTS; slot++)
    if (__c11_atomic_compare_exchange_strong(&idle[slot], &(Header *){0}, block, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
      return;
  free(__c11_atomic_exchange(&idle[evictions++ % SLOTS], block, __ATOMIC_ACQ_REL));
}

__attribute__((noinline)) void *allocate(size_t size) {
  for (int slot = 0; slot < SLOTS && size >= SMALLEST_KEPT; slot++) {
    Header *block = __c11_atomic_exchange(&idle[slot], 0, __ATOMIC_ACQUIRE);
    if (block && size <= block->capacity && block->capacity / 2 <= size) return block + 1;
    if (block) keep(block);
  }
  Header *block = aligned_alloc(ALIGNMENT, (sizeof *block + size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT);
  if (!block) fail("error: cannot allocate the memory for a tape or a working array");
  block->capacity = size;
  return block + 1;
}

void *allocate_lasting(size_t size) { return allocate(size); }

__attribute__((noinline)) void release(void *data) {
  if (!data) return;
  Header *block = (Header *)data - 1;
  if (SMALLEST_KEPT <= block->capacity && block->capacity <= LARGEST_KEPT) keep(block);
  else free(block);
}
