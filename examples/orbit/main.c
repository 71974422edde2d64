/* Aims the probe by gradient descent on its launch velocity, through a simulation that is compiled apart. */

#include <enzyme.h>
#include <math.h>
#include <stdio.h>

#include "orbit.h"

static const Planet planets[] = {{"Aster", 0.3, {1.0, 1.5}}, {"Brin", 0.2, {3.0, -1.0}}};
static const Vector target = {4.0, 1.0};

static double squared_miss(const Vector *launch) {
  Probe probe = {{0, 0}, *launch};
  coast(&probe, planets, 2, 2.0, 2000);
  return pow(probe.position.x - target.x, 2) + pow(probe.position.y - target.y, 2);
}

int main(void) {
  Vector launch = {1.5, 0.0};
  for (int round = 0; round < 40; round++) {
    Vector gradient = {0, 0};
    double miss = __enzyme_autodiff(squared_miss, enzyme_primal_return, enzyme_dup, &launch, &gradient);
    if (round % 10 == 0) printf("launch at (%.6f, %.6f) misses by %.1e\n", launch.x, launch.y, sqrt(miss));
    launch.x -= 0.08 * gradient.x;
    launch.y -= 0.08 * gradient.y;
  }
  return squared_miss(&launch) > 1e-16;
}
