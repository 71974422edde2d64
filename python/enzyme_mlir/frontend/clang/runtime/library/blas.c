/* What the BLAS routines that we know compute. Their derivatives are taken through these definitions.

   As in the reference BLAS, what is multiplied by an alpha or beta of zero need not be set, nor even be there, and a
   call with an invalid size or stride does nothing. */

#ifndef REAL

/* A vector with a negative stride is stored backwards. */
static long first(long n, long stride) { return stride < 0 ? (1 - n) * stride : 0; }

#define scaled NAME(scaled)
#define if_set NAME(if_set)
#define add_zero_times NAME(add_zero_times)

#define GENERIC "blas.c"
#include "matrices.h"

#else

/* Its value is `sum`, and its derivative that of `zero * x + sum`. So `x` is read only if that derivative needs it. */
REAL add_zero_times(REAL zero, REAL x, REAL sum) __asm__("enzyme.add_zero_times." SPELLING);

__attribute__((noinline)) REAL add_zero_times(REAL zero, REAL x, REAL sum) { return sum; }

/* The argument, without its derivative. */
REAL NAME(constant)(REAL) __asm__(CONSTANT);

/* Where memory that may be unset does hold a number, a factor of zero still has its derivative. */
static REAL if_set(REAL x) { return __builtin_fabs(x) < __builtin_inf() ? x : 0; }

static REAL scaled(REAL factor, REAL x) { return factor == 0 ? add_zero_times(factor, if_set(x), 0) : factor * x; }

INLINE REAL NAME(plus_scaled)(REAL sum, REAL factor, REAL x) {
  return factor == 0 ? add_zero_times(factor, if_set(x), sum) : sum + factor * x;
}

/* A factor of a product that is multiplied by `alpha`. A NaN there would spoil the adjoint of the other factor. */
INLINE REAL NAME(under)(REAL alpha, REAL x) { return alpha == 0 ? if_set(x) : x; }

INLINE REAL NAME(product_under)(REAL alpha, REAL x, REAL y) { return NAME(under)(alpha, x) * NAME(under)(alpha, y); }

/* Level 1. */

REAL NAME(dot)(long n, const REAL *x, long x_stride, const REAL *y, long y_stride) {
  x += first(n, x_stride), y += first(n, y_stride);
  REAL sum = 0;
  for (long i = 0; i < n; i++) sum += x[i * x_stride] * y[i * y_stride];
  return sum;
}

void NAME(axpy)(long n, REAL alpha, const REAL *x, long x_stride, REAL *y, long y_stride) {
  if (alpha == 0 && !(x && y)) return;
  x += first(n, x_stride), y += first(n, y_stride);
  if (alpha == 0)
    for (long i = 0; i < n; i++) y[i * y_stride] = add_zero_times(alpha, if_set(x[i * x_stride]), y[i * y_stride]);
  else
    for (long i = 0; i < n; i++) y[i * y_stride] += alpha * x[i * x_stride];
}

void NAME(scal)(long n, REAL alpha, REAL *x, long stride) {
  if (stride > 0)
    for (long i = 0; i < n; i++) x[i * stride] = scaled(alpha, x[i * stride]);
}

void NAME(copy)(long n, const REAL *x, long x_stride, REAL *y, long y_stride) {
  x += first(n, x_stride), y += first(n, y_stride);
  for (long i = 0; i < n; i++) y[i * y_stride] = x[i * x_stride];
}

void NAME(swap)(long n, REAL *x, long x_stride, REAL *y, long y_stride) {
  x += first(n, x_stride), y += first(n, y_stride);
  for (long i = 0; i < n; i++) {
    REAL old = x[i * x_stride];
    x[i * x_stride] = y[i * y_stride], y[i * y_stride] = old;
  }
}

void NAME(rot)(long n, REAL *x, long x_stride, REAL *y, long y_stride, REAL cosine, REAL sine) {
  x += first(n, x_stride), y += first(n, y_stride);
  for (long i = 0; i < n; i++) {
    REAL u = x[i * x_stride], v = y[i * y_stride];
    x[i * x_stride] = cosine * u + sine * v, y[i * y_stride] = cosine * v - sine * u;
  }
}

REAL NAME(asum)(long n, const REAL *x, long stride) {
  REAL sum = 0;
  for (long i = 0; i < (stride > 0 ? n : 0); i++) sum += __builtin_elementwise_abs(x[i * stride]);
  return sum;
}

