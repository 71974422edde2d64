/* A population that spreads along a ring and grows at a rate that a small network gives:

       du/dt = D u'' + network(u)

   learned_reaction.py trains the network from PyTorch, through every time step. */

#include <math.h>

enum { CELLS = 32, HIDDEN = 8, FRAMES = 10, STEPS_PER_FRAME = 20 };
static const double DT = 0.02;

static double network(double u, const double *w1, const double *b1, const double *w2, double b2) {
  double rate = b2;
  for (int h = 0; h < HIDDEN; h++) rate += w2[h] * tanh(w1[h] * u + b1[h]);
  return rate;
}

/* Explicit Euler steps from `start`. `frames` receives FRAMES states of CELLS cells. */
void simulate(const double *start, double diffusion, const double *w1, const double *b1, const double *w2, double b2,
              double *frames) {
  double u[CELLS], rate[CELLS];
  for (int i = 0; i < CELLS; i++) u[i] = start[i];
  for (int frame = 0; frame < FRAMES; frame++) {
    for (int step = 0; step < STEPS_PER_FRAME; step++) {
      for (int i = 0; i < CELLS; i++) {
        double curvature = u[(i + CELLS - 1) % CELLS] - 2 * u[i] + u[(i + 1) % CELLS];
        rate[i] = diffusion * curvature + network(u[i], w1, b1, w2, b2);
      }
      for (int i = 0; i < CELLS; i++) u[i] += DT * rate[i];
    }
    for (int i = 0; i < CELLS; i++) frames[frame * CELLS + i] = u[i];
  }
}
