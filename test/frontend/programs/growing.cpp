// Reverse mode of functions that leave new memory behind an active argument. The caller's shadow then owns its shadow.

#include <enzyme.h>
#include <malloc.h>

#include <list>
#include <vector>

#include "check.h"

using Vector = std::vector<double>;

static double powers(double x, Vector &out) {
  for (double power = x; out.size() < 300; power = out.size() < 3 ? power * x : 0) out.push_back(power);
  return out[2];
}

struct History { std::list<Vector> steps; };

static void simulate(double x, History &history) {
  for (int step = 1; step <= 3; step++) history.steps.push_back(Vector(200, step * x * x));
  history.steps.pop_front();
}

static void check_once() {
  Vector out, shadow;
  EQUAL(__enzyme_autodiff<double>((void *)powers, 2.0, &out, &shadow), 12);
  EQUAL(shadow.size(), 300), EQUAL(shadow[0], 0);

  History history, adjoint;
  void *tape = __enzyme_augmentfwd<void *>((void *)simulate, 2.0, &history, &adjoint);
  adjoint.steps.back()[7] = 1;
  EQUAL(__enzyme_reverse<double>((void *)simulate, 2.0, &history, &adjoint, tape), 12);
  EQUAL(adjoint.steps.size(), 2), EQUAL(adjoint.steps.back()[7], 0);
}

int main() {
  for (int round = 0; round < 20; round++) check_once(); // The C library's caches count as used, so fill them first.
  size_t held = mallinfo2().uordblks;
  for (int round = 0; round < 20; round++) check_once();
  EQUAL(mallinfo2().uordblks, held);
  return report();
}
