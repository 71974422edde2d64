// Each function makes several requests in a row. With IN_TURN, something opaque stands between them.
#include <enzyme.h>
#include <math.h>
#include <stdio.h>
#include <vector>

#define APART __attribute__((noinline))
#ifdef IN_TURN
#define THEN asm volatile("" ::: "memory")
#else
#define THEN
#endif

static double scale = 1.5;
static int runs;

static double orbit(double x, double y) {
  for (int i = 0; i < 100; i++) x += 0.01 * sin(x * y);
  return x;
}
static double scaled(double x, double y) { return scale * orbit(x, y); }
static double counted(double x, double y) { return runs++, orbit(x, y); }
static double reads(const double *x) { return orbit(x[0], x[1]); }
static void writes(const double *x, double *y) {
  double end = orbit(x[0], x[1]);
  y[0] = end * x[1], y[1] = end * end;
}
static void updates(const double *x, double *y) { y[0] *= orbit(x[0], x[1]); }

#define SCALARS(f, a, b) __enzyme_fwddiff<double>((void *)f, x, a, y, b)
#define FORWARD(f, dx, dy) __enzyme_fwddiff<void>((void *)f, enzyme_dup, x, dx, enzyme_dup, y, dy)
#define REVERSE(f, dx, dy) __enzyme_autodiff<void>((void *)f, enzyme_dup, x, dx, enzyme_dupnoneed, y, dy)

extern "C" {
APART void shared_scalars(double x, double y, double *g) {
  g[0] = SCALARS(orbit, 1.0, 0.0); THEN;
  g[1] = SCALARS(orbit, 0.0, 1.0); THEN;
  g[2] = SCALARS(orbit, y, x);
}
APART void shared_under_a_destructor(double x, double y, double *g) {
  std::vector<double> kept(g, g + 2);
  double a = SCALARS(orbit, 1.0, 0.0); THEN;
  double b = SCALARS(orbit, 0.0, 1.0);
  g[0] = a + kept[1], g[1] = b;
}
APART double shared_reads(double *x, double *u) {
  double a = __enzyme_fwddiff<double>((void *)reads, x, u); THEN;
  return a + 2 * __enzyme_fwddiff<double>((void *)reads, x, u + 2);
}
APART void shared_columns(double *x, double *y, double *dx, double *dy, double *dy2) {
  FORWARD(writes, dx, dy); THEN;
  FORWARD(writes, dx + 2, dy2);
}
APART void shared_rows(double *x, double *y, double *dx, double *dy, double *dy2) {
  REVERSE(writes, dx, dy); THEN;
  REVERSE(writes, dx + 2, dy2);
}
APART void seed_is_a_result(double x, double y, double *g) {
  double a = SCALARS(orbit, 1.0, 0.0); THEN;
  g[0] = SCALARS(orbit, a, 1.0);
}
APART void another_point(double x, double y, double *g) {
  g[0] = SCALARS(orbit, 1.0, 0.0); THEN;
  x += 1;
  g[1] = SCALARS(orbit, 0.0, 1.0);
}
APART void global_changes(double x, double y, double *g) {
  *g = SCALARS(scaled, 1.0, 0.0); THEN;
  *g = SCALARS(scaled, 0.0, 1.0);
}
APART void has_an_effect(double x, double y, double *g) {
  double a = SCALARS(counted, 1.0, 0.0); THEN;
  *g = a + SCALARS(counted, 0.0, 1.0);
}
APART void output_is_read(double *x, double *y, double *dx, double *dy) {
  FORWARD(updates, dx, dy); THEN;
  FORWARD(updates, dx + 2, dy + 2);
}
}

static double m[12];

static void show() {
  for (int i = 0; i < 12; i++) printf("%.17g ", m[i]), m[i] = 0.3 + 0.1 * i;
  printf("%.17g %d\n", scale, runs);
}

int main() {
  double *x = m, *y = m + 2, *dx = m + 4, *dy = m + 8;
  for (auto *each : {shared_scalars, shared_under_a_destructor, seed_is_a_result, another_point, has_an_effect})
    show(), each(0.5, 0.7, m);
  show(), global_changes(0.5, 0.7, &scale);
  show(), m[0] = shared_reads(x, dx);
  show(), output_is_read(x, y, dx, dy);
  for (auto *each : {shared_columns, shared_rows}) {
    show(), each(x, y, dx, dy, dy + 2);
    show(), each(x, y, dx, dy, dy + 1);      // The outputs' shadows overlap.
    show(), each(x, y, dx, dx + 2, dy);      // The first call changes the second one's shadow.
    show(), each(x, x + 1, dx, dy, dy + 2);  // It changes the point.
  }
  show(), shared_rows(x, nullptr, dx, dy, dy + 2);
  show();
}
