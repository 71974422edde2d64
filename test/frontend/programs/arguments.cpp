// Arguments reach the function as a call of it would pass them. `test_signatures.py` has many more structs.

#include <enzyme.h>

#include <complex>
#include <cstdint>

#include "check.h"

struct Span { double *cells; long count; };
struct Tally { float weight; int count; };
struct Scaled { double *cells, factor; };
struct Square { double operator()(double x) const { return x * x; } };
struct Taped { void *tape; Tally value; };

extern "C" {
double __enzyme_autodiff_any(void *, ...), __enzyme_fwddiff_any(void *, ...);
Scaled __enzyme_autodiff_scaled(void *, ...);
}

static double times(double x, size_t n) { return x * n; }
static double signed_times(double x, long n) { return x * n; }
static double narrow_times(double x, unsigned char n) { return x * n; }
static double huge_times(double x, __int128 n) {
  switch (n) {
  case (__int128)1 << 100: return sin(x);
  case -1: return exp(x);
  case 7: return log(x);
  }
  return x * (double)n;
}

static void integers(unsigned large, int negative, unsigned char byte, signed char small) {
  EQUAL(__enzyme_autodiff_any((void *)times, 1.0, large), 3e9);
  EQUAL(__enzyme_autodiff_any((void *)times, 1.0, 3000000000u), 3e9);
  EQUAL(__enzyme_autodiff_any((void *)signed_times, 1.0, large + 1), 3e9 + 1);
  EQUAL(__enzyme_autodiff_any((void *)signed_times, 1.0, negative), -5);
  EQUAL(__enzyme_autodiff_any((void *)signed_times, 1.0, -7), -7);
  EQUAL(__enzyme_autodiff_any((void *)signed_times, 1.0, byte), 200);
  EQUAL(__enzyme_autodiff_any((void *)narrow_times, 1.0, (long)negative), 251);
  EQUAL(__enzyme_autodiff(times, 1.0, large), 3e9), EQUAL(__enzyme_autodiff(times, 1.0, (uint32_t)-1), 4294967295.0);
  EQUAL(__enzyme_autodiff(signed_times, 1.0, negative), -5), EQUAL(__enzyme_autodiff(signed_times, 1.0, small), -3);
  EQUAL(__enzyme_autodiff(signed_times, 1.0, byte), 200), EQUAL(__enzyme_autodiff(signed_times, 1.0, true), 1);
  EQUAL(__enzyme_autodiff(huge_times, 1.0, negative), -5), EQUAL(__enzyme_autodiff(huge_times, 0.0, (__int128)1 << 100), 1);
}

static double dot(Span a, Span b, Span c) { return a.cells[0] * b.cells[1] * c.cells[a.count - 1]; }
static double late(Span a, Span b, Span c, Span d) { return dot(a, b, c) * d.cells[0]; }
static double scaled(Scaled s) { return s.factor * s.cells[0]; }
static Tally heavier(Tally t, float by) { return {t.weight * by * t.count, t.count + 1}; }
static double norm(std::complex<double> z) { return std::norm(z); }

static void structs() {
  double x[] = {2, 3}, dx[] = {0, 0};
  Span s{x, 2}, ds{dx, 0};
  __enzyme_autodiff(dot, enzyme_dup, s, ds, s, ds, enzyme_const, s);
  EQUAL(dx[0], 9), EQUAL(dx[1], 6);
  EQUAL(__enzyme_fwddiff(late, enzyme_const, s, enzyme_const, s, enzyme_const, s, s, ds), 18 * 9);
  __enzyme_autodiff_any((void *)late, enzyme_const, s, enzyme_const, s, enzyme_const, s, s, ds);
  EQUAL(dx[0], 27);
  EQUAL(__enzyme_autodiff_any((void *)scaled, Scaled{x, 5}, Scaled{dx, 0}), 2), EQUAL(dx[0], 32);
  EQUAL(__enzyme_autodiff_scaled((void *)scaled, Scaled{x, 5}, Scaled{dx, 0}).factor, 2);
  EQUAL(__enzyme_autodiff<std::complex<double>>(norm, std::complex<double>(3, 4)).imag(), 8);

  Taped taped = __enzyme_augmentfwd<Taped>(heavier, Tally{2, 3}, enzyme_const, 5.0f);
  EQUAL(taped.value.weight, 30), EQUAL(taped.value.count, 4);
  EQUAL(__enzyme_reverse<Tally>(heavier, Tally{2, 3}, enzyme_const, 5.0f, Tally{10, 0}, taped.tape).weight, 150);
}

static double applied(Square f, double x) { return f(x); }
static double applied_last(double x, Square f) { return f(x); }

static void empty_structs() {
  EQUAL(__enzyme_autodiff(applied, Square{}, 3.0), 6), EQUAL(__enzyme_autodiff(applied, enzyme_const, Square{}, 3.0), 6);
  EQUAL(__enzyme_fwddiff(applied, Square{}, enzyme_const, 3.0), 0);
  EQUAL(__enzyme_autodiff(applied_last, 3.0, enzyme_const, Square{}), 6);
  EQUAL(__enzyme_autodiff_any((void *)applied, enzyme_const, Square{}, enzyme_out, 3.0), 6);
  EQUAL(__enzyme_autodiff_any((void *)applied_last, 3.0, enzyme_const, Square{}), 6);
}

int main() {
  static volatile unsigned large = 3000000000u;
  integers(large, -5, 200, -3), structs(), empty_structs();
  return report();
}
