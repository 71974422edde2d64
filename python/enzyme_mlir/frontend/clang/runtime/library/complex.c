/* `<complex.h>`, and with it `std::complex`.

   Products and quotients treat infinities and zeros as Annex G of the C standard says, and overflow only if they must.

   Any other function takes its value from the library, and its derivatives from a formula. A formula may differ from
   the function by a constant, such as 2 pi i, so it need not know the branch cuts. Where the side of a cut decides a
   sign, the library's value tells which. */

#ifndef REAL

#define RE(z) __real__(z)
#define IM(z) __imag__(z)
#define COMPLEX REAL _Complex
#define GENERIC "complex.c"
#include "precisions.h"

#else

#pragma STDC CX_LIMITED_RANGE ON

static COMPLEX F(pair)(REAL real, REAL imaginary) { return __builtin_complex(real, imaginary); }

/* For a part of an infinite number: which way it points. */
static REAL F(direction)(REAL x) { return MATH(copysign)(isinf(x) ? 1 : 0, x); }

static REAL F(number_or_zero)(REAL x) { return isnan(x) ? 0 : x; }

/* Halving such a number loses nothing, and then a sum or a norm of its parts cannot overflow. */
static int F(is_huge)(REAL a, REAL b) { return MATH(fabs)(a) > LARGEST / 2 || MATH(fabs)(b) > LARGEST / 2; }

COMPLEX COMPILERS(mul)(REAL a, REAL b, REAL c, REAL d) {
  REAL real = a * c - b * d, imaginary = a * d + b * c;
  int left = isinf(a) || isinf(b), right = isinf(c) || isinf(d);
  int overflows = isinf(a * c) || isinf(b * d) || isinf(a * d) || isinf(b * c);
  if (!isnan(real) || !isnan(imaginary) || !(left || right || overflows)) return F(pair)(real, imaginary);
  a = left ? F(direction)(a) : F(number_or_zero)(a), b = left ? F(direction)(b) : F(number_or_zero)(b);
  c = right ? F(direction)(c) : F(number_or_zero)(c), d = right ? F(direction)(d) : F(number_or_zero)(d);
  return F(pair)(MATH(inf)() * (a * c - b * d), MATH(inf)() * (a * d + b * c));
}

/* Smith's way, which does not square the divisor. */
COMPLEX COMPILERS(div)(REAL a, REAL b, REAL c, REAL d) {
  if (c == 0 && d == 0) return F(pair)(MATH(copysign)(MATH(inf)(), c) * a, MATH(copysign)(MATH(inf)(), c) * b);
  if ((isinf(c) || isinf(d)) && isfinite(a) && isfinite(b)) {
    c = F(direction)(c), d = F(direction)(d);
    return F(pair)(0 * (a * c + b * d), 0 * (b * c - a * d));
  }
  REAL above = F(is_huge)(a, b) ? 2 : 1, below = F(is_huge)(c, d) ? 2 : 1, real, imaginary;
  a /= above, b /= above, c /= below, d /= below;
  if (MATH(fabs)(c) < MATH(fabs)(d)) {
    REAL ratio = c / d, size = c * ratio + d;
    real = (a * ratio + b) / size, imaginary = (b * ratio - a) / size;
  } else {
    REAL ratio = d / c, size = d * ratio + c;
    real = (a + b * ratio) / size, imaginary = (b - a * ratio) / size;
  }
  if (isnan(real) && isnan(imaginary) && (isinf(a) || isinf(b)) && isfinite(c) && isfinite(d)) {
    a = F(direction)(a), b = F(direction)(b);
    return F(pair)(MATH(inf)() * (a * c + b * d), MATH(inf)() * (b * c - a * d));
  }
  return F(pair)(real * (above / below), imaginary * (above / below));
}

REAL F(creal)(COMPLEX z) { return RE(z); }
REAL F(cimag)(COMPLEX z) { return IM(z); }
REAL F(cabs)(COMPLEX z) { return MATH(hypot)(RE(z), IM(z)); }
REAL F(carg)(COMPLEX z) { return MATH(atan2)(IM(z), RE(z)); }
COMPLEX F(conj)(COMPLEX z) { return F(pair)(RE(z), -IM(z)); }

COMPLEX F(cproj)(COMPLEX z) {
  return isinf(RE(z)) || isinf(IM(z)) ? F(pair)(MATH(inf)(), MATH(copysign)(0, IM(z))) : z;
}

/* The formulas. */

static COMPLEX F(times_i)(COMPLEX z) { return F(pair)(-IM(z), RE(z)); }

static COMPLEX F(over_i)(COMPLEX z) { return F(pair)(IM(z), -RE(z)); }

static COMPLEX F(logarithm)(COMPLEX z) {
  REAL scale = F(is_huge)(RE(z), IM(z)) ? 2 : 1, log_of_scale = (scale - 1) * MATH(log)(2);
  return F(pair)(MATH(log)(MATH(hypot)(RE(z) / scale, IM(z) / scale)) + log_of_scale, F(carg)(z));
}

/* The size may overflow where its parts do not. It is then applied in thirds. */
static COMPLEX F(exponential)(COMPLEX z) {
  int is_large = RE(z) > MATH(log)(LARGEST / 2);
  REAL size = MATH(exp)(is_large ? RE(z) / 3 : RE(z)), rest = is_large ? size : 1;
  return F(pair)(size * MATH(cos)(IM(z)) * rest * rest, size * MATH(sin)(IM(z)) * rest * rest);
}

