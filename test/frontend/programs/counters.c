/* A loop runs as often inside a derivative as outside it, whatever it counts with. */

#include <enzyme.h>
#include <limits.h>
#include <setjmp.h>
#include <stdint.h>

#include "check.h"

/* The function is linear, so its slope is its value at 1. The sum depends on each counter, and on their order. */
#define LOOP(name, T, head) \
  static double name(double t, T start, T end) { \
    double sum = 0; \
    T i = start; \
    head sum = sum / 2 + t * (1 + (uint64_t)i % 7); \
    return sum + t * ((uint64_t)i % 5); \
  }
#define SAME(f, T, start, end) \
  EQUAL(__enzyme_autodiff(f, 1.0, (T)(start), (T)(end)), f(1, start, end)), \
  EQUAL(__enzyme_fwddiff(f, 1.0, 1.0, (T)(start), (T)(end)), f(1, start, end))

#define TOP (1ul << 63)

LOOP(long_steps, uint64_t, for (i = 0; i < end; i += TOP / 4))
LOOP(wrapping_steps, uint64_t, for (; i < end; i += TOP / 4 * 3))
LOOP(over_the_middle, uint64_t, for (i = TOP - 2; i < end; i++))
LOOP(up, uint64_t, for (; i <= end; i += 3))
LOOP(down, uint64_t, for (; i > end; i--))
LOOP(until, uint64_t, for (; i != end; i++))
LOOP(past_zero, uint64_t, for (; i < end; i--))
LOOP(signed_up, int64_t, for (; i < end; i += 2))
LOOP(signed_long_steps, int64_t, for (; i < end; i += 1l << 61))
LOOP(signed_down, int64_t, for (; i >= end; i -= 1l << 61))
LOOP(unsigned_up, unsigned, for (; i < end; i++))
LOOP(unsigned_wrapping, unsigned, for (; i < end; i += 3u << 29))
LOOP(unsigned_until, unsigned, while (i-- != end))
LOOP(int_up, int, for (; i < end; i += 1 << 29))
LOOP(int_below_size, int, for (; i < (size_t)end; i++))
LOOP(byte_until, uint8_t, for (; i != end; i++))
LOOP(byte_wrapping, uint8_t, for (; i < end; i += 100))
LOOP(char_until, int8_t, for (; i != end; i--))
LOOP(short_up, uint16_t, for (; i < end; i++))

static double backwards(const double *x, int n) {
  double sum = 0;
  for (const double *p = x + n; p != x;) sum = 2 * sum + *--p;
  for (const double *p = x + n - 1; p > x; p -= 2) sum += 100 * p[-1];
  for (const double *low = x, *high = x + n - 1; low < high; low++, high--) sum += 1000 * *low * *high;
  return sum;
}

static double by_unsigned_index(const double *x, unsigned first) {
  double sum = 0;
  for (unsigned i = first; i != first + 4; i++) sum = 2 * sum + x[i - first] + x[(uint8_t)(i << 7) >> 7];
  return sum;
}

static double by_case(double t, int narrow, uint64_t wide) {
  switch (narrow) {
  case -1: t = sin(t); break;
  case INT_MIN: t = exp(t); break;
  case 3: t = log(t);
  }
  switch (wide) {
  case TOP: return atan(t);
  case 1ul << 32: return cos(t);
  case 0: return tanh(t);
  case -1ul: return sinh(t);
  }
  return t;
}

static jmp_buf outside;

static double endless(double t, size_t n) {
  for (size_t i = 0; i < n - 1; i++)
    if ((t *= 2) > 100) longjmp(outside, 1);
  return t;
}

int main(void) {
  SAME(long_steps, uint64_t, 0, TOP / 2 * 3), SAME(wrapping_steps, uint64_t, 0, TOP / 4 * 7);
  SAME(over_the_middle, uint64_t, 0, TOP + 3), SAME(over_the_middle, uint64_t, 0, 5);
  SAME(up, uint64_t, TOP - 5, TOP + 5), SAME(up, uint64_t, TOP + 5, 2), SAME(up, uint64_t, -20, -4);
  SAME(down, uint64_t, TOP + 2, TOP - 3), SAME(down, uint64_t, 1, TOP + 9), SAME(down, uint64_t, -1, -5);
  SAME(until, uint64_t, -3, 2), SAME(past_zero, uint64_t, 3, 4);
  SAME(signed_up, int64_t, LONG_MAX - 6, LONG_MAX), SAME(signed_up, int64_t, LONG_MAX, LONG_MIN + 9);
  SAME(signed_long_steps, int64_t, LONG_MIN, 1l << 62), SAME(signed_down, int64_t, LONG_MAX, -(1l << 62));
  SAME(unsigned_up, unsigned, INT_MAX - 2, INT_MAX + 3u), SAME(unsigned_up, unsigned, -4, -1);
  SAME(unsigned_wrapping, unsigned, 0, 7u << 29), SAME(unsigned_until, unsigned, 2, -3);
  SAME(int_up, int, INT_MIN, 1 << 30), SAME(int_below_size, int, -5, -2), SAME(int_below_size, int, -5, 2);
  SAME(byte_until, uint8_t, 250, 4), SAME(byte_wrapping, uint8_t, 0, 240), SAME(char_until, int8_t, -125, 125);
  SAME(short_up, uint16_t, 32765, 32771);

  double x[] = {1, 2, 3, 4}, dx[4] = {0}, dy[4] = {0};
  __enzyme_autodiff(backwards, x, dx, 4);
  EQUAL(dx[0], 4101), EQUAL(dx[1], 3002), EQUAL(dx[2], 2104), EQUAL(dx[3], 1008);
  __enzyme_autodiff(by_unsigned_index, x, dy, -2u);
  EQUAL(dy[0], 8 + 10), EQUAL(dy[1], 4 + 5), EQUAL(dy[2], 2), EQUAL(dy[3], 1);

  int narrow[] = {-1, INT_MIN, 3, 0, 0};
  uint64_t wide[] = {TOP, 1ul << 32, 0, -1, 1ul << 33};
  for (int k = 0; k < 5; k++) {
#define CHOSEN(t) by_case(t, narrow[k], wide[k])
    NEAR(__enzyme_autodiff(by_case, 0.5, narrow[k], wide[k]), SLOPE(CHOSEN, 0.5));
  }

  if (!setjmp(outside)) EQUAL(__enzyme_fwddiff(endless, 1.0, 1.0, (size_t)0), NAN);
  return report();
}
