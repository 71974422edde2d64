/* What the BLAS routines that we know compute. Their derivatives are taken through these definitions. */

#ifndef REAL

void *calloc(__SIZE_TYPE__, __SIZE_TYPE__), free(void *);

enum { ROW_MAJOR = 101, NO_TRANSPOSE = 111, CONJUGATE = 114 };

static int is_upright(int transpose) { return transpose == NO_TRANSPOSE || transpose == CONJUGATE; }

/* A vector with a negative stride is stored backwards. */
static long first(int n, int stride) { return stride < 0 ? (long)(1 - n) * stride : 0; }

#define REAL double
#define SPELLING "double"
#define NAME(routine) cblas_d##routine
#include __FILE_NAME__
#undef REAL
#undef SPELLING
#undef NAME
#define REAL float
#define SPELLING "float"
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

/* C += A B. Where it can, `products.py` takes the place of these loops. */
void NAME(add_product)(long m, long n, long k, const REAL *a, long a_down, long a_across, const REAL *b, long b_down,
                       long b_across, REAL *c, long c_down, long c_across) __asm__("enzyme.add_product." SPELLING);

__attribute__((noinline)) void NAME(add_product)(long m, long n, long k, const REAL *a, long a_down, long a_across,
                                                 const REAL *b, long b_down, long b_across, REAL *c, long c_down,
                                                 long c_across) {
  for (long i = 0; i < m; i++)
    for (long l = 0; l < k; l++)
      for (long j = 0; j < n; j++)
        c[i * c_down + j * c_across] += a[i * a_down + l * a_across] * b[l * b_down + j * b_across];
}

void NAME(gemv)(int order, int transpose, int m, int n, REAL alpha, const REAL *restrict a, int a_stride,
                const REAL *restrict x, int x_stride, REAL beta, REAL *restrict y, int y_stride) {
  if (m == 0 || n == 0) return;
  int rows = is_upright(transpose) ? m : n, columns = is_upright(transpose) ? n : m;
  int by_rows = (order == ROW_MAJOR) == is_upright(transpose);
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
  if (m == 0 || n == 0) return;
  int by_rows = order == ROW_MAJOR;
  int a_by_rows = by_rows == is_upright(transpose_a), b_by_rows = by_rows == is_upright(transpose_b);
  long lines = by_rows ? m : n, length = by_rows ? n : m;
  REAL *product = calloc(lines * length, sizeof *product);
  NAME(add_product)(m, n, k, a, a_by_rows ? a_stride : 1, a_by_rows ? 1 : a_stride, b, b_by_rows ? b_stride : 1,
                    b_by_rows ? 1 : b_stride, product, by_rows ? n : 1, by_rows ? 1 : m);
  for (long i = 0; i < lines; i++)
    for (long j = 0; j < length; j++)
      c[i * c_stride + j] = alpha * product[i * length + j] + NAME(scaled)(beta, c[i * c_stride + j]);
  free(product);
}

#endif
