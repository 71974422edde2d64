/* The calls that a runtime of the program's own receives, and their order. */

#include <stdarg.h>
#include <stdlib.h>

#include "normal.h"

static char heard[2000];

static void hear(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsprintf(heard + strlen(heard), format, arguments);
  va_end(arguments);
}

#define HEARD(expected) \
  check(strcmp(heard, expected) != 0, 0, 0, heard, __LINE__), heard[0] = 0, draws = 0

static double bits(void *data, uint64_t size) {
  double value;
  EQUAL(size, sizeof value);
  memcpy(&value, &data, sizeof value);
  return value;
}

static double outer(double a) { return model(a) + model(2 * a); }

/* A trace is its name. The one called "obs" has z = 3, and so has its subtrace for the second call. */
#define T(trace) (char *)trace
void *__enzyme_newtrace(void) { return hear("new; "), "sub"; }
void __enzyme_freetrace(void *t) { hear("free; "); }
bool __enzyme_has_call(void *t, const char *at) { return hear("%s has %s; ", T(t), at), !strcmp(at, "call1.model"); }
void *__enzyme_get_trace(void *t, const char *at) { return hear("%s get %s; ", T(t), at), "inner"; }
bool __enzyme_has_choice(void *t, const char *at) { return hear("%s has %s; ", T(t), at), true; }
uint64_t __enzyme_get_choice(void *t, const char *at, void *out, uint64_t size) {
  return hear("%s get %s; ", T(t), at), *(double *)out = 3, size;
}
void __enzyme_insert_call(void *t, const char *at, void *sub) { hear("%s call %s %s; ", T(t), at, T(sub)); }
void __enzyme_insert_choice(void *t, const char *at, double score, void *data, uint64_t size) {
  hear("%s %s=%g (%g); ", T(t), at, bits(data, size), score);
}
void __enzyme_insert_argument(void *t, const char *name, void *data, uint64_t size) {
  hear("%s arg %s=%g; ", T(t), name, bits(data, size));
}
void __enzyme_insert_return(void *t, void *data, uint64_t size) { hear("%s return %g; ", T(t), bits(data, size)); }
void __enzyme_insert_function(void *t, void *f) { hear("%s %s; ", T(t), f == model ? "model" : f == outer ? "outer" : "?"); }
void __enzyme_insert_gradient_choice(void *t, const char *at, void *data, uint64_t size) {
  hear("%s d%s=%g; ", T(t), at, bits(data, size));
}
void __enzyme_insert_gradient_argument(void *t, const char *name, void *data, uint64_t size) {
  hear("%s darg %s=%g; ", T(t), name, bits(data, size));
}

static void other_function(void *t, void *f) { hear("other; "); }

static double reparameterised(double m) { return m * model(m); }

int main(void) {
  EQUAL(model(1), 1.5);
  HEARD("");
  EQUAL(__enzyme_autodiff(reparameterised, 1.0), 2.5); /* Outside a run, a sample is a call like any other. */
  HEARD("");

  double ll = 100, dll = 2;
  EQUAL(__enzyme_trace(model, 1.0, enzyme_trace, "t", enzyme_likelihood, &ll), 1.5);
  HEARD("t model; t arg m=1; t z=1.5 (-0.125); t y=7 (-15.125); t return 1.5; ");
  EQUAL(ll, 100 - 15.25);

  EQUAL(__enzyme_condition(model, 1.0, enzyme_observations, "obs", enzyme_trace, "t"), 3);
  EQUAL(draws, 0);
  HEARD("t model; t arg m=1; obs has z; obs get z; t z=3 (-2); t y=7 (-8); t return 3; ");

  ll = 0;
  EQUAL(__enzyme_likelihood(model, 1.0, enzyme_likelihood, &ll), 1.5);
  HEARD("");
  EQUAL(ll, -15.25);

  /* The model's result, z, is differentiated too. */
  EQUAL(__enzyme_trace(model, 1.0, enzyme_duptrace, "t"), 0.5);
  HEARD("t model; t arg m=1; t z=1.5 (-0.125); t y=7 (-15.125); t return 1.5; t dz=6; t darg m=0.5; ");

  EQUAL(__enzyme_condition(model, enzyme_const_return, 1.0, enzyme_observations, "obs", enzyme_trace, "t",
                           enzyme_duplikelihood, &ll, &dll), 4);
  HEARD("t model; t arg m=1; obs has z; obs get z; t z=3 (-2); t y=7 (-8); t return 3; t dz=4; t darg m=4; ");
  EQUAL(ll, -25.25);
  EQUAL(dll, 2);

  __enzyme_trace(model, enzyme_const_return, 1.0, enzyme_duptrace, "t", enzyme_active_rand_var, "z");
  HEARD("t model; t arg m=1; t z=1.5 (-0.125); t y=7 (-15.125); t return 1.5; t dz=-0.5; t darg m=0.5; ");
  __enzyme_trace(model, enzyme_const_return, 1.0, enzyme_duptrace, "t", enzyme_active_rand_var, "y");
  HEARD("t model; t arg m=1; t z=1.5 (-0.125); t y=7 (-15.125); t return 1.5; t darg m=0; ");

  EQUAL(__enzyme_condition(outer, enzyme_const_return, 1.0, enzyme_observations, "obs", enzyme_duptrace, "t"), 2.5);
  HEARD("t outer; t arg a=1; "
        "obs has call.model; new; sub model; sub arg m=1; sub z=1.5 (-0.125); sub y=7 (-15.125); sub return 1.5; "
        "t call call.model sub; "
        "obs has call1.model; obs get call1.model; new; sub model; sub arg m=2; inner has z; inner get z; "
        "sub z=3 (-0.5); sub y=7 (-8); sub return 3; t call call1.model sub; "
        "t return 4.5; sub dz=3; sub darg m=1; sub dz=5; sub darg m=0.5; t darg a=2.5; ");

  void *table[] = {__enzyme_get_trace, __enzyme_get_choice, __enzyme_insert_call, __enzyme_insert_choice,
                   __enzyme_insert_argument, __enzyme_insert_return, other_function, __enzyme_insert_gradient_choice,
                   __enzyme_insert_gradient_argument, __enzyme_newtrace, __enzyme_freetrace, __enzyme_has_call,
                   __enzyme_has_choice};
  __enzyme_trace(model, 1.0, enzyme_trace, "t", enzyme_interface, table);
  HEARD("other; t arg m=1; t z=1.5 (-0.125); t y=7 (-15.125); t return 1.5; ");
  return report();
}
