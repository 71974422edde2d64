"""Removing loads and stores that a block makes pointless, before they can look like dependences.

One walk over a block remembers which cells hold which values, and which stores nothing has read yet. An access that may
touch such a cell makes us forget it. The adjoint of `y[i] += x` is the usual case:

    d = dy[i];  dy[i] = 0;  dy[i] = dy[i] + d      becomes      d = dy[i]
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, Kind, accesses_in, is_transparent
from enzyme_mlir.analysis.aliases import ALLOCATIONS
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.fastmath import has_flag
from enzyme_mlir.ir.loops import outermost_loops
from enzyme_mlir.ir.queries import has_no_effects
from enzyme_mlir.ir.traversal import blocks_in, constant_of, find, ops_in, users_of, walk

REMEMBERED = 32  # Accesses. It keeps the time for a long block linear.


def forward_stores(function: ir.Operation) -> None:
    """Forward stores within each block that is inside a loop."""
    for loop in outermost_loops(function):
        for block in [block for op in walk(loop.op) for block in blocks_in(op)]:
            forward_stores_in(block)


def forward_stores_in(block: ir.Block) -> None:
    # A store that goes may leave a later one writing what the cell already holds.
    if _forward(block):
        _forward(block)


def forward_constant_buffers(function: ir.Operation) -> None:
    """Replace the loads of a buffer that only ever gets one constant. The shadow of a scratch array is often one."""
    for buffer in [op.result for op in find(function, *ALLOCATIONS)]:
        users = users_of(buffer)
        accesses = [access for access in map(Access.of, users) if access and access.buffer == buffer]
        writes = [access for access in accesses if access.kind is not Kind.LOAD]
        is_direct = len(accesses) + sum(user.name == "memref.dealloc" for user in users) == len(users)
        values = {write.value for write in writes}
        if not is_direct or len(values) != 1 or any(write.kind is Kind.ACCUMULATE for write in writes):
            continue
        if constant_of(value := values.pop()) is not None:
            for access in accesses:
                with ir.InsertionPoint(access.op):
                    replace(access.op, [value.owner.clone().result for _ in access.op.results])


def _forward(block: ir.Block) -> bool:
    known: list[Access] = []  # Their cells still hold their values.
    unread: list[Access] = []  # Stores that nothing may have read yet.
    changed = False
    for op in ops_in(block):
        access = Access.of(op)
        if access is None or access.kind is Kind.ACCUMULATE:
            if not has_no_effects(op):
                inside = accesses_in(op)
                writes = [each for each in inside if each.kind is not Kind.LOAD]
                known, unread = _untouched(known, writes), _untouched(unread, inside)
                if not is_transparent(op):
                    known, unread = [], []
            elif op.name == "arith.addf" and has_flag(op, "nsz"):
                _drop_zero_term(op)
            continue
        held = next((each.value for each in known if each.is_same_cell(access)), None)
        if held is not None and (access.kind is Kind.LOAD or held == access.value):
            replace(op, [held] * len(op.results))
            continue
        if access.kind is Kind.LOAD:
            unread = _untouched(unread, [access])
        else:
            for overwritten in [each for each in unread if each.is_same_cell(access)]:
                unread.remove(overwritten)
                overwritten.op.erase()
                changed = True
            known, unread = _untouched(known, [access]), [*unread[-REMEMBERED:], access]
        known = [*known[-REMEMBERED:], access]
    return changed


def _drop_zero_term(addition: ir.Operation) -> None:
    if 0 in (numbers := list(map(constant_of, addition.operands))):
        replace(addition, [addition.operands[1 - numbers.index(0)]])


def _untouched(accesses: list[Access], others: list[Access]) -> list[Access]:
    return [access for access in accesses if not any(access.may_meet(other) for other in others)]
