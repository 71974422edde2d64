/* Loops, branches, recursion and other types, with the runtime that enzyme-cc brings. */

#include <stdlib.h>

#include "normal.h"

static double number(bool read(void *, const char *, void *, uint64_t), void *trace, const char *name) {
  double value = NAN;
  read(trace, name, &value, sizeof value);
  return value;
}

/* A random walk, whose addresses are made in one buffer. */
static void walk(int n, const double *data, double drift) {
  char address[16];
  double x = 0;
  for (int i = 0; i < n; i++) {
    sprintf(address, "x%d", i);
    x = __enzyme_sample(draw, logpdf, address, x + drift);
    sprintf(address, "y%d", i);
    if (data[i] > 0) __enzyme_observe(data[i], logpdf, address, x * x);
  }
}
void __enzyme_trace_void(void *, ...);

static void test_loop(void) {
  enum { N = 30 };
  double data[N], ddata[N] = {0}, x[N + 2] = {0}, ll = 0, expected = 0, ddrift = 0;
  void *trace = __enzyme_newtrace();
  char address[16];
  for (int i = 0; i < N; i++) data[i] = i % 3;
  __enzyme_trace_void(walk, N, data, 0.1, enzyme_trace, trace);
  double found = __enzyme_condition(walk, N, data, ddata, 0.2, enzyme_observations, trace, enzyme_duptrace, trace,
                                    enzyme_likelihood, &ll);
  EQUAL(draws, N);
  for (int i = 0; i < N; i++) sprintf(address, "x%d", i), x[i + 1] = number(enzyme_read_choice, trace, address);
  for (int i = 0; i < N; i++) {
    double here = x[i + 1], step = here - x[i] - 0.2, miss = data[i] > 0 ? data[i] - here * here : 0;
    sprintf(address, "x%d", i);
    EQUAL(number(enzyme_read_choice_gradient, trace, address), (i < N - 1 ? x[i + 2] - here - 0.2 : 0) - step + 2 * here * miss);
    EQUAL(ddata[i], -miss);
    expected -= 0.5 * (step * step + miss * miss), ddrift += step;
  }
  EQUAL(found, ddrift);
  EQUAL(number(enzyme_read_argument_gradient, trace, "drift"), ddrift);
  EQUAL(ll, expected);
  EQUAL(enzyme_read_score(trace, NULL), expected);

  /* A trace that is recorded into again keeps nothing of the run before. */
  ll = 0;
  __enzyme_trace_void(walk, 1, data, 0.1, enzyme_trace, trace, enzyme_likelihood, &ll);
  EQUAL(__enzyme_has_choice(trace, "x1"), false);
  EQUAL(enzyme_read_score(trace, NULL), ll);
  __enzyme_freetrace(trace);
}

/* Models inside models: in a loop, through a pointer, and by recursion. */
static double (*volatile part)(double) = model;

static double chain(int depth, double m) {
  return depth ? chain(depth - 1, __enzyme_sample(draw, logpdf, "link", m)) : m;
}

static double whole(double m) {
  for (int i = 0; i < 3; i++) m = part(m);
  return chain(2, m);
}

static void test_nesting(void) {
  void *first = __enzyme_newtrace(), *second = __enzyme_newtrace();
  draws = 0;
  EQUAL(__enzyme_trace(whole, 0.0, enzyme_trace, first), 7.5);
  EQUAL(__enzyme_condition(whole, enzyme_const_return, 1.0, enzyme_observations, first, enzyme_duptrace, second), -0.5);
  EQUAL(draws, 5);
  void *third_part = __enzyme_get_trace(second, "call.model#2"), *links = __enzyme_get_trace(second, "call1.chain");
  EQUAL(number(enzyme_read_choice, third_part, "z"), 3);
  EQUAL(number(enzyme_read_choice_gradient, third_part, "z"), -1.5 + 4 + 2);
  EQUAL(number(enzyme_read_choice_gradient, links, "link"), -2 + 2.5);
  EQUAL(number(enzyme_read_choice, __enzyme_get_trace(links, "call1.chain"), "link"), 7.5);
  __enzyme_freetrace(first), __enzyme_freetrace(second);
}

