/* Each function maps `x` to `y`. Its two derivatives are compared with differences of the function as OpenMP runs it.

   ThreadSanitizer cannot see the program's own regions begin and end, so a watched run sets ONLY_DERIVATIVES. */

#include <omp.h>
#include <stdlib.h>

#include "../../programs/check.h"

#ifdef __cplusplus
extern "C" {
#endif
void __enzyme_autodiff(void *, ...), __enzyme_fwddiff(void *, ...);
extern int enzyme_dup, enzyme_const;
#ifdef __cplusplus
}
#endif

enum { MOST = 4000 };
static double x[MOST], dx[MOST], y[MOST], dy[MOST];
static const int lengths[] = {0, 3, 37, MOST};

static double direction(int i) { return cos(3.0 * i); }
static double weight(int i) { return 1.5 + sin(7.0 * i); }

static void start(double step) {
  for (int i = 0; i < MOST; i++)
    x[i] = 1 + 0.4 * sin(i + 0.3) * (1 + 0.5 / (1 + i % 101)) + step * direction(i), y[i] = 0.25;
}

static double dot(const double *numbers, double (*factor)(int)) {
  double sum = 0;
  for (int i = 0; i < MOST; i++) sum += numbers[i] * factor(i);
  return sum;
}

static void compare(const char *name, void (*f)(const double *, double *, int), int n, double forward, double reverse) {
  check(reverse, forward, 1e-10, name, n);
  if (getenv("ONLY_DERIVATIVES")) return;
  double value = dot(y, weight);
  start(0), f(x, y, n), check(value, dot(y, weight), 1e-10, name, n);
  start(1e-7), f(x, y, n);
  double above = dot(y, weight);
  start(-1e-7), f(x, y, n), check(forward, (above - dot(y, weight)) / 2e-7, 1e-3, name, n);
}

#define CHECK(f)                                                                                                       \
  for (int k = 0; k < 4; k++) {                                                                                        \
    int n = lengths[k];                                                                                                \
    start(0);                                                                                                          \
    for (int i = 0; i < MOST; i++) dx[i] = direction(i), dy[i] = 0;                                                    \
    __enzyme_fwddiff((void *)f, enzyme_dup, x, dx, enzyme_dup, y, dy, enzyme_const, n);                                \
    double forward = dot(dy, weight);                                                                                  \
    start(0);                                                                                                          \
    for (int i = 0; i < MOST; i++) dx[i] = 1, dy[i] = weight(i);                                                       \
    __enzyme_autodiff((void *)f, enzyme_dup, x, dx, enzyme_dup, y, dy, enzyme_const, n);                               \
    for (int i = 0; i < MOST; i++) dx[i] -= 1;                                                                         \
    compare(#f, f, n, forward, dot(dx, direction));                                                                    \
  }
