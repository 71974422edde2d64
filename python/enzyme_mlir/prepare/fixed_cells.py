"""Keeping a cell out of memory while a loop updates it, so that its adjoint stays out of memory too.

    for k: s += x[k]; t[i] = s                  for k: s += x[k]
                                        ->      t[i] = s                        LLVM leaves the store in the loop
    for k: t[i] = max(t[i], x[k])               m = t[i];  for k: m = max(m, x[k]);  t[i] = m

Nothing else in the loop may touch the cell. A loop that does not run must not touch it either, so the new accesses are
under that condition. `t[i] += x[k]` stays as it is: the loop optimiser does more with an accumulation.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, Kind, accesses_in, is_transparent
from enzyme_mlir.analysis.aliases import may_alias
from enzyme_mlir.analysis.dependence import are_apart
from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.analysis.reductions import running_total
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.loops import Loop, after, branch_or, loop_ops
from enzyme_mlir.ir.queries import has_no_effects
from enzyme_mlir.ir.traversal import ops_in

_MOST_ACCESSES = 64


def promote_fixed_cells(function: ir.Operation) -> None:
    """Inner loops come first."""
    for op in loop_ops(function):
        loop = Loop(op)
        while not loop.is_parallel and (accesses := _promotable(loop)):
            with loop.op.location:
                loop = _promote(loop, accesses)


def _promotable(loop: Loop) -> list[Access]:
    """All the accesses to one such cell, in order. The last is a store."""
    own = [*filter(None, map(Access.of, loop.ops))]
    stores = [each for each in own if each.kind is Kind.STORE and isinstance(each.value.type, ir.FloatType)]
    stores = [each for each in stores if not any(map(loop.defines, [each.buffer, *each.indices]))]
    everything = accesses_in(loop.op) if stores and is_transparent(loop.op) else []
    for store in stores if 0 < len(everything) <= _MOST_ACCESSES else ():
        same = [each for each in own if each.is_same_cell(store)]
        total = running_total(same[0].value, store.op, 0) if same[0].kind is Kind.LOAD else None
        if same[-1] is not store or (total is not None and total.combiner == "arith.addf"):
            continue
        others = (each for each in everything if all(each.op != one.op for one in same))
        rivals = [each for each in others if may_alias(each.buffer, store.buffer)]
        is_wanted = same[0].kind is Kind.LOAD or store.value in loop.yielded
        if is_wanted and all(not store.may_meet(each) and are_apart(store, each, loop) for each in rivals):
            return same
    return []


def _promote(loop: Loop, accesses: list[Access]) -> Loop:
    buffer, indices, current = accesses[-1].buffer, accesses[-1].indices, accesses[0].value
    held = _stored_just_before(loop, accesses[-1])
    always_runs = ((Polynomial.of(loop.upper) - Polynomial.of(loop.lower)).constant or 0) > 0 and loop.is_normal
    if accesses[0].kind is Kind.LOAD:
        with ir.InsertionPoint(loop.op):
            zero = build.constant(current.type, 0)
            initial = held or branch_or(loop.runs(), lambda: [build.load(buffer, indices)], [zero])[0]
        loop = loop.carrying([initial])
        current = loop.carried[-1]
    for access in accesses:
        current = access.op.operands[0] if access.kind is Kind.STORE else current
        replace(access.op, [current] * len(access.op.results))
    if accesses[0].kind is Kind.LOAD:
        loop.yield_at(-1, current)
    loop = Loop(loop.op)
    position = len(loop.carried) - 1 - loop.yielded[::-1].index(current)
    with after(loop.op):
        is_harmless = always_runs or (held is not None and loop.initial[position] == held)
        with build.when(build.constant(ir.IntegerType.get_signless(1), 1) if is_harmless else loop.runs()):
            build.store(loop.results[position], buffer, indices)
    return loop


def _stored_just_before(loop: Loop, cell: Access) -> ir.Value | None:
    ops = ops_in(loop.op.block)
    last = next((op for op in reversed(ops[: ops.index(loop.op)]) if not has_no_effects(op)), None)
    store = None if last is None else Access.of(last)
    return store.value if store and store.kind is Kind.STORE and store.is_same_cell(cell) else None
