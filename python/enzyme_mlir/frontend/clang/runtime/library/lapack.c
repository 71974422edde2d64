/* What the LAPACK routines that we know compute, in terms of those of `rules/algebra/`. Each returns `info`.

   An array of integers comes with the size of one. An array for work comes with its length, where -1 asks how long it
   must be. We answer with the least that LAPACK accepts, and need none ourselves. */

#ifndef REAL

/* Stop the program. `markers/routines.py` has the messages. */
void refuse_job(void) __asm__("enzyme.on_memory.refuse.job");
void refuse_reflector(void) __asm__("enzyme.on_memory.refuse.reflector");

static long integer_at(void *array, long size, long i) { return size == 8 ? ((long *)array)[i] : ((int *)array)[i]; }

static void set_integer(void *array, long size, long i, long value) {
  if (size == 8) ((long *)array)[i] = value;
  else ((int *)array)[i] = value;
}

/* The positions are those of the arguments in Fortran. */
#define NEED(condition, position) \
  if (!(condition)) return -(position)
#define NEED_MATRIX(rows, at_rows, columns, at_columns, stride, at_stride) \
  NEED(rows >= 0, at_rows); \
  NEED(columns >= 0, at_columns); \
  NEED(is_valid(layout, rows, columns, stride), at_stride)
#define NEED_WORK(least) \
  if (work) work[0] = max(1, least); \
  if (length == -1) return 0

/* Once it is inlined, its options are mostly constants, and its errors have the caller's line. */
#pragma clang attribute push(__attribute__((always_inline)), apply_to = function)

#define GENERIC "lapack.c"
#include "matrices.h"

#pragma clang attribute pop

#else

ROUTINE(factor, "getrf", MATRIX, MATRIX, VECTOR(long));
ROUTINE(solve_factored, "getrs.transposed", MATRIX, MATRIX, MATRIX, VECTOR(long), MATRIX);
ROUTINE(cholesky, "potrf.lower", MATRIX, MATRIX);
ROUTINE(solve_definite, "potrs", MATRIX, MATRIX, MATRIX, MATRIX);
ROUTINE(qr, "geqrf", MATRIX, MATRIX, MATRIX);
ROUTINE(product, "gemm", MATRIX, MATRIX, MATRIX);
ROUTINE(eigenvalues, "syev.values", MATRIX, VECTOR(REAL));
ROUTINE(eigh_lower, "syev", MATRIX, VECTOR(REAL), MATRIX);
ROUTINE(eigh_upper, "syev.upper", MATRIX, VECTOR(REAL), MATRIX);
ROUTINE(iterate_lower, "syev.iterates", MATRIX, VECTOR(REAL), MATRIX);
ROUTINE(iterate_upper, "syev.iterates.upper", MATRIX, VECTOR(REAL), MATRIX);
ROUTINE(singular_values, "gesvd.values", MATRIX, VECTOR(REAL));
ROUTINE(svd, "gesvd", MATRIX, MATRIX, VECTOR(REAL), MATRIX);
ROUTINE(iterate_svd, "gesvd.iterates", MATRIX, MATRIX, VECTOR(REAL), MATRIX);

INLINE void NAME(assign)(Matrix to, Matrix from) { EACH_CELL(to, i, j) AT(to, i, j) = AT(from, i, j); }

INLINE Matrix NAME(identity)(long rows, long columns) {
  Matrix a = new_matrix(ROW_MAJOR, rows, columns);
  for (long i = 0; i < min(rows, columns); i++) AT(a, i, i) = 1;
  return a;
}

/* The number of the first zero on the diagonal, counted from 1, or else 0. */
INLINE long NAME(first_zero)(Matrix a) {
  long found = 0;
  for (long i = min(a.rows, a.columns); i > 0; i--) found = AT(a, i - 1, i - 1) == 0 ? i : found;
  return found;
}

/* General matrices. */

