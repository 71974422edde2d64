"""Putting the lanes of a cell side by side, in a buffer whose cells are reached through an array of indices.

A wide derivative keeps each lane in a row of its own, which suits a loop that walks along the rows. A loop that jumps
about would then miss the cache once for each lane. Transposed, the lanes of a cell are one line of the cache, and LLVM
makes one vector of them.

    b = alloc 7 x n                       b = alloc n x 8
    b[0, to[e]] += x0                     b[to[e], 0] += x0
    b[1, to[e]] += x1; ...                b[to[e], 1] += x1; ...
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.ir.control import LOOPS
from enzyme_mlir.ir.memrefs import is_contiguous
from enzyme_mlir.ir.traversal import ancestors, constant_of, defining_op, find

_MOST_LANES = 8
_BUFFER_AT = {"memref.load": 0, "memref.store": 1}


def interleave_lanes(function: ir.Operation) -> None:
    for allocation in find(function, "memref.alloc"):
        type_ = allocation.result.type
        if type_.rank != 2 or not 1 < type_.shape[0] <= _MOST_LANES or not is_contiguous(type_):
            continue
        uses = [(use.owner.operation, use.operand_number) for use in allocation.result.uses]
        accesses = [(user, at) for user, at in uses if _BUFFER_AT.get(user.name) == at]
        if len(accesses) + sum(user.name == "memref.dealloc" for user, _ in uses) < len(uses):
            continue
        jumping = {constant_of(user.operands[at + 1]) for user, at in accesses if _jumps(user.operands[at + 2])}
        if jumping >= {*range(type_.shape[0])}:
            _transpose(allocation, accesses)


def _jumps(index: ir.Value) -> bool:
    """Whether an index comes from a load in a loop."""
    pending, seen = [index], {index}
    while pending:
        op = defining_op(pending.pop())
        if op is not None and op.name.endswith(".load") and any(outer.name in LOOPS for outer in ancestors(op)):
            return True
        if op is not None and op.name.startswith("arith."):
            pending += [operand for operand in op.operands if operand not in seen]
            seen.update(op.operands)
    return False


def _transpose(allocation: ir.Operation, accesses: list[tuple[ir.Operation, int]]) -> None:
    old = allocation.result.type
    lanes, cells = old.shape
    type_ = ir.MemRefType.get([cells, 1 << (lanes - 1).bit_length()], old.element_type, memory_space=old.memory_space)
    with ir.InsertionPoint(allocation), allocation.location:
        allocation.result.replace_all_uses_with(build.alloc(type_, list(allocation.operands)))
    for user, at in accesses:
        user.operands[at + 1], user.operands[at + 2] = user.operands[at + 2], user.operands[at + 1]
    allocation.erase()
