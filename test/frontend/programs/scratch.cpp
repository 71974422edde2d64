// Working arrays that are declared outside the loops that use them. Some may become private or scalars, and some not.

#include <enzyme.h>
#include <stdlib.h>

#include <algorithm>
#include <vector>

#include "check.h"

enum { N = 9, MOST = 100 };

// Each iteration overwrites a whole vector. The packed triangle is walked with a counter.
static double packed(const double *x, int n, int d) {
  std::vector<double> t(d), u(d);
  double sum = 0;
  for (int i = 0; i < n; i++) {
    for (size_t j = 0; j < t.size(); j++) u[j] = t[j] = sin(x[i] + x[j]);
    for (int j = 0, k = 0; j < d; j++)
      for (int l = j + 1; l < d; l++) u[l] += x[k++] * t[j];
    for (double each : u) sum += each * each;
  }
  return sum;
}

// Only a part of the array is used. It is filled by a recurrence, and read backwards.
static double partly(const double *x, int n, int d) {
  double t[MOST], sum = 0;
  for (int i = 0; i < n; i++) {
    t[0] = x[i];
    for (int j = 1; j <= d; j++) t[j] = cos(t[j - 1] * x[j]);
    for (int j = d; j >= 0; j--) sum += t[j] * j;
  }
  return sum;
}

static double rows(const double *x, int n, int d) {
  double *t = (double *)malloc(sizeof *t * d * d), sum = 0;
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < d; j++)
      for (int k = 0; k < d; k++) t[j * d + k] = x[i] * x[j] + x[k];
    for (int j = 0; j < d; j++)
      for (int k = 0; k < d; k++) sum += t[j * d + k] * t[k * d + j];
  }
  if (t) free(t);
  return sum;
}

// In the next three, a value passes from one iteration to another, or to the code after the loop.
static double sometimes(const double *x, int n, int d) {
  std::vector<double> t(d);
  double sum = 0;
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < d; j++)
      if ((i + j) % 3) t[j] = x[i] * x[j];
    for (int j = 0; j < d; j++) sum += sin(t[j]);
  }
  return sum;
}

static double shrinking(const double *x, int n, int d) {
  std::vector<double> t(n + 1);
  double sum = 0;
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < d - i; j++) t[j] = x[i] * x[j];
    sum += sin(t[0]);
  }
  return sum;
}

static double kept(const double *x, int n, int d) {
  std::vector<double> t(d);
  double sum = 0;
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < d; j++) t[j] = x[i] * x[j];
    for (int j = 0; j < d; j++) sum += sin(t[j]);
  }
  return d ? sum * t[d - 1] : sum;
}

// Small arrays: `last` lives across iterations, and `counts` is indexed by data.
static double small(const double *x, int n, int d) {
  double last[3] = {1, 2, 3}, counts[4] = {}, sum = 0;
  for (int i = 0; i + 2 < n; i++) {
    double v[3], cross[3], lower[3][3];
    for (int j = 0; j < 3; j++) v[j] = x[i + j];
    for (int j = 0; j < 3; j++) cross[j] = v[(j + 1) % 3] * last[(j + 2) % 3] - v[(j + 2) % 3] * last[(j + 1) % 3];
    for (int j = 0; j < 3; j++)
      for (int k = 0; k <= j; k++) lower[j][k] = cross[j] * v[k];
    for (int j = 0; j < 3; j++)
      if (j + 1 < 3 && j < d) last[j + 1] = sin(lower[j + 1][j]);
    counts[i * d % 4] += lower[2][2];
    sum += counts[1] * last[2];
  }
  return sum;
}

