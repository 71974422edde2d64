/* Loops that share out their iterations, and the ways in which those read the same cells. */

#include "compare.h"

static void stencil(const double *x, double *y, int n) {
#pragma omp parallel for simd
  for (int i = -n / 2; i < n / 2 - 2; i++) y[n / 2 + i] = x[n / 2 + i] * x[n / 2 + i + 1] - x[n / 2 + i + 2];
}

static void periodic_grid(const double *x, double *y, int n) {
  int rows = n / 3;
#pragma omp parallel for collapse(2)
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < 3; j++) y[3 * i + j] = x[3 * (i ? i - 1 : rows - 1) + j] * x[3 * i + (j + 1) % 3];
}

static void shared_weights(const double *x, double *y, int n) {
  const double *weights = x + 10;
#pragma omp parallel for schedule(dynamic, 2)
  for (int i = n - 1; i >= n % 5; i -= 2) {
    double terms[24];
    for (int j = 0; j < 24; j++) terms[j] = sin(weights[j] * x[i]);
    for (int j = 0; j < 24; j++) y[i] += terms[j] * terms[23 - j];
  }
}

static int scattered[MOST];

static void gather(const double *x, double *y, int n) {
#pragma omp parallel for schedule(guided)
  for (unsigned i = 0; i < n; i++) {
    double term = x[scattered[i]] * x[i] * x[0];
#pragma omp atomic
    y[scattered[i] % 5] -= term;
  }
}

static void reductions(const double *x, double *y, int n) {
  double sum = x[0], product = 1, least = 9, most = 0, bins[3] = {x[1]};
#pragma omp parallel for reduction(+ : sum, bins) reduction(* : product) reduction(min : least) reduction(max : most)
  for (int i = 0; i < n % 100; i++) {
    sum += x[i] * x[i], product *= x[i], bins[i % 3] += sin(x[i]);
    least = fmin(least, x[i]), most = x[i] > most ? x[i] : most;
  }
  y[0] = sum * product, y[1] = least * most, y[2] = bins[0] * bins[1] + bins[2];
}

/* Each thread's copy goes from one of its iterations to the next, so the schedule shows in the result. */
static void private_copies(const double *x, double *y, int n) {
  double carried = x[1], last = 0;
  float scale = 0.5f;
#pragma omp parallel for firstprivate(carried, scale) lastprivate(last) schedule(static, 3) if (n > 3)
  for (int i = 0; i < n; i++) y[i] = last = carried = scale * sin(carried + x[i]);
#pragma omp parallel for firstprivate(carried) num_threads(3)
  for (int i = 0; i < n; i++) y[i] += carried = cos(carried * x[i]);
  y[0] *= n ? last : 1;
}

static double inputs[40], outputs[40];

static void globals(const double *x, double *y, int n) {
  for (int i = 0; i < 40; i++) inputs[i] = x[i];
#pragma omp parallel for schedule(runtime)
  for (int i = 0; i < 40; i++) outputs[i] = inputs[i] * inputs[39 - i];
  y[0] = outputs[3] * outputs[38];
}

typedef struct { double terms[4]; int order[4]; } Table;

__attribute__((noinline)) static void tabulate(Table *table, double at) {
  for (int j = 0; j < 4; j++) table->terms[j] = sin(at + j), table->order[j] = 3 - j;
}

__attribute__((noinline)) static double from_table(double at) {
  Table table;
  tabulate(&table, at);
  return table.terms[table.order[0]] * table.terms[1];
}

/* Each call has variables of its own. The slope of `p / (n % 3)` is infinite just where its loop does not run. */
static void calls_and_empty_loops(const double *x, double *y, int n) {
  double p = x[0];
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    y[i] = from_table(x[i]);
    for (int j = 0; j < n % 3; j++) y[i] += x[j] * (p / (n % 3));
  }
}

int main(void) {
  for (int i = 0; i < MOST; i++) scattered[i] = i * 7 % 11;
  CHECK(stencil) CHECK(periodic_grid) CHECK(shared_weights) CHECK(gather)
  CHECK(reductions) CHECK(private_copies) CHECK(globals) CHECK(calls_and_empty_loops)
  return report();
}
