// Memory and files under two names. `two_names CASE` prints a derivative, or stops.

#include <enzyme.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <fstream>
#include <vector>

#define APART static __attribute__((noinline))

static volatile int three = 3;
double state[8] = {1, 2, 3, 4, 5, 6, 7, 8}, *held;
struct { double weights[2], rate; } settings = {{3, 4}, 0.5};

APART double squares_then_reads(double *x, const double *y, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) x[i] *= x[i];
  for (int i = 0; i < n; i++) sum += y[i];
  return sum;
}
APART double in_place(double *out, const double *in, double *gain, int n) {
  for (int i = 0; i < n; i++) out[i] = in[i] * *gain;
  return out[0] + out[n - 1];
}
APART double guarded(double *out, const double *in, double *gain, int n) {
  for (int i = 0; i < n; i++) out[i] = *gain * (i > 0 ? in[i - 1] : 1);
  return out[n - 1];
}
APART double dot(const double *x, const double *y, int n) { return n ? x[n - 1] * y[n - 1] + dot(x, y, n - 1) : 0; }
APART double overwrites(double *x, double *y, int n) { return y[n - 3] = y[n - 2] = 7, x[0] * x[0]; }
APART double by_name(double *x) { return x[0] * state[2]; }
APART double by_pointer(double *x) { return x[0] * held[1]; }
APART double by_member(double *x) { return x[0] * x[1] * settings.rate; }
APART double by_rows(std::vector<double *> &rows, const std::vector<double *> &others) {
  for (double *row : rows) *row *= *row;
  return dot(others.back(), rows[0], 1);
}
APART double by_box(double **box) { return **box * state[0]; }

struct Step { double *out, *gain; const double *in; };
APART double by_step(Step *step) { return step->out[0] = *step->gain * *step->gain, step->in[0]; }

static double through_a_file(double x) {
  FILE *file = tmpfile();
  fprintf(file, "%.17g", x), rewind(file);
  return fscanf(file, "%lf", &x) * x;
}
static double through_a_pipe(double x) {
  int ends[2];
  return pipe(ends) + write(ends[1], &x, 8) + read(ends[0], &x, 8) ? x : 0;
}
static double through_streams(double x) {
  std::ofstream("saved") << x;
  std::ifstream("saved") >> x;
  return x;
}

#define CASE(name, ...) if (!strcmp(argv[1], name)) __enzyme_autodiff<void>(__VA_ARGS__)
#define SCALAR(f) if (!strcmp(argv[1], #f)) dx[0] = __enzyme_autodiff((void *)f, 2.0)

int main(int, char **argv) {
  double x[12] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, dx[12] = {}, dy[12] = {}, gain = 2;
  int n = three;
  CASE("read_beside", (void *)squares_then_reads, x, dx, enzyme_const, x + n, n);
  CASE("read_after_write", (void *)squares_then_reads, x, dx, enzyme_const, x + n - 1, n);
  CASE("in_place", (void *)in_place, x, dy, enzyme_const, x, &gain, dx, n);
  CASE("in_place_behind", (void *)in_place, x + 1, dy, enzyme_const, x, &gain, dx, n);
  CASE("guarded_beside", (void *)guarded, x, dy, enzyme_const, x + n, &gain, dx, n);
  CASE("guarded_in_place", (void *)guarded, x, dy, enzyme_const, x, &gain, dx, n);
  CASE("only_read", (void *)dot, x, dx, enzyme_const, x, n);
  CASE("overwritten", (void *)overwrites, x, dx, enzyme_const, x + n - 3, n);
  CASE("overwritten_further_on", (void *)overwrites, x + 1, dx, enzyme_const, x, n);
  CASE("own_shadow", (void *)by_member, x, x + n - 3);
  CASE("two_shadows", (void *)squares_then_reads, x, dx, x + n - 3, dy, n);
  CASE("named", (void *)by_name, state + 1, dx);
  CASE("named_before", (void *)by_name, state + n, dx);
  CASE("named_member", (void *)by_member, settings.weights, dx);
  double *box = state + n - 3, *shadow_box = dx;
  CASE("named_behind_a_pointer", (void *)by_box, &box, &shadow_box);
  held = x + (strcmp(argv[1], "held") ? 4 : 0);
  CASE("held", (void *)by_pointer, x, dx);
  CASE("held_beside", (void *)by_pointer, x, dx);
  held = x;
  CASE("held_further_on", (void *)by_pointer, x + 1, dx);
  std::vector<double *> rows, shadows, others = {x + (strcmp(argv[1], "rows") ? 1 : 2)};
  for (int i = 0; i < 12; i += 2) rows.push_back(x + i), shadows.push_back(dx + i);
  CASE("rows", (void *)by_rows, &rows, &shadows, enzyme_const, &others);
  CASE("rows_between", (void *)by_rows, &rows, &shadows, enzyme_const, &others);
  shadows[3] = rows[3];
  CASE("constant_member", (void *)by_rows, &rows, &shadows, enzyme_const, &others);
  Step step = {x, &gain, x}, shadow_step = {dy, dx, nullptr};
  CASE("member_in_place", (void *)by_step, &step, &shadow_step);
  SCALAR(through_a_file);
  SCALAR(through_a_pipe);
  SCALAR(through_streams);
  printf("%g\n", dx[0]);
}
