/* Library functions that are differentiated through these plain definitions, as those of `blas.c` are. */

#define COMPLEX(REAL, F, LETTER) \
  REAL _Complex __mul##LETTER##c3(REAL a, REAL b, REAL c, REAL d) { \
    return __builtin_complex(a * c - b * d, a * d + b * c); \
  } \
  /* Smith's way, which does not square the divisor. */ \
  REAL _Complex __div##LETTER##c3(REAL a, REAL b, REAL c, REAL d) { \
    if (__builtin_fabs##F(c) < __builtin_fabs##F(d)) { \
      REAL ratio = c / d, size = c * ratio + d; \
      return __builtin_complex((a * ratio + b) / size, (b * ratio - a) / size); \
    } \
    REAL ratio = d / c, size = d * ratio + c; \
    return __builtin_complex((a + b * ratio) / size, (b - a * ratio) / size); \
  } \
  REAL cabs##F(REAL _Complex z) { return __builtin_hypot##F(__real__ z, __imag__ z); } \
  REAL carg##F(REAL _Complex z) { return __builtin_atan2##F(__imag__ z, __real__ z); } \
  REAL _Complex clog##F(REAL _Complex z) { return __builtin_complex(__builtin_log##F(cabs##F(z)), carg##F(z)); } \
  REAL _Complex cexp##F(REAL _Complex z) { \
    REAL size = __builtin_exp##F(__real__ z); \
    return __builtin_complex(size * __builtin_cos##F(__imag__ z), size * __builtin_sin##F(__imag__ z)); \
  }

COMPLEX(double, , d)
COMPLEX(float, f, s)

void *aligned_alloc(__SIZE_TYPE__, __SIZE_TYPE__);

int posix_memalign(void **block, __SIZE_TYPE__ alignment, __SIZE_TYPE__ size) {
  enum { NO_MEMORY = 12 };
  *block = aligned_alloc(alignment, (size + alignment - 1) / alignment * alignment);
  return *block ? 0 : NO_MEMORY;
}
