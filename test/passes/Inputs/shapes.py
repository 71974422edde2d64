"""A dialect of two ops, with one good lowering and one that goes in a circle."""

from mlir import ir
from mlir.dialects import arith

from enzyme_mlir import extend

SIGNATURE = "{ %in = irdl.any  %out = irdl.any  irdl.operands(x: %in)  irdl.results(y: %out) }"
extend.add_dialect(f"irdl.dialect @shapes {{ irdl.operation @square {SIGNATURE} irdl.operation @circle {SIGNATURE} }}")


@extend.lowers("shapes.square")
def lower_square(op, symbols):
    return arith.mulf(op.operands[0], op.operands[0])


@extend.lowers("shapes.circle")
def lower_circle(op, symbols):
    return ir.Operation.create(op.name, [op.result.type], list(op.operands)).result
