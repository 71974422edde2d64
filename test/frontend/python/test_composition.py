"""Transformations of transformed functions, and derivatives that are taken inside a compiled function."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir.support.trees import flatten

X, V = np.array([0.3, -0.7, 1.1]), np.array([1.0, 0.5, -2.0])
A = np.array([[2.0, 0.1, 0.3], [-0.4, 1.5, 0.2]])


def assert_same(found, wanted) -> None:
    (leaves, structure), (others, other) = flatten(found), flatten(wanted)
    assert structure == other
    for leaf, expected in zip(leaves, others, strict=True):
        np.testing.assert_allclose(leaf, expected, rtol=1e-9, atol=1e-12, strict=True)


def slope(function, at: float, step: float = 1e-6) -> float:
    return (function(at + step) - function(at - step)) / (2 * step)


def quartic(x):
    return np.sum(x**4)


def test_transformations_take_one_another() -> None:
    assert em.grad(em.grad(em.grad(lambda x: x**5)))(2) == pytest.approx(240)
    assert_same(em.batch(em.grad(quartic))(A), 4 * A**3)
    assert_same(em.jacobian(em.grad(quartic))(X), np.diag(12 * X**2))
    assert_same(em.jvp(em.batch(em.batch(np.sin)))(A, A), (np.sin(A), np.cos(A) * A))


def test_an_inner_derivative_is_not_confused_with_an_outer_one() -> None:
    def numbers(x):
        return x * em.grad(lambda y: x + y)(x) + em.grad(lambda y: x * y * y)(x)

    def arrays(x):
        return np.sum(em.grad(lambda y, z: np.sum(x * y * z * y))(x, x))

    assert_same(em.grad(lambda a, x: numbers(a) + arrays(x), wrt=(0, 1))(3.0, X), (13.0, 6 * X**2))


def energy(q, k):
    return np.sum(k * (q[1:] - q[:-1]) ** 2) + np.sum(np.cos(q))


def simulate(k, q, steps):
    q, v = q.copy(), np.zeros_like(q)
    for _ in range(steps):
        v -= 0.05 * em.grad(lambda q: energy(q, k))(q)
        q += 0.05 * v
    return np.sum(q**2)


def test_a_force_in_a_time_loop() -> None:
    value, gradient = em.value_and_grad(simulate)(0.7, X, 200)
    assert value == pytest.approx(simulate(0.7, X, 200))
    assert gradient == pytest.approx(slope(lambda k: simulate(k, X, 200), 0.7), rel=1e-6)
    checkpointed = em.grad(simulate, max_tape=4000)
    assert checkpointed(0.7, X, 200) == pytest.approx(gradient)


class Weights(NamedTuple):
    w: np.ndarray
    b: float
    count: int


def loss(weights, x, scale=2.0):
    x *= scale  # A derivative never changes its arguments.
    hidden = np.tanh(weights.w @ x + weights.b)
    return np.sum(hidden**2) * weights.count, {"hidden": hidden, "count": weights.count}


def layer(x, w):
    return np.tanh(w @ x), np.sum(x * x), len(x)


def fill(x, y):
    y[1:] += x[1:] * x[:-1]


def test_the_conventions_are_those_of_a_call_from_python() -> None:
    def everything(weights, x, v):
        outputs, pullback = em.vjp(layer, wrt=(1, 0))(x, weights.w)
        x += 1
        return (
            outputs,
            pullback(v[:2], 2.0),
            em.value_and_grad(loss, wrt=("weights", "scale"), has_aux=True)(weights, x=x),
            em.jvp(layer)(x, weights.w, v),
            em.jacobian(layer, wrt=(0, 1))(x, weights.w),
            em.hvp(loss, wrt=1, has_aux=True)(weights, x, v),
            em.hessian(quartic)(x[::-1]),
            em.batch(layer, wrt=0)(weights.w, weights.w),
            em.jvp(fill)(x, v, v),
            x,
        )

    weights = Weights(A, 0.25, 3)
    assert_same(em.jit(everything)(weights, X.copy(), V), everything(weights, X.copy(), V))


def test_an_outer_derivative_passes_through_aux_a_batch_and_a_jacobian() -> None:
    def f(k, x):
        gradient, aux = em.grad(lambda y: (np.sum(k * y * y), k * y), has_aux=True)(x)
        rows = em.batch(lambda row: np.sum(row * row) * k)(A)
        return np.sum(gradient + aux) + np.sum(rows) + np.sum(em.jacobian(lambda y: k * k * y * y)(x))

    assert em.grad(f)(1.5, X) == pytest.approx(3 * X.sum() + np.sum(A * A) + 6 * X.sum())


def test_what_is_captured_is_read_at_the_call_and_is_not_changed() -> None:
    def f(x):
        doubled, work = 2 * x, np.ones(3)
        x[0] = 10.0

        @em.grad
        def inner(y):
            work[:] += y * doubled
            return np.sum(work * x)

        return inner(np.ones(3)), work

    assert_same(em.jit(f)(X.copy()), (2 * X * [10, X[1], X[2]], np.ones(3)))


def test_changed_options_of_an_inner_transformation_are_seen() -> None:
    def using(inner):
        return em.jit(lambda x, y: inner(x, y))(2.0, 3.0)

    def product(x, y):
        return x * y * y

    assert [using(em.grad(product, wrt=wrt)) for wrt in (0, 1)] == [9, 12]


def test_an_error_of_the_inner_function_is_raised() -> None:
    with pytest.raises(IndexError):
        em.jit(lambda x, i: em.grad(lambda y: y[i])(x))(X, 3)


def _counts(x):
    calls = []
    return em.grad(lambda y: calls.append(1) or y)(x[0])


@pytest.mark.parametrize(
    ("function", "complaint"),
    [
        (lambda x: em.grad(np.sin)(x), "a gradient needs one real number"),
        (lambda x: em.grad(quartic, wrt="y")(x), "must name a parameter of 'quartic'"),
        (lambda x: em.grad(quartic, argnums=0)(x), "has no option 'argnums'"),
        (lambda x: em.jvp(quartic)(x, 1.0), "the tangent of 'x' must be an array of rank 1"),
        (lambda x: em.jvp(fill)(x, x, x), "one array under two names"),
        (lambda x: em.jacobian(np.sin, sparse=True)(x), "sparse matrix cannot be used inside"),
        (lambda x: em.batch(np.sin)(x[0]), "no axis to batch"),
        (_counts, "changes a variable, list or dict"),
    ],
)
def test_refusals_name_the_line(function, complaint: str) -> None:
    with pytest.raises(em.InputError, match=f"(?s)test_composition.py:.*{complaint}"):
        em.jit(function)(X)


@dataclass
class Spring:
    stiffness: float

    @em.grad(wrt="stretch")
    def force(self, stretch):
        return self.stiffness * stretch**2

    @em.grad
    def by_position(self, stretch):
        return self.stiffness * stretch**3


def test_a_transformed_method_does_not_count_self() -> None:
    gradient = em.grad(lambda spring: spring.force(2.0) + spring.by_position(2.0))(Spring(5.0))
    assert gradient.stiffness == 16
