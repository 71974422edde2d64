"""The linear system of a derivative. For a residual R(x, r, p) whose Jacobian in x is J, we make three functions:

    product(v, out, x, p)          out = J v, or its transpose: a derivative of R in x alone
    solver(y, b, error, x, p)      solves J y = -b with such products, or stops the program
    defect(y, out, b, x, p)        out = J y + b, the residual of that system

The solver first tests that x is a root: `error` is the norm of R there. Then it runs a method until the true residual
of the system is small. So no method can return a wrong answer, even on a matrix that it is not made for.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace

from mlir import ir

from enzyme_mlir.autodiff.task import Signature, Task
from enzyme_mlir.dialect.activity import Activity
from enzyme_mlir.dialect.requests import Request
from enzyme_mlir.dialect.signatures import function_type
from enzyme_mlir.ir import build
from enzyme_mlir.ir.symbols import name_of, users_name_of
from enzyme_mlir.rules.implicit import band, krylov
from enzyme_mlir.rules.implicit.numbers import Array, Number, fold, noise, repeat, vector_type, vectors
from enzyme_mlir.rules.implicit.settings import Settings
from enzyme_mlir.rules.implicit.unknowns import add_residual, call_residual, call_solver, filling

_TOLERANCE = {64: 1e-10, 32: 1e-5}
_RESIDUAL_TOLERANCE = {64: 1e-4, 32: 1e-3}
_LOOSEST = {64: 1e-5, 32: 1e-2}
"""Rounding may keep an ill-conditioned system from its tolerance. Beyond this, we take the matrix to be singular."""
_MOST_BLUR = 0.01
_LEAST_PROGRESS = 0.999
"""A run of the method that leaves more of the residual than this has stalled."""


class System:
    """The functions for one residual, in the mode of one task."""

    def __init__(self, residual: ir.Operation, settings: Settings, task: Task) -> None:
        self._settings, self._symbols, self._name = settings, task.symbols, users_name_of(residual)
        self._point = [vector_type(), *function_type(residual).inputs[2:]]
        self._product = self._define_product(residual, task)
        self._solver, self._defect = self._define_solver(), self._define_defect()

    def solve(self, y: Array, b: Array, error: ir.Value, point: Sequence[ir.Value]) -> None:
        """Build the calls that write the solution to `y`. `point` is x and the parameters."""
        call_solver(self._solver, [y.value, b.value, error, *point], [0])
        settings = replace(self._settings, residual_tolerance=None, subject="the linear solver")
        call_residual(self._defect, y, [b.value, *point], settings)

    def _define_product(self, residual: ir.Operation, task: Task) -> ir.Operation:
        activities = (Activity.DUP, Activity.DUPNONEED, *[Activity.CONST] * (len(self._point) - 1))
        request = Request(name_of(residual), task.request.reverse, activities, (), 1, task.request.strong_zero)
        (derivative,) = task.derivatives.declare(Signature(request), ir.Location.current)
        function = add_residual(self._symbols, f"{self._name}.product", self._point)
        with filling(function) as (v, out, x, *parameters), vectors(2, Array(x).size) as (r, seed):
            if request.reverse:
                seed.assign(lambda i: Array(v)[i])
                Array(out).assign(lambda _: 0.0)
            shadows = (out, seed.value) if request.reverse else (v, out)
            build.call(derivative, [x, shadows[0], r.value, shadows[1], *parameters])
        function.attributes["no_inline"] = ir.UnitAttr.get()
        return function

    def _define_defect(self) -> ir.Operation:
        function = add_residual(self._symbols, f"{self._name}.defect", [vector_type(), *self._point])
        with filling(function) as (y, out, b, *point):
            build.call(self._product, [y, out, *point])
            Array(out).assign(lambda i: Array(out)[i] + Array(b)[i])
        return function

    def _define_solver(self) -> ir.Operation:
        function = add_residual(self._symbols, f"{self._name}.linear_solver", [ir.F64Type.get(), *self._point])
        function.attributes["no_inline"] = ir.UnitAttr.get()
        with filling(function) as (y, b, error, *point), vectors(2, Array(y).size) as (probe, image):

            def multiply(v: Array, out: Array) -> None:
                build.call(self._product, [v.value, out.value, *point])

            probe.assign(lambda i: noise(i) * (abs(Array(point[0])[i]) + 1))
            multiply(probe, image)
            self._require_root(Number(error), image.norm())
            self._solve(multiply, Array(y), Array(b), probe, image)
        return function

    def _require_root(self, error: Number, change: Number) -> None:
        settings = self._settings
        limit, subject = settings.residual_tolerance or _RESIDUAL_TOLERANCE[settings.bits], settings.subject
        build.require(
            error.is_finite().value,
            f"the residual is not finite at the result of {subject}: either that has diverged, "
            "or the residual reads the unknowns under another name",
        )
        build.require(change.is_finite().value, f"the Jacobian is not finite at the result of {subject}")
        build.require(
            (error <= limit * change).value,
            f"{subject} has not converged: the residual at its result is too large for a derivative; "
            f"iterate further, or raise residual_tolerance above {limit:g}",
        )

    def _solve(self, multiply: krylov.Product, y: Array, b: Array, probe: Array, image: Array) -> None:
        """The system is scaled, so that no square overflows. A right-hand side that is not finite gives NaN."""
        settings, size = self._settings, y.size
        (scale,) = fold(0, size, [0.0], lambda i, most: [most.at_least(abs(b[i]))])
        y.assign(lambda _: 0.0)
        with build.when(((scale > 0) & scale.is_finite()).value), ExitStack() as kept:
            (residual,) = kept.enter_context(vectors(1, size))
            residual.assign(lambda i: -b[i] / scale)
            start = residual.norm()
            goal = start * (settings.tolerance or _TOLERANCE[settings.bits])
            budget = Number(settings.max_iterations or 10 * size + 100)
            method: Callable[[krylov.Round], Number] = (
                krylov.METHODS.get(settings.method)
                or kept.enter_context(band.factorised(multiply, probe, image, settings.rounding)).solve
            )

            def is_solved(norm: Number, blur: Number) -> Number:
                """`blur` is the rounding error of J y. If that is as large as b, a small residual is only luck."""
                limit = (16 * blur).at_most(start * _LOOSEST[settings.bits]).at_least(goal)
                return (norm <= limit) & (blur <= start * _MOST_BLUR)

            def goes_on(spent: Number, norm: Number, blur: Number, before: Number) -> Number:
                return ~is_solved(norm, blur) & (spent < budget) & (norm < before * _LEAST_PROGRESS)

            def run(spent: Number, norm: Number, *_: Number) -> list[Number]:
                spent += method(krylov.Round(multiply, y, residual, goal, budget - spent))
                probe.assign(lambda i: noise(i) * y[i])
                multiply(probe, image)
                multiply(y, residual)
                residual.assign(lambda i: -b[i] / scale - residual[i])
                return [spent, residual.norm(), settings.rounding * image.norm(), norm]

            _, norm, blur, _ = repeat([0, start, 0.0, float("inf")], goes_on, run)
            build.require(is_solved(norm, blur).value, _failure(settings))
        y.assign(lambda i: y[i] * scale)


def _failure(settings: Settings) -> str:
    problem = f"the linear system for the derivative of {settings.subject}"
    if settings.method == "direct":
        return f"{problem} is singular, so the equations do not determine the unknowns"
    needs = "singular, or not symmetric and definite" if settings.method == "cg" else "singular or ill-conditioned"
    return (
        f"{problem} did not converge with {settings.method}: the Jacobian may be {needs}; "
        "choose another method, or raise max_iterations or tolerance"
    )
