"""Taking the exchange of arrays out of a loop. While a loop carries memrefs, no analysis can tell them apart.

    for _ in range(n):                  for _ in range(n // 2):
        step(a, b)                          step(a, b);  step(b, a)
        a, b = b, a                     for _ in range(n % 2):
                                            step(a, b);  exchange the cells of a and b

If the arrays have other names, as arguments do, their cells must stay, and the second loop is the original one.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import clone_body, replace
from enzyme_mlir.ir.loops import Loop, count, loop_ops
from enzyme_mlir.ir.queries import set_operands
from enzyme_mlir.ir.traversal import ancestors, constant_of, defining_op, users_of, walk

_MOST_OPS = 2000
"""In all the copies of a body."""
_LONGEST_PERIOD = 4


def unroll_swaps(function: ir.Operation) -> None:
    for loop in map(Loop, loop_ops(function)):
        if not loop.is_normal or loop.is_parallel or constant_of(loop.lower) != 0:
            continue
        cycles = _cycles(loop)
        period = math.lcm(*map(len, cycles))
        if 1 < period <= _LONGEST_PERIOD and (period + 1) * len(walk(loop.op)) <= _MOST_OPS:
            with ir.InsertionPoint(loop.op), loop.op.location:
                _unroll(loop, cycles, period)


def _cycles(loop: Loop) -> list[list[int]]:
    """The positions of the memrefs that only move among themselves. Each gets what the next in its cycle has."""
    numbers = {value: n for n, value in enumerate(loop.carried) if isinstance(value.type, ir.MemRefType)}
    givers, cycles = {n: numbers.get(loop.yielded[n]) for n in numbers.values()}, []
    while givers:
        cycle, giver = [first := min(givers)], givers.pop(first)
        while giver is not None and giver in givers:
            cycle.append(giver)
            giver = givers.pop(giver)
        cycles += [cycle] * (giver == first)
    return cycles


def _unroll(loop: Loop, cycles: list[list[int]], period: int) -> None:
    fixed = {n: loop.initial[n] for cycle in cycles for n in cycle}
    may_move = all(_may_move_cells([fixed[n] for n in cycle], loop) for cycle in cycles if len(cycle) > 1)

    def with_fixed(others: Sequence[ir.Value]) -> list[ir.Value]:
        remaining = iter(others)
        return [fixed[n] if n in fixed else next(remaining) for n in range(len(loop.carried))]

    def without_fixed(values: Sequence[ir.Value]) -> list[ir.Value]:
        return [value for n, value in enumerate(values) if n not in fixed]

    def whole_period(number: ir.Value, others: list[ir.Value]) -> list[ir.Value]:
        values, first = with_fixed(others), build.integer("muli", number, period)
        for step in range(period):
            values = clone_body(loop.body, [build.integer("addi", first, step), *values])
        return without_fixed(values)

    def single_step(counter: ir.Value, others: list[ir.Value]) -> list[ir.Value]:
        values = clone_body(loop.body, [counter, *with_fixed(others)])
        for cycle in cycles:
            _rotate_cells([fixed[n] for n in cycle])
        return without_fixed(values)

    periods = build.integer("divui", loop.trips(), period)
    others = list(count(loop.lower, periods, loop.step, without_fixed(loop.initial), whole_period).results)
    done = build.integer("muli", periods, period)
    if may_move:
        replace(loop.op, with_fixed(count(done, loop.upper, loop.step, others, single_step).results))
    else:
        set_operands(loop.op, [done, loop.upper, loop.step, *with_fixed(others)])


def _may_move_cells(buffers: list[ir.Value], loop: Loop) -> bool:
    """Whether they are distinct buffers of one shape, which from the loop on are known only by what it carries."""
    sources = [*map(defining_op, buffers)]
    if not all(op is not None and op.name == "memref.alloc" and op.block == loop.op.block for op in sources):
        return False
    if any(list(buffer.owner.operands) != list(buffers[0].owner.operands) for buffer in buffers):
        return False
    return all(
        loop.initial.count(each) == 1 and all(_is_over(user, loop) for user in users_of(each)) for each in buffers
    )


def _is_over(user: ir.Operation, loop: Loop) -> bool:
    """Whether this use of a buffer sees nothing of what the loop does to its cells."""
    if user == loop.op or user.name in ("memref.dealloc", "memref.dim"):
        return True
    holder = next(op for op in (user, *ancestors(user)) if op.block == loop.op.block)
    is_plain = user.name in ("memref.load", "memref.store") or user.name.startswith("linalg.")
    return is_plain and holder.is_before_in_block(loop.op)


def _rotate_cells(buffers: list[ir.Value]) -> None:
    if len(buffers) > 1:
        with build.each_cell(buffers[0]) as index:
            cells = [build.load(buffer, index) for buffer in buffers]
            for buffer, cell in zip(buffers, [*cells[1:], cells[0]], strict=True):
                build.store(cell, buffer, index)
