"""A `vector.extract` may call its scalar a `vector<1xT>`. MLIR accepts that, and aborts on folding it."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import attributes_of, replace
from enzyme_mlir.ir.traversal import find


def legalise_single_lanes(module: ir.Operation) -> None:
    """Have each such op extract a scalar, and broadcast that."""
    for op in find(module, "vector.extract"):
        source, type_ = op.operands[0].type, op.result.type
        if isinstance(type_, ir.VectorType) and len(op.attributes["static_position"]) == source.rank:
            with ir.InsertionPoint(op), op.location:
                lane = build.value(op.name, list(op.operands), source.element_type, **attributes_of(op))
                replace(op, [build.value("vector.broadcast", [lane], type_)])
