/* Squared error of a polynomial against sign(t), at n points in [-1, 1]. */

#include <math.h>

void __enzyme_autodiff(void *, ...);

static double llsq(const double *c, int n, int m) {
  double h = 2.0 / (n - 1), sum = 0;
  for (int i = 0; i < n; i++) {
    double t = i * h - 1, fit = 0, power = 1;
    for (int j = 0; j < m; j++) fit += c[j] * power, power *= t;
    double error = copysign(1, t) - fit;
    sum += error * error;
  }
  return sum * 0.5;
}

void gradient(const double *c, double *dc, int n, int m) { __enzyme_autodiff(llsq, c, dc, n, m); }
