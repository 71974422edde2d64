"""What a memref type says of where its cells are."""

from __future__ import annotations

from mlir import ir


def is_contiguous(type_: ir.MemRefType) -> bool:
    """It has the default layout: row by row, with no gaps and no offset."""
    return type_.layout == ir.AffineMapAttr.get(ir.AffineMap.get_identity(type_.rank))


def is_strided(type_: ir.MemRefType) -> bool:
    return is_contiguous(type_) or isinstance(type_.layout, ir.StridedLayoutAttr)
