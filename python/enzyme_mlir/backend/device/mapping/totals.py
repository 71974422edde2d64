"""A reduction to one cell, as `linalg` writes it, becomes a total that its loops carry.

    for i:                              t = c[]
        c[] = max(c[], x[i])            for i, carrying t:  t = max(t, x[i])
                                        c[] = t

Sums of floats need no such help, since they are accumulations.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, Kind, accesses_in, is_transparent
from enzyme_mlir.analysis.aliases import may_alias
from enzyme_mlir.analysis.reductions import running_total
from enzyme_mlir.ir.loops import Loop, is_loop, loop_ops
from enzyme_mlir.ir.traversal import ancestors


def carry_totals(function: ir.Operation) -> None:
    """Inner loops first, so that a total passes through a whole nest."""
    for op in loop_ops(function):
        # It stores even if there is no iteration, which another thread could see.
        if not any(is_loop(each) and Loop(each).is_parallel for each in (op, *ancestors(op))):
            loop = Loop(op)
            while (update := _update_in(loop)) is not None:
                with loop.op.location:
                    loop = _carry(loop, *update)


def _update_in(loop: Loop) -> tuple[Access, Access] | None:
    """The load and the store of a buffer of rank 0, if they are all that the loop does with it."""
    for load in filter(None, map(Access.of, loop.ops)):
        if load.kind is not Kind.LOAD or load.indices or loop.defines(load.buffer):
            continue
        first, *others = (each for each in accesses_in(loop.op) if may_alias(each.buffer, load.buffer))
        if first.op != load.op or len(others) != 1 or not is_transparent(loop.op, may_fail=True):
            continue
        store = others[0]
        is_update = store.kind is Kind.STORE and store.buffer == load.buffer and store.op.parent == loop.op
        if is_update and running_total(load.value, store.op, 0) is not None:
            return load, store
    return None


def _carry(loop: Loop, load: Access, store: Access) -> Loop:
    load.op.move_before(loop.op)
    loop = loop.carrying([load.value])
    load.value.replace_all_uses_except(loop.carried[-1], loop.op)
    loop.yield_at(-1, store.value)
    store.op.move_after(loop.op)
    store.op.operands[0] = loop.results[-1]
    return loop
