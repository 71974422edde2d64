"""Fusing the fill of a buffer with the loop that is first to accumulate into it, to save a pass over memory.

for i: b[i] = 0
for i: b[i] += x[i]      becomes      for i: b[i] = 0 + x[i]
"""

from __future__ import annotations

from functools import cmp_to_key
from itertools import islice

from mlir import ir

from enzyme_mlir.backend.loops.indices import Polynomial
from enzyme_mlir.backend.loops.memory import ALLOCATIONS, Access, Kind
from enzyme_mlir.backend.loops.reductions import add
from enzyme_mlir.backend.loops.structure import Loop, is_loop
from enzyme_mlir.support import build
from enzyme_mlir.support.traversal import ancestors, defining_block, users_of, walk


def fuse_fills(function: ir.Operation) -> None:
    for buffer in [op.result for op in walk(function) if op.name in ALLOCATIONS and op.result.type.rank]:
        uses = _uses_in_order(buffer)
        if len(uses) < 2 or len(uses[0]) != 1 or len(uses[1]) != 1:
            continue
        fill, first = Access.of(uses[0][0]), Access.of(uses[1][0])
        if fill and first and (fill.kind, first.kind) == (Kind.STORE, Kind.ACCUMULATE) and fill.buffer == buffer:
            _fuse(fill, first)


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


def _nest_of(access: Access) -> list[Loop] | None:
    """The loops around an access, if their counters are its indices and they are in the block of its buffer."""
    around = list(islice(ancestors(access.op), len(access.indices)))
    if not all(map(is_loop, around)) or around[-1].block != defining_block(access.buffer):
        return None
    nest = [Loop(op) for op in reversed(around)]
    return nest if all(loop.is_normal for loop in nest) and [loop.counter for loop in nest] == access.indices else None


def _fuse(fill: Access, first: Access) -> None:
    filling, adding = _nest_of(fill), _nest_of(first)
    if filling is None or adding is None or filling[0].defines(fill.value):
        return
    for one, other in zip(filling, adding, strict=True):
        if any(Polynomial.of(a) != Polynomial.of(b) for a, b in ((one.lower, other.lower), (one.upper, other.upper))):
            return
    with first.op.location, ir.InsertionPoint(first.op):
        build.store(add(fill.value, first.value), first.buffer, first.indices)
    first.op.erase()
    fill.op.erase()
