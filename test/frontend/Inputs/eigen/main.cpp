// Asks for the derivatives of `model.cpp`, so they are taken at the link.
#include <enzyme.h>
#include "../../programs/check.h"
#include "model.h"

using Eigen::MatrixXd;

static int calls;

static double counted(const Model &model, const MatrixXd &inputs) { return calls += 10, loss(model, inputs); }

int main() {
  Model model, gradient;
  model.bias = {1, 2, 3, 4}, gradient.bias.setZero();
  model.weights = MatrixXd::Random(21, 19), gradient.weights = MatrixXd::Zero(21, 19);
  MatrixXd inputs = MatrixXd::Random(19, 23), step = MatrixXd::Random(21, 19);
  __enzyme_autodiff<void>((void *)counted, enzyme_dup, &model, &gradient, enzyme_const, &inputs);
  EQUAL(calls, 10);
  EQUAL(losses(), 1);
  auto along = [&](double t) {
    Model moved = model;
    moved.weights += t * step, moved.bias[2] += t;
    return loss(moved, inputs);
  };
  NEAR(gradient.weights.cwiseProduct(step).sum() + gradient.bias[2], SLOPE(along, 0));

  // The derivative allocates both results. The program reads them with aligned loads, and frees them.
  MatrixXd result, tangent;
  __enzyme_fwddiff<void>((void *)gram, enzyme_dup, &model.weights, &step, enzyme_dup, &result, &tangent);
  EQUAL(tangent.size(), 21 * 21);
  EQUAL((size_t)tangent.data() % EIGEN_MAX_ALIGN_BYTES, 0);
  EQUAL(result.sum(), model.weights.colwise().sum().squaredNorm());
  EQUAL(tangent.sum(), 2 * model.weights.colwise().sum().dot(step.colwise().sum()));
  return report();
}
