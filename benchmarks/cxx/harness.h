// What the kernels share. `-DKERNEL=name` chooses one. The program prints the best time of its gradient in ms, the
// memory that it needed in KiB, and a weighted sum and the norm of each shadow.

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

extern int enzyme_const;
void __enzyme_autodiff(void *, ...);

// A number that the compiler cannot know.
static inline int unknown(int number) {
  volatile int hidden = number;
  return hidden;
}

// An active matrix with its shadow. With `diagonal`, it is symmetric and positive definite.
struct Array {
  static inline Array *all[16];
  static inline int count;
  int rows, columns;
  double diagonal, *x, *dx;

  Array(int rows, int columns = 1, double diagonal = 0) : rows(rows), columns(columns), diagonal(diagonal) {
    x = (double *)malloc(sizeof(double) * rows * columns), dx = (double *)malloc(sizeof(double) * rows * columns);
    all[count++] = this;
  }

  template <typename Vector, typename = typename Vector::value_type>
  Array(Vector &x, Vector &dx) : rows(x.size()), columns(1), diagonal(0), x(x.data()), dx(dx.data()) {
    all[count++] = this;
  }
};

static inline double noise(unsigned long seed) {
  seed = (seed + 1) * 0x9E3779B97F4A7C15, seed = (seed ^ seed >> 31) * 0xBF58476D1CE4E5B9;
  return (seed >> 11) * 0x1p-53;
}

__attribute__((noinline)) static void reset() {
  for (long a = 0; a < Array::count; a++) {
    Array &array = *Array::all[a];
    for (long i = 0, at = 0; i < array.rows; i++)
      for (long j = 0; j < array.columns; j++, at++) {
        array.x[at] = array.diagonal ? noise(i * j + i + j) + (i == j) * array.diagonal : 0.1 + noise(at + (a << 32));
        array.dx[at] = noise(~at - (a << 32));
      }
  }
}

static inline double milliseconds() {
  timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1e3 + now.tv_nsec * 1e-6;
}

static inline long peak_kib() {
  long peak = 0;
  char line[256];
  FILE *status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status)) sscanf(line, "VmHWM: %ld", &peak);
  fclose(status);
  return peak;
}

static double allowed_milliseconds;

template <typename Gradient> static void measure(Gradient gradient) {
  double best = INFINITY, start = milliseconds();
  for (int runs = 0; runs < 2 || milliseconds() - start < allowed_milliseconds; runs++) {
    reset();
    double before = milliseconds();
    gradient();
    best = fmin(best, milliseconds() - before);
  }
  printf("%g %ld", best, peak_kib());
  for (int a = 0; a < Array::count; a++) {
    double sum = 0, squares = 0, *dx = Array::all[a]->dx;
    for (long at = 0; at < (long)Array::all[a]->rows * Array::all[a]->columns; at++)
      sum += noise(at) * dx[at], squares += dx[at] * dx[at];
    printf(" %.17g %.17g", sum, sqrt(squares));
  }
}

#define DUP(array) array.x, array.dx
#define GRADIENT(...) measure([&] { __enzyme_autodiff((void *)kernel, __VA_ARGS__); })
#define MAIN                                   \
  int main(int, char **arguments) {            \
    allowed_milliseconds = atof(arguments[1]); \
    KERNEL::run();                             \
  }
