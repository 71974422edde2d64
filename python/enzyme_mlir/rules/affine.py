"""The `affine` dialect. Its loops are in `loops`."""

from __future__ import annotations

from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.interfaces.facts import Cell
from enzyme_mlir.interfaces.registry import covered, inactive, register, terminators
from enzyme_mlir.ir import build
from enzyme_mlir.rules.families.branches import branches
from enzyme_mlir.rules.families.cells import Cells

_INDEX_ARITHMETIC = ("affine.apply", "affine.min", "affine.max", "affine.linearize_index", "affine.delinearize_index")

branches("affine.if")
terminators("affine.yield")
covered("as `scf.parallel`", "affine.parallel")
inactive(*_INDEX_ARITHMETIC, "affine.prefetch")
# A stored index would no longer count as a dimension or a symbol.
register(*_INDEX_ARITHMETIC, cost=0)


class _AffineCells(Cells):
    def cell(self, op: ir.Operation, indices: Sequence[ir.Value]) -> Cell:
        return Cell(indices, op.attributes["map"].value)

    def plain_indices(self, op: ir.Operation, indices: Sequence[ir.Value]) -> Sequence[ir.Value]:
        return build.apply_each(op.attributes["map"].value, indices)


_AffineCells("affine.load", "affine.store")
