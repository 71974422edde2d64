"""Reads that the iterations of a parallel loop share become adds that would race. In order of preference:

    the iterations read apart, m[i]          plain adds
    all read one cell, m[c]                  a reduction, added to the cell after the loop
    a stencil, m[i - 1] and m[i + 1]         plain adds, in as many phases as the stencil is wide
    anything else                            atomic adds

Writes need no care: the primal has no race, so no other iteration touches a cell that one writes.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from mlir import ir

from enzyme_mlir.analysis.graph import Access, Effect
from enzyme_mlir.analysis.iterations import outer_accesses, spread_along
from enzyme_mlir.analysis.nodes import Node
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.dialect import ops, types
from enzyme_mlir.interfaces.values import zero
from enzyme_mlir.rules.cells import ATOMICS, LOADS
from enzyme_mlir.rules.counted import CountedLoop
from enzyme_mlir.support import build
from enzyme_mlir.support.traversal import is_defined_in

MARK = "enzyme.parallel"
_WIDEST_STENCIL = 8


def mark(phases: int) -> ir.Attribute:
    return ir.IntegerAttr.get(ir.IntegerType.get_signless(64), phases)


@contextmanager
def sharing_reads(loop: CountedLoop, count: ir.Value, sweep: ReverseSweep) -> Iterator[dict[str, ir.Attribute]]:
    """Build the adjoint of a loop inside this. Gives the attributes that the adjoint loop should have."""
    plan = _plan(loop, sweep) if MARK in loop.op.attributes else None
    if plan is None:
        yield {}
        return
    phases, reduced, atomic = plan
    outer = dict(sweep.detours)
    slots = [ops.init(types.gradient(load.result.type)) for load in reduced]
    for load, slot in zip(reduced, slots, strict=True):
        ops.set_(slot, zero(load.result.type))
        sweep.detours[load] = partial(_add_to_slot, slot, sweep)
    for load in atomic:
        sweep.detours[load] = partial(LOADS[load.name].add_to_cell, load, sweep, atomically=True)
    yield {MARK: mark(phases)}
    sweep.detours = outer
    for load, slot in zip(reduced, slots, strict=True):
        with build.when(build.compare("sgt", count, 0)), load.location:
            LOADS[load.name].give_adjoint(load, sweep, ops.get(slot))


def _add_to_slot(slot: ir.Value, sweep: ReverseSweep, adjoint: ir.Value) -> None:
    ops.set_(slot, sweep.arithmetic.add(ops.get(slot), adjoint))


def _plan(loop: CountedLoop, sweep: ReverseSweep) -> tuple[int, list[ir.Operation], list[ir.Operation]] | None:
    """The number of phases, the loads to reduce and those to add atomically; or None, if the loop must run in order."""
    task = sweep.task
    reads: dict[Node, list[Access]] = defaultdict(list)
    written = set()
    for access in outer_accesses(task.graph, task.memory, loop.op):
        if access.memory not in task.active.nodes:
            continue
        group, op = task.memory.alias_group(access.memory), access.op
        if access.effect is not Effect.READ:
            written.add(group)
        elif op.name in LOADS and sweep.has_adjoint(op.result):
            reads[group].append(access)
        elif op.name not in LOADS and op.name not in ATOMICS:
            return None
    phases, reduced, atomic = loop.op.attributes[MARK].value, [], []
    for group, accesses in reads.items():
        invariant = [access.op for access in accesses if group not in written and _is_invariant(access.op, loop)]
        varying = [access for access in accesses if access.op not in invariant]
        reduced += invariant
        spread = spread_along(varying, loop.op, loop.induction) if varying else 0
        if spread is not None and spread < _WIDEST_STENCIL:
            phases = max(phases, spread + 1)
        elif task.options.atomics and all(isinstance(access.op.result.type, ir.FloatType) for access in varying):
            atomic += [access.op for access in varying]
        else:
            return None
    return (phases, reduced, atomic) if phases == 1 or task.options.atomics else None


def _is_invariant(load: ir.Operation, loop: CountedLoop) -> bool:
    return load.block == loop.body and not any(is_defined_in(operand, loop.op) for operand in load.operands)
