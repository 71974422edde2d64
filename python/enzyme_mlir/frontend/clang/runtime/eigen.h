/* Eigen's kernels as plain loops. `driver/eigen.py` includes this ahead of the copy of a source that is differentiated.

   Eigen's own kernels pack their operands into scratch blocks and are unrolled for the registers, even without vectors.
   That is thousands of instructions to differentiate, and a tape entry for each multiplication. We specialise the same
   templates that Eigen's bindings to the BLAS do, for `float` and `double`. Every product of matrices then becomes one
   `linalg.matmul`, whose adjoints are products too.

   Eigen has not been read yet, so its constants are spelled out here, and its class templates are declared again. */

#pragma clang system_header

/* The guards of Eigen's bindings to the BLAS, LAPACK and MKL, whose functions have no bodies to differentiate. */
#define EIGEN_ASSIGN_VML_H
#define EIGEN_COLPIVOTINGHOUSEHOLDERQR_LAPACKE_H
#define EIGEN_COMPLEX_SCHUR_LAPACKE_H
#define EIGEN_GENERAL_MATRIX_MATRIX_BLAS_H
#define EIGEN_GENERAL_MATRIX_MATRIX_TRIANGULAR_BLAS_H
#define EIGEN_GENERAL_MATRIX_VECTOR_BLAS_H
#define EIGEN_JACOBISVD_LAPACKE_H
#define EIGEN_LLT_LAPACKE_H
#define EIGEN_PARTIALLU_LAPACK_H
#define EIGEN_QR_LAPACKE_H
#define EIGEN_REAL_SCHUR_LAPACKE_H
#define EIGEN_SAEIGENSOLVER_LAPACKE_H
#define EIGEN_SELFADJOINT_MATRIX_MATRIX_BLAS_H
#define EIGEN_SELFADJOINT_MATRIX_VECTOR_BLAS_H
#define EIGEN_TRIANGULAR_MATRIX_MATRIX_BLAS_H
#define EIGEN_TRIANGULAR_MATRIX_VECTOR_BLAS_H
#define EIGEN_TRIANGULAR_SOLVER_MATRIX_BLAS_H

