"""Saving passes over memory where a buffer gets its first contents.

    for i: b[i] = 0
    for i: b[i] += t[i]      becomes      for i: b[i] = 0 + t[i]

If that is the last use of `t`, as it is of a tape, `t` can then live in `b`.
"""

from __future__ import annotations

from functools import cmp_to_key

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, Kind
from enzyme_mlir.analysis.aliases import ALLOCATIONS, escapes
from enzyme_mlir.analysis.dependence import nest_indexing
from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.fastmath import add
from enzyme_mlir.ir.memrefs import is_contiguous
from enzyme_mlir.ir.traversal import ancestors, defining_block, defining_op, find, users_of


def fuse_fills(function: ir.Operation) -> None:
    """Where a fill and then an accumulation are the first uses of a buffer, make one store of them."""
    for buffer in [op.result for op in find(function, *ALLOCATIONS) if op.result.type.rank]:
        uses = _uses_in_order(buffer)
        if len(uses) < 2 or len(uses[0]) != 1 or len(uses[1]) != 1:
            continue
        fill, first = Access.of(uses[0][0]), Access.of(uses[1][0])
        if fill and first and (fill.kind, first.kind) == (Kind.STORE, Kind.ACCUMULATE) and fill.buffer == buffer:
            _fuse(fill, first)


def reuse_buffers(function: ir.Operation) -> None:
    """Where the last load of a buffer is followed by the first store to an older one, let the two share memory."""
    for buffer in [op.result for op in find(function, "memref.alloc") if op.result.type.rank]:
        uses = _uses_in_order(buffer)
        if len(uses) < 2 or [op.name for op in uses[-1]] != ["memref.dealloc"] or len(uses[-2]) != 1:
            continue
        last = Access.of(uses[-2][0])
        is_direct = all(Access.of(op) for group in uses[:-1] for op in group) and not escapes(buffer)
        if is_direct and last and last.kind is Kind.LOAD and (nest := nest_indexing(last)) is not None:
            stores = (access for access in map(Access.of, nest[-1].ops) if access and _can_take_over(access, last))
            if (store := next(stores, None)) is not None:
                uses[-1][0].erase()
                replace(buffer.owner.operation, [store.buffer])


def _can_take_over(store: Access, load: Access) -> bool:
    """Whether `store` is the first use of an older buffer of the same shape, at the cell that was just loaded."""
    new, old = defining_op(store.buffer), load.buffer.owner.operation
    if store.kind is not Kind.STORE or store.indices != load.indices or not load.op.is_before_in_block(store.op):
        return False
    if new is None or new.name != "memref.alloc" or new.block != old.block or not new.is_before_in_block(old):
        return False
    is_alike = new.result.type == old.result.type and list(new.operands) == list(old.operands)
    return is_alike and is_contiguous(new.result.type) and _uses_in_order(store.buffer)[:1] == [[store.op]]


def _uses_in_order(buffer: ir.Value) -> list[list[ir.Operation]]:
    """The users of an allocation, grouped by the op of its block that they are in. A view of it is a user too."""
    block, groups = defining_block(buffer), dict[ir.Operation, list[ir.Operation]]()
    for user in users_of(buffer):
        holder = next((op for op in (user, *ancestors(user)) if op.parent is not None and op.block == block), None)
        if holder is None:
            return []
        if user.name != "memref.dim":
            groups.setdefault(holder, []).append(user)
    return [groups[op] for op in sorted(groups, key=cmp_to_key(_order))]


def _order(first: ir.Operation, second: ir.Operation) -> int:
    return -1 if first.is_before_in_block(second) else 1


def _fuse(fill: Access, first: Access) -> None:
    filling, adding = nest_indexing(fill), nest_indexing(first)
    if filling is None or adding is None or filling[0].defines(fill.value):
        return
    for one, other in zip(filling, adding, strict=True):
        if any(Polynomial.of(a) != Polynomial.of(b) for a, b in ((one.lower, other.lower), (one.upper, other.upper))):
            return
    with first.op.location, ir.InsertionPoint(first.op):
        build.store(add(fill.value, first.value), first.buffer, first.indices)
    first.op.erase()
    fill.op.erase()
