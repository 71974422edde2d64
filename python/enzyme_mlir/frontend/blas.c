/* What the BLAS routines that we know compute. A derivative calls none of them: it is taken through these loops. */

#ifndef REAL

enum { ROW_MAJOR = 101, NO_TRANSPOSE = 111 };

/* A vector with a negative stride is stored backwards. */
static long first(int n, int stride) { return stride < 0 ? (long)(1 - n) * stride : 0; }

#define REAL double
#define NAME(routine) cblas_d##routine
#include __FILE_NAME__
#undef REAL
#undef NAME
#define REAL float
#define NAME(routine) cblas_s##routine
#include __FILE_NAME__

#else

REAL NAME(dot)(int n, const REAL *x, int x_stride, const REAL *y, int y_stride) {
  x += first(n, x_stride), y += first(n, y_stride);
  REAL sum = 0;
  for (long i = 0; i < n; i++) sum += x[i * x_stride] * y[i * y_stride];
  return sum;
}

void NAME(axpy)(int n, REAL alpha, const REAL *restrict x, int x_stride, REAL *restrict y, int y_stride) {
  x += first(n, x_stride), y += first(n, y_stride);
  for (long i = 0; i < n; i++) y[i * y_stride] += alpha * x[i * x_stride];
}

void NAME(scal)(int n, REAL alpha, REAL *x, int stride) {
  if (stride > 0)
    for (long i = 0; i < n; i++) x[i * stride] *= alpha;
}

/* With beta = 0 the output need not hold numbers. Where it does, beta still has its derivative. */
static REAL NAME(scaled)(REAL beta, REAL old) { return beta * (beta == 0 && !__builtin_isfinite(old) ? 0 : old); }

void NAME(gemv)(int order, int transpose, int m, int n, REAL alpha, const REAL *restrict a, int a_stride,
                const REAL *restrict x, int x_stride, REAL beta, REAL *restrict y, int y_stride) {
  if (m == 0 || n == 0) return;
  int rows = transpose == NO_TRANSPOSE ? m : n, columns = transpose == NO_TRANSPOSE ? n : m;
  int by_rows = (order == ROW_MAJOR) == (transpose == NO_TRANSPOSE);
  long down = by_rows ? a_stride : 1, across = by_rows ? 1 : a_stride;
  x += first(columns, x_stride), y += first(rows, y_stride);
  for (long i = 0; i < rows; i++) {
    REAL sum = 0;
    for (long j = 0; j < columns; j++) sum += a[i * down + j * across] * x[j * x_stride];
    y[i * y_stride] = alpha * sum + NAME(scaled)(beta, y[i * y_stride]);
  }
}

void NAME(gemm)(int order, int transpose_a, int transpose_b, int m, int n, int k, REAL alpha, const REAL *restrict a,
                int a_stride, const REAL *restrict b, int b_stride, REAL beta, REAL *restrict c, int c_stride) {
  int c_by_rows = order == ROW_MAJOR;
  int a_by_rows = c_by_rows == (transpose_a == NO_TRANSPOSE), b_by_rows = c_by_rows == (transpose_b == NO_TRANSPOSE);
  long a_down = a_by_rows ? a_stride : 1, a_across = a_by_rows ? 1 : a_stride;
  long b_down = b_by_rows ? b_stride : 1, b_across = b_by_rows ? 1 : b_stride;
  long c_down = c_by_rows ? c_stride : 1, c_across = c_by_rows ? 1 : c_stride;
  for (long i = 0; i < m; i++)
    for (long j = 0; j < n; j++) {
      REAL sum = 0;
      for (long l = 0; l < k; l++) sum += a[i * a_down + l * a_across] * b[l * b_down + j * b_across];
      REAL *cell = &c[i * c_down + j * c_across];
      *cell = alpha * sum + NAME(scaled)(beta, *cell);
    }
}

#endif
