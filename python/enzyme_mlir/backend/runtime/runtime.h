/* What the files of the run-time system offer to each other and to compiled code. The definitions have the comments.

   After a change to any C file here, run `tools/generate-runtime`. */

#pragma once

#include "system.h"

/* No C program can spell a name with a dot, so these symbols cannot clash with the user's. */
#define SYMBOL(name) __asm__("enzyme." #name)

#define min(a, b) __builtin_elementwise_min(a, b)
#define max(a, b) __builtin_elementwise_max(a, b)
#define load_relaxed(cell) atomic_load_explicit(cell, memory_order_relaxed)
#define store_relaxed(cell, value) atomic_store_explicit(cell, value, memory_order_relaxed)

/* The message that says why a call failed, or null if it did not. */
typedef const char *Failure;

/* A piece of compiled code that may fail. */
typedef void Task(void *argument);

/* One of the parts into which a loop is divided for the thread pool. */
typedef void Share(void *context, int64_t number);

typedef struct Heap Heap;

/* The header of an allocation. The data follows it, and has its alignment. */
typedef struct Block {
  alignas(64) struct Block *next; // In the one list that holds it: a heap's live blocks, a bin, or dependants.
  struct Block **link;            // The pointer that points to it, while it is live.
  Heap *heap;                     // Null if it came straight from the C library.
  size_t size;                    // The bytes that were asked for.
  size_t bin;
  size_t capacity;
  struct Block *dependants; // Blocks that are recycled with it; see tapes.c.
  bool is_sealed;           // See tapes.c.
} Block;

enum { BINS = 256 };
static constexpr size_t LARGEST_SIZE = 1ul << 56;

/* Round a size of 64 or more up to three significant bits. Those bits and their position name the bin. */
[[gnu::always_inline]] static inline size_t bin_for(size_t size, size_t *capacity) {
  size_t shift = 61 - __builtin_clzl(size - 1);
  size_t leading_bits = (size - 1) >> shift;
  *capacity = (leading_bits + 1) << shift;
  return 4 * shift + leading_bits;
}

struct Heap {
  Block *live;
  int64_t live_bytes;
  int64_t peak_bytes; // The most live bytes in this call.
  size_t idle_bytes;
  Block *bins[BINS];
  _Atomic Failure *loop_failure; // Only a worker's heap has one.
};

static inline Block *block_of(void *data) { return (Block *)data - 1; }
static inline void *data_of(Block *block) { return block + 1; }

/* failure.c */
Heap *current_heap(void) SYMBOL(current_heap);
Failure guarded_on(Heap *, Task *, void *argument) SYMBOL(guarded_on);
[[noreturn]] void fail(Failure) SYMBOL(fail);

/* heap.c */
extern const char out_of_memory[] SYMBOL(out_of_memory);
Heap *new_heap(void) SYMBOL(new_heap);
void delete_heap(Heap *) SYMBOL(delete_heap);
void *allocate(size_t) SYMBOL(allocate);
void *allocate_lasting(size_t) SYMBOL(allocate_lasting);
void release(void *data) SYMBOL(free);
void count_live(Heap *, int64_t change) SYMBOL(count);
void attach(Heap *, Block *) SYMBOL(attach);
size_t detach(void *data) SYMBOL(detach);
void recycle(Heap *, void *data) SYMBOL(recycle);
int64_t sweep(Heap *) SYMBOL(sweep);
Heap *new_workers_heap(_Atomic Failure *loop_failure) SYMBOL(new_workers_heap);
Failure failure_of_peers(void) SYMBOL(failure_of_peers);
void bequeath(Heap *, Block *_Atomic *list) SYMBOL(bequeath);
void inherit(Block *_Atomic *list) SYMBOL(inherit);

/* arrays.c */
void begin_arrays(bool is_closed) SYMBOL(arrays_begin);
void end_arrays(void) SYMBOL(arrays_end);
void note_array(const void *start, size_t, bool may_last) SYMBOL(arrays_note);
void note_argument(const void *start, size_t) SYMBOL(arrays_note_argument);
void note_stray(const void *pointer, int64_t offset, size_t) SYMBOL(arrays_note_stray);
void forget_array(const void *start) SYMBOL(arrays_forget);
const void *pair_with_shadow(const void *primal, const void *shadow) SYMBOL(arrays_pair);
unsigned __int128 find_array(const void *pointer) SYMBOL(arrays_find);

/* stack.c */
bool stack_has_room(void) SYMBOL(stack_has_room);

/* stand_ins.c */
void *stand_in(int64_t place) SYMBOL(stand_in);

/* tapes.c */
void seal(intptr_t data) SYMBOL(seal);
void keep(void *tape) SYMBOL(keep);
size_t resume(intptr_t tape, bool is_last) SYMBOL(resume);

/* threads.c */
void set_threads(int64_t count) SYMBOL(set_threads);
int64_t thread_count(void) SYMBOL(threads);
void run_shares(Share *, void *context, int64_t shares) SYMBOL(run_shares);

/* interrupts.c */
extern atomic_bool is_due SYMBOL(is_due);
void set_main_thread(pthread_t) SYMBOL(set_main_thread);
Failure interruptible(PyThreadState *, Heap *, Task *, void *argument) SYMBOL(interruptible);
Failure handle_signals(void) SYMBOL(handle_signals);
void attend(void) SYMBOL(attend);

/* python.c */
Failure run(Task *, void *argument, int64_t *peak_bytes) SYMBOL(run);
PyObject *report(Failure) SYMBOL(report);
PyObject *adopt(PyObject *class, PyObject *dtype, int rank, const int64_t *shape, void *base, void *data) SYMBOL(adopt);

/* cuda.c */
typedef struct Program Program;
void cuda_run(Program *, Task *, void *argument) SYMBOL(cuda_run);
void *cuda_mirror(void *data, size_t, bool is_written) SYMBOL(cuda_mirror);
void *cuda_allocate(size_t) SYMBOL(cuda_allocate);
void cuda_free(void *data) SYMBOL(cuda_free);
void cuda_launch(const char *name, const char *doing, const uint64_t *sizes, void **parameters) SYMBOL(cuda_launch);
void cuda_fetch(void *to, const void *from, size_t) SYMBOL(cuda_fetch);
void cuda_finish(void) SYMBOL(cuda_finish);
void cuda_deliver(void *to, const void *from, size_t) SYMBOL(cuda_deliver);
void *cuda_detach(void *data) SYMBOL(cuda_detach);
void cuda_give_back(void *detached) SYMBOL(cuda_give_back);
void cuda_unload(Program *) SYMBOL(cuda_unload);

/* blas.c */
typedef void Multiply(void *operands, size_t first_row, size_t rows, size_t first_column, size_t columns);
void divide_product(Multiply *, void *operands, size_t rows, size_t columns, size_t depth, bool may_divide,
                    int (*get_blas_threads)(void), void (*set_blas_threads)(int)) SYMBOL(divide_product);
