/* Includes the file `GENERIC` for `float`, `double` and `long double`. `F(name)` adds the suffix of that precision. */

#define MATH(name) F(__builtin_##name)
#define isinf __builtin_isinf
#define isnan __builtin_isnan
#define isfinite __builtin_isfinite

/* `OWN(result, name, parameters)` starts a definition inside which `F(name)` is still the library's function. Such a
   call carries no derivative. */
#define SPELT(name) #name
#define OWN_NAME(name) "enzyme.own." SPELT(name)
#define OWN(result, name, ...)                                  \
  result F(name)(__VA_ARGS__);                                  \
  result F(own_##name)(__VA_ARGS__) __asm__(OWN_NAME(F(name))); \
  result F(own_##name)(__VA_ARGS__)

/* The argument, without its derivative. */
float constantf(float) __asm__("enzyme.constantf");
double constant(double) __asm__("enzyme.constant");
long double constantl(long double) __asm__("enzyme.constantl");

/* `value`, with the derivatives of `formula`, which must be finite. Subtracting zero keeps the sign of a zero. */
#define VARYING_AS(value, formula) ((value) - (F(constant)(formula) - (formula)))

#define REAL float
#define F(name) name##f
#define COMPILERS(name) __##name##sc3
#define LARGEST __FLT_MAX__
#define MANGLED "f"
#include GENERIC
#undef REAL
#undef F
#undef COMPILERS
#undef LARGEST
#undef MANGLED

#define REAL double
#define F(name) name
#define COMPILERS(name) __##name##dc3
#define LARGEST __DBL_MAX__
#define MANGLED "d"
#include GENERIC
#undef REAL
#undef F
#undef COMPILERS
#undef LARGEST
#undef MANGLED

#define REAL long double
#define F(name) name##l
#define COMPILERS(name) __##name##xc3
#define LARGEST __LDBL_MAX__
#define MANGLED "e"
#include GENERIC
#undef REAL
#undef F
#undef COMPILERS
#undef LARGEST
#undef MANGLED
