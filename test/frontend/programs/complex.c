// The values of <complex.h> are the library's, and the derivatives are those of the side of a cut that it takes.

#define _GNU_SOURCE
#include <complex.h>
#include <enzyme.h>
#include <string.h>

#include "check.h"

#define PAIR(x, y) __builtin_complex((double)(x), (double)(y))

typedef double complex Complex;
typedef struct { double value, tangent; } Dual;
Dual __enzyme_fwddiff_dual(void *, ...);

static Complex to_power(Complex z) { return cpow(z, PAIR(1.5, -0.5)); }
static Complex as_power(Complex z) { return cpow(PAIR(-2, 0.5), z); }
static Complex in_floats(Complex z) { return csqrtf(z) * conjf(z); }
static Complex in_long_doubles(Complex z) { return cacosl(z); }

static Complex (*const FUNCTIONS[])(Complex) = {cexp, clog,  clog10, csqrt,  csinh,    ccosh,    ctanh,
                                                casinh, cacosh, catanh, csin,   ccos,     ctan,     casin,
                                                cacos,  catan,  cproj,  to_power, as_power, in_long_doubles};
enum { COUNT = sizeof FUNCTIONS / sizeof *FUNCTIONS };

static double part(double x, double y, int function, int is_imaginary) {
  Complex w = FUNCTIONS[function](PAIR(x, y));
  return is_imaginary ? cimag(w) : creal(w);
}

static void test_at(double x, double y) {
  // A step along an axis stays on the same side of a cut.
  double h = 1e-6, dx = x == 0 ? 0 : h, dy = x == 0 ? h : 0;
  for (int f = 0; f < COUNT; f++) {
    Complex after = FUNCTIONS[f](PAIR(dx ? x + dx : x, dy ? y + dy : y));
    Complex before = FUNCTIONS[f](PAIR(dx ? x - dx : x, dy ? y - dy : y));
    Complex slope = (after - before) / (2 * PAIR(dx, dy));
    for (int k = 0; k < 2; k++) {
      double value = part(x, y, f, k);
      Dual along_x = __enzyme_fwddiff_dual(part, enzyme_primal_return, x, 1.0, y, 0.0, f, k);
      EQUAL(memcmp(&along_x.value, &value, sizeof value), 0);
      NEAR(along_x.tangent, k ? cimag(slope) : creal(slope));
      NEAR(__enzyme_autodiff(part, enzyme_const, x, y, f, k), k ? creal(slope) : -cimag(slope));
    }
  }
}

static double rounded(double x) { return cimag(in_floats(PAIR(x, 1))); }
static double exact(double x) { return cimag(csqrt(PAIR(x, 1)) * PAIR(x, -1)); }
static double below_cut(double x) { return cimag(csqrt(PAIR(x, -0.0))); }
static double slope_below_cut(double x) { return __enzyme_autodiff(below_cut, x); }
static double power_of_zero(double x) { return creal(cpow(x, 1) + cpow(x, 2) + cpow(x, 2.5)); }

int main(void) {
  double points[][2] = {{0.3, 0.4}, {-1.7, 0.6}, {-2.5, -3}, {0.5, 0}, {2, 0}, {-2, 0}, {0, 2}, {0, -0.5}};
  for (int k = 0; k < 8; k++) {
    double x = points[k][0], y = points[k][1];
    test_at(x, y);
    test_at(x == 0 ? -0.0 : x, -y);
  }
  NEAR(__enzyme_autodiff(rounded, 0.7), SLOPE(exact, 0.7));
  EQUAL(__enzyme_autodiff(slope_below_cut, -4.0), 1.0 / 32);
  EQUAL(__enzyme_autodiff(power_of_zero, 0.0), 1);
  return report();
}
