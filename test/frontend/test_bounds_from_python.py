"""C functions take arrays for their pointers, and are stopped before they leave them."""

import numpy as np
import pytest

import enzyme_mlir as em
from harness.optimised import fenced

SOURCE = """
#include <stdlib.h>
#include <string.h>
#define APART __attribute__((noinline)) static
void __enzyme_autodiff(void *, ...);
extern int enzyme_dup;
static const double table[3] = {1, 2, 3};
typedef double Four __attribute__((vector_size(32)));
struct Pair { double a, b; };

APART double sum(const double *x, int n) { double s = 0; for (int i = 0; i < n; i++) s += x[i]; return s; }
APART double until(const double *x, double limit) { double s = 0; while (s < limit) s += *x++; return s; }
static double recurse(const double *x, int n) { return n ? x[0] + recurse(x + 1, n - 1) : 0; }

double plain(double *x, int n) { return x[n]; }
double cursor(double *x, int n) { double s = 0; for (double *p = x; p < x + n; p++) s += *p; return s; }
double callee(double *x, int n) { return sum(x + 1, n); }
double callee_by_floats(double *x, int n) { return until(x + 1, n); }
double recursive(double *x, int n) { return recurse(x, n); }
double from_one(double *x, int n) { return sum(x - 1 + n, 1); }
double local(double *x, int n) { double t[4]; for (int i = 0; i < n; i++) t[i] = x[0]; return sum(t, n); }
double heap(double *x, int n) { double *t = calloc(3, 8); t[n] = x[0]; double s = sum(t, 3); free(t); return s; }
double global(double *x, int n) { return x[0] * table[n]; }
double copied(double *x, int n) { double t[9]; memcpy(t, x, 8 * n); return sum(t, n); }
double cleared(double *x, int n) { memset(x, 0, 8 * n); return x[5]; }
double pairs(double *x, int n) { return ((struct Pair *)x)[n].b; }
double chosen(double *x, int n) { const double *p = x[0] > 0 ? x + 4 : x; return p[n]; }
double swapped(double *x, int n) {
  double t[2] = {0, 0}, *p = x, *q = t;
  for (int i = 0; i < n; i++) { double *r = p; p = q; q = r; }
  return p[4];
}
double renewed(double *x, int n) {
  double *old = calloc(2, 8);
  for (int i = 0; i < n; i++) { double *new = malloc(16); new[1] = old[1] + x[i]; free(old); old = new; }
  double last = old[1];
  free(old);
  return last;
}
double aligned(double *x, int n) { Four v = *(Four *)__builtin_assume_aligned(x + n, 32); return v[0] + v[3]; }
double sized(double *x, long n) { double *t = malloc(n); t[0] = x[0]; double s = sum(t, 1); free(t); return s; }
void gradient(double *x, double *dx, int n) { __enzyme_autodiff(sum, enzyme_dup, x, dx, n); }
void gradient_by_floats(double *x, double *dx, int n) { __enzyme_autodiff(until, enzyme_dup, x, dx, 1.0 * n); }
"""

# `x` holds 1 to 6. The results for some `n`, and others that must raise.
CASES = {
    "plain": ({5: 6}, [6, -1]),
    "cursor": ({6: 21, 0: 0}, [7]),
    "callee": ({5: 20}, [6]),
    "callee_by_floats": ({20: 20}, [21]),
    "recursive": ({6: 21}, [7, -1]),
    "from_one": ({1: 1, 6: 6}, [0, 7]),
    "local": ({4: 4}, [5]),
    "heap": ({2: 1}, [3, -1]),
    "global": ({2: 3}, [3]),
    "copied": ({6: 21}, [7, -1]),
    "cleared": ({5: 6}, [7]),
    "pairs": ({2: 6}, [3]),
    "chosen": ({1: 6, -4: 1}, [2, -5]),
    "swapped": ({2: 5}, [1]),
    "renewed": ({6: 21}, [7]),
    "aligned": ({0: 5, 1: 7, 2: 9}, [3]),
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    (path := tmp_path_factory.mktemp("c") / "bounds.c").write_text(SOURCE)
    return em.load(path)


@pytest.mark.parametrize("name", CASES)
def test_access(program, name):
    (good, bad), x = CASES[name], np.arange(1.0, 7.0)
    function, gradient = program.function(name), program.grad(name)
    for n, expected in good.items():
        assert function(fenced(x), n) == expected == gradient(fenced(x), n) @ x
    for n in bad:
        for each in (function, gradient):
            with pytest.raises(em.ArgumentError, match=r"bounds\.c:\d+:\d+: error: .* out of bounds"):
                each(fenced(x), n)


def test_an_allocation_that_fails_unnoticed(program):
    for each in (program.function("sized"), program.grad("sized")):
        assert each(np.ones(1), 8) == 1
        with pytest.raises(em.AllocationError):
            each(np.ones(1), 2**60)


@pytest.mark.parametrize("name", ["gradient", "gradient_by_floats"])
def test_a_shadow_must_reach_as_far_as_its_primal_is_used(program, name):
    gradient, dx = program.function(name), fenced(np.zeros(3))
    gradient(np.ones(6), dx, 3)
    assert dx.tolist() == [1, 1, 1]
    with pytest.raises(em.ArgumentError, match="out of bounds"):
        gradient(np.ones(6), dx, 4)
