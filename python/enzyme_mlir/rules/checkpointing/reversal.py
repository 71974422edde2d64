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

Memory behind pointers is not copied. For that, a push also marks the journal, and a pop rewinds it to the mark.
"""

from __future__ import annotations

from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.analysis.dependence import writes_are_disjoint
from enzyme_mlir.analysis.graph import Effect
from enzyme_mlir.autodiff.augment import FirstSweep
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.autodiff.task import Task
from enzyme_mlir.dialect import ops
from enzyme_mlir.interfaces.values import is_reference
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.control import FOR_LOOPS
from enzyme_mlir.ir.loops import counted
from enzyme_mlir.ir.traversal import captured_by
from enzyme_mlir.rules.checkpointing.costs import has_steady_steps
from enzyme_mlir.rules.checkpointing.memory import LoopMemory, Shared
from enzyme_mlir.rules.checkpointing.steps import Steps, Surroundings
from enzyme_mlir.support.errors import DifferentiationError
from enzyme_mlir.tape import budget
from enzyme_mlir.tape.checkpoints import checkpointing_of, is_set
from enzyme_mlir.tape.decisions import Decision, Route
from enzyme_mlir.tape.journal import calls as journal
from enzyme_mlir.tape.relocation import duplicate
from enzyme_mlir.tape.schedules import Schedule
from enzyme_mlir.tape.storage import paired_entry


def checkpointed(op: ir.Operation, sweep: FirstSweep, *, is_recurrent: bool) -> CheckpointedLoop | None:
    """Emit the first sweep of a loop that is to have checkpoints. The adjoint of a recurrent one must run backwards."""
    is_marked = checkpointing_of(op) is not None
    if not (is_marked or (_has_budget(sweep) and (is_recurrent or _updates_memory(op, sweep.task)))):
        return None
    if marks.JOURNALED.is_on(op) and not is_set(op, marks.JOURNALED):
        return None
    steps = Steps(op, sweep.task)
    try:
        memory = LoopMemory(op, steps.carried, sweep)
    except DifferentiationError as error:
        if is_marked:
            raise
        sweep.task.derivatives.taped_whole.append((_ops_in_step(op, sweep.task), error))
        return None  # Its whole tape may yet fit, and the meter will tell.
    sweep.scopes.repeated.append(Decision.on_loop(op, Route.CHECKPOINTED))
    return CheckpointedLoop(steps, memory, sweep)


def _ops_in_step(loop: ir.Operation, task: Task) -> int:
    inside, derivatives = task.graph.inside(loop), task.derivatives
    called = (op.attributes["callee"].value for op in inside if op in task.graph.bindings)
    reached = {name for callee in called for name in derivatives.prepared.callees_first(callee)}
    return len(inside) + sum(len(derivatives.program.graph(name).ops) for name in reached)


def _has_budget(sweep: FirstSweep) -> bool:
    return sweep.task.options.max_tape is not None and not sweep.is_budgeted


def _updates_memory(op: ir.Operation, task: Task) -> bool:
    """Whether an iteration may read what an earlier one wrote, though no adjoint flows that way."""
    accesses = task.memory.outer_accesses(op)
    read = {access.memory for access in accesses if access.effect is Effect.READ}
    updated = {access.memory for access in accesses if access.effect is Effect.WRITE} & read
    accesses = [access for access in accesses if access.memory in updated]
    return not writes_are_disjoint(accesses, task.memory, counted(op)) if op.name in FOR_LOOPS else bool(accesses)


class CheckpointedLoop:
    """Making one emits the first sweep."""

    def __init__(self, steps: Steps, memory: LoopMemory, sweep: FirstSweep) -> None:
        op = steps.op
        self._steps, self._memory, self._task, self._marks = steps, memory, sweep.task, checkpointing_of(op)
        if _has_budget(sweep) and self._marks is not None and self._marks.states is None:
            self._marks = None  # The loop asks for no schedule in particular.
        self._captured = captured_by(op)
        self._is_journaled = marks.JOURNALED.is_on(op)
        self._layout: list[list[tuple[ir.Type, dict[str, ir.Attribute]]]] = []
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
        if self._is_journaled and self._state_size is not None:
            in_journal = journal.ask(self._task.symbols, "checkpoint_size")
            self._state_size = build.integer("addi", self._state_size, in_journal)
        self._tell_journal(tape)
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
        seeds = [sweep.or_zero(steps.results[n], adjoints[n]) for n in positions]
        self._tell_journal(tape, "turn")
        limit, allowance = self._task.options.max_tape, None
        if limit is not None and self._state_size is not None:
            state_size, is_steady = sweep.recall(self._state_size), has_steady_steps(steps.op, self._task)
            allowance = budget.Allowance(limit, tape, state_size, count, seeds, is_steady=is_steady)

        def undo_segment(held: ir.Value, stop: ir.Value, step_size: ir.Value, *carried: ir.Value) -> list[ir.Value]:
            schedule = allowance.schedule(step_size) if allowance else Schedule.of(self._marks, count)
            start, state, restored, allocations = self._pop(tape, around)
            held = build.integer("subi", held, 1)
            if loop is None or self._marks is None or self._marks.is_binomial:  # Or every segment has its checkpoint.
                start, held, *state = self._descend(tape, schedule, start, stop, held, state, restored, shared)
            measurement = allowance and budget.Measurement(allowance)
            self._tell_journal(tape, "mark")
            undo = steps.record(sweep, state, start, stop, restored)
            self._tell_journal(tape)
            if measurement:
                measurement.note_tape()
            found = undo(dict(zip(positions, carried, strict=True)))
            self._tell_journal(tape, "rewind")  # Now, while all that the segment has written is still allocated.
            if measurement:
                step_size = measurement.finish(build.integer("subi", stop, start), step_size, self._task.symbols)
            for allocation in allocations:
                build.dealloc(allocation)
            return [held, start, step_size, *found]

        initial = [sweep.recall(self._held), count, build.index(0), *seeds]
        _, _, _, *found = build.repeat(initial, lambda held, *_: build.compare("ne", held, 0), undo_segment)
        if allowance:
            allowance.end()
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
        self._copied = list(copies)
        self._layout = self._layout or [[(value.type, paired_entry(value.type)) for value in part] for part in parts]
        for part, layout in zip(parts, self._layout, strict=True):
            for value, (_, entry) in zip(part, layout, strict=True):
                ops.push(tape, value, **entry)
        self._tell_journal(tape, "mark")

    def _pop(
        self, tape: ir.Value, around: Surroundings
    ) -> tuple[ir.Value, list[ir.Value], Surroundings, list[ir.Value]]:
        """The step, the state, where its memory is, and what to free when done with that."""
        parts = [[ops.pop(tape, type_, **entry) for type_, entry in part[::-1]][::-1] for part in self._layout[::-1]]
        snapshots, allocations, copies, state, [start] = parts
        self._restore_globals(snapshots)
        self._tell_journal(tape, "rewind")
        return start, state, around.replacing(dict(zip(self._copied, copies, strict=True))), allocations

    def _tell_journal(self, tape: ir.Value, command: str | None = None) -> None:
        """Give the journal a command, if the loop has one. Then put what it holds on the meter of the budget."""
        if self._is_journaled and command is not None:
            journal.emit(self._task.symbols, command)
        if self._is_journaled and self._task.options.max_tape is not None:
            budget.meter(tape, journal.ask(self._task.symbols, "growth"))

    def _restore_globals(self, snapshots: Sequence[ir.Value]) -> None:
        for snapshot, buffer in zip(snapshots, self._memory.global_buffers(), strict=True):
            build.copy_cells(snapshot, buffer)
            build.dealloc(snapshot)
