#include <Eigen/Core>

struct Model {
  char tag;  // What follows lies elsewhere if Eigen's alignment changes.
  Eigen::Vector4d bias;
  Eigen::MatrixXd weights;
  virtual double activation(double x) const;
};

double loss(const Model &model, const Eigen::MatrixXd &inputs);
void gram(const Eigen::MatrixXd &a, Eigen::MatrixXd &result);
int losses();
