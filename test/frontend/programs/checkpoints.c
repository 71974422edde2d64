/* Time loops as C programs write them. With checkpoints each must give what it gives without, and leave the same. */

#include <enzyme.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

void __enzyme_autodiff_wide(void *, ...);

enum { N = 24, STEPS = 23 };

/* The caller's array is the state, and is changed again after the loop. */
static inline __attribute__((always_inline)) double swapped(double *u, int mode) {
  double *spare = calloc(N, sizeof *spare), *old = u, *new = spare, sum = 0;
  for (int t = 0; t < STEPS; t++) {
    if (mode) __enzyme_set_checkpointing(1, 4);
    for (int i = 1; i < N - 1; i++) new[i] = old[i] + 0.2 * sin(old[i - 1] - old[i + 1]);
    double *swap = old;
    old = new, new = swap;
  }
  for (int i = 0; i < N; i++) sum += old[i] * old[i], u[i] *= 2;
  free(spare);
  return sum;
}

typedef struct {
  double *now, *next, rate, time;
  int steps;
} Grid;

__attribute__((noinline)) static void advance(Grid *grid) {
  double flux[N], *sources = malloc(sizeof flux);
  for (int i = 0; i < N; i++) flux[i] = grid->rate * sin(grid->now[i]), sources[i] = cos(grid->time * grid->now[i]);
  for (int i = 0; i < N; i++) grid->next[i] = grid->now[i] + flux[(i + 1) % N] - flux[i] + 0.01 * sources[i];
  free(sources);
  double *swap = grid->now;
  grid->now = grid->next, grid->next = swap, grid->time += 0.1, grid->steps++;
}

/* A while loop on a local struct, whose function has returned by the time that the loop is reversed. */
static inline __attribute__((always_inline)) double in_struct(double *u, int mode) {
  Grid grid = {malloc(N * sizeof *u), malloc(N * sizeof *u), u[0], 0, 0};
  memcpy(grid.now, u, N * sizeof *u);
  while (grid.time < 2) {
    if (mode) __enzyme_set_checkpointing(2, 3);
    advance(&grid);
  }
  double result = grid.now[3] * grid.now[7] * grid.steps;
  free(grid.now), free(grid.next);
  return result;
}
__attribute__((noinline)) static double struct_whole(double *u) { return in_struct(u, 0); }
__attribute__((noinline)) static double struct_marked(double *u) { return in_struct(u, 1); }
static double called_twice(double *u, int mode) {
  u[0] = 0.01 * (mode ? struct_marked(u) : struct_whole(u));
  return mode ? struct_marked(u) : struct_whole(u);
}

/* Each step makes its state anew, and longer. The loop inside it has checkpoints too. */
static inline __attribute__((always_inline)) double growing(double *u, int mode) {
  double *state = malloc(sizeof *u);
  *state = u[1];
  for (int n = 1; n < 12; n++) {
    if (mode) __enzyme_set_checkpointing(2, 2);
    state = realloc(state, (n + 1) * sizeof *u);
    state[n] = u[n];
    for (int sweep = 0; sweep < 5; sweep++) {
      if (mode) __enzyme_set_checkpointing(1, 2);
      for (int i = 0; i < n; i++) state[i] += 0.1 * sin(state[i + 1]);
    }
  }
  double result = state[0] * state[10];
  free(state);
  return result;
}

static unsigned long own_state;
static FILE *progress;

static inline __attribute__((always_inline)) double noisy(double *u, int mode) {
  unsigned seed = 3;
  for (int t = 0; t < STEPS; t++) {
    if (mode) __enzyme_set_checkpointing(2, 3);
    own_state = own_state * 6364136223846793005ul + 1;
    double noise = (own_state >> 11) * 0x1p-53 + drand48() + (rand() % 100 + rand_r(&seed) % 100 + seed % 7) * 0.01;
    u[t % 3] += 0.1 * sin(u[(t + 1) % 3] * noise);
    char label[16];
    snprintf(label, sizeof label, "step %d", t);
    if (t % 2) fprintf(progress, "%s: %.3f\n", label, u[0]), fflush(progress);
  }
  return u[0] * u[1] * drand48();
}

