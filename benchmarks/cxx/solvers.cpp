// Factorisations, solves and recurrences, all in place.

#include "harness.h"

namespace lu_by_rows {
enum { N = 250 };
static void kernel(int n, double a[N][N]) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < i; j++) {
      for (int k = 0; k < j; k++) a[i][j] -= a[i][k] * a[k][j];
      a[i][j] /= a[j][j];
    }
    for (int j = i; j < n; j++)
      for (int k = 0; k < i; k++) a[i][j] -= a[i][k] * a[k][j];
  }
}
static void run() {
  Array a(N, N, N);
  GRADIENT(unknown(N), DUP(a));
}
}

namespace elimination {
static void kernel(int n, double *a, double *b, double *x) {
  for (int k = 0; k < n; k++)
    for (int i = k + 1; i < n; i++) {
      a[i * n + k] /= a[k * n + k];
      for (int j = k + 1; j < n; j++) a[i * n + j] -= a[i * n + k] * a[k * n + j];
      b[i] -= a[i * n + k] * b[k];
    }
  for (int i = n - 1; i >= 0; i--) {
    double rest = b[i];
    for (int j = i + 1; j < n; j++) rest -= a[i * n + j] * x[j];
    x[i] = rest / a[i * n + i];
  }
}
static void run() {
  Array a(250, 250, 250), b(250), x(250);
  GRADIENT(unknown(250), DUP(a), DUP(b), DUP(x));
}
}

namespace cholesky {
static void kernel(int n, double a[n][n]) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < i; j++) {
      for (int k = 0; k < j; k++) a[i][j] -= a[i][k] * a[j][k];
      a[i][j] /= a[j][j];
    }
    for (int k = 0; k < i; k++) a[i][i] -= a[i][k] * a[i][k];
    a[i][i] = sqrt(a[i][i]);
  }
}
static void run() {
  Array a(300, 300, 300);
  GRADIENT(unknown(300), DUP(a));
}
}

namespace substitution {
enum { N = 400 };
static void kernel(int n, double l[N][N], double *x, double *b) {
  for (int i = 0; i < n; i++) {
    x[i] = b[i];
    for (int j = 0; j < i; j++) x[i] -= l[i][j] * x[j];
    x[i] /= l[i][i];
  }
}
static void run() {
  Array l(N, N, N), x(N), b(N);
  GRADIENT(unknown(N), DUP(l), DUP(x), DUP(b));
}
}

namespace orthogonalise {
enum { N = 200, M = 140 };
static void kernel(int n, int m, double a[N][M], double r[M][M], double q[N][M]) {
  for (int k = 0; k < m; k++) {
    double squares = 0;
    for (int i = 0; i < n; i++) squares += a[i][k] * a[i][k];
    r[k][k] = sqrt(squares);
    for (int i = 0; i < n; i++) q[i][k] = a[i][k] / r[k][k];
    for (int j = k + 1; j < m; j++) {
      r[k][j] = 0;
      for (int i = 0; i < n; i++) r[k][j] += q[i][k] * a[i][j];
      for (int i = 0; i < n; i++) a[i][j] -= q[i][k] * r[k][j];
    }
  }
}
static void run() {
  Array a(N, M), r(M, M), q(N, M);
  GRADIENT(unknown(N), unknown(M), DUP(a), DUP(r), DUP(q));
}
}

namespace toeplitz {
enum { N = 400 };
static void kernel(int n, const double *r, double *y) {
  double z[N], error = 1, reflection = -1e-3 * r[0];
  y[0] = reflection;
  for (int k = 1; k < n; k++) {
    error *= 1 - reflection * reflection;
    double sum = r[k];
    for (int i = 0; i < k; i++) sum += r[k - i - 1] * y[i];
    reflection = -1e-3 * sum / error;
    for (int i = 0; i < k; i++) z[i] = y[i] + reflection * y[k - i - 1];
    for (int i = 0; i < k; i++) y[i] = z[i];
    y[k] = reflection;
  }
}
static void run() {
  Array r(N), y(N);
  GRADIENT(unknown(N), DUP(r), DUP(y));
}
}

namespace shortest_paths {
enum { N = 120 };
static void kernel(int n, double d[N][N]) {
  for (int k = 0; k < n; k++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++) d[i][j] = d[i][j] < d[i][k] + d[k][j] ? d[i][j] : d[i][k] + d[k][j];
}
static void run() {
  Array d(N, N);
  GRADIENT(unknown(N), DUP(d));
}
}

MAIN
