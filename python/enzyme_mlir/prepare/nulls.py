"""Each use of a null or poison reference gets one of its own.

Alias analysis unifies references that may be equal. One null, shared by all, would unify all that may be null.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.interfaces.values import is_reference
from enzyme_mlir.ir.traversal import find


def separate_nulls(function: ir.Operation) -> None:
    for op in find(function, "llvm.mlir.zero", "llvm.mlir.undef", "llvm.mlir.poison", "ub.poison"):
        uses = [(use.owner, use.operand_number) for use in op.result.uses] if is_reference(op.result.type) else []
        for user, number in uses[1:]:
            user.operands[number] = op.clone(ir.InsertionPoint(op)).result