/* Scaling keeps the squares from overflowing. The norm of zeros has a derivative of zero. */
REAL NAME(nrm2)(long n, const REAL *x, long stride) {
  x += first(n, stride);
  REAL scale = 0, sum = 0;
  for (long i = 0; i < n; i++) {
    REAL size = __builtin_elementwise_abs(NAME(constant)(x[i * stride]));
    scale = size > scale || size != size ? size : scale;
  }
  if (scale == 0 || if_set(scale) == 0) return scale;
  for (long i = 0; i < n; i++) sum += (x[i * stride] / scale) * (x[i * stride] / scale);
  return scale * __builtin_elementwise_sqrt(sum);
}

/* Level 2. */

/* A cell of alpha A B + beta C that has no product to add: alpha is zero, or the product has no terms. */
INLINE REAL NAME(only_scaled)(REAL alpha, Matrix a, Matrix b, REAL beta, Matrix c, long i, long j) {
  REAL cell = scaled(beta, AT(c, i, j));
  for (long l = 0; l < (a.cells && b.cells ? a.columns : 0); l++)
    cell = add_zero_times(alpha, if_set(AT(a, i, l)) * if_set(AT(b, l, j)), cell);
  return cell;
}

INLINE Matrix NAME(column)(long n, REAL *x, long stride) {
  return (Matrix){x ? x + first(n, stride) : x, n, 1, stride, 0};
}

void NAME(gemv)(long layout, long transpose, long m, long n, REAL alpha, REAL *restrict cells, long a_stride,
                REAL *restrict x, long x_stride, REAL beta, REAL *restrict y, long y_stride) {
  if (m == 0 || n == 0 || !is_valid(layout, m, n, a_stride) || !x_stride || !y_stride) return;
  Matrix a = flipped_if(!is_upright(transpose), matrix(layout, m, n, cells, a_stride));
  y += first(a.rows, y_stride);
  if (alpha == 0) {
    Matrix b = NAME(column)(a.columns, x, x_stride), c = {y, a.rows, 1, y_stride, 0};
    for (long i = 0; i < a.rows; i++) y[i * y_stride] = NAME(only_scaled)(alpha, a, b, beta, c, i, 0);
    return;
  }
  x += first(a.columns, x_stride);
  for (long i = 0; i < a.rows; i++) {
    REAL sum = 0;
    for (long j = 0; j < a.columns; j++) sum += AT(a, i, j) * x[j * x_stride];
    y[i * y_stride] = alpha * sum + scaled(beta, y[i * y_stride]);
  }
}

void NAME(symv)(long layout, long triangle, long n, REAL alpha, REAL *restrict cells, long a_stride, REAL *restrict x,
                long x_stride, REAL beta, REAL *restrict y, long y_stride) {
  if (!is_valid(layout, n, n, a_stride) || !x_stride || !y_stride) return;
  Matrix a = as_lower(triangle, matrix(layout, n, n, cells, a_stride));
  long terms = cells && x ? n : 0;
  x += first(terms, x_stride), y += first(n, y_stride);
  for (long i = 0; i < n; i++) {
    REAL sum = 0;
    for (long j = 0; j < terms; j++) sum += NAME(product_under)(alpha, AT(a, max(i, j), min(i, j)), x[j * x_stride]);
    y[i * y_stride] = NAME(plus_scaled)(scaled(beta, y[i * y_stride]), alpha, sum);
  }
}

void NAME(ger)(long layout, long m, long n, REAL alpha, REAL *restrict x, long x_stride, REAL *restrict y,
               long y_stride, REAL *restrict cells, long a_stride) {
  if (!is_valid(layout, m, n, a_stride) || !x_stride || !y_stride || !x || !y) return;
  x += first(m, x_stride), y += first(n, y_stride);
  Matrix a = matrix(layout, m, n, cells, a_stride);
  EACH_CELL(a, i, j)
    AT(a, i, j) = NAME(plus_scaled)(AT(a, i, j), alpha, NAME(product_under)(alpha, x[i * x_stride], y[j * y_stride]));
}

