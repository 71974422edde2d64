// What the random C++ functions use.

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <numeric>
#include <variant>
#include <vector>

#include "random_checks.h"

#define APART_FROM_CALLER static __attribute__((noinline))

static volatile int one = 1;

struct Context { const double *first; int at; const double *second; double *out; };
struct Grid { double own[SIZE]; const double *weights; double *rows[2]; };
struct Outer { float scale; Context inner; const Context *other; };
struct Tally { float sum; int count; };
union Bits { double real; uint64_t word; };

struct Model {
  std::vector<double> state, observed;
  std::vector<int> order;
  const double *outside;
  __attribute__((noinline)) double misfit() const {
    double sum = 0;
    for (int i : order) sum += sin(state[i] - observed[i]) * outside[i];
    return sum;
  }
};

struct Term {
  virtual ~Term() {}
  virtual double at(int i) const = 0;
};
struct Scaled : Term {
  double scale;
  const double *cells;
  Scaled(double scale, const double *cells) : scale(scale), cells(cells) {}
  double at(int i) const override { return scale * cells[i]; }
};
struct Product : Term {
  const double *left, *right;
  Product(const double *left, const double *right) : left(left), right(right) {}
  double at(int i) const override { return left[i] * right[SIZE - 1 - i]; }
};

APART_FROM_CALLER double misfit(const Context *context) {
  double sum = 0;
  for (int i = 0; i <= context->at; i++) sum += sin(context->first[i] - context->second[SIZE - 1 - i]);
  return sum;
}

APART_FROM_CALLER void blend(Context context) {
  context.out[context.at] = sin(context.first[context.at] * context.second[0]);
}

APART_FROM_CALLER double relax(Grid &grid, int at) {
  for (int i = 0; i < SIZE; i++) grid.own[i] = sin(grid.own[i] + grid.weights[i] * grid.rows[1][at]);
  return grid.own[at] * grid.rows[0][at];
}

APART_FROM_CALLER double nested(const Outer &outer) { return outer.scale * misfit(&outer.inner) * misfit(outer.other); }
APART_FROM_CALLER const double *either(bool first, const double *p, const double *q) { return first ? p : q; }
APART_FROM_CALLER double of_rows(const double *const *rows, int at) { return rows[at % 3][at] * rows[(at + 1) % 3][0]; }
APART_FROM_CALLER Tally tallied(Tally tally, int more) { return {tally.sum * 0.5f, tally.count + more}; }
APART_FROM_CALLER Bits doubled(Bits bits) { return {2 * sin(bits.real)}; }

APART_FROM_CALLER uint64_t boxed(double real) {
  uint64_t word;
  memcpy(&word, &real, sizeof word);
  return word;
}

APART_FROM_CALLER double unboxed(uint64_t word) {
  Bits bits;
  bits.word = word;
  return bits.real;
}

static double *aligned(void *start, uintptr_t to) { return (double *)(((uintptr_t)start + to - 1) & ~(to - 1)); }
