/* Tapes that are used again, or for tangents; shadows of results; checkpoints. */

#include <enzyme.h>
#include <stdlib.h>

#include "check.h"

typedef struct { void *tape; double y; } Aug;
typedef struct { void *tape; double *value, *shadow; } Made;
Aug __enzyme_augmentfwd(void *, ...);
Made __enzyme_augmentfwd_made(void *, ...);
double __enzyme_fwdsplit(void *, ...);
void __enzyme_reverse_void(void *, ...), __enzyme_autodiff_void(void *, ...);

static double step(double *x) { return *x *= *x; }

static int runs;
__attribute__((noinline)) static void spread(double **cells, const double *end, double x) {
  for (double *cell = *cells; cell != end; cell++) *cell = sin(x += *cell);
}
static double busy(double x, int n) {
  double *cells = calloc(n, sizeof *cells), product = 1;
  runs += 1 + rand() * 0;
  spread(&cells, cells + n, x), spread(&cells, cells + n, x * x);
  for (int i = 0; i < n; i++) product *= cells[i];
  return free(cells), product;
}
static double busy_three(double x) { return busy(x, 3); }

/* The rule is not the true derivative, and its tape holds what the second half could not work out. */
typedef struct { double value, tangent; } Dual;
static int halves;
static double cube(double x, int n) { return x * x * x + n; }
static Aug cube_first(double x, int n) {
  double *slope = malloc(sizeof *slope);
  *slope = x + ++halves;
  return (Aug){slope, cube(x, n)};
}
static Dual cube_second(double x, double dx, int n, void *tape) {
  double slope = *(double *)tape;
  return free(tape), (Dual){cube(x, n), slope * dx};
}
void *__enzyme_register_splitderivative_cube[] = {cube, cube_first, cube_second};
static double cubes(double x) { return 2 * cube(cube(x, 1), 0); }

static double level;
static double raised(double x) { return level = level * x + x, level * level; }

static double *boxed(double x) {
  double *box = malloc(sizeof *box);
  return *box = x * x, box;
}

static double pendulum(double x, int steps) {
  for (int i = 0; i < steps; i++) x = x + 0.1 * sin(x);
  return x;
}
static double periodic(double x, int steps) {
  for (int i = 0; i < steps; i++) __enzyme_set_checkpointing(1, 4), x = x + 0.1 * sin(x);
  return x;
}
static double binomial(double x, int steps) {
  double state[2] = {x, 0};
  for (int i = 0; i < steps; i++) {
    __enzyme_set_checkpointing(2, -1);
    state[!(i % 2)] = state[i % 2] + 0.1 * sin(state[i % 2]);
  }
  return state[steps % 2];
}

static double diffuse(double *u, int n, int checkpoints) {
  __enzyme_ptr_size_hint(u, n * sizeof *u, 0);
  for (int t = 0; t < 9 && !checkpoints; t++)
    for (int i = 1; i < n; i++) u[i] += sin(u[i - 1]);
  if (checkpoints)
    for (int t = 0; t < 9; t++) {
      __enzyme_set_checkpointing(1, 3);
      for (int i = 1; i < n; i++) u[i] += sin(u[i - 1]);
    }
  return u[n - 1];
}

int main(void) {
  double x = 3, dx = 1;
  Aug a = __enzyme_augmentfwd(step, &x, &dx);
  EQUAL(__enzyme_fwdsplit(step, &x, &dx, a.tape), 6), EQUAL(dx, 6), EQUAL(x, 9);

  double slope = SLOPE(busy_three, 0.4);
  runs = 0, a = __enzyme_augmentfwd(busy, 0.4, 3);
  EQUAL(a.y, busy_three(0.4));
  NEAR(__enzyme_reverse(busy, enzyme_nofree, 0.4, 3, 1.0, a.tape), slope);
  NEAR(__enzyme_fwdsplit(busy, enzyme_nofree, 0.4, 3.0, 3, a.tape), 3 * slope);
  NEAR(__enzyme_reverse(busy, 0.4, 3, 2.0, a.tape), 2 * slope);
  EQUAL(runs, 2);

  a = __enzyme_augmentfwd(cubes, 2.0);
  EQUAL(a.y, 2 * 729), EQUAL(__enzyme_fwdsplit(cubes, 2.0, 1.0, a.tape), 2 * (2 + 1) * (9 + 2)), EQUAL(halves, 2);
  a = __enzyme_augmentfwd(cube, 2.0, 1);
  EQUAL(__enzyme_fwdsplit(cube, 2.0, 1.0, 1, a.tape), 2 + 3), EQUAL(__enzyme_autodiff(cubes, 2.0), 2 * 12 * 243);

  level = 1, a = __enzyme_augmentfwd(raised, 2.0);
  Aug b = __enzyme_augmentfwd(raised, 1.0);
  EQUAL(__enzyme_reverse(raised, 1.0, 1.0, b.tape), 50), EQUAL(__enzyme_reverse(raised, 2.0, 1.0, a.tape), 16);

  Made made = __enzyme_augmentfwd_made(boxed, 3.0);
  EQUAL(*made.value, 9), *made.shadow = 2;
  EQUAL(__enzyme_reverse(boxed, 3.0, made.tape), 12), free(made.value);

  slope = __enzyme_autodiff(pendulum, 0.3, 37);
  EQUAL(__enzyme_autodiff(periodic, 0.3, 37), slope), EQUAL(__enzyme_autodiff(binomial, 0.3, 37), slope);
  double u[2][3] = {{1, 2, 3}, {1, 2, 3}}, du[2][3] = {0};
  for (int i = 0; i < 2; i++) __enzyme_autodiff_void(diffuse, u[i], du[i], 3, i);
  EQUAL(du[1][0], du[0][0]), EQUAL(du[1][1], du[0][1]), EQUAL(u[1][2], u[0][2]), EQUAL(du[0][0] != 0, 1);
  return report();
}
