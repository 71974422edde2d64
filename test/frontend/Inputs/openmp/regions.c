/* Regions whose threads wait for each other, take turns, or know their numbers. */

#include "compare.h"

static void relax(const double *from, double *to, int n, double rate) {
#pragma omp for
  for (int i = 1; i < n - 1; i++) to[i] = from[i] + rate * sin(from[i - 1] - from[i + 1]);
}

static void time_loop(const double *x, double *y, int n) {
  double *now = calloc(n + 1, sizeof *now), *next = calloc(n + 1, sizeof *next), energy = 0, rate = 0.1;
#pragma omp parallel
  {
#pragma omp for
    for (int i = 0; i < n; i++) now[i] = x[i];
    for (int step = 0; step < 3; step++) {
      relax(now, next, n, rate);
#pragma omp for reduction(+ : energy)
      for (int i = 0; i < n; i++) energy += next[i] * next[i];
#pragma omp single
      {
        double *old = now;
        now = next, next = old, rate = 1 / (2 + energy / (n + 1));
      }
    }
#pragma omp for nowait
    for (int i = 0; i < n; i++) y[i] = now[i] * rate;
  }
  free(now), free(next);
}

static void scratch(const double *x, double *y, int n) {
  double *parts = calloc(omp_get_max_threads(), sizeof *parts);
#pragma omp parallel
  {
    int me = omp_get_thread_num(), all = omp_get_num_threads();
    double own[2] = {0, x[me]};
    for (int i = me; i < n; i += all) own[i % 2] += x[i] * x[i] / n;
    parts[me] = own[0];
#pragma omp barrier
    y[me] = parts[(me + 1) % all] * own[me % 2];
#pragma omp master
    y[all] = parts[all - 1] * x[0];
  }
  free(parts);
}

static void turns(const double *x, double *y, int n) {
  int tickets = 0;
  double product = 1;
#pragma omp parallel
  {
    double own = x[2];
    int ticket;
#pragma omp for nowait
    for (int i = 0; i < n; i++) own += x[i] * x[i] / n;
#pragma omp critical
    y[0] += own * own, ticket = tickets++;
#pragma omp atomic
    product *= x[3];
#pragma omp barrier
    y[1 + ticket] = product;
#pragma omp for ordered schedule(dynamic)
    for (int i = 0; i < n; i++) {
      double term = sin(x[i]);
#pragma omp ordered
      y[20] = 0.5 * y[20] + term;
    }
  }
}

static void sections(const double *x, double *y, int n) {
#pragma omp parallel
  {
    double factor;
#pragma omp single copyprivate(factor)
    factor = x[0] * x[1];
#pragma omp sections
    {
#pragma omp section
      for (int i = 0; i < n; i += 2) y[i] = factor * x[i];
#pragma omp section
#pragma omp parallel for
      for (int i = 1; i < n; i += 2) y[i] = factor * x[i - 1] * omp_get_num_threads();
    }
  }
}

int main(void) {
  CHECK(time_loop) CHECK(scratch) CHECK(turns) CHECK(sections)
  return report();
}
