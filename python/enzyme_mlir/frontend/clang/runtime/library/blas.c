/* What the BLAS routines that we know compute. Their derivatives are taken through these definitions.

   As in the reference BLAS, what is multiplied by an alpha or beta of zero need not be set, nor even be there, and a
   call with an invalid size or stride does nothing. */

#ifndef REAL

void *calloc(__SIZE_TYPE__, __SIZE_TYPE__), free(void *);

enum { ROW_MAJOR = 101, COLUMN_MAJOR = 102, NO_TRANSPOSE = 111, TRANSPOSE = 112, CONJUGATE = 114 };

static int is_upright(int transpose) { return transpose == NO_TRANSPOSE || transpose == CONJUGATE; }

static int spelt(const char *letter) { return *letter == 'N' || *letter == 'n' ? NO_TRANSPOSE : TRANSPOSE; }

/* A vector with a negative stride is stored backwards. */
static long first(int n, int stride) { return stride < 0 ? (long)(1 - n) * stride : 0; }

static int is_valid(int rows, int columns, int by_rows, int stride) {
  return rows >= 0 && columns >= 0 && stride >= 1 && stride >= (by_rows ? columns : rows);
}

#define REAL double
#define SPELLING "double"
#define NAME(routine) cblas_d##routine
#define FORTRAN(routine) enzyme_fortran_d##routine
#include __FILE_NAME__
#undef REAL
#undef SPELLING
#undef NAME
#undef FORTRAN
#define REAL float
#define SPELLING "float"
#define NAME(routine) cblas_s##routine
#define FORTRAN(routine) enzyme_fortran_s##routine
#include __FILE_NAME__

#else

/* Its value is `sum`, and its derivative that of `zero * x + sum`. So `x` is read only if that derivative needs it. */
REAL NAME(add_zero_times)(REAL zero, REAL x, REAL sum) __asm__("enzyme.add_zero_times." SPELLING);

__attribute__((noinline)) REAL NAME(add_zero_times)(REAL zero, REAL x, REAL sum) { return sum; }

/* Where memory that may be unset does hold a number, a factor of zero still has its derivative. */
static REAL NAME(if_set)(REAL x) { return __builtin_fabs(x) < __builtin_inf() ? x : 0; }

static REAL NAME(scaled)(REAL factor, REAL x) {
  return factor == 0 ? NAME(add_zero_times)(factor, NAME(if_set)(x), 0) : factor * x;
}

REAL NAME(dot)(int n, const REAL *x, int x_stride, const REAL *y, int y_stride) {
  x += first(n, x_stride), y += first(n, y_stride);
  REAL sum = 0;
  for (long i = 0; i < n; i++) sum += x[i * x_stride] * y[i * y_stride];
  return sum;
}

void NAME(axpy)(int n, REAL alpha, const REAL *x, int x_stride, REAL *y, int y_stride) {
  if (alpha == 0 && !(x && y)) return;
  x += first(n, x_stride), y += first(n, y_stride);
  if (alpha == 0)
    for (long i = 0; i < n; i++)
      y[i * y_stride] = NAME(add_zero_times)(alpha, NAME(if_set)(x[i * x_stride]), y[i * y_stride]);
  else
    for (long i = 0; i < n; i++) y[i * y_stride] += alpha * x[i * x_stride];
}

void NAME(scal)(int n, REAL alpha, REAL *x, int stride) {
  if (stride > 0)
    for (long i = 0; i < n; i++) x[i * stride] = NAME(scaled)(alpha, x[i * stride]);
}

/* A cell of alpha A B + beta C that has no product to add: alpha is zero, or the product has no terms. */
static REAL NAME(only_scaled)(long k, REAL alpha, const REAL *a, long a_from, long a_step, const REAL *b, long b_from,
                              long b_step, REAL beta, REAL old) {
  REAL cell = NAME(scaled)(beta, old);
  for (long l = 0; l < (a && b ? k : 0); l++)
    cell = NAME(add_zero_times)(alpha, NAME(if_set)(a[a_from + l * a_step]) * NAME(if_set)(b[b_from + l * b_step]),
                                cell);
  return cell;
}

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
  if (m == 0 || n == 0 || !is_valid(m, n, order == ROW_MAJOR, a_stride) || !x_stride || !y_stride) return;
  int rows = is_upright(transpose) ? m : n, columns = is_upright(transpose) ? n : m;
  int by_rows = (order == ROW_MAJOR) == is_upright(transpose);
  long down = by_rows ? a_stride : 1, across = by_rows ? 1 : a_stride;
  y += first(rows, y_stride);
  if (alpha == 0) {
    for (long i = 0; i < rows; i++)
      y[i * y_stride] = NAME(only_scaled)(columns, alpha, a, i * down, across, x, first(columns, x_stride), x_stride,
                                          beta, y[i * y_stride]);
    return;
  }
  x += first(columns, x_stride);
  for (long i = 0; i < rows; i++) {
    REAL sum = 0;
    for (long j = 0; j < columns; j++) sum += a[i * down + j * across] * x[j * x_stride];
    y[i * y_stride] = alpha * sum + NAME(scaled)(beta, y[i * y_stride]);
  }
}

