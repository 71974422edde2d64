// Templates, containers, lambdas and virtual calls.

#include <enzyme.h>

#include <array>
#include <cmath>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "check.h"

template <class T> T cube(T x) { return x * x * x; }
template <class F> double slope(F f, double x) { return __enzyme_autodiff(f, x); }

static double norm(const std::vector<double> &v) { return std::sqrt(std::inner_product(v.begin(), v.end(), v.begin(), 0.0)); }

static double grows(double x) {
  std::vector<double> powers;
  for (int i = 1; i < 7; i++) powers.push_back(std::pow(x, i));
  std::vector<double> copy = powers, zeros(3);
  if (x < 0) throw std::domain_error("negative");
  for (double &each : copy) each *= powers.at(1);
  return norm(copy) + zeros[1];
}

struct Shape {
  virtual ~Shape() = default;
  virtual double area() const = 0;
};
struct Square : Shape {
  double side;
  explicit Square(double side) : side(side) {}
  double area() const override { return side * side; }
};
struct Box : Shape {
  std::array<double, 2> sides;
  Box(double a, double b) : sides{a, b} {}
  double area() const override { return sides[0] * sides[1]; }
};

static double areas(double x) {
  std::unique_ptr<Shape> shapes[] = {std::make_unique<Square>(x), std::make_unique<Box>(x, 3)};
  double total = 0;
  for (auto &shape : shapes) total += shape->area();
  return total;
}

static double area_of(const Shape &shape) { return shape.area(); }

int main() {
  EQUAL(__enzyme_autodiff(cube<double>, 2.0), 12), EQUAL(__enzyme_fwddiff<float>(cube<float>, 2.0f, 1.0f), 12);
  EQUAL(slope(+[](double x) { return std::exp(2 * x); }, 0), 2);
  std::vector<double> v{3, 4}, dv(2);
  __enzyme_autodiff<void>(norm, enzyme_dup, &v, &dv);
  EQUAL(dv[0], 0.6), EQUAL(dv[1], 0.8);
  NEAR(__enzyme_autodiff(grows, 0.9), SLOPE(grows, 0.9)), NEAR(__enzyme_fwddiff(grows, 0.9, 1.0), SLOPE(grows, 0.9));
  EQUAL(__enzyme_autodiff(areas, 2.0), 7);
  Square square(3), shadow(0);
  __enzyme_autodiff<void>(area_of, &square, &shadow);
  EQUAL(shadow.side, 6);
  try {
    EQUAL(__enzyme_autodiff(grows, -1.0), NAN);
  } catch (const std::domain_error &) {
    checks++;
  }
  return report();
}
