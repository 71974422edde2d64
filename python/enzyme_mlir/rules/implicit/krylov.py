"""Krylov methods, which need only products with the matrix.

Each adds to `solution` a correction that brings `residual` down to the `goal`, and returns how many products it took.
It stops early if it breaks down. `refinement.py` then computes the true residual, and starts it again if that pays.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from enzyme_mlir.rules.implicit.numbers import Array, Number, counting, free, new_array, repeat, total, vectors

Product = Callable[[Array, Array], None]
"""Writes the matrix times the first vector to the second."""

_LEAST_BASIS, _CELLS_OF_BASIS = 40, 4_000_000
"""GMRES restarts when its basis has so many vectors and so many cells. Up to 2,000 unknowns it never has to."""


@dataclass(frozen=True)
class Round:
    """One run of a method, which may overwrite the `residual`."""

    multiply: Product
    solution: Array
    residual: Array
    goal: Number
    most_products: Number
    weights: Array | None
    """What the rows of the matrix have been multiplied by."""


Method = Callable[[Round], Number]


def conjugate_gradients(run: Round) -> Number:
    """Hestenes and Stiefel's method, for a matrix that is symmetric and definite."""
    x, r, weights = run.solution, run.residual, run.weights

    def inner(a: Array, b: Array) -> Number:
        """The product in which the matrix is still symmetric."""
        return a.dot(b) if weights is None else total(a.size, lambda i: a[i] * b[i] / weights[i])

    with vectors(2, x.size) as (p, q):

        def step(count: Number, square: Number, _: Number) -> list[Number]:
            run.multiply(p, q)
            alpha = square / inner(p, q)
            x.assign(lambda i: x[i] + alpha * p[i])
            r.assign(lambda i: r[i] - alpha * q[i])
            following = inner(r, r)
            beta = following / square
            p.assign(lambda i: r[i] + beta * p[i])
            return [count + 1, following, following.sqrt() if weights is None else r.norm()]

        p.assign(lambda i: r[i])
        count, *_ = repeat([0, inner(r, r), r.norm()], lambda count, _, norm: _goes_on(run, count, norm), step)
    return count


def bicgstab(run: Round) -> Number:
    """Van der Vorst's method, for any matrix, in the memory of a few vectors."""
    x, r = run.solution, run.residual
    with vectors(4, x.size) as (first, p, v, t):

        def step(count: Number, rho: Number, _: Number) -> list[Number]:
            run.multiply(p, v)
            alpha = _quotient(rho, first.dot(v))
            r.assign(lambda i: r[i] - alpha * v[i])
            run.multiply(r, t)
            omega = _quotient(t.dot(r), t.dot(t))
            x.assign(lambda i: x[i] + alpha * p[i] + omega * r[i])
            r.assign(lambda i: r[i] - omega * t[i])
            following = first.dot(r)
            beta = _quotient(following * alpha, rho * omega)
            p.assign(lambda i: r[i] + beta * (p[i] - omega * v[i]))
            return [count + 2, beta.equals(0).choose(0.0, following), r.norm()]

        for each in (first, p):
            each.assign(lambda i: r[i])
        start = r.dot(r)
        count, *_ = repeat(
            [0, start, start.sqrt()], lambda count, rho, norm: _goes_on(run, count, norm) & (abs(rho) > 0), step
        )
    return count


def gmres(run: Round) -> Number:
    """Saad and Schultz's method, for any matrix. Givens rotations keep the small least-squares problem triangular."""
    x, w, n = run.solution, run.residual, run.solution.size
    most = (Number(_CELLS_OF_BASIS) // n.at_least(1)).at_least(_LEAST_BASIS).at_most(n)
    basis, columns, q = new_array(most, n), new_array(most, most), new_array(n)
    with vectors(3, most + 1) as (cosines, sines, right):

        def step(j: Number, length: Number) -> list[Number]:
            with counting(0, n) as i:
                basis[j, i] = q[i] = w[i] / length
            run.multiply(q, w)
            with counting(0, j + 1) as k:
                columns[j, k] = overlap = total(n, lambda i: basis[k, i] * w[i])
                w.assign(lambda i: w[i] - overlap * basis[k, i])
            with counting(0, j) as k:
                upper, lower = columns[j, k], columns[j, k + 1]
                columns[j, k] = cosines[k] * upper + sines[k] * lower
                columns[j, k + 1] = cosines[k] * lower - sines[k] * upper
            upper, lower = columns[j, j], w.norm()
            columns[j, j] = diagonal = (upper * upper + lower * lower).sqrt()
            cosines[j], sines[j] = upper / diagonal, lower / diagonal
            right[j], right[j + 1] = cosines[j] * right[j], -sines[j] * right[j]
            return [j + 1, lower]

        right[0] = start = w.norm()
        count, _ = repeat([0, start], lambda j, _: _goes_on(run, j, abs(right[j])) & (j < most), step)
        with counting(0, count) as done:
            j = count - 1 - done
            weight = right[j] / columns[j, j]
            with counting(0, j) as k:
                right[k] = right[k] - weight * columns[j, k]
            x.assign(lambda i: x[i] + weight * basis[j, i])
    free(basis, columns, q)
    return count


def _goes_on(run: Round, products: Number, norm: Number) -> Number:
    return (norm > run.goal) & (products < run.most_products)


def _quotient(numerator: Number, denominator: Number) -> Number:
    return denominator.equals(0).choose(0.0, numerator / denominator)


METHODS = {"gmres": gmres, "cg": conjugate_gradients, "bicgstab": bicgstab}
