"""Which part of an array an op in a loop reads: a cell, a slice or the lanes of a vector."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.analysis.dependence import Footprint, Interval, Iterations
from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.ir.traversal import defining_op
from enzyme_mlir.ir.views import SELECTIONS
from enzyme_mlir.rules.parallel.slices import Number, Slice
from enzyme_mlir.rules.vector.accesses import WRITE_OF, Access


def footprint_of(op: ir.Operation, array: ir.Value, loop: Iterations) -> Footprint | None:
    """What an op reads of its operand `array`, as a part of an array from outside the loop. None if we cannot tell."""
    if loop.defines(array):
        return _of_view(array, loop)
    if op.name == "tensor.extract":
        return Footprint.at(op, array, [*map(Polynomial.of, list(op.operands)[1:])])
    if op.name == "tensor.extract_slice":
        return _of_slice(op)
    if op.name in WRITE_OF and isinstance(array.type.element_type, ir.FloatType):
        return _of_vector(Access(op))
    return None


def _of_view(view: ir.Value, loop: Iterations) -> Footprint | None:
    while (op := defining_op(view)) is not None and op.name in SELECTIONS:
        view = op.operands[0]
        if not loop.defines(view):
            return _of_slice(op) if op.name == "memref.subview" else None
    return None


def _of_slice(op: ir.Operation) -> Footprint:
    part = Slice(op)
    return Footprint(op, op.operands[0], [*map(_interval, part.offsets, part.sizes, part.strides)])


def _of_vector(access: Access) -> Footprint | None:
    if access.is_indexed or access.type.scalable:
        return None
    lanes = dict(zip(access.axes, access.type.shape, strict=True))
    axes = [_interval(index, lanes.get(axis, 1), 1) for axis, index in enumerate(access.indices)]
    return Footprint(access.op, access.array, axes)


def _interval(offset: Number, size: Number, stride: Number) -> Interval | None:
    if not isinstance(stride, int):
        return None
    start = Polynomial.of(offset)
    end = start + (Polynomial.of(size) - 1) * stride
    return (start, end) if stride >= 0 else (end, start)
