/* Constant and active pointers in one struct, in one array, and in one value. The constant arrays are read-only. */

#include <enzyme.h>

#include "check.h"

#define APART static __attribute__((noinline))

typedef struct { double lanes[2]; } Two;
Two __enzyme_fwddiff_two(void *, ...);

static const double observed[] = {5, 1};

struct context { const double *parameters, *observed; double *residuals; };

APART void subtract(const struct context *context, int n) {
  for (int i = 0; i < n; i++) context->residuals[i] = context->parameters[i] - context->observed[i];
}

static double in_a_struct(const double *x, const double *c, int n) {
  double residuals[2];
  subtract(&(struct context){x, c, residuals}, n);
  return residuals[0] * residuals[1];
}

APART double first_by_last(const double *const *rows, int n) { return rows[n - 2][0] * rows[n - 1][1]; }

static double in_an_array(const double *x, const double *c, int n) {
  return first_by_last((const double *[]){x, c}, n) + first_by_last((const double *[]){c, x}, n);
}

static double in_a_loop(const double *x, const double *c, int n) {
  double rows[2][2], sum = 0;
  const double *previous = c;
  for (int k = 0; k < n; k++) {
    for (int i = 0; i < n; i++) rows[k][i] = previous[i] * x[i];
    previous = rows[k];
  }
  for (int i = 0; i < n; i++) sum += previous[i];
  return sum;
}

struct limits { const double *lower; double scale; };

APART const double *larger(const double *p, const double *q) { return *p < *q ? q : p; }

static double behind_a_struct(const double *x, const struct limits *limits, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += *larger(x + i, limits->lower + i) * x[0];
  return sum * limits->scale;
}

static double of_a_context(const struct context *context) {
  subtract(context, 2);
  return context->residuals[0] * context->residuals[1];
}

/* The shadow of a struct may leave a constant array as it is, or leave it out. */
static void shadows_of_members(void) {
  double other[2] = {0};
  const double *shadows[] = {observed, NULL, other};
  for (int k = 0; k < 3; k++) {
    double x[] = {2, 3}, dx[] = {0, 0}, residuals[2], spare[] = {0, 0};
    __enzyme_autodiff(of_a_context, &(struct context){x, observed, residuals}, &(struct context){dx, shadows[k], spare});
    EQUAL(dx[0], 2), EQUAL(dx[1], -3);
  }
  EQUAL(other[0], -2);
  double x[] = {2, 3}, dx[] = {0, 0}, scratch[2]; /* An array that is written needs a recording. */
  __enzyme_autodiff(of_a_context, &(struct context){x, observed, scratch}, &(struct context){dx, observed, scratch});
  EQUAL(dx[0], 2), EQUAL(dx[1], -3);
}

/* The weights do not change, so they need no tape, though the state beside them does. */
enum { N = 64, STEPS = 1000 };
struct network { double weights[N][N], state[N], next[N], time; };

static double evolve(struct network *net) {
  for (int step = 0; step < STEPS; step++) {
    for (int i = 0; i < N; i++) {
      double level = net->state[i];
      net->next[i] = 0;
      for (int j = 0; j < N; j++) net->next[i] += net->weights[i][j] * level;
    }
    for (int i = 0; i < N; i++) net->state[i] = net->next[i];
    net->time += 1;
  }
  return net->state[0];
}

static long kilobytes_used(void) {
  FILE *status = fopen("/proc/self/status", "r");
  char line[256];
  long peak = 0;
  while (fgets(line, sizeof line, status)) sscanf(line, "VmHWM: %ld", &peak);
  return fclose(status), peak;
}

static void members(void) {
  static struct network net, shadow;
  for (int i = 0; i < N; i++) net.weights[i][i] = 1.001, net.state[i] = 2;
  long before = kilobytes_used();
  __enzyme_autodiff(evolve, &net, &shadow);
  EQUAL(kilobytes_used() - before < STEPS * N * N * 8 / 1024 / 4, 1);
  NEAR(shadow.state[0], pow(1.001, STEPS)), NEAR(shadow.weights[0][0], 2 * STEPS * pow(1.001, STEPS - 1));
}

/* The pointers do not change, so they need no tape either. A loop that does not run must not read them. */
static void gather(const struct context *const *context, int n) {
  for (int step = 0; step < STEPS; step++)
    for (int i = 0; i < n; i++) (*context)->residuals[i] += (*context)->parameters[i];
}

static void pointers(void) {
  static double x[N * N], dx[N * N], y[N * N], dy[N * N] = {1};
  const struct context *context = &(struct context){x, NULL, y}, *shadow = &(struct context){dx, NULL, dy};
  long before = kilobytes_used();
  __enzyme_autodiff(gather, &context, &shadow, N * N);
  EQUAL(kilobytes_used() - before < STEPS * N * N * 8 / 1024 / 4, 1);
  const struct context *none = NULL, *no_shadow = NULL;
  __enzyme_autodiff(gather, &none, &no_shadow, 0);
  EQUAL(dx[0], STEPS);
}

#define GRADIENT(f, constant, first, second) \
  do { \
    double x[] = {2, 3}, dx[] = {0, 0}, e0[] = {1, 0}, e1[] = {0, 1}; \
    __enzyme_autodiff(f, x, dx, enzyme_const, constant, 2); \
    EQUAL(dx[0], first), EQUAL(dx[1], second); \
    Two tangents = __enzyme_fwddiff_two(f, enzyme_width, 2, x, e0, e1, enzyme_const, constant, 2); \
    EQUAL(tangents.lanes[0], first), EQUAL(tangents.lanes[1], second); \
  } while (0)

int main(void) {
  static const struct limits limits = {observed, 2};
  GRADIENT(in_a_struct, observed, 2, -3);
  GRADIENT(in_an_array, observed, 1, 5);
  GRADIENT(in_a_loop, observed, 20, 6);
  GRADIENT(behind_a_struct, &limits, 16, 4);
  shadows_of_members(), members(), pointers();
  return report();
}
