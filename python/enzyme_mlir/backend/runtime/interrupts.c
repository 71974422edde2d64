/* Letting Python handle its signals, Ctrl-C above all, while the main thread is in compiled code.

   Long loops look at the flag `is_due`, and call `attend` if it is set. That runs Python's handlers, clears the flag,
   and starts a thread which sets it again a tenth of a second later and ends. So the interpreter lock is seldom taken,
   and an idle process has no thread of ours. If a handler raises, the call fails. */

#include "runtime.h"

atomic_bool is_due = true;

static pthread_t main_thread;
static PyThreadState *_Atomic main_state; // Null unless the main thread is in a call.
static bool has_raised;

/* This is called again after a fork, which leaves the timer behind. */
void set_main_thread(pthread_t thread) {
  main_thread = thread;
  store_relaxed(&main_state, nullptr);
  store_relaxed(&is_due, true);
}

static bool is_main(void) { return pthread_self() == main_thread; }

/* `guarded_on`, for a thread that has given up the interpreter lock. A signal handler may call it again. */
Failure interruptible(PyThreadState *state, Heap *heap, Task *task, void *argument) {
  if (!is_main()) return guarded_on(heap, task, argument);
  PyThreadState *outer = load_relaxed(&main_state);
  store_relaxed(&main_state, state);
  Failure failure = guarded_on(heap, task, argument);
  store_relaxed(&main_state, outer);
  has_raised = false;
  return failure;
}

/* Returns a failure if Python now has an exception set. */
Failure handle_signals(void) {
  PyThreadState *state = load_relaxed(&main_state);
  if (!state || !is_main()) return nullptr;
  if (!has_raised) {
    PyEval_RestoreThread(state);
    int status = PyErr_CheckSignals();
    PyEval_SaveThread();
    if (status == 0) return nullptr;
  }
  has_raised = true;
  store_relaxed(&is_due, true); // So that the workers notice.
  return "interrupted";
}

static void *timer(void *) {
  usleep(100'000);
  store_relaxed(&is_due, true);
  return nullptr;
}

void attend(void) {
  Failure failure = handle_signals();
  if (!failure) failure = failure_of_peers();
  if (failure) fail(failure);

  // While the main thread is in a call, only it clears the flag. It might never see the flag otherwise.
  if (load_relaxed(&main_state) && !is_main()) return;
  bool was_due = atomic_exchange_explicit(&is_due, false, memory_order_relaxed);
  pthread_t thread;
  if (was_due && pthread_create(&thread, nullptr, timer, nullptr) == 0) pthread_detach(thread);
}
