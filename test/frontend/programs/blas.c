/* What the reference BLAS does not read, a derivative does not read. */

#include <enzyme.h>

#include "check.h"

/* Only derivatives run here, and they need no library for products this small when they are optimised. */
#define WEAK __attribute__((weak))
enum { ROWS = 101, COLUMNS, PLAIN = 111, TRANSPOSED };
WEAK double cblas_ddot(int, const double *, int, const double *, int);
WEAK void cblas_daxpy(int, double, const double *, int, double *, int);
WEAK void cblas_dscal(int, double, double *, int);
WEAK void cblas_dgemv(int, int, int, int, double, const double *, int, const double *, int, double, double *, int);
WEAK void cblas_dgemm(int, int, int, int, int, int, double, const double *, int, const double *, int, double, double *, int);

static double updated(double t, double alpha, const double *a, int k) {
  double y[2] = {t, t};
  cblas_daxpy(k, alpha, a, 1, y, 1);
  cblas_dgemv(ROWS, PLAIN, 2, k, alpha, a, 2, a, -1, 1, y, 1);
  cblas_dgemm(COLUMNS, PLAIN, PLAIN, 2, 1, k, alpha, a, 2, a, 2, 2, y, 2);
  return y[0] * y[1];
}

static double into_unset(double t, double beta) {
  double a[4] = {t, 0, 0, 2}, x[2] = {t, t}, y[2], z[2], w[2];
  cblas_dgemv(ROWS, PLAIN, 2, 2, 1, a, 2, x, 1, beta, y, 1);
  cblas_dgemm(ROWS, PLAIN, PLAIN, 2, 1, 2, 1, a, 2, x, 1, beta, z, 1);
  cblas_dscal(2, beta, w, 1);
  return y[0] + y[1] + z[0] + z[1] + w[1];
}

static double with_zero_beta(double t) { return into_unset(t, 0); }

static double strided(double t, int n, int x_stride, int y_stride) {
  double x[40], y[40];
  for (int i = 0; i < 40; i++) x[i] = t * i, y[i] = 0;
  cblas_daxpy(n, t, x, x_stride, y, y_stride);
  cblas_dscal(n, 3, y, y_stride);
  return cblas_ddot(n, y, y_stride, x, 1) / (t * t);
}

static double doubled(double alpha, double *x) { return cblas_daxpy(2, alpha, x, 1, x, 1), x[1]; }

static double invalid(double t, int stride, int x_stride) {
  double a[4] = {1, 1, 1, 1}, y[2] = {t, t};
  cblas_dgemv(ROWS, PLAIN, 2, 2, t, a, stride, a, x_stride, 0, y, 1);
  return y[0];
}

int main(void) {
  double garbage[4] = {NAN, INFINITY, 1, 1}, a[4] = {1, 2, 3, 4};
  const double *absent[] = {garbage, NULL, (double *)8};
  for (int i = 0; i < 3; i++) {
    EQUAL(__enzyme_autodiff(updated, 3.0, enzyme_const, 0.0, enzyme_const, absent[i], 2), 24);
    EQUAL(__enzyme_fwddiff(updated, 3.0, 1.0, enzyme_const, 0.0, enzyme_const, absent[i], 2), 24);
    EQUAL(__enzyme_autodiff(updated, 3.0, enzyme_const, INFINITY * 1.0, enzyme_const, absent[i], 0), 24);
  }
  EQUAL(__enzyme_fwddiff(updated, 3.0, 1.0, 0.0, 0.0, enzyme_const, garbage, 2), 24);
  EQUAL(__enzyme_autodiff(updated, 3.0, enzyme_const, 0.0, NULL, NULL, 2), 24);
  /* An alpha of zero still has its derivative. */
  EQUAL(__enzyme_autodiff(updated, enzyme_const, 3.0, 0.0, enzyme_const, a, 2), 6 * (2 * (1 + 4) + 7 + 2 * (2 + 10) + 10));

  EQUAL(__enzyme_autodiff(with_zero_beta, 3.0), 16), EQUAL(__enzyme_fwddiff(with_zero_beta, 3.0, 1.0), 16);
  EQUAL(__enzyme_fwddiff(into_unset, 3.0, 1.0, 0.0, 0.0), 16);

  EQUAL(__enzyme_autodiff(strided, 2.0, 0, 1, 1), 0), EQUAL(__enzyme_autodiff(strided, 2.0, -1, -1, 1), 0);
  EQUAL(__enzyme_autodiff(strided, 2.0, 40, 1, 0), 780 * 780), EQUAL(__enzyme_autodiff(strided, 2.0, 40, 0, 1), 0);
  EQUAL(__enzyme_autodiff(strided, 2.0, 3, -2, 1), 3 * 2), EQUAL(__enzyme_fwddiff(strided, 2.0, 1.0, 3, 2, -1), 2 + 8);

  double x[2] = {1, 5}, dx[2] = {0};
  EQUAL(__enzyme_autodiff(doubled, 2.0, x, dx), 5), EQUAL(dx[1], 3);
  EQUAL(__enzyme_autodiff(invalid, 1.0, 2, 1), 2), EQUAL(__enzyme_autodiff(invalid, 1.0, 1, 1), 1);
  EQUAL(__enzyme_autodiff(invalid, 1.0, 2, 0), 1);
  return report();
}
