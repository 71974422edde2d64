/* The functions that Enzyme knows by name. */

#define _GNU_SOURCE
#include <enzyme.h>
#include <stdlib.h>
#include <time.h>

#include "check.h"

float __enzyme_autodiff_float(void *, float);
void __enzyme_autodiff_void(void *, ...);

/* One sum stands for all its terms, each with a weight of its own. */
#define EVERYTHING(F, T) \
  T whole, sine, cosine; int exponent; \
  F(sincos)(x, &sine, &cosine); \
  T terms[] = {F(sin)(x), F(cos)(x), F(tan)(x), F(asin)(x), F(acos)(x), F(atan)(x), F(atan2)(x, 1 - x), F(sinh)(x), \
    F(cosh)(x), F(tanh)(x), F(asinh)(x), F(acosh)(1 + x), F(atanh)(x), F(exp)(x), F(exp2)(x), F(exp10)(x), F(expm1)(x), \
    F(log)(x), F(log2)(x), F(log10)(x), F(log1p)(x), F(sqrt)(x), F(cbrt)(x), F(pow)(x, x), F(hypot)(x, 2 * x), F(erf)(x), \
    F(erfc)(2 * x), F(fabs)(-x), F(fmax)(x, 0), F(fmin)(x, 1), F(fmod)(3, x), F(remainder)(3, x), F(fdim)(1, x), \
    F(copysign)(x, -1), F(fma)(x, x, x), F(floor)(x), F(ceil)(x), F(round)(x), F(trunc)(x), F(rint)(x), F(lround)(x), \
    F(ldexp)(x, 3), F(scalbn)(x, -1), F(frexp)(9 * x, &exponent), F(modf)(9 * x, &whole), F(lgamma)(x), F(lgamma)(-x), \
    F(lgamma)(40 * x), F(tgamma)(3 * x), F(logb)(x), sine, cosine, whole, exponent}; \
  T sum = 0; \
  for (unsigned i = 0; i < sizeof terms / sizeof *terms; i++) sum += (1 + (T)i / 8) * terms[i]; \
  return sum;
#define DOUBLE(name) name
#define FLOAT(name) name##f

static double in_double(double x) { EVERYTHING(DOUBLE, double) }
static float in_float(float x) { EVERYTHING(FLOAT, float) }
static double log_gamma(double x) { return lgamma(x); }
static double digamma(double x) { return __enzyme_fwddiff(log_gamma, x, 1.0); }

/* A tie goes to the first operand. */
static double clipped(double x) { return fmax(0, x) + 10 * fmax(x, 0) + 100 * fmin(x, fmin(0, x)); }

static char printed[64];
static int length;

static double talkative(double x) {
  clock_t start = clock();
  for (int i = 0; i < 3; i++) {
    x *= x;
    length += snprintf(printed + length, sizeof printed - length, "%g ", x);
    if (x < 0) exit(3);
  }
  return x + (clock() < start);
}

/* Declared only: unoptimised derivatives do not call the library. */
enum { ROWS = 101, COLUMNS, PLAIN = 111, TRANSPOSED, CONJUGATED = 114 };
double cblas_ddot(int, const double *, int, const double *, int);
float cblas_sdot(int, const float *, int, const float *, int);
void cblas_daxpy(int, double, const double *, int, double *, int);
void cblas_dscal(int, double, double *, int);
void cblas_dgemv(int, int, int, int, double, const double *, int, const double *, int, double, double *, int);
void cblas_dgemm(int, int, int, int, int, int, double, const double *, int, const double *, int, double, double *, int);

static void blas(void) {
  double a[6] = {1, 2, 3, 4, 5, 6}, da[6] = {0}, x[3] = {7, 8, 9}, dx[3] = {0}, y[4] = {1, 1}, dy[4] = {1, 10};
  __enzyme_autodiff_void(cblas_ddot, 3, a, da, 2, x, dx, -1);
  EQUAL(da[0], 9), EQUAL(da[4], 7), EQUAL(dx[0], 5);
  float f[2] = {1, 2}, df[2] = {0};
  __enzyme_autodiff_void(cblas_sdot, 2, f, df, 1, f, df, 1);
  EQUAL(df[1], 4);
  EQUAL(__enzyme_autodiff(cblas_daxpy, 2, 2.0, x, dx, 1, y, dy, 1), 87);
  EQUAL(dx[1], 3 + 20), EQUAL(y[1], 17);
  EQUAL(__enzyme_autodiff(cblas_dscal, 2, 2.0, y, dy, 1), 15 + 170);
  EQUAL(dy[1], 20);
  EQUAL(__enzyme_autodiff(cblas_dgemv, ROWS, PLAIN, 2, 3, 1.0, a, da, 3, enzyme_const, x, 1, enzyme_const, 0.0, y, dy, 1),
        2 * 50 + 20 * 122);
  EQUAL(da[5], 180), EQUAL(dy[0], 0);
  double db[6] = {0}, dc[4] = {0, 1, 0, 0};
  __enzyme_autodiff_void(cblas_dgemm, COLUMNS, TRANSPOSED, CONJUGATED, 2, 2, 3, enzyme_const, 1.0, enzyme_const, a, 3, a, db, 3,
                         enzyme_const, 0.0, y, dc, 2);
  EQUAL(y[1], 32), EQUAL(db[0], 4), EQUAL(db[2], 6), EQUAL(db[3], 0);
}

int main(void) {
  double slope = SLOPE(in_double, 0.37);
  NEAR(__enzyme_autodiff(in_double, 0.37), slope), NEAR(__enzyme_fwddiff(in_double, 0.37, 1.0), slope);
  check(__enzyme_autodiff_float(in_float, 0.37f), slope, 1e-5, "the slope in float", __LINE__);
  EQUAL(digamma(1), -0.57721566490153286), EQUAL(digamma(-0.5), 0.03648997397857652);
  EQUAL(__enzyme_autodiff(digamma, 1.0), M_PI * M_PI / 6);
  EQUAL(__enzyme_autodiff(talkative, 2.0), 1024), EQUAL(length, sizeof "4 16 256");
  EQUAL(__enzyme_autodiff(clipped, 0.0), 110);
  blas();
  return report();
}