/* Gives the pivots counted from 0 too, for the caller to free. */
INLINE long *NAME(factor_in_place)(Matrix a, void *pivots, long size) {
  long count = min(a.rows, a.columns), *swaps = malloc(count * sizeof *swaps);
  Matrix columns = flipped_if(1, a);
  NAME(factor)(CELLS(columns), CELLS(columns), swaps, count);
  for (long i = 0; i < count; i++) set_integer(pivots, size, i, swaps[i] + 1);
  return swaps;
}

long NAME(getrf)(long layout, long m, long n, REAL *restrict cells, long stride, void *restrict pivots, long size) {
  NEED_MATRIX(m, 1, n, 2, stride, 4);
  Matrix a = matrix(layout, m, n, cells, stride);
  free(NAME(factor_in_place)(a, pivots, size));
  return NAME(first_zero)(a);
}

INLINE void NAME(exchange_rows)(Matrix b, void *pivots, long size, int undoes) {
  EACH_CELL(b, step, j) {
    long i = undoes ? b.rows - 1 - step : step, other = integer_at(pivots, size, i) - 1;
    REAL old = AT(b, i, j);
    AT(b, i, j) = AT(b, other, j), AT(b, other, j) = old;
  }
}

long NAME(getrs)(long layout, long transpose, long n, long count, REAL *restrict a, long a_stride,
                 void *restrict pivots, long size, REAL *restrict cells, long b_stride) {
  NEED_MATRIX(n, 2, n, 2, a_stride, 5);
  NEED_MATRIX(n, 2, count, 3, b_stride, 8);
  int upright = is_upright(transpose);
  Matrix factors = flipped_if(!upright, matrix(layout, n, n, a, a_stride));
  Matrix b = matrix(layout, n, count, cells, b_stride);
  if (upright) NAME(exchange_rows)(b, pivots, size, 0);
  apply_triangle(1, 0, upright, factors, b);
  apply_triangle(1, 1, !upright, factors, b);
  if (!upright) NAME(exchange_rows)(b, pivots, size, 1);
  return 0;
}

/* The solution takes its derivative from the matrix as it was, which is cheaper than through the factors. */
long NAME(gesv)(long layout, long n, long count, REAL *restrict a_cells, long a_stride, void *restrict pivots,
                long size, REAL *restrict b_cells, long b_stride) {
  NEED_MATRIX(n, 1, n, 1, a_stride, 4);
  NEED_MATRIX(n, 1, count, 2, b_stride, 7);
  Matrix a = matrix(layout, n, n, a_cells, a_stride), b = matrix(layout, n, count, b_cells, b_stride);
  Matrix factors = flipped_if(1, a), original = new_matrix(ROW_MAJOR, n, n);
  NAME(assign)(original, factors);
  long *swaps = NAME(factor_in_place)(a, pivots, size), info = NAME(first_zero)(a);
  if (!info) NAME(solve_factored)(CELLS(original), CELLS(b), CELLS(factors), swaps, n, CELLS(b));
  free(swaps), free(original.cells);
  return info;
}

long NAME(getri)(long layout, long n, REAL *cells, long stride, void *pivots, long size, REAL *work, long length) {
  NEED_MATRIX(n, 1, n, 1, stride, 3);
  NEED_WORK(n);
  Matrix a = matrix(layout, n, n, cells, stride);
  long info = NAME(first_zero)(a);
  if (info) return info;
  Matrix inverse = NAME(identity)(n, n);
  NAME(exchange_rows)(inverse, pivots, size, 0);
  apply_triangle(1, 0, 1, a, inverse);
  apply_triangle(1, 1, 0, a, inverse);
  NAME(assign)(a, inverse);
  free(inverse.cells);
  return 0;
}

long NAME(trtrs)(long layout, long triangle, long transpose, long diagonal, long n, long count, REAL *restrict a,
                 long a_stride, REAL *restrict b, long b_stride) {
  NEED_MATRIX(n, 4, n, 4, a_stride, 7);
  NEED_MATRIX(n, 4, count, 5, b_stride, 9);
  Matrix t = flipped_if(!is_upright(transpose), matrix(layout, n, n, a, a_stride));
  long info = is_unit(diagonal) ? 0 : NAME(first_zero)(t);
  int upper = is_upper(triangle) == is_upright(transpose);
  if (!info) apply_triangle(1, upper, is_unit(diagonal), t, matrix(layout, n, count, b, b_stride));
  return info;
}

