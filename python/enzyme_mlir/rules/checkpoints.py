"""Reversing a loop from checkpoints, in place of a tape of all its steps.

A checkpoint is a step's number, the carried values, and a private copy of the memory that the steps depend on. They
lie on the Tape, earliest at the bottom. The reverse of the loop is

    while checkpoints are left:
        start, state = pop
        while start..stop is more than one segment:
            push a copy of (start, state); run on, in place, to where the schedule says
        run start..stop with a tape, and reverse it
        stop = start

The first sweep does the inner loop once, on the primal's own memory. If the schedule has to wait, for a while loop's
trip count or for the room that a budget leaves, the first sweep keeps only the initial state.
"""

from __future__ import annotations

from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.autodiff.augment import FirstSweep
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.dialect import ops
from enzyme_mlir.interfaces.values import is_reference
from enzyme_mlir.rules.checkpoint_memory import LoopMemory, Shared
from enzyme_mlir.rules.checkpoint_steps import Steps, Surroundings
from enzyme_mlir.support import build
from enzyme_mlir.support.traversal import captured_by
from enzyme_mlir.tape import budget
from enzyme_mlir.tape.marks import checkpointing_of
from enzyme_mlir.tape.relocation import copy_cells, duplicate
from enzyme_mlir.tape.schedules import Schedule


def wants_checkpoints(op: ir.Operation, sweep: FirstSweep, *, is_sequential: bool) -> bool:
    has_budget = sweep.task.options.max_tape is not None
    return checkpointing_of(op) is not None or (has_budget and is_sequential and not sweep.is_budgeted)


