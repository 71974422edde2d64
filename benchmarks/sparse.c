// The problems of benchmarks/sparse.py.
#include <math.h>

// The residual of Bratu's equation on an n by n grid: a five-point stencil. The border is held at zero.
void stencil(const double *u, double *r, int n) {
  double h2 = 6.0 / ((n - 1.0) * (n - 1.0));
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++) {
      int at = i * n + j;
      r[at] = 4 * u[at] - u[at - 1] - u[at + 1] - u[at - n] - u[at + n] - h2 * exp(u[at]);
    }
  for (int k = 0; k < n; k++) {
    r[k] = u[k];
    r[k * n] = u[k * n];
    r[k * n + n - 1] = u[k * n + n - 1];
    r[(n - 1) * n + k] = u[(n - 1) * n + k];
  }
}

// The net flow into each node of a graph, with a nonlinear law on the edges.
void graph(const double *u, double *r, const int *from, const int *to, int nodes, int edges) {
  for (int i = 0; i < nodes; i++) r[i] = u[i];
  for (int e = 0; e < edges; e++) {
    double drop = u[from[e]] - u[to[e]], flow = drop + drop * drop * drop;
    r[from[e]] -= flow;
    r[to[e]] += flow;
  }
}

// The Lagrangian for steering a Van der Pol oscillator, by direct transcription. Each step has two states and a control.
double control(const double *z, const double *multipliers, int steps) {
  double h = 10.0 / steps, total = 0;
  for (int k = 0; k < steps; k++) {
    double x = z[3 * k], v = z[3 * k + 1], u = z[3 * k + 2], next_x = z[3 * k + 3], next_v = z[3 * k + 4];
    double mid_x = (x + next_x) / 2, mid_v = (v + next_v) / 2;
    double force = (1 - mid_x * mid_x) * mid_v - sin(mid_x) + u * cos(mid_x);
    total += h * (x * x + v * v + u * u) + multipliers[2 * k] * (next_x - x - h * mid_v) +
             multipliers[2 * k + 1] * (next_v - v - h * force);
  }
  return total;
}
