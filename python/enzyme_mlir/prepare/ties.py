"""Keeps the operands of a maximum or minimum in order, since that decides who gets the derivative at a tie.

To MLIR these ops commute: `canonicalize` moves a constant to the right, and `cse` merges max(x, y) with max(y, x).
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from mlir import ir

from enzyme_mlir.support import build
from enzyme_mlir.support.cloning import replace
from enzyme_mlir.support.traversal import find

_CHOICES = ("arith.maximumf", "arith.minimumf", "arith.maxnumf", "arith.minnumf")
_CAST, _VEIL = "builtin.unrealized_conversion_cast", "enzyme.veil"


@contextmanager
def keeping_ties(function: ir.Operation) -> Iterator[None]:
    """Meanwhile each first operand hides behind a cast, which has no effects, and with two inputs never folds."""
    for op in find(function, *_CHOICES):
        first = op.operands[0]
        with ir.InsertionPoint(op), op.location:
            op.operands[0] = build.value(_CAST, [first, first], first.type, **{_VEIL: ir.UnitAttr.get()})
    yield
    for op in find(function, _CAST):
        if _VEIL in op.attributes:
            replace(op, [op.operands[0]])
