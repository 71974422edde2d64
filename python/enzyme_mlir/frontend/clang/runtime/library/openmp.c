/* The calls that clang and flang make of OpenMP's run-time library, in terms of the few that `libc/openmp.py` lists.

   They are inlined, so that a schedule is plain arithmetic on the thread's number. Each takes the place of its
   directive and the library's name for the thread first, and needs neither. */

typedef __INT32_TYPE__ int32_t;
typedef __INT64_TYPE__ int64_t;
typedef __UINT32_TYPE__ uint32_t;
typedef __UINT64_TYPE__ uint64_t;

#define OURS(name) __asm__("enzyme.omp_" #name) __attribute__((nothrow))
int thread(void) OURS(thread);
int threads(void) OURS(threads);
void **mailbox(void) OURS(mailbox);
void barrier(void) OURS(barrier);
void cut(void) OURS(cut);
void in_turn(void) OURS(in_turn);
void flush(void) OURS(flush);
void lock(void *name) OURS(lock);
void unlock(void *name) OURS(unlock);

#define DEFINE(type, name, ...) type __kmpc_##name(void *place, int self __VA_OPT__(, ) __VA_ARGS__)
#define INLINED static inline __attribute__((always_inline))

int __kmpc_global_thread_num(void *place) { return 0; }
void __kmpc_flush(void *place) { flush(); }
DEFINE(void, push_proc_bind, int binding) {}
DEFINE(void, barrier) { barrier(); }

/* The first thread is the one that runs what only one may. */

DEFINE(int, single) { return thread() == 0; }
DEFINE(int, master) { return thread() == 0; }
DEFINE(int, masked, int chosen) { return thread() == chosen; }
DEFINE(void, end_single) {}
DEFINE(void, end_master) {}
DEFINE(void, end_masked) {}

DEFINE(void, copyprivate, uint64_t size, void *own, void copy(void *to, void *from), int has_run) {
  if (thread() == 0) *mailbox() = own;
  barrier();
  if (thread() != 0) copy(own, *mailbox());
  barrier();
}

/* One thread at a time. A result of 1 tells a thread to fold its part of a reduction in without atomics. */

DEFINE(void, critical, void *name) { lock(name); }
DEFINE(void, critical_with_hint, void *name, uint32_t hint) { lock(name); }
DEFINE(void, end_critical, void *name) { unlock(name); }
DEFINE(void, ordered) { in_turn(); }
DEFINE(void, end_ordered) {}
DEFINE(int, reduce, int n, uint64_t size, void *parts, void *fold, void *name) { return cut(), in_turn(), 1; }
DEFINE(int, reduce_nowait, int n, uint64_t size, void *parts, void *fold, void *name) { return cut(), in_turn(), 1; }
DEFINE(void, end_reduce, void *name) { barrier(); }
DEFINE(void, end_reduce_nowait, void *name) { cut(); }

/* Loops. They count by one, and their bounds are inclusive. */

enum { STATIC = 34, ORDERED = 64, LAST_ORDERED = 72, KIND = 0xfff, ROUNDS = 8 };

INLINED int64_t least(int64_t one, int64_t other) { return __builtin_elementwise_min(one, other); }
INLINED int64_t divided_up(int64_t number, int64_t by) { return (number + by - 1) / by; }
INLINED int has_last(int64_t count, int64_t chunk) { return count > 0 && (count - 1) / chunk % threads() == thread(); }

/* A static schedule deals the iterations just as the library does, since a program may depend on that. */
#define STATIC_SCHEDULE(suffix, Counter, Step)                                                                         \
  DEFINE(void, for_static_init_##suffix, int kind, int *is_last, Counter *lower, Counter *upper, Step *stride,        \
         Step step, Step chunk) {                                                                                      \
    int64_t count = (Counter)(*upper - *lower + 1);                                                                    \
    if (count < 0) count = 0;                                                                                          \
    if ((kind & KIND) == STATIC) {                                                                                     \
      int64_t each = count / threads(), longer = count % threads();                                                    \
      *is_last = thread() == least(count, threads()) - 1;                                                              \
      *lower += thread() * each + least(thread(), longer);                                                             \
      *upper = *lower + (Counter)(each + (thread() < longer)) - 1;                                                     \
      *stride = count;                                                                                                 \
    } else {                                                                                                           \
      if (chunk > count) chunk = count;                                                                                \
      if (chunk < 1) chunk = 1;                                                                                        \
      *is_last = has_last(count, chunk);                                                                               \
      *lower += least((int64_t)thread() * chunk, count);                                                               \
      *upper = *lower + chunk - 1;                                                                                     \
      *stride = least((int64_t)threads() * chunk, count + 1);                                                          \
    }                                                                                                                  \
  }

/* Any other schedule leaves the choice to us. The threads take blocks of whole chunks in turn, for a few rounds, which
   evens out a load that changes along the loop. An ordered loop has one round. `regions.py` makes room for a `Deal`. */
typedef struct { int64_t first, count, block, round, rounds; } Deal;

#define DYNAMIC_SCHEDULE(suffix, Counter, Step)                                                                        \
  void __kmpc_dispatch_init_##suffix(Deal *deal, int self, int kind, Counter lower, Counter upper, Step step,          \
                                     Step chunk) {                                                                     \
    int64_t count = (Counter)(upper - lower + 1), unit = chunk < 1 ? 1 : chunk;                                        \
    deal->first = lower, deal->count = count < 0 ? 0 : count, deal->round = 0;                                         \
    deal->rounds = ORDERED < (kind & KIND) && (kind & KIND) < LAST_ORDERED ? 1 : ROUNDS;                               \
    deal->block = divided_up(count < 1 ? 1 : count, deal->rounds * threads() * unit) * unit;                           \
  }                                                                                                                    \
  int __kmpc_dispatch_next_##suffix(Deal *deal, int self, int *is_last, Counter *lower, Counter *upper, Step *step) {  \
    int64_t start = least((deal->round * threads() + thread()) * deal->block, deal->count);                            \
    *lower = deal->first + start;                                                                                      \
    *upper = deal->first + least(start + deal->block, deal->count) - 1;                                                \
    *is_last = has_last(deal->count, deal->block);                                                                     \
    *step = 1;                                                                                                         \
    return deal->round++ < deal->rounds;                                                                               \
  }                                                                                                                    \
  DEFINE(void, dispatch_fini_##suffix) {}

#define SCHEDULES(...) STATIC_SCHEDULE(__VA_ARGS__) DYNAMIC_SCHEDULE(__VA_ARGS__)
SCHEDULES(4, int32_t, int32_t)
SCHEDULES(4u, uint32_t, int32_t)
SCHEDULES(8, int64_t, int64_t)
SCHEDULES(8u, uint64_t, int64_t)

DEFINE(void, for_static_fini) {}
DEFINE(void, dispatch_deinit) {}
