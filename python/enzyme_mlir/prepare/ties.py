"""Keeps the operands of a maximum or minimum in order, since that decides who gets the derivative at a tie.

To MLIR these ops commute: `canonicalize` moves a constant to the right, and `cse` merges max(x, y) with max(y, x).
"""

from __future__ import annotations

from contextlib import AbstractContextManager

from mlir import ir

from enzyme_mlir.ir import marks
from enzyme_mlir.ir.passes.hidden_operands import first_operands_hidden
from enzyme_mlir.ir.traversal import defining_op, find

_CHOICES = ("arith.maximumf", "arith.minimumf", "arith.maxnumf", "arith.minnumf")


def keeping_ties(root: ir.Operation, *, against_constants_only: bool = False) -> AbstractContextManager[None]:
    """A pass that merely folds on its way moves nothing but a constant, and may need to see the other operands."""
    choices = [op for op in find(root, *_CHOICES) if not against_constants_only or _is_constant(op.operands[0])]
    return first_operands_hidden(root, choices, marks.HIDDEN_TIE)


def _is_constant(value: ir.Value) -> bool:
    op = defining_op(value)
    return op is not None and op.name == "arith.constant"
