// The special functions of C++, at points where their headers return a constant.

#include <cmath>
#include <enzyme.h>

#include "check.h"

static double bessel(double x) { return std::cyl_bessel_j(1, x) + std::cyl_bessel_j(0, x); }
static double legendre(double x) { return std::legendre(4, x); }
static double laguerre(double x) { return std::laguerre(3, x) + std::assoc_laguerre(3, 2, x); }
static double harmonic(double x) { return std::sph_legendre(2, 1, x); }

#define SLOPE_OF(f, x) __enzyme_fwddiff<double>((void *)(f), x, 1.0)

int main() {
  EQUAL(SLOPE_OF(bessel, 0.0), 0.5);
  NEAR(SLOPE_OF(bessel, 0.7), SLOPE(bessel, 0.7));
  EQUAL(SLOPE_OF(legendre, -1.0), -10);
  EQUAL(SLOPE_OF(laguerre, 0.0), -13);
  EQUAL(SLOPE_OF(harmonic, 0.0), -std::sqrt(15 / (8 * M_PI)));
  EQUAL(SLOPE_OF(+[](double x) { return std::cyl_bessel_i(1, x) + std::sph_bessel(1, x); }, 0.0), 5.0 / 6);
  NEAR(SLOPE_OF(+[](double s) { return std::riemann_zeta(s); }, -2.0), -0.0304484570583933);
  return report();
}
