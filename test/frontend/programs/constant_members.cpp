// Constant memory behind an active pointer: its pointer in the shadow is the primal's, or null. It is all read-only.

#include <enzyme.h>

#include <vector>

#include "check.h"

struct Two { double lanes[2]; };
struct Taped { void *tape; double value; };

static const double observed[] = {5, 1}, weights[] = {2, 7};

struct Data { double scale; const double *observed; const std::vector<double> *weights; };
struct Term { const double *values; };
struct Model {
  const double *parameters;
  const Data *data;
  std::vector<Term> terms;
  const double *last;  // The function sets it.
};

__attribute__((noinline)) static double residual(const Data &data, const double *x, int i) {
  return data.scale * (x[i] - data.observed[i]) * data.weights->end()[i - 2];
}

// 3 (2 (x0 - 5) + 7 (x1 - 1)) + (x0 + x1) (2 + 7)
static double misfit(Model *model) {
  double sum = 0, product = 1;
  for (int i = 0; i < 2; i++) sum += residual(*model->data, model->parameters, i);
  for (const Term &term : model->terms) product *= term.values[0] + term.values[1];
  model->last = model->data->observed;
  return sum + product;
}

static void every_way(const Model &given, const Data *shadow_of_data, const double *shadow_of_weights) {
  Model model = given;
  auto shadow = [&](const double *dx) { return Model{dx, shadow_of_data, {{dx}, {shadow_of_weights}}, nullptr}; };
  double dx[2] = {0}, again[2] = {0}, e0[] = {1, 0}, e1[] = {0, 1};
  Model d = shadow(dx), d0 = shadow(e0), d1 = shadow(e1), other = shadow(again);

  __enzyme_autodiff<void>((void *)misfit, &model, &d);
  EQUAL(dx[0], 15), EQUAL(dx[1], 30), EQUAL(d.last == observed, 1);

  Two tangents = __enzyme_fwddiff<Two>((void *)misfit, enzyme_width, 2, &model, &d0, &d1);
  EQUAL(tangents.lanes[0], 15), EQUAL(tangents.lanes[1], 30);

  Taped first = __enzyme_augmentfwd<Taped>((void *)misfit, &model, &d);
  __enzyme_reverse<void>((void *)misfit, &model, &d, 1.0, first.tape);
  EQUAL(dx[0], 30), EQUAL(dx[1], 60);

  first = __enzyme_augmentfwd<Taped>((void *)misfit, enzyme_width, 2, &model, &d, &other);
  __enzyme_reverse<void>((void *)misfit, enzyme_width, 2, &model, &d, &other, 1.0, 2.0, first.tape);
  EQUAL(dx[0], 45), EQUAL(again[1], 60);
}

struct Run { double *state; const Data *data; };

static double decay(Run *run, int steps) {
  for (int step = 0; step < steps; step++) {
    __enzyme_set_checkpointing(1, -1);
    for (int i = 0; i < 2; i++) run->state[i] *= run->data->observed[i];
  }
  return run->state[0] + run->state[1];
}

static void with_checkpoints(const Data *data) {
  double state[] = {1, 1}, shadow[] = {0, 0};
  Run run{state, data}, d{shadow, data};
  __enzyme_autodiff<void>((void *)decay, &run, &d, 5);
  EQUAL(shadow[0], 3125), EQUAL(shadow[1], 1);
}

struct Pair { const double *x, *c; };

static double cubic(const Pair *pair) { return pair->c[0] * pair->x[0] * pair->x[0] * pair->x[0]; }

static double slope(const double *x) {
  double dx = 0;
  Pair pair{x, observed}, d{&dx, observed};
  __enzyme_autodiff<void>((void *)cubic, &pair, &d);
  return dx;
}

static double tangent(const double *x) {
  double one = 1;
  Pair pair{x, observed}, d{&one, nullptr};
  return __enzyme_fwddiff<double>((void *)cubic, &pair, &d);
}

static void nested() {
  double x = 2, one = 1, dx = 0;
  EQUAL(__enzyme_fwddiff<double>((void *)slope, &x, &one), 60);
  __enzyme_autodiff<void>((void *)slope, &x, &dx);
  __enzyme_autodiff<void>((void *)tangent, &x, &dx);
  EQUAL(dx, 120), EQUAL(tangent(&x), 60);
}

int main() {
  const std::vector<double> vector{2, 7};
  const double x[] = {2, 3};
  static const Data data{3, observed, &vector};
  const Model model{x, &data, {{x}, {weights}}, nullptr};
  every_way(model, &data, weights);
  every_way(model, nullptr, nullptr);
  with_checkpoints(&data), nested();
  EQUAL(vector[0], 2), EQUAL(vector[1], 7);
  return report();
}
