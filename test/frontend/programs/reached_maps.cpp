// A shadow map is paired with its primal however the function gets to it.

#include <deque>
#include <enzyme.h>
#include <map>
#include <memory>
#include <unordered_map>

#include "check.h"

using Tree = std::map<int, double>;
using Table = std::unordered_map<int, double>;

struct Term {
  virtual double value() const = 0;
};

struct Squares : Term {
  Tree tree;
  double value() const override {
    double sum = 0;
    for (auto &[key, value] : tree) sum += key * value * value;
    return sum;
  }
};

struct Model {
  Squares squares;
  Term *term;
  std::unique_ptr<Table> table = std::make_unique<Table>();
  std::deque<Tree> queue{1};
  std::unique_ptr<Tree> unused = std::make_unique<Tree>();
};

enum { KEYS = 11 };

static double weigh(void *given) {
  Model &model = *static_cast<Model *>(given);
  double sum = model.term->value();
  for (int key = 0; key < KEYS; key++) sum += key * model.table->at(key);
  Tree copy = model.queue[0];
  copy[KEYS] = 1;
  for (auto &[key, value] : copy) sum += key * value;
  return sum;
}

static void fill(Model &model, int step, double value) {
  model.term = &model.squares;
  for (int k = 0, key = 0; k < KEYS; k++, key = k * step % KEYS)
    model.squares.tree[key] = (*model.table)[key] = model.queue[0][key] = value;
}

static void check_gradient(Model &shadow) {
  for (int key = 0; key < KEYS; key++)
    EQUAL(shadow.squares.tree.at(key), 6 * key), EQUAL(shadow.table->at(key), key), EQUAL(shadow.queue[0].at(key), key);
}

static double cubes(Tree **tree) {
  double sum = 0;
  for (auto &[key, value] : **tree) sum += key * value * value * value;
  return sum;
}

static void gradient_of_cubes(Tree **tree, Tree **gradient) { __enzyme_autodiff<void>((void *)cubes, tree, gradient); }

static void second_derivatives() {
  Tree trees[4], *to[4];
  for (int each = 0; each < 4; each++) {
    to[each] = trees + each;
    for (int k = 0; k < KEYS; k++) trees[each][k * (3 * each + 1) % KEYS] = each == 0 ? 2 : each == 1;
  }
  __enzyme_fwddiff<void>((void *)gradient_of_cubes, to, to + 1, to + 2, to + 3);
  for (int key = 0; key < KEYS; key++) EQUAL(trees[2][key], 12 * key), EQUAL(trees[3][key], 12 * key);
}

static double between(Tree::const_iterator first, Tree::const_iterator last) {
  double sum = 0;
  for (; first != last; ++first) sum += first->first * first->second;
  return sum;
}

static void through_iterators() {
  Tree tree, shadow;
  for (int k = 0; k < KEYS; k++) tree[k * 7 % KEYS] = 1, shadow[k] = 0;
  __enzyme_autodiff<void>((void *)between, tree.find(2), shadow.find(2), tree.end(), shadow.end());
  for (auto [key, slope] : shadow) EQUAL(slope, key < 2 ? 0 : key);
}

int main() {
  Model model, shadows[5];
  fill(model, 7, 3), (*model.unused)[1] = 1;
  for (int each = 0; each < 5; each++) fill(shadows[each], each + 1, 0);
  __enzyme_autodiff<void>((void *)weigh, enzyme_dup, &model, shadows);
  __enzyme_autodiff<void>((void *)weigh, enzyme_width, 2, enzyme_dup, &model, shadows + 1, shadows + 2);
  __enzyme_autodiff<void>((void *)weigh, enzyme_recorded, enzyme_width, 2, &model, shadows + 3, shadows + 4);
  for (Model &shadow : shadows) check_gradient(shadow);
  second_derivatives();
  through_iterators();
  return report();
}
