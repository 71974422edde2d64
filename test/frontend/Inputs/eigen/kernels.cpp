// Each kernel of `runtime/eigen.h` against Eigen's products of coefficients, which use no kernel.
#include <Eigen/Core>
#include "../../programs/check.h"

using namespace Eigen;
using Rows = Matrix<double, Dynamic, Dynamic, RowMajor>;

static int products;

void enzyme_eigen::add_product(long m, long n, long k, const double *a, long a_down, long a_across, const double *b,
                               long b_down, long b_across, double *c, long c_down, long c_across) noexcept {
  products++;
  for (long i = 0; i < m; i++)
    for (long j = 0; j < n; j++)
      for (long l = 0; l < k; l++) c[i * c_down + j * c_across] += a[i * a_down + l * a_across] * b[l * b_down + j * b_across];
}

static MatrixXd times(const MatrixXd &a, const MatrixXd &b) { return a.lazyProduct(b); }
static double distance(const MatrixXd &a, const MatrixXd &b) { return (a - b).norm(); }
#define SAME(found, expected) EQUAL(distance(found, expected), 0)

int main() {
  MatrixXd square = MatrixXd::Random(9, 9) + 3 * MatrixXd::Identity(9, 9), wide = MatrixXd::Random(9, 12);
  Rows tall = Rows::Random(12, 9), by_rows = square;
  VectorXd v = VectorXd::Random(12);
  SAME(2 * wide * tall, 2 * times(wide, tall));
  SAME(wide * v, times(wide, v));
  SAME(tall.transpose() * v, times(tall.transpose(), v));
  SAME(wide.transpose() * v.head(9), times(wide.transpose(), v.head(9)));

  MatrixXd half = MatrixXd::Zero(9, 9);
  half.triangularView<Upper>() += wide * tall;
  SAME(half, times(wide, tall).triangularView<Upper>());
  half.triangularView<Lower>() = wide * tall;
  SAME(half, times(wide, tall));

  SAME(wide.triangularView<UnitUpper>() * tall, times(wide.triangularView<UnitUpper>(), tall));
  SAME(wide * tall.triangularView<StrictlyLower>(), times(wide, tall.triangularView<StrictlyLower>()));
  SAME(square.selfadjointView<Upper>() * wide, times(square.selfadjointView<Upper>(), wide));
  SAME(tall * by_rows.selfadjointView<Lower>(), times(tall, square.selfadjointView<Lower>()));

  SAME(times(square.triangularView<Upper>(), square.triangularView<Upper>().solve(wide)), wide);
  SAME(times(square.triangularView<UnitLower>(), by_rows.triangularView<UnitLower>().solve(wide)), wide);
  MatrixXd solved = tall;
  square.triangularView<Lower>().solveInPlace<OnTheRight>(solved);
  SAME(times(solved, square.triangularView<Lower>()), tall);
  EQUAL(products, 7);
  return report();
}
