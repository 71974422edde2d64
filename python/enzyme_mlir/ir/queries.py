"""What MLIR knows of an op's effects and promises, and the one edit of an op that its bindings lack."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.ir.traversal import body_of, constant_of, has_uses, ops_in
from enzyme_mlir.native import mlir_library
from enzyme_mlir.native.mlir_library import pointer_of
from enzyme_mlir.native.mlir_library import set_operands as set_operands

MARKERS = ("enzyme.ignore_derivatives", "enzyme.refuse_derivatives", "enzyme.with_slope")
"""Ops that give their first operand, with another derivative. IRDL cannot tell MLIR that they have no effects."""

# MLIR calls these pure, but they trap on a divisor of zero.
_MISLABELLED_DIVISIONS = (
    "arith.remsi",
    "arith.remui",
    "arith.floordivsi",
    "llvm.sdiv",
    "llvm.udiv",
    "llvm.srem",
    "llvm.urem",
)


def has_no_effects(op: ir.Operation) -> bool:
    """Neither the op nor anything in it touches memory. It may still trap, as a division does."""
    if mlir_library.is_memory_effect_free(pointer_of(op)) or op.name in MARKERS:
        return True
    if op.name != "linalg.generic" or any(isinstance(each.type, ir.MemRefType) for each in op.operands):
        return False
    return all(map(has_no_effects, ops_in(body_of(op))))  # Its body may hold markers.


def is_pure(op: ir.Operation) -> bool:
    """The op has no effects and may run where the program would not have run it."""
    if op.name in _MISLABELLED_DIVISIONS:
        return constant_of(op.operands[1]) not in (None, 0, -1)
    if op.name == "gpu.shuffle":  # Its result depends on which other threads run it.
        return False
    return mlir_library.is_pure(pointer_of(op)) or op.name in MARKERS


def is_dead(op: ir.Operation) -> bool:
    """The op has no uses, and nothing would notice its absence."""
    return mlir_library.is_trivially_dead(pointer_of(op)) or (op.name in MARKERS and not has_uses(op.result))


def promises(op: ir.Operation, flag: str) -> bool:
    """Whether an integer op of `arith` promises not to wrap: `flag` is "nsw" or "nuw"."""
    return "overflowFlags" in op.attributes and flag in str(op.attributes["overflowFlags"])
