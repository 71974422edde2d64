"""Reads that the threads of a kernel share become adds that would race. As for a parallel loop, in order of preference:

    the cell is the thread's own, x[i]              a plain add
    it is the block's, x[c] or tile[j]              a `gpu.all_reduce`, which the first thread adds to the cell
    anything else                                   an atomic add

A reduction needs the whole block. So a read in a branch is summed by each thread first, and reduced at the end of the
kernel. Reads of workgroup memory can race only if no barrier stands between them.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from mlir import ir
from mlir.dialects import arith

from enzyme_mlir.analysis.divergence import divergence_in
from enzyme_mlir.analysis.graph import Effect
from enzyme_mlir.analysis.nodes import Node
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.autodiff.task import Task
from enzyme_mlir.interfaces.values import zero
from enzyme_mlir.ir import build, gpu
from enzyme_mlir.ir.control import LOOPS
from enzyme_mlir.ir.gpu import Launch
from enzyme_mlir.ir.traversal import (
    ancestors,
    blocks_in,
    constant_of,
    defining_block,
    find,
    is_defined_in,
    ops_in,
    walk,
)
from enzyme_mlir.rules.families.cells import LOADS
from enzyme_mlir.rules.gpu.threads import Threads, are_apart
from enzyme_mlir.rules.parallel.reads import Read, add_to_shadow, has_known_adds, is_added_to, reads_of, summed_in_slots
from enzyme_mlir.support.errors import DifferentiationError


class KernelSharing:
    """How the adjoint of one kernel is kept from racing."""

    def __init__(self, launch: Launch, task: Task) -> None:
        self._launch, self._task, self._divergence = launch, task, divergence_in(launch)
        self._workgroup = {op.result for op in find(launch.op, "gpu.alloc")}
        self.atomic: list[ir.Operation] = []
        self._reduced_at_once: list[ir.Operation] = []
        self._reduced_at_end: list[ir.Operation] = []

        accesses = [each for each in task.graph.accesses_in(launch.op) if self._is_shared(each.memory)]
        written = {task.memory.alias_group(each.memory) for each in accesses if each.effect is not Effect.READ}
        groups: dict[Node, list[Read]] = defaultdict(list)
        for access in accesses:
            if not has_known_adds(access, task):
                message = f"cannot keep the adjoint of this '{access.op.name}' from racing with other threads"
                raise DifferentiationError(access.op.location, message, hint="use loads and stores in a kernel")
            if is_added_to(access, task) and not _is_also_written(access.op):
                group = task.memory.alias_group(access.memory)
                groups[group] += reads_of(access, Threads(launch.op, launch.ids[0], self._workgroup.__contains__), task)
                self._reduce_if_uniform(access.op, is_written=group in written)
        for group, reads in groups.items():
            self._choose(reads, is_workgroup=task.memory.is_local_to(group, launch.op))

    def _is_shared(self, memory: Node) -> bool:
        """Whether it has a shadow, and is not a thread's own."""
        task = self._task
        is_private = task.memory.is_local_to(memory, self._launch.op) and not any(
            memory is task.graph.node(buffer) for buffer in self._workgroup
        )
        return memory in task.active.nodes and memory is not task.graph.peers and not is_private

    def _reduce_if_uniform(self, op: ir.Operation, *, is_written: bool) -> None:
        launch = self._launch
        if op.name not in LOADS or not isinstance(op.result.type, ir.FloatType) or self._divergence.varies(op.result):
            return
        if all(constant_of(size) == 1 for size in launch.block):
            return
        buffer, *indices = op.operands
        is_at_hand = all(not is_defined_in(each, launch.op) or defining_block(each) == launch.body for each in indices)
        if is_at_hand and not is_written and not is_defined_in(buffer, launch.op):
            self._reduced_at_end.append(op)
        elif not self._divergence.diverges(op.block):
            self._reduced_at_once.append(op)

    def _choose(self, reads: list[Read], *, is_workgroup: bool) -> None:
        launch = self._launch
        phases, repeating = _phases(launch.body, [read.op for read in reads]) if is_workgroup else ([], set())

        def is_same_in_phase(value: ir.Value) -> bool:
            owner = defining_block(value).owner.operation
            is_uniform = is_workgroup and not self._divergence.varies(value)
            return value in self._workgroup or (is_uniform and repeating.isdisjoint([owner, *ancestors(owner)]))

        for rivals in [[read for read in reads if read.op in phase] for phase in phases] or [reads]:
            ids = launch.thread_ids if is_workgroup else launch.ids
            if not are_apart([read.footprint for read in rivals], launch, ids, is_same_in_phase):
                self.atomic += [read.op for read in rivals]

    @contextmanager
    def around_kernel(self, adjoint: Launch, sweep: ReverseSweep) -> Iterator[None]:
        """Reverse the kernel's body inside this."""

        def add_for_block(op: ir.Operation, term: ir.Value) -> None:
            with sum_of_block(term, adjoint) as total:
                add_to_shadow(op, sweep, total)

        outer = sweep.detours
        sweep.detours = outer | {op: partial(add_for_block, op) for op in self._reduced_at_once}
        with summed_in_slots(self._reduced_at_end, sweep, add_for_block):
            yield
        sweep.detours = outer


@contextmanager
def sum_of_block(term: ir.Value, launch: Launch) -> Iterator[ir.Value]:
    """Build code that one thread runs with the sum. Not if that is zero: the read may never have been made."""
    total = gpu.reduction("add", term)
    is_first = build.compare("eq", launch.number_in_block(), 0)
    with build.when(build.integer("andi", is_first, arith.cmpf(arith.CmpFPredicate.UNE, total, zero(total.type)))):
        yield total


def _is_also_written(load: ir.Operation) -> bool:
    """Whether the thread stores to the cell too, with no barrier between. No other thread may then read it."""
    if load.name != "memref.load":
        return False
    steps = ops_in(load.block)
    for side in (steps[steps.index(load) :], steps[steps.index(load) :: -1]):
        for op in side:
            if op.name == "memref.store" and list(op.operands)[1:] == list(load.operands):
                return True
            if _synchronises(op):
                break
    return False


def _synchronises(op: ir.Operation) -> bool:
    return any(each.name in (*gpu.COLLECTIVES, "gpu.memset") for each in walk(op))


def _phases(body: ir.Block, reads: Sequence[ir.Operation]) -> tuple[list[set[ir.Operation]], set[ir.Operation]]:
    """The sets of reads that may run at once, and the loops of which two iterations may be reading at once."""
    phases, repeating = [{read} for read in reads], set[ir.Operation]()

    def join(rivals: set[ir.Operation]) -> None:
        met = [phase for phase in phases if phase & rivals]
        phases[:] = [phase for phase in phases if phase not in met] + ([set().union(*met)] if met else [])

    def visit(block: ir.Block, since_barrier: set[ir.Operation]) -> set[ir.Operation]:
        for op in ops_in(block):
            if op.name == "gpu.barrier":
                since_barrier = set()
            elif op in reads:
                join(since_barrier := since_barrier | {op})
            elif op.name in LOOPS:
                for inner in blocks_in(op) * 2:
                    at_end = visit(inner, since_barrier)
                    repeating.update([op] if any(op in ancestors(read) for read in at_end) else [])
                    since_barrier = since_barrier | at_end
            else:
                for inner in blocks_in(op):  # Different threads may take different arms.
                    since_barrier = since_barrier | visit(inner, since_barrier)
        return since_barrier

    visit(body, set())
    return phases, repeating
