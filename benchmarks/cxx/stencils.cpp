// Time steps on grids, and filters.

#include "harness.h"

namespace diffusion {
enum { N = 200 };
static void kernel(int steps, int n, double u[N][N], double v[N][N]) {
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) v[i][j] = 0.2 * (u[i][j] + u[i][j - 1] + u[i][j + 1] + u[i - 1][j] + u[i + 1][j]);
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) u[i][j] = 0.2 * (v[i][j] + v[i][j - 1] + v[i][j + 1] + v[i - 1][j] + v[i + 1][j]);
  }
}
static void run() {
  Array u(N, N), v(N, N);
  GRADIENT(unknown(40), unknown(N), DUP(u), DUP(v));
}
}

namespace diffusion_in_space {
static inline void step(int n, const double *from, double *to) {
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++)
      for (int k = 1; k < n - 1; k++) {
        int at = (i * n + j) * n + k;
        double around = from[at + n * n] + from[at - n * n] + from[at + n] + from[at - n] + from[at + 1] + from[at - 1];
        to[at] = from[at] + 0.1 * (around - 6 * from[at]);
      }
}
static void kernel(int steps, int n, double *u, double *v) {
  for (int t = 1; t <= steps; t++) step(n, u, v), step(n, v, u);
}
static void run() {
  Array u(40 * 40, 40), v(40 * 40, 40);
  GRADIENT(unknown(20), unknown(40), DUP(u), DUP(v));
}
}

namespace relaxation {
enum { N = 200 };
static void kernel(int sweeps, int n, double u[N][N]) {
  for (int t = 0; t < sweeps; t++)
    for (int i = 1; i <= n - 2; i++)
      for (int j = 1; j <= n - 2; j++)
        u[i][j] = (u[i - 1][j - 1] + u[i - 1][j] + u[i - 1][j + 1] + u[i][j - 1] + u[i][j] + u[i][j + 1] +
                   u[i + 1][j - 1] + u[i + 1][j] + u[i + 1][j + 1]) / 9;
}
static void run() {
  Array u(N, N);
  GRADIENT(unknown(20), unknown(N), DUP(u));
}
}

namespace waves {
static void kernel(int steps, int n, int m, double ex[n][m], double ey[n][m], double h[n][m], double *source) {
  for (int t = 0; t < steps; t++) {
    for (int j = 0; j < m; j++) ey[0][j] = source[t];
    for (int i = 1; i < n; i++)
      for (int j = 0; j < m; j++) ey[i][j] -= 0.5 * (h[i][j] - h[i - 1][j]);
    for (int i = 0; i < n; i++)
      for (int j = 1; j < m; j++) ex[i][j] -= 0.5 * (h[i][j] - h[i][j - 1]);
    for (int i = 0; i < n - 1; i++)
      for (int j = 0; j < m - 1; j++) h[i][j] -= 0.7 * (ex[i][j + 1] - ex[i][j] + ey[i + 1][j] - ey[i][j]);
  }
}
static void run() {
  Array ex(160, 200), ey(160, 200), h(160, 200), source(40);
  GRADIENT(unknown(40), unknown(160), unknown(200), DUP(ex), DUP(ey), DUP(h), DUP(source));
}
}

namespace alternating_directions {
enum { N = 150 };
static void kernel(int steps, int n, double u[N][N], double v[N][N], double p[N][N], double q[N][N]) {
  const double side = -0.4, middle = 1.8;
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < n - 1; i++) {
      p[i][0] = 0, q[i][0] = v[0][i] = v[n - 1][i] = 1;
      for (int j = 1; j < n - 1; j++) {
        p[i][j] = -side / (side * p[i][j - 1] + middle);
        q[i][j] = (0.4 * (u[j][i - 1] + u[j][i + 1]) + 0.2 * u[j][i] - side * q[i][j - 1]) / (side * p[i][j - 1] + middle);
      }
      for (int j = n - 2; j >= 1; j--) v[j][i] = p[i][j] * v[j + 1][i] + q[i][j];
    }
    for (int i = 1; i < n - 1; i++) {
      p[i][0] = 0, q[i][0] = u[i][0] = u[i][n - 1] = 1;
      for (int j = 1; j < n - 1; j++) {
        p[i][j] = -side / (side * p[i][j - 1] + middle);
        q[i][j] = (0.4 * (v[i - 1][j] + v[i + 1][j]) + 0.2 * v[i][j] - side * q[i][j - 1]) / (side * p[i][j - 1] + middle);
      }
      for (int j = n - 2; j >= 1; j--) u[i][j] = p[i][j] * u[i][j + 1] + q[i][j];
    }
  }
}
static void run() {
  Array u(N, N), v(N, N), p(N, N), q(N, N);
  GRADIENT(unknown(20), unknown(N), DUP(u), DUP(v), DUP(p), DUP(q));
}
}

namespace recursive_filter {
enum { W = 500, H = 400 };
static void kernel(int w, int h, double in[W][H], double out[W][H], double forth[W][H], const double *gains) {
  for (int i = 0; i < w; i++) {
    double last = 0, before = 0;
    for (int j = 0; j < h; j++) {
      forth[i][j] = gains[0] * in[i][j] + 0.4 * gains[1] * last - 0.1 * before;
      before = last, last = forth[i][j];
    }
  }
  for (int j = 0; j < h; j++) {
    double last = 0;
    for (int i = w - 1; i >= 0; i--) last = out[i][j] = gains[2] * forth[i][j] + 0.5 * gains[3] * last;
  }
}
static void run() {
  Array in(W, H), out(W, H), forth(W, H), gains(4);
  GRADIENT(unknown(W), unknown(H), DUP(in), DUP(out), DUP(forth), DUP(gains));
}
}

namespace swapped_buffers {
struct Grid {
  int cells;
  double *u, *next, *viscosity;
};
static void kernel(Grid *grid, int steps) {
  double *u = grid->u, *next = grid->next;
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < grid->cells - 1; i++)
      next[i] = u[i] - 0.05 * u[i] * (u[i + 1] - u[i - 1]) + 0.3 * grid->viscosity[i] * (u[i + 1] - 2 * u[i] + u[i - 1]);
    double *old = u;
    u = next, next = old;
  }
}
static void run() {
  Array u(2000), next(2000), viscosity(2000);
  Grid grid = {2000, u.x, next.x, viscosity.x}, shadow = {2000, u.dx, next.dx, viscosity.dx};
  GRADIENT(&grid, &shadow, unknown(400));
}
}

MAIN
