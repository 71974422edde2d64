/* The special functions of C++. Their headers return a constant at some points, such as 0 for J1(0), where the slope is
   not zero. There these take the derivatives from a formula. Everywhere else they call the header's function. */

#ifndef REAL

#define GENERIC "special.c"
#include "precisions.h"

#else

#define SYMBOL(name, parameters) "_ZNSt8__detail" name "I" MANGLED "EET_" parameters
#define AMENDED(function, name, parameters, ...)                                       \
  REAL F(function)(__VA_ARGS__) __asm__(SYMBOL(name, parameters));                     \
  REAL F(own_##function)(__VA_ARGS__) __asm__("enzyme.own." SYMBOL(name, parameters)); \
  REAL F(own_##function)(__VA_ARGS__)

/* The first terms of the sum over k of u^k / (k! (a + 1) ... (a + k)). */
static REAL F(series)(REAL a, REAL u) { return 1 + u / (a + 1) * (1 + u / (2 * (a + 2)) * (1 + u / (3 * (a + 3)))); }

/* Near zero. The `sign` is -1 for J, and 1 for I. */
static REAL F(cylindrical)(REAL order, REAL x, REAL sign) {
  order = F(constant)(order);
  return MATH(pow)(x / 2, order) / MATH(tgamma)(order + 1) * F(series)(order, sign * x * x / 4);
}

AMENDED(bessel_j, "14__cyl_bessel_j", "S1_S1_", REAL order, REAL x) {
  return x == 0 && order >= 0 ? F(cylindrical)(order, x, -1) : F(bessel_j)(order, x);
}

AMENDED(bessel_i, "14__cyl_bessel_i", "S1_S1_", REAL order, REAL x) {
  return x == 0 && order >= 0 ? F(cylindrical)(order, x, 1) : F(bessel_i)(order, x);
}

AMENDED(spherical_bessel, "12__sph_bessel", "jS1_", unsigned order, REAL x) {
  if (x != 0) return F(spherical_bessel)(order, x);
  REAL value = F(series)(order + (REAL)0.5, -x * x / 4);
  for (unsigned k = 1; k <= order; k++) value *= x / (2 * k + 1);
  return value;
}

static REAL F(laguerre_by_recurrence)(unsigned n, REAL m, REAL x) {
  REAL value = 1, before = 0;
  for (unsigned k = 0; k < n; k++) {
    REAL next = ((2 * k + 1 + m - x) * value - (k + m) * before) / (k + 1);
    before = value, value = next;
  }
  return value;
}

AMENDED(laguerre, "10__laguerre", "jS1_", unsigned n, REAL x) {
  return x == 0 ? F(laguerre_by_recurrence)(n, 0, x) : F(laguerre)(n, x);
}

AMENDED(associated_laguerre, "16__assoc_laguerre", "jjS1_", unsigned n, unsigned m, REAL x) {
  return x == 0 ? F(laguerre_by_recurrence)(n, m, x) : F(associated_laguerre)(n, m, x);
}

/* The `m`th derivative of a Legendre polynomial. */
static REAL F(legendre_by_recurrence)(unsigned degree, unsigned m, REAL x) {
  REAL value = 1, before = 0;
  for (unsigned k = 1; k <= m; k++) value *= 2 * k - 1;
  for (unsigned k = m + 1; k <= degree; k++) {
    REAL next = ((2 * k - 1) * x * value - (k + m - 1) * before) / (k - m);
    before = value, value = next;
  }
  return value;
}

AMENDED(legendre, "17__poly_legendre_p", "jS1_", unsigned degree, REAL x) {
  return x == 1 || x == -1 ? F(legendre_by_recurrence)(degree, 0, x) : F(legendre)(degree, x);
}

#define PI ((REAL)3.14159265358979323846264338327950288L)

AMENDED(harmonic, "14__sph_legendre", "jjS1_", unsigned degree, unsigned m, REAL angle) {
  REAL x = MATH(cos)(angle);
  if (m == 0 || m > degree || (x != 1 && x != -1)) return F(harmonic)(degree, m, angle);
  REAL sine = MATH(sin)(angle), factor = sine < 0 ? sine : -sine;
  REAL formula = MATH(sqrt)((2 * degree + 1) / (4 * PI)) * F(legendre_by_recurrence)(degree, m, x);
  for (unsigned k = 1; k <= m; k++) formula *= factor / MATH(sqrt)((REAL)(degree + k) * (degree - k + 1));
  return isfinite(formula) ? VARYING_AS(0, formula) : 0;
}

/* At the trivial zeros, by the functional equation. */
AMENDED(zeta, "14__riemann_zeta", "S1_", REAL s) {
  int is_zero = s < 0 && MATH(fmod)(s, 2) == 0;
  REAL value = F(zeta)(is_zero ? 1 - s : s);
  if (!is_zero) return value;
  REAL formula = MATH(pow)(2 * PI, s) / PI * MATH(sin)(PI * s / 2) * MATH(tgamma)(1 - s) * value;
  return isfinite(formula) ? VARYING_AS(0, formula) : formula;
}

#endif