void NAME(syr2)(long layout, long triangle, long n, REAL alpha, REAL *restrict x, long x_stride, REAL *restrict y,
                long y_stride, REAL *restrict cells, long a_stride) {
  if (!is_valid(layout, n, n, a_stride) || !x_stride || !y_stride || !x || !y) return;
  x += first(n, x_stride), y += first(n, y_stride);
  Matrix a = as_lower(triangle, matrix(layout, n, n, cells, a_stride));
  EACH_LOWER_CELL(a, i, j) {
    REAL both = NAME(product_under)(alpha, x[i * x_stride], y[j * y_stride]) +
                NAME(product_under)(alpha, y[i * y_stride], x[j * x_stride]);
    AT(a, i, j) = NAME(plus_scaled)(AT(a, i, j), alpha, both);
  }
}

void NAME(syr)(long layout, long triangle, long n, REAL alpha, REAL *x, long x_stride, REAL *a, long a_stride) {
  NAME(syr2)(layout, triangle, n, alpha / 2, x, x_stride, x, x_stride, a, a_stride);
}

/* A triangle times a vector. Solving takes the rows from the point of the triangle, and multiplying from its base. */
INLINE void NAME(substitute)(int inverts, long layout, long triangle, long transpose, long diagonal, long n,
                             REAL *cells, long a_stride, REAL *x, long stride) {
  if (!is_valid(layout, n, n, a_stride) || !stride) return;
  Matrix a = flipped_if(!is_upright(transpose), matrix(layout, n, n, cells, a_stride));
  int upper = is_upper(triangle) == is_upright(transpose);
  x += first(n, stride);
  for (long step = 0; step < n; step++) {
    long i = upper == inverts ? n - 1 - step : step, from = upper ? i + 1 : 0, to = upper ? n : i;
    REAL sum = 0, pivot = is_unit(diagonal) ? 1 : AT(a, i, i);
    for (long j = from; j < to; j++) sum += AT(a, i, j) * x[j * stride];
    x[i * stride] = inverts ? (x[i * stride] - sum) / pivot : pivot * x[i * stride] + sum;
  }
}

void NAME(trmv)(long layout, long triangle, long transpose, long diagonal, long n, REAL *restrict a, long a_stride,
                REAL *restrict x, long stride) {
  NAME(substitute)(0, layout, triangle, transpose, diagonal, n, a, a_stride, x, stride);
}

void NAME(trsv)(long layout, long triangle, long transpose, long diagonal, long n, REAL *restrict a, long a_stride,
                REAL *restrict x, long stride) {
  NAME(substitute)(1, layout, triangle, transpose, diagonal, n, a, a_stride, x, stride);
}

/* Level 3. */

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

/* C = alpha A B + beta C, where C has this layout. */
INLINE void NAME(multiply)(long layout, REAL alpha, Matrix a, Matrix b, REAL beta, Matrix c) {
  if (c.rows == 0 || c.columns == 0) return;
  if (alpha == 0 || a.columns == 0) {
    EACH_CELL(c, i, j) AT(c, i, j) = NAME(only_scaled)(alpha, a, b, beta, c, i, j);
    return;
  }
  Matrix product = new_matrix(layout, c.rows, c.columns);
  NAME(add_product)(c.rows, c.columns, a.columns, a.cells, a.down, a.across, b.cells, b.down, b.across, product.cells,
                    product.down, product.across);
  long lines = layout == ROW_MAJOR ? c.rows : c.columns, length = layout == ROW_MAJOR ? c.columns : c.rows;
  long stride = layout == ROW_MAJOR ? c.down : c.across;
  for (long i = 0; i < lines; i++)
    for (long j = 0; j < length; j++)
      c.cells[i * stride + j] = alpha * product.cells[i * length + j] + scaled(beta, c.cells[i * stride + j]);
  free(product.cells);
}

INLINE long NAME(layout_of)(long layout, long transpose) {
  return (layout == ROW_MAJOR) == is_upright(transpose) ? ROW_MAJOR : COLUMN_MAJOR;
}

void NAME(gemm)(long layout, long transpose_a, long transpose_b, long m, long n, long k, REAL alpha, REAL *restrict a,
                long a_stride, REAL *restrict b, long b_stride, REAL beta, REAL *restrict c, long c_stride) {
  long of_a = NAME(layout_of)(layout, transpose_a), of_b = NAME(layout_of)(layout, transpose_b);
  if (is_valid(of_a, m, k, a_stride) && is_valid(of_b, k, n, b_stride) && is_valid(layout, m, n, c_stride))
    NAME(multiply)(layout, alpha, matrix(of_a, m, k, a, a_stride), matrix(of_b, k, n, b, b_stride), beta,
                   matrix(layout, m, n, c, c_stride));
}