/* One of the two roots. It is smooth across both axes. */
static COMPLEX F(root)(COMPLEX z) {
  int is_left = RE(z) < 0;
  REAL larger = MATH(sqrt)(F(cabs)(z) / 2 + (is_left ? -RE(z) : RE(z)) / 2), smaller = IM(z) / (2 * larger);
  return is_left ? F(pair)(smaller, larger) : F(pair)(larger, smaller);
}

/* `z` or `-z`, whichever points more nearly that `way`. */
static COMPLEX F(towards)(COMPLEX way, COMPLEX z) { return RE(z) * RE(way) + IM(z) * IM(way) < 0 ? -z : z; }

static COMPLEX F(hyperbolic_sine)(COMPLEX z) {
  return F(pair)(MATH(sinh)(RE(z)) * MATH(cos)(IM(z)), MATH(cosh)(RE(z)) * MATH(sin)(IM(z)));
}

static COMPLEX F(hyperbolic_cosine)(COMPLEX z) {
  return F(pair)(MATH(cosh)(RE(z)) * MATH(cos)(IM(z)), MATH(sinh)(RE(z)) * MATH(sin)(IM(z)));
}

/* Its distance from 1 or -1, which neither overflows nor cancels. */
static COMPLEX F(hyperbolic_tangent)(COMPLEX z) {
  REAL factor = RE(z) < 0 ? 2 : -2;
  COMPLEX small = F(exponential)(factor * z);
  return factor * small / (1 + small);
}

/* log(z + r), where r * r = z * z - unit * unit. The product of z + r and z - r is constant, so take the larger. */
static COMPLEX F(area)(COMPLEX z, COMPLEX unit, COMPLEX way_of_r) {
  COMPLEX r = F(towards)(way_of_r, F(root)(z + unit) * F(root)(z - unit));
  return F(cabs)(z + r) < F(cabs)(z - r) ? -F(logarithm)(z - r) : F(logarithm)(z + r);
}

/* Near the `w` whose sinh is `z`. There r is cosh w. */
static COMPLEX F(area_sine)(COMPLEX z, COMPLEX w) {
  return F(area)(z, F(pair)(0, 1), F(pair)(MATH(cos)(IM(w)), MATH(tanh)(RE(w)) * MATH(sin)(IM(w))));
}

/* Near the `w` whose cosh is `z`. There r is sinh w. */
static COMPLEX F(area_cosine)(COMPLEX z, COMPLEX w) {
  return F(area)(z, 1, F(pair)(MATH(tanh)(RE(w)) * MATH(cos)(IM(w)), MATH(sin)(IM(w))));
}

/* Far from zero the derivatives of the two logarithms would cancel. The reciprocal gives the same ones. */
static COMPLEX F(area_tangent)(COMPLEX z) {
  if (F(cabs)(z) > 2) z = COMPILERS(div)(1, 0, RE(z), IM(z));
  return (F(logarithm)(1 + z) - F(logarithm)(1 - z)) / 2;
}

/* Zero has no logarithm. Its low whole powers are products, and its other powers above the first are flat. */
static COMPLEX F(power)(COMPLEX z, COMPLEX exponent) {
  if (z != 0) return F(exponential)(exponent * F(logarithm)(z));
  COMPLEX product = 1;
  for (int whole = 0; whole < 8; whole++, product *= z)
    if (exponent == whole) return product;
  return RE(exponent) > 1 ? 0 : MATH(nan)("");
}

/* The functions. */

/* Where the formula fails, so does the derivative: that of `cbrt` at zero is a NaN. */
static REAL F(joined_part)(REAL value, REAL formula, COMPLEX z) {
  if (isfinite(formula)) return VARYING_AS(value, formula);
  if (formula == value) return formula;
  REAL zero = F(constant)(RE(z)) - RE(z) + (F(constant)(IM(z)) - IM(z));
  return zero == 0 ? value - MATH(cbrt)(zero) : value;
}

static COMPLEX F(joined)(COMPLEX value, COMPLEX formula, COMPLEX z) {
  return F(pair)(F(joined_part)(RE(value), RE(formula), z), F(joined_part)(IM(value), IM(formula), z));
}

#define FUNCTION(name, formula)          \
  OWN(COMPLEX, name, COMPLEX z) {        \
    COMPLEX value = F(name)(z);          \
    return F(joined)(value, formula, z); \
  }

FUNCTION(cexp, F(exponential)(z))
FUNCTION(clog, F(logarithm)(z))
FUNCTION(clog10, F(logarithm)(z) / MATH(log)(10))
FUNCTION(csqrt, z == 0 ? 0 : F(towards)(value, F(root)(z))) /* Like `sqrt`, it counts as flat at zero. */
FUNCTION(csinh, F(hyperbolic_sine)(z))
FUNCTION(ccosh, F(hyperbolic_cosine)(z))
FUNCTION(ctanh, F(hyperbolic_tangent)(z))
FUNCTION(casinh, F(area_sine)(z, value))
FUNCTION(cacosh, F(area_cosine)(z, value))
FUNCTION(catanh, F(area_tangent)(z))
FUNCTION(csin, F(over_i)(F(hyperbolic_sine)(F(times_i)(z))))
FUNCTION(ccos, F(hyperbolic_cosine)(F(times_i)(z)))
FUNCTION(ctan, F(over_i)(F(hyperbolic_tangent)(F(times_i)(z))))
FUNCTION(casin, F(over_i)(F(area_sine)(F(times_i)(z), F(times_i)(value))))
FUNCTION(cacos, F(over_i)(F(area_cosine)(z, F(times_i)(value))))
FUNCTION(catan, F(over_i)(F(area_tangent)(F(times_i)(z))))

OWN(COMPLEX, cpow, COMPLEX z, COMPLEX exponent) { return F(joined)(F(cpow)(z, exponent), F(power)(z, exponent), z); }

#endif
