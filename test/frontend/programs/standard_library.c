// Sorting, the Bessel functions, and the corners of <math.h>.

#define _GNU_SOURCE
#include <enzyme.h>
#include <stdlib.h>

#include "check.h"

#define BOTH_MODES(f, x)                     \
  NEAR(__enzyme_autodiff(f, x), SLOPE(f, x)); \
  NEAR(__enzyme_fwddiff(f, x, 1.0), SLOPE(f, x))

typedef struct {
  int rank;
  double weight;
} Item;

static int by_value(const void *a, const void *b) {
  double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

static int by_rank(const void *a, const void *b) { return ((const Item *)a)->rank - ((const Item *)b)->rank; }

static int by_pointee(const void *a, const void *b, void *sign) {
  return *(int *)sign * by_value(*(double *const *)a, *(double *const *)b);
}

static double sorted(double x) {
  double values[11], *pointers[11], sum = 0;
  int sign = -1;
  for (int k = 0; k < 11; k++) values[k] = sin(k * x), pointers[k] = &values[k];
  qsort_r(pointers, 11, sizeof *pointers, by_pointee, &sign);
  double largest = *pointers[0];
  qsort(values, 11, sizeof *values, by_value);
  for (int k = 0; k < 11; k++) sum = sum / 2 + values[k];
  return sum * largest;
}

// Items of equal rank must keep the order that the library leaves them in.
static double ranked(double x) {
  Item items[9], key = {.rank = 7};
  double sum = 0;
  for (int k = 0; k < 9; k++) items[k] = (Item){k == 2 ? 7 : k * 5 % 3, cos(k * x)};
  qsort(items, 9, sizeof *items, by_rank);
  for (int k = 0; k < 9; k++) sum = sum / 2 + items[k].weight;
  return sum * ((Item *)bsearch(&key, items, 9, sizeof *items, by_rank))->weight;
}

static double bessel(double x) {
  double sum = j0(x) + 2 * j1(x) + 3 * y0(x) + 4 * y1(x) + (double)j1l(x);
  for (int n = -1; n < 4; n++) sum += jn(n, x) * yn(n + 1, x);
  return sum;
}

static double bessel_slope(double x) { return __enzyme_autodiff(bessel, x); }
static double bessel_in_floats(double x) { return j0f(x); }
static double first_order(double x) { return j1(x); }

static double corners(double x) {
  int quotient, sign;
  double sum = remquo(9 * x, 2, &quotient) + lgamma_r(-x, &sign) + significand(5 * x) + scalbln(x, 3);
  return (sum + nextafter(x, 9) * nexttoward(x, 0) + fmaxmag(x, -2 * x)) * quotient * sign;
}

int main(void) {
  BOTH_MODES(sorted, 0.7);
  BOTH_MODES(ranked, 0.7);
  BOTH_MODES(bessel, 2.3);
  BOTH_MODES(corners, 0.7);
  NEAR(__enzyme_autodiff(bessel_slope, 2.3), SLOPE(bessel_slope, 2.3));
  NEAR(__enzyme_autodiff(bessel_in_floats, 2.0), -j1(2));
  EQUAL(__enzyme_autodiff(first_order, 0.0), 0.5);
  return report();
}
