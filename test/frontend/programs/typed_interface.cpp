// The interface of <enzyme/enzyme>.

#include <enzyme/enzyme>
#include <vector>

#include "check.h"

using namespace enzyme;

struct Point { float x, y, z; };
struct Samples { // Its shadow holds no count, so a tangent of it must get one.
  int count;
  std::vector<double> values;
};

static double power(double x, int n) { return n ? x * power(x, n - 1) : 1; }
static double unrelated(double x, int n) { double elsewhere(double); return elsewhere(x); }
double elsewhere(double x) { asm("movapd %0, %0" : "+x"(x)); return x; }
double (*volatile of_the_same_type)(double, int) = unrelated;

static float volume(Point p, const float &scale) { return scale * p.x * p.y * p.z; }
static void scale(const double *__restrict x, double *__restrict y, double by) { y[0] = by * x[0], y[1] = by * x[1]; }
static Samples squares(const std::vector<double> &x) {
  Samples result{int(x.size()), x};
  for (double &each : result.values) each *= each;
  return result;
}

template <class Function> static double slope(Function function, double x) {
  return get<0>(get<0>(autodiff<Reverse>(function, Active{x})));
}
static double cube(double x) { return x * x * x; }
static double slope_of_cube(double x) { return slope(cube, x); }

static void reverse_mode() {
  auto [gradients, value] = autodiff<ReverseWithPrimal>(power, Active{2.0}, Const{3});
  EQUAL(get<0>(gradients), 12), EQUAL(value, 8);

  float factor = 2, by_factor = 1;
  auto [by_point] = get<0>(autodiff<Reverse>(volume, Active{Point{1, 2, 3}}, Duplicated<float &>{factor, by_factor}));
  EQUAL(by_point.x, 12), EQUAL(by_point.z, 4), EQUAL(by_factor, 7);

  double x[] = {1, 2}, dx[] = {0, 0}, dy[] = {10, 100};
  auto [by] = get<0>(autodiff<Reverse>(scale, Duplicated{x, dx}, DuplicatedNoNeed<double *>{nullptr, dy}, Active{3.0}));
  EQUAL(by, 210), EQUAL(dx[1], 300), EQUAL(dy[1], 0);

  EQUAL(slope([&](auto t) { return factor * t * t; }, 3), 12);
}

static void forward_mode() {
  auto [value, tangent] = autodiff<Forward, Duplicated<double>>(power, Duplicated{2.0, 10.0}, Const{3});
  EQUAL(value, 8), EQUAL(tangent, 120);
  EQUAL(get<0>(autodiff<Forward, Const<double>>(&cube, Duplicated{2.0, 1.0})), 8);
  EQUAL(get<0>(autodiff<Forward>(slope_of_cube, Duplicated{2.0, 1.0})), 12);

  std::vector<double> x{3, 4}, dx{1, 10};
  auto [change] = autodiff<Forward>(squares, Duplicated{&x, &dx});
  EQUAL(change.count, 2), EQUAL(change.values.size(), 2), EQUAL(change.values[0], 6), EQUAL(change.values[1], 80);
}

static void local_types_in_plain_requests() {
  struct Pair { double a, b; };
  Pair at{2, 3}, gradient{};
  __enzyme_autodiff(+[](const Pair *p) { return p->a * p->b; }, &at, &gradient);
  EQUAL(gradient.a, 3), EQUAL(__enzyme_autodiff<Pair>(+[](double a, double b) { return a * b; }, 2.0, 3.0).b, 2);
  EQUAL(__enzyme_truncate_op_func(cube, 64, 8, 2)(2.1), 8);
}

int main() {
  reverse_mode(), forward_mode(), local_types_in_plain_requests();
  return report();
}
