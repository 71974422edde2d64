"""Reads that the iterations of a parallel loop share become adds that would race. In order of preference:

    the iterations read apart, m[i] or a tile    plain adds
    all read one cell, m[c]                      a reduction, added to the cell after the loop
    a stencil, m[i - 1] and m[i + 1]             plain adds, in as many phases as the stencil is wide
    anything else                                atomic adds

Writes need no care: the primal has no race, so no other iteration touches a cell that one writes. A tensor from outside
the loop has a shadow for the time being, so that the loop need not carry its adjoint.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from mlir import ir

from enzyme_mlir.analysis.dependence import separation_within
from enzyme_mlir.analysis.graph import Effect
from enzyme_mlir.analysis.nodes import Node
from enzyme_mlir.autodiff.augment import FirstSweep
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.autodiff.task import Task
from enzyme_mlir.ir import build
from enzyme_mlir.ir.loops import CountedLoop, parallel_mark, phases_of
from enzyme_mlir.ir.traversal import ancestors, captured_by, is_defined_in, terminator_of, users_of
from enzyme_mlir.rules.families.cells import LOADS, add_atomically
from enzyme_mlir.rules.parallel.footprints import footprint_of
from enzyme_mlir.rules.parallel.reads import (
    Read,
    add_to_shadow,
    has_known_adds,
    is_added_to,
    is_scalable,
    reached_by,
    reads_of,
    summed_in_slots,
)
from enzyme_mlir.rules.vector.accesses import WRITE_OF
from enzyme_mlir.tape.checkpoints import checkpointing_of

_WIDEST_STENCIL = 8
_EXTRACTIONS = ("tensor.extract", "tensor.extract_slice")


def share_reads(loop: CountedLoop, sweep: FirstSweep) -> Sharing:
    """Decided in the first sweep, which already names the derivatives of callees."""
    sharing = Sharing(loop, sweep.task)
    if not phases_of(loop.op) or not sharing.plan():
        return Sharing(loop, sweep.task)
    sweep.contended.update(sharing.atomic)
    return sharing


class Sharing:
    """How the adjoint of one loop is kept from racing. Until it has a plan, the loop runs in order."""

    def __init__(self, loop: CountedLoop, task: Task) -> None:
        self._loop, self._task = loop, task
        self._phases = 0
        self._reduced: list[ir.Operation] = []
        self._tensors: list[ir.Value] = []
        self.atomic: list[ir.Operation] = []

    def plan(self) -> bool:
        """Whether the adjoint can be parallel."""
        loop, task = self._loop, self._task
        accesses = [a for a in task.memory.outer_accesses(loop.op) if a.memory in task.active.nodes]
        if not all(has_known_adds(access, task) for access in accesses):
            return False
        self._phases = phases_of(loop.op)
        written = {task.memory.alias_group(access.memory) for access in accesses if access.effect is not Effect.READ}
        groups: dict[Node | ir.Value, list[Read]] = defaultdict(list)
        for access in [access for access in accesses if is_added_to(access, task)]:
            group = task.memory.alias_group(access.memory)
            if access.op.name in LOADS and group not in written and self._is_invariant(access.op):
                self._reduced.append(access.op)
            else:
                groups[task.memory.readers_group(access.memory)] += reads_of(access, loop, task)
        self._tensors = [value for value in captured_by(loop.op) if _is_float_tensor(value) and task.active.has(value)]
        for tensor in self._tensors:
            for user in self._users_of(tensor):
                if user.name == "tensor.extract" and self._is_invariant(user):
                    self._reduced.append(user)
                elif user.name in (*_EXTRACTIONS, *WRITE_OF):
                    groups[tensor].append(Read(user, footprint_of(user, tensor, loop), not is_scalable(user)))
                else:
                    groups[tensor].append(Read(loop.op, None))  # Each iteration has an adjoint for all of it.
        for reads in groups.values():
            phases = separation_within([read.footprint for read in reads], loop)
            if phases is not None and phases <= _WIDEST_STENCIL:
                self._phases = max(self._phases, phases)
            elif all(read.can_be_atomic for read in reads):
                self.atomic += [read.op for read in reads]
            else:
                return False
        return task.options.atomics or (self._phases == 1 and not self.atomic)

    def _is_invariant(self, op: ir.Operation) -> bool:
        return op.block == self._loop.body and not any(is_defined_in(each, self._loop.op) for each in op.operands)

    def _users_of(self, tensor: ir.Value) -> list[ir.Operation]:
        """Those in the loop that may give it an adjoint."""
        inside = [user for user in users_of(tensor) if self._loop.op in ancestors(user)]
        return [user for user in inside if self._task.active.has_op(user) or user == terminator_of(user.block)]

    @contextmanager
    def around_loop(self, count: ir.Value, sweep: ReverseSweep) -> Iterator[dict[str, ir.Attribute]]:
        """Build the adjoint loop inside this. Gives the attributes that it should have."""
        outer = sweep.detours
        extractions = [user for tensor in self._tensors for user in self._users_of(tensor) if user.name in _EXTRACTIONS]
        sweep.detours = outer | {op: partial(add_to_shadow, op, sweep) for op in extractions}

        def add_after_loop(op: ir.Operation, total: ir.Value) -> None:
            with build.when(build.compare("sgt", count, 0)):
                add_to_shadow(op, sweep, total)

        with summed_in_slots(self._reduced, sweep, add_after_loop):
            yield parallel_mark(self._phases) if self._phases else {}
        sweep.detours = outer

    @contextmanager
    def around_iteration(self, sweep: ReverseSweep) -> Iterator[None]:
        """Reverse the loop's body inside this."""
        if not self._phases:
            yield
            return
        sweep.first.scope_of[self._loop.body].has_own_stack = self._can_do_without_the_tape()
        with sweep.collecting(self._tensors, into_shadows=True) as wholes:
            yield
        for tensor, adjoint in wholes.items():
            with build.each_cell(shadow := sweep.shadow(tensor)) as indices:
                add_atomically(build.extract(adjoint, indices), shadow, indices)

    def _can_do_without_the_tape(self) -> bool:
        """Whether each iteration may have a stack of its own, in place of the shared Tape.

        Not under `max_tape`, whose meter is on the Tape. Nor with checkpoints, which restore globals in place.
        """
        task = self._task
        inside = task.graph.inside(self._loop.op)
        inside += [each for op in inside if op in task.graph.bindings for g in reached_by(op, task) for each in g.ops]
        return task.options.max_tape is None and not any(checkpointing_of(op) for op in inside if op.regions)


def _is_float_tensor(value: ir.Value) -> bool:
    return isinstance(value.type, ir.RankedTensorType) and isinstance(value.type.element_type, ir.FloatType)
