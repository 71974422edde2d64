"""Assertions against two things for which the processor would kill the process: bad divisions and deep recursion."""

from __future__ import annotations

import math

from mlir import ir

from enzyme_mlir.backend.failures import require
from enzyme_mlir.ir import build
from enzyme_mlir.ir.callgraph import closing_cycles
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import body_of, constant_of, find, ops_in

_SIGNED = (
    *("arith.divsi", "arith.remsi", "arith.ceildivsi", "arith.floordivsi"),
    *("index.divs", "index.rems", "index.ceildivs", "index.floordivs"),
)
_UNSIGNED = ("arith.divui", "arith.remui", "arith.ceildivui", "index.divu", "index.remu", "index.ceildivu")


def guard_divisions(module: ir.Operation) -> None:
    """Assert before each integer division that it is defined."""
    for op in find(module, *_SIGNED, *_UNSIGNED):
        dividend, divisor = op.operands
        if constant_of(divisor) not in (None, 0, -1):
            continue
        with ir.InsertionPoint(op), op.location:
            is_defined = build.compare("ne", divisor, 0)
            if op.name in _SIGNED:
                element = divisor.type.element_type if isinstance(divisor.type, ir.VectorType) else divisor.type
                width = 64 if isinstance(element, ir.IndexType) else element.width
                least = build.integer("shli", build.constant(divisor.type, 1), width - 1)
                fits = build.integer("ori", build.compare("ne", divisor, -1), build.compare("ne", dividend, least))
                is_defined = build.integer("andi", is_defined, fits)
            require(_in_every_lane(is_defined), "assertion", "this integer division is by zero, or overflows")


def _in_every_lane(condition: ir.Value) -> ir.Value:
    type_ = condition.type
    if not isinstance(type_, ir.VectorType):
        return condition
    flat = build.value(
        "vector.shape_cast", [condition], ir.VectorType.get([math.prod(type_.shape)], type_.element_type)
    )
    return build.value("vector.reduction", [flat], type_.element_type, kind=ir.Attribute.parse("#vector.kind<and>"))


def guard_recursion(module: ir.Operation) -> None:
    """Assert that the stack has room, in one function of every cycle of calls."""
    symbols = Symbols(module)
    for function in closing_cycles(op for op in ops_in(body_of(module)) if op.name == "func.func"):
        with ir.InsertionPoint.at_block_begin(body_of(function)), function.location:
            (has_room,) = symbols.call("enzyme.stack_has_room", [], [ir.IntegerType.get_signless(1)])
            require(has_room, "assertion", "this recursion is too deep for the thread's stack")