namespace enzyme_eigen {

typedef __SIZE_TYPE__ Bytes;
enum { COLUMN_MAJOR = 0, ROW_MAJOR = 1 };
enum { LOWER = 1, UPPER = 2, UNIT_DIAGONAL = 4, ZERO_DIAGONAL = 8 };
enum { ON_THE_LEFT = 1, ON_THE_RIGHT = 2 };

template <class T> struct View {
  T *data;
  long down, across;
  T &operator()(long i, long j) const { return data[i * down + j * across]; }
  View transposed() const { return View{data, across, down}; }
};

template <int order, class T> View<T> view(T *data, long stride, long step = 1) {
  return order == ROW_MAJOR ? View<T>{data, stride, step} : View<T>{data, step, stride};
}

/* A matrix of zeros, for as long as its scope lasts. */
template <class T> struct Scratch : View<T> {
  Scratch(long rows, long columns) : View<T>{(T *)__builtin_calloc(rows * columns, sizeof(T)), 1, rows} {}
  ~Scratch() { __builtin_free(this->data); }
  View<const T> constant() const { return View<const T>{this->data, this->down, this->across}; }
};

/* C += A B, as in `blas.c`. */
void add_product(long, long, long, const double *, long, long, const double *, long, long, double *, long, long) noexcept
    __asm__("enzyme.add_product.double");
void add_product(long, long, long, const float *, long, long, const float *, long, long, float *, long, long) noexcept
    __asm__("enzyme.add_product.float");

/* C += alpha A B, in the `part` of C: LOWER, UPPER or both. */
template <int part, class T>
void multiply(long m, long n, long k, T alpha, View<const T> a, View<const T> b, View<T> c) {
  Scratch<T> product(m, n);
  add_product(n, m, k, b.data, b.across, b.down, a.data, a.across, a.down, product.data, m, 1);
  for (long j = 0; j < n; j++)
    for (long i = part == LOWER ? j : 0, end = part == UPPER ? j + 1 : m; i < end; i++)
      c(i, j) += alpha * product(i, j);
}

template <int mode, class T> void copy_triangle(long rows, long columns, View<const T> from, View<T> to) {
  for (long j = 0; j < columns; j++)
    for (long i = 0; i < rows; i++)
      if (i == j && (mode & (UNIT_DIAGONAL | ZERO_DIAGONAL)))
        to(i, j) = mode & UNIT_DIAGONAL ? 1 : 0;
      else if (mode & LOWER ? i >= j : i <= j)
        to(i, j) = from(i, j);
}

/* Overwrite B with the X that solves A X = B, where A is triangular. */
template <int mode, class T> void solve(long size, long columns, View<const T> a, View<T> b) {
  for (long j = 0; j < columns; j++)
    for (long step = 0; step < size; step++) {
      long i = mode & LOWER ? step : size - 1 - step, first = mode & LOWER ? 0 : i + 1;
      T known = 0;
      for (long k = 0; k < step; k++) known += a(i, first + k) * b(first + k, j);
      b(i, j) = mode & UNIT_DIAGONAL ? b(i, j) - known : (b(i, j) - known) / a(i, i);
    }
}

/* What follows has the signatures of Eigen's kernels. Their last arguments are about blocking and threads. */

template <class T, int a_order, int b_order> struct General {
  template <class... Rest>
  static void run(long m, long n, long k, const T *a, long a_stride, const T *b, long b_stride, T *c, long c_step,
                  long c_stride, T alpha, Rest &&...) {
    multiply<LOWER | UPPER>(m, n, k, alpha, view<a_order>(a, a_stride), view<b_order>(b, b_stride),
                            view<COLUMN_MAJOR>(c, c_stride, c_step));
  }
};

template <class T, int a_order, int b_order, int part> struct IntoTriangle {
  template <class... Rest>
  static void run(long n, long k, const T *a, long a_stride, const T *b, long b_stride, T *c, long c_step,
                  long c_stride, T alpha, Rest &&...) {
    multiply<part>(n, n, k, alpha, view<a_order>(a, a_stride), view<b_order>(b, b_stride),
                   view<COLUMN_MAJOR>(c, c_stride, c_step));
  }
};

template <class T, int mode, bool is_left, int a_order, int b_order> struct ByTriangle {
  template <class... Rest>
  static void run(long m, long n, long k, const T *a, long a_stride, const T *b, long b_stride, T *c, long c_step,
                  long c_stride, T alpha, Rest &&...) {
    View<const T> left = view<a_order>(a, a_stride), right = view<b_order>(b, b_stride);
    long rows = is_left ? m : k, columns = is_left ? k : n;
    Scratch<T> full(rows, columns);
    copy_triangle<mode>(rows, columns, is_left ? left : right, full);
    multiply<LOWER | UPPER>(m, n, k, alpha, is_left ? full.constant() : left, is_left ? right : full.constant(),
                            view<COLUMN_MAJOR>(c, c_stride, c_step));
  }
};

/* Eigen gives the symmetric operand the order in which its lower triangle is the one that is stored. */
template <class T, bool is_left, int a_order, int b_order> struct BySymmetric {
  template <class... Rest>
  static void run(long m, long n, const T *a, long a_stride, const T *b, long b_stride, T *c, long c_step,
                  long c_stride, T alpha, Rest &&...) {
    View<const T> left = view<a_order>(a, a_stride), right = view<b_order>(b, b_stride), half = is_left ? left : right;
    long k = is_left ? m : n;
    Scratch<T> full(k, k);
    for (long j = 0; j < k; j++)
      for (long i = j; i < k; i++) full(i, j) = full(j, i) = half(i, j);
    multiply<LOWER | UPPER>(m, n, k, alpha, is_left ? full.constant() : left, is_left ? right : full.constant(),
                            view<COLUMN_MAJOR>(c, c_stride, c_step));
  }
};

template <class T, int side, int mode, int order> struct Solver {
  template <class... Rest>
  static void run(long size, long count, const T *a, long a_stride, T *b, long b_step, long b_stride, Rest &&...) {
    View<T> sides = view<COLUMN_MAJOR>(b, b_stride, b_step);
    if (side == ON_THE_LEFT)
      solve<mode>(size, count, view<order>(a, a_stride), sides);
    else
      solve<mode ^ (LOWER | UPPER)>(size, count, view<order>(a, a_stride).transposed(), sides.transposed());
  }
};

template <class T, int order> struct ByVector {
  template <class Matrix, class Vector>
  static void run(long m, long n, const Matrix &matrix, const Vector &vector, T *y, long y_step, T alpha) {
    const Matrix a = matrix;  // No store to `y` can change a copy.
    const Vector x = vector;
    if (order == ROW_MAJOR)
      for (long i = 0; i < m; i++) {
        T sum = 0;
        for (long j = 0; j < n; j++) sum += a(i, j) * x(j, 0);
        y[i * y_step] += alpha * sum;
      }
    else
      for (long j = 0; j < n; j++) {
        T factor = alpha * x(j, 0);
        for (long i = 0; i < m; i++) y[i] += a(i, j) * factor;
      }
  }
};

} // namespace enzyme_eigen

