/* Softened pair potential of unit masses; its gradient is the forces. */

#include <math.h>

void __enzyme_autodiff(void *, ...);

static double nbody(const double *x, const double *y, const double *z, int n) {
  double total = 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < i; j++) {
      double dx = x[i] - x[j], dy = y[i] - y[j], dz = z[i] - z[j];
      total += 1 / sqrt(dx * dx + 0.01 + dy * dy + dz * dz);
    }
  return total;
}

void gradient(const double *x, double *dx, const double *y, double *dy, const double *z, double *dz, int n) {
  __enzyme_autodiff(nbody, x, dx, y, dy, z, dz, n);
}
