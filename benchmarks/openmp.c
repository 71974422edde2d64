/* Five parallel kernels. Prints, for each, the least time of the function and of its gradient. See `openmp.py`. */

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

void __enzyme_autodiff(void *, ...);

enum { CELLS = 1 << 19, SIDE = 256, STEPS = 20, POINTS = 20000, TERMS = 32, BODIES = 800 };

/* Each iteration has its own cells. */
static void map(const double *x, double *y, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) y[i] = sin(x[i]) * exp(-x[i] * x[i]);
}

/* A stencil, in one region around a time loop. */
static void heat(const double *x, double *y, int n) {
  double *now = malloc(sizeof(double[n][n])), *next = calloc(n * n, sizeof *next);
  memcpy(now, x, sizeof(double[n][n]));
#pragma omp parallel
  for (int step = 0; step < STEPS; step++) {
    double *u = step % 2 ? next : now, *v = step % 2 ? now : next;
#pragma omp for
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) {
        double here = u[i * n + j];
        double around = u[(i - 1) * n + j] + u[(i + 1) * n + j] + u[i * n + j - 1] + u[i * n + j + 1];
        v[i * n + j] = here + 0.1 * (around - 4 * here) / (1 + here * here);
      }
  }
  memcpy(y, now, sizeof(double[n][n]));
  free(now), free(next);
}

/* Every iteration reads all the parameters. */
static void fit(const double *x, double *y, int n) {
  double loss = 0;
#pragma omp parallel for reduction(+ : loss)
  for (int i = 0; i < n; i++) {
    double t = (double)i / n, error = -t;
    for (int j = 0; j < TERMS; j++) error += x[j] * sin(x[TERMS + j] * t);
    loss += error * error;
  }
  y[0] = loss;
}

/* A triangle of pairs. */
static void pairs(const double *x, double *y, int n) {
  double energy = 0;
#pragma omp parallel for schedule(dynamic) reduction(+ : energy)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < i; j++) {
      double a = x[3 * i] - x[3 * j], b = x[3 * i + 1] - x[3 * j + 1], c = x[3 * i + 2] - x[3 * j + 2];
      energy += 1 / sqrt(a * a + b * b + c * c + 0.1);
    }
  y[0] = energy;
}

/* The cells of a mesh read their corners through a table. */
static int corners[CELLS / 2][4];

static void mesh(const double *x, double *y, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    double a = x[corners[i][0]] - x[corners[i][3]], b = x[corners[i][1]] - x[corners[i][2]];
    y[i] = sqrt(1 + a * a + b * b);
  }
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

#define LEAST_TIME(call)                                                                                               \
  ({                                                                                                                   \
    double least = INFINITY;                                                                                           \
    for (double start, end = now() + seconds; (start = now()) < end; least = fmin(least, now() - start)) call;         \
    least;                                                                                                             \
  })

#define TIME(f, n)                                                                                                     \
  {                                                                                                                    \
    void (*volatile opaque)(const double *, double *, int) = f;                                                        \
    printf(#f " %g", LEAST_TIME(opaque(x, y, n)));                                                                     \
    printf(" %g\n", LEAST_TIME(__enzyme_autodiff(f, x, dx, y, (dy[0] = 1, dy), n)));                                   \
  }

int main(int count, char **arguments) {
  double seconds = atof(arguments[1]);
  double *x = calloc(CELLS, 8), *dx = calloc(CELLS, 8), *y = calloc(CELLS, 8), *dy = calloc(CELLS, 8);
  for (int i = 0; i < CELLS; i++) x[i] = sin(i);
  for (int i = 0; i < CELLS / 2; i++)
    for (int k = 0; k < 4; k++) corners[i][k] = i + k % 2 + k / 2 * 512;
  TIME(map, CELLS) TIME(heat, SIDE) TIME(fit, POINTS) TIME(pairs, BODIES) TIME(mesh, CELLS / 2)
}
