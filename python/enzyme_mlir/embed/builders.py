"""Builders for the ops that ask for derivatives. They work out the result types, and build nothing that is invalid."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TypeAlias

from mlir import ir

from enzyme_mlir import dialect
from enzyme_mlir.dialect import ops, signatures, types
from enzyme_mlir.dialect.activity import Activity
from enzyme_mlir.dialect.requests import Request, derivative_type
from enzyme_mlir.ir.symbols import name_of
from enzyme_mlir.passes.extensions import load_installed
from enzyme_mlir.support.errors import ArgumentError, InputError, from_mlir

Function: TypeAlias = ir.OpView | ir.Operation
"""A `func.FuncOp`."""


def register(context: ir.Context | None = None) -> None:
    """Teach a Context, by default the current one, our dialect and those of `add_dialect`. Never call it in a pass."""
    context = ir.Context.current if context is None else context
    if not isinstance(context, ir.Context):
        raise ArgumentError(None, "register needs an ir.Context, as its argument or as the current one")
    load_installed()
    dialect.register(context)


def autodiff(
    function: Function,
    operands: Sequence[ir.Value],
    activity: Sequence[Activity],
    ret_activity: Sequence[Activity],
    *,
    width: int = 1,
    strong_zero: bool = False,
    atomic_add: bool = False,
    loc: ir.Location | None = None,
    ip: ir.InsertionPoint | None = None,
) -> list[ir.Value]:
    """Reverse mode: (each argument, then its shadow; the results' adjoints) -> (the results; the gradients)."""
    with _building(loc, ip):
        arguments, results = activities(activity), activities(ret_activity)
        request = Request(name_of(as_function(function)), True, arguments, results, width, strong_zero, atomic_add)
        return emit(request, function.operation, operands)


def fwddiff(
    function: Function,
    operands: Sequence[ir.Value],
    activity: Sequence[Activity],
    ret_activity: Sequence[Activity],
    *,
    width: int = 1,
    strong_zero: bool = False,
    loc: ir.Location | None = None,
    ip: ir.InsertionPoint | None = None,
) -> list[ir.Value]:
    """Forward mode: (each argument, then its tangent) -> (each result, then its tangent)."""
    with _building(loc, ip):
        arguments, results = activities(activity), activities(ret_activity)
        request = Request(name_of(as_function(function)), False, arguments, results, width, strong_zero)
        return emit(request, function.operation, operands)


def batch(
    function: Function,
    operands: Sequence[ir.Value],
    batch_shape: Sequence[int],
    *,
    loc: ir.Location | None = None,
    ip: ir.InsertionPoint | None = None,
) -> list[ir.Value]:
    """Map the function over new leading axes. An operand of the function's own type is shared by all lanes."""
    with _building(loc, ip):
        function = as_function(function)
        if not all(
            isinstance(size, int) and (size >= 0 or ir.ShapedType.is_dynamic_size(size)) for size in batch_shape
        ):
            raise ArgumentError(ir.Location.current, f"batch_shape must hold sizes, not {batch_shape!r}")
        results = [types.with_lanes(each, list(batch_shape)) for each in signatures.function_type(function).results]
        attributes = {
            "fn": ir.FlatSymbolRefAttr.get(name_of(function)),
            "batch_shape": ir.DenseI64ArrayAttr.get(list(batch_shape)),
        }
        return _verified(ops.create("enzyme.batch", _values(operands), results, attributes), function)


def ignore_derivatives(
    value: ir.Value, *, loc: ir.Location | None = None, ip: ir.InsertionPoint | None = None
) -> ir.Value:
    """The same value, through which no derivative flows."""
    with _building(loc, ip):
        (value,) = _values([value])
        return ops.create("enzyme.ignore_derivatives", [value], [value.type]).result


def as_function(function: Function) -> ir.Operation:
    op = getattr(function, "operation", None)
    if not isinstance(op, ir.Operation) or op.name != "func.func":
        found = f"'{op.name}'" if isinstance(op, ir.Operation) else f"a {type(function).__name__}"
        raise ArgumentError(None, f"expected a func.FuncOp, not {found}")
    return op


def activities(given: Sequence[Activity]) -> tuple[Activity, ...]:
    if not isinstance(given, Sequence) or not all(isinstance(each, Activity) for each in given):
        raise ArgumentError(ir.Location.current, f"expected a list of Activity, not {given!r}")
    return tuple(given)


def type_for(request: Request, function: ir.Operation) -> ir.FunctionType:
    """The type of the derivative that a request asks for. Raises if the request does not fit the function."""
    primal = signatures.function_type(function)
    if (len(request.arguments), len(request.results)) != (len(primal.inputs), len(primal.results)):
        message = f"'{request.function}' has the type {primal}, and needs an activity for each argument and each result"
        raise InputError(ir.Location.current, message)
    if not isinstance(request.width, int) or not 1 <= request.width < 2**31:
        raise ArgumentError(ir.Location.current, f"the width must be a positive integer, not {request.width!r}")
    try:
        return derivative_type(request, primal)
    except ir.MLIRError as error:
        raise InputError(ir.Location.current, from_mlir(error).message) from None


def emit(request: Request, function: ir.Operation, operands: Sequence[ir.Value]) -> list[ir.Value]:
    return _verified(request.emit(_values(operands), type_for(request, function).results), function)


@contextmanager
def _building(loc: ir.Location | None, ip: ir.InsertionPoint | None) -> Iterator[None]:
    with ExitStack() as stack:
        for manager in (each for each in (loc, ip) if each is not None):
            stack.enter_context(manager)
        try:
            has_place = ir.Location.current is not None and ir.InsertionPoint.current is not None
        except ValueError:
            has_place = False
        if not has_place:
            raise ArgumentError(None, "a builder needs a location and an insertion point", hint="pass loc= and ip=")
        if not ir.Context.current.is_registered_operation("enzyme.init"):
            raise InputError(ir.Location.current, "this Context lacks the dialect", hint="first call embed.register")
        yield


def _values(operands: Sequence[ir.Value]) -> list[ir.Value]:
    """As MLIR's builders do, take an op with one result for that result."""
    values = [each.result if len(getattr(each, "results", ())) == 1 else each for each in operands]
    if not all(isinstance(value, ir.Value) for value in values):
        raise ArgumentError(ir.Location.current, "an operand must be an ir.Value")
    return values


class _Known(signatures.Lookup):
    """Resolves every symbol to one function, since the op may be in a function that is not in the module yet."""

    def __init__(self, function: ir.Operation) -> None:
        self._function = function

    def find(self, user: ir.Operation, symbol: ir.FlatSymbolRefAttr) -> ir.Operation:
        return self._function


def _verified(op: ir.Operation, function: ir.Operation) -> list[ir.Value]:
    try:
        (signatures.check_batch if op.name == "enzyme.batch" else signatures.check_derivative)(op, _Known(function))
    except InputError:
        op.erase()
        raise
    return list(op.results)
