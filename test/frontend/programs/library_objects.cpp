// Objects of the C++ library that hold active data, or lie beside it. None of these may need recording.

#include <complex>
#include <enzyme.h>
#include <memory>
#include <string>
#include <variant>

#include "check.h"

struct Mass {
  virtual ~Mass() {}
  double mass = 1;
};

struct Charge {
  virtual ~Charge() {}
  double charge = 1;
};

struct Ion : Mass, Charge {};

__attribute__((noinline)) static double pull(std::shared_ptr<Mass> body) {
  auto *charged = dynamic_cast<Charge *>(body.get());
  return charged ? body->mass * charged->charge : body->mass;
}

static double cast_across(double x) {
  auto ion = std::make_shared<Ion>();
  auto stone = std::make_shared<Mass>();
  ion->mass = x, ion->charge = x * x, stone->mass = 5 * x;
  return pull(ion) + pull(stone);
}

using Setting = std::variant<double, std::string>;

__attribute__((noinline)) static double amount(const Setting &setting) {
  return setting.index() ? std::get<1>(setting).size() : std::get<0>(setting);
}

static double beside_text(double x) { return amount(x * x) * amount(std::string("four")); }

// With no register left, the lambda is passed as an integer.
template <class F> __attribute__((noinline)) double last(long a, long b, long c, long d, long e, long f, F function) {
  return function(a + b + c + d + e + f);
}

static double captured(double x) { return last(1, 1, 1, 1, 1, 2, [&](long n) { return n * x * x; }); }

using Long = std::complex<long double>;

__attribute__((noinline)) static void square(Long *to, const Long *from) { *to = *from, *to *= *from; }

static double padded(double x) {
  Long from[] = {Long(x, 2), std::sqrt(Long(x * x))}, to;
  square(&to, from + 1);
  return (to * from[0]).real();
}

int main() {
  EQUAL(__enzyme_autodiff<double>((void *)cast_across, 2.0), 17);
  EQUAL(__enzyme_fwddiff<double>((void *)cast_across, 2.0, 1.0), 17);
  EQUAL(__enzyme_autodiff<double>((void *)beside_text, 3.0), 24);
  EQUAL(__enzyme_autodiff<double>((void *)captured, 3.0), 42);
  EQUAL(__enzyme_autodiff<double>((void *)padded, 3.0), 27);
  return report();
}
