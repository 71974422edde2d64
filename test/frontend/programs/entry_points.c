/* Every entry point and marker. */

#include <enzyme.h>
#include <stdbool.h>
#include <string.h>

#include "check.h"

typedef struct { double a, b; } Pair;
typedef struct { double a, b, c; } Triple;
typedef struct { float a, b; } Floats;
typedef struct { void *tape; double y; } Aug;
typedef struct { double y; void *tape; } Swapped;

Pair __enzyme_autodiff_pair(void *, ...), __enzyme_fwddiff_pair(void *, ...), __enzyme_batch(void *, ...);
Triple __enzyme_autodiff_triple(void *, ...), __enzyme_fwddiff_triple(void *, ...);
Floats __enzyme_autodiff_floats(void *, float, float);
void __enzyme_autodiff_void(void *, ...), __enzyme_fwddiff_void(void *, ...), __enzyme_reverse_void(void *, ...);
double *__enzyme_fwddiff_pointer(void *, ...);
Aug __enzyme_augmentfwd(void *, ...);
Swapped __enzyme_augmentfwd_swapped(void *, ...);
void *__enzyme_augmentfwd_tape(void *, ...);
double __enzyme_augmentfwd_value(void *, ...);

static double sq(double x) { return x * x; }
static double cube(double x) { return x * x * x; }
static double mul(double x, double y) { return x * y; }
static float mulf(float x, float y) { return x * y; }
static double step(double *x) { return *x *= *x; }
static void square_into(const double *x, double *y) { *y = *x * *x; }
static void set_one(double *y) { *y = 1; }
static double power(double x, int n, bool negate) { double r = 1; while (n--) r *= x; return negate ? -r : r; }
static double *second(double *x) { return x + 1; }
static double scaled_log(double x, double y) { return y * log(x); }
static Pair both(double x) { return (Pair){x * x, 3 * x}; }
static Triple three(double x) { return (Triple){x, x * x, x * x * x}; }
static double of_pair(Pair p) { return p.a * p.b; }
static double scaled_pair(Pair p, double x) { return of_pair(p) * x; }
static double area(_Complex double z) { return __real__ z * __imag__ z; }
static double of_triple(Triple t) { t.a *= t.b; return t.a * t.c; }

static void whole_derivatives(int choose_square) {
  Pair g = __enzyme_autodiff_pair(mul, 3.0, 4.0);
  EQUAL(g.a, 4), EQUAL(g.b, 3);
  Floats f = __enzyme_autodiff_floats(mulf, 3, 4);
  EQUAL(f.a, 4), EQUAL(f.b, 3);
  EQUAL(__enzyme_autodiff(mul, enzyme_const, 3.0, enzyme_out, 4.0), 3);
  EQUAL(__enzyme_fwddiff(mul, 3.0, 1.0, enzyme_const, 4.0), 4);
  EQUAL(__enzyme_autodiff(power, 2.0, 3, true), -12);
  EQUAL(__enzyme_autodiff(choose_square ? sq : cube, 3.0), 6);
  EQUAL(__enzyme_autodiff(choose_square ? cube : sq, 3.0), 27);
  EQUAL(__enzyme_autodiff(sin, 0.5), cos(0.5));
  g = __enzyme_autodiff_pair(sq, enzyme_primal_return, 3.0);
  EQUAL(g.a, 9), EQUAL(g.b, 6);
  g = __enzyme_fwddiff_pair(sq, 3.0, 2.0, enzyme_primal_return);
  EQUAL(g.a, 9), EQUAL(g.b, 12);
  EQUAL(__enzyme_autodiff(sq, enzyme_const_return, 3.0), 0);
  EQUAL(__enzyme_autodiff(sq, enzyme_active_return, 3.0), 6);
  EQUAL(__enzyme_fwddiff(scaled_log, enzyme_strong_zero, 0.0, 0.0, enzyme_const, 1.0), 0);
  EQUAL(isnan(__enzyme_fwddiff(scaled_log, 0.0, 0.0, enzyme_const, 1.0)) != 0, 1);
}

