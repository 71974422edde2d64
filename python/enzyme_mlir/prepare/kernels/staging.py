"""Workgroup memory that a loop fills anew in each iteration is allocated in that loop.

    s = gpu.alloc                           for k:
    for k:                                      s = gpu.alloc
        s[t] = x[k, t];  barrier    ->          s[t] = x[k, t];  barrier
        use(s[j]);  barrier                     use(s[j]);  barrier

An iteration then depends on no other, so the adjoint can stage its tile again, and needs no tape for it.

We need not know which cells are read. It is enough that every iteration writes the same cells, before it reads any:
a cell that is read has then been written in this iteration, or never.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.ir import gpu
from enzyme_mlir.ir.loops import Loop, between, is_loop
from enzyme_mlir.ir.queries import has_no_effects
from enzyme_mlir.ir.traversal import (
    ancestors,
    blocks_in,
    defining_block,
    defining_op,
    find,
    is_defined_in,
    ops_in,
    users_of,
)


def sink_staging_buffers(function: ir.Operation) -> None:
    """Those of every kernel."""
    for allocation in [op for op in find(function, "gpu.alloc") if gpu.is_in_kernel(op.block)]:
        users = users_of(allocation.result)
        if not users or any(_buffer_of(user) != [allocation.result] for user in users):
            continue
        around = (op for op in between(users[0], allocation.parent) if is_loop(op))
        loops = [Loop(op) for op in around if all(op in ancestors(user) for user in users)]
        if loop := next(
            (each for each in loops if find(each.op, "gpu.barrier") and _renews(each, users, allocation.parent)), None
        ):
            allocation.move_before(ops_in(loop.body)[0])


def _buffer_of(op: ir.Operation) -> list[ir.Value]:
    return [op.operands[op.name == "memref.store"]] if op.name in ("memref.load", "memref.store") else []


def _renews(loop: Loop, accesses: list[ir.Operation], home: ir.Operation) -> bool:
    steps = loop.ops
    places = {
        name: [steps.index([op, *between(op, loop.op)][-1]) for op in accesses if op.name == name]
        for name in ("memref.store", "memref.load")
    }
    if max(places["memref.store"], default=-1) >= min(places["memref.load"], default=len(steps)):
        return False
    outermost = [loop.op, *between(loop.op, home)][-1]
    return all(_is_same_each_time(store, loop, outermost) for store in accesses if store.name == "memref.store")


def _is_same_each_time(store: ir.Operation, loop: Loop, outermost: ir.Operation) -> bool:
    """Whether a thread writes the same cells here in every iteration, and each time that the loop is run."""
    place, around = list(store.operands)[1:], between(store, loop.op)

    def always_writes(op: ir.Operation) -> bool:
        if op.name == "scf.if":
            return len(arms := blocks_in(op)) == 2 and all(any(map(always_writes, ops_in(arm))) for arm in arms)
        return op.name == "memref.store" and list(op.operands)[1:] == place

    deciders = list(store.operands)[2:]
    while around and around[0].name == "scf.if" and any(map(always_writes, around)):
        around.pop(0)
    for op in around:
        if op.name not in ("scf.if", "scf.for"):
            return False
        deciders += list(op.operands)[:3]
    return all(_is_invariant(value, loop, outermost) for value in deciders)


def _is_invariant(value: ir.Value, loop: Loop, outermost: ir.Operation) -> bool:
    """The counter of an inner loop is, if it takes the same values each time."""
    pending, seen = [value], {value}
    for each in pending:
        if not is_defined_in(each, outermost):
            continue
        op, owner = defining_op(each), defining_block(each).owner.operation
        if op is not None and has_no_effects(op) and not len(op.regions):
            inputs = list(op.operands)
        elif op is None and loop.op in ancestors(owner) and is_loop(owner) and each == Loop(owner).counter:
            inputs = Loop(owner).bounds
        else:
            return False
        pending += [operand for operand in inputs if operand not in seen]
        seen.update(inputs)
    return True
