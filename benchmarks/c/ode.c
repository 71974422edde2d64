/* A damped pendulum, stepped n times; p is (stiffness, damping, first angle). */

#include <math.h>

void __enzyme_autodiff(void *, ...);

static double ode(const double *p, int n) {
  double stiffness = p[0], damping = p[1], x = p[2], v = 0, loss = 0;
  for (int t = 0; t < n; t++) {
    v -= (stiffness * sin(x) + damping * v) * 1e-3;
    x += v * 1e-3;
    loss += x * x;
  }
  return loss;
}

void gradient(const double *p, double *dp, int n) { __enzyme_autodiff(ode, p, dp, n); }
