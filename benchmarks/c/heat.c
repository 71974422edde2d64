/* n explicit steps of the heat equation with conductivity k and fixed ends; the energy left. */

enum { CELLS = 2048 };

void __enzyme_autodiff(void *, ...);

static double heat(const double *start, const double *k, int n) {
  double u[CELLS], next[CELLS], energy = 0;
  for (int i = 0; i < CELLS; i++) u[i] = start[i];
  for (int t = 0; t < n; t++) {
    for (int i = 1; i < CELLS - 1; i++) next[i] = u[i] + k[i] * (u[i - 1] + u[i + 1] - u[i] * 2);
    for (int i = 1; i < CELLS - 1; i++) u[i] = next[i];
  }
  for (int i = 0; i < CELLS; i++) energy += u[i] * u[i];
  return energy;
}

void gradient(const double *start, double *dstart, const double *k, double *dk, int n) {
  __enzyme_autodiff(heat, start, dstart, k, dk, n);
}
