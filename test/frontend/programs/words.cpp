// Floats that travel in integers, pointers that are aligned through one, and choices between addresses.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "check.h"

#define APART static __attribute__((noinline))

extern int enzyme_const;
double __enzyme_autodiff(void *, ...), __enzyme_fwddiff(void *, ...);

static volatile int two = 2;

union Bits { double real; uint64_t word; };
struct Tally { float sum; int count; };

APART uint64_t boxed(double real) { uint64_t word; return memcpy(&word, &real, 8), word; }
APART double unboxed(uint64_t word) { double real; return memcpy(&real, &word, 8), real; }
APART uint32_t boxed_float(float real) { uint32_t word; return memcpy(&word, &real, 4), word; }
APART Bits squared(Bits bits) { return {bits.real * bits.real}; }
APART Tally counted(Tally tally) { return {tally.sum * tally.sum, tally.count + 1}; }

static double through_calls(double x) { return unboxed(boxed(x * x)) * x; }
static double by_value(double x) { return squared({x}).real * x; }
static double beside_an_integer(double x) { Tally tally = counted({(float)x, 0}); return tally.sum * tally.count * x; }

static double as_a_float(double x) {
  uint32_t word = boxed_float(x * x);
  float real;
  return memcpy(&real, &word, 4), real * x;
}

static double round_a_loop(double x) {
  uint64_t word = 0x3ff0000000000000;
  for (int i = 0; i <= two; i++) word = word >> 63 ? 0 : boxed(unboxed(word) * x);
  return unboxed(word);
}

static double on_a_stack(double x) {
  uint64_t stack[3];
  for (int i = 0; i <= two; i++) stack[i] = boxed(i ? x * unboxed(stack[i - 1]) : x);
  return unboxed(stack[two]);
}

APART double cubed_in(double *cells, double x) {
  for (int i = 0; i <= two; i++) cells[i] = i ? x * cells[i - 1] : x;
  return cells[two];
}

static double masked(double x) {
  char room[24 + 63];
  return cubed_in((double *)(((uintptr_t)room + 63) & ~(uintptr_t)63), x);
}

static double with_its_start_kept(double x) {
  size_t alignment = 32 * two;
  void *start = malloc(24 + alignment + sizeof start);
  void **cells = (void **)(((uintptr_t)start + sizeof start + alignment - 1) & ~(alignment - 1));
  cells[-1] = start;
  double cube = cubed_in((double *)cells, x);
  return free(cells[-1]), cube;
}

static double by_division(double x) {
  double room[16];
  return cubed_in((double *)(((uintptr_t)room + 63) / 64 * 64), x);
}

static double by_the_library(double x) {
  double room[16];
  void *start = room;
  size_t space = sizeof room;
  return cubed_in((double *)std::align(64, 24, start, space), x);
}

static void clamp(double *x, const double *lower, const double *upper, int n) {
  for (int i = 0; i < n; i++) x[i] = x[i] * std::min(std::max(x[i], lower[i]), *upper);
}

#define IS_CUBE(f) EQUAL(__enzyme_autodiff((void *)f, 2.0), 12), EQUAL(__enzyme_fwddiff((void *)f, 2.0, 1.0), 12)

int main() {
  IS_CUBE(through_calls), IS_CUBE(by_value), IS_CUBE(beside_an_integer), IS_CUBE(as_a_float), IS_CUBE(round_a_loop);
  IS_CUBE(on_a_stack), IS_CUBE(masked), IS_CUBE(with_its_start_kept), IS_CUBE(by_division), IS_CUBE(by_the_library);
  static const double lower[] = {3, 1, 1}, upper = 5;
  double x[] = {2, 2, 7}, dx[] = {1, 1, 1};
  __enzyme_autodiff((void *)clamp, x, dx, enzyme_const, lower, enzyme_const, &upper, 3);
  EQUAL(dx[0], 3), EQUAL(dx[1], 4), EQUAL(dx[2], 5);
  return report();
}
