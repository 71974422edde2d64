"""Saving passes over memory where a buffer gets its first contents.

    for i: b[i] = 0
    for i: b[i] += t[i]      becomes      for i: b[i] = 0 + t[i]

A load of a cell that is known in this way goes too. If the above is the last use of `t`, as it is of a tape, `t` can
then live in `b`.
"""

from __future__ import annotations

from functools import cmp_to_key

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, Kind
from enzyme_mlir.analysis.aliases import ALLOCATIONS, escapes, has_distinct_cells
from enzyme_mlir.analysis.dependence import nest_indexing
from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.fastmath import add
from enzyme_mlir.ir.loops import Loop
from enzyme_mlir.ir.memrefs import is_contiguous
from enzyme_mlir.ir.traversal import ancestors, defining_block, defining_op, find, users_of


def fuse_fills(function: ir.Operation) -> None:
    """Follow each buffer from a fill through the nests that use it next, for as long as all its cells are alike."""
    for buffer in [op.result for op in find(function, *ALLOCATIONS) if op.result.type.rank]:
        fill = None
        for users in _uses_in_order(buffer) if has_distinct_cells(buffer) else ():
            accesses = [access for access in map(Access.of, users) if access and access.buffer == buffer]
            if len(accesses) < len(users):
                break
            if fill and _is_whole(fill) and all(access.kind is Kind.LOAD for access in accesses):
                for access in accesses:
                    replace(access.op, [fill.value])
            elif (nest := _sweep_of(accesses)) is not None:
                fill = _follow(fill, sorted(users, key=cmp_to_key(_order)), nest)
            else:
                fill = None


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


def _sweep_of(accesses: list[Access]) -> list[Loop] | None:
    """The nest, if each of its iterations makes all these accesses, to a cell of its own."""
    first = accesses[0]
    are_alike = all(each.indices == first.indices and each.op.block == first.op.block for each in accesses)
    return nest_indexing(first) if are_alike else None


def _ranges(nest: list[Loop] | None) -> list[tuple[Polynomial, Polynomial]]:
    return [(Polynomial.of(loop.lower), Polynomial.of(loop.upper)) for loop in nest or ()]


def _is_whole(fill: Access) -> bool:
    sizes = iter(fill.buffer.owner.operands)
    extents = [next(sizes) if each == build.DYNAMIC else each for each in fill.buffer.type.shape]
    return _ranges(nest_indexing(fill)) == [(Polynomial(), Polynomial.of(extent)) for extent in extents]


def _follow(fill: Access | None, users: list[ir.Operation], nest: list[Loop]) -> Access | None:
    """Put what the cells are known to hold into a sweep. Gives the fill that holds afterwards, if one does."""
    is_covered = fill is not None and _ranges(nest_indexing(fill)) == _ranges(nest)
    held = fill.value if fill and (is_covered or _is_whole(fill)) else None
    last = None
    for access in filter(None, map(Access.of, users)):  # One at a time, since a loaded value may be replaced.
        if access.kind is Kind.STORE:
            held, last = access.value, access
        elif held is None:
            continue
        elif access.kind is Kind.LOAD:
            replace(access.op, [held])
        else:
            varies = nest[0].defines(held) or nest[0].defines(access.value)
            with access.op.location, ir.InsertionPoint(access.op if varies else nest[0].op):
                held = add(held, access.value)
            with access.op.location, ir.InsertionPoint(access.op):
                last = Access.of(build.op("memref.store", [held, access.buffer, *access.indices]))
            access.op.erase()
    if last is None:
        return fill if held is not None else None
    if fill and is_covered:
        fill.op.erase()
    return None if nest[0].defines(last.value) else last
