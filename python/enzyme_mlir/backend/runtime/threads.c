/* A pool of threads that run the shares of a loop.

   Whoever is free claims the next share, the caller included, so a worker that is slow to wake holds nobody up. A
   share's result does not depend on who runs it. The pool serves one loop at a time: a second caller, or a nested
   loop, runs all its shares itself. The pool is held in the name of a process, so a forked child starts afresh. */

#include "runtime.h"

static _Atomic int64_t thread_setting; // 0 if the user has set nothing.

static struct {
  sem_t wake;         // Posted once for each worker that a loop wants.
  sem_t done;         // Posted when the last share of a loop ends.
  _Atomic int holder; // The process in which a loop has the pool, or 0.
  int founder;        // The process in which the workers run.
  int64_t workers;
} pool;

/* The loop that has the pool. */
static struct {
  Share *share;
  void *context;
  int64_t shares;
  _Atomic int64_t unclaimed;
  _Atomic int64_t unfinished;
  _Atomic Failure failure;
  Block *_Atomic bequeathed; // The blocks that workers have left.
} loop;

void set_threads(int64_t count) { store_relaxed(&thread_setting, count); }

/* The user's setting, or else that of the environment, or else the number of processors that the caller may use. */
int64_t thread_count(void) {
  int64_t count = load_relaxed(&thread_setting);
  if (count > 0) return count;
  const char *variable = getenv("ENZYME_MLIR_THREADS");
  if (variable && (count = atol(variable)) > 0) return count;
  cpu_set_t processors;
  if (sched_getaffinity(0, sizeof processors, &processors) != 0) return 1;
  return __sched_cpucount(sizeof processors, &processors);
}

/* The first failure is the loop's. */
static void note_failure(Failure failure) {
  Failure none = nullptr;
  atomic_compare_exchange_strong_explicit(&loop.failure, &none, failure, memory_order_relaxed, memory_order_relaxed);
}

/* Waiting */

/* The next loop often follows within microseconds, and waking a sleeper takes tens of them. So poll for a while. */
static bool comes_soon(sem_t *semaphore) {
  for (int tries = 0; tries < 500; tries++) {
    if (sem_trywait(semaphore) == 0) return true;
    sched_yield();
  }
  return false;
}

static void await_loop(void) {
  if (comes_soon(&pool.wake)) return;
  while (sem_wait(&pool.wake) != 0) continue; // A signal came.
}

/* The caller wakes for a signal, and once a second in case another thread got it. If Python raises, the loop fails. */
static void await_workers(void) {
  if (comes_soon(&pool.done)) return;
  while (true) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += 1;
    if (sem_timedwait(&pool.done, &deadline) == 0) return;
    note_failure(handle_signals());
  }
}

/* Working */

/* A claim keeps the loop from ending. So it is safe to look at the loop only after making one. */
static bool claim_share(int64_t *number) {
  int64_t left = load_relaxed(&loop.unclaimed);
  while (left > 0) {
    if (atomic_compare_exchange_strong_explicit(&loop.unclaimed, &left, left - 1, memory_order_acquire,
                                                memory_order_relaxed)) {
      *number = loop.shares - left;
      return true;
    }
  }
  return false;
}

static void run_share(void *number) { loop.share(loop.context, *(int64_t *)number); }

static void run_unclaimed_shares(Heap *heap, bool is_worker) {
  for (int64_t number; claim_share(&number);) {
    note_failure(guarded_on(heap, run_share, &number));
    if (is_worker) bequeath(heap, &loop.bequeathed);
    bool was_last = atomic_fetch_sub_explicit(&loop.unfinished, 1, memory_order_acq_rel) == 1;
    if (was_last) {
      sem_post(&pool.done);
      return;
    }
  }
}

static void *work(void *) {
  Heap *heap = new_workers_heap(&loop.failure);
  if (!heap) return nullptr;
  while (true) {
    await_loop();
    run_unclaimed_shares(heap, true);
  }
}

/* Calling */

/* Start the workers that are missing. If the system refuses one, the others do its shares. */
static void wake_workers(int64_t wanted) {
  for (int64_t woken = 0; woken < wanted; woken++) {
    if (woken == pool.workers) {
      pthread_t thread;
      if (pthread_create(&thread, nullptr, work, nullptr) != 0) return;
      pthread_detach(thread);
      pool.workers++;
    }
    sem_post(&pool.wake);
  }
}

/* Fails if another loop of this process has the pool. */
static bool acquire_pool(void) {
  int process = getpid();
  if (atomic_exchange_explicit(&pool.holder, process, memory_order_acquire) == process) return false;
  if (pool.founder != process) { // This is the first loop, or the first since a fork, which leaves workers behind.
    pool.founder = process;
    pool.workers = 0;
    sem_init(&pool.wake, false, 0);
    sem_init(&pool.done, false, 0);
    store_relaxed(&loop.bequeathed, nullptr);
  }
  return true;
}

/* Call `share(context, number)` for each number below `shares`, which is positive. */
void run_shares(Share *share, void *context, int64_t shares) {
  if (shares == 1 || !acquire_pool()) {
    for (int64_t number = 0; number < shares; number++) share(context, number);
    return;
  }
  loop.share = share;
  loop.context = context;
  loop.shares = shares;
  store_relaxed(&loop.failure, nullptr);
  store_relaxed(&loop.unfinished, shares);
  atomic_store_explicit(&loop.unclaimed, shares, memory_order_release); // This publishes the loop.

  wake_workers(shares - 1);
  run_unclaimed_shares(current_heap(), false);
  await_workers();

  inherit(&loop.bequeathed);
  Failure failure = load_relaxed(&loop.failure);
  atomic_store_explicit(&pool.holder, 0, memory_order_release);
  if (failure) fail(failure);
}
