/* A normal distribution whose draws are known beforehand: the mean plus 0.5, then plus 1, and so on. */

#include <string.h>

#include <enzyme.h>
#include <enzyme_trace.h>

#include "../../frontend/programs/check.h"

static int draws;

static double draw(double mean) { return mean + 0.5 * ++draws; }
static double logpdf(double mean, double x) { return -0.5 * (x - mean) * (x - mean); }

static double model(double m) {
  double z = __enzyme_sample((void *)draw, (void *)logpdf, "z", m);
  __enzyme_observe(7.0, (void *)logpdf, "y", z);
  return z;
}