namespace Eigen {
namespace internal {

template <class, class, int, bool, class, int, bool, int, int> struct general_matrix_matrix_product;
template <class, class, int, bool, class, int, bool, int, int, int, int> struct general_matrix_matrix_triangular_product;
template <class, class, int, bool, int, bool, int, bool, int, int, int> struct product_triangular_matrix_matrix;
template <class, class, int, bool, bool, int, bool, bool, int, int> struct product_selfadjoint_matrix;
template <class, class, int, int, bool, int, int, int> struct triangular_solve_matrix;
template <class, class, class, int, bool, class, class, bool, int> struct general_matrix_vector_product;

/* Nothing is cut into blocks, so there is no need to ask the processor about its caches. */
template <class I> inline bool useSpecificBlockingSizes(I &, I &, I &);
template <> inline bool useSpecificBlockingSizes(long &, long &, long &) { return true; }

/* A and B are the operands' orders, CA and CB their conjugation, and V the version. Eigen itself turns a row-major
   result into a column-major one, which is the 0 in each list. */
#define ENZYME_EIGEN_SIDE(T, is_left, side)                                                                            \
  template <class I, int mode, int A, bool CA, int B, bool CB, int step, int V>                                        \
  struct product_triangular_matrix_matrix<T, I, mode, is_left, A, CA, B, CB, 0, step, V>                               \
      : enzyme_eigen::ByTriangle<T, mode, is_left, A, B> {};                                                           \
  template <class I, int A, bool CA, int B, bool CB, int step>                                                         \
  struct product_selfadjoint_matrix<T, I, A, is_left, CA, B, !is_left, CB, 0, step>                                    \
      : enzyme_eigen::BySymmetric<T, is_left, A, B> {};                                                                \
  template <class I, int mode, bool CA, int A, int step>                                                               \
  struct triangular_solve_matrix<T, I, side, mode, CA, A, 0, step> : enzyme_eigen::Solver<T, side, mode, A> {};

#define ENZYME_EIGEN_ORDER(T, order)                                                                                   \
  template <class I, class Matrix, bool CA, class Vector, bool CB, int V>                                              \
  struct general_matrix_vector_product<I, T, Matrix, order, CA, T, Vector, CB, V> : enzyme_eigen::ByVector<T, order> {};

#define ENZYME_EIGEN(T)                                                                                                \
  template <class I, int A, bool CA, int B, bool CB, int step>                                                         \
  struct general_matrix_matrix_product<I, T, A, CA, T, B, CB, 0, step> : enzyme_eigen::General<T, A, B> {              \
    struct Traits {                                                                                                    \
      enum { mr = 1, nr = 1 };                                                                                         \
    };                                                                                                                 \
  };                                                                                                                   \
  template <class I, int A, bool CA, int B, bool CB, int step, int part, int V>                                        \
  struct general_matrix_matrix_triangular_product<I, T, A, CA, T, B, CB, 0, step, part, V>                             \
      : enzyme_eigen::IntoTriangle<T, A, B, part> {};                                                                  \
  ENZYME_EIGEN_SIDE(T, true, enzyme_eigen::ON_THE_LEFT)                                                                \
  ENZYME_EIGEN_SIDE(T, false, enzyme_eigen::ON_THE_RIGHT)                                                              \
  ENZYME_EIGEN_ORDER(T, enzyme_eigen::COLUMN_MAJOR)                                                                    \
  ENZYME_EIGEN_ORDER(T, enzyme_eigen::ROW_MAJOR)

ENZYME_EIGEN(float)
ENZYME_EIGEN(double)

#if !EIGEN_MALLOC_ALREADY_ALIGNED && EIGEN_MAX_ALIGN_BYTES
/* Eigen aligns its blocks by hand. As an allocator, that gives shadows which the program can use and free as its own. */
inline void *handmade_aligned_malloc(enzyme_eigen::Bytes, enzyme_eigen::Bytes);
inline void handmade_aligned_free(void *);
__attribute__((used)) static void *__enzyme_allocation_like_aligned[] = {(void *)handmade_aligned_malloc, (void *)0,
                                                                         (void *)"-1", (void *)handmade_aligned_free};

inline void *aligned_malloc(enzyme_eigen::Bytes);
inline void aligned_free(void *);
template <bool> inline void *conditional_aligned_realloc(void *, enzyme_eigen::Bytes, enzyme_eigen::Bytes);
template <>
inline void *conditional_aligned_realloc<true>(void *old, enzyme_eigen::Bytes size, enzyme_eigen::Bytes old_size) {
  void *block = aligned_malloc(size);
  if (old) __builtin_memcpy(block, old, size < old_size ? size : old_size);
  aligned_free(old);
  return block;
}
#endif

} // namespace internal
} // namespace Eigen
