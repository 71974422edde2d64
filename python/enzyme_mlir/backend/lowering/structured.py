"""`linalg` ops, as the back end sees them: a loop for each dimension, and a map from the loops into each operand."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.backend.failures import require
from enzyme_mlir.ir import build
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.traversal import body_of, find

MISMATCH = "the arrays that meet in this op have shapes that do not agree"
"""The message of a failed test of a `linalg` op's shapes."""


def generalise(module: ir.Operation) -> None:
    """Leave `linalg.generic` as the only structured op, with its shapes checked where they are dynamic."""
    run_passes(module, "convert-elementwise-to-linalg,convert-tensor-to-linalg,linalg-generalize-named-ops")
    for op in generics(module):
        with ir.InsertionPoint(op), op.location:
            _require_shapes(op)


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


def _require_shapes(op: ir.Operation) -> None:
    """Assert of dynamic shapes what MLIR's verifier asks of static ones.

    The op would otherwise run past an array's end.
    """
    first: dict[int, tuple[ir.Value, int]] = {}
    computed = []
    for operand, loops, indexing in zip(op.operands, loops_of(op), op.attributes["indexing_maps"], strict=True):
        for axis, loop in enumerate(loops):
            if loop is None:
                computed.append((operand, axis, indexing.value))
                continue
            other, other_axis = first.setdefault(loop, (operand, axis))
            is_known = not (operand.type.is_dynamic_dim(axis) or other.type.is_dynamic_dim(other_axis))
            if not is_known and (other, other_axis) != (operand, axis):
                agree = build.compare("eq", build.size(operand, axis), build.size(other, other_axis))
                require(agree, "argument", MISMATCH)
    arrays = [operand.type for operand in op.operands if isinstance(operand.type, ir.ShapedType)]
    if computed and not all(type_.has_static_shape for type_ in arrays):
        extents = [build.size(*first[loop]) for loop in sorted(first)]
        for operand, axis, indexing in computed:
            require(_reaches_within(indexing, axis, extents, build.size(operand, axis)), "argument", MISMATCH)


def _reaches_within(indexing: ir.AffineMap, axis: int, extents: list[ir.Value], size: ir.Value) -> ir.Value:
    """Whether an index such as a convolution's `i + k` is below `size` in the first and last iteration, if any."""
    corners = [build.index(0)] * len(extents), [build.integer("subi", extent, 1) for extent in extents]
    first, last = (build.compare("ult", build.affine_index(indexing, axis, at), size) for at in corners)
    holds = build.integer("andi", first, last)
    for extent in extents:
        holds = build.integer("ori", holds, build.compare("eq", extent, 0))
    return holds
