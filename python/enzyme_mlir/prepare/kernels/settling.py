"""The kernels of a derivative become stock ones again, and get their memory without a heap.

workgroup memory            an attribution of the launch, or a part of its dynamic memory
a thread's small buffer     its stack
a thread's large buffer     a row of one that the host allocates, if the host can tell the size
"""

from __future__ import annotations

import math

from mlir import ir

from enzyme_mlir.ir import build, gpu, llvm
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.gpu import Launch
from enzyme_mlir.ir.loops import count, loop_ops
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.queries import has_no_effects, set_operands
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.traversal import defining_op, find, has_uses, ops_in, users_of, walk
from enzyme_mlir.prepare.barriers.private import is_only_indexed
from enzyme_mlir.prepare.marked_loops import keeping_marks
from enzyme_mlir.prepare.ties import keeping_ties
from enzyme_mlir.tape.layouts import is_predictable, predict
from enzyme_mlir.tape.slots import promote_slots

_LARGEST_ON_STACK = 1024
_ALIGNMENT = 16
_MOST_FIXED_BYTES = 40 << 10
"""PTX allows 48 KiB of fixed workgroup memory, and reductions take some. A GPU has more, but only as dynamic memory."""


def settle_kernels(function: ir.Operation) -> None:
    """For a derivative that is complete."""
    if not find(function, gpu.LAUNCH):
        return
    promote_slots(function)
    _tidy(function)
    while sum(_drop_idle_stores(op) + _drop_idle_loops(op) for op in find(function, gpu.LAUNCH)):
        _tidy(function)
    for launch in map(Launch, find(function, gpu.LAUNCH)):
        with launch.op.location:
            for op in find(launch.op, "gpu.memset"):
                with ir.InsertionPoint.at_block_begin(launch.body):
                    thread, threads = launch.number_in_block(), build.product(launch.block)
                fill_together(op, thread, threads)
            for op in find(launch.op, "memref.alloc"):
                _take_off_the_heap(op, launch)
            _attribute_memory(launch)


def _tidy(function: ir.Operation) -> None:
    with keeping_marks(function), keeping_ties(function):
        run_passes(function, "canonicalize")


def _drop_idle_stores(kernel: ir.Operation) -> int:
    """An adjoint first runs its kernel again, but may not need what that leaves in workgroup memory."""
    idle = []
    for buffer in [op.result for op in find(kernel, "gpu.alloc")]:
        reached = users_of(buffer)
        for op in reached:
            is_step = op.name == "memref.load" or (has_no_effects(op) and len(op.results) and not len(op.regions))
            if is_step:
                reached += [user for result in op.results for user in users_of(result) if user not in reached]
            elif op.name != "memref.store" or op.operands[1] != buffer:
                break
        else:
            idle += [op for op in reached if op.name == "memref.store"]
    for op in idle:
        op.erase()
    return len(idle)


def _drop_idle_loops(kernel: ir.Operation) -> bool:
    """MLIR cannot see that a loop over tiles is of no use, if nothing wants its results."""
    found = False
    for loop in loop_ops(kernel):
        if find(loop, "gpu.barrier") and not any(map(has_uses, loop.results)) and _is_idle(loop):
            with ir.InsertionPoint(loop), loop.location:
                gpu.barrier()
            loop.erase()
            found = True
    return found


def _is_idle(loop: ir.Operation) -> bool:
    own = {op.result for op in find(loop, "gpu.alloc")}
    return all(
        op.name in ("scf.for", "scf.if", "memref.load", "gpu.alloc", *gpu.COLLECTIVES)
        or (op.name == "memref.store" and op.operands[1] in own)
        or has_no_effects(op)
        for op in walk(loop)
    )


