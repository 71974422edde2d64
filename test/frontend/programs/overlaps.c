/* Arrays without `restrict` slide over each other, cell by cell, and the gradient must be right in every position.
   Where they only touch, the derivative that needs no tape must be the one that runs. */

#include <enzyme.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

enum { CELLS = 128, N = 4, WIDTH = 9, REPEATS = 300000 };

static double cells[CELLS], shadow[CELLS];
static int picks[N] = {2, 0, 5, 1};

typedef struct {
  int n, repeats, *picks;
  double *in, *out;
} Job;

static void product(int n, int repeats, double *in, double *out) {
  for (int t = 0; t < repeats; t++)
    for (int i = 0; i < n; i++)
      for (int k = 0; k < n; k++)
        for (int j = i; j < n; j++) out[i * n + j] += 0.1 * in[i * n + k] * in[k * n + j];
}

static void backwards(int n, int repeats, double *in, double *out) {
  for (int t = 0; t < repeats; t++)
    for (int i = 2 * n - 1; i >= 0; i -= 2) out[i] = in[2 * n - 1 - i] * (i > 1 ? in[i - 2] : in[0]);
}

__attribute__((noinline)) static void gather_once(const Job *job) {
  for (int i = 0; i < job->n; i++) job->out[job->picks[i]] += 0.1 * job->in[i] * job->in[job->picks[job->n - 1 - i]];
}

static void gather(Job *job) {
  if (!job->picks) exit(1);
  for (int t = 0; t < job->repeats; t++) gather_once(job);
}

static void converging(Job *job) {
  for (int t = 0; t < job->repeats; t++) {
    gather_once(job);
    if (job->out[0] < 0) break;
  }
}

/* The inspector must not follow `outer` where the function does not. */
static void checked(Job *job, int *outer) {
  if (!outer) exit(report());
  for (int i = 0; i < job->n; i++) job->out[i] *= job->in[job->picks[outer[i]]];
}

static void by_rows(int n, int repeats, double **in, double **out) {
  for (int t = 0; t < repeats; t++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++) out[i][j] += 0.1 * in[i][j] * in[j][i];
}

static void swapping(int n, int repeats, double *in, double *out) {
  double *one = out, *other = out + n;
  for (int t = 0; t < repeats + 1; t++) {
    for (int i = 0; i < n; i++) other[i] = 0.5 * one[i] + in[i] * in[n - 1 - i];
    double *old = one;
    one = other, other = old;
  }
}

/* The cells of `in` that it reads depend on the data. */
static void looking_up(int n, int repeats, double *in, double *out) {
  for (int t = 0; t < repeats; t++)
    for (int i = 0; i < n; i++) out[i] += 0.1 * in[i] * in[in[i] > 0.75 ? 2 * n : n];
}

/* A row is longer than the distance between two of them, if `n` is over `WIDTH`. */
static void spilling(int n, int repeats, double *in, double *out) {
  for (int i = 1; i < repeats + 2; i++)
    for (int j = 0; j < n; j++) out[i * WIDTH + j] += in[0] * out[(i - 1) * WIDTH + j] * out[(i - 1) * WIDTH + j];
}

#define PLAIN(f)                                                                \
  static void run_##f(int n, int repeats, int in, int out, int is_derivative) { \
    if (!is_derivative) return f(n, repeats, cells + in, cells + out);          \
    __enzyme_autodiff((void *)f, n, repeats, cells + in, shadow + in, cells + out, shadow + out); \
  }
PLAIN(product) PLAIN(backwards) PLAIN(swapping) PLAIN(looking_up) PLAIN(spilling)

static void run_gather(int n, int repeats, int in, int out, int is_derivative) {
  Job job = {n, repeats, picks, cells + in, cells + out}, beside = {0, 0, 0, shadow + in, shadow + out};
  is_derivative ? (void)__enzyme_autodiff((void *)gather, &job, &beside) : gather(&job);
}

static void run_converging(int n, int repeats, int in, int out, int is_derivative) {
  Job job = {n, repeats, repeats ? picks : 0, cells + in, cells + out}, beside = {0, 0, 0, shadow + in, shadow + out};
  is_derivative ? (void)__enzyme_autodiff((void *)converging, &job, &beside) : converging(&job);
}

static void run_by_rows(int n, int repeats, int in, int out, int is_derivative) {
  double *rows[4][N];
  for (int i = 0; i < 4 * n; i++) rows[i / n][i % n] = (i / n % 2 ? shadow : cells) + (i < 2 * n ? in : out) + i % n * 2 * n;
  if (is_derivative) __enzyme_autodiff((void *)by_rows, n, repeats, rows[0], rows[1], rows[2], rows[3]);
  else by_rows(n, repeats, rows[0], rows[2]);
}

typedef void Run(int n, int repeats, int in, int out, int is_derivative);

static double weight(int at) { return cos(at); }
static double direction(int at) { return sin(3 * at); }

static void reset(double step) {
  for (int at = 0; at < CELLS; at++) cells[at] = 0.52 + 0.05 * (at * 7 % 10) + step * direction(at), shadow[at] = weight(at);
}

static void check_gradient(Run *run, int n, int in, int out) {
  double slope = 0, found = 0;
  for (int sign = -1; sign <= 1; sign += 2) {
    reset(sign * 1e-6), run(n, 2, in, out, 0);
    for (int at = 0; at < CELLS; at++) slope += sign * weight(at) * cells[at] / 2e-6;
  }
  reset(0), run(n, 2, in, out, 1);
  for (int at = 0; at < CELLS; at++) found += shadow[at] * direction(at);
  NEAR(found, slope);
}

