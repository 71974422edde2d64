/* The memory behind `memref.alloc`. Fresh pages cost far more than filling them, so freed blocks wait for reuse.

   A heap serves one call at a time, on the calling thread, and so needs no lock. It lists its live blocks, so that a
   call that fails or leaks loses nothing. It keeps idle blocks in bins, four sizes to each power of two. A thread
   with no heap gets its blocks straight from the C library.

                   new_block               attach
       C library  ----------->  on no list  ----->  live
                                 |      ^   <-----
                         recycle |      |   detach
                                 v      | take_block
                                   idle                                                                          */

#include "runtime.h"

static constexpr size_t PAGE = 4096;
static constexpr size_t WORTH_HUGE_PAGES = 4 << 20;
static constexpr size_t MOST_IDLE_BYTES = 1 << 30;

const char out_of_memory[] = "error: cannot allocate the memory for a tape or a working array";

static void push(Block **list, Block *block) {
  block->next = *list;
  *list = block;
}

static Block *pop(Block **list) {
  Block *block = *list;
  *list = block->next;
  return block;
}

/* Idle blocks */

/* Returns null if the system has no memory left. */
[[gnu::noinline]] static Block *new_block(size_t capacity) {
  // If two arrays lay a whole number of pages apart, the processor would mistake loads of one for stores to the other.
  size_t stagger = capacity >= PAGE ? 11 * alignof(Block) : 0;
  size_t size = __builtin_align_up(sizeof(Block) + capacity + stagger, alignof(Block));
  Block *block = aligned_alloc(alignof(Block), size);
  if (block && size >= WORTH_HUGE_PAGES) madvise(__builtin_align_down(block, PAGE), size, MADV_HUGEPAGE);
  return block;
}

[[gnu::noinline]] static void free_idle_blocks(Heap *heap) {
  if (heap->idle_bytes == 0) return;
  heap->idle_bytes = 0;
  for (size_t bin = 0; bin < BINS; bin++)
    while (heap->bins[bin]) free(pop(&heap->bins[bin]));
}

/* Idle blocks of the wrong sizes make way when they fill the limit, or when the system runs out of memory. */
static Block *take_block(Heap *heap, size_t bin, size_t capacity) {
  if (heap->bins[bin]) {
    heap->idle_bytes -= capacity;
    return pop(&heap->bins[bin]);
  }
  if (heap->idle_bytes + capacity <= MOST_IDLE_BYTES) {
    Block *block = new_block(capacity);
    if (block) return block;
  }
  free_idle_blocks(heap);
  return new_block(capacity);
}

/* Keep a block that is on no list for reuse, and its dependants too, as far as the limit allows. */
void recycle(Heap *heap, void *data) {
  Block *block = block_of(data);
  while (block->dependants) recycle(heap, data_of(pop(&block->dependants)));
  if (heap->idle_bytes + block->capacity > MOST_IDLE_BYTES) {
    free(block);
  } else {
    heap->idle_bytes += block->capacity;
    push(&heap->bins[block->bin], block);
  }
}

/* Live blocks */

void count_live(Heap *heap, int64_t change) {
  heap->live_bytes += change;
  heap->peak_bytes = max(heap->peak_bytes, heap->live_bytes);
}

/* Make a block that is on no list a live block of this heap. */
void attach(Heap *heap, Block *block) {
  if (heap->live) heap->live->link = &block->next;
  push(&heap->live, block);
  block->link = &heap->live;
  block->heap = heap;
  count_live(heap, block->size);
}

/* Take a block off its heap's list, if it has a heap, so that it outlives the call. Returns its size. */
size_t detach(void *data) {
  Block *block = block_of(data);
  if (block->heap) {
    *block->link = block->next;
    if (block->next) block->next->link = block->link;
    count_live(block->heap, -block->size);
  }
  return block->size;
}

static void *allocate_on(Heap *heap, size_t size) {
  if (size > LARGEST_SIZE) fail(out_of_memory);
  size_t capacity, bin = bin_for(max(size, sizeof(Block)), &capacity);
  Block *block = heap ? take_block(heap, bin, capacity) : new_block(capacity);
  if (!block) fail(out_of_memory);
  *block = (Block){.size = size, .bin = bin, .capacity = capacity};
  if (heap) attach(heap, block);
  return data_of(block);
}

[[gnu::noinline]] void *allocate(size_t size) { return allocate_on(current_heap(), size); }

/* For a program that may keep memory from one call to the next. */
[[gnu::noinline]] void *allocate_lasting(size_t size) { return allocate_on(nullptr, size); }

[[gnu::noinline]] void release(void *data) {
  if (!data) return; // The caller's arrays come with a null base.
  Block *block = block_of(data);
  Heap *heap = block->heap;
  if (!heap) {
    free(block);
  } else if (heap == current_heap()) {
    detach(data);
    recycle(heap, data);
  }
  // Otherwise the block is another thread's and waits for its `sweep`, or is a tape's and goes when the tape does.
}

/* Heaps */

Heap *new_heap(void) { return calloc(1, sizeof(Heap)); }

/* End a call: take back the blocks that it left. Returns the most bytes that it held. */
int64_t sweep(Heap *heap) {
  while (heap->live) {
    void *data = data_of(heap->live);
    detach(data);
    recycle(heap, data);
  }
  int64_t peak_bytes = heap->peak_bytes;
  heap->live_bytes = heap->peak_bytes = 0;
  return peak_bytes;
}

void delete_heap(Heap *heap) {
  sweep(heap);
  free_idle_blocks(heap);
  free(heap);
}

/* The heaps of the thread pool's workers */

Heap *new_workers_heap(_Atomic Failure *loop_failure) {
  Heap *heap = new_heap();
  if (heap) heap->loop_failure = loop_failure;
  return heap;
}

/* On a worker, the failure of another share of its loop. On any other thread, null. */
Failure failure_of_peers(void) {
  Heap *heap = current_heap();
  return heap && heap->loop_failure ? load_relaxed(heap->loop_failure) : nullptr;
}

/* End a worker's share: move its live blocks to a list that all workers add to, and free its idle ones. */
void bequeath(Heap *heap, Block *_Atomic *list) {
  while (heap->live) {
    Block *block = heap->live;
    detach(data_of(block));
    // It must not be recycled. Workers go on making new blocks, which would pile up in the caller's bins.
    block->capacity = MOST_IDLE_BYTES + 1;
    block->next = atomic_exchange_explicit(list, block, memory_order_relaxed);
  }
  free_idle_blocks(heap);
}

/* Move the blocks of such a list to this thread's heap, once the workers are done. */
void inherit(Block *_Atomic *list) {
  Heap *heap = current_heap();
  Block *blocks = load_relaxed(list);
  store_relaxed(list, nullptr);
  while (blocks) {
    Block *block = pop(&blocks);
    block->heap = nullptr;
    if (heap) attach(heap, block);
  }
}