/* Elimination with pivoting takes time in proportion to `n`, so it is differentiated as the loops that it is. */
long NAME(gtsv)(long layout, long n, long count, REAL *restrict below, REAL *restrict on, REAL *restrict above,
                REAL *restrict cells, long stride) {
  NEED_MATRIX(n, 1, count, 2, stride, 7);
  Matrix b = matrix(layout, n, count, cells, stride);
  for (long i = 0; i < n - 1; i++) {
    int exchanges = __builtin_fabs(on[i]) < __builtin_fabs(below[i]), has_next = i < n - 2;
    REAL pivot = exchanges ? below[i] : on[i], next = has_next ? above[i + 1] : 0;
    if (pivot == 0) return i + 1;
    REAL factor = (exchanges ? on[i] : below[i]) / pivot, beside = exchanges ? on[i + 1] : above[i];
    on[i + 1] = (exchanges ? above[i] : on[i + 1]) - factor * beside;
    on[i] = pivot, above[i] = beside;
    if (has_next) below[i] = exchanges ? next : 0, above[i + 1] = exchanges ? -factor * next : next;
    for (long j = 0; j < count; j++) {
      REAL upper = AT(b, i + exchanges, j), lower = AT(b, i + !exchanges, j);
      AT(b, i, j) = upper, AT(b, i + 1, j) = lower - factor * upper;
    }
  }
  if (n > 0 && on[n - 1] == 0) return n;
  for (long j = 0; j < count; j++)
    for (long i = n - 1; i >= 0; i--) {
      REAL known = (i < n - 1 ? above[i] * AT(b, i + 1, j) : 0) + (i < n - 2 ? below[i] * AT(b, i + 2, j) : 0);
      AT(b, i, j) = (AT(b, i, j) - known) / on[i];
    }
  return 0;
}

/* Positive definite matrices. */

/* LAPACK stops at a pivot that is not positive, and leaves it on the diagonal. */
INLINE long NAME(cholesky_in_place)(Matrix a) {
  NAME(cholesky)(CELLS(a), CELLS(a));
  long found = 0;
  for (long i = a.rows; i > 0; i--) found = AT(a, i - 1, i - 1) > 0 ? found : i;
  return found;
}

INLINE void NAME(solve_with_cholesky)(Matrix factor, Matrix b) {
  apply_triangle(1, 0, 0, factor, b);
  apply_triangle(1, 1, 0, flipped_if(1, factor), b);
}

long NAME(potrf)(long layout, long triangle, long n, REAL *a, long stride) {
  NEED_MATRIX(n, 2, n, 2, stride, 4);
  return NAME(cholesky_in_place)(as_lower(triangle, matrix(layout, n, n, a, stride)));
}

long NAME(potrs)(long layout, long triangle, long n, long count, REAL *restrict a, long a_stride, REAL *restrict b,
                 long b_stride) {
  NEED_MATRIX(n, 2, n, 2, a_stride, 5);
  NEED_MATRIX(n, 2, count, 3, b_stride, 7);
  Matrix factor = as_lower(triangle, matrix(layout, n, n, a, a_stride));
  NAME(solve_with_cholesky)(factor, matrix(layout, n, count, b, b_stride));
  return 0;
}

long NAME(posv)(long layout, long triangle, long n, long count, REAL *restrict a_cells, long a_stride,
                REAL *restrict b_cells, long b_stride) {
  NEED_MATRIX(n, 2, n, 2, a_stride, 5);
  NEED_MATRIX(n, 2, count, 3, b_stride, 7);
  Matrix a = as_lower(triangle, matrix(layout, n, n, a_cells, a_stride)), original = symmetric(a);
  Matrix b = matrix(layout, n, count, b_cells, b_stride);
  long info = NAME(cholesky_in_place)(a);
  if (!info) NAME(solve_definite)(CELLS(original), CELLS(b), CELLS(a), CELLS(b));
  free(original.cells);
  return info;
}

