// Products of matrices and vectors, as people write them.

#include <vector>

#include "harness.h"

namespace product_by_rows {
enum { N = 200, M = 220, K = 240 };
static void kernel(int n, int m, int depth, double c[N][M], double a[N][K], double b[K][M]) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < m; j++) c[i][j] *= 1.25;
    for (int k = 0; k < depth; k++)
      for (int j = 0; j < m; j++) c[i][j] += 1.5 * a[i][k] * b[k][j];
  }
}
static void run() {
  Array c(N, M), a(N, K), b(K, M);
  GRADIENT(unknown(N), unknown(M), unknown(K), DUP(c), DUP(a), DUP(b));
}
}

namespace product_of_three {
static void kernel(int n, int m, double t[n][m], double a[n][n], double b[n][m], double c[m][n], double d[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      t[i][j] = 0;
      for (int k = 0; k < n; k++) t[i][j] += a[i][k] * b[k][j];
    }
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < m; k++) d[i][j] += t[i][k] * c[k][j];
}
static void run() {
  int n = unknown(150), m = unknown(170);
  Array t(n, m), a(n, n), b(n, m), c(m, n), d(n, n);
  GRADIENT(n, m, DUP(t), DUP(a), DUP(b), DUP(c), DUP(d));
}
}

namespace normal_equations {
static void kernel(int n, int m, const double *a, const double *x, double *t, double *y) {
  for (int j = 0; j < m; j++) y[j] = 0;
  for (int i = 0; i < n; i++) {
    t[i] = 0;
    for (int j = 0; j < m; j++) t[i] += a[i * m + j] * x[j];
    for (int j = 0; j < m; j++) y[j] += a[i * m + j] * t[i];
  }
}
static void run() {
  Array a(390, 410), x(410), t(390), y(410);
  GRADIENT(unknown(390), unknown(410), DUP(a), DUP(x), DUP(t), DUP(y));
}
}

namespace both_sides {
enum { N = 400 };
static void kernel(int n, double a[N][N], double *u, double *v, double *left, double *right) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) a[i][j] += u[i] * v[j];
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) left[i] += a[j][i] * u[j];
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) right[i] += a[i][j] * left[j];
}
static void run() {
  Array a(N, N), u(N), v(N), left(N), right(N);
  GRADIENT(unknown(N), DUP(a), DUP(u), DUP(v), DUP(left), DUP(right));
}
}

namespace symmetric_update {
enum { N = 200, M = 180 };
static void kernel(int n, int m, double c[N][N], double a[N][M], double b[N][M]) {
  for (int i = 0; i < n; i++)
    for (int k = 0; k < m; k++)
      for (int j = 0; j <= i; j++) c[i][j] += a[j][k] * b[i][k] + b[j][k] * a[i][k];
}
static void run() {
  Array c(N, N), a(N, M), b(N, M);
  GRADIENT(unknown(N), unknown(M), DUP(c), DUP(a), DUP(b));
}
}

namespace triangular_product {
static void kernel(int n, int m, double l[n][n], double b[n][m]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      for (int k = i + 1; k < n; k++) b[i][j] += l[k][i] * b[k][j];
      b[i][j] *= 0.5;
    }
}
static void run() {
  Array l(200, 200), b(200, 240);
  GRADIENT(unknown(200), unknown(240), DUP(l), DUP(b));
}
}

namespace change_of_basis {
enum { P = 40, Q = 50, N = 60 };
static void kernel(int planes, int rows, int n, double a[P][Q][N], double basis[N][N], double *row) {
  for (int p = 0; p < planes; p++)
    for (int q = 0; q < rows; q++) {
      for (int j = 0; j < n; j++) {
        row[j] = 0;
        for (int k = 0; k < n; k++) row[j] += a[p][q][k] * basis[k][j];
      }
      for (int j = 0; j < n; j++) a[p][q][j] = row[j];
    }
}
static void run() {
  Array a(P * Q, N), basis(N, N), row(N);
  GRADIENT(unknown(P), unknown(Q), unknown(N), DUP(a), DUP(basis), DUP(row));
}
}

