"""Replacing a loop by one that runs many iterations at a time.

A loop over `lower..upper` becomes two, where `split` is the end of the last whole vector:

    for i in lower..split by width:       whole vectors, several registers wide
    for i in split..upper by register:    the tail, under a mask; or as written, if that hardly counts
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.backend.vectorise.caches import align, prefetch_tapes
from enzyme_mlir.backend.vectorise.carried import Carried, State
from enzyme_mlir.backend.vectorise.columns import columns_to_pack, pack_column
from enzyme_mlir.backend.vectorise.idle import spare_idle_lanes
from enzyme_mlir.backend.vectorise.lanes import Lanes
from enzyme_mlir.backend.vectorise.packing import pack_row, rows_to_pack
from enzyme_mlir.backend.vectorise.partials import PartialSums, partial_sums
from enzyme_mlir.backend.vectorise.planning import Plan, Planner, classify
from enzyme_mlir.backend.vectorise.search import Search
from enzyme_mlir.backend.vectorise.widening import Widener
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.loops import Loop, branch_or, count, keep_as_written
from enzyme_mlir.ir.queries import set_operands
from enzyme_mlir.ir.traversal import walk


def vectorise(root: ir.Operation, register_bytes: int) -> None:
    """Vectorise the loops under `root` that the planner chooses."""
    planner = Planner(register_bytes)
    plans = planner.plans(root)
    for row in planner.scalar_rows(root):
        keep_as_written(row.op)
    for plan in plans:  # First, while the loops around them hold nothing but scalar accesses.
        for op in plan.serial:
            marks.SERIAL.put(op)
        with plan.loop.op.location:
            for column in columns_to_pack(Lanes(plan.loop)):
                pack_column(column)
    for plan in plans:
        with plan.loop.op.location:
            _apply(plan, register_bytes)


def _apply(plan: Plan, register_bytes: int) -> None:
    # Vectorising an earlier loop may have replaced this one's operands.
    loop = Loop(plan.loop.op)
    for row in rows_to_pack(Lanes(loop)):
        pack_row(loop, row)
    loop = spare_idle_lanes(align(loop, plan.register), plan.register)
    lanes, kinds = Lanes(loop), classify(loop)
    assert kinds is not None
    with ir.InsertionPoint(loop.op):
        split = build.integer("addi", loop.lower, build.integer("andi", loop.trips(), -plan.width))
        states = [kind.start(plan.width) for kind in kinds]
        partials = partial_sums(lanes, plan.width)
        main, states = _vector_loop(lanes, kinds, states, loop.lower, split, plan.width, partials)
        for each in partials.values():
            each.finish()
        if plan.has_scalar_tail:
            results = _run_as_written(loop, split, _finish(loop, kinds, states))
        else:
            states = [kind.narrow(state, plan.register) for kind, state in zip(kinds, states, strict=True)]
            tail, states = _vector_loop(lanes, kinds, states, split, loop.upper, plan.register, None)
            marks.TAIL.put(tail)
            results = _finish(loop, kinds, states)
    replace(loop.op, results)
    # What runs for one lane at a time has the registers to itself.
    for serial in [op for op in walk(main) if marks.LANE_BY_LANE.is_on(op)]:
        vectorise(serial, register_bytes)


def _vector_loop(
    lanes: Lanes,
    kinds: list[Carried],
    states: list[State],
    lower: ir.Value,
    upper: ir.Value,
    width: int,
    partials: dict[ir.Operation, PartialSums] | None,
) -> tuple[ir.Operation, list[State]]:
    """Build one vector loop. Returns it, and the states of the carried values after it.

    The main loop comes with its `partials`, and the tail with None.
    """
    masked = partials is None

    def regroup(values: list[ir.Value]) -> list[State]:
        remaining = iter(values)
        return [[next(remaining) for _ in state] for state in states]

    def step(first: ir.Value, carried: list[ir.Value]) -> list[ir.Value]:
        active = build.integer("minsi", build.integer("subi", upper, first), width) if masked else None
        widener, current = Widener(lanes, width, first, active), regroup(carried)
        widener.partial_sums = partials or {}
        for kind, state in zip(kinds, current, strict=True):
            kind.enter(state, widener)
        if not masked:
            prefetch_tapes(lanes, first, width)
        widener.block(lanes.loop.body)
        return [value for kind, state in zip(kinds, current, strict=True) for value in kind.leave(state, widener)]

    loop = count(lower, upper, build.index(width), [value for state in states for value in state], step)
    keep_as_written(loop)
    return loop, regroup(list(loop.results))


def _run_as_written(loop: Loop, lower: ir.Value, initial: list[ir.Value]) -> list[ir.Value]:
    copy = keep_as_written(loop.op.clone().operation)
    marks.TAIL.put(copy)
    set_operands(copy, [lower, loop.upper, loop.step, *initial])
    return list(copy.results)


def _finish(loop: Loop, kinds: list[Carried], states: list[State]) -> list[ir.Value]:
    results = list(loop.initial)
    for kind, state in zip(kinds, states, strict=True):
        for position, value in zip(kind.positions, kind.finish(state), strict=True):
            results[position] = value
    for kind, state in zip(kinds, states, strict=True):
        if isinstance(kind, Search):
            results = branch_or(kind.doubtful(state), lambda: _run_as_written(loop, loop.lower, loop.initial), results)
    return results
