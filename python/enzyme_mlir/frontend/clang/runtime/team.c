/* What a derivative asks of OpenMP's run-time library. `libc/openmp.py` lists the calls. */

#include "blocks.h"
#include "team.h"

void free(void *);
int omp_get_max_threads(void), omp_get_thread_limit(void), omp_get_num_threads(void), omp_get_thread_num(void);
int omp_get_active_level(void), omp_get_max_active_levels(void);
int __kmpc_global_thread_num(const void *);
void __kmpc_critical(const void *, int, void *), __kmpc_end_critical(const void *, int, void *);
void __kmpc_push_num_threads(const void *, int, int), __kmpc_fork_call(const void *, int, void *, ...);

int team_size(int wanted) __asm__("enzyme.omp_team_size");
void alone(void) __asm__("enzyme.omp_alone");
void lock(void *name) __asm__("enzyme.omp_lock");
void unlock(void *name) __asm__("enzyme.omp_unlock");
void run_team(Share *, void *context, long size) __asm__("enzyme.run_team");

/* Where the library is called from, in the form that it expects. */
static const struct { int reserved[4]; const char *text; } nowhere = {{0, 2}, ";unknown;unknown;0;0;;"};

static int self(void) { return __kmpc_global_thread_num(&nowhere); }

int team_size(int wanted) {
  if (omp_get_active_level() >= omp_get_max_active_levels()) return 1;
  int size = wanted > 0 ? wanted : omp_get_max_threads(), limit = omp_get_thread_limit();
  return size < limit ? size : limit;
}

void alone(void) {
  if (omp_get_num_threads() > 1)
    fail("error: a derivative cannot share its work with the team that calls it\n"
         "hint: move the 'parallel' directive into the function that is differentiated");
}

/* The program's own threads may be in the same critical section. */

static int for_atomics[8];

void lock(void *name) { __kmpc_critical(&nowhere, self(), name ? name : for_atomics); }
void unlock(void *name) { __kmpc_end_critical(&nowhere, self(), name ? name : for_atomics); }

/* Running a parallel loop. */

/* ThreadSanitizer cannot see into the library. */
__attribute__((weak)) void __tsan_acquire(void *), __tsan_release(void *);
static void announce(void *event) { if (__tsan_release) __tsan_release(event); }
static void observe(void *event) { if (__tsan_acquire) __tsan_acquire(event); }

/* Other parts of the run-time system keep state for the calling thread. A share gets a branch of it, or visits it. */

__attribute__((weak, visibility("hidden"))) _Thread_local struct Scope *scope __asm__("enzyme.scope");
struct Scope *branch_scope(void) __asm__("enzyme.scope_branch");
void merge_scope(struct Scope *) __asm__("enzyme.scope_merge");

#define OPTIONAL(name) __asm__("enzyme." #name) __attribute__((weak))
void *own_journal(void) OPTIONAL(journal_own);
void *visit_journal(void *) OPTIONAL(journal_visit);
void leave_journal(void *) OPTIONAL(journal_leave);
void *branch_watches(void) OPTIONAL(watch_branch);
void *use_watches(void *) OPTIONAL(watch_use);
void merge_watches(void *) OPTIONAL(watch_merge);

struct Branch {
  struct Scope *scope;
  void *watches;
};

static void run_share(Team *team, long number) {
  Branch *branch = &team->branches[number];
  struct Scope *own_scope = scope, *outer_scope = teams_scope;
  void *own_watches = branch->watches ? use_watches(branch->watches) : 0;
  void *journal = team->journal ? visit_journal(team->journal) : 0;
  scope = branch->scope, teams_scope = team->scope;
  team->share(team->context, number);
  scope = own_scope, teams_scope = outer_scope;
  if (team->journal) leave_journal(journal);
  if (branch->watches) use_watches(own_watches);
}

/* The library may give fewer threads than we ask for. */
static void work(int *name, int *unused, Team *team) {
  observe(&team->start);
  Claim claim = {team}, *outer = own_claim;
  own_claim = &claim;
  for (long number = omp_get_thread_num(); number < team->size; number += omp_get_num_threads())
    run_share(team, number);
  own_claim = outer;
  free(claim.ranges);
  announce(&team->end);
}

/* Call `share(context, number)` for each number below `size`. */
void run_team(Share *share, void *context, long size) {
  if (size <= 1) {
    Claim *outer = own_claim;
    own_claim = 0;
    if (size == 1) share(context, 0);
    own_claim = outer;
    return;
  }
  Branch branches[size];
  for (Branch *each = branches; each < branches + size; each++)
    *each = (Branch){scope ? branch_scope() : 0, branch_watches ? branch_watches() : 0};
  Team team = {share, context, size, branches, scope, own_journal ? own_journal() : 0};
  announce(&team.start);
  __kmpc_push_num_threads(&nowhere, self(), size);
  __kmpc_fork_call(&nowhere, 1, work, &team);
  observe(&team.end);
  for (Branch *each = branches; each < branches + size; each++) {
    if (each->scope) merge_scope(each->scope);
    if (each->watches) merge_watches(each->watches);
  }
}
