// Loops for which the compiler takes a short cut, each beside one for which it must not.

#include <enzyme.h>

#include <algorithm>
#include <vector>

#include "check.h"

enum { N = 12 };

// Searches.

static double nearest(double *x, int n) {
  double best = 0.75, beside = x[0];
  int where = -1;
  for (int i = 0; i < n; i++) {
    double distance = sin(x[i]) * x[i], next = x[i] * x[(i + 1) % N];
    if (distance < best) best = distance, where = i, beside = next;
  }
  return best * beside * (where + 2);
}

static double two_least(double *x, int n) {
  double first = 5, second = 6;
  for (int i = 0; i < n; i++) second = x[i] < first ? first : std::min(second, x[i]), first = std::min(first, x[i]);
  return first * second;
}

static double records(double *x, int n) {
  double best = -5, sum = 0;
  for (int i = 0; i < n; i++) {
    bool wins = x[i] > best;
    sum += wins ? x[i] * x[i] : 0, best = wins ? x[i] : best;
  }
  return sum + best;
}

// Work that a loop does not change, or does.

__attribute__((noinline)) static double norm(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += x[i] * x[i];
  return sqrt(sum);
}

static double shares(double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += exp(x[i] / norm(n ? x : nullptr, N));
  return sum;
}

static double in_turn(double *x, int n) {
  for (int i = 0; i < n; i++) x[i] /= norm(x, N);
  return x[N - 1] * x[0];
}

// The slope of `weight / n` is infinite just where the inner loop does not run.
static double empty_rows(double *x, int n) {
  for (int i = 0; i < 3; i++) {
    double weight = x[i];
    for (int j = 0; j < n; j++) x[j] += x[(j + 1) % N] * (weight / n);
  }
  return x[0] * x[2];
}

// A hash wraps around, so its sign says nothing of the counter's.

static double dropped_out(double *x, int n) {
  double sum = 0;
  for (long i = 1; i < n; i++) {
    sum += x[i] * x[i];
    if ((long)(i * 0x5851F42D4C957F2Dul) < 0) x[i] = sin(x[i]);
  }
  return sum;
}

// Sizes in structs.

struct Grid { int stride, rows; double *cells; };

__attribute__((noinline)) static void scale(Grid *grid, int n, int *counts) {
  for (int i = 0; i < n; i++) grid->cells[i * grid->stride % N] *= grid->cells[grid->rows];
  for (int i = 0; i < n; i++) grid->cells[grid->stride % N] *= grid->cells[i], ++*counts;
}

static double strided(double *x, int n) {
  Grid grid{5, 3, x};
  scale(n ? &grid : nullptr, n, &grid.stride);
  return norm(x, N);
}

// A nest over arrays that overlap if `n` is small.

__attribute__((noinline)) static void multiply(double *out, const double *matrix, const double *in, int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++) out[i] += matrix[i * n + j] * in[j];
}

static double product(double *x, int n) {
  std::vector<double> out(x, x + N);
  multiply(n < N ? x + 1 : out.data(), x + 2, x, n ? 3 : 0);
  return norm(x, N) * out[2];
}

// A tape that grows large, once from nothing and then in the block that it has left.

__attribute__((noinline)) static double tree(const double *x, int depth) {
  double sum = x[depth];
  for (int i = 0; i < 2 * !!depth; i++) sum += sin(tree(x, depth - 1) + i) * x[i];
  return sum;
}

static double branching(double *x, int n) { return tree(x, n ? N - 1 : 0); }

template <double f(double *, int)> static void test() {
  for (int n : {0, 5, +N}) {
    std::vector<double> x(N), dx(N), copy;
    for (int i = 0; i < N; i++) x[i] = cos(2 * i + 0.5);
    __enzyme_autodiff((void *)f, enzyme_dup, (copy = x).data(), dx.data(), n);
    for (int i = 0; i < N; i++) {
      auto moved = [&](double to) { return copy = x, copy[i] = to, f(copy.data(), n); };
      std::vector<double> direction(N);
      direction[i] = 1;
      NEAR(dx[i], SLOPE(moved, x[i]));
      EQUAL(__enzyme_fwddiff((void *)f, enzyme_dup, (copy = x).data(), direction.data(), n), dx[i]);
    }
  }
}

static void test_ties() {
  double x[N], dx[N] = {};
  std::fill(x, x + N, 1.0);
  auto least = +[](double *x) {
    double best = 2;
    for (int i = 0; i < N; i++) best = std::min(best, x[i]);
    return best;
  };
  __enzyme_autodiff((void *)least, enzyme_dup, x, dx);
  for (int i = 0; i < N; i++) EQUAL(dx[i], i == 0);
}

int main() {
  test<nearest>(), test<two_least>(), test<records>(), test<shares>(), test<in_turn>(), test<strided>();
  test<product>(), test<branching>(), test<empty_rows>(), test<dropped_out>(), test_ties();
  return report();
}
