// Derivatives that are recorded. With no argument it checks those that are right; `recorded CASE` runs one that stops.

#include <enzyme.h>
#include <malloc.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <variant>
#include <vector>

#include "../programs/check.h"

#define APART static __attribute__((noinline))

static volatile int two = 2;

template <class To, class From> APART To as(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

APART void copy_bytes(void *to, const void *from, size_t size) {
  for (size_t i = 0; i < size; i++) ((char *)to)[i] = ((const char *)from)[i];
}

// Functions of three numbers.

static double by_bytes(double *x) {
  struct { float narrow; double wide, *cells; } from = {(float)x[0], x[1], x}, to;
  copy_bytes(&to, &from, sizeof to * two / 2);
  double last;
  copy_bytes(&last, to.cells + 2, 4 * two);
  return (float)(x[0] * 0) + to.wide * last;
}

static double by_signs(double *x) {
  uint64_t sign = 1ul << 63, negated = as<uint64_t>(x[0]) ^ sign, size = as<uint64_t>(x[1]) & ~sign;
  return as<double>(negated) * as<double>(size | (as<uint64_t>(-x[2]) & sign)) * x[2];
}

static double by_serialising(double *x) {
  unsigned char wire[8];
  uint64_t sent = as<uint64_t>(x[0] * x[1]), received = 0;
  for (int i = 0; i < 4 * two; i++) wire[i] = sent >> (56 - 8 * i);
  for (int i = 0; i < 4 * two; i++) received = received << 8 | wire[i];
  return as<double>(__builtin_bswap64(as<uint64_t>(__builtin_bswap64(received)))) * x[2];
}

static double by_address(double *x) {
  char room[100];
  double *aligned = (double *)((as<uintptr_t>(&room[0]) + 31) & ~(uintptr_t)31);
  aligned[1] = *(double *)(as<uintptr_t>(x) + 8 * two);
  return aligned[1] * x[0];
}

static uint64_t random_state;

static double with_random_bits(double *x) {
  random_state = 7 * two, random_state ^= random_state << 13, random_state *= 0x9e3779b97f4a7c15;
  return x[0] * as<double>(random_state >> 12 | 0x3fful << 52) + (as<uint64_t>(x[1]) * 31 == 1);
}

static double in_a_workspace(double *x) {
  static std::vector<double> workspace;
  workspace.assign(x, x + 3);
  workspace.push_back(workspace[0] * workspace[2]);
  return sin(workspace[3]) * fmax(workspace[1], -5) + fma(x[0], x[1], x[2]);
}

static double with_closures(double *x) {
  std::vector<std::variant<long, double, std::function<double(double)>>> steps = {2L, x[0]};
  steps.push_back([y = x[1], x](double u) { return u * y + x[2]; });
  double u = 1;
  for (auto step : steps) u = step.index() == 2 ? std::get<2>(step)(u) : u * (step.index() ? std::get<1>(step) : 2);
  return u;
}

static double in_long_doubles(double *x) { return as<long double>(powl(x[0], 3)) * x[1]; }

struct Two { double lanes[2]; };
struct Taped { void *tape; double value; };

template <double (*f)(double *)> static void compare() {
  double x[] = {0.7, -0.4, 1.3}, gradient[3] = {}, split[3] = {}, lanes[2][3] = {{1, 0, 0}, {0, 1, 2}};
  __enzyme_autodiff<void>((void *)f, enzyme_recorded, x, gradient);
  for (int i = 0; i < 3; i++) {
    auto along = [&](double moved) {
      double point[] = {x[0], x[1], x[2]};
      return point[i] = moved, f(point);
    };
    NEAR(gradient[i], SLOPE(along, x[i]));
  }
  Two tangents = __enzyme_fwddiff<Two>((void *)f, enzyme_recorded, enzyme_width, 2, x, lanes[0], lanes[1]);
  EQUAL(tangents.lanes[0], gradient[0]);
  EQUAL(tangents.lanes[1], gradient[1] + 2 * gradient[2]);
  Taped taped = __enzyme_augmentfwd<Taped>((void *)f, enzyme_recorded, x, split);
  __enzyme_reverse<void>((void *)f, x, split, 3.0, taped.tape); // The marker on one half is enough.
  EQUAL(split[0], 3 * gradient[0]);
}

// The caller's shadows.

struct State { std::vector<float> now, before; int steps; double unused; };

static void advance(State &state) {
  for (size_t i = 0; i < state.now.size(); i++) state.before[i] = state.now[i] * state.now[1 - i];
  state.now.swap(state.before), state.steps++;
  state.before[0] = 1;
}

static void check_shadows() {
  State state = {{2, 3}, {0, 0}, 4, 0}, tangent = {{1, 0}, {7, 7}, 9, 5};
  __enzyme_fwddiff<void>((void *)advance, enzyme_recorded, &state, &tangent);
  EQUAL(tangent.now[0], 3), EQUAL(tangent.before[0], 0), EQUAL(tangent.steps, 5), EQUAL(tangent.unused, 5);
  EQUAL(state.now[1], 6), EQUAL(state.steps, 5);
  State again = {{2, 3}, {0, 0}, 4, 0}, adjoint = {{100, 10}, {1, 2}, 9, 5};
  __enzyme_autodiff<void>((void *)advance, enzyme_recorded, &again, &adjoint);
  EQUAL(adjoint.before[0], 3 * 3), EQUAL(adjoint.before[1], 10 + 3 * 2), EQUAL(adjoint.now[1], 0);
}

struct __attribute__((packed)) Packed { char tag; double wide; float narrow; };

static void scale(Packed *packed) { packed->wide *= packed->narrow, packed->narrow *= 3, packed->tag++; }

static void check_packed() {
  Packed packed = {1, 2, 3}, tangent = {0, 1, 10}, again = packed, adjoint = tangent;
  __enzyme_fwddiff<void>((void *)scale, enzyme_recorded, &packed, &tangent);
  EQUAL(tangent.wide, 23), EQUAL(tangent.narrow, 30);
  __enzyme_autodiff<void>((void *)scale, enzyme_recorded, &again, &adjoint);
  EQUAL(adjoint.wide, 3), EQUAL(adjoint.narrow, 32);
}

struct Edge { double *points; int from, to; };

static double smooth(std::vector<Edge> &edges) {
  double sum = 0;
  for (Edge &edge : edges) sum += edge.points[edge.to] = 2 * edge.points[edge.from];
  return sum;
}

static void check_shared_array() {
  double points[200] = {}, adjoint[200] = {};
  std::vector<Edge> edges = {{points, 50, 100}, {points, 100, 199}, {points, 0, 60}}, shadows(3, {adjoint});
  adjoint[60] = 10, adjoint[199] = 100;
  __enzyme_autodiff<void>((void *)smooth, enzyme_recorded, &edges, &shadows);
  EQUAL(adjoint[0], 22), EQUAL(adjoint[50], 406), EQUAL(adjoint[199], 0);
}

// New memory that is left behind an argument gets shadows, which the caller frees like its own.

struct Results { std::vector<std::vector<double>> rows; std::map<int, double> named; };

static void fill(double x, Results &results) {
  results.rows.push_back({x, x * x}), results.rows[0].resize(9, results.rows[0][0] * x);
  for (int key = 0; key < 2 * two; key++) results.named[key] = key * x;
}

static void check_new_memory() {
  size_t held_bytes = mallinfo2().uordblks;
  {
    Results results = {{{5}}}, first = {{{1}}}, second = {{{0}}};
    __enzyme_fwddiff<void>((void *)fill, enzyme_recorded, enzyme_width, 2, 3.0, 1.0, 2.0, &results, &first, &second);
    EQUAL(first.rows[0].size(), 9), EQUAL(first.rows[0][8], 8), EQUAL(first.rows[1][1], 6), EQUAL(first.named[3], 3);
    EQUAL(second.rows[0][8], 10), EQUAL(second.named.size(), 4);
  }
  EQUAL(mallinfo2().uordblks, held_bytes);
  Results results = {{{5}}}, adjoint = {{{0}}};
  void *tape = __enzyme_augmentfwd<void *>((void *)fill, enzyme_recorded, 3.0, &results, &adjoint);
  adjoint.rows[1][1] = 1, adjoint.named[2] = 10;
  EQUAL(__enzyme_reverse<double>((void *)fill, enzyme_recorded, 3.0, &results, &adjoint, tape), 26);
}

static void shift(double *x) { copy_bytes(x, x + 1, 4 * two); }

static void check_declared() {
  double x[] = {1, 2}, adjoint[] = {3, 4};
  __enzyme_autodiff<void>((void *)shift, enzyme_recorded, x, adjoint);
  EQUAL(adjoint[0], 0), EQUAL(adjoint[1], 7);
}

static double *squared(double x) { return new double[2]{1, x * x}; }

static void check_returned() {
  double *tangent = __enzyme_fwddiff<double *>((void *)squared, enzyme_recorded, 3.0, 1.0);
  EQUAL(tangent[0], 0), EQUAL(tangent[1], 6);
  delete[] tangent;
}

// Two names for one array.

double parameters[3] = {2, 3, 4}, *held;
struct { double weights[2], rate; } settings = {{3, 4}, 0.5};

static double by_name(double *x) { return x[0] * parameters[2]; }
static double by_pointer(double *x) { return x[0] * held[2]; }
static double by_member(double *x) { return x[0] * settings.weights[1] * settings.rate; }
extern "C" int getpriority(int, unsigned);
static double with_unknown_code(double *x) { return by_name(x) + (getpriority(0, 0) > 99); }
static double in_place(double *x, const double *y) {
  x[0] = x[0] * y[1];
  return y[0] * y[1];
}

static void check_names() {
  double named[3] = {}, pointed[3] = {}, member[3] = {}, x[] = {2, 3}, dx[2] = {};
  __enzyme_autodiff<void>((void *)by_name, parameters, named);
  EQUAL(named[0], 4), EQUAL(named[2], 2);
  __enzyme_autodiff<void>((void *)with_unknown_code, enzyme_recorded, x, member + 2);
  EQUAL(member[2], 4), member[2] = 0;
  held = parameters;
  __enzyme_autodiff<void>((void *)by_pointer, held, pointed);
  EQUAL(pointed[0], 4), EQUAL(pointed[2], 2);
  __enzyme_autodiff<void>((void *)by_member, settings.weights, member);
  EQUAL(member[0], 2), EQUAL(member[1], 1.5), EQUAL(member[2], 0);
  __enzyme_autodiff<void>((void *)in_place, x, dx, enzyme_const, x);
  EQUAL(dx[0], 9), EQUAL(dx[1], 0); // What it has not written is constant under the second name.
}

// Rules and exceptions.

APART double clipped(double x) { return x; }
struct Pair { double value, tangent; };
static Pair clipped_rule(double x, double dx) { return {x, dx / 4}; }
void *__enzyme_register_derivative_clipped[] = {(void *)clipped, (void *)clipped_rule};

static double with_a_rule(double x) { return clipped(x) * __enzyme_ignore_derivatives<double>(x); }
static double throwing(double x) { return x > 0 ? throw two : x; }

static void check_the_rest() {
  EQUAL(__enzyme_fwddiff<double>((void *)with_a_rule, enzyme_recorded, 2.0, 1.0), 0.5);
  size_t held_bytes[2];
  for (size_t &bytes : held_bytes) {
    try {
      __enzyme_autodiff<double>((void *)throwing, enzyme_recorded, 2.0);
    } catch (int) {}
    bytes = mallinfo2().uordblks;
  }
  EQUAL(held_bytes[1], held_bytes[0]);
}

// What stops.

static double halved_bits(double x) { return as<double>(as<uint64_t>(x) >> 1); }
static double half_a_double(double x) { return as<float>((uint32_t)(as<uint64_t>(x * x) >> 32)); }
static double *in_static(double x) { return &(parameters[0] = x * x); }
static void moves(void *to, const void *from) { copy_bytes(to, from, 4 * two); }

int main(int count, char **words) {
  if (count == 1) {
    compare<by_bytes>(), compare<by_signs>(), compare<by_serialising>(), compare<by_address>();
    compare<with_random_bits>(), compare<in_a_workspace>(), compare<with_closures>(), compare<in_long_doubles>();
    check_shadows(), check_packed(), check_new_memory(), check_returned();
    check_declared(), check_shared_array(), check_names(), check_the_rest();
    return report();
  }
  std::vector<double> cells = {1, 2}, shadow = {1, 1};
  if (!strcmp(words[1], "bits")) __enzyme_autodiff<double>((void *)halved_bits, 2.0);
  if (!strcmp(words[1], "half")) __enzyme_fwddiff<double>((void *)half_a_double, enzyme_recorded, 2.0, 1.0);
  if (!strcmp(words[1], "static")) __enzyme_fwddiff<double *>((void *)in_static, enzyme_recorded, 2.0, 1.0);
  if (!strcmp(words[1], "tape")) {
    Taped taped = __enzyme_augmentfwd<Taped>((void *)throwing, enzyme_recorded, -1.0);
    __enzyme_reverse<void>((void *)by_signs, &cells[0], &shadow[0], 1.0, taped.tape);
  }
  if (!strcmp(words[1], "exposed")) __enzyme_autodiff<void>((void *)with_unknown_code, parameters, &shadow[0]);
  if (!strcmp(words[1], "moves")) __enzyme_autodiff<void>((void *)moves, &cells[0], &shadow[0], &cells[1], &shadow[1]);
  if (!strcmp(words[1], "inside")) __enzyme_autodiff<void>((void *)by_name, parameters + 1, &shadow[0]);
}
