"""Memory ops of the dialect as plainer ones. Each is built at the insertion point, and gives the op's results."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.dialect import ops
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import attributes_of


def without_extents(op: ir.Operation) -> list[ir.Value]:
    """`enzyme.load` or `enzyme.store` as the op of `memref`."""
    operands = list(op.operands)
    position = int(op.name == "enzyme.store")
    kept = operands[: position + 1 + operands[position].type.rank]
    return list(build.op(op.name.replace("enzyme", "memref"), kept, build.types_of(op.results)).results)


def without_map(op: ir.Operation) -> list[ir.Value]:
    """`enzyme.affine_atomic_rmw` as `enzyme.atomic_rmw`."""
    operand, buffer, *inputs = op.operands
    attributes = attributes_of(op)
    indices = build.apply_each(attributes.pop("map").value, inputs)
    return list(ops.create("enzyme.atomic_rmw", [operand, buffer, *indices], [operand.type], attributes).results)
