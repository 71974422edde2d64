/* Compares a function of one array with what the real library makes of it: every cell, and both modes. */

#include <enzyme.h>
#include <stdlib.h>
#include <string.h>

#include "../programs/check.h"

enum { SIDE = 5, CELLS = 4 * SIDE * SIDE };

/* Four blocks with a stride of `SIDE`, of which routines use only a part. The first has a large diagonal. */
#define A (x)
#define B (x + SIDE * SIDE)
#define C (x + 2 * SIDE * SIDE)
#define D (x + 3 * SIDE * SIDE)

static void compare(const char *name, void (*f)(double *), void (*forward)(double *, double *),
                    void (*reverse)(double *, double *)) {
  double x[CELLS], v[CELLS], w[CELLS], up[CELLS], down[CELLS], y[CELLS], dy[CELLS], z[CELLS], dz[CELLS];
  for (int i = 0; i < CELLS; i++) {
    z[i] = y[i] = x[i] = drand48() - 0.5 + 2 * (i < SIDE * SIDE && i % (SIDE + 1) == 0);
    dy[i] = v[i] = drand48() - 0.5, dz[i] = w[i] = drand48() - 0.5;
    up[i] = x[i] + 1e-6 * v[i], down[i] = x[i] - 1e-6 * v[i];
  }
  f(x), f(up), f(down), forward(y, dy), reverse(z, dz);
  double difference = 0;
  for (int i = 0; i < CELLS; i++) {
    check(y[i], x[i], 1e-11, name, i), check(dy[i], (up[i] - down[i]) / 2e-6, 1e-5, name, i);
    difference += dy[i] * w[i] - dz[i] * v[i];
  }
  check(difference, 0, 1e-9, name, CELLS);
}

#define CASE(name, ...)                                                                 \
  static void name(double *x) { __VA_ARGS__; }                                          \
  static void name##_forward(double *x, double *dx) { __enzyme_fwddiff(name, x, dx); }  \
  static void name##_reverse(double *x, double *dx) { __enzyme_autodiff(name, x, dx); }
#define COMPARE(name) compare(#name, name, name##_forward, name##_reverse)
