/* The threads of a team use what belongs to the thread that asked: its journal, and its watch for overlaps. */

#include "compare.h"

extern int enzyme_max_tape;

static void steps(const double *x, double *y, int n) {
  for (int step = 0; step < 60; step++) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) y[i] = sin(y[i]) + 0.1 * x[i];
  }
}

static void pick(const double *table, double *y, int n) {
  y[1] = 2 * y[0];
#pragma omp parallel for
  for (int i = 2; i < n; i++) y[i] *= table[(int)y[i]];
}

int main(void) {
  start(0), dy[7] = 1;
  __enzyme_autodiff(steps, enzyme_max_tape, 500000, x, dx, y, dy, MOST);
  double state = 0.25, slope = 0;
  for (int step = 0; step < 60; step++) slope = cos(state) * slope + 0.1, state = sin(state) + 0.1 * x[7];
  EQUAL(dx[7], slope), EQUAL(y[7], state);

  start(0), dy[7] = 1;
  __enzyme_autodiff(pick, enzyme_const, getenv("OVERLAP") ? y + 1 : x, y, dy, MOST);
  EQUAL(dy[7], x[0]);
  return report();
}