long NAME(potri)(long layout, long triangle, long n, REAL *cells, long stride) {
  NEED_MATRIX(n, 2, n, 2, stride, 4);
  Matrix a = as_lower(triangle, matrix(layout, n, n, cells, stride));
  long info = NAME(first_zero)(a);
  if (info) return info;
  Matrix inverse = NAME(identity)(n, n);
  NAME(solve_with_cholesky)(a, inverse);
  EACH_LOWER_CELL(a, i, j) AT(a, i, j) = AT(inverse, i, j);
  free(inverse.cells);
  return 0;
}

/* QR. LAPACK keeps Q as reflectors: Q = I - V T V', where V has ones on its diagonal, and T has the scales on its own.

   So V is the lower factor in the LU factorisation of I - Q, and the scales are the pivots. No cell of V is larger than
   1, and so with rows that shrink a little from each to the next, that factorisation exchanges none. */
long NAME(geqrf)(long layout, long m, long n, REAL *restrict cells, long stride, REAL *restrict scales, REAL *work,
                 long length) {
  NEED_MATRIX(m, 1, n, 2, stride, 4);
  NEED_WORK(n);
  long k = min(m, n), *swaps = malloc(k * sizeof *swaps), is_flat = 0;
  Matrix a = matrix(layout, m, n, cells, stride), r = matrix(layout, k, n, cells, stride);
  Matrix q = new_matrix(COLUMN_MAJOR, m, k), columns = flipped_if(1, q);
  NAME(qr)(CELLS(a), CELLS(q), CELLS(r));
  EACH_CELL(q, i, j) AT(q, i, j) = ((i == j) - AT(q, i, j)) * (2 * m - i);
  NAME(factor)(CELLS(columns), CELLS(columns), swaps, k);
  EACH_CELL(q, i, j) if (i > j) AT(a, i, j) = AT(q, i, j) * (2 * m - j) / (2 * m - i);
  for (long j = 0; j < k; j++) {
    scales[j] = j < m - 1 ? AT(q, j, j) / (2 * m - j) : 0;
    is_flat |= j < m - 1 && (scales[j] < 0.5 || swaps[j] != j); /* A scale is at least 1, or else 0. */
  }
  if (is_flat) refuse_reflector();
  free(swaps), free(q.cells);
  return 0;
}

/* With S the scales and U the part of V'V above its diagonal, (I + S U) T = S. */
long NAME(orgqr)(long layout, long m, long n, long k, REAL *restrict cells, long stride, REAL *restrict scales,
                 REAL *work, long length) {
  NEED_MATRIX(m, 1, n, 2, stride, 5);
  NEED(n <= m, 2);
  NEED(0 <= k && k <= n, 3);
  NEED_WORK(n);
  Matrix a = matrix(layout, m, n, cells, stride), v = NAME(identity)(m, k), across = flipped_if(1, v);
  Matrix inner = new_matrix(ROW_MAJOR, k, k), right = new_matrix(ROW_MAJOR, k, n);
  EACH_CELL(v, i, j) if (i > j) AT(v, i, j) = AT(a, i, j);
  NAME(product)(CELLS(across), CELLS(v), CELLS(inner));
  EACH_CELL(inner, i, j) AT(inner, i, j) *= scales[i];
  EACH_CELL(right, i, j) AT(right, i, j) = scales[i] * AT(v, j, i);
  apply_triangle(1, 1, 1, inner, right);
  NAME(product)(CELLS(v), CELLS(right), CELLS(a));
  EACH_CELL(a, i, j) AT(a, i, j) = (i == j) - AT(a, i, j);
  free(v.cells), free(inner.cells), free(right.cells);
  return 0;
}

/* Spectra. */

long NAME(syev)(long layout, long job, long triangle, long n, REAL *restrict cells, long stride, REAL *restrict values,
                REAL *work, long length) {
  NEED_MATRIX(n, 3, n, 3, stride, 5);
  NEED_WORK(3 * n - 1);
  Matrix a = matrix(layout, n, n, cells, stride), lower = as_lower(triangle, a);
  if (is_letter(job, 'N')) NAME(eigenvalues)(CELLS(lower), values, n);
  else if (is_upper(triangle)) NAME(iterate_upper)(CELLS(a), values, n, CELLS(a));
  else NAME(iterate_lower)(CELLS(a), values, n, CELLS(a));
  return 0;
}

