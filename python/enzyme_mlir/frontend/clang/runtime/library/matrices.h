/* What `blas.c` and `lapack.c` share. This includes the file `GENERIC` for `double` and for `float`.

   Each routine is written once, with a layout first and with 64-bit integers. `extraction/blas.py` leads all the names
   that libraries have for it here. So an option is a number of CBLAS, or a letter. */

#ifndef REAL

void *malloc(__SIZE_TYPE__), *calloc(__SIZE_TYPE__, __SIZE_TYPE__), free(void *);

#define INLINE static inline __attribute__((always_inline))

enum { ROW_MAJOR = 101, COLUMN_MAJOR = 102 };

INLINE int is_letter(long option, char letter) { return option == letter || option == letter - 'A' + 'a'; }
INLINE int is_upright(long transpose) { return transpose == 111 || transpose == 114 || is_letter(transpose, 'N'); }
INLINE int is_upper(long triangle) { return triangle == 121 || is_letter(triangle, 'U'); }
INLINE int is_unit(long diagonal) { return diagonal == 132 || is_letter(diagonal, 'U'); }
INLINE int is_left(long side) { return side == 141 || is_letter(side, 'L'); }

INLINE long min(long a, long b) { return a < b ? a : b; }
INLINE long max(long a, long b) { return a > b ? a : b; }

/* A cell of a matrix, and a matrix as the operand of a `ROUTINE`. */
#define AT(a, i, j) (a).cells[(i) * (a).down + (j) * (a).across]
#define CELLS(a) (a).cells, (a).rows, (a).columns, (a).down, (a).across
#define MATRIX REAL *, long, long, long, long
#define VECTOR(type) type *, long

#define EACH_CELL(a, i, j) \
  for (long i = 0; i < (a).rows; i++) \
    for (long j = 0; j < (a).columns; j++)
#define EACH_LOWER_CELL(a, i, j) \
  for (long i = 0; i < (a).rows; i++) \
    for (long j = 0; j <= i; j++)

/* A routine of `rules/algebra/`, which takes its operands and then its results. See `markers/routines.py`. */
#define ROUTINE(name, words, ...) void NAME(name)(__VA_ARGS__) __asm__("enzyme.on_memory." SPELLING "." words)

#define Matrix NAME(Matrix)
#define matrix NAME(matrix)
#define new_matrix NAME(new_matrix)
#define is_valid NAME(is_valid)
#define flipped_if NAME(flipped_if)
#define as_lower NAME(as_lower)
#define symmetric NAME(symmetric)
#define apply_triangle NAME(apply_triangle)

#define REAL double
#define SPELLING "double"
#define NAME(routine) enzyme_blas_d##routine
#define CONSTANT "enzyme.constant"
#include __FILE_NAME__
#undef REAL
#undef SPELLING
#undef NAME
#undef CONSTANT
#define REAL float
#define SPELLING "float"
#define NAME(routine) enzyme_blas_s##routine
#define CONSTANT "enzyme.constantf"
#include __FILE_NAME__

#else

typedef struct {
  REAL *cells;
  long rows, columns, down, across;
} Matrix;

INLINE Matrix matrix(long layout, long rows, long columns, REAL *cells, long stride) {
  return (Matrix){cells, rows, columns, layout == ROW_MAJOR ? stride : 1, layout == ROW_MAJOR ? 1 : stride};
}

INLINE int is_valid(long layout, long rows, long columns, long stride) {
  return rows >= 0 && columns >= 0 && stride >= 1 && stride >= (layout == ROW_MAJOR ? columns : rows);
}

/* It holds zeros. The caller frees its cells. */
INLINE Matrix new_matrix(long layout, long rows, long columns) {
  return matrix(layout, rows, columns, calloc(rows * columns, sizeof(REAL)), layout == ROW_MAJOR ? columns : rows);
}

INLINE Matrix flipped_if(int flips, Matrix a) {
  return flips ? (Matrix){a.cells, a.columns, a.rows, a.across, a.down} : a;
}

/* The view of a symmetric matrix in which the triangle that is stored is the lower one. */
INLINE Matrix as_lower(long triangle, Matrix a) { return flipped_if(is_upper(triangle), a); }

/* A new matrix with the lower triangle of `a` on both sides. */
INLINE Matrix symmetric(Matrix a) {
  Matrix whole = new_matrix(ROW_MAJOR, a.rows, a.rows);
  EACH_CELL(whole, i, j) AT(whole, i, j) = AT(a, max(i, j), min(i, j));
  return whole;
}

ROUTINE(solve_lower, "trsm", MATRIX, MATRIX, MATRIX);
ROUTINE(solve_unit, "trsm.unit_diagonal", MATRIX, MATRIX, MATRIX);
ROUTINE(times_lower, "trmm", MATRIX, MATRIX, MATRIX);
ROUTINE(times_unit, "trmm.unit_diagonal", MATRIX, MATRIX, MATRIX);

/* B becomes T B, or the inverse of T times B. Read from its far corner, an upper triangle is a lower one. */
INLINE void apply_triangle(int inverts, int upper, int unit, Matrix t, Matrix b) {
  if (b.rows == 0 || b.columns == 0) return;
  long last = upper ? t.rows - 1 : 0, sign = upper ? -1 : 1;
  t = (Matrix){&AT(t, last, last), t.rows, t.rows, sign * t.down, sign * t.across};
  b = (Matrix){&AT(b, last, 0), b.rows, b.columns, sign * b.down, b.across};
  if (inverts && unit) NAME(solve_unit)(CELLS(t), CELLS(b), CELLS(b));
  else if (inverts) NAME(solve_lower)(CELLS(t), CELLS(b), CELLS(b));
  else if (unit) NAME(times_unit)(CELLS(t), CELLS(b), CELLS(b));
  else NAME(times_lower)(CELLS(t), CELLS(b), CELLS(b));
}

#include GENERIC

#endif
