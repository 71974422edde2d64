#include "model.h"

static int calls;  // `main.cpp` has a namesake.

int losses() { return calls; }

double Model::activation(double x) const { return x * x; }

double loss(const Model &model, const Eigen::MatrixXd &inputs) {
  calls++;
  Eigen::MatrixXd product = model.weights * inputs;
  Eigen::ArrayXd a = product.middleCols(1, 6).col(2).tail(9), b = -a;
  a.conservativeResize(8);
  return model.activation(a.abs().sum() + b.max(0.1).exp().sum() + (a.square() + 1).log().sqrt().sum()) * model.bias.norm();
}

void gram(const Eigen::MatrixXd &a, Eigen::MatrixXd &result) { result = a * a.transpose(); }
