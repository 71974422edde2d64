/* Estimates of rounding error, and reduced precision. */

#include <enzyme.h>
#include <float.h>
#include <string.h>

#include "check.h"

static int subtractions;
void enzymeLogError(double value, double error, const char *opcode, const char *callee, const char *file,
                    const char *function, const char *place) {
  subtractions += !strcmp(opcode, "fsub") && !strcmp(function, "versine") && error > 0;
}

static double versine(double x) { return 1 - cos(x); }
static double stable_versine(double x) { return 2 * pow(sin(x / 2), 2); }
static double difference(double x, double y) { return x - y; }
static double through_float(double x) { return (float)x; }
static double total(const double *x, int n) { return n == 1 ? *x : *x + total(x + 1, n - 1); }

static void estimates(void) {
  double x = -1e-6, exact = 2 * powl(sinl(x / 2), 2);
  double loose = __enzyme_error_estimate(versine, x, 0.0), tight = __enzyme_error_estimate(stable_versine, x, 0.0);
  EQUAL(fabs(versine(x) - exact) <= loose, 1), NEAR(loose / DBL_EPSILON, 1), EQUAL(subtractions, 1);
  EQUAL(fabs(stable_versine(x) - exact) <= tight, 1), EQUAL(tight < 1e-14 * exact, 1);
  EQUAL(__enzyme_error_estimate(difference, 3.0, 0.25, 2.0, 0.25), 0.5);
  NEAR(__enzyme_error_estimate(through_float, 1.1, 0.0) / FLT_EPSILON, 0.5);
  double terms[] = {1, -2, 3}, errors[] = {0.125, 0.25, 0.5};
  EQUAL(__enzyme_error_estimate(total, terms, errors, 3), 0.875);
}

typedef double Function(double);

#define SERIES(name, type, root)                                                                                       \
  static type name##_term(type x, int n) { return n ? name##_term(x, n - 1) * x / n + (type)0.1 : root(x); }           \
  static type (*volatile name##_pointer)(type, int) = name##_term;                                                     \
  static type name(type x) {                                                                                           \
    type sum = 0;                                                                                                      \
    for (int n = 0; n < 9; n++) sum += name##_pointer(x, n) * x;                                                       \
    return sum;                                                                                                        \
  }
SERIES(wide, double, sqrt)
SERIES(narrow, float, sqrtf)

static double cube(double x) { return x * x * x; }

static void truncation(void) {
  Function *cut = __enzyme_truncate_op_func(wide, 64, 32);
  for (double x = 0.3; x < 3; x += 0.7) EQUAL(cut(x) == narrow(x), 1), EQUAL(wide(x) == narrow(x), 0);
  double numbers[] = {0.1, -1e-7, 3e-8, 2049, 2051, 65519, -65520, INFINITY};
  for (int n = 0; n < 8; n++) EQUAL(__enzyme_truncate_mem_value(numbers[n], 64, 16) == (_Float16)numbers[n], 1);
  EQUAL(isnan(__enzyme_truncate_mem_value((double)NAN, 64, 16)), 1);
  EQUAL(__enzyme_expand_mem_value(__enzyme_truncate_mem_value(1.3, 64, 8, 2), 64, 8, 2), 1.25);
  EQUAL(__enzyme_autodiff(__enzyme_truncate_mem_func(cube, 64, 8, 2), 2.1), 12);
}

int main(void) {
  estimates(), truncation();
  return report();
}
