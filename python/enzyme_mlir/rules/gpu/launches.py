"""The tangent of a kernel is that kernel with tangents. Its adjoint is a kernel of the same shape, in which each thread
undoes its own work, last to first. A barrier reverses to a barrier, which so keeps the same threads apart.

    launch:                             launch:
        s[t] = x[i]                         s[t] = x[i];  barrier;  v = s[t + 1]        again, in place of a tape
        barrier                 ->          ds[t + 1] += dy[i] * cos(v);  dy[i] = 0
        y[i] = sin(s[t + 1])                barrier
                                            dx[i] += ds[t]

If the kernel cannot run again (`replays.py`), the planner treats its threads as the iterations of a loop. The tape is
then an array on the device, with a cell for each thread.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from mlir import ir

from enzyme_mlir.autodiff.augment import FirstSweep
from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.autodiff.task import Task
from enzyme_mlir.interfaces.registry import (
    augment,
    covered,
    forward,
    inactive,
    register,
    reverse,
    terminators,
    unsupported,
)
from enzyme_mlir.interfaces.values import is_continuous, zero
from enzyme_mlir.ir import build, gpu
from enzyme_mlir.ir.cloning import ValueMap
from enzyme_mlir.ir.gpu import Launch
from enzyme_mlir.ir.traversal import captured_by, find
from enzyme_mlir.prepare.kernels.bodies import IDS
from enzyme_mlir.rules.families.cells import ATOMICS, add_atomically
from enzyme_mlir.rules.gpu.replays import drop_stores, inputs_to_copy
from enzyme_mlir.rules.gpu.sharing import KernelSharing, sum_of_block
from enzyme_mlir.rules.memref import is_atomic_sum
from enzyme_mlir.support.errors import DifferentiationError
from enzyme_mlir.tape.checkpoints import checkpointing_of
from enzyme_mlir.tape.scopes import Counter

register(gpu.LAUNCH, describe=lambda op, facts: None)
register("gpu.printf", describe=lambda op, facts: facts.is_unrepeatable(), inactive=True)
inactive(*IDS)
terminators("gpu.terminator", "gpu.return", "gpu.yield")
covered("as a gpu.launch", "gpu.launch_func", "gpu.func", "gpu.module")


def _ops(names: str) -> list[str]:
    return [f"gpu.{name}" for name in names.split()]


unsupported("the kernel is compiled already; differentiate its gpu.func", "gpu.binary")
unsupported("launch a plain grid of blocks", *_ops("cluster_block_id cluster_dim cluster_dim_blocks cluster_id"))
unsupported("distribute it over the lanes first", "gpu.warp_execute_on_lane_0")
unsupported(
    "write the product with loads and stores",
    *_ops("subgroup_mma_compute subgroup_mma_constant_matrix subgroup_mma_elementwise subgroup_mma_load_matrix"),
    *_ops("subgroup_mma_store_matrix subgroup_mma_extract_thread_local subgroup_mma_insert_thread_local"),
)
unsupported(
    "it calls NVIDIA's sparse library; write the kernel out",
    *_ops("create_2to4_spmat create_bsr create_coo create_coo_aos create_csc create_csr create_dn_tensor"),
    *_ops("destroy_dn_tensor destroy_sp_mat sddmm sddmm_buffer_size set_csr_pointers spgemm_copy spgemm_create_descr"),
    *_ops("spgemm_destroy_descr spgemm_work_estimation_or_compute spmat_get_size spmm spmm_buffer_size spmv"),
    "gpu.spmv_buffer_size",
)


@forward(gpu.LAUNCH)
def forward_launch(op: ir.Operation, sweep: ForwardSweep) -> None:
    _refuse_ordered_atomics(op, sweep.task)
    _sweep_kernel(Launch(op), sweep)


def _sweep_kernel(launch: Launch, sweep: ForwardSweep) -> Launch:
    mirror = Launch.build([sweep.primal(size) for size in launch.sizes])
    with ir.InsertionPoint(mirror.body):
        sweep.primals.update(zip(launch.body.arguments, mirror.body.arguments, strict=True))
        sweep.run(launch.body, repeats=True)
        build.op("gpu.terminator")
    return mirror


@dataclass
class _FirstRun:
    """What the first sweep leaves for the reverse. With no `threads`, the adjoint runs the kernel again."""

    sharing: KernelSharing
    copies: ValueMap = field(default_factory=dict)
    """Of the buffers that will have changed by then."""
    threads: ir.Value | None = None
    thread: ir.Value | None = None


@augment(gpu.LAUNCH)
def augment_launch(op: ir.Operation, sweep: FirstSweep) -> None:
    task, launch = sweep.task, Launch(op)
    if not any(
        task.active.has_op(each) and not each.regions and each.name != "gpu.barrier" for each in task.graph.inside(op)
    ):
        sweep.copy(op)
        return
    _refuse_ordered_atomics(op, task)
    for loop in filter(checkpointing_of, (each for each in task.graph.inside(op) if each.regions)):
        message = "a loop in a kernel cannot have checkpoints"
        raise DifferentiationError(loop.location, message, hint="put them on a loop around the launch")
    run = sweep.notes[op] = _FirstRun(KernelSharing(launch, task))
    sweep.contended.update(run.sharing.atomic)
    if (inputs := inputs_to_copy(op, sweep)) is not None:
        for buffer in inputs:
            run.copies[buffer] = gpu.alloc(buffer.type, build.dynamic_sizes(sweep.primal(buffer)))
            gpu.memcpy(run.copies[buffer], sweep.primal(buffer))
        sweep.copy(op)
        return
    for buffer in find(op, "gpu.alloc"):
        if sweep.is_dual(buffer.result):
            raise DifferentiationError(
                op.location,
                "cannot follow a view of workgroup memory through control flow, in a kernel whose input changes",
                hint="use one buffer, and choose its part by an index",
            )
    run.threads = build.product([sweep.primal(size) for size in launch.sizes])
    with _without_checkpoints(sweep):
        mirror = _sweep_kernel(launch, sweep)
    with ir.InsertionPoint.at_block_begin(mirror.body):
        run.thread = mirror.number_in_grid()


@reverse(gpu.LAUNCH)
def reverse_launch(op: ir.Operation, sweep: ReverseSweep) -> None:
    if (run := sweep.first.notes.get(op)) is None:
        return
    launch = Launch(op)
    totals = {value: _cleared_cell(value, op) for value in captured_by(op) if sweep.has_adjoint(value)}
    adjoint = Launch.build([sweep.primal(size) for size in launch.sizes])
    with ir.InsertionPoint(adjoint.body), _without_checkpoints(sweep.first):
        with _second_run(launch, adjoint, run, sweep) as (counter, known):
            sweep.first.scope_of[launch.body].has_own_stack = True
            with run.sharing.around_kernel(adjoint, sweep), sweep.collecting(totals) as terms:
                sweep.reverse_block(launch.body, [], counter, known)
        for value, term in terms.items():
            with sum_of_block(term, adjoint) as total:
                add_atomically(total, totals[value], [])
        build.op("gpu.terminator")
    for copy in run.copies.values():
        gpu.dealloc(sweep.recall(copy))
    for value, cell in totals.items():
        gpu.memcpy(on_host := build.alloc(cell.type), cell)
        sweep.accumulate(value, build.load(on_host))
        build.dealloc(on_host)
        gpu.dealloc(cell)


@contextmanager
def _second_run(
    launch: Launch, adjoint: Launch, run: _FirstRun, sweep: ReverseSweep
) -> Iterator[tuple[Counter | None, ValueMap]]:
    """Run the kernel again, unless it has a tape. Gives what `reverse_block` needs in order to find that tape."""
    arguments, primals = list(adjoint.body.arguments), sweep.first.primals
    if run.threads is not None:
        yield (
            Counter(run.threads, run.thread, adjoint.number_in_grid()),
            dict(zip(launch.body.arguments, arguments, strict=True)),
        )
        return
    originals = {buffer: primals[buffer] for buffer in run.copies}
    primals.update(run.copies)
    with sweep.replay(launch.body, arguments, drops_stores=True):
        primals.update(originals)
        drop_stores(adjoint.op)
        yield None, {}


@contextmanager
def _without_checkpoints(sweep: FirstSweep) -> Iterator[None]:
    """A budget is for the loops around a kernel to keep."""
    outer, sweep.is_budgeted = sweep.is_budgeted, True
    yield
    sweep.is_budgeted = outer


def _cleared_cell(value: ir.Value, launch: ir.Operation) -> ir.Value:
    """Where the threads add up the adjoint of a number that they all use."""
    if not isinstance(value.type, ir.FloatType):
        message = f"cannot add up the adjoint of a '{value.type}' that all the threads of this kernel use"
        raise DifferentiationError(launch.location, message, hint="pass its numbers one by one, or in a buffer")
    cell = gpu.alloc(ir.MemRefType.get([], value.type))
    build.op("gpu.memset", [cell, zero(value.type)])
    return cell


def _refuse_ordered_atomics(launch: ir.Operation, task: Task) -> None:
    """The derivative would have to repeat the order in which the threads came."""
    for op in filter(task.active.has_op, find(launch, *ATOMICS)):
        if is_continuous(op.result.type) and (not is_atomic_sum(op) or task.active.has(op.result)):
            what = "the old value that it returns" if is_atomic_sum(op) else "which thread's value it keeps"
            raise DifferentiationError(
                op.location,
                f"cannot differentiate this '{op.name}' in a kernel: {what} depends on the order of the threads",
                hint="use a sum, or a maximum that is in no loop, on a buffer that the kernel has no other use for",
            )
