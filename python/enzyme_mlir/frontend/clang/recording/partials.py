"""The partial derivatives of one op. We put the op in a function of its own and ask for that function's derivative.

So a recording has no rules of its own, and heeds those that the program has registered.
"""

from __future__ import annotations

from collections.abc import Hashable

from mlir import ir

from enzyme_mlir.dialect.activity import Activity
from enzyme_mlir.dialect.requests import Request, derivative_type
from enzyme_mlir.dialect.signatures import function_type
from enzyme_mlir.frontend.clang.recording.labels import as_double
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import attributes_of, create_like
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.ir.traversal import body_of


def is_float(value: ir.Value) -> bool:
    """Whether it is a scalar float."""
    return isinstance(value.type, ir.FloatType)


class Partials:
    """Ops that are alike share a function. `functions` lists those that hold a request, which is yet to be lowered."""

    def __init__(self, symbols: Symbols, *, reverse: bool) -> None:
        self._symbols, self._reverse = symbols, reverse
        self._known: dict[Hashable, ir.Operation] = {}
        self.functions: list[ir.Operation] = []

    def of(self, op: ir.Operation) -> tuple[ir.Value, list[ir.Value]]:
        """Build the result of an op once more, and its derivative by each float operand, as a double."""
        key = (op.name, *build.types_of(op.operands), op.result.type, *attributes_of(op).items())
        if key not in self._known:
            self._known[key] = self._define(op)
        value, *partials = build.call(self._known[key], list(op.operands))
        return value, partials

    def _define(self, op: ir.Operation) -> ir.Operation:
        inputs, result = build.types_of(op.operands), op.result.type
        alone = self._symbols.add_function(op.name, inputs, [result])
        with ir.InsertionPoint(body_of(alone)):
            build.op("func.return", create_like(op, body_of(alone).arguments, [result]).results)
        floats = [ir.F64Type.get() for each in op.operands if is_float(each)]
        function = self._symbols.add_function(f"{op.name}.partials", inputs, [result, *floats])
        with ir.InsertionPoint(body_of(function)):
            arguments = list(body_of(function).arguments)
            # A program may have registered a rule for one mode only.
            value, *partials = (_by_reverse if self._reverse else _by_forward)(alone, arguments)
            build.op("func.return", [value, *map(as_double, partials)])
        self.functions.append(function)
        return function


def _emit(request: Request, function: ir.Operation, operands: list[ir.Value]) -> list[ir.Value]:
    return list(request.emit(operands, derivative_type(request, function_type(function)).results).results)


def _by_reverse(function: ir.Operation, arguments: list[ir.Value]) -> list[ir.Value]:
    activities = tuple(Activity.ACTIVE if is_float(each) else Activity.CONST for each in arguments)
    one = build.constant(function_type(function).results[0], 1)
    return _emit(Request(name_of(function), True, activities, (Activity.ACTIVE,)), function, [*arguments, one])


def _by_forward(function: ir.Operation, arguments: list[ir.Value]) -> list[ir.Value]:
    pairs = []
    for position in [position for position, each in enumerate(arguments) if is_float(each)]:
        activities = tuple(Activity.DUP if each == position else Activity.CONST for each in range(len(arguments)))
        operands = [*arguments[: position + 1], build.constant(arguments[position].type, 1), *arguments[position + 1 :]]
        pairs.append(_emit(Request(name_of(function), False, activities, (Activity.DUP,)), function, operands))
    return [pairs[0][0], *(partial for _, partial in pairs)]
