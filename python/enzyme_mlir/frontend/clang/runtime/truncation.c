/* Rounding a double to a narrower format, with ties to even: see `truncation.py`. */

typedef unsigned long long Bits;

double __enzyme_ignore_derivatives_to_cut(double);
double cut(double x, int exponent, int fraction) __asm__("enzyme.cut");

#define AS(type, value) __builtin_bit_cast(type, value)
#define POWER_OF_TWO(n) AS(double, (Bits)(1023 + (n)) << 52)

double cut(double x, int exponent, int fraction) {
  double plain = __enzyme_ignore_derivatives_to_cut(x), size = __builtin_fabs(plain), rounded;
  int dropped = 52 - fraction, highest = (1 << (exponent - 1)) - 1;
  if (size < POWER_OF_TWO(1 - highest) && dropped) { /* A subnormal: the sum has just the digits that it keeps. */
    double shift = POWER_OF_TWO(1 - highest + dropped);
    rounded = size + shift - shift;
  } else {
    Bits bits = AS(Bits, size), mask = ((Bits)1 << dropped) - 1;
    rounded = AS(double, (bits + (mask >> 1) + (bits >> dropped & mask & 1)) & ~mask);
  }
  if (rounded / 2 >= POWER_OF_TWO(highest)) rounded = __builtin_inf();
  /* The difference is exact, and as a constant it leaves the derivative alone. */
  return rounded == size ? x : x + (__builtin_copysign(rounded, plain) - plain);
}