/* An integer, a float, a struct in registers and one in memory. */
typedef struct { double a, b; } Pair;
typedef struct { double a, b, c; } Triple;
static int flip(double p) { return 1; }
static double flip_logpdf(double p, int heads) { return log(heads ? p : 1 - p); }
static float small(float mean) { return mean + 1; }
static float small_logpdf(float mean, float x) { return -(x - mean) * (x - mean); }
static Pair pair(double m) { return (Pair){1, 2}; }
static double pair_logpdf(double m, Pair x) { return m * x.a * x.b; }
static Triple triple(void) { return (Triple){3, 4, 5}; }
static double triple_logpdf(Triple x) { return x.a * x.b * x.c; }
int __enzyme_sample_int(void *, void *, const char *, ...);
float __enzyme_sample_float(void *, void *, const char *, float);
Pair __enzyme_sample_pair(void *, void *, const char *, ...);
Triple __enzyme_sample_triple(void *, void *, const char *), __enzyme_trace_triple(void *, ...);

static Triple shapes(Pair scale) {
  Pair p = __enzyme_sample_pair(pair, pair_logpdf, "pair", scale.b);
  Triple t = __enzyme_sample_triple(triple, triple_logpdf, "triple");
  return (Triple){t.a * p.a, t.b, t.c};
}

static double mixed(double p) {
  if (!__enzyme_sample_int(flip, flip_logpdf, "coin", p)) return __enzyme_sample_float(small, small_logpdf, "tails", p);
  return shapes((Pair){0, p}).a;
}

static void test_types(void) {
  void *trace = __enzyme_newtrace(), *given = __enzyme_newtrace();
  EQUAL(__enzyme_trace(mixed, 0.25, enzyme_duptrace, trace), 4 + 2);
  void *inner = __enzyme_get_trace(trace, ".shapes");
  Pair p = {0};
  Triple t = {0};
  enzyme_read_choice_gradient(inner, "pair", &p, sizeof p), enzyme_read_choice_gradient(inner, "triple", &t, sizeof t);
  EQUAL(p.a, 0.5 + 3), EQUAL(p.b, 0.25), EQUAL(t.a, 20 + 1), EQUAL(t.c, 12);
  EQUAL(__enzyme_trace_triple(shapes, p, enzyme_trace, trace).b, 4);

  int tails = 0;
  float found = 0;
  enzyme_set_choice(given, "coin", &tails, sizeof tails);
  EQUAL(__enzyme_condition(mixed, 0.5, enzyme_observations, given, enzyme_duptrace, trace), -2 + 2);
  enzyme_read_choice_gradient(trace, "tails", &found, sizeof found);
  EQUAL(found, -2 + 1);

  /* A gradient needs no trace. */
  double ll = 0, dll = 3;
  EQUAL(__enzyme_likelihood(mixed, enzyme_const_return, 0.25, enzyme_duplikelihood, &ll, &dll), 18);
  EQUAL(ll, log(0.25) + 0.5 + 60);
  __enzyme_freetrace(trace), __enzyme_freetrace(given);
}

/* Parameters in memory, which the model computes. */
static double draw_near(const double *centre) { return *centre + 1; }
static double near_logpdf(const double *centre, double x) { return logpdf(*centre, x); }

static void pointed(double m) {
  double centre = m * m;
  __enzyme_sample(draw_near, near_logpdf, "x", &centre);
}

int main(void) {
  double ll = 0, dll = 1;
  EQUAL(__enzyme_likelihood(pointed, 3.0, enzyme_duplikelihood, &ll, &dll), 6);
  test_loop(), test_nesting(), test_types();
  return report();
}
