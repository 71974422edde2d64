"""Questions about memrefs: their layouts, and whether one is a view of a pointer."""

from __future__ import annotations

import math

from mlir import ir

from enzyme_mlir.ir import llvm

VIEW = "builtin.unrealized_conversion_cast"
"""The op that makes a memref of a pointer. It has other uses too, so test an op with `is_view`."""


def is_contiguous(type_: ir.MemRefType) -> bool:
    """It has the default layout: row by row, with no gaps and no offset."""
    return type_.layout == ir.AffineMapAttr.get(ir.AffineMap.get_identity(type_.rank))


def is_strided(type_: ir.MemRefType) -> bool:
    """An offset and a stride for each axis describe its layout."""
    return is_contiguous(type_) or isinstance(type_.layout, ir.StridedLayoutAttr)


def has_unit_stride(type_: ir.MemRefType) -> bool:
    """Whether cells that are adjacent along the last axis are adjacent in memory."""
    layout = type_.layout
    return type_.rank > 0 and (
        is_contiguous(type_) or (isinstance(layout, ir.StridedLayoutAttr) and layout.strides[-1] == 1)
    )


def keeps_cells_apart(type_: ir.MemRefType) -> bool:
    """Whether the layout shows that different indices name different cells: each stride steps over the smaller ones."""
    if not isinstance(type_.layout, ir.StridedLayoutAttr):
        return is_contiguous(type_)
    reach = 1.0
    for stride, extent in sorted(zip(type_.layout.strides, type_.shape, strict=True)):
        if stride < reach:  # As is a dynamic one.
            return False
        reach += math.inf if type_.is_dynamic_size(extent) else stride * max(extent - 1, 0)
    return True


def is_buffer(value: ir.Value) -> bool:
    """Whether the value is a memref, ranked or not."""
    return isinstance(value.type, ir.MemRefType | ir.UnrankedMemRefType)


def is_view(op: ir.Operation) -> bool:
    """Whether the op is the cast that makes a memref of an `!llvm.ptr`."""
    return op.name == VIEW and len(op.operands) == len(op.results) == 1 and llvm.is_pointer(op.operands[0].type)
