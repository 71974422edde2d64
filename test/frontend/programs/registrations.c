/* The registration globals. Each rule is wrong by a factor of ten, to show that it is the rule that is used. */

#include <enzyme.h>
#include <stdlib.h>

#include "check.h"

typedef struct { double a, b; } Pair;
typedef struct { void *tape; double y; } Aug;
void __enzyme_autodiff_void(void *, ...);

static double sq(double x) { return x * x; }
static Pair sq_fwd(double x, double dx) { return (Pair){x * x, 20 * x * dx}; }
static Aug sq_aug(double x) { return (Aug){0, sq(x)}; }
static double sq_rev(double x, double dy, void *tape) { return 20 * x * dy; }
void *__enzyme_register_derivative_sq[] = {sq, sq_fwd};
void *__enzyme_register_gradient_sq[] = {sq, sq_aug, sq_rev};

static double uses_sq(double x) { double s = 0; for (int i = 0; i < 3; i++) s += sq(x + i); return s; }
static double slope_of_sq(double x) { return __enzyme_fwddiff(sq, x, 1.0); }

static double same(double x) { return x; }
static Pair same_fwd(double x, double dx) { return (Pair){x, 10 * dx}; }
void *__enzyme_register_derivative_same[] = {same, same_fwd};
static double uses_same(double x) { return same(x); }

static void scale(double *x, double by, int n) { for (int i = 0; i < n; i++) x[i] *= by; }
static void *scale_aug(double *x, double *dx, double by, int n) {
  double *old = malloc(sizeof *old);
  *old = x[0], scale(x, by, n);
  return old;
}
static double scale_rev(double *x, double *dx, double by, int n, void *tape) {
  double gradient = 10 * dx[0] * *(double *)tape;
  dx[0] *= 10 * by, free(tape);
  return gradient;
}
void *__enzyme_register_gradient_scale[] = {scale, scale_aug, scale_rev};
static double uses_scale(double x) { double cell = x * x; scale(&cell, x, 1); return cell; }

static double twice(double x) { return 2 * x; }
static void twice_aug(double x) {}
static double twice_rev(double x, double dy) { return 20 * dy; }
void *__enzyme_register_gradient_twice[] = {twice, twice_aug, twice_rev};
static double thrice(double x) { return 3 * x; }
static double thrice_rev(double x, double dy) { return 30 * dy; }
static double thrice_aug(double x) { return 3 * x; }
void *__enzyme_register_gradient_thrice[] = {thrice, thrice_aug, thrice_rev};
static float halved(float x) { long bits = *(long *)&x - (1 << 23); return *(float *)&bits; } /* It reads too far. */
static void halved_aug(float x) {}
static float halved_rev(float x, float dy) { return 5 * dy; }
void *__enzyme_register_gradient_halved[] = {halved, halved_aug, halved_rev};
static double uses_halved(double x) { return halved(x) * x; }
static double without_tapes(double x) { return twice(x) * thrice(x); }

static int ticks;
static double stopwatch(double x) { return ticks++, x; }
void *__enzyme_inactivefn_1 = stopwatch;
__attribute__((annotate("enzyme_inactive"))) static double noted(double x) { return x; }
static double timed(double x) { return x * stopwatch(x) * noted(x); }

static double level;
static void raise_level(void) { level += 1; }
void *__enzyme_inactivefn_2 = raise_level;
static double reads_level(double x) { double y = x * level; raise_level(); return y * level; }

static double last;
void *__enzyme_inactive_global_1 = &last;
static double remembers(double x) { last = x; noted(0); return x * last; }

static double my_log(double x) { return 0; }
void *__enzyme_function_like_1[] = {my_log, "log"};
void *__enzyme_nofree_1 = my_log;
static double uses_my_log(double x) { return my_log(x); }

static int blocks;
static void *take(int tag, size_t size) { return blocks += tag, malloc(size); }
static void give(int tag, void *block) { blocks -= tag, free(block); }
void *__enzyme_allocation_like_1[] = {take, (void *)1, "0,-1", give};
static double in_own_memory(double x) {
  double *cell = take(7, sizeof *cell);
  *cell = x * x, noted(0);
  double y = *cell * x;
  return give(7, cell), y;
}

int main(void) {
  EQUAL(__enzyme_fwddiff(uses_sq, 1.0, 1.0), 120), EQUAL(__enzyme_autodiff(uses_sq, 1.0), 120);
  EQUAL(__enzyme_autodiff(sq, 1.0), 20), EQUAL(__enzyme_autodiff(slope_of_sq, 1.0), 20);
  EQUAL(__enzyme_fwddiff(uses_same, 1.0, 1.0), 10), EQUAL(__enzyme_autodiff(uses_same, 1.0), 1);
  EQUAL(__enzyme_autodiff(uses_scale, 2.0), 120);
  EQUAL(__enzyme_autodiff(without_tapes, 1.0), 120), EQUAL(__enzyme_autodiff(uses_halved, 3.0), 16.5);
  EQUAL(__enzyme_autodiff(timed, 3.0), 9), EQUAL(ticks, 1);
  level = 2;
  EQUAL(__enzyme_autodiff(reads_level, 1.0), 6);
  EQUAL(__enzyme_autodiff(remembers, 3.0), 3), EQUAL(last, 3);
  EQUAL(__enzyme_autodiff(uses_my_log, 4.0), 0.25), EQUAL(__enzyme_fwddiff(uses_my_log, 4.0, 1.0), 0.25);
  EQUAL(__enzyme_autodiff(in_own_memory, 2.0), 12), EQUAL(__enzyme_fwddiff(in_own_memory, 2.0, 1.0), 12), EQUAL(blocks, 0);
  return report();
}
