/* A test program checks its own numbers, and says how many it has checked. */

#include <math.h>
#include <stdio.h>

static int checks, failures;

static void check(double found, double expected, double tolerance, const char *text, int line) {
  checks++;
  if (fabs(found - expected) <= tolerance * (1 + fabs(expected))) return;
  failures++;
  printf("line %d: %s is %.17g, not %.17g\n", line, text, found, expected);
}

#define EQUAL(found, expected) check(found, expected, 1e-12, #found, __LINE__)
#define NEAR(found, expected) check(found, expected, 2e-6, #found, __LINE__)
#define SLOPE(f, x) ((f((x) + 1e-6) - f((x) - 1e-6)) / 2e-6)

static int report(void) {
  printf("%d checks\n", checks);
  return failures != 0;
}
