// The problem of benchmarks/implicit.py: a nonlinear five-point stencil on an n by n grid that wraps around.
#include <enzyme.h>
#include <stdlib.h>

static void residual(const double *u, const double *f, int n, int steps, double *r) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double here = u[i * n + j], across = u[i * n + (j ? j : n) - 1] + u[i * n + (j < n - 1 ? j + 1 : 0)];
      double down = u[((i ? i : n) - 1) * n + j] + u[(i < n - 1 ? i + 1 : 0) * n + j];
      r[i * n + j] = (8 + here * here) * here - across - down - f[i * n + j];
    }
}

// Newton's method, with the diagonal for the Jacobian.
static void newton(double *u, const double *f, int n, int steps) {
  double *r = malloc(sizeof(double) * n * n);
  for (int step = 0; step < steps; step++) {
    residual(u, f, n, steps, r);
    for (int i = 0; i < n * n; i++) u[i] -= r[i] / (8 + 3 * u[i] * u[i]);
  }
  free(r);
}

static double energy(const double *u, int n) {
  double sum = 0;
  for (int i = 0; i < n * n; i++) sum += u[i] * u[i];
  return sum;
}

double unrolled(const double *restrict f, double *restrict u, int n, int steps) {
  newton(u, f, n, steps);
  return energy(u, n);
}

double cg(const double *restrict f, double *restrict u, int n, int steps) {
  __enzyme_implicit(newton, residual, enzyme_unknowns, n * n, u, f, n, steps, enzyme_cg);
  return energy(u, n);
}

double sparse(const double *restrict f, double *restrict u, int n, int steps) {
  __enzyme_implicit(newton, residual, enzyme_unknowns, n * n, u, f, n, steps, enzyme_sparse);
  return energy(u, n);
}
