#include <lapacke.h>

#include "compare.h"

static int options;
#define LAYOUT (LAPACK_ROW_MAJOR + options % 2)
#define TRIANGLE "UL"[options / 2 % 2]
#define TRANSPOSE "Nt"[options / 4 % 2]
#define ROWS (3 + options / 2 % 3)

CASE(general,
     int pivots[SIDE];
     D[0] = LAPACKE_dgesv(LAYOUT, 4, 2, B, SIDE, pivots, C, SIDE) + pivots[0];
     LAPACKE_dgetrs(LAYOUT, TRANSPOSE, 4, 3, B, SIDE, pivots, A, SIDE);
     LAPACKE_dgetri(LAYOUT, 4, B, SIDE, pivots);
     LAPACKE_dgetrf(LAYOUT, ROWS, 4, D, SIDE, pivots))

CASE(definite,
     LAPACKE_dposv(LAYOUT, TRIANGLE, 4, 2, A, SIDE, B, SIDE);
     LAPACKE_dpotrs(LAYOUT, TRIANGLE, 4, 3, A, SIDE, C, SIDE);
     LAPACKE_dtrtrs(LAYOUT, TRIANGLE, TRANSPOSE, 'N', 4, 1, A, SIDE, D, SIDE);
     LAPACKE_dpotri(LAYOUT, TRIANGLE, 4, A, SIDE))

CASE(tridiagonal, LAPACKE_dgtsv(LAYOUT, options % 6, 2, B, C, D, A, SIDE))

CASE(reflectors,
     LAPACKE_dgeqrf(LAYOUT, ROWS, 4, B, SIDE, D), memcpy(C, B, sizeof(double[SIDE][SIDE]));
     LAPACKE_dorgqr(LAYOUT, ROWS, 3, 3 - options % 2, C, SIDE, D))

CASE(spectra,
     double spare[SIDE], copy[SIDE * SIDE];
     memcpy(copy, B, sizeof copy), LAPACKE_dgesvd(LAYOUT, 'S', 'S', ROWS, 4, copy, SIDE, A, C, SIDE, D, SIDE, spare);
     LAPACKE_dsyev(LAYOUT, 'V', TRIANGLE, 4, B, SIDE, A + SIDE))

/* As a program of Fortran would call, asking for the size of the work array first. */
CASE(by_address,
     int n = 3, stride = SIDE, length = -1, count, info;
     double size, copy[SIDE * SIDE];
     memcpy(copy, B, sizeof copy);
     LAPACK_dsyevd("N", "U", &n, copy, &stride, C, &size, &length, &count, &length, &info);
     length = size;
     double *work = malloc(length * sizeof *work);
     int *integers = malloc(count * sizeof *integers);
     LAPACK_dsyevd("N", "U", &n, copy, &stride, C, work, &length, integers, &count, &info);
     free(work), free(integers), C[n] = info)

/* A program that handles a failure itself gets the derivative of what it does then. */
static double handled(double t) {
  double singular[4] = {t, 2 * t, 2 * t, 4 * t}, indefinite[4] = {t, 2, 2, t}, b[2] = {t, 1};
  int pivots[2], info = LAPACKE_dgesv(LAPACK_COL_MAJOR, 2, 1, singular, 2, pivots, b, 2);
  return info * b[0] + 10 * t * LAPACKE_dpotrf(LAPACK_COL_MAJOR, 'L', 2, indefinite, 2);
}

static double log_determinant(double t) {
  double a[4] = {t, 1, NAN, t};
  LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', 2, a, 2);
  return 2 * log(a[0] * a[3]);
}

static double slope(double t) { return __enzyme_autodiff(log_determinant, t); }

int main(void) {
  for (options = 0; options < 12; options++) {
    COMPARE(general), COMPARE(definite), COMPARE(tridiagonal);
    COMPARE(reflectors), COMPARE(spectra), COMPARE(by_address);
  }
  EQUAL(__enzyme_autodiff(handled, 1.0), 22), EQUAL(__enzyme_fwddiff(handled, 1.0, 1.0), 22);
  EQUAL(slope(2), 4. / 3), EQUAL(__enzyme_fwddiff(slope, 2.0, 1.0), -10. / 9);
  return report();
}
