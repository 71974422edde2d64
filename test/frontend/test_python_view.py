"""`em.load("model.c")`."""

import numpy as np
import pytest

import enzyme_mlir as em

MODEL = """
#include <enzyme.h>
#include <math.h>
#include <string.h>

static const double weights[3] = {1, 2, 3};
static const double *current = weights;
static int calls;
static double noise(void) { return current = weights, ++calls; }
void *__enzyme_inactivefn_1 = noise;

double energy(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += current[i % 3] * sin(x[i]);
  return sum + 0 * noise();
}

void gather(const float *x, const int *order, float *out, long n) {
  for (long i = 0; i < n; i++) out[i] = x[order[i]] * x[i];
}

__attribute__((noinline)) static double walk(const double *x, int n) { return n ? *x * walk(x + 1, n - 1) : 1; }
double product(const double *x, int n) { return walk(x, n); }

static double cube(double x) { return x * x * x; }
double slope(double x) { return __enzyme_autodiff(cube, x); }

typedef struct { double y, dy; } Dual;
static double ruled(double x) { return x; }
static Dual ruled_forward(double x, double dx) { return (Dual){x, 7 * dx}; }
void *__enzyme_register_derivative_1[] = {ruled, ruled_forward};
double by_rule(double x) { return ruled(x); }

double clipped(double x) { return fmax(0, x) + 10 * fmax(x, 0); }

double opaque(void *bytes) { return *(double *)bytes; }
"""


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("c") / "model.c"
    path.write_text(MODEL)
    return em.load(path)


def test_pointers_are_arrays(model):
    x = np.array([0.1, 0.2, 0.3, 0.4])
    value, gradient = model.value_and_grad("energy")(x, 4)
    assert value == pytest.approx(np.sin(x) @ [1, 2, 3, 1])
    assert gradient == pytest.approx(np.cos(x) * [1, 2, 3, 1])
    assert model.grad("product")(x, 3) == pytest.approx([0.06, 0.03, 0.02, 0])


def test_a_written_array_is_an_output(model):
    x, order, out = np.array([2, 3], np.float32), np.array([1, 1], np.int32), np.zeros(2, np.float32)
    model.function("gather")(x, order, out, 2)
    assert out.tolist() == [6, 9]
    assert model.jvp("gather")(x, order, out, 2, np.array([1, 0], np.float32))[1].tolist() == [3, 0]


def test_requests_and_rules_in_c_hold(model):
    assert model.grad("slope")(2.0) == 12
    assert model.jvp("by_rule")(2.0, 1.0) == (2, 7)
    with pytest.raises(em.DifferentiationError, match="registered for the other mode"):
        model.grad("by_rule")


def test_a_tie_goes_to_the_first_operand(model):
    assert model.grad("clipped")(0.0) == 10


def test_a_function_of_untyped_memory_is_not_offered(model):
    with pytest.raises(em.InputError, match="no function 'opaque'"):
        model.function("opaque")


def test_an_error_in_the_source_is_clangs(tmp_path):
    (tmp_path / "bad.c").write_text("double f(double x) { return y; }")
    with pytest.raises(em.CompilationError, match=r"bad.c:1:29: error: use of undeclared identifier 'y'"):
        em.load(tmp_path / "bad.c")
