"""The linear system of a derivative. For a residual R(x, r, p) whose Jacobian in x is J, we make three functions:

    product(v, out, x, p)          out = J v, or its transpose: a derivative of R in x alone
    solver(y, b, r, x, p)          solves J y = -b with such products, or stops the program
    defect(y, out, b, x, p)        out = J y + b, the residual of that system

`r` is the value of R at x. `roots.py` builds the body of the solver.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from mlir import ir

from enzyme_mlir.autodiff.task import Signature, Task
from enzyme_mlir.dialect.activity import Activity
from enzyme_mlir.dialect.requests import Request
from enzyme_mlir.dialect.signatures import function_type
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.symbols import name_of, users_name_of
from enzyme_mlir.rules.implicit.numbers import Array, vector_type, vectors
from enzyme_mlir.rules.implicit.roots import LINEAR_SOLVER, Root
from enzyme_mlir.rules.implicit.settings import Settings
from enzyme_mlir.rules.implicit.unknowns import add_residual, call_residual, call_solver, filling


class System:
    """The functions for one residual, in the mode of one task."""

    def __init__(self, residual: ir.Operation, settings: Settings, task: Task) -> None:
        self._settings, self._symbols, self._name = settings, task.symbols, users_name_of(residual)
        self._is_reverse = task.request.reverse
        self._point = [vector_type(), *function_type(residual).inputs[2:]]
        self._product = self._define_product(residual, task)
        self._solver, self._defect = self._define_solver(), self._define_defect()

    def solve(self, y: Array, b: Array, r: ir.Value, point: Sequence[ir.Value]) -> None:
        """Build the calls that write the solution to `y`. `point` is x and the parameters."""
        call_solver(self._solver, [y.value, b.value, r, *point], [0])
        settings = replace(self._settings, residual_tolerance=None, subject=LINEAR_SOLVER)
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
        function = add_residual(self._symbols, f"{self._name}.linear_solver", [vector_type(), *self._point])
        function.attributes["no_inline"] = ir.UnitAttr.get()
        marks.LINEAR_SOLVER.put(function)
        with filling(function) as (y, b, r, *point):

            def multiply(v: Array, out: Array) -> None:
                build.call(self._product, [v.value, out.value, *point])

            root = Root(multiply, Array(point[0]), Array(r), self._settings, self._symbols)
            (root.solve_in_reverse if self._is_reverse else root.solve_forward)(Array(y), Array(b))
        return function
