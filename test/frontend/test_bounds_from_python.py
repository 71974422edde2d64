"""C functions take arrays for their pointers, and are stopped before they leave them."""

import numpy as np
import pytest

import enzyme_mlir as em
from harness.optimised import fenced

SOURCE = """
#include <assert.h>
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

typedef struct { double *p; int n; } Span;
APART double at(const Span *s, int i) { return s->p[i]; }
APART double squares(const Span *s) { double t = 0; for (int i = 0; i < s->n; i++) t += s->p[i] * s->p[i]; return t; }
APART double total(const Span *s) { return sum(s->p, s->n); }
APART double *after(double *x, int n) { return n ? after(x + 1, n - 1) : x; }
static double *kept, *first = (double *)table;
double member(double *x, int n) { Span s = {x + 1, 0}; return at(&s, n); }
double far(double *x, int n) { Span s = {x + n, 0}; return at(&s, 0); }
double from_the_end(double *x, int n) { Span s = {x + 6, 0}; return at(&s, -n); }
double one_based(double *x, int n) { Span s = {x - 1, 0}; return at(&s, n); }
double missing(double *x, int n) { Span s = {n ? x : NULL, 0}; return at(&s, 1); }
double result(double *x, int n) { return after(x, n)[1]; }
double neighbours(double *x, int n) {
  double a[2] = {x[0], x[1]}, b[2] = {x[2], x[3]}, *rows[2] = {a, b};
  return rows[x[0] > 0][n];
}
double rows(double *x, int n) {
  double **m = malloc(3 * sizeof *m), s = 0;
  for (int i = 0; i < 3; i++) { m[i] = calloc(i + 1, 8); m[i][0] = x[i]; }
  for (int i = 1; i < 3; i++) s += m[i][n];
  for (int i = 0; i < 3; i++) free(m[i]);
  free(m);
  return s;
}
double grown(double *x, int n) {
  double *p = NULL;
  for (int i = 0; i < 3; i++) { p = realloc(p, 8 * (i + 1)); p[i] = x[i]; }
  double y = p[n];
  free(p);
  return y;
}
double initialised(double *x, int n) { return x[0] * first[n]; }
double as_integer(double *x, int n) { return ((double *)(((size_t)x + 15) & ~(size_t)7))[n]; }
double looped(double *x, int n) { Span s = {x, n}; return squares(&s); }
double both(double *x, double *y, int n) { Span s = {x, 0}, t = {y, 0}; return at(&s, n) + at(&t, 0); }
double careful(double x) { assert(x > 0); if (x > 9) exit(1); return x * x; }
void allocate(int n) { free(kept); kept = calloc(n, 8); }
double use(double x, int n) { return x + kept[n]; }

void gradient(double *x, double *dx, int n) { __enzyme_autodiff(sum, enzyme_dup, x, dx, n); }
void gradient_of_member(double *x, double *dx, int n) {
  Span s = {x, n}, ds = {dx, 0};
  __enzyme_autodiff(total, enzyme_dup, &s, &ds);
}
double slope_of_member(double *x, int n) {
  double dx[1] = {0};
  Span s = {x, n}, ds = {dx, 0};
  __enzyme_autodiff(squares, enzyme_dup, &s, &ds);
  return dx[0] * dx[0];
}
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
    # The pointer passes through memory, a function's result or an integer.
    "member": ({4: 6, -1: 1}, [5, -2]),
    "far": ({5: 6}, [6, -1, 10**6]),
    "from_the_end": ({1: 6, 6: 1}, [0, 7]),
    "one_based": ({1: 1, 6: 6}, [0, 7]),
    "missing": ({1: 2}, [0]),
    "result": ({4: 6}, [5]),
    "neighbours": ({1: 4}, [2, -1]),
    "rows": ({0: 5, 1: 0}, [2]),
    "grown": ({2: 3}, [3]),
    "initialised": ({2: 3}, [3]),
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


def test_a_pointer_that_was_an_integer(program):
    x = fenced(np.arange(3.0))
    assert program.function("as_integer")(x, 1) == 2
    with pytest.raises(em.ArgumentError, match="out of bounds"):
        program.function("as_integer")(x, 2)


def test_every_derivative_looks_pointers_up(program):
    x = np.arange(1.0, 4.0)
    assert program.hessian("looped")(x, 3).tolist() == (2 * np.eye(3)).tolist()
    assert program.vjp("looped")(x, 3)[1](1.0).tolist() == [2, 4, 6]
    for each in (program.grad("looped"), program.hessian("looped"), program.vjp("looped")):
        with pytest.raises(em.ArgumentError, match="out of bounds"):
            each(fenced(x), 4)


def test_a_request_inside_a_derivative(program):
    assert program.hessian("slope_of_member")(np.array([3.0]), 1).tolist() == [[8]]


def test_arguments_that_overlap_or_touch(program):
    both, x = program.function("both"), np.arange(6.0)
    assert both(x, x[1:2], 5) == 6
    with pytest.raises(em.ArgumentError, match="out of bounds"):
        both(x[3:], x[:3], -1)


def test_a_pointer_that_an_earlier_call_left(program):
    use = program.function("use")
    for size in (0, 3, 2):
        program.function("allocate")(size)
        assert all(use(1.0, n) == 1 for n in range(size))
        with pytest.raises(em.ArgumentError, match="out of bounds"):
            use(1.0, size)


def test_an_argument_is_lent_for_one_call(tmp_path):
    (path := tmp_path / "kept.c").write_text("double *p; void keep(double *x) { p = x; } double use() { return *p; }")
    program = em.load(path)
    program.function("keep")(np.ones(10**6))
    with pytest.raises(em.ArgumentError, match="argument of an earlier call"):
        program.function("use")()


def test_an_assertion_or_an_exit_ends_only_the_call(program):
    for each in (program.function("careful"), program.grad("careful")):
        assert each(2.0) == 4
        for x, message in ((-1.0, "this assertion fails"), (10.0, "the program calls exit")):
            with pytest.raises(em.ExecutionError, match=message):
                each(x)


def test_known_arrays_need_no_table(program):
    assert "enzyme.arrays_" in program.function("member").mlir
    assert not any("enzyme.arrays_" in program.function(name).mlir for name in ("callee", "heap", "recursive"))


def test_an_allocation_that_fails_unnoticed(program):
    for each in (program.function("sized"), program.grad("sized")):
        assert each(np.ones(1), 8) == 1
        with pytest.raises(em.AllocationError):
            each(np.ones(1), 2**60)


@pytest.mark.parametrize("name", ["gradient", "gradient_by_floats", "gradient_of_member"])
def test_a_shadow_must_reach_as_far_as_its_primal_is_used(program, name):
    gradient, dx = program.function(name), fenced(np.zeros(3))
    gradient(np.ones(6), dx, 3)
    assert dx.tolist() == [1, 1, 1]
    with pytest.raises(em.ArgumentError, match="out of bounds"):
        gradient(np.ones(6), dx, 4)


def test_a_block_whose_size_is_asked_for_stays_with_the_c_library(program):
    gradient = program.grad("grown")
    assert [gradient(np.arange(1.0, 5.0), 2).tolist() for _ in range(20)] == [[0, 0, 1, 0]] * 20
