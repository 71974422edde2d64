/* At the edges of their domains, library calls give inside a derivative what they give outside it. */

#define _GNU_SOURCE
#include <complex.h>
#include <enzyme.h>
#include <float.h>
#include <stdlib.h>

#include "check.h"

enum { RESULTS = 14 };

static double evaluate(double t, double a, double b, double c, double d, int *kinds) {
  double complex z = __builtin_complex(a, b), w = __builtin_complex(c, d);
  double complex quotient = z / w, product = z * w, power = cexp(z), logarithm = clog(z);
  double whole, fraction = modf(a, &whole);
  int exponent;
  double results[RESULTS] = {creal(quotient), cimag(quotient),  creal(product),   cimag(product), creal(power),
                             cimag(power),    creal(logarithm), cimag(logarithm), cabs(z),        frexp(a, &exponent),
                             fraction,        whole,            copysign(1, fraction), copysign(1, whole)};
  for (int i = 0; i < RESULTS; i++) {
    double x = results[i];
    kinds[i] = isnan(x) ? 1 : isinf(x) ? 2 + (x < 0) : fabs(x) < 1e-15 ? 4 : (x < 0 ? -1 : 1) * (1000 + 7 * log(fabs(x)));
  }
  return t;
}

static void agree(double a, double b, double c, double d) {
  int inside[RESULTS], outside[RESULTS];
  evaluate(1, a, b, c, d, outside);
  __enzyme_fwddiff(evaluate, 1.0, 1.0, a, 1.0, b, 1.0, c, 1.0, d, 1.0, enzyme_const, inside);
  for (int i = 0; i < RESULTS; i++) {
    if (inside[i] != outside[i]) printf("result %d of %g, %g, %g, %g: ", i, a, b, c, d);
    EQUAL(inside[i], outside[i]);
  }
}

static double fraction(double x) { return modf(x, &(double){0}); }
static double large_power(double x) { return 1e-308 * creal(cexp(x + 0.785 * I)); }
static double turned(double y) { return cimag(cexp(2 + y * I)); }

static double aligned(double t, size_t alignment) {
  void *block = NULL;
  int failure = posix_memalign(&block, alignment, 64);
  free(block);
  return t * failure;
}

int main(void) {
  static volatile double parts[] = {0, -0.0, -2, 0.785, 710, INFINITY, -INFINITY, NAN};
  for (int i = 0; i < 8 * 8 * 8 * 8; i++) agree(parts[i % 8], parts[i / 8 % 8], parts[i / 64 % 8], parts[i / 512]);
  agree(-DBL_MAX, DBL_MAX / 2, DBL_MAX, DBL_MAX), agree(720, 1e-8, 1, 1);
  EQUAL(__enzyme_autodiff(fraction, -2.0), 1), EQUAL(__enzyme_autodiff(fraction, -0.0), 1);
  EQUAL(__enzyme_autodiff(large_power, 710.0), large_power(710)), EQUAL(__enzyme_autodiff(turned, 0.0), exp(2));
  for (size_t alignment = 0; alignment < 33; alignment += 4)
    EQUAL(__enzyme_autodiff(aligned, 1.0, alignment), aligned(1, alignment));
  return report();
}
