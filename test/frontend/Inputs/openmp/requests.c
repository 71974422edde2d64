/* A parallel function under a width, in split mode, at second order, and on one array twice. */

#include "compare.h"

extern int enzyme_width;
void *__enzyme_augmentfwd(void *, ...), __enzyme_reverse(void *, ...);

static void f(double *x, double *y) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 1; i < MOST; i++) sum += x[i] * x[i] * x[i - 1] * x[0];
  *y = sum;
}

static void gradient(double *x, double *dx) { __enzyme_autodiff(f, x, dx, y, &(double){1}); }

/* No test can tell beforehand which cells of the table it reads, so these may be among the points. */
static void look_up(int n, const double *points, const double *table, double *found) {
#pragma omp parallel num_threads(4)
  for (int i = 0, own = omp_get_thread_num(); i < n; i++) found[own] += points[own] + table[(int)(i * points[own]) % 4];
}

static void check_one_array_read_twice(void) {
  double sum = 0;
  start(0);
  for (int i = 0; i < MOST; i++) dx[i] = 0, dy[i] = 1;
  __enzyme_autodiff(look_up, lengths[3], x, dx, x, dx, y, dy);
  for (int i = 0; i < MOST; i++) sum += dx[i];
  EQUAL(sum, 4 * 2 * MOST);
}

int main(void) {
  static double one[MOST], two[MOST], halves[MOST], curvature[MOST], along[MOST] = {[5] = 1};
  start(0);
  double slope = 2 * x[5] * x[4] + x[6] * x[6];
  __enzyme_autodiff(f, enzyme_width, 2, x, one, two, y, &(double){1}, &(double){2});
  EQUAL(one[5], x[0] * slope), EQUAL(two[0], 2 * one[0]);

  __enzyme_fwddiff(gradient, x, along, dx, curvature);
  EQUAL(dx[0], one[0]), EQUAL(curvature[0], slope), EQUAL(curvature[5], 2 * x[0] * x[4]);

  void *tape = __enzyme_augmentfwd(f, x, halves, y, dy);
  omp_set_num_threads(4), dy[0] = 1;
  __enzyme_reverse(f, x, halves, y, dy, tape);
  EQUAL(halves[5], one[5]), EQUAL(halves[0], one[0]);
  check_one_array_read_twice();
  return report();
}
