// Each command-line argument names a shadow container that does not fit. With any other, the shadows do.

#include <deque>
#include <enzyme.h>
#include <forward_list>
#include <list>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

struct Containers {
  std::map<int, double> tree{{1, 1}, {2, 1}};
  std::unordered_map<int, double> table{{1, 1}, {2, 1}};
  std::list<double> list{1, 1};
  std::forward_list<double> chain{1, 1};
  std::deque<double> deque{1, 1};
};

static double total(Containers **given, std::vector<std::vector<double>> &rows) {
  Containers &all = **given;
  return all.tree.at(2) * all.table.at(2) * all.list.back() * all.chain.front() * all.deque[1] * rows[0][1];
}

static double logged(Containers **given) { return (*given)->tree.at(2) * (*given)->table.at(2); }

int main(int, char **arguments) {
  std::string how = arguments[1], fault = arguments[2];
  Containers primal, shadow, *p = &primal, *dp = &shadow;
  std::vector<std::vector<double>> rows{{1, 1}}, drows = rows;
  if (fault == "tree") shadow.tree.clear();
  if (fault == "keys") shadow.tree = {{2, 1}, {3, 1}};
  if (fault == "shape") shadow.tree = {{2, 1}, {1, 1}}, shadow.tree.erase(1), shadow.tree[1] = 1;
  if (fault == "table") shadow.table[3] = 0;
  if (fault == "list") shadow.list.clear();
  if (fault == "chain") shadow.chain.clear();
  if (fault == "deque") shadow.deque.pop_back();
  if (fault == "front") shadow.deque.pop_back(), shadow.deque.push_front(0);
  if (fault == "rows") drows.clear();
  if (fault == "row") drows[0].clear();
  if (how == "compiled") __enzyme_autodiff<void>((void *)total, &p, &dp, &rows, &drows);
  if (how == "recorded") __enzyme_autodiff<void>((void *)total, enzyme_recorded, &p, &dp, &rows, &drows);
  if (how == "logged") {
    void *tape = __enzyme_augmentfwd<void *>((void *)logged, enzyme_noret, &p, &dp);
    return __enzyme_fwdsplit<double>((void *)logged, &p, &dp, tape) != 2;
  }
  return shadow.tree[2] != 2 || shadow.list.back() != 2 || shadow.deque[1] != 2 || drows[0][1] != 2;
}
