/* The math library's errno, signgam and rounding mode are the same inside a derivative as outside it. */

#include <enzyme.h>
#include <errno.h>
#include <fenv.h>

#include "check.h"

static double guarded(double x) {
  errno = 0;
  double l = log(x);
  return errno ? x * x : l;
}

static double coded(double t, double x) {
  int codes = 0, exponent = 100 * x;
#define NOTE(call) errno = 0, (void)(call), codes = 3 * codes + (errno == EDOM) + 2 * (errno == ERANGE)
  NOTE(sqrt(x)), NOTE(exp(x)), NOTE(expf(x)), NOTE(pow(x, -0.5)), NOTE(acos(x)), NOTE(fmod(1, x)), NOTE(logl(x));
  NOTE(tgamma(x)), NOTE(ldexp(1, exponent)), NOTE(ilogb(x));
  return t * codes;
}

static double counted(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    errno = 0;
    double e = exp(x[i]);
    sum += errno == ERANGE ? x[i] : 2 * x[i] + (e < 0);
  }
  return sum;
}

static double logarithm(double x) { return x + 0 * isnan(log(x)); }
static double root(double x) { return pow(x, 0.25); }
static double forgiven(double x) {
  double y = isnan(log(x)) ? 3 : 4;
  errno = 0;
  return y * x;
}
static double log_gamma(double x) { return lgamma(x) * lgamma(x + 1); }
static double rounded(double x) { return x * rint(x) + x * nearbyintf(x) + x * lrint(x); }

int main(void) {
  static volatile double points[] = {-2, 0, 0.5, 100, 1000, -1000};
  EQUAL(__enzyme_autodiff(guarded, points[0]), -4), EQUAL(__enzyme_fwddiff(guarded, points[2], 1.0), 2);
  for (int i = 0; i < 6; i++) EQUAL(__enzyme_autodiff(coded, 1.0, enzyme_const, points[i]), coded(1, points[i]));
  double x[20] = {[7] = 1000}, dx[20] = {0};
  __enzyme_autodiff(counted, x, dx, 20);
  EQUAL(dx[6], 2), EQUAL(dx[7], 1), EQUAL(dx[8], 2);

  errno = 0, __enzyme_autodiff(logarithm, points[0]), EQUAL(errno, EDOM);
  /* Only the derivative has a pole here. */
  errno = 0, EQUAL(isinf(__enzyme_autodiff(root, points[1])) != 0, 1), EQUAL(errno, 0);
  EQUAL(__enzyme_autodiff(forgiven, points[0]), 3), EQUAL(errno, 0);
  EQUAL(isfinite(__enzyme_autodiff(log_gamma, -1 - points[2])), 1), EQUAL(signgam, -1);

  fesetround(FE_UPWARD);
  volatile double slope = __enzyme_autodiff(rounded, points[2]);
  fesetround(FE_TONEAREST);
  EQUAL(slope, 3), EQUAL(__enzyme_autodiff(rounded, points[2]), 0);
  return report();
}
