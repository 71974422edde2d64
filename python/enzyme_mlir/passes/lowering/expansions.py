"""Stock spellings of the dialect's small ops. Each is built at the insertion point, and gives the op's results."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.support.errors import CompilationError
from enzyme_mlir.tape import binomial
from enzyme_mlir.tape.blanks import blank


def lower_fill_zero(op: ir.Operation) -> list[ir.Value]:
    [buffer] = op.operands
    if not isinstance(buffer.type, ir.MemRefType):
        raise CompilationError(op.location, f"cannot clear a {buffer.type}", hint="cast it to a ranked memref first")
    zero = blank(buffer.type.element_type)
    with build.each_cell(buffer) as indices:
        build.store(zero, buffer, indices)
    return []


def lower_binomial_progress(op: ir.Operation) -> list[ir.Value]:
    type_ = op.result.type
    if not isinstance(type_, ir.RankedTensorType):
        return [_progress(*op.operands)]
    result = build.op("tensor.generate", build.dynamic_sizes(op.operands[0]), [type_], 1)
    with ir.InsertionPoint(body := build.add_block(result, [ir.IndexType.get()] * type_.rank)):
        cells = [build.extract(each, body.arguments) for each in op.operands]
        build.op("tensor.yield", [_progress(*cells)])
    return [result.result]


def _progress(steps: ir.Value, checkpoints: ir.Value) -> ir.Value:
    wide = [build.cast_index(each, ir.IndexType.get()) for each in (steps, checkpoints)]
    return build.cast_index(binomial.progress(*wide), steps.type)
