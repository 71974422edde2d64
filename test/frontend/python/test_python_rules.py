"""Custom rules, implicit functions and fixed-point loops that are written in Python."""

from __future__ import annotations

import math

import numpy as np
import pytest

import enzyme_mlir as em

X = np.array([0.3, 0.7, 1.1])


def _bisect(p):
    """Its own derivative is zero."""
    low, high = 0.0, 16.0
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if middle**3 < p else (low, middle)
    return low


by_forward = em.custom_rule(_bisect, forward=lambda d, out, p: d / (3 * out**2))
by_reverse = em.custom_rule(_bisect, reverse=lambda d, out, p: d / (3 * out**2))
by_residual = em.implicit(_bisect, lambda x, p: x**3 - p, method="cg")


@pytest.mark.parametrize("root", [by_forward, by_reverse, by_residual])
def test_a_rule_serves_both_modes_and_the_second_order(root) -> None:
    def derivatives(p):
        return em.grad(root)(p), em.jvp(root)(p, 1.0)[1], em.grad(em.grad(root))(p)

    assert root(8.0) == pytest.approx(2)
    assert em.jit(derivatives)(8.0) == pytest.approx((1 / 12, 1 / 12, -1 / 144))


@em.custom_rule(wrt=("x", "scale"), reverse=lambda d, out, x, scale: (np.minimum(d[0], 1) * scale, None))
def clipped(x, scale):
    return [x * scale, len(x)]


def test_a_rule_on_arrays_sees_them_as_they_were_at_the_call() -> None:
    @em.custom_rule(reverse=lambda d, out, x: 10 * d * x)
    def square(x):
        return x * x

    def f(x, scale):
        y = x.copy()
        for _ in range(2):
            y[:] = square(y)
        return np.sum(y) + np.sum(clipped(x, scale)[0] * np.array([0.5, 2.0, 3.0]))

    by_x, by_scale = em.grad(f, wrt=(0, 1))(X, 2.0)
    assert by_x == pytest.approx(100 * X**3 + [1, 2, 2])
    assert by_scale == 0


@em.custom_rule(forward=lambda d, out, x: 2 * d * growth(x))
def growth(x):
    return math.exp(x)


def test_a_rule_may_call_its_own_function() -> None:
    assert em.hessian(growth)(0.0) == 4


def test_a_derivative_that_the_rule_does_not_cover_is_refused() -> None:
    def f(x, k):
        return em.custom_rule(lambda y: y * k[0], forward=lambda d, out, y: 5 * d * k[0])(x)

    assert em.grad(f)(1.0, X) == pytest.approx(1.5)
    with pytest.raises(em.DifferentiationError, match=r"(?s)test_python_rules.py:.*only for wrt=0.*stop_gradient"):
        em.grad(f, wrt=1)(1.0, X)


def test_stop_gradient() -> None:
    def f(x):
        held = em.stop_gradient({"all": x, "first": x[0]})
        return np.sum(x * held["all"]) + held["first"] * x[1]

    assert f(X) == pytest.approx(X @ X + X[0] * X[1])
    assert em.grad(f)(X) == pytest.approx(X + np.array([0, X[0], 0]))


def _excess(u, source, k):
    r = u.copy()
    r[1:-1] = 2 * u[1:-1] - u[2:] - u[:-2] + k * u[1:-1] ** 3 - source
    return r


def _relax(u, source, k):
    steps = 0
    while np.max(np.abs(r := _excess(u, source, k))) > 1e-13:
        u -= 0.3 * r
        steps += 1
    return steps


def _iterate(u, source, k):
    change = 1.0
    while change > 1e-14:
        em.fixed_point()
        following = u - 0.3 * _excess(u, source, k)
        change = np.max(np.abs(following - u))
        u = following
    return u


def test_solvers_on_arrays_that_start_at_their_solution() -> None:
    in_place = em.implicit(_relax, _excess, unknown="u", method="gmres")

    def both(source, k, start):
        u = start.copy()
        steps = in_place(u, source, k)
        return np.sum(u**2) + 2 * np.sum(_iterate(start, source, k) ** 2), steps

    _relax(u := np.zeros(5), X, 0.2)
    matrix = np.diag(2 + 0.6 * u[1:-1] ** 2) - np.eye(3, k=1) - np.eye(3, k=-1)
    adjoint = np.linalg.solve(matrix, 6 * u[1:-1])
    (by_source, by_k), steps = em.grad(both, wrt=(0, 1), has_aux=True)(X, 0.2, u)
    assert steps == 0
    assert by_source == pytest.approx(adjoint)
    assert by_k == pytest.approx(-adjoint @ u[1:-1] ** 3)


def test_only_the_loop_that_holds_the_mark_is_a_fixed_point() -> None:
    def f(p):
        for _ in range(2):
            x = 2.0
            for _ in range(2):  # It starts at its root, and the derivatives of two such steps are far from converged.
                em.fixed_point(method="cg")
                x += (p - x * x) / 100
            p = x + 2
        return p

    assert em.grad(f)(4.0) == pytest.approx(1 / 16)


def test_a_solver_that_has_not_converged_has_no_derivative() -> None:
    with pytest.raises(em.ExecutionError, match=r"(?s)test_python_rules.py:.*'lambda' has not converged"):
        em.grad(em.implicit(lambda p: p, lambda x, p: x * x - p, method="cg"))(4.0)


def _unrolled(x):
    for _ in (1, 2):
        em.fixed_point()
    return x


@pytest.mark.parametrize(
    ("function", "complaint"),
    [
        (lambda x: em.custom_rule(np.sin, reverse=lambda d, out, x: 1.0)(x), "reverse rule of 'sin' must be an array"),
        (lambda x: em.custom_rule(_relax, forward=print)(x, 1.0, 1.0), "writes to an array that it is given"),
        (lambda x: em.implicit(_relax, _excess)(x, 1.0, 1.0), "writes to an array that it is given"),
        (lambda x: em.implicit(np.sin, lambda y, x: (y, x))(x), "residual of 'sin' must be an array of rank 1"),
        (lambda x: em.implicit(np.sin, np.add, method="lu")(x), "the option 'method' must be one of"),
        (lambda x: em.custom_rule(np.sin, forward=lambda d, x: d)(x), r"a rule takes \(d, out\)"),
        (lambda x: em.implicit(np.sin, lambda y: y)(x), "must take the solution, and then"),
        (_unrolled, "not in a loop"),
    ],
)
def test_refusals_name_the_line(function, complaint: str) -> None:
    with pytest.raises(em.InputError, match=f"(?s)test_python_rules.py:.*{complaint}"):
        em.jit(function)(X.copy())
