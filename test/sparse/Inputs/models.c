#include <enzyme.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// Each term adds a function of two unknowns to one output, so the tables can ask for any pattern.
void terms(const double *x, double *y, const int *table, int count) {
  for (int k = 0; k < count; k++) y[table[3 * k]] += x[table[3 * k + 1]] * sin(x[table[3 * k + 2]]);
}

double products(const double *x, const int *table, int count) {
  double sum = 0;
  for (int k = 0; k < count; k++) sum += (k + 1) * x[table[2 * k]] * x[table[2 * k + 1]];
  return sum;
}

void upwind(const double *u, double *rate, int n) {
  for (int i = 1; i < n - 1; i++) {
    if (u[i] > 0) rate[i] = -u[i] * (u[i] - u[i - 1]);
    else rate[i] = -u[i] * (u[i + 1] - u[i]);
  }
}

void limited(const float *u, float *y, int n) {
  for (int i = 0; i < n - 1; i++) {
    float a = u[i], b = u[i + 1];
    y[i] = a > b ? sinf(a) : fmaxf(b * b, 1);
  }
}

void running_sums(const float *x, float *y, int n, int length) {
  for (int i = 0; i < n / length; i++) {
    y[i] = 0;
    for (int j = 0; j < length; j++) y[i] += x[i * length + j];
  }
}

static int shift;
void set_shift(int to) { shift = to; }

void shifted(const double *x, double *y, int n) {
  for (int i = 0; i < n; i++) y[i] = 2 * x[(i + shift) % n];
}

void by_sign_bit(const double *x, double *y, const double *signs) {
  long bits;
  memcpy(&bits, signs, sizeof bits);
  y[0] = 3 * x[bits < 0];
}

void through_scratch(const double *x, double *y, int n) {
  double *squares = malloc(n * sizeof(double));
  for (int i = 0; i < n; i++) squares[i] = x[i] * x[i];
  memcpy(y, squares + 1, (n - 1) * sizeof(double));
  free(squares);
}

void counted(const double *x, double *y) { y[0] = x[0] * shift++; }

void diffusion(double t, const double *u, double *rate, int n) {
  for (int i = 0; i < n; i++) rate[i] = 100 * ((i ? u[i - 1] : t) - 2 * u[i] + (i < n - 1 ? u[i + 1] : 0)) - u[i] * u[i];
}

double chain(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i + 1 < n; i++) sum += pow(x[i + 1] - x[i] * x[i], 2) + pow(1 - x[i], 2);
  return sum;
}

static double cube_root(double p) { return cbrt(p); }
static double excess(double x, double p) { return x * x * x - p; }

double roots(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i + 1 < n; i += 2) sum += __enzyme_implicit(cube_root, excess, x[i] + x[i + 1]);
  return sum;
}

static int compare(const void *a, const void *b) { return *(double *)a > *(double *)b ? 1 : -1; }

void sorted(const double *x, double *y, int n) { qsort(memcpy(y, x, n * sizeof *x), n, sizeof *x, compare); }
