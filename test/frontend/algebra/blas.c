#include <cblas.h>

#include "compare.h"

/* The options are numbers at run time, so that one derivative serves every combination. */
static int options;
#define LAYOUT (CblasRowMajor + options % 2)
#define TRIANGLE (CblasUpper + options / 2 % 2)
#define TRANSPOSE (CblasNoTrans + options / 4 % 2)
#define DIAGONAL (CblasNonUnit + options / 8 % 2)
#define WHERE (CblasLeft + options / 16 % 2)
#define STEP (options % 3 ? 2 : -3)

CASE(vectors,
     cblas_dcopy(4, A, STEP, B, 1), cblas_dswap(3, B, -1, C, STEP), cblas_drot(3, B, 2, C, STEP, D[0], D[1]);
     D[2] = cblas_dnrm2(4, B, 2) * cblas_dasum(5, C, 2) + cblas_dnrm2(0, B, 1) + A[cblas_idamax(9, C, 1)])

CASE(matrices_and_vectors,
     cblas_dger(LAYOUT, 3, 4, D[0], B, STEP, C, 1, A, SIDE);
     cblas_dsymv(LAYOUT, TRIANGLE, 4, D[1], A, SIDE, B, STEP, D[2], C, -2);
     cblas_dsyr(LAYOUT, TRIANGLE, 3, D[3], C, STEP, A, SIDE);
     cblas_dsyr2(LAYOUT, TRIANGLE, 3, D[4], B, 1, C, STEP, A, SIDE);
     cblas_dtrsv(LAYOUT, TRIANGLE, TRANSPOSE, DIAGONAL, 4, A, SIDE, B, STEP);
     cblas_dtrmv(LAYOUT, TRIANGLE, TRANSPOSE, DIAGONAL, 4, A, SIDE, C, STEP))

CASE(symmetric,
     cblas_dsymm(LAYOUT, WHERE, TRIANGLE, 3, 4, D[0], A, SIDE, B, SIDE, D[1], C, SIDE);
     cblas_dsyrk(LAYOUT, TRIANGLE, TRANSPOSE, 4, 2, D[2], C, SIDE, D[3], A, SIDE);
     cblas_dsyr2k(LAYOUT, TRIANGLE, TRANSPOSE, 3, 4, D[4], A, SIDE, C, SIDE, 0, B, SIDE))

CASE(triangular,
     cblas_dtrsm(LAYOUT, WHERE, TRIANGLE, TRANSPOSE, DIAGONAL, 3, 4, D[0], A, SIDE, B, SIDE);
     cblas_dtrmm(LAYOUT, WHERE, TRIANGLE, TRANSPOSE, DIAGONAL, 4, 2, D[1], A, SIDE, C, SIDE))

/* With an alpha of zero, the factors are not read. */
CASE(unread,
     double unset[4] = {NAN, NAN, NAN, NAN}, alpha = options / 32;
     cblas_dsymv(LAYOUT, TRIANGLE, 2, alpha, unset, 2, B, 1, D[0], C, 1);
     cblas_dger(LAYOUT, 2, 2, alpha, unset, 1, B, 1, A, SIDE);
     cblas_dsyr2(LAYOUT, TRIANGLE, 2, alpha, B, 1, unset, 1, A, SIDE);
     cblas_dtrsm(LAYOUT, WHERE, TRIANGLE, TRANSPOSE, DIAGONAL, 2, 2, alpha, unset, 2, D, SIDE))

int main(void) {
  for (options = 0; options < 32; options++)
    COMPARE(vectors), COMPARE(matrices_and_vectors), COMPARE(symmetric), COMPARE(triangular), COMPARE(unread);
  return report();
}
