/* A nonlinear elliptic equation on the unit square, in n × n cells with nothing flowing through its sides:

       -div(k grad u) + c (u + u³) = f

   `misfit` solves it by Newton's method, and its gradient comes from the equation. elliptic.py recovers k from u. */

#include <enzyme.h>
#include <math.h>
#include <stdlib.h>

#define EACH_CELL for (int i = 0; i < n * n; i++)

static const double REACTION = 300;

static void residual(const double *restrict u, const double *restrict k, const double *restrict f, int n,
                     double *restrict r) {
  double faces = 0.5 * n * n;
  EACH_CELL r[i] = REACTION * (u[i] + u[i] * u[i] * u[i]) - f[i];
  for (int i = n; i < n * n; i++) r[i] += faces * (k[i] + k[i - n]) * (u[i] - u[i - n]);
  for (int i = 0; i < n * n - n; i++) r[i] += faces * (k[i] + k[i + n]) * (u[i] - u[i + n]);
  for (int row = 0; row < n * n; row += n) {
    for (int i = row + 1; i < row + n; i++) r[i] += faces * (k[i] + k[i - 1]) * (u[i] - u[i - 1]);
    for (int i = row; i < row + n - 1; i++) r[i] += faces * (k[i] + k[i + 1]) * (u[i] - u[i + 1]);
  }
}

static double dot(const double *a, const double *b, int n) {
  double sum = 0;
  EACH_CELL sum += a[i] * b[i];
  return sum;
}

/* Each step is found by conjugate gradients, whose products with the Jacobian are forward derivatives. */
static void newton(double *u, const double *k, const double *f, int n) {
  double *r = malloc(sizeof(double) * n * n), *step = malloc(sizeof(double) * n * n);
  double *p = malloc(sizeof(double) * n * n), *q = malloc(sizeof(double) * n * n);
  double *unused = malloc(sizeof(double) * n * n), goal = 1e-12 * dot(f, f, n);
  for (int steps = 0; steps < 50; steps++) {
    residual(u, k, f, n, r);
    double square = dot(r, r, n), enough = fmax(1e-4 * square, goal / 4);
    if (square <= goal) break;
    EACH_CELL step[i] = 0, p[i] = r[i];
    while (square > enough) {
      __enzyme_fwddiff(residual, u, p, enzyme_const, k, enzyme_const, f, n, unused, q);
      double alpha = square / dot(p, q, n), before = square;
      EACH_CELL step[i] += alpha * p[i], r[i] -= alpha * q[i];
      square = dot(r, r, n);
      EACH_CELL p[i] = r[i] + square / before * p[i];
    }
    EACH_CELL u[i] -= step[i];
  }
  free(r), free(step), free(p), free(q), free(unused);
}

/* `u` holds a first guess, and is overwritten with the solution. */
void solve(double *restrict u, const double *restrict k, const double *restrict f, int n) {
  __enzyme_implicit(newton, residual, enzyme_unknowns, n * n, u, k, f, n, enzyme_cg, enzyme_tolerance, 1e-6);
}

double misfit(const double *restrict k, double *restrict u, const double *restrict f, const double *restrict observed,
              int n) {
  solve(u, k, f, n);
  double sum = 0;
  EACH_CELL sum += (u[i] - observed[i]) * (u[i] - observed[i]);
  return sum / (n * n);
}
