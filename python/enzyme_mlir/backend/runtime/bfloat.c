/* Rounding to bf16. LLVM calls these two functions, and libgcc has them only from version 13.

   The calls appear only during code generation. `used` keeps the optimiser from deleting the functions before then. */

#include <stdint.h>

/* To nearest, with ties to even. A bf16 is the upper half of a float. */
[[gnu::used, gnu::noinline]] __bf16 __truncsfbf2(float number) {
  constexpr uint32_t QUIET = 0x40, JUST_UNDER_HALF = 0x7FFF;
  uint32_t bits = __builtin_bit_cast(uint32_t, number);
  uint32_t upper = bits >> 16, is_odd = upper & 1;
  uint16_t rounded = __builtin_isnan(number) ? upper | QUIET : (bits + JUST_UNDER_HALF + is_odd) >> 16;
  return __builtin_bit_cast(__bf16, rounded);
}

/* Rounding twice is harmless if the first rounding is to odd: towards zero, with the last bit set if any was lost. */
[[gnu::used, gnu::noinline]] __bf16 __truncdfbf2(double number) {
  float nearest = number;
  bool has_grown = __builtin_fabs(nearest) > __builtin_fabs(number);
  bool is_inexact = __builtin_islessgreater((double)nearest, number);
  uint32_t towards_zero = __builtin_bit_cast(uint32_t, nearest) - has_grown;
  return __truncsfbf2(__builtin_bit_cast(float, towards_zero | is_inexact));
}
