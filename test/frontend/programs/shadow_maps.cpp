// A shadow map needs the keys of its primal, but may have been filled in any order.

#include <enzyme.h>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "check.h"

struct Model {
  std::map<int, int> counts;
  std::vector<std::map<int, double>> layers;
  std::unordered_map<int, std::map<std::string, long double>> nested;
  std::unordered_map<std::string, double> named;
};

static double weigh(const Model &model) {
  double sum = 0;
  for (auto &layer : model.layers)
    for (auto &[key, value] : layer) sum += key * value;
  for (auto &[key, inner] : model.nested)
    for (auto &[name, value] : inner) sum += key * name.size() * value;
  for (auto &[name, value] : model.named) sum += name.size() * value;
  return sum;
}

static void add(Model &model, int key, double value) {
  std::string name(key, 'x');
  model.layers[key % 2][key] = model.nested[key % 5][name] = model.named[name] = value;
}

int main() {
  Model model, shadow;
  model.counts[1] = 1, model.layers.resize(2), shadow.layers.resize(2), model.named.reserve(200);
  for (int k = 0; k < 23; k++) add(model, k * 7 % 23, 1), add(shadow, k, 0);
  __enzyme_autodiff<void>((void *)weigh, enzyme_dup, &model, &shadow);
  for (int key = 0; key < 23; key++) {
    std::string name(key, 'x');
    EQUAL(shadow.layers[key % 2].at(key), key), EQUAL(shadow.named.at(name), key);
    EQUAL(shadow.nested.at(key % 5).at(name), key % 5 * key);
  }
  for (int key = 23; key < 400; key++) add(shadow, key, 0);
  EQUAL(shadow.named.size(), 400), EQUAL(shadow.layers[0].size(), 200);
  return report();
}
