/* What must hold of each random function, in C or in C++. */

#include <enzyme.h>
#include <malloc.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* A point is the two arrays, then the scalar. The objective is the result plus a weighted sum of the final arrays. */
enum { X = 2 * SIZE };
typedef struct { double at[X + 1]; } Point;
typedef double Function(double *, double *, double, int, const double *);
typedef struct { double lanes[2]; } Two;
typedef struct { void *tape; double value; } Augmented;
#ifdef __cplusplus
double __enzyme_autodiff(void *, ...), __enzyme_fwddiff(void *, ...), __enzyme_reverse(void *, ...);
#endif
Two __enzyme_autodiff_two(void *, ...);
Augmented __enzyme_augmentfwd(void *, ...);

static int functions, failures;

static void expect(const char *name, const char *what, double found, double wanted, double tolerance) {
  if (fabs(found - wanted) <= tolerance * (1 + fabs(wanted))) return;
  failures++;
  printf("%s: %s is %.17g, not %.17g\n", name, what, found, wanted);
}

/* A vector sine rounds differently from the C library's, and a function magnifies that by its slope. */
static void expect_memory(const char *name, const char *what, Point found, Point wanted, double slope) {
  for (int i = 0; i < X; i++) expect(name, what, found.at[i], wanted.at[i], fmin(1e-10 + 1e-14 * fabs(slope), 1e-5));
}

static Point draw(void) {
  Point point;
  for (int i = 0; i <= X; i++) point.at[i] = 2 * drand48() - 1;
  return point;
}

static double dot(Point left, Point right, int count) {
  double sum = 0;
  for (int i = 0; i < count; i++) sum += left.at[i] * right.at[i];
  return sum;
}

static double objective(Function *f, Point point, double step, Point direction, Point weights, int n) {
  const Point constant = point;
  for (int i = 0; i <= X; i++) point.at[i] += step * direction.at[i];
  double value = f(point.at, point.at + SIZE, point.at[X], n, constant.at + 2);
  return value + dot(point, weights, X);
}

#define CHAOTIC 1e5 /* Differences cannot measure a steeper slope. */

/* A branch or a kink may lie within a step, but hardly within all three. */
static double nearest_slope(double tangent, Function *f, Point point, Point direction, Point weights, int n) {
  double nearest = INFINITY;
  for (double h = 1e-4; h > 1e-9; h /= 100) {
    double rise = objective(f, point, h, direction, weights, n) - objective(f, point, -h, direction, weights, n);
    if (fabs(rise / (2 * h) - tangent) < fabs(nearest - tangent)) nearest = rise / (2 * h);
  }
  return nearest;
}

#define ARRAYS(p, d) p.at, d.at, p.at + SIZE, d.at + SIZE
#define REST(p, n, c) p.at[X], n, enzyme_const, c
#define COMBINED(f, p, d, n, c) __enzyme_autodiff((void *)f, ARRAYS(p, d), REST(p, n, c))
#define RECORDED(f, p, d, n, c) __enzyme_autodiff((void *)f, enzyme_recorded, ARRAYS(p, d), REST(p, n, c))
#define SPLIT(f, p, d, n, c) \
  __enzyme_reverse((void *)f, ARRAYS(p, d), REST(p, n, c), 1.0, \
                   __enzyme_augmentfwd((void *)f, ARRAYS(p, d), REST(p, n, c)).tape)
#define WIDE(f, p, d, n, c) \
  __enzyme_autodiff_two((void *)f, enzyme_width, 2, p.at, other.at, d.at, p.at + SIZE, other.at + SIZE, d.at + SIZE, \
                        REST(p, n, c)).lanes[1]

/* The constant array is a copy of some cells of the two active ones, or is those very cells. Then the derivative is the
   same partial one, unless the function reads there what it has written, and stops. So each check has a process. */
#define APART point
#define ALIASED p

static void await(const char *name, int may_stop) {
  int status;
  wait(&status);
  functions++;
  if (status == 0 || (may_stop && WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT)) return;
  failures++;
  printf("%s: status %d\n", name, status);
}

#define CHECK(f, REVERSE, n, CONSTANT) \
  do { \
    const Point point = draw(), direction = draw(), weights = draw(); \
    Point final = point, p = point, d = direction, other = draw(); \
    if (fork()) { \
      await(#f, &CONSTANT == &p); \
      break; \
    } \
    failures = 0; \
    f(final.at, final.at + SIZE, final.at[X], n, point.at + 2); \
    size_t held; \
    for (int round = 0; round < 2 && !failures; round++) { /* The first may leave memory that is kept for the next. */ \
      held = mallinfo2().uordblks, p = point, d = direction; \
      double tangent = __enzyme_fwddiff((void *)f, ARRAYS(p, d), p.at[X], d.at[X], n, enzyme_const, CONSTANT.at + 2); \
      tangent += dot(d, weights, X); \
      if (!(fabs(tangent) > CHAOTIC)) \
        expect(#f, "the tangent", tangent, nearest_slope(tangent, f, point, direction, weights, n), 1e-5); \
      expect_memory(#f, "memory after forward mode", p, final, tangent); \
      p = point, d = weights; \
      d.at[X] = REVERSE(f, p, d, n, CONSTANT.at + 2); \
      expect(#f, #REVERSE " reverse mode", dot(d, direction, X + 1), tangent, 1e-10); \
      expect_memory(#f, "memory after reverse mode", p, final, tangent); \
    } \
    expect(#f, "the memory held", mallinfo2().uordblks, held, 0); \
    _exit(failures != 0); \
  } while (0)

/* The first use of the heap allocates, and so would that of the output. */
__attribute__((constructor)) static void start_heap(void) {
  void *volatile first = malloc(1);
  free(first);
  setbuf(stdout, NULL);
}

static int report(void) {
  printf("%d functions\n", functions);
  return failures != 0;
}
