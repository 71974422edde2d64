/* Log-sum-exp, shifted by the maximum. */

#include <math.h>

void __enzyme_autodiff(void *, ...);

static double lse(const double *x, int n) {
  double top = x[0], sum = 0;
  for (int i = 1; i < n; i++) top = fmax(top, x[i]);
  for (int i = 0; i < n; i++) sum += exp(x[i] - top);
  return log(sum) + top;
}

void gradient(const double *x, double *dx, int n) { __enzyme_autodiff(lse, x, dx, n); }
