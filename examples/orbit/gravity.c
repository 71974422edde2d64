#include <math.h>

#include "orbit.h"

Vector gravity(const Planet *planets, int count, Vector at) {
  Vector pull = {0, 0};
  for (int i = 0; i < count; i++) {
    double dx = planets[i].position.x - at.x, dy = planets[i].position.y - at.y;
    double strength = planets[i].mass / pow(hypot(dx, dy), 3);
    pull.x += strength * dx;
    pull.y += strength * dy;
  }
  return pull;
}
