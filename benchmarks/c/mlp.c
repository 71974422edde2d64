/* Squared output of a two-layer network. */

#include <math.h>

enum { BATCH = 256, INPUTS = 128, HIDDEN = 256, OUTPUTS = 16 };

extern int enzyme_const;
void __enzyme_autodiff(void *, ...);

static double mlp(const double x[][INPUTS], const double w1[][HIDDEN],
                  const double w2[][OUTPUTS]) {
  double sum = 0;
  for (int n = 0; n < BATCH; n++) {
    double hidden[HIDDEN] = {0}, out[OUTPUTS] = {0};
    for (int i = 0; i < INPUTS; i++)
      for (int j = 0; j < HIDDEN; j++) hidden[j] += x[n][i] * w1[i][j];
    for (int j = 0; j < HIDDEN; j++) hidden[j] = tanh(hidden[j]);
    for (int j = 0; j < HIDDEN; j++)
      for (int k = 0; k < OUTPUTS; k++) out[k] += hidden[j] * w2[j][k];
    for (int k = 0; k < OUTPUTS; k++) sum += out[k] * out[k];
  }
  return sum;
}

void gradient(const double *x, const double *w1, double *dw1, const double *w2, double *dw2) {
  __enzyme_autodiff(mlp, enzyme_const, x, w1, dw1, w2, dw2);
}