void NAME(symm)(long layout, long side, long triangle, long m, long n, REAL alpha, REAL *restrict a, long a_stride,
                REAL *restrict b, long b_stride, REAL beta, REAL *restrict c, long c_stride) {
  long order = is_left(side) ? m : n, seen = NAME(layout_of)(layout, is_left(side) ? 'N' : 'T');
  if (!is_valid(layout, order, order, a_stride) || !is_valid(layout, m, n, min(b_stride, c_stride))) return;
  long depth = a ? order : 0, columns = is_left(side) ? n : m;
  Matrix whole = symmetric(as_lower(triangle, matrix(layout, depth, depth, a, a_stride)));
  NAME(multiply)(seen, alpha, whole, matrix(seen, order, columns, b, b_stride), beta,
                 matrix(seen, order, columns, c, c_stride));
  free(whole.cells);
}

/* One triangle of C = alpha (A B' + B A') + beta C. */
void NAME(syr2k)(long layout, long triangle, long transpose, long n, long k, REAL alpha, REAL *restrict a,
                 long a_stride, REAL *restrict b, long b_stride, REAL beta, REAL *restrict cells, long c_stride) {
  long seen = NAME(layout_of)(layout, transpose);
  if (!is_valid(seen, n, k, min(a_stride, b_stride)) || !is_valid(layout, n, n, c_stride)) return;
  Matrix c = as_lower(triangle, matrix(layout, n, n, cells, c_stride)), half = new_matrix(ROW_MAJOR, n, n);
  NAME(multiply)(ROW_MAJOR, alpha, matrix(seen, n, k, a, a_stride), flipped_if(1, matrix(seen, n, k, b, b_stride)), 0,
                 half);
  EACH_LOWER_CELL(c, i, j) AT(c, i, j) = AT(half, i, j) + AT(half, j, i) + scaled(beta, AT(c, i, j));
  free(half.cells);
}

void NAME(syrk)(long layout, long triangle, long transpose, long n, long k, REAL alpha, REAL *a, long a_stride,
                REAL beta, REAL *c, long c_stride) {
  NAME(syr2k)(layout, triangle, transpose, n, k, alpha / 2, a, a_stride, a, a_stride, beta, c, c_stride);
}

/* Whether a lower triangle holds only numbers where it is read, and has an inverse if it needs one. */
INLINE int NAME(is_usable)(int inverts, int unit, Matrix t) {
  int is_usable = 1;
  EACH_LOWER_CELL(t, i, j) {
    REAL cell = unit && i == j ? 1 : NAME(constant)(AT(t, i, j));
    is_usable &= if_set(cell) == cell && !(inverts && i == j && cell == 0);
  }
  return is_usable;
}

/* On the right, a triangle does to the transpose of B what its transpose does on the left. */
INLINE void NAME(triangular)(int inverts, long layout, long side, long triangle, long transpose, long diagonal, long m,
                             long n, REAL alpha, REAL *a, long a_stride, REAL *cells, long b_stride) {
  long order = is_left(side) ? m : n;
  if (!is_valid(layout, order, order, a_stride) || !is_valid(layout, m, n, b_stride)) return;
  Matrix b = flipped_if(!is_left(side), matrix(layout, m, n, cells, b_stride));
  EACH_CELL(b, i, j) AT(b, i, j) = scaled(alpha, AT(b, i, j));
  int flips = is_upright(transpose) != is_left(side);
  Matrix t = flipped_if(flips, matrix(layout, order, order, a, a_stride));
  int upper = is_upper(triangle) != flips, unit = is_unit(diagonal);
  if (a && (alpha != 0 || NAME(is_usable)(inverts, unit, flipped_if(upper, t))))
    apply_triangle(inverts, upper, unit, t, b);
}

void NAME(trmm)(long layout, long side, long triangle, long transpose, long diagonal, long m, long n, REAL alpha,
                REAL *restrict a, long a_stride, REAL *restrict b, long b_stride) {
  NAME(triangular)(0, layout, side, triangle, transpose, diagonal, m, n, alpha, a, a_stride, b, b_stride);
}

void NAME(trsm)(long layout, long side, long triangle, long transpose, long diagonal, long m, long n, REAL alpha,
                REAL *restrict a, long a_stride, REAL *restrict b, long b_stride) {
  NAME(triangular)(1, layout, side, triangle, transpose, diagonal, m, n, alpha, a, a_stride, b, b_stride);
}

#endif
