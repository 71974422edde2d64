"""Keeping the derivative finite where a program computes a NaN or an infinity, and then gets rid of it.

    y = np.where(x > 0, np.log(x), 0)
    y = a / k;  y[0] = 0
    y = 1 / (1 + np.exp(-x))

The adjoint of such a number is zero, and reverse mode would multiply that by an infinite slope. So the ops behind it
are marked as having *strong zeros*, from the first that could leave the finite numbers. A mark costs a select, so each
construct doubts only what it is commonly used against.
"""

from __future__ import annotations

from enum import IntEnum, auto
from typing import Any

from mlir import ir

from enzyme_mlir.frontend.python.values.emitter import emitter
from enzyme_mlir.frontend.python.values.scalars import Scalar, emit
from enzyme_mlir.ir import marks
from enzyme_mlir.ir.traversal import defining_block, defining_op, terminator_of

_GROWING = ("math.exp", "math.exp2", "math.expm1", "math.sinh", "math.cosh", "complex.exp")
_BOUNDED = ("math.absf", "math.copysign", "math.sin", "math.cos", "math.tanh", "math.atan", "math.erf", "math.erfc")
_SINGULAR = ("func.call", "complex.div", "complex.log", "complex.pow", "complex.sqrt")


class Doubt(IntEnum):
    """What may not be finite. Each includes those before it."""

    EXPONENTIALS = auto()
    POLES = auto()
    """And any function outside its domain."""
    DATA = auto()
    """Any array, since NaNs stand for what is missing."""


def guarded(number: Any, doubt: Doubt = Doubt.DATA) -> Any:
    """The same number. It is about to be used in a way that may get rid of a NaN or an infinity."""
    if isinstance(number, Scalar) and number.dtype.kind in "fc":
        _mark(number.value, doubt)
    return number


def quotient(x: Scalar, y: Scalar) -> Scalar:
    """`x / y`. If `y` overflows then so does its tangent, which forward mode must not divide by it."""
    result = emit("arith.divf", x, y)
    if _mark(y.value, Doubt.EXPONENTIALS):
        marks.MAY_VANISH.put(result.value.owner.operation)
    return result


def guard_overwritten(buffer: ir.Value) -> None:
    """Some of its cells are about to be replaced."""
    if buffer in emitter().computed:
        _mark(emitter().computed[buffer], Doubt.POLES)


def _mark(value: ir.Value, doubt: Doubt) -> bool:
    """Whether it may not be finite. Sums are not followed, since marks would cost a matrix product its speed."""
    if not isinstance(value.type, ir.FloatType | ir.ComplexType):
        return False
    known, op = emitter().doubted, defining_op(value)
    if op is None or op.name in ("scf.for", "scf.while"):
        return doubt is Doubt.DATA
    if (value, doubt) not in known:
        known[value, doubt] = False
        inherited = [_mark(each, doubt) for each in _sources(op)]
        known[value, doubt] = is_doubted = any(inherited) or _is_origin(op, doubt)
        if is_doubted and op.name != "memref.load" and not op.regions:
            marks.STRONG_ZERO.put(op)
    return known[value, doubt]


def _sources(op: ir.Operation) -> list[ir.Value]:
    if op.name == "memref.load":
        return [emitter().computed[op.operands[0]]] if op.operands[0] in emitter().computed else []
    blocks = [block for region in op.regions for block in region.blocks]
    return [*op.operands, *(each for block in blocks for each in terminator_of(block).operands)]


def _is_origin(op: ir.Operation, doubt: Doubt) -> bool:
    if op.name in _GROWING or doubt is Doubt.EXPONENTIALS:
        return op.name in _GROWING
    if op.name == "memref.load":
        return doubt is Doubt.DATA
    if op.name == "arith.divf":  # A divisor that is the same for all cells spoils those that are kept too.
        return defining_block(op.operands[1]) == op.block
    return op.name in _SINGULAR or (op.name.startswith("math.") and op.name not in _BOUNDED)
