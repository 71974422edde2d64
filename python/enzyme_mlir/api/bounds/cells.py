"""What reading or writing one cell, or a run of bytes, needs; and what a loop needs in order to end."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.api.bounds.checks import Checks, checks
from enzyme_mlir.api.bounds.numbers import Number
from enzyme_mlir.api.bounds.sizes import DIMS, is_ranked, operand_groups
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.sizes import access_size_of, size_of
from enzyme_mlir.ir.traversal import constant_of

_ARRAY_AT = {
    **dict.fromkeys(("memref.load", "memref.generic_atomic_rmw", "affine.load", "tensor.extract", "enzyme.load"), 0),
    **dict.fromkeys(("memref.store", "memref.atomic_rmw", "affine.store", "tensor.insert", "enzyme.store"), 1),
    **dict.fromkeys(("enzyme.atomic_rmw", "enzyme.affine_atomic_rmw"), 1),
}


def indices_of(op: ir.Operation, array: ir.Value, following: list[ir.Value]) -> list[ir.Value]:
    """The indices of an access, given the operands that follow its array."""
    if "map" in op.attributes:
        return build.apply_each(op.attributes["map"].value, following)
    return following[: array.type.rank]


@checks(*_ARRAY_AT)
def check_cell(op: ir.Operation, check: Checks) -> None:
    array, *following = list(op.operands)[_ARRAY_AT[op.name] :]
    check.cell(array, indices_of(op, array, following))


@checks(*DIMS)
def check_axis(op: ir.Operation, check: Checks) -> None:
    array, axis = op.operands
    check.that(Number(axis).is_index_for(rank_of(array)), f"{check.name(array)} has no such axis")


def rank_of(array: ir.Value) -> Number:
    if is_ranked(array):
        return Number(array.type.rank)
    dialect = "memref" if isinstance(array.type, ir.UnrankedMemRefType) else "tensor"
    return Number(build.value(f"{dialect}.rank", [array], ir.IndexType.get()))


@checks(*llvm.ACCESSES)
def check_pointer(op: ir.Operation, check: Checks) -> None:
    check.bytes(op.operands[-1], Number(access_size_of(llvm.moved_by(op).type)))


@checks("llvm.atomicrmw", "llvm.cmpxchg")
def check_atomic_pointer(op: ir.Operation, check: Checks) -> None:
    check.bytes(op.operands[0], Number(size_of(op.operands[1].type)))


@checks("llvm.intr.memcpy", "llvm.intr.memmove", "llvm.intr.memset")
def check_run_of_bytes(op: ir.Operation, check: Checks) -> None:
    *pointers, count = op.operands
    for pointer in pointers:
        if llvm.is_pointer(pointer.type):
            check.bytes(pointer, Number(count))


@checks("scf.for", "scf.parallel", "scf.forall")
def check_steps(op: ir.Operation, check: Checks) -> None:
    steps = [op.operands[2]] if op.name == "scf.for" else operand_groups(op)[2]
    for step in steps:
        if (constant_of(step) or 0) <= 0:
            is_positive = build.compare("ugt" if "unsignedCmp" in op.attributes else "sgt", step, 0)
            check.that(is_positive, "the step of this loop is not positive")