static void memory(void) {
  double x = 3, dx = 10, y = 7, dy = 2;
  __enzyme_autodiff_void(square_into, &x, &dx, &y, &dy);
  EQUAL(dx, 22), EQUAL(y, 9), EQUAL(dy, 0);
  dy = 2;
  __enzyme_fwddiff_void(square_into, enzyme_dup, &x, &dx, enzyme_dupnoneed, &y, &dy);
  EQUAL(dy, 132);
  __enzyme_autodiff_void(set_one, enzyme_not_overwritten, &y, &dy);
  EQUAL(y, 1), EQUAL(dy, 0);
  dx = 0, dy = 1;
  __enzyme_autodiff_void(square_into, enzyme_dup, &x, &y, enzyme_interleave, &dx, &dy);
  EQUAL(dx, 6);
  double pair[2], shadow[2];
  EQUAL(__enzyme_fwddiff_pointer(second, pair, shadow) == shadow + 1, 1);

  int enzyme_const = 0;
  EQUAL(__enzyme_autodiff(mul, enzyme_const, 3.0, &enzyme_out, 4.0), 3);
  EQUAL(__enzyme_autodiff(sq, enzyme_byref, 8, &x), 6);
}

static double product(double *a, double *b) { return *a * *b; }
static double either(double *a, double *b, int first) { return sq(*(first ? a : b)); }

static void runtime_activity(void) {
  double x = 3, dx = 0, y = 4;
  __enzyme_autodiff_void(product, enzyme_runtime_activity, &x, &dx, &y, &y);
  EQUAL(dx, 4), EQUAL(y, 4);
  EQUAL(__enzyme_fwddiff(product, enzyme_runtime_activity, &x, &dx, &y, &y), 16);
  __enzyme_autodiff_void(either, enzyme_runtime_activity, &x, &dx, enzyme_const, &y, 0);
  EQUAL(dx, 4), EQUAL(y, 4);
}

static void structs(void) {
  EQUAL(__enzyme_autodiff(both, 2.0), 7);
  Pair p = __enzyme_fwddiff_pair(both, 2.0, 1.0);
  EQUAL(p.a, 4), EQUAL(p.b, 3);
  Triple t = __enzyme_fwddiff_triple(three, 2.0, 1.0);
  EQUAL(t.a, 1), EQUAL(t.b, 4), EQUAL(t.c, 12);
  EQUAL(__enzyme_autodiff(three, &t, 2.0), 1 + 16 + 144);
  EQUAL(t.b, 0);
  p = __enzyme_autodiff_pair(of_pair, (Pair){3, 4});
  EQUAL(p.a, 4), EQUAL(p.b, 3);
  EQUAL(__enzyme_fwddiff(of_pair, (Pair){3, 4}, (Pair){10, 1}), 43);
  EQUAL(__enzyme_fwddiff(of_pair, p.b, 10.0, enzyme_const, p.a), 40);
  p = __enzyme_batch(of_pair, enzyme_width, 2, enzyme_vector, (Pair){3, 4}, (Pair){5, 6});
  EQUAL(p.a, 12), EQUAL(__enzyme_autodiff(scaled_pair, enzyme_const, p, 2.0), 360);
  EQUAL(__enzyme_fwddiff(area, 3 + 4.0i, 10 + 1.0i), 43);
  Triple at = {2, 3, 5}, gradient = {0};
  __enzyme_autodiff_void(of_triple, at, &gradient);
  EQUAL(gradient.a, 15), EQUAL(gradient.b, 10), EQUAL(gradient.c, 6);
  EQUAL(__enzyme_fwddiff(of_triple, at, (Triple){1, 0, 1}), 21);
}

static void split_mode(void) {
  double x = 3, dx = 0;
  Aug a = __enzyme_augmentfwd(step, &x, &dx);
  EQUAL(x, 9), EQUAL(a.y, 9);
  __enzyme_reverse_void(step, &x, &dx, 2.0, a.tape);
  EQUAL(dx, 12);

  EQUAL(__enzyme_augmentsize(step, enzyme_dup), 8);
  char storage[8];
  EQUAL(__enzyme_augmentfwd_value(cube, enzyme_allocated, 8, enzyme_tape, storage, 2.0), 8);
  void *tape = __enzyme_augmentfwd_tape(cube, enzyme_noret, 3.0);
  EQUAL(__enzyme_reverse(cube, enzyme_allocated, 8, enzyme_tape, storage, 2.0, 1.0), 12);
  double two = 2;
  EQUAL(__enzyme_reverse(cube, 3.0, enzyme_byref, 8, &two, tape), 54);
}

static double apply(double (*f)(double), double x) { return f(x); }
static double h(double x) { return x * __enzyme_call_inactive(sq, x); }
static double frozen(double x) { return x * __enzyme_ignore_derivatives(x); }
static double p(double x) { double r = 1; for (long i = __enzyme_iter(2, 1); i > 0; i--) r *= x; return r; }
static double dp(double x) { return __enzyme_fwddiff(p, x, 1.0); }
static void copy(void *to, void *from) { __enzyme_double(from, 8); memcpy(to, from, 8); }
static double dcube(double x) { return __enzyme_autodiff(cube, x); }
static double d2cube(double x) { return __enzyme_autodiff(dcube, x); }