def fill_together(op: ir.Operation, thread: ir.Value, threads: ir.Value) -> None:
    """Replace a `gpu.memset` of workgroup memory. `thread` is the number of one of the block's `threads`."""
    buffer, value = op.operands
    with ir.InsertionPoint(op), op.location:
        steps = ops_in(op.block)
        if steps[steps.index(op) - 1] != defining_op(buffer):
            gpu.barrier()
        extents = [build.size(buffer, axis) for axis in reversed(range(buffer.type.rank))]

        def fill(number: ir.Value, _: list[ir.Value]) -> list[ir.Value]:
            build.store(value, buffer, gpu.unflattened(number, extents)[::-1])
            return []

        count(thread, build.product(extents), threads, [], fill)
        gpu.barrier()
    op.erase()


def _take_off_the_heap(op: ir.Operation, launch: Launch) -> None:
    buffer, type_ = op.result, op.result.type
    frees = [user for user in users_of(buffer) if user.name == "memref.dealloc"]
    if [free.block for free in frees] != [op.block]:
        return
    if type_.has_static_shape and _fixed_bytes(type_) <= _LARGEST_ON_STACK:
        frees[0].erase()
        with ir.InsertionPoint.at_block_begin(launch.body), op.location:
            replace(op, [build.alloc(type_, on_stack=True)])
    elif is_only_indexed(buffer) and is_predictable(list(op.operands), launch.op):
        frees[0].erase()
        with ir.InsertionPoint(launch.op), op.location:
            sizes = [*(predict(size, launch.op, {}) for size in op.operands), build.product(launch.sizes)]
            whole = gpu.alloc(ir.MemRefType.get([*type_.shape, build.DYNAMIC], type_.element_type), sizes)
        with ir.InsertionPoint.after(launch.op), op.location:
            gpu.dealloc(whole)
        with ir.InsertionPoint(op), op.location:
            thread = launch.number_in_grid()  # Last, so that neighbouring threads touch neighbouring cells.
        for user in users_of(buffer):
            set_operands(user, [*(whole if each == buffer else each for each in user.operands), thread])
        op.erase()


def _attribute_memory(launch: Launch) -> None:
    for op in [op for op in find(launch.op, "gpu.alloc") if not has_uses(op.result)]:
        op.erase()
    shared = find(launch.op, "gpu.alloc")
    fixed = [op for op in shared if op.result.type.has_static_shape]
    if sum(_fixed_bytes(op.result.type) for op in fixed) > _MOST_FIXED_BYTES:
        fixed = []
    private = [op for op in ops_in(launch.body) if op.name == "memref.alloca" and "private" in str(op.result.type)]
    if dynamic := [op for op in shared if op not in fixed]:
        _share_dynamic_memory(dynamic, launch)
    if fixed or private:
        types = ([op.result.type for op in ops] for ops in (fixed, private))
        for op, argument in zip((*fixed, *private), launch.attribute(*types), strict=True):
            replace(op, [argument])


def _share_dynamic_memory(allocations: list[ir.Operation], launch: Launch) -> None:
    """The host knows the size of each."""
    with ir.InsertionPoint(launch.op):
        starts = [build.index(0)]
        for op in allocations:
            length = build.integer("addi", bytes_of(op), _ALIGNMENT - 1)
            starts.append(build.integer("addi", starts[-1], build.integer("andi", length, -_ALIGNMENT)))
        launch.set_dynamic_bytes(build.cast_index(starts[-1], ir.IntegerType.get_signless(32)))
    for op, start in zip(allocations, starts, strict=False):
        with ir.InsertionPoint(op):
            bytes_ = ir.MemRefType.get([build.DYNAMIC], llvm.integer(8), memory_space=op.result.type.memory_space)
            whole = build.value("gpu.dynamic_shared_memory", [], bytes_)
            replace(op, [build.value("memref.view", [whole, start, *op.operands], op.result.type)])


def bytes_of(allocation: ir.Operation) -> ir.Value:
    """Build the size of what an op allocates."""
    return build.product([build.index(_fixed_bytes(allocation.result.type)), *allocation.operands])


def _fixed_bytes(type_: ir.MemRefType) -> int:
    return math.prod(extent for extent in type_.shape if extent != build.DYNAMIC) * size_of(type_.element_type)
