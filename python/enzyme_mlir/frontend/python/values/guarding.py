"""Keeping the derivative finite where a program throws away a NaN or an infinity that it has computed.

    y = np.where(x > 0, np.log(x), 0)
    y = a / k;  y[0] = 0

The adjoint of a cell that was thrown away is zero, and reverse mode would multiply that by an infinite slope. So the
ops behind such a number are marked as having *strong zeros*, from the first that could leave the finite numbers.
"""

from __future__ import annotations

from typing import Any

from mlir import ir

from enzyme_mlir.frontend.python.values.emitter import emitter
from enzyme_mlir.frontend.python.values.scalars import Scalar
from enzyme_mlir.ir import marks
from enzyme_mlir.ir.traversal import defining_block, defining_op, terminator_of

_BOUNDED = ("math.absf", "math.copysign", "math.sin", "math.cos", "math.tanh", "math.atan", "math.erf", "math.erfc")
_SINGULAR = ("func.call", "complex.div", "complex.exp", "complex.log", "complex.pow", "complex.sqrt")


def guarded(number: Any) -> Any:
    """A number that a condition may throw away. Missing data is left out that way too, so any array may hold
    NaNs."""
    if isinstance(number, Scalar) and number.dtype.kind in "fc":
        _mark(number.value, doubts_data=True)
    return number


def guard_overwritten(buffer: ir.Value) -> None:
    """Some of its cells are about to be replaced."""
    if buffer in emitter().computed:
        _mark(emitter().computed[buffer], doubts_data=False)


def _mark(value: ir.Value, *, doubts_data: bool) -> bool:
    """Whether it may not be finite. Sums are not followed, since marks would cost a matrix product its speed."""
    known, op = emitter().doubted, defining_op(value)
    if op is None or not isinstance(value.type, ir.FloatType | ir.ComplexType) or op.name == "scf.for":
        return doubts_data and isinstance(value.type, ir.FloatType | ir.ComplexType)
    if (value, doubts_data) not in known:
        known[value, doubts_data] = False
        doubts = [_mark(each, doubts_data=doubts_data) for each in _sources(op)]
        is_load = op.name == "memref.load"
        known[value, doubts_data] = is_doubted = any(doubts) or (doubts_data if is_load else _is_singular(op))
        if is_doubted and not is_load and not op.regions:
            marks.STRONG_ZERO.put(op)
    return known[value, doubts_data]


def _sources(op: ir.Operation) -> list[ir.Value]:
    if op.name == "memref.load":
        return [emitter().computed[op.operands[0]]] if op.operands[0] in emitter().computed else []
    return [*op.operands, *(each for region in op.regions for each in terminator_of(region.blocks[0]).operands)]


def _is_singular(op: ir.Operation) -> bool:
    if op.name == "arith.divf":  # A divisor that is the same for all cells spoils those that are kept too.
        return defining_block(op.operands[1]) == op.block
    return op.name in _SINGULAR or (op.name.startswith("math.") and op.name not in _BOUNDED)
