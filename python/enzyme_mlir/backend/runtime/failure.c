/* Leaving compiled code early, when an assertion or an allocation fails.

   `guarded_on` runs a task under a frame, which the thread can find again. `fail` jumps back to the innermost frame.
   With no frame, as in a C program, it prints its message and stops the process. */

#include "runtime.h"

typedef struct {
  Heap *heap; // That of this call, or null.
  volatile Failure failure;
  jmp_buf registers;
} Frame;

/* A thread-local variable would need the system's loader, and Python processes load this code without it. */
static pthread_key_t frame_key;
static pthread_once_t key_once;
static atomic_bool has_key;

static void create_key(void) {
  pthread_key_create(&frame_key, nullptr);
  atomic_store_explicit(&has_key, true, memory_order_release);
}

static Frame *current_frame(void) {
  return atomic_load_explicit(&has_key, memory_order_acquire) ? pthread_getspecific(frame_key) : nullptr;
}

Heap *current_heap(void) {
  Frame *frame = current_frame();
  return frame ? frame->heap : nullptr;
}

/* Run `task(argument)`, which allocates on `heap`. */
[[gnu::noinline]] Failure guarded_on(Heap *heap, Task *task, void *argument) {
  alignas(16) Frame frame;
  frame.heap = heap;
  frame.failure = nullptr;
  pthread_once(&key_once, create_key);
  Frame *outer = pthread_getspecific(frame_key);
  pthread_setspecific(frame_key, &frame);
  if (_setjmp(frame.registers) == 0) task(argument);
  pthread_setspecific(frame_key, outer);
  return frame.failure;
}

[[gnu::cold, gnu::noinline]] void fail(Failure failure) {
  Frame *frame = current_frame();
  if (frame) {
    frame->failure = failure;
    _longjmp(frame->registers, 1);
  }
  fflush(nullptr);
  dprintf(STDERR_FILENO, "%s\n", failure);
  abort();
}
