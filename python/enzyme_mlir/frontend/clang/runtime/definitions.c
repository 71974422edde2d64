/* Library functions that are differentiated through these plain definitions, as those of `blas.c` are.

   The complex ones treat infinities and zeros as Annex G of the C standard says, and overflow only if they must. */

#ifndef REAL

void *aligned_alloc(__SIZE_TYPE__, __SIZE_TYPE__);

int posix_memalign(void **result, __SIZE_TYPE__ alignment, __SIZE_TYPE__ size) {
  enum { NO_MEMORY = 12, INVALID = 22 };
  if (alignment < sizeof(void *) || alignment & (alignment - 1)) return INVALID;
  void *block = aligned_alloc(alignment, size);
  if (!block) return NO_MEMORY;
  *result = block;
  return 0;
}

#define MATH(name) F(__builtin_##name)
#define RE(z) __real__(z)
#define IM(z) __imag__(z)
#define isinf __builtin_isinf
#define isnan __builtin_isnan
#define isfinite __builtin_isfinite

#define REAL float
#define F(name) name##f
#define COMPILERS(name) __##name##sc3
#define LARGEST __FLT_MAX__
#include __FILE_NAME__

#define REAL double
#define F(name) name
#define COMPILERS(name) __##name##dc3
#define LARGEST __DBL_MAX__
#include __FILE_NAME__

#define REAL long double
#define F(name) name##l
#define COMPILERS(name) __##name##xc3
#define LARGEST __LDBL_MAX__
#include __FILE_NAME__

#else

static REAL _Complex F(pair)(REAL real, REAL imaginary) { return __builtin_complex(real, imaginary); }

/* For a part of an infinite number: which way it points. */
static REAL F(direction)(REAL x) { return MATH(copysign)(isinf(x) ? 1 : 0, x); }

static REAL F(number_or_zero)(REAL x) { return isnan(x) ? 0 : x; }

/* Halving such a number loses nothing, and then a sum or a norm of its parts cannot overflow. */
static int F(is_huge)(REAL a, REAL b) { return MATH(fabs)(a) > LARGEST / 2 || MATH(fabs)(b) > LARGEST / 2; }

REAL _Complex COMPILERS(mul)(REAL a, REAL b, REAL c, REAL d) {
  REAL real = a * c - b * d, imaginary = a * d + b * c;
  int left = isinf(a) || isinf(b), right = isinf(c) || isinf(d);
  int overflows = isinf(a * c) || isinf(b * d) || isinf(a * d) || isinf(b * c);
  if (!isnan(real) || !isnan(imaginary) || !(left || right || overflows)) return F(pair)(real, imaginary);
  a = left ? F(direction)(a) : F(number_or_zero)(a), b = left ? F(direction)(b) : F(number_or_zero)(b);
  c = right ? F(direction)(c) : F(number_or_zero)(c), d = right ? F(direction)(d) : F(number_or_zero)(d);
  return F(pair)(MATH(inf)() * (a * c - b * d), MATH(inf)() * (a * d + b * c));
}

/* Smith's way, which does not square the divisor. */
REAL _Complex COMPILERS(div)(REAL a, REAL b, REAL c, REAL d) {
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

REAL F(cabs)(REAL _Complex z) { return MATH(hypot)(RE(z), IM(z)); }

REAL F(carg)(REAL _Complex z) { return MATH(atan2)(IM(z), RE(z)); }

REAL _Complex F(clog)(REAL _Complex z) {
  REAL scale = F(is_huge)(RE(z), IM(z)) ? 2 : 1, log_of_scale = (scale - 1) * MATH(log)(2);
  return F(pair)(MATH(log)(MATH(hypot)(RE(z) / scale, IM(z) / scale)) + log_of_scale, F(carg)(z));
}

REAL _Complex F(cexp)(REAL _Complex z) {
  REAL x = RE(z), y = IM(z);
  if (isinf(x) && !isfinite(y)) return x < 0 ? F(pair)(0, 0) : F(pair)(x, y - y);
  /* The size may overflow where its parts do not. It is then applied in thirds. */
  int is_large = x > MATH(log)(LARGEST / 2);
  REAL size = MATH(exp)(is_large ? x / 3 : x), rest = is_large ? size : 1;
  if (y == 0 && !isfinite(size)) return F(pair)(size, y);
  return F(pair)(size * MATH(cos)(y) * rest * rest, size * MATH(sin)(y) * rest * rest);
}

#undef REAL
#undef F
#undef COMPILERS
#undef LARGEST

#endif