static void inside_derivatives(void) {
  EQUAL(__enzyme_autodiff(apply, enzyme_dup, sq, __enzyme_virtualreverse(sq), 3.0), 6);
  void *volatile unknown = cube;
  EQUAL(__enzyme_autodiff(apply, enzyme_dup, unknown, __enzyme_virtualreverse(unknown), 3.0), 27);
  EQUAL(__enzyme_autodiff(sq, enzyme_noret, 3.0), 6);
  Swapped swapped = __enzyme_augmentfwd_swapped(cube, 3.0);
  EQUAL(swapped.y, 27), EQUAL(__enzyme_reverse(cube, 3.0, 2.0, swapped.tape), 54);
  EQUAL(h(3), 27), EQUAL(__enzyme_autodiff(h, 3.0), 9);
  EQUAL(frozen(3), 9), EQUAL(__enzyme_autodiff(frozen, 3.0), 3);
  EQUAL(p(2), 4), EQUAL(__enzyme_autodiff(p, 2.0), 12), EQUAL(__enzyme_autodiff(dp, 2.0), 48);
  double from = 1, dfrom = 0, to = 0, dto = 5;
  __enzyme_autodiff_void(copy, &to, &dto, &from, &dfrom);
  EQUAL(to, 1), EQUAL(dto, 0), EQUAL(dfrom, 5);
  EQUAL(d2cube(2), 12), EQUAL(__enzyme_fwddiff(d2cube, 2.0, 1.0), 6);
}

static double unit(long offset, long k) { return offset / 8 == k; }
static void drop(double value, long offset, long k) {}
static double squares(const double *x, int n) { double s = 0; for (int i = 0; i < n; i++) s += sq(x[i]); return s; }

static void gradient(const double *x, double *dx, int n) { __enzyme_autodiff_void(squares, x, dx, n); }
static double reads_back(double x, double *y) { return y[1] = x * x, y[0] += x, y[1] * y[0]; }
void *__enzyme_post_sparse_todense(void *, void *, ...);
static double nothing(long offset, double *sums) { return 0; }
static void add_up(double value, long offset, double *sums) { sums[offset / 8] += value; }

static void without_primal(void) {
  double x[2] = {1, 2}, direction[2] = {3, 4}, product[2] = {0}, dy[2] = {0}, *volatile nowhere = 0;
  __enzyme_fwddiff_void(gradient, x, direction, enzyme_dupnoneed, nowhere, product, 2);
  EQUAL(product[0], 6), EQUAL(product[1], 8);
  EQUAL(__enzyme_autodiff(reads_back, 2.0, enzyme_dupnoneed, nowhere, dy), 12);

  double column[2] = {0}, *e1 = __enzyme_post_sparse_todense(unit, drop, 1L);
  __enzyme_fwddiff_void(gradient, x, e1, enzyme_dupnoneed, (double *)1, __enzyme_todense(nothing, add_up, column), 2);
  EQUAL(column[0], 0), EQUAL(column[1], 2);
  __enzyme_fwddiff_void(gradient, x, e1, enzyme_dupnoneed, __enzyme_todense(unit, drop, 0L), product, 2);
  EQUAL(product[0], 6), EQUAL(product[1], 10);
}

static void without_storage(void) {
  double x[3] = {1, 2, 3}, *e1 = __enzyme_todense(unit, drop, 1L);
  EQUAL(e1[0], 0), EQUAL(e1[1], 1), EQUAL(e1[2], 0);
  EQUAL(__enzyme_fwddiff(squares, x, e1, 3), 4);
}

static void batches(void) {
  Pair p = __enzyme_batch(mul, enzyme_width, 2, enzyme_vector, 1.0, 2.0, enzyme_scalar, 10.0);
  EQUAL(p.a, 10), EQUAL(p.b, 20);
  double x[2] = {3, 4};
  p = __enzyme_batch(step, enzyme_width, 2, enzyme_buffer, 8, enzyme_vector, x);
  EQUAL(p.b, 16), EQUAL(x[0], 9);
}

int main(int count, char **arguments) {
  whole_derivatives(count), memory(), runtime_activity(), structs(), split_mode();
  inside_derivatives(), without_storage(), without_primal(), batches();
  return report();
}
