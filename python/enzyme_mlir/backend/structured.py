"""`linalg` ops, as the back end sees them: a loop for each dimension, and a map from the loops into each operand."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.backend.failures import require
from enzyme_mlir.support import build
from enzyme_mlir.support.pipelines import run_passes
from enzyme_mlir.support.traversal import body_of, find


def generalise(module: ir.Operation) -> None:
    """Leave `linalg.generic` as the only structured op, with its shapes checked where they are dynamic."""
    run_passes(module, "convert-elementwise-to-linalg,convert-tensor-to-linalg,linalg-generalize-named-ops")
    for op in generics(module):
        with ir.InsertionPoint(op), op.location:
            _require_equal_extents(op)


def generics(module: ir.Operation) -> list[ir.Operation]:
    return find(module, "linalg.generic")


def loops_of(op: ir.Operation) -> list[list[int | None]]:
    """For each axis of each operand, the loop that runs along it, or None if its index is not just a counter."""
    return [
        [index.position if isinstance(index, ir.AffineDimExpr) else None for index in each.value.results]
        for each in op.attributes["indexing_maps"]
    ]


def inputs_of(op: ir.Operation) -> list[ir.Value]:
    return list(op.operands)[: op.attributes["operandSegmentSizes"][0]]


def only_moves_data(op: ir.Operation) -> bool:
    return len(body_of(op).operations) == 1


def _require_equal_extents(op: ir.Operation) -> None:
    """Arrays of the wrong shapes would otherwise be read, or written, past their ends."""
    first: dict[int, tuple[ir.Value, int]] = {}
    for operand, loops in zip(op.operands, loops_of(op), strict=True):
        for axis, loop in enumerate(loops):
            if loop is None:
                continue
            other, other_axis = first.setdefault(loop, (operand, axis))
            is_known = not (operand.type.is_dynamic_dim(axis) or other.type.is_dynamic_dim(other_axis))
            if not is_known and (other, other_axis) != (operand, axis):
                agree = build.compare("eq", build.size(operand, axis), build.size(other, other_axis))
                require(agree, "argument", "the arrays that meet in this op have shapes that do not agree")
