"""Solving for a derivative at x, and testing what the implicit function theorem asks: x is a root, and is determined.

A small residual r can hide a large error, if J is ill-conditioned. So we also estimate the error itself. In forward
mode that is Newton's step J⁻¹ r. In reverse mode the solution y = J⁻ᵀ b gives its effect on the objective, as y · r.

A singular J leaves x free to move along its null space. In reverse mode the system then has a solution only if the
objective does not notice such moves, and that solution is right. In forward mode it has many, and all but one are
wrong. So forward mode first solves for a random right-hand side, which fails if J is singular.
"""

from __future__ import annotations

from enzyme_mlir.ir import build
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.rules.implicit.krylov import Product
from enzyme_mlir.rules.implicit.numbers import Array, Number, counting, noise, total, vectors
from enzyme_mlir.rules.implicit.refinement import Accuracy, Matrix, Solver, solver_for
from enzyme_mlir.rules.implicit.settings import Settings

LINEAR_SOLVER = "the linear solver"
"""The subject in a higher derivative, whose root is the solution of a lower one. That has been tested already."""

_TOLERANCE = {64: 1e-10, 32: 1e-5}
_LEAST_ACCURACY = {64: 1e-5, 32: 1e-2}
_RESIDUAL_TOLERANCE = {64: 1e-4, 32: 1e-3}
_LEAST_SIZE = {64: 1e-6, 32: 1e-3}
"""A root at zero has no relative error, so every x counts as this large at least."""
_ERROR_PER_RESIDUAL = 100
"""The error may be this much larger than the residual, where both are relative."""
_UNSEEN, _SLACK_OF_TEST = 1e-3, {64: 1, 32: 100}
"""How much of one cell of the random right-hand side may be left, and how much more if rounding is the reason."""
_SMALL_ROW, _SAMPLES = 1e-3, 3


class Root:
    """Builds the solver for one point. `multiply` is by J, or by its transpose in reverse mode."""

    def __init__(self, multiply: Product, x: Array, r: Array, settings: Settings, symbols: Symbols) -> None:
        self._multiply, self._r, self._settings, self._symbols = multiply, r, settings, symbols
        self._size = x.largest() + _LEAST_SIZE[settings.bits]
        self._is_tested = settings.subject != LINEAR_SOLVER
        self._limit = settings.residual_tolerance or _RESIDUAL_TOLERANCE[settings.bits]
        self._accuracy = Accuracy(
            Number(settings.tolerance or _TOLERANCE[settings.bits]), Number(_LEAST_ACCURACY[settings.bits])
        )

    def solve_in_reverse(self, y: Array, b: Array) -> None:
        """Jᵀ y = -b."""
        r = self._r
        with vectors(3, y.size) as (probe, image, right):
            matrix = Matrix(self._multiply, probe, image, None)
            self._test_residual(matrix, r.norm())
            right.assign(lambda i: -b[i])
            with solver_for(matrix, self._settings, self._symbols) as solver:
                build.require(solver.solve(y, right, self._accuracy).value, _failure(self._settings))
        self._test_error(abs(y.dot(r)) / total(b.size, lambda i: abs(b[i])))

    def solve_forward(self, y: Array, b: Array) -> None:
        """J y = -b, with the small equations scaled up. Otherwise their units would decide whether they count."""
        with vectors(4, y.size) as (probe, image, right, weights):

            def multiply(v: Array, out: Array) -> None:
                self._multiply(v, out)
                out.assign(lambda i: weights[i] * out[i])

            self._weigh_rows(weights, probe, image)
            right.assign(lambda i: weights[i] * self._r[i])
            matrix, error = Matrix(multiply, probe, image, weights), right.norm()
            change = self._test_residual(matrix, error)
            with solver_for(matrix, self._settings, self._symbols) as solver:
                self._solve_in_turn(solver, y, b, right, weights, error > 1000 * self._settings.rounding * change)

    def _solve_in_turn(self, solver: Solver, y: Array, b: Array, right: Array, weights: Array, is_off: Number) -> None:
        """For Newton's step if x `is_off`, for noise, and for b. It is a loop, so that the method is built once."""
        unseen = Number(_UNSEEN) / y.size.at_least(1).as_real().sqrt()
        with counting(is_off.choose(0, 1) if self._is_tested else 2, 3) as turn:
            is_step, is_noise = turn.equals(0), turn.equals(1)
            right.assign(lambda i: is_step.choose(right[i], is_noise.choose(noise(i + y.size), -weights[i] * b[i])))
            wanted = is_step.choose(0.01, is_noise.choose(unseen, self._accuracy.wanted))
            least = is_noise.choose(unseen * _SLACK_OF_TEST[self._settings.bits], self._accuracy.least)
            is_solved = solver.solve(y, right, Accuracy(wanted, least))
            build.require((is_solved | is_step).value, _failure(self._settings, in_forward_mode=True))
            self._test_error((is_step & is_solved).choose(y.largest(), 0.0))

    def _weigh_rows(self, weights: Array, probe: Array, image: Array) -> None:
        """Random products only roughly tell the size of a row. So most rows keep a weight of 1."""
        weights.assign(lambda _: 0.0)
        with counting(0, _SAMPLES) as sample:
            probe.assign(lambda i: noise(_SAMPLES * i + sample))
            self._multiply(probe, image)
            weights.assign(lambda i: weights[i].at_least(abs(image[i])))
        small = _SMALL_ROW * weights.largest()
        weights.assign(lambda i: ((weights[i] > 0) & (weights[i] < small)).choose(small / weights[i], 1.0))

    def _test_residual(self, matrix: Matrix, error: Number) -> Number:
        """Fill the matrix's probe and image. Returns how much the residual changes if each x moves by its size."""
        matrix.probe.assign(noise)
        matrix.multiply(matrix.probe, matrix.image)
        change, subject = self._size * matrix.image.norm(), self._settings.subject
        if self._is_tested:
            build.require(
                self._r.largest().is_finite().value,
                f"the residual is not finite at the result of {subject}: either that has diverged, or the residual "
                "divides by something that vanishes there, or it reads the unknowns under another name",
            )
            build.require(change.is_finite().value, f"the Jacobian is not finite at the result of {subject}")
            self._require_converged(error <= self._limit * change)
        return change

    def _test_error(self, error: Number) -> None:
        if self._is_tested:
            self._require_converged(~(error > _ERROR_PER_RESIDUAL * self._limit * self._size))

    def _require_converged(self, holds: Number) -> None:
        build.require(
            holds.value,
            f"{self._settings.subject} has not converged: its result is too far from a solution for a derivative; "
            f"iterate further, or raise residual_tolerance above {self._limit:g}",
        )


def _failure(settings: Settings, *, in_forward_mode: bool = False) -> str:
    problem = f"the linear system for the derivative of {settings.subject}"
    way_out = "; if any solution serves you alike, use reverse mode" * in_forward_mode
    if settings.method in ("direct", "sparse"):
        return f"{problem} is singular, so the equations do not determine the unknowns{way_out}"
    needs = "not symmetric and definite" if settings.method == "cg" else "ill-conditioned"
    return (
        f"{problem} did not converge with {settings.method or 'gmres'}. Either the Jacobian is {needs}: choose another "
        f"method, or raise max_iterations or tolerance. Or it is singular, and does not determine the unknowns{way_out}"
    )