static long peak_kib(void) {
  long peak = 0;
  char line[256];
  FILE *status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status)) sscanf(line, "VmHWM: %ld", &peak);
  return fclose(status), peak;
}

static void check_untaped(Run *run, int in, int out) {
  long before = peak_kib();
  reset(0), run(N, REPEATS, in, out, 1);
  EQUAL(peak_kib() - before < 6000, 1);
}

/* Arrays that are apart may have one shadow. This adjoint then works in place. */
static void check_one_shadow(void) {
  double in[64], out[64], both[64];
  for (int i = 0; i < 64; i++) in[i] = i, both[i] = 1;
  memset(out, 0, sizeof out);
  volatile int n = 32;
  __enzyme_autodiff((void *)backwards, n, 1, in, both, out, both);
  double expected[64];
  for (int i = 0; i < 64; i++) expected[i] = 1;
  for (int i = 1; i < 64; i += 2) {
    double adjoint = expected[i];
    int second = i > 1 ? i - 2 : 0;
    expected[i] = 0, expected[63 - i] += adjoint * in[second], expected[second] += adjoint * in[63 - i];
  }
  for (int i = 0; i < 64; i++) EQUAL(both[i], expected[i]);
}

/* LLVM moves `[column]` out of the loop, and the load then seems to stay in the first row. */
static double down_a_column(double m[][2], int rows, int column) {
  double sum = 1;
  m[0][column] += 1;
  for (int i = 0; i < rows; i++) sum += m[i][column] * m[i][column] * sum + 1;
  m[2][1] = 0;
  return sum;
}

static void check_column(void) {
  double m[3][2] = {{0, 1}, {0, 2}, {0, 3}}, dm[3][2] = {0};
  volatile int rows = 3, column = 1;
  __enzyme_autodiff((void *)down_a_column, m, dm, rows, column);
  EQUAL(dm[2][1], 2 * 3 * 31);
}

static void root_if_any(int n, double *out, double x) {
  for (int i = 0; i < n; i++)
    if (x > 0) out[i] *= sqrt(x);
}

double *gains;

/* The derivative watches what is read through a global. */
static void damp(int n, double *grid) {
  for (int i = 1; i < n; i++)
    for (int j = 0; j < n; j++) grid[i * n + j] *= gains[j];
}

typedef struct { int first, count; } Window;
typedef struct { Window window, next; double *in, *out; } Slider;

/* One store of eight bytes changes both integers. */
static void slide(Slider *slider) {
  slider->window = slider->next;
  for (int i = 0; i < slider->window.count; i++) slider->out[i] = slider->in[slider->window.first] * slider->in[i];
}

static void check_other_ways_to_memory(void) {
  volatile int n = N;
  static double grid[2 * N * N], dgrid[N * N] = {[N] = 1};
  gains = grid + N * N, gains[0] = 3;
  __enzyme_autodiff((void *)damp, n, grid, dgrid);
  EQUAL(dgrid[N], 3);
  double x[2] = {2, 3}, dx[2] = {0, 1};
  Slider slider = {{0, 0}, {1, 1}, x, x + 1}, beside = {{0, 0}, {0, 0}, dx, dx + 1};
  __enzyme_autodiff((void *)slide, &slider, &beside);
  EQUAL(dx[0], 3), EQUAL(dx[1], 2);
}

static void eliminate(size_t n, double *a) {
  for (size_t k = 0; k < n; k++)
    for (size_t i = k + 1; i < n; i++) {
      a[i * n + k] /= a[k * n + k];
      for (size_t j = k + 1; j < n; j++) a[i * n + j] -= a[i * n + k] * a[k * n + j];
    }
}

/* Its factors are final when they are read. A tape of them would take 18 MB. */
static void check_elimination(void) {
  enum { ORDER = 150 };
  static double a[ORDER][ORDER], da[ORDER][ORDER];
  for (int i = 0; i < ORDER; i++) a[i][i] = 2;
  a[0][1] = 3, da[1][1] = 1;
  volatile size_t n = ORDER;
  long before = peak_kib();
  __enzyme_autodiff((void *)eliminate, n, a, da);
  EQUAL(peak_kib() - before < 6000, 1), EQUAL(da[1][0], -1.5);
}

int main(void) {
  check_elimination();
  check_other_ways_to_memory();
  reset(0);
  EQUAL(__enzyme_autodiff((void *)root_if_any, CELLS, cells, shadow, 0.0), 0);
  check_column();
  check_untaped(run_product, 0, N * N), check_untaped(run_product, N * N, 0);
  check_untaped(run_backwards, 2 * N, 0), check_untaped(run_gather, 0, 6), check_untaped(run_gather, 6, 0);
  Run *runs[] = {run_product, run_backwards, run_gather, run_converging,
                 run_by_rows, run_swapping, run_looking_up, run_spilling};
  for (int each = 0; each < 8; each++)
    for (int out = 0; out < 80; out++) check_gradient(runs[each], N, 40, out);
  for (int n = 0; n < 2 * WIDTH; n++) check_gradient(run_spilling, n, 0, 1);
  check_one_shadow();
  check_untaped(run_converging, 0, 6), run_converging(N, 0, 0, 6, 1);
  Job job = {N, 1, 0, cells, cells + N}, beside = {0, 0, 0, shadow, shadow + N};
  __enzyme_autodiff((void *)checked, &job, &beside, enzyme_const, (int *)0);
  return 1;
}
