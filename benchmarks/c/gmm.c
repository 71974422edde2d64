/* Unnormalised log-likelihood of a Gaussian mixture; q[k] is a lower-triangular factor of the precision. */

#include <math.h>

extern int enzyme_const;
void __enzyme_autodiff(void *, ...);

static double gmm(const double *alpha, const double *mu, const double *q,
                  const double *x, int parts, int points, int d) {
  double total = 0;
  for (int n = 0; n < points; n++) {
    double score[parts], top = -1e300, sum = 0;
    for (int k = 0; k < parts; k++) {
      double norm = 0;
      for (int i = 0; i < d; i++) {
        double z = 0;
        for (int j = 0; j <= i; j++) z += q[(k * d + i) * d + j] * (x[n * d + j] - mu[k * d + j]);
        norm += z * z;
      }
      score[k] = alpha[k] - norm * 0.5;
      top = fmax(top, score[k]);
    }
    for (int k = 0; k < parts; k++) sum += exp(score[k] - top);
    total += log(sum) + top;
  }
  return total;
}

void gradient(const double *alpha, double *dalpha, const double *mu, double *dmu, const double *q, double *dq,
              const double *x, int parts, int points, int d) {
  __enzyme_autodiff(gmm, alpha, dalpha, mu, dmu, q, dq, enzyme_const, x, parts, points, d);
}
