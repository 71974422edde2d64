// The threads free their caller's blocks and allocate others, and then an exception leaves the derivative.

#include "compare.h"

static void f(double *x, double *y) {
  double *rows[8];
  for (double *&row : rows) row = new double[1]{x[0]};
#pragma omp parallel for
  for (int i = 0; i < 8; i++) {
    double *longer = new double[2]{rows[i][0], x[i]};
    delete[] rows[i], rows[i] = longer;
  }
  if (x[0] < 0) throw 7;
  for (double *row : rows) y[0] += row[0] * row[1], delete[] row;
}

int main() {
  start(0), dy[0] = 1;
  __enzyme_autodiff((void *)f, x, dx, y, dy);
  EQUAL(dx[3], x[0]);
  try {
    x[0] = -1, __enzyme_autodiff((void *)f, x, dx, y, dy);
  } catch (int number) {
    EQUAL(number, 7);
  }
  return report();
}
