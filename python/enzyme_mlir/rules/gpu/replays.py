"""Which kernels, and which loops in kernels, can run again in the adjoint. Memory is what a device lacks.

One can if what it reads is still there by then. What it writes is there already, so the second run leaves out its
stores. That includes `y[i] += x`: the load then sees a later value, but no derivative looks at it.
"""

from __future__ import annotations

from collections.abc import Collection

from mlir import ir

from enzyme_mlir.analysis.dependence import writes_are_disjoint
from enzyme_mlir.analysis.graph import Access, Effect
from enzyme_mlir.autodiff.augment import FirstSweep
from enzyme_mlir.interfaces.values import is_reference
from enzyme_mlir.ir import marks
from enzyme_mlir.ir.loops import CountedLoop
from enzyme_mlir.ir.traversal import find, has_uses, is_defined_in, users_of
from enzyme_mlir.ir.views import MEMREF_VIEWS, root_of

_STORES = ("memref.store", "affine.store", "vector.store", "memref.atomic_rmw")
"""The second operand of each is its buffer."""


def can_run_again(op: ir.Operation, sweep: FirstSweep) -> bool:
    """For a launch, or for a loop in one."""
    task, accesses = sweep.task, _outer_accesses(op, sweep)
    writes = [access for access in accesses if access.effect is not Effect.READ]
    stores = {access.op for access in writes}
    if not task.options.plan or marks.NO_MINCUT.is_on(op) or not task.graph.is_repeatable(op):
        return False
    if not all(_writes_outside(store, op) and not any(map(has_uses, store.results)) for store in stores):
        return False
    return not any(
        sweep.changes_after(op, read.memory) or any(task.memory.may_alias(read.memory, each.memory) for each in writes)
        for read in accesses
        if not _is_only_added(read.op, stores)
    )


def can_run_again_in_order(loop: CountedLoop, sweep: FirstSweep) -> bool:
    """Whether its iterations can also be undone first to last."""
    task, accesses = sweep.task, _outer_accesses(loop.op, sweep)
    shadowed = [each for each in accesses if each.memory in task.active.nodes and each.op.name != "memref.atomic_rmw"]
    stored = [each.memory for each in shadowed if each.effect is not Effect.READ]
    added = [each.memory for each in accesses if each.op.name == "memref.atomic_rmw"]
    if stored and (find(loop.op, "gpu.barrier") or any(task.memory.may_alias(a, b) for a in stored for b in added)):
        return False
    return can_run_again(loop.op, sweep) and writes_are_disjoint(shadowed, task.memory, loop)


def drop_stores(second_run: ir.Operation) -> None:
    """Erase those to outer memory from a launch or a loop that has just been built."""
    for store in [op for op in find(second_run, *_STORES) if _writes_outside(op, second_run)]:
        store.erase()


def _outer_accesses(op: ir.Operation, sweep: FirstSweep) -> list[Access]:
    """Less those of barriers."""
    return [each for each in sweep.task.memory.outer_accesses(op) if each.memory is not sweep.task.graph.peers]


def _writes_outside(store: ir.Operation, op: ir.Operation) -> bool:
    if store.name not in _STORES or is_reference(store.operands[0].type):
        return False
    return not is_defined_in(root_of(store.operands[1], MEMREF_VIEWS), op)


def _is_only_added(op: ir.Operation, stores: Collection[ir.Operation]) -> bool:
    """Whether the op is one of the stores, or its result reaches nothing but them, through sums."""
    if op in stores:
        return True
    is_linear = op.name in ("memref.load", "affine.load", "arith.addf", "arith.subf")
    return (
        is_linear
        and isinstance(op.result.type, ir.FloatType)
        and all(_is_only_added(user, stores) for user in users_of(op.result))
    )
