"""Hiding an operand from MLIR's passes for a while, so that they cannot fold or reorder it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from mlir import ir

from enzyme_mlir.ir.marks import Mark
from enzyme_mlir.ir.traversal import find

_CAST = "builtin.unrealized_conversion_cast"


@contextmanager
def first_operands_hidden(root: ir.Operation, ops: Sequence[ir.Operation], mark: Mark) -> Iterator[None]:
    """Pass the first operand of each op through a cast that bears `mark`. A cast with two inputs never folds."""
    for op in ops:
        first, attributes = op.operands[0], {mark: ir.UnitAttr.get(op.context)}
        place = {"loc": op.location, "ip": ir.InsertionPoint(op)}
        op.operands[0] = ir.Operation.create(_CAST, [first.type], [first, first], attributes, **place).result
    yield
    if ops:
        reveal_operands(root, mark)


def reveal_operands(root: ir.Operation, mark: Mark) -> None:
    """Take those casts out again. A copy that was made in the meantime needs this."""
    for cast in find(root, _CAST):
        if mark.is_on(cast):
            cast.result.replace_all_uses_with(cast.operands[0])
            cast.erase()
