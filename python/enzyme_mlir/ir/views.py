"""Which ops make views: their first result refers to the cells of their first operand, and nothing is copied.

The rules register their models from these lists. The lists are here, and not in the registry, because a function that
is only compiled never loads the rules.
"""

from __future__ import annotations

from collections.abc import Container

from mlir import ir

from enzyme_mlir.ir.traversal import defining_op

SELECTIONS = ("memref.cast", "memref.collapse_shape", "memref.expand_shape", "memref.subview", "memref.transpose")
"""These only choose and renumber the cells of their operand."""
REINTERPRETATIONS = ("memref.reinterpret_cast", "memref.view")
"""These lay out the memory anew, and may reach cells that their operand does not show."""
PLAIN_VIEWS = (*SELECTIONS, *REINTERPRETATIONS, "memref.assume_alignment")
"""The views that the optimisations look through."""
CONVERSIONS = ("memref.extract_strided_metadata", "memref.memory_space_cast", "vector.type_cast")
"""These give the same memory as another kind of memref."""
MEMREF_VIEWS = (*PLAIN_VIEWS, *CONVERSIONS, "memref.reshape")
"""Every stock op that makes a view of a memref."""

TENSOR_SELECTIONS = ("tensor.cast", "tensor.collapse_shape", "tensor.expand_shape", "tensor.extract_slice")
"""As `SELECTIONS`, for tensors."""
TENSOR_VIEWS = (*TENSOR_SELECTIONS, "tensor.reshape")
"""Bufferization turns these into views."""


def root_of(value: ir.Value, through: Container[str] = PLAIN_VIEWS) -> ir.Value:
    """The value at the start of a chain of such views."""
    while (op := defining_op(value)) is not None and op.name in through and len(op.operands):
        value = op.operands[0]
    return value
