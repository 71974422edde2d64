"""Running a method until the true residual of the system is small.

So no method can return a wrong answer, even on a matrix that it is not made for.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.rules.implicit import band, krylov, sparse_lu
from enzyme_mlir.rules.implicit.numbers import Array, Number, noise, repeat, vectors
from enzyme_mlir.rules.implicit.settings import Settings

_MOST_FOR_DIRECT = 100
"""By default, so few unknowns get the direct method first. It is the one that their units do not matter to."""
_MOST_BLUR = 0.01
_LEAST_PROGRESS = 0.999
"""A run of the method that leaves more of the residual than this has stalled."""


@dataclass(frozen=True)
class Matrix:
    """`image` is its product with the random `probe`. `weights` is what its rows have been scaled by, if they have."""

    multiply: krylov.Product
    probe: Array
    image: Array
    weights: Array | None


@dataclass(frozen=True)
class Accuracy:
    """Sizes of the residual, relative to the right-hand side."""

    wanted: Number
    least: Number
    """Rounding may keep an ill-conditioned system from what is wanted. Beyond this, we take it to be singular."""


@dataclass(frozen=True)
class _Attempt:
    method: krylov.Method
    applies: Number
    least_runs: int = 1
    """A second run of a direct method makes up for pivots that were large only in their units."""


class Solver:
    """Solves with one matrix. Get one from `solver_for`."""

    def __init__(self, matrix: Matrix, attempts: Sequence[_Attempt], settings: Settings) -> None:
        self._matrix, self._attempts, self._settings = matrix, attempts, settings

    def solve(self, y: Array, b: Array, accuracy: Accuracy) -> Number:
        """Returns whether that worked. `b` is scaled, so that no square overflows. If it is not finite, `y` is NaN."""
        scale = b.largest()
        y.assign(lambda _: 0.0)
        b.assign(lambda i: b[i] / scale)
        is_solved = ~((scale > 0) & scale.is_finite())
        for attempt in self._attempts:
            is_solved = self._unless(is_solved, attempt, y, b, accuracy)
        y.assign(lambda i: y[i] * scale)
        return is_solved

    def _unless(self, is_solved: Number, attempt: _Attempt, y: Array, b: Array, accuracy: Accuracy) -> Number:
        def refine() -> list[ir.Value]:
            with vectors(1, y.size) as (residual,):
                succeeds = self._refine(attempt, y, b, residual, accuracy)
            return [succeeds.value]

        is_due = (attempt.applies & ~is_solved).value
        return Number(*build.branch(is_due, [is_due.type], refine, lambda: [is_solved.value]))

    def _refine(self, attempt: _Attempt, y: Array, b: Array, residual: Array, accuracy: Accuracy) -> Number:
        matrix, start = self._matrix, b.norm()
        goal, budget = start * accuracy.wanted, Number(self._settings.max_iterations or 10 * y.size + 100)

        def is_solved(norm: Number, blur: Number) -> Number:
            """`blur` is the rounding error of the product. If that is as large as b, a small residual is only luck."""
            limit = (16 * blur).at_most(start * accuracy.least).at_least(goal)
            return (norm <= limit) & (blur <= start * _MOST_BLUR)

        def goes_on(spent: Number, norm: Number, blur: Number, before: Number) -> Number:
            is_worth_it = ~is_solved(norm, blur) & (spent < budget) & (norm < before * _LEAST_PROGRESS)
            return is_worth_it | (spent > 0) & (spent < attempt.least_runs)

        def run(spent: Number, norm: Number, *_: Number) -> list[Number]:
            spent += attempt.method(krylov.Round(matrix.multiply, y, residual, goal, budget - spent, matrix.weights))
            matrix.probe.assign(lambda i: noise(i) * y[i])
            matrix.multiply(matrix.probe, matrix.image)
            matrix.multiply(y, residual)
            residual.assign(lambda i: b[i] - residual[i])
            return [spent, residual.norm(), self._settings.rounding * matrix.image.norm(), norm]

        y.assign(lambda _: 0.0)
        residual.assign(lambda i: b[i])
        _, norm, blur, _ = repeat([0, start, 0.0, float("inf")], goes_on, run)
        return is_solved(norm, blur)


@contextmanager
def solver_for(matrix: Matrix, settings: Settings, symbols: Symbols) -> Iterator[Solver]:
    """Factorise, if the method does. The solver overwrites the matrix's `probe` and `image`."""
    size, method, attempts = matrix.probe.size, settings.method, []
    always = size >= 0
    with ExitStack() as kept:
        if method in (None, "direct"):
            applies = always if method else size <= _MOST_FOR_DIRECT
            factors = band.factorised(
                matrix.multiply, applies.choose(size, 0), matrix.probe, matrix.image, settings.rounding
            )
            attempts.append(_Attempt(kept.enter_context(factors).solve, applies, least_runs=2))
        if method == "sparse":
            solve = kept.enter_context(sparse_lu.factorised(matrix.multiply, size, symbols, settings.subject))
            attempts.append(_Attempt(solve, always, least_runs=2))
        elif method != "direct":
            attempts.append(_Attempt(krylov.METHODS[method or "gmres"], always))
        yield Solver(matrix, attempts, settings)
