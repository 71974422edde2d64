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
        return tuple(_with_offset(formula, indices) for formula in op.attributes["map"].value.results)

    def plain_indices(self, op: ir.Operation, indices: Sequence[ir.Value]) -> Sequence[ir.Value]:
        return build.apply_each(op.attributes["map"].value, indices)


def _with_offset(formula: ir.AffineExpr, indices: Sequence[ir.Value]) -> tuple[ir.Value, int] | None:
    offset = 0
    if isinstance(formula, ir.AffineAddExpr) and isinstance(formula.rhs, ir.AffineConstantExpr):
        formula, offset = formula.lhs, formula.rhs.value
    return (indices[formula.position], offset) if isinstance(formula, ir.AffineDimExpr) else None


_AffineCells("affine.load", "affine.store")
