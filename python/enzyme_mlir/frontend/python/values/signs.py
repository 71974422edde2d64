"""What the ops behind a float show of its sign, which spares a loop the tests that Python makes.

1 / math.sqrt(dx * dx + dy * dy + 0.01)         cannot raise
"""

from __future__ import annotations

from typing import Any

from mlir import ir

from enzyme_mlir.frontend.python.values.scalars import Scalar
from enzyme_mlir.ir.traversal import constant_of, defining_op

_DEEPEST = 8


def is_negative(number: Any) -> Any:
    """`number < 0`, or False if it cannot be."""
    return False if _is_float(number) and _least(number.value) >= 0 else number < 0


def is_nonzero(number: Any) -> Any:
    """`number != 0`, or True if it must be. A square root is tested by its operand, so that only the test is needed."""
    if not _is_float(number):
        return number != 0
    if (op := defining_op(number.value)) is not None and op.name == "math.sqrt":
        return is_nonzero(Scalar(op.operands[0], number.dtype))
    return _least(number.value) > 0 or number != 0


def _is_float(number: Any) -> bool:
    return isinstance(number, Scalar) and number.dtype.kind == "f"


def _least(value: ir.Value, depth: int = _DEEPEST) -> int:
    """The least sign that it can have, unless it is a NaN. A product of positive numbers may underflow."""
    if (known := constant_of(value)) is not None:
        return -1 if known < 0 else int(known > 0)
    if (op := defining_op(value)) is None or not depth:
        return -1
    if op.name in ("math.absf", "math.exp") or (op.name == "arith.mulf" and op.operands[0] == op.operands[1]):
        return 0
    if op.name not in ("math.sqrt", "arith.addf", "arith.mulf"):
        return -1
    signs = [_least(operand, depth - 1) for operand in op.operands]
    if op.name == "math.sqrt":
        return max(signs[0], 0)
    return -1 if min(signs) < 0 else max(signs) if op.name == "arith.addf" else 0
