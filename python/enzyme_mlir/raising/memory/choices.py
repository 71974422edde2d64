"""A load from a choice of addresses becomes a choice of loads. `std::max` returns a reference, and so leaves these:

    %a = load %p;  %b = load %q                 %a = load %p;  %b = load %q
    %r = select %less, %q, %p          ->       %v = select %less, %b, %a
    %v = load %r

The two arrays then stay apart for the analyses, so one may be constant and the other active. Their loop can vectorise.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.ir import build, llvm, queries
from enzyme_mlir.ir.cloning import ValueMap, clone_with, replace
from enzyme_mlir.ir.traversal import blocks_in, defining_op, find, has_uses, ops_in

_DEEPEST = 3
"""Each level of choices may double the number of loads."""


def choose_values(function: ir.Operation) -> None:
    """Rewrite the loads of floats in a function that is still a control-flow graph."""
    for block in blocks_in(function):
        loaded: ValueMap = {}
        for op in ops_in(block):
            if op.name == "llvm.load" and llvm.is_plain(op):
                pointer, value = op.operands[0], op.result
                if isinstance(value.type, ir.FloatType) and _choice_of(pointer) is not None:
                    with ir.InsertionPoint(op), op.location:
                        value = _value_at(pointer, op, loaded, _DEEPEST)
                    replace(op, [value])
                loaded[pointer] = value
            elif loaded and not queries.has_no_effects(op):
                loaded.clear()
    for choice in reversed(find(function, "arith.select")):  # Even unused, it would tie its addresses together.
        if not has_uses(choice.result):
            choice.erase()


def _choice_of(pointer: ir.Value) -> ir.Operation | None:
    op = defining_op(pointer)
    return op if op is not None and op.name == "arith.select" else None


def _value_at(pointer: ir.Value, load: ir.Operation, loaded: ValueMap, depth: int) -> ir.Value:
    """Build what `load` would find at `pointer`. `loaded` has the values that are known to be in memory."""

    def is_known(address: ir.Value) -> bool:
        return address in loaded and loaded[address].type == load.result.type

    if is_known(pointer):
        return loaded[pointer]
    if (choice := _choice_of(pointer)) is None or not depth:
        return clone_with(load, lambda _: pointer).result
    condition, first, second = choice.operands
    if is_known(first) and is_known(second):
        return build.select(condition, loaded[first], loaded[second])
    return build.branch(
        condition,
        [load.result.type],
        lambda: [_value_at(first, load, loaded, depth - 1)],
        lambda: [_value_at(second, load, loaded, depth - 1)],
    )[0]
