/* What `team.c` and `claims.c` share. */

typedef void Share(void *context, long number);
typedef struct Branch Branch;
typedef struct Range Range;
typedef struct Claim Claim;

typedef struct {
  Share *share;
  void *context;
  long size;
  Branch *branches; /* One for each share. */
  void *scope;     /* These two are the calling thread's. */
  void *journal;
  Claim *oldest;   /* The claims that its threads hold or wait for. */
  long mutex[8];   /* A `pthread_mutex_t`, for those. */
  char start, end; /* Their addresses stand for these events. */
} Team;

struct Claim {
  Team *team;
  Claim *next;
  Range *ranges;
  long count, capacity;
  _Bool adds_atomically; /* Anywhere. */
};

/* Null unless the thread is one of several that run a parallel loop. */
__attribute__((weak, visibility("hidden"))) _Thread_local Claim *own_claim __asm__("enzyme.claim");

_Noreturn void fail(const char *) __asm__("enzyme.fail");
