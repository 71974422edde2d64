"""Finding the buffers of numbers that are reached only by the function's own loads and stores."""

from __future__ import annotations

from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, Kind
from enzyme_mlir.analysis.aliases import ALLOCATIONS
from enzyme_mlir.dialect import ops
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.memrefs import is_contiguous
from enzyme_mlir.ir.traversal import find, users_of

_NUMBERS = ir.FloatType | ir.IntegerType | ir.IndexType | ir.ComplexType


@dataclass(frozen=True)
class LocalArray:
    """An allocation, and all that touches its cells."""

    allocation: ir.Operation
    accesses: list[Access]

    @property
    def buffer(self) -> ir.Value:
        return self.allocation.result


def local_arrays(function: ir.Operation) -> list[LocalArray]:
    """In program order."""
    return [array for allocation in find(function, *ALLOCATIONS) if (array := as_local_array(allocation))]


def as_local_array(allocation: ir.Operation) -> LocalArray | None:
    """None if it is viewed, copied, handed on, or touched in any other way."""
    type_ = allocation.result.type
    users = [user for user in users_of(allocation.result) if user.name not in ("memref.dealloc", "memref.dim")]
    is_plain = isinstance(type_.element_type, _NUMBERS) and is_contiguous(type_) and type_.memory_space is None
    accesses = [access for access in map(Access.of, users) if access and access.kind is not Kind.ACCUMULATE]
    # A store may also put the buffer itself into another.
    is_only_indexed = len(accesses) == len(users) and all(access.buffer == allocation.result for access in accesses)
    return LocalArray(allocation, accesses) if is_plain and is_only_indexed else None


def through_slot(access: Access, slot: ir.Value) -> None:
    """Replace a load or a store by the same on a slot."""
    with ir.InsertionPoint(access.op), access.op.location:
        if access.kind is Kind.STORE:
            ops.set_(slot, access.op.operands[0])  # Not `access.value`, which may be a load that is replaced by now.
        replace(access.op, [ops.get(slot) for _ in access.op.results])


def erase_unread_arrays(function: ir.Operation) -> bool:
    """Returns whether there were any."""
    unread = [
        array.allocation
        for array in local_arrays(function)
        if all(user.name in ("memref.store", "memref.dealloc") for user in users_of(array.buffer))
    ]
    for allocation in unread:
        for op in (*users_of(allocation.result), allocation):
            op.erase()
    return bool(unread)
