"""From an access in a raised function back to the pointer that it starts from."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.memrefs import is_view
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.traversal import defining_op
from enzyme_mlir.raising.memory.byte_types import access_type
from enzyme_mlir.raising.memory.copies import INTRINSICS


def pointer_behind(reference: ir.Value) -> ir.Value | None:
    """The pointer itself, or the one that a memref is a view of. None for a true memref."""
    while (op := defining_op(reference)) is not None and op.name == "memref.reinterpret_cast":
        reference = op.operands[0]
    if op is not None and is_view(op):
        return op.operands[0]
    return reference if llvm.is_pointer(reference.type) else None


def is_declared_floats(pointer: ir.Value) -> bool:
    """Whether it is loaded from a `double *` or a `float *`."""
    op = defining_op(pointer)
    return op is not None and op.name == "llvm.load" and access_type(op) in ("p1 double", "p1 float")


def bytes_touched(op: ir.Operation, reference: ir.Value) -> tuple[ir.Value, ir.Value, ir.Value]:
    """Build a pointer, and the offsets from it of the first byte that `op` touches and of the one after the last."""
    pointer = pointer_behind(reference)
    if isinstance(reference.type, ir.MemRefType):
        size = size_of(reference.type.element_type)
        start, stop = (build.integer("muli", index, size) for index in _cells_touched(op, reference))
        return pointer, start, stop
    if op.name in INTRINSICS:
        return pointer, build.index(0), build.cast_index(op.operands[2], ir.IndexType.get())
    return pointer, build.index(0), build.index(size_of(llvm.moved_by(op).type) if op.name in llvm.ACCESSES else 1)


def _cells_touched(op: ir.Operation, buffer: ir.Value) -> tuple[ir.Value, ir.Value]:
    if op.name in ("memref.load", "memref.store", "memref.atomic_rmw") and buffer.type.rank == 1:
        return op.operands[-1], build.integer("addi", op.operands[-1], 1)
    start, sizes, strides = build.layout_of(buffer)
    stop = build.integer("addi", start, 1)
    for size, stride in zip(sizes, strides, strict=True):
        stop = build.integer("addi", stop, build.integer("muli", build.integer("subi", size, 1), stride))
    return start, stop