long NAME(syevd)(long layout, long job, long triangle, long n, REAL *restrict cells, long stride, REAL *restrict values,
                 REAL *work, long length, void *integers, long size, long count) {
  NEED_MATRIX(n, 3, n, 3, stride, 5);
  if (integers) set_integer(integers, size, 0, is_letter(job, 'N') || n < 2 ? 1 : 3 + 5 * n);
  length = count == -1 ? -1 : length;
  NEED_WORK(is_letter(job, 'N') ? 2 * n + 1 : 1 + 6 * n + 2 * n * n);
  Matrix a = matrix(layout, n, n, cells, stride), lower = as_lower(triangle, a);
  if (is_letter(job, 'N')) NAME(eigenvalues)(CELLS(lower), values, n);
  else if (is_upper(triangle)) NAME(eigh_upper)(CELLS(a), values, n, CELLS(a));
  else NAME(eigh_lower)(CELLS(a), values, n, CELLS(a));
  return 0;
}

/* Vectors beyond the first `min(m, n)` are any basis of what is left, and have no derivative. */
INLINE void NAME(decompose)(int iterates, long u_job, long v_job, Matrix a, REAL *values, Matrix u, Matrix vt) {
  long k = min(a.rows, a.columns);
  if (is_letter(u_job, 'N') && is_letter(v_job, 'N')) return NAME(singular_values)(CELLS(a), values, k);
  if ((is_letter(u_job, 'A') && a.rows > k) || (is_letter(v_job, 'A') && a.columns > k)) return refuse_job();
  Matrix left = new_matrix(ROW_MAJOR, a.rows, k), right = new_matrix(ROW_MAJOR, k, a.columns);
  if (iterates) NAME(iterate_svd)(CELLS(a), CELLS(left), values, k, CELLS(right));
  else NAME(svd)(CELLS(a), CELLS(left), values, k, CELLS(right));
  if (is_letter(u_job, 'O')) EACH_CELL(left, i, j) AT(a, i, j) = AT(left, i, j);
  else if (!is_letter(u_job, 'N')) NAME(assign)(u, left);
  if (is_letter(v_job, 'O')) EACH_CELL(right, i, j) AT(a, i, j) = AT(right, i, j);
  else if (!is_letter(v_job, 'N')) NAME(assign)(vt, right);
  free(left.cells), free(right.cells);
}

long NAME(gesvd)(long layout, long u_job, long v_job, long m, long n, REAL *a, long a_stride, REAL *values, REAL *u,
                 long u_stride, REAL *vt, long vt_stride, REAL *work, long length) {
  long k = min(m, n);
  NEED_MATRIX(m, 3, n, 4, a_stride, 6);
  NEED_WORK(max(3 * k + max(m, n), 5 * k));
  NAME(decompose)(1, u_job, v_job, matrix(layout, m, n, a, a_stride), values, matrix(layout, m, k, u, u_stride),
                  matrix(layout, k, n, vt, vt_stride));
  return 0;
}

long NAME(gesdd)(long layout, long job, long m, long n, REAL *a, long a_stride, REAL *values, REAL *u, long u_stride,
                 REAL *vt, long vt_stride, REAL *work, long length) {
  long k = min(m, n);
  NEED_MATRIX(m, 2, n, 3, a_stride, 5);
  NEED_WORK(is_letter(job, 'N') ? 3 * k + max(max(m, n), 7 * k) : 5 * k * k + 7 * k + max(m, n));
  long u_job = is_letter(job, 'O') && m < n ? 'S' : job, v_job = is_letter(job, 'O') && m >= n ? 'S' : job;
  NAME(decompose)(0, u_job, v_job, matrix(layout, m, n, a, a_stride), values, matrix(layout, m, k, u, u_stride),
                  matrix(layout, k, n, vt, vt_stride));
  return 0;
}

#endif
