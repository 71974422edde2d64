// Regions among the containers, members and lambdas of C++.

#include <algorithm>
#include <complex>
#include <vector>

#include "compare.h"

struct Grid {
  std::vector<double> cells;

  void smooth() {
    std::vector<double> window(3), smoothed(cells.size());
    double total = 0;
#pragma omp parallel for firstprivate(window) reduction(+ : total)
    for (size_t i = 2; i < cells.size(); i++) {
      for (int j = 0; j < 3; j++) window[j] = cells[i - j] * cells[i];
      total += smoothed[i] = *std::max_element(window.begin(), window.end());
    }
    cells.swap(smoothed);
    cells.push_back(total / (1 + cells.size()));
  }
};

static void members(const double *x, double *y, int n) {
  Grid grid{{x, x + n % 100}};
  grid.smooth();
  std::copy(grid.cells.begin(), grid.cells.end(), y);
}

using Complex = std::complex<double>;
#pragma omp declare reduction(+ : Complex : omp_out += omp_in) initializer(omp_priv = 0)

static void own_reduction(const double *x, double *y, int n) {
  auto term = [&](int i) { return Complex(x[i] * x[0], sin(x[i])); };
  Complex sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < n; i++) sum += term(i);
  y[0] = sum.real() * sum.imag() / (1 + n);
}

int main() {
  CHECK(members) CHECK(own_reduction)
  return report();
}
