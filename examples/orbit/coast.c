#include "orbit.h"

/* Symplectic Euler. Nothing here knows that it will be differentiated. */
void coast(Probe *probe, const Planet *planets, int count, double duration, int steps) {
  double dt = duration / steps;
  for (int step = 0; step < steps; step++) {
    Vector pull = gravity(planets, count, probe->position);
    probe->velocity.x += dt * pull.x;
    probe->velocity.y += dt * pull.y;
    probe->position.x += dt * probe->velocity.x;
    probe->position.y += dt * probe->velocity.y;
  }
}
