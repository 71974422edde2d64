"""Removing loads and stores that a block makes pointless, before they can look like dependences.

The adjoint of `y[i] += x` loads the shadow, zeroes it, and adds back what it loaded. Only the load is left.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.backend.loops.memory import Access, Kind, accesses_in, is_transparent
from enzyme_mlir.backend.loops.reductions import has_flag
from enzyme_mlir.backend.loops.structure import outermost_loops
from enzyme_mlir.support.cloning import replace
from enzyme_mlir.support.native import has_no_effects
from enzyme_mlir.support.traversal import blocks_in, constant_of, ops_in, walk

REMEMBERED = 32  # Accesses. It keeps the time for a long block linear.


def forward_stores(function: ir.Operation) -> None:
    for loop in outermost_loops(function):
        for block in [block for op in walk(loop.op) for block in blocks_in(op)]:
            # A store that goes may leave a later one writing what the cell already holds.
            if _forward(block):
                _forward(block)


def _forward(block: ir.Block) -> bool:
    known: list[Access] = []  # Their cells still hold their values.
    unread: list[Access] = []  # Stores that nothing may have read yet.
    changed = False
    for op in ops_in(block):
        access = Access.of(op)
        if access is None or access.kind is Kind.ACCUMULATE:
            if not has_no_effects(op):
                inside = accesses_in(op)
                known = _untouched(known, [each for each in inside if each.kind is not Kind.LOAD]) * is_transparent(op)
                unread = _untouched(unread, inside) * is_transparent(op)
            elif (
                op.name == "arith.addf"
                and has_flag(op, "nsz")
                and 0 in (numbers := list(map(constant_of, op.operands)))
            ):
                replace(op, [op.operands[1 - numbers.index(0)]])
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


def _untouched(accesses: list[Access], others: list[Access]) -> list[Access]:
    return [access for access in accesses if not any(access.may_meet(other) for other in others)]
