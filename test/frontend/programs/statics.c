/* A static variable that holds active data is out of a library's reach, unless an address gives it away. */

#include <enzyme.h>
#include <string.h>

#include "check.h"

__attribute__((weak)) void elsewhere(void); /* It has no body, and is null. */

static double scratch[2];
static volatile int one = 1;

static double through_scratch(double x) {
  double *cells = scratch;
  cells[one] = x * x;
  memmove(cells, cells + one, 0);
  if (elsewhere) elsewhere();
  return cells[one];
}

static double slope(double (*f)(double), double x) { return SLOPE(f, x); }

int main(void) {
  NEAR(__enzyme_autodiff(through_scratch, 3.0), slope(through_scratch, 3.0));
  return report();
}