namespace covariance {
enum { N = 220, M = 200 };
static void kernel(int n, int m, double data[N][M], double *mean, double out[M][M]) {
  for (int j = 0; j < m; j++) {
    mean[j] = 0;
    for (int i = 0; i < n; i++) mean[j] += data[i][j];
    mean[j] /= n;
  }
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) data[i][j] -= mean[j];
  for (int i = 0; i < m; i++)
    for (int j = i; j < m; j++) {
      out[i][j] = 0;
      for (int k = 0; k < n; k++) out[i][j] += data[k][i] * data[k][j];
      out[i][j] /= n - 1;
      out[j][i] = out[i][j];
    }
}
static void run() {
  Array data(N, M), mean(M), out(M, M);
  GRADIENT(unknown(N), unknown(M), DUP(data), DUP(mean), DUP(out));
}
}

namespace rows_behind_pointers {
enum { N = 160 };
static void kernel(int n, double **c, double **a, double **b) {
  for (int i = 0; i < n; i++)
    for (int k = 0; k < n; k++)
      for (int j = 0; j < n; j++) c[i][j] += a[i][k] * b[k][j];
}
static void run() {
  Array cells(3 * N, N);
  double *rows[3][N], *shadows[3][N];
  for (int i = 0; i < 3 * N; i++) rows[i % 3][i / 3] = cells.x + i * N, shadows[i % 3][i / 3] = cells.dx + i * N;
  GRADIENT(unknown(N), rows[0], shadows[0], rows[1], shadows[1], rows[2], shadows[2]);
}
}

namespace matrices_in_structs {
struct Matrix {
  double *cells;
  int rows, columns;
  double &operator()(int i, int j) const { return cells[i * columns + j]; }
};
static void kernel(Matrix *c, const Matrix *a, const Matrix *b) {
  for (int i = 0; i < a->rows; i++)
    for (int j = 0; j < b->columns; j++)
      for (int k = 0; k < a->columns; k++) (*c)(i, j) += (*a)(i, k) * (*b)(k, j);
}
static void run() {
  Array c(150, 170), a(150, 160), b(160, 170);
  auto primal = [](Array &array) { return Matrix{array.x, array.rows, array.columns}; };
  auto shadow = [](Array &array) { return Matrix{array.dx, array.rows, array.columns}; };
  Matrix all[] = {primal(c), shadow(c), primal(a), shadow(a), primal(b), shadow(b)};
  GRADIENT(all, all + 1, all + 2, all + 3, all + 4, all + 5);
}
}

namespace filter_of_vectors {
static void kernel(std::vector<double> &out, const std::vector<double> &in, const std::vector<double> &taps) {
  for (size_t i = 0; i < out.size(); i++)
    for (size_t k = 0; k < taps.size(); k++) out[i] += taps[k] * in[i + k];
}
static void run() {
  std::vector<double> out(20000), in(20100), taps(100), dout(20000), din(20100), dtaps(100);
  Array arrays[] = {{out, dout}, {in, din}, {taps, dtaps}};
  GRADIENT(&out, &dout, &in, &din, &taps, &dtaps);
}
}

namespace sparse_product {
enum { N = 20000, PER_ROW = 9 };
struct Matrix {
  int rows, *starts, *columns;
  double *values;
};
static void kernel(const Matrix *a, const double *x, double *y) {
  for (int i = 0; i < a->rows; i++) {
    y[i] = 0;
    for (int k = a->starts[i]; k < a->starts[i + 1]; k++) y[i] += a->values[k] * x[a->columns[k]];
  }
}
static void run() {
  static int starts[N + 1], columns[N * PER_ROW];
  for (int i = 0; i <= N; i++) starts[i] = i * PER_ROW;
  for (int k = 0; k < N * PER_ROW; k++) columns[k] = (k / PER_ROW + int(300 * noise(k))) % N;
  Array values(N, PER_ROW), x(N), y(N);
  Matrix a = {N, starts, columns, values.x}, da = {N, starts, columns, values.dx};
  GRADIENT(&a, &da, DUP(x), DUP(y));
}
}

MAIN
