/* Solvers and fixed-point loops. Each is started at its solution, where its iterations have no derivative. */

#include <enzyme.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

static double bisect(double p) {
  double low = 0;
  for (double width = 4; width > 1e-14; width /= 2)
    if (pow(low + width, 3) < p) low += width;
  return low;
}
static double excess(double x, double p) { return x * x * x - p; }
static double cube_root(double p) { return __enzyme_implicit(bisect, excess, p); }
static double slope(double p) { return __enzyme_autodiff(cube_root, p); }

static double heron(double p, double x) {
  for (int k = 0; k < 100; k++) {
    __enzyme_fixed_point(0);
    double next = (x + p / x) / 2;
    if (fabs(next - x) < 1e-13) return next;
    if (next > 1e9) return -1;
    x = next;
  }
  return 0;
}

enum { N = 6 };
typedef struct {
  int n;
  double dt, *old, *end;
} Step;

static void residual(const Step *s, const double *u, double *r) {
  for (int i = 0; i < s->end - s->old; i++)
    r[i] = u[i] - s->old[i] + s->dt * (u[i] * u[i] * u[i] - (i ? u[i - 1] : 0));
}

static int relax(const Step *s, double *u) {
  double *r = malloc(s->n * sizeof *r), most = 1;
  int sweeps = 0;
  for (; most > 1e-14; sweeps++) {
    residual(s, u, r), most = 0;
    for (int i = 0; i < s->n; i++) u[i] -= 0.5 * r[i], most = fmax(most, fabs(r[i]));
  }
  free(r);
  return sweeps;
}

/* The parameters of each solve are overwritten, and then freed. */
static double euler(double dt) {
  double u[N], sum = 0;
  Step s = {N, dt, malloc(sizeof u)};
  s.end = s.old + N;
  for (int i = 0; i < N; i++) u[i] = dt * i;
  for (int t = 0; t < 3; t++) {
    __enzyme_set_checkpointing(1, 2);
    memcpy(s.old, u, sizeof u);
    __enzyme_implicit(relax, residual, enzyme_sparse, &s, enzyme_unknowns, N, u);
  }
  free(s.old);
  for (int i = 0; i < N; i++) sum += u[i] * u[i];
  return sum;
}

/* The two ends are never written, and the arrays change places. */
static double jacobi(double k, double *u, double *v) {
  u[0] = v[0] = k * k;
  double change = 1;
  while (change > 1e-14) {
    __enzyme_fixed_point(N, u, v, enzyme_tolerance, 1e-12);
    change = 0;
    for (int i = 1; i < N - 1; i++) v[i] = (u[i - 1] + u[i + 1] + k) / (2 + k), change += fabs(v[i] - u[i]);
    double *spare = u;
    u = v, v = spare;
  }
  return u[2];
}
static double u[N], v[N];
static double middle(double k) { return jacobi(k, u, v); }

/* The scalings are not determined, but their product is. */
static double sinkhorn(double k) {
  double a = 1, b = 1, c = 1, d = 1;
  for (int sweep = 0; sweep < 200; sweep++) {
    __enzyme_fixed_point(0);
    a = 1 / (c + k * d), b = 1 / (k * k * c + d);
    c = 1 / (a + k * k * b), d = 1 / (k * a + b);
  }
  return a * d;
}

int main(void) {
  EQUAL(cube_root(8), 2);
  EQUAL(slope(8), 1. / 12);
  EQUAL(__enzyme_fwddiff(slope, 8., 1.), -1. / 144);
  EQUAL(__enzyme_autodiff(heron, 4., enzyme_const, 2.), 0.25);
  NEAR(__enzyme_autodiff(euler, 0.2), SLOPE(euler, 0.2));
  NEAR(__enzyme_fwddiff(euler, 0.2, 1.), SLOPE(euler, 0.2));
  double expected = SLOPE(middle, 0.5), du[N] = {0}, dv[N] = {0};
  middle(0.5);
  NEAR(__enzyme_autodiff(jacobi, 0.5, u, du, v, dv), expected);
  NEAR(__enzyme_autodiff(sinkhorn, 0.5), SLOPE(sinkhorn, 0.5));
  return report();
}
