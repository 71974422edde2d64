// Exceptions that are thrown and caught inside a derivative.

#include <enzyme.h>
#include <malloc.h>

#include <cstring>
#include <exception>
#include <stdexcept>
#include <string>
#include <vector>

#include "check.h"

struct Tag { int id = 7; };
struct Diverged : Tag, std::runtime_error {
  double limit;
  explicit Diverged(double limit) : std::runtime_error("diverged"), limit(limit) {}
};

static int destroyed;
struct Doubler {
  double &value;
  ~Doubler() { value *= 2, destroyed++; }
};

__attribute__((noinline)) static double root(double x) {
  if (x < 0) throw std::domain_error("negative");
  return std::sqrt(x);
}

__attribute__((always_inline)) inline double inlined(double x) { return root(x); }

static double by_type(double x) {
  try { return inlined(x); }
  catch (int) { return 0; }
  catch (const std::logic_error &error) { return x * x * std::strlen(error.what()); }
}

static double in_a_loop(double x) {
  double sum = 0;
  for (int i = -3; i < 3; i++)
    try { sum += x * sum + 1, sum += root(x + i); } catch (...) { sum *= x; }
  return sum;
}

static double from_the_library(double x) {
  std::vector<double> values{x, x * x};
  double y = x;
  try { y *= values.at(1), y *= values.at(x < 0 ? 2 : 0); } catch (const std::out_of_range &) { y = std::sin(y); }
  try { y *= std::stod(x < 0 ? "none" : "2.5"); } catch (const std::invalid_argument &) { y *= x; }
  return y;
}

static double descend(double &x, int depth) {
  Doubler doubler{x};
  std::vector<double> scratch(4, x);
  if (!depth && x < 0) throw Diverged(3);
  return depth ? scratch[1] * descend(x, depth - 1) : x;
}

static double through_destructors(double x) {
  try { return descend(x, 2); } catch (const Diverged &error) { return error.limit * error.id * x * x; }
}

static double rethrown(double x) {
  try {
    try { x = root(x); } catch (...) { x *= x; throw; }
  } catch (std::exception copy) {
    try { throw Diverged(1); } catch (const std::runtime_error &error) { x *= std::strlen(error.what()); }
  }
  return x;
}

struct Model { virtual double at(double x) const { return 3 * x; } };
struct Root : Model { double at(double x) const override { return root(x); } };
__attribute__((noinline)) static double guarded(const Model &model, double x) {
  try { return model.at(x); } catch (const std::domain_error &) { return x * x * x; }
}
static double virtual_calls(double x) { return guarded(Model(), x) * guarded(Root(), x); }

static double positive(double x) { return x > 0 ? x : throw std::domain_error("not positive: " + std::to_string(x)); }
static double with_a_number_in_the_message(double x) {
  try { return x * positive(x); } catch (const std::domain_error &) { return 3 * x; }
}

static double not_caught(double x) {
  std::vector<double> values(100, x);
  try { Doubler doubler{x}; x = root(values[3]); } catch (int) {}
  return x;
}

#define AT(f, x) NEAR(__enzyme_autodiff<double>((void *)f, x), SLOPE(f, x)), NEAR(__enzyme_fwddiff<double>((void *)f, x, 1.0), SLOPE(f, x))
#define BOTH_WAYS(f) for (double x : {0.7, -0.7}) AT(f, x)

static void run() {
  BOTH_WAYS(by_type);
  BOTH_WAYS(in_a_loop);
  BOTH_WAYS(from_the_library);
  BOTH_WAYS(through_destructors);
  BOTH_WAYS(rethrown);
  BOTH_WAYS(virtual_calls);
  BOTH_WAYS(with_a_number_in_the_message);
  destroyed = 0;
  try { __enzyme_autodiff<double>((void *)not_caught, -1.0); } catch (const std::domain_error &) { destroyed += 10; }
  EQUAL(destroyed, 11);
  EQUAL(std::uncaught_exceptions() + bool(std::current_exception()), 0);
}

int main() {
  for (int i = 0; i < 10; i++) run();
  size_t before = mallinfo2().uordblks;
  for (int i = 0; i < 10; i++) run();
  EQUAL(mallinfo2().uordblks, before);
  return report();
}
