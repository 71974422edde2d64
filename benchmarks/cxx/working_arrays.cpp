// Loops that work in local arrays: small ones for each element of a mesh, and vectors that every iteration reuses.

#include <algorithm>
#include <vector>

#include "harness.h"

// One explicit step of a gas on tetrahedra: forces on the nodes, their motion, and then the new state of each cell.
namespace hydrodynamics {
enum { SIDE = 24, NODES = SIDE * SIDE * SIDE, CELLS = 3 * (NODES - SIDE * SIDE - SIDE - 1) };
class Mesh {
  std::vector<int> corners_;
  std::vector<double> rest_;

public:
  Mesh() {
    const int steps[] = {1, SIDE, SIDE * SIDE};
    for (int cell = 0; cell < CELLS; cell++)
      for (int corner = 0, node = cell / 3; corner < 4; node += steps[(cell + corner++) % 3]) corners_.push_back(node);
    for (int node = 0; node < NODES; node++)
      for (int step : steps) rest_.push_back(node / step);
  }
  int cells() const { return corners_.size() / 4; }
  int nodes() const { return rest_.size() / 3; }
  const int *corners(int cell) const { return &corners_[4 * cell]; }
  double rest(int node, int axis) const { return rest_[3 * node + axis]; }
};

static void gather(const Mesh &mesh, int cell, const double *shift, double at[4][3]) {
  for (int corner = 0; corner < 4; corner++) {
    int node = mesh.corners(cell)[corner];
    for (int axis = 0; axis < 3; axis++) at[corner][axis] = mesh.rest(node, axis) + 0.1 * shift[3 * node + axis];
  }
}

// Also gives the slope of the volume by each corner.
static double volume(const double at[4][3], double slope[4][3]) {
  double edge[3][3], sum = 0;
  for (int i = 0; i < 3; i++)
    for (int k = 0; k < 3; k++) edge[i][k] = at[i + 1][k] - at[0][k], slope[0][k] = 0;
  for (int i = 0; i < 3; i++)
    for (int k = 0; k < 3; k++) {
      const double *a = edge[(i + 1) % 3], *b = edge[(i + 2) % 3];
      slope[i + 1][k] = (a[(k + 1) % 3] * b[(k + 2) % 3] - a[(k + 2) % 3] * b[(k + 1) % 3]) / 6;
      slope[0][k] -= slope[i + 1][k];
    }
  for (int k = 0; k < 3; k++) sum += edge[0][k] * slope[1][k];
  return sum;
}

static void kernel(const Mesh &mesh, double *shift, double *velocity, double *energy) {
  const int cells = mesh.cells(), nodes = mesh.nodes();
  const double dt = 1e-3;
  std::vector<double> force(3 * nodes), before(cells), after(cells), pressure(cells), viscosity(cells), heat(cells);
  double at[4][3], slope[4][3];
  for (int cell = 0; cell < cells; cell++) {
    gather(mesh, cell, shift, at);
    before[cell] = volume(at, slope);
    for (int corner = 0; corner < 4; corner++)
      for (int axis = 0; axis < 3; axis++)
        force[3 * mesh.corners(cell)[corner] + axis] += 0.4 * energy[cell] / before[cell] * slope[corner][axis];
  }
  for (int i = 0; i < 3 * nodes; i++) velocity[i] += dt * force[i], shift[i] += dt * velocity[i];
  for (int cell = 0; cell < cells; cell++) gather(mesh, cell, shift, at), after[cell] = volume(at, slope);

  for (int i = 0; i < cells; i++) pressure[i] = 0.8 * energy[i] / (before[i] + after[i]);
  for (int i = 0; i < cells; i++) viscosity[i] = sqrt(fabs(pressure[i])) * (before[i] - after[i]) / dt;
  for (int i = 0; i < cells; i++)
    if (viscosity[i] < 0) viscosity[i] = 0;
  for (int i = 0; i < cells; i++) heat[i] = (pressure[i] + viscosity[i]) * (before[i] - after[i]);
  for (int i = 0; i < cells; i++) energy[i] += heat[i];
}
static void run() {
  Mesh mesh;
  Array shift(NODES, 3), velocity(NODES, 3), energy(CELLS);
  GRADIENT(enzyme_const, &mesh, DUP(shift), DUP(velocity), DUP(energy));
}
}

// The loss of a network with one hidden layer, a sample at a time.
namespace classifier {
static void layer(int rows, int columns, const double *weights, const double *in, double *out) {
  for (int i = 0; i < rows; i++) {
    out[i] = 0;
    for (int j = 0; j < columns; j++) out[i] += weights[i * columns + j] * in[j];
  }
}
static void kernel(int n, int d, int h, int k, const double *x, const double *first, const double *second, double *loss) {
  std::vector<double> hidden(h), scores(k);
  double sum = 0;
  for (int sample = 0; sample < n; sample++) {
    layer(h, d, first, x + sample * d, hidden.data());
    for (double &each : hidden) each = tanh(each / d);
    layer(k, h, second, hidden.data(), scores.data());
    double top = *std::max_element(scores.begin(), scores.end()), total = 0;
    for (double each : scores) total += exp(each - top);
    sum += log(total) + top - scores[sample % k];
  }
  *loss = sum;
}
static void run() {
  int n = unknown(4000), d = unknown(16), h = unknown(24), k = unknown(10);
  Array x(n, d), first(h, d), second(k, h), loss(1);
  GRADIENT(n, d, h, k, enzyme_const, x.x, DUP(first), DUP(second), DUP(loss));
}
}

MAIN