// A chain of loops over working arrays. The last reads a neighbour, and so must wait for the others.
static double chain(const double *x, int n, int d) {
  std::vector<double> a(n), b(n), c(n), e(n);
  for (int round = 0; round < 2; round++) {
    for (int i = 0; i < n; i++) a[i] = x[(i * 2) % n] + c[i];
    if (d)
      for (int i = 0; i < n; i++)
        if (x[(i * 2) % n] < 0) a[i] = b[i];
    for (int i = 0; i < n; i++) b[i] = sin(a[i]) * x[i];
    for (int i = 0; i < n; i++)
      if (b[i] > -0.1) c[i] = a[i] * b[i];
    for (int i = 0; i < n; i++) e[i] += c[n - 1 - i] * a[i];
  }
  double sum = 0;
  for (int i = 0; i < n; i++) sum += e[i] * e[i];
  return sum;
}

// The callee's first array waits for the reverse sweep. Its second is overwritten, and must not.
__attribute__((noinline)) static double callee(const double *x, int n, int d) {
  double sum = 0;
  if (d) {
    std::vector<double> a(n), b(n);
    for (int i = 0; i < n; i++) a[i] = b[i] = x[i] + d;
    for (int i = 0; i < n; i++) sum += sin(a[i]) * b[n - 1 - i] * b[i];
    for (int i = 0; i < n; i++) b[i] = sum;
    sum *= b[d];
  }
  return sum;
}

static double calls(const double *x, int n, int d) {
  double sum = 0;
  for (int i = 0; i < 3; i++) sum += sin(callee(x + i, n - i, d) / 100);
  return sum;
}

// Members are read after a check that may end the program, and under a branch.
struct Mesh {
  int count;
  const double *values, *weights;
};

__attribute__((noinline)) static double walk(const Mesh &mesh, const Mesh *other) {
  double sum = 0;
  for (int i = 0; i < mesh.count; i++) {
    if (mesh.values[i] > 5) exit(1);
    if (mesh.values[i] > 4) fprintf(stderr, "large\n");
    if (mesh.weights && i % 2) sum += mesh.weights[i] * sum;
    if (other) sum += other->values[i] * sum;
    sum += mesh.values[i];
  }
  return sum;
}

static double members(const double *x, int n, int d) {
  Mesh mesh = {n - 1, x, d ? x + 1 : nullptr};
  return walk(mesh, d > 1 ? &mesh : nullptr);
}

// Iterators: the end of a vector that may be empty, one that is chosen, and one that moves only sometimes.
static double iterators(const double *x, int n, int d) {
  std::vector<double> t(d), kept(d + 1);
  double sum = 0;
  for (int i = 0; i < n; i++) {
    std::fill(t.begin(), t.end(), x[i]);
    for (size_t j = 0; j < t.size(); j++) t[j] *= sin(x[j] + i);
    auto top = std::max_element(t.begin(), t.end());
    if (top != t.end()) sum += *top * *top * (top - t.begin() + 1);
    double *out = kept.data();
    for (double each : t)
      if (each > 0) *out++ = each;
    sum += sin(out == kept.data() ? *out : out[-1]);
  }
  return sum;
}

// The loop never runs if the size of its vector is negative.
static double inside(const double *x, int n, int d) {
  double sum = 0;
  for (int i = 0; i < d; i++) {
    std::vector<double> t(d - 1);
    for (int j = 0; j < d - 1; j++) t[j] = x[i] * x[j];
    for (double each : t) sum += sin(each);
  }
  return sum;
}

template <double f(const double *, int, int)> static void test() {
  for (int d : {0, 1, 4}) {
    double x[N], dx[N] = {};
    for (int i = 0; i < N; i++) x[i] = cos(i + 0.5);
    __enzyme_autodiff((void *)f, enzyme_dup, x, dx, N, d);
    for (int i = 0; i < N; i++) {
      auto moved = [&](double to) {
        std::vector<double> y(x, x + N);
        return y[i] = to, f(y.data(), N, d);
      };
      NEAR(dx[i], SLOPE(moved, x[i]));
    }
  }
}

int main() {
  test<packed>(), test<partly>(), test<rows>(), test<sometimes>(), test<shrinking>(), test<kept>(), test<small>();
  test<chain>(), test<calls>(), test<members>(), test<iterators>(), test<inside>();
  return report();
}
