#include "compare.h"

void waves(const double *x, double *y, int n);

int main(void) {
  CHECK(waves)
  return report();
}
