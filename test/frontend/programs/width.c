/* Several directions at once. */

#include <enzyme.h>

#include "check.h"

typedef struct { double a, b; } Pair;
typedef struct { double a, b, c, d; } Four;
typedef struct { void *tape; double y; } Aug;
Pair __enzyme_fwddiff_pair(void *, ...), __enzyme_reverse_pair(void *, ...);
Four __enzyme_autodiff_four(void *, ...), __enzyme_fwddiff_four(void *, ...);
Aug __enzyme_augmentfwd(void *, ...);
void __enzyme_autodiff_void(void *, ...);

static double sq(double x) { return x * x; }
static double mul(double x, double y) { return x * y; }
static Pair both(double x) { return (Pair){x * x, 3 * x}; }
static double step(double *x) { return *x *= *x; }
static void running_product(double *x, int n) { for (int i = 1; i < n; i++) x[i] *= x[i - 1]; }
static double indirect(double **x) { return **x * **x; }

/* Lanes are tensors, whose buffers must be freed around the saves and restores of the stack. */
static double varying(double x, int n) {
  double sum = 0;
  for (int i = 1; i < n; i++) {
    double cells[i];
    for (double *cell = cells; cell != cells + i; cell++) *cell = x * x;
    if (i > x) break;
    sum += cells[i - 1];
  }
  return sum;
}

int main(void) {
  Pair t = __enzyme_fwddiff_pair(sq, enzyme_width, 2, 3.0, 1.0, 2.0);
  EQUAL(t.a, 6), EQUAL(t.b, 12);
  Four g = __enzyme_autodiff_four(mul, 3.0, 4.0, enzyme_width, 2);
  EQUAL(g.a, 4), EQUAL(g.b, 4), EQUAL(g.c, 3), EQUAL(g.d, 3);
  g = __enzyme_fwddiff_four(both, enzyme_width, 2, 2.0, 1.0, 10.0);
  EQUAL(g.a, 4), EQUAL(g.b, 3), EQUAL(g.c, 40), EQUAL(g.d, 30);

  double x = 3, one = 1, two = 2;
  t = __enzyme_fwddiff_pair(step, enzyme_width, 2, &x, &one, &two);
  EQUAL(x, 9), EQUAL(t.a, 6), EQUAL(two, 12);
  double v[3] = {2, 3, 5}, jacobian[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  __enzyme_autodiff_void(running_product, enzyme_width, 3, enzyme_dupv, sizeof *jacobian, v, jacobian, 3);
  EQUAL(v[2], 30), EQUAL(jacobian[1][0], 3), EQUAL(jacobian[2][0], 15), EQUAL(jacobian[2][2], 6);
  double *px = &x, *pone = &one, *ptwo = &two;
  t = __enzyme_fwddiff_pair(indirect, enzyme_width, 2, &px, &pone, &ptwo);
  EQUAL(t.a, 108), EQUAL(t.b, 216);

  Aug a = __enzyme_augmentfwd(sq, enzyme_width, 2, 3.0);
  t = __enzyme_reverse_pair(sq, enzyme_width, 2, 3.0, 1.0, 2.0, a.tape);
  EQUAL(t.a, 6), EQUAL(t.b, 12);
  t = __enzyme_fwddiff_pair(varying, enzyme_width, 2, 3.5, 1.0, 2.0, 9);
  EQUAL(t.a, 21), EQUAL(t.b, 42);
  return report();
}
