/* Functions with a variable number of arguments. */

#ifdef __OPTIMIZE__
#define _FORTIFY_SOURCE 2 /* Then `vsnprintf` is a function that must be inlined, and it calls a variant. */
#endif

#include <enzyme.h>
#include <stdarg.h>
#include <string.h>

#include "check.h"

typedef struct { double x, y; } Point;
typedef struct { double x, y, z; } Triple;

#define VARIADIC(last, ...) va_list list; va_start(list, last); __VA_ARGS__; va_end(list)

static double product(int n, ...) {
  double result = 1;
  VARIADIC(n, while (n--) result *= va_arg(list, double));
  return result;
}

static double by_format(const char *format, va_list list) {
  double sum = 0;
  for (; *format; format++)
    if (*format == 'i') sum *= va_arg(list, int);
    else if (*format == 'p') sum += sin(*va_arg(list, double *));
    else sum += va_arg(list, double);
  return sum;
}

static double twice_over(const char *format, ...) {
  va_list again;
  VARIADIC(format, va_copy(again, list); double result = by_format(format, list) * by_format(format, again));
  va_end(again);
  return result;
}

static void scale(double factor, ...) { VARIADIC(factor, for (double *p; (p = va_arg(list, double *));) *p *= factor); }

static double areas(int n, ...) {
  double sum = 0;
  VARIADIC(n, while (n--) { Point p = va_arg(list, Point); sum += p.x * p.y; });
  return sum;
}

static double volumes(int n, ...) {
  double sum = 0;
  VARIADIC(n, while (n--) { Triple t = va_arg(list, Triple); sum += t.x * t.y * t.z; });
  return sum;
}

static double power(int n, ...) {
  VARIADIC(n, double x = va_arg(list, double));
  return n ? x * power(n - 1, x) : 1;
}

static double extended(int n, ...) {
  long double result = 1;
  VARIADIC(n, while (n--) result *= va_arg(list, int), result *= va_arg(list, long double));
  return result;
}

static char message[64];

static double noted(double value, const char *format, ...) {
  VARIADIC(format, vsnprintf(message, sizeof message, format, list));
  return 2 * value;
}

static double many(double x) { return product(0) + product(2, x, x) + product(10, x, 2., x, 1., 1., 1., 1., 1., x, x); }
static double mixed(double x) { double y = x * x; return twice_over("dipdi", x, 3, &y, 2.5, -2); }
static double pointers(double x) { double a = x, b = sin(x); scale(x, &a, &b, NULL); return a * b; }
static double structs(double x) { return areas(2, (Point){x, 2}, (Point){x, x}) + volumes(2, (Triple){x, x, 3}, (Triple){1, 2, x}); }
static double recursive(double x) { return power(4, x); }
static double wide(double x) { return extended(2, 3, (long double)x, 5, (long double)x); }
static double printing(double x) { return noted(x * x, "%s %d %.1f", "step", 3, x); }

#define BOTH_MODES(f) NEAR(__enzyme_autodiff(f, 0.7), SLOPE(f, 0.7)), NEAR(__enzyme_fwddiff(f, 0.7, 1.0), SLOPE(f, 0.7))

int main(void) {
  BOTH_MODES(many), BOTH_MODES(mixed), BOTH_MODES(pointers), BOTH_MODES(structs), BOTH_MODES(recursive), BOTH_MODES(wide);
  EQUAL(__enzyme_autodiff(printing, 1.5), 6);
  EQUAL(strcmp(message, "step 3 1.5"), 0);
  return report();
}
