"""Copying a loop into a function of its own, without losing what was known about its operands."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from mlir import ir

from enzyme_mlir.analysis.accesses import is_transparent
from enzyme_mlir.analysis.aliases import has_extent, may_alias, promises_of
from enzyme_mlir.backend.lowering.inlining import keep_from_llvm_inliner
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.cloning import ValueMap, clone
from enzyme_mlir.ir.loops import Loop
from enzyme_mlir.ir.memrefs import is_buffer
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import body_of, captured_by, defining_op, walk
from enzyme_mlir.ir.views import root_of

# Repeated inside rather than passed, so that constants stay constants and bounds stay related.
_REPEATED = ("arith.constant", "arith.addi", "arith.subi", "arith.muli", "arith.index_cast")
_DEEPEST = 6


def inputs_of(
    values: Iterable[ir.Value], is_always_repeated: Callable[[ir.Operation], bool] = lambda op: False
) -> tuple[list[ir.Operation], list[ir.Value]]:
    """How to get these values into another function: the ops to repeat there, and the values to pass."""
    repeated: dict[ir.Operation, None] = {}
    inputs: dict[ir.Value, None] = {}

    def provide(value: ir.Value, depth: int) -> None:
        op = defining_op(value)
        if op is None or not (is_always_repeated(op) or (op.name in _REPEATED and depth > 0)):
            inputs[value] = None
        elif op not in repeated:
            for operand in op.operands:
                provide(operand, depth - 1)
            repeated[op] = None

    for value in values:
        provide(value, _DEEPEST)
    return list(repeated), list(inputs)


def outline(loop: Loop, symbols: Symbols) -> tuple[ir.Operation, list[ir.Value]]:
    """Returns a new function of `(lower, upper, *carried, *inputs)` that runs the loop, and those inputs."""
    used = [loop.step, *captured_by(loop.op)]
    repeated, inputs = inputs_of(used, _views_a_pointer)  # As a parameter, such a view would seem to have a length.
    parameters = [loop.lower, loop.upper, *loop.initial, *inputs]
    function = symbols.add_function("loop", build.types_of(parameters), build.types_of(loop.results))
    keep_from_llvm_inliner(function)
    # A loop can also come by a buffer that it is not given: a global, or one kept in memory.
    buffers = [value for value in dict.fromkeys([*loop.initial, *used]) if is_buffer(value)]
    buffers += [value for op in walk(loop.op) for value in op.results if is_buffer(value) and root_of(value) == value]
    if is_transparent(loop.op, may_fail=True):
        function.attributes["arg_attrs"] = ir.ArrayAttr.get([_marks(value, buffers, used) for value in parameters])
    lower, upper, *arguments = body_of(function).arguments
    mapping: ValueMap = dict(zip(inputs, arguments[len(loop.initial) :], strict=True))
    with ir.InsertionPoint(body_of(function)):
        for op in repeated:
            clone(op, mapping)
        copy = clone(loop.op, mapping)
        for position, value in enumerate([lower, upper, mapping[loop.step], *arguments[: len(loop.initial)]]):
            copy.operands[position] = value
        build.op("func.return", list(copy.results))
    return function, inputs


def _views_a_pointer(op: ir.Operation) -> bool:
    return len(op.results) == 1 and is_buffer(op.result) and not has_extent(op.result)


def passed_for(value: ir.Value) -> ir.Value:
    """The input through which the function gets a value: for a view of a pointer, that pointer."""
    return root_of(value).owner.operands[0] if is_buffer(value) and not has_extent(value) else value


def _marks(value: ir.Value, buffers: list[ir.Value], used: list[ir.Value]) -> ir.Attribute:
    own = [each for each in buffers if passed_for(each) == value]
    is_distinct = not any(other not in own and may_alias(each, other) for each in own for other in buffers)
    is_only_viewed = is_buffer(value) or value not in used
    promises = {"llvm.noalias": ir.UnitAttr.get()} if own and is_distinct and is_only_viewed else {}
    known = promises_of(value)
    return ir.DictAttr.get(promises | ({marks.IS_SHADOW: known[marks.IS_SHADOW]} if marks.IS_SHADOW in known else {}))