static FILE *records, *lines;

/* Each step reads its forcing, and some of it replaces active cells. */
static inline __attribute__((always_inline)) double forced(double *u, int mode) {
  rewind(records), rewind(lines);
  for (int t = 0; t < STEPS; t++) {
    if (mode) __enzyme_set_checkpointing(2, 3);
    double rain = u[4];
    int cell = 0;
    u[5] = u[0] * u[1];
    if (fread(u + 5, sizeof *u, 2, records) < 2) u[2] *= 1.1;
    if (fscanf(lines, "%d %lf", &cell, &rain) == 2) u[3] *= 1.01;
    u[cell] += 0.1 * sin(rain * u[5] + u[6] * u[2] + u[3]);
  }
  return u[0] * u[1];
}

/* An array that is freed under a branch, and that the reverse sweep reads again once the checkpoints have copied it. */
static inline __attribute__((always_inline)) double read_afterwards(double *u, int mode) {
  double sum = 0;
  int n = N - (u[0] > 1);
  if (u[0] > 0) {
    double *state = malloc(n * sizeof *state);
    for (int i = 0; i < n; i++) state[i] = u[i] * u[i];
    for (int t = 0; t < STEPS; t++) {
      if (mode) __enzyme_set_checkpointing(1, 4);
      for (int i = 0; i < n; i++) state[i] = sin(state[i]);
    }
    for (int i = 0; i < n; i++) sum = (sum + 1) * state[i];
    free(state);
  }
  return sum;
}

typedef struct {
  double u[N], du[N], next_draw;
  long printed;
} Outcome;

static Outcome prepared(void) {
  Outcome outcome = {0};
  for (int i = 0; i < N; i++) outcome.u[i] = 0.3 + 0.02 * i;
  srand(1), srand48(2), own_state = 3, rewind(progress);
  return outcome;
}

#define RUN(outcome, ...)                                                                                              \
  Outcome outcome = prepared();                                                                                        \
  __enzyme_autodiff(__VA_ARGS__, outcome.u, outcome.du);                                                               \
  outcome.next_draw = drand48() + rand() + own_state % 1000, outcome.printed = ftell(progress)

static void compare(Outcome found, Outcome expected) {
  double norm = 0;
  for (int i = 0; i < N; i++) EQUAL(found.u[i], expected.u[i]), EQUAL(found.du[i], expected.du[i]);
  for (int i = 0; i < N; i++) norm += fabs(expected.du[i]);
  EQUAL(norm > 0.01, 1), EQUAL(found.next_draw, expected.next_draw), EQUAL(found.printed, expected.printed);
}

#define CASE(f)                                                                                                        \
  static double f##_whole(double *u) { return f(u, 0); }                                                               \
  static double f##_marked(double *u) { return f(u, 1); }                                                              \
  static void check_##f(void) {                                                                                        \
    RUN(whole, f##_whole);                                                                                             \
    RUN(marked, f##_marked);                                                                                           \
    compare(marked, whole);                                                                                            \
  }

CASE(swapped)
CASE(called_twice)
CASE(growing)
CASE(noisy)
CASE(forced)
CASE(read_afterwards)

int main(void) {
  progress = tmpfile(), records = tmpfile(), lines = tmpfile();
  for (int t = 0; t < STEPS + 8; t++) fwrite(&(double){0.1 * t}, sizeof(double), 1, records);
  for (int t = 0; t < STEPS - 3; t++) fprintf(lines, "%d %g\n", t % 2, 0.05 * t);
  check_swapped(), check_called_twice(), check_growing(), check_noisy(), check_forced(), check_read_afterwards();
  RUN(whole, struct_whole);
  RUN(budgeted, struct_whole, enzyme_max_tape, 30000);
  compare(budgeted, whole);
  Outcome one = prepared(), other = prepared();
  __enzyme_autodiff_wide(growing_marked, enzyme_width, 2, one.u, one.du, other.du);
  RUN(narrow, growing_whole);
  for (int i = 0; i < N; i++) EQUAL(one.du[i], narrow.du[i]), EQUAL(other.du[i], narrow.du[i]);
  return report();
}