class CheckpointedLoop:
    """Making one emits the first sweep."""

    def __init__(self, op: ir.Operation, sweep: FirstSweep) -> None:
        self._task, self._marks = sweep.task, checkpointing_of(op)
        self._steps = steps = Steps(op, sweep.task)
        self._memory = LoopMemory(op, steps.carried, sweep)
        self._captured = captured_by(op)
        tape, loop = sweep.stack(), steps.counted
        span = None if loop is None else loop.span([sweep.primal(bound) for bound in loop.bounds])
        shadows = {value: sweep.tangents[value] for value in self._captured if value in sweep.tangents}
        around = Surroundings({value: sweep.primal(value) for value in self._captured}, shadows, span)
        state = sweep.pack(steps.initial, steps.dual)
        self._shared = self._memory.copy_once(around.primals | dict(zip(steps.carried, state, strict=False)))

        start = held = build.index(0)
        if span is not None:
            self._count = build.integer("maxsi", span.count, 0)
            if self._marks is not None:
                schedule = Schedule.of(self._marks, self._count)
                start, held, *state = self._descend(
                    tape, schedule, start, self._count, held, state, around, self._shared
                )
        before = budget.meter(tape) if self._marks is None else None
        self._push(tape, start, state, around, self._shared)
        self._state_size = None if before is None else build.integer("subi", budget.meter(tape), before)
        self._held = build.integer("addi", held, 1)
        if span is not None:
            state = steps.advance(state, start, self._count, around)
        else:
            self._count, *state = steps.finish(state, sweep.primal(op.operands[0]), around)
        sweep.unpack(steps.results, steps.dual, state)

    def reverse(self, sweep: ReverseSweep) -> None:
        steps, tape, loop = self._steps, sweep.stack(), self._steps.counted
        adjoints = [sweep.take_adjoint(result) for result in steps.results]
        positions = [
            n
            for n, value in enumerate(steps.carried)
            if sweep.has_adjoint(value) or sweep.has_adjoint(steps.results[n])
        ]
        count, shared = sweep.recall(self._count), self._shared.recalled(sweep.recall)
        around = Surroundings(
            {value: sweep.primal(value) for value in self._captured} | shared.buffers,
            {v: sweep.shadow(v) for v in self._captured if is_reference(v.type) and sweep.is_active(v)},
            None if loop is None else loop.span([sweep.primal(bound) for bound in loop.bounds]),
        )
        final_globals = [duplicate(buffer) for buffer in self._memory.global_buffers()]
        limit, allowance = self._task.options.max_tape, None
        if limit is not None and self._state_size is not None:
            allowance = budget.Allowance(limit, tape, sweep.recall(self._state_size), count)

        def undo_segment(held: ir.Value, stop: ir.Value, step_size: ir.Value, *carried: ir.Value) -> list[ir.Value]:
            schedule = allowance.schedule(step_size) if allowance else Schedule.of(self._marks, count)
            start, state, restored, allocations = self._pop(tape, around)
            held = build.integer("subi", held, 1)
            start, held, *state = self._descend(tape, schedule, start, stop, held, state, restored, shared)
            before = None if limit is None else budget.meter(tape)
            undo = steps.record(sweep, state, start, stop, restored)
            if limit is not None:
                least = after = budget.meter(tape)
                if allowance:
                    step_size = budget.per_step(build.integer("subi", after, before), start, stop, step_size)
                    least = allowance.least(step_size)
                budget.require_room(least, limit, self._task.symbols)
            found = undo(dict(zip(positions, carried, strict=True)))
            for allocation in allocations:
                build.dealloc(allocation)
            return [held, start, step_size, *found]

        seeds = [sweep.or_zero(steps.results[n], adjoints[n]) for n in positions]
        initial = [sweep.recall(self._held), count, build.index(0), *seeds]
        _, _, _, *found = build.repeat(initial, lambda held, *_: build.compare("ne", held, 0), undo_segment)
        self._restore_globals(final_globals)
        for allocation in shared.allocations:
            build.dealloc(allocation)
        for position, adjoint in zip(positions, found, strict=True):
            sweep.accumulate(steps.initial[position], adjoint)

    def _descend(
        self,
        tape: ir.Value,
        schedule: Schedule,
        start: ir.Value,
        stop: ir.Value,
        held: ir.Value,
        state: Sequence[ir.Value],
        around: Surroundings,
        shared: Shared,
    ) -> list[ir.Value]:
        """Run on until one segment is left before `stop`. Returns its start, the checkpoints held, and the state."""

        def run_on(start: ir.Value, held: ir.Value, *state: ir.Value) -> list[ir.Value]:
            self._push(tape, start, state, around, shared)
            following = schedule.next_stop(start, stop, held)
            return [following, build.integer("addi", held, 1), *self._steps.advance(state, start, following, around)]

        return build.repeat([start, held, *state], lambda start, *_: schedule.is_too_long(start, stop), run_on)

    def _push(
        self, tape: ir.Value, start: ir.Value, state: Sequence[ir.Value], around: Surroundings, shared: Shared
    ) -> None:
        carried = dict(zip(self._steps.carried, state, strict=False))
        allocations, copies = self._memory.copy_state(around.primals | carried, shared)
        state = [*(copies.pop(value, each) for value, each in carried.items()), *state[len(carried) :]]
        snapshots = [duplicate(buffer) for buffer in self._memory.global_buffers()]
        parts = [[start], state, list(copies.values()), allocations, snapshots]
        self._copied, self._layout = list(copies), [build.types_of(part) for part in parts]
        for part in parts:
            for value in part:
                ops.push(tape, value)

    def _pop(
        self, tape: ir.Value, around: Surroundings
    ) -> tuple[ir.Value, list[ir.Value], Surroundings, list[ir.Value]]:
        """The step, the state, where its memory is, and what to free when done with that."""
        parts = [[ops.pop(tape, type_) for type_ in reversed(part)][::-1] for part in reversed(self._layout)]
        snapshots, allocations, copies, state, [start] = parts
        self._restore_globals(snapshots)
        return start, state, around.replacing(dict(zip(self._copied, copies, strict=True))), allocations

    def _restore_globals(self, snapshots: Sequence[ir.Value]) -> None:
        for snapshot, buffer in zip(snapshots, self._memory.global_buffers(), strict=True):
            copy_cells(snapshot, buffer)
            build.dealloc(snapshot)
