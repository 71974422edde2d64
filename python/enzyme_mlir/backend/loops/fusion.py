"""Fusing two light loops over the same cells, to pass over their memory once.

The second may touch a cell in the same iteration as the first, or later. If the first stores to a cell that the
second adds to an iteration later, as the adjoint of a time step does, the value is carried there:

    for i: t[i] = b[i + 1]; b[i + 1] = 0      for i, carrying c = b[first]:
    for i: b[i] += f(t[i])                        t[i] = b[i + 1];  b[i] = c + f(t[i]);  c = 0
                                              b[last + 1] = c

If the first reads a cell that the second has just overwritten, as a stencil and its copy back do, the old value is
carried:

    for i: t[i] = u[i - 1] + u[i + 1]         for i, carrying c = u[first - 1]:
    for i: u[i] = t[i]                            old = u[i];  u[i] = c + u[i + 1];  c = old
"""

from __future__ import annotations

from itertools import product

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, Kind, accesses_in
from enzyme_mlir.analysis.aliases import may_alias
from enzyme_mlir.analysis.dependence import distance, is_reorderable
from enzyme_mlir.backend.loops.accumulations import expand_accumulations
from enzyme_mlir.backend.loops.costs import price
from enzyme_mlir.backend.loops.dead import remove_dead_work
from enzyme_mlir.backend.loops.forwarding import forward_stores_in
from enzyme_mlir.backend.vectorise.planning import classify
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.fastmath import add
from enzyme_mlir.ir.loops import Loop, after, branch_or, is_loop, loop_ops
from enzyme_mlir.ir.queries import is_pure
from enzyme_mlir.ir.traversal import body_of, ops_in

_HEAVIEST = 40  # Heavier loops do not wait for memory, and together would run out of registers.

_FARTHEST_BEHIND = 4

_Carry = tuple[Access, Access, int]
"""An access of each loop, and how many iterations later the second meets the first: a store and an accumulation at 1,
or a load and a store below 0."""


def fuse_inner_loops(function: ir.Operation) -> None:
    """Fuse adjacent loops that are directly inside another loop, which is where passes over memory add up."""
    has_changed = False
    for outer in [op for op in loop_ops(function) if len(loop_ops(op)) > 2]:
        previous = None
        for op in ops_in(body_of(outer)):
            if previous is not None and is_loop(op) and (carries := _check(Loop(previous), Loop(op))) is not None:
                with op.location:
                    _fuse(Loop(previous), Loop(op), carries)
                previous, has_changed = None, True
            elif is_loop(op):
                previous = op
            elif not is_pure(op):
                previous = None
    if has_changed:
        remove_dead_work(function)  # Often a buffer was only there to join the two.


def _is_light(loop: Loop) -> bool:
    is_simple = not any(len(op.regions) for op in loop.ops) and sum(map(price, loop.ops)) <= _HEAVIEST
    writes = any(access.kind is not Kind.LOAD for access in accesses_in(loop.op))
    return is_simple and writes and not loop.is_final and classify(loop) is not None and is_reorderable(loop)


def _check(first: Loop, second: Loop) -> list[_Carry] | None:
    """The values to carry. None unless fusing is legal, saves a pass over a buffer, and lets the loop vectorise."""
    if first.carried or (first.lower, first.upper) != (second.lower, second.upper):
        return None
    if first.is_parallel or second.is_parallel or not (_is_light(first) and _is_light(second)):
        return None
    earlier, later = accesses_in(first.op), accesses_in(second.op)
    meetings = [(one, two) for one, two in product(earlier, later) if may_alias(one.buffer, two.buffer)]
    carries = []
    for one, two in meetings:
        if one.commutes_with(two):
            continue
        lead = distance(one, first, two, second)
        if lead is None:
            return None
        if lead < 0:
            writes = [x for x in (*earlier, *later) if x.kind is not Kind.LOAD and may_alias(x.buffer, one.buffer)]
            if lead < -_FARTHEST_BEHIND or two.kind is not Kind.STORE or writes != [two]:
                return None
            carries.append((one, two, lead))
        if lead > 0 and one.kind is not Kind.LOAD:
            before, afterwards = (
                [each for each in side if may_alias(each.buffer, one.buffer)] for side in (earlier, later)
            )
            is_alone = before[-1] is one and all(map(one.is_same_cell, before)) and afterwards == [two]
            if (lead, one.kind, two.kind) != (1, Kind.STORE, Kind.ACCUMULATE) or not is_alone:
                return None
            carries.append((one, two, lead))
    return carries if meetings else None


def _fuse(first: Loop, second: Loop, carries: list[_Carry]) -> None:
    start = ops_in(second.body)[0]
    for op in first.ops:
        op.move_before(start)
    first.counter.replace_all_uses_with(second.counter)
    first.op.erase()
    for one, two, lead in carries:
        second = _carry(second, one, two) if lead > 0 else _carry_old_values(second, one, two, -lead)
    # What the one loop wrote for the other to read need not go through memory now.
    accesses = accesses_in(second.op)
    for access in accesses:
        if any(other.kind is Kind.LOAD and other.is_same_cell(access) for other in accesses):
            expand_accumulations(access.op)
    forward_stores_in(second.body)


def _carry(loop: Loop, store: Access, addition: Access) -> Loop:
    buffer, subscripts, counter = addition.buffer, addition.subscripts, loop.counter

    def cell(at: ir.Value) -> list[ir.Value]:
        return [subscript.build({counter: at}) for subscript in subscripts]

    with ir.InsertionPoint(loop.op):
        unused, lower = build.constant(addition.value.type, 0), loop.lower
        initial = branch_or(loop.runs(), lambda: [build.load(buffer, cell(lower))], [unused])
    loop = loop.carrying(initial)
    loop.yield_at(-1, store.op.operands[0])
    with ir.InsertionPoint(addition.op):
        build.store(add(loop.carried[-1], addition.value), buffer, addition.indices)
    with after(loop.op), build.when(loop.runs()):
        build.store(loop.results[-1], buffer, cell(loop.upper))
    store.op.erase()
    addition.op.erase()
    return loop


def _carry_old_values(loop: Loop, load: Access, store: Access, lag: int) -> Loop:
    """The load reads the cell that the store wrote `lag` iterations ago. The cells between the two exist."""
    buffer, subscripts, counter = store.buffer, store.subscripts, loop.counter

    def old_value(at: ir.Value, behind: int) -> ir.Value:
        earlier = {counter: build.integer("subi", at, behind)}
        return build.load(buffer, [subscript.build(earlier) for subscript in subscripts])

    with ir.InsertionPoint(loop.op):
        unused, lower = [build.constant(load.value.type, 0)] * lag, loop.lower
        initial = branch_or(loop.runs(), lambda: [old_value(lower, 1 + each) for each in range(lag)], unused)
    loop = loop.carrying(initial)
    with ir.InsertionPoint.at_block_begin(loop.body):
        values = [old_value(counter, 0), *loop.carried[-lag:]]
    for position, value in enumerate(values[:-1], -lag):
        loop.yield_at(position, value)
    replace(load.op, [values[-1]])
    return loop
