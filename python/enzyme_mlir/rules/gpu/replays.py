"""Which kernels, and which loops in kernels, can run again in the adjoint. Memory is what a device lacks.

One can if what it reads is still there by then. What it writes is there already, so the second run leaves out its
stores. That includes `y[i] += x`: the load then sees a later value, but no derivative looks at it.

A kernel that reads a buffer many times over, as an n-body kernel does, may also run again on a copy of that buffer.
"""

from __future__ import annotations

from collections.abc import Collection

from mlir import ir

from enzyme_mlir.analysis.dependence import writes_are_disjoint
from enzyme_mlir.analysis.graph import Access, Effect, Graph
from enzyme_mlir.autodiff.augment import FirstSweep
from enzyme_mlir.interfaces.values import is_reference
from enzyme_mlir.ir import marks
from enzyme_mlir.ir.control import LOOPS
from enzyme_mlir.ir.loops import CountedLoop, between
from enzyme_mlir.ir.memrefs import is_contiguous
from enzyme_mlir.ir.traversal import (
    ancestors,
    captured_by,
    defining_block,
    defining_op,
    find,
    has_uses,
    is_defined_in,
    users_of,
)
from enzyme_mlir.ir.views import MEMREF_VIEWS, SELECTIONS, root_of

_STORES = ("memref.store", "affine.store", "vector.store", "memref.atomic_rmw")
"""The second operand of each is its buffer."""


def inputs_to_copy(launch: ir.Operation, sweep: FirstSweep) -> list[ir.Value] | None:
    """The buffers of which the kernel needs a copy in order to run again. None if a tape is better."""
    if not (stale := _stale_reads(launch, sweep)):
        return None if stale is None else []
    buffers = [root_of(read.reference, SELECTIONS) for read in stale if read.reference is not None]
    can_copy = len(buffers) == len(stale) and all(_is_plain_input(buffer, launch) for buffer in buffers)
    writes = [each for each in _outer_accesses(launch, sweep) if each.effect is not Effect.READ]
    pairs = [
        (read.op, write.op)
        for read in stale
        for write in writes
        if sweep.task.memory.may_alias(read.memory, write.memory)
    ]
    if not can_copy or not all(_is_before(read, write, launch, sweep.task.graph) for read, write in pairs):
        return None
    is_reused = any(_loops_around(read.op, launch) for read in stale)
    return list(dict.fromkeys(buffers)) if is_reused and not _moves_with_time(launch) else None


def _stale_reads(op: ir.Operation, sweep: FirstSweep) -> list[Access] | None:
    """Those that would not get the same values in a second run. None if there can be no second run."""
    task, accesses = sweep.task, _outer_accesses(op, sweep)
    writes = [access for access in accesses if access.effect is not Effect.READ]
    stores = {access.op for access in writes}
    if not task.options.plan or marks.NO_MINCUT.is_on(op) or not task.graph.is_repeatable(op):
        return None
    if not all(_writes_outside(store, op) and not any(map(has_uses, store.results)) for store in stores):
        return None
    return [
        read
        for read in accesses
        if not _is_only_added(read.op, stores)
        and (
            sweep.changes_after(op, read.memory)
            or any(task.memory.may_alias(read.memory, each.memory) for each in writes)
        )
    ]


def _is_plain_input(buffer: ir.Value, launch: ir.Operation) -> bool:
    is_dense = isinstance(buffer.type, ir.MemRefType) and is_contiguous(buffer.type)
    return is_dense and not is_defined_in(buffer, launch) and not is_reference(buffer.type.element_type)


def _loops_around(op: ir.Operation, launch: ir.Operation) -> list[ir.Operation]:
    return [each for each in between(op, launch) if each.name in LOOPS]


def _is_before(read: ir.Operation, write: ir.Operation, launch: ir.Operation, graph: Graph) -> bool:
    """The read then sees what was there at the launch. Another thread's write could reach it only in a race."""
    in_one_loop = any(loop in ancestors(write) for loop in _loops_around(read, launch))
    return graph.spans[read].start < graph.spans[write].start and not in_one_loop


def _moves_with_time(launch: ir.Operation) -> bool:
    """Whether each step of a loop around it may read another part of its input. Copies would then be mostly waste."""
    loops = [op for op in ancestors(launch) if op.name in LOOPS]
    indices = [value for value in captured_by(launch) if isinstance(value.type, ir.IndexType | ir.IntegerType)]
    for value in indices:
        if (op := defining_op(value)) is None:
            if defining_block(value).owner.operation in loops:
                return True
        elif op.name != "memref.dim":
            indices += [operand for operand in op.operands if operand not in indices]
    return False


def can_run_again_in_order(loop: CountedLoop, sweep: FirstSweep) -> bool:
    """Whether its iterations can also be undone first to last."""
    task, accesses = sweep.task, _outer_accesses(loop.op, sweep)
    shadowed = [each for each in accesses if each.memory in task.active.nodes and each.op.name != "memref.atomic_rmw"]
    stored = [each.memory for each in shadowed if each.effect is not Effect.READ]
    added = [each.memory for each in accesses if each.op.name == "memref.atomic_rmw"]
    waits = any(each.memory is task.graph.peers for each in task.graph.accesses_in(loop.op))
    if stored and (waits or any(task.memory.may_alias(a, b) for a in stored for b in added)):
        return False
    return _stale_reads(loop.op, sweep) == [] and writes_are_disjoint(shadowed, task.memory, loop)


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
