"""`call enzyme_implicit(...)` and `call enzyme_fixed_point(...)` as the calls of C. An array tells its own size here.

call enzyme_implicit(newton, residual, u, k)
__enzyme_implicit(newton.flat, residual.flat, enzyme_unknowns, size(u), enzyme_doubles, u, k)
"""

from __future__ import annotations

from dataclasses import replace

from enzyme_mlir.frontend.flang import fir, flat
from enzyme_mlir.frontend.flang.actuals import Actual
from enzyme_mlir.frontend.flang.fir import Type, Value
from enzyme_mlir.frontend.flang.requests import Request, translate_calls

_METHODS = ("enzyme_gmres", "enzyme_cg", "enzyme_bicgstab", "enzyme_direct", "enzyme_sparse")
_OPTIONS = ("enzyme_tolerance", "enzyme_residual_tolerance", "enzyme_max_iterations")
_ELEMENTS = {"f64": "enzyme_doubles", "f32": "enzyme_floats"}


def translate_implicit(module: fir.Module) -> None:
    """Rewrite every call of the two in a module of HLFIR."""
    translate_calls(module, {"enzyme_implicit": _Solve, "enzyme_fixed_point": _FixedPoint})


class _Implicit(Request):
    def _settings(self) -> list[Value]:
        """Take the options out, wherever they stand. Their values go by value, as the constants that they are."""
        operands = []
        for actual in [each for each in self._unread if each.marker in (*_METHODS, *_OPTIONS)]:
            self._unread.pop(position := self._unread.index(actual))
            operands.append(actual.passed)
            if actual.marker in _OPTIONS:
                given = self._unread.pop(position) if position < len(self._unread) else None
                if given is None or given.marker or given.type.shape or not given.passed.type.is_reference:
                    raise self._error(f"{actual.marker} must be followed by a constant")
                operands.append(
                    self._build.value(
                        f"fir.load {given.passed.name} : {given.passed.type.text}", given.passed.type.data
                    )
                )
        return operands

    def _measured(self, array: Actual, what: str) -> list[Value]:
        """The number of its cells, and the marker of their type."""
        if array.type.element not in _ELEMENTS:
            raise self._error(f"{what} must be real(4) or real(8), not {array.type.in_fortran}")
        return [self._size(array, what), self._marker(_ELEMENTS[array.type.element])]

    def _finish(self, operands: list[Value]) -> list[str]:
        self._build.call_declared(f"__{self._entry_point}.{self._module.fresh()}", operands)
        return self._build.lines


class _FixedPoint(_Implicit):
    def translated(self) -> list[str]:
        self._unread = list(self._given)
        settings, operands = self._settings(), [self._build.constant(0)]
        for number in range(1, len(self._unread) + 1):
            array = self._next(what := f"array {number}")
            operands += [*self._measured(array, what), array.passed]
        return self._finish([*operands, *settings])


class _Solve(_Implicit):
    def translated(self) -> list[str]:
        solver, residual = self._subroutine(0, "the solver"), self._subroutine(1, "the residual")
        self._unread.pop(0)
        settings, operands, actuals = self._settings(), list[Value](), list[Type | None]()
        unknown = next((n for n, each in enumerate(self._unread) if each.marker == "enzyme_unknowns"), None)
        self._unread = [each for position, each in enumerate(self._unread) if position != unknown]
        unknown = unknown or 0
        if unknown >= len(solver.dummies):
            raise self._error(f"'{solver.name}' has no argument for its unknowns")
        self._check_residual(solver, residual, unknown)
        for position, dummy in enumerate(solver.dummies):
            what = f"argument {repr(dummy.name) if dummy.name else position + 1} of '{solver.name}'"
            if not self._unread and dummy.is_optional and position != unknown:
                actuals.append(None)
                continue
            actuals.append((actual := self._next(what)).type)
            for each in (solver, residual):
                each.dummies[position] = replace(each.dummies[position], may_be_null=actual.may_be_null)
            operands += [self._marker("enzyme_unknowns"), *self._measured(actual, what)] if position == unknown else []
            operands += self._pieces(dummy.type, actual, actual.type, what)
        if self._unread:
            raise self._error(f"too many arguments for '{solver.name}': {len(self._unread)} left over")
        forms = [
            flat.define(self._module, solver, actuals, self._call.location),
            flat.define(self._module, residual, [*actuals, actuals[unknown]], self._call.location, last_like=unknown),
        ]
        functions = [self._build.value(f"fir.address_of(@{symbol}) : {type_}", type_) for symbol, type_ in forms]
        return self._finish([*functions, *operands, *settings])

    def _subroutine(self, position: int, what: str) -> flat.Procedure:
        given = self._call.inputs[position : position + 1]
        line = self._named_procedure(given[0]) if given and given[0].type.is_procedure else None
        procedure = line and flat.Procedure.of(line)
        has_host = line and len(self._module.definition(self._module.unconverted(given[0]).name).inputs) > 1
        if not procedure or procedure.result or not procedure.dummies or has_host:
            hint = "put it in a module, and pass what it needs as arguments"
            raise self._error(f"{what} must name a subroutine whose interface is known", hint)
        return procedure

    def _check_residual(self, solver: flat.Procedure, residual: flat.Procedure, unknown: int) -> None:
        if (x := solver.dummies[unknown].type).is_reference and x.box:
            raise self._error(f"the unknowns of '{solver.name}' cannot be an allocatable or a pointer dummy")

        def form(dummy: flat.Dummy) -> tuple[object, ...]:
            type_ = dummy.type
            return type_.in_fortran, type_.box, type_.storage, type_.box and len(type_.shape)

        if [*map(form, residual.dummies)] != [*map(form, (*solver.dummies, solver.dummies[unknown]))]:
            message = f"'{residual.name}' must have the dummies of '{solver.name}', and then one more like the unknowns"
            raise self._error(message, "declare each pair alike: both with an assumed shape, or neither")
