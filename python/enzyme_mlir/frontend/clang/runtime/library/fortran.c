/* The functions of flang's run-time library that take and give numbers. Those on arrays are in flang/runtime. */

#ifndef REAL

#define KIND_f 4
#define KIND_ 8
#define KIND_l 10
#define PREFIX_f c
#define PREFIX_ z
#define PREFIX_l unused
#define PASTED(a, b, c, d) a##b##c##d
#define JOINED(...) PASTED(__VA_ARGS__)
#define FORTRAN(name, end) JOINED(_FortranA, name, F(KIND_), end)

#define GENERIC "fortran.c"
#include "precisions.h"

#else

REAL FORTRAN(ModReal, )(REAL x, REAL period, const char *file, int line) { return MATH(fmod)(x, period); }

REAL FORTRAN(ModuloReal, )(REAL x, REAL period, const char *file, int line) {
  REAL rest = MATH(fmod)(x, period);
  return rest != 0 && (rest < 0) != (period < 0) ? rest + period : rest;
}

REAL FORTRAN(Scale, )(REAL x, long exponent) { return MATH(ldexp)(x, exponent); }

REAL FORTRAN(Fraction, )(REAL x) {
  int exponent;
  return MATH(frexp)(x, &exponent);
}

REAL FORTRAN(SetExponent, )(REAL x, long exponent) { return MATH(ldexp)(FORTRAN(Fraction, )(x), exponent); }

REAL FORTRAN(Nearest, )(REAL x, _Bool upwards) { return MATH(nextafter)(x, upwards ? LARGEST : -LARGEST); }

/* Far out, where the product would overflow, a continued fraction has converged. */
REAL FORTRAN(ErfcScaled, )(REAL x) {
  if (x < 5) return MATH(exp)(x * x) * MATH(erfc)(x);
  REAL fraction = x;
  for (int k = 40; k > 0; k--) fraction = x + k / (2 * fraction);
  return (REAL)0.564189583547756286948079451560772586L / fraction;
}

#define POWER(Type, name, Integer)                                      \
  Type name(Type x, Integer exponent) {                                 \
    Type power = 1;                                                     \
    for (Integer left = exponent; left; left /= 2) {                    \
      if (left % 2) power *= x;                                         \
      if (left / 2) x *= x;                                             \
    }                                                                   \
    return exponent < 0 ? 1 / power : power;                            \
  }
POWER(REAL, FORTRAN(FPow, i), int)
POWER(REAL, FORTRAN(FPow, k), long)
POWER(_Complex REAL, JOINED(_FortranA, F(PREFIX_), pow, i), int)
POWER(_Complex REAL, JOINED(_FortranA, F(PREFIX_), pow, k), long)

#endif