void NAME(gemm)(int order, int transpose_a, int transpose_b, int m, int n, int k, REAL alpha, const REAL *restrict a,
                int a_stride, const REAL *restrict b, int b_stride, REAL beta, REAL *restrict c, int c_stride) {
  int by_rows = order == ROW_MAJOR;
  int a_by_rows = by_rows == is_upright(transpose_a), b_by_rows = by_rows == is_upright(transpose_b);
  if (!is_valid(m, k, a_by_rows, a_stride) || !is_valid(k, n, b_by_rows, b_stride)) return;
  if (m == 0 || n == 0 || !is_valid(m, n, by_rows, c_stride)) return;
  long a_down = a_by_rows ? a_stride : 1, a_across = a_by_rows ? 1 : a_stride;
  long b_down = b_by_rows ? b_stride : 1, b_across = b_by_rows ? 1 : b_stride;
  if (alpha == 0 || k == 0) {
    for (long i = 0; i < m; i++)
      for (long j = 0; j < n; j++) {
        REAL *cell = c + (by_rows ? i * c_stride + j : j * c_stride + i);
        *cell = NAME(only_scaled)(k, alpha, a, i * a_down, a_across, b, j * b_across, b_down, beta, *cell);
      }
    return;
  }
  long lines = by_rows ? m : n, length = by_rows ? n : m;
  REAL *product = calloc(lines * length, sizeof *product);
  NAME(add_product)(m, n, k, a, a_down, a_across, b, b_down, b_across, product, by_rows ? n : 1, by_rows ? 1 : m);
  for (long i = 0; i < lines; i++)
    for (long j = 0; j < length; j++)
      c[i * c_stride + j] = alpha * product[i * length + j] + NAME(scaled)(beta, c[i * c_stride + j]);
  free(product);
}

/* As Fortran calls them: every argument by its address, and then the length of each text. */

REAL FORTRAN(dot)(int *n, REAL *x, int *x_stride, REAL *y, int *y_stride) {
  return NAME(dot)(*n, x, *x_stride, y, *y_stride);
}

void FORTRAN(axpy)(int *n, REAL *alpha, REAL *x, int *x_stride, REAL *y, int *y_stride) {
  NAME(axpy)(*n, *alpha, x, *x_stride, y, *y_stride);
}

void FORTRAN(scal)(int *n, REAL *alpha, REAL *x, int *stride) { NAME(scal)(*n, *alpha, x, *stride); }

void FORTRAN(copy)(int *n, REAL *x, int *x_stride, REAL *y, int *y_stride) {
  x += first(*n, *x_stride), y += first(*n, *y_stride);
  for (long i = 0; i < *n; i++) y[i * *y_stride] = x[i * *x_stride];
}

void FORTRAN(gemv)(char *transpose, int *m, int *n, REAL *alpha, REAL *a, int *a_stride, REAL *x, int *x_stride,
                   REAL *beta, REAL *y, int *y_stride, long length) {
  NAME(gemv)(COLUMN_MAJOR, spelt(transpose), *m, *n, *alpha, a, *a_stride, x, *x_stride, *beta, y, *y_stride);
}

void FORTRAN(gemm)(char *transpose_a, char *transpose_b, int *m, int *n, int *k, REAL *alpha, REAL *a, int *a_stride,
                   REAL *b, int *b_stride, REAL *beta, REAL *c, int *c_stride, long length_a, long length_b) {
  NAME(gemm)(COLUMN_MAJOR, spelt(transpose_a), spelt(transpose_b), *m, *n, *k, *alpha, a, *a_stride, b, *b_stride,
             *beta, c, *c_stride);
}

#endif
