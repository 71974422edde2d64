// Containers whose links are moved by code in libstdc++.so.

#include <algorithm>
#include <enzyme.h>
#include <list>
#include <map>
#include <unordered_map>
#include <vector>

#include "check.h"

using Table = std::map<int, double>;

// The library has made the tree. The derivative changes it, and the library then works on it again.
static double churn(std::map<int, int> *counts, double x) {
  for (int k = 0; k < 600; k++) {
    int key = k * k % 101;
    if (!counts->erase(key)) (*counts)[key] = k;
  }
  return x * counts->size();
}

static int black_height(const std::_Rb_tree_node_base *node) {
  if (!node) return 1;
  int left = black_height(node->_M_left), right = black_height(node->_M_right);
  for (auto *child : {node->_M_left, node->_M_right})
    if (child && (child->_M_parent != node || (node->_M_color == std::_S_red && child->_M_color == std::_S_red)))
      return 0;
  return left && left == right ? left + (node->_M_color == std::_S_black) : 0;
}

static void test_trees_stay_balanced() {
  for (int size : {0, 1, 7, 50, 200}) {
    std::map<int, int> ours;
    for (int k = 0; k < size; k++) ours[k * 37 % 211] = k;
    auto theirs = ours;
    EQUAL(__enzyme_autodiff<double>((void *)churn, enzyme_const, &ours, 1.0), churn(&theirs, 1));
    EQUAL(ours == theirs && std::equal(ours.rbegin(), ours.rend(), theirs.rbegin()), 1);
    EQUAL(black_height(ours.end()._M_node->_M_parent) > 0, 1);
  }
}

static double ordered(double x) {
  Table table;
  for (int k = 0; k < 40; k++) table[k * 7 % 23] += sin(k * x);
  for (int k = 0; k < 23; k += 3) table.erase(k);
  double sum = 0;
  for (auto entry = table.rbegin(); entry != table.rend(); ++entry) sum = sum / 2 + entry->second;
  return sum;
}

static double linked(double x) {
  std::list<double> one, other{x * x};
  for (int k = 0; k < 5; k++) one.push_front(cos(k * x));
  one.reverse(), one.pop_back(), one.swap(other);
  one.splice(one.begin(), other);
  double sum = 0;
  for (double value : one) sum = sum / 2 + value;
  return sum * one.size();
}

static double hashed(double x) {
  std::unordered_map<int, double> table;
  for (int k = 0; k < 40; k++) table[k * 7 % 23] += sin(k * x);
  table.erase(3);
  double sum = 0;
  for (auto &[key, value] : table) sum += key * value * value;
  return sum;
}

static double given(Table &table) { return table.begin()->second * table.at(5); }

#define BOTH_MODES(f, x)                                 \
  NEAR(__enzyme_autodiff<double>((void *)f, x), SLOPE(f, x)); \
  NEAR(__enzyme_fwddiff<double>((void *)f, x, 1.0), SLOPE(f, x))

int main() {
  test_trees_stay_balanced();
  BOTH_MODES(ordered, 0.7);
  BOTH_MODES(linked, 0.7);
  BOTH_MODES(hashed, 0.7);

  Table table{{1, 2.0}, {5, 3.0}, {9, 4.0}}, shadow{{1, 0.0}, {5, 0.0}, {9, 0.0}};
  __enzyme_autodiff<void>((void *)given, enzyme_dup, &table, &shadow);
  EQUAL(shadow[1], 3), EQUAL(shadow[5], 2), EQUAL(shadow[9], 0);
  return report();
}
