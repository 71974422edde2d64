"""Running any range of a loop's steps: plainly, to get to a later state, or with a tape, to reverse them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import TypeVar

from mlir import ir

from enzyme_mlir.analysis.nodes import Node
from enzyme_mlir.autodiff.augment import FirstSweep
from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.autodiff.task import Task
from enzyme_mlir.interfaces.values import is_reference
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.cloning import ValueMap
from enzyme_mlir.ir.control import FOR_LOOPS
from enzyme_mlir.ir.loops import Span, counted
from enzyme_mlir.ir.traversal import body_of, terminator_of
from enzyme_mlir.rules.checkpointing.plain import PlainSweep, PointerSweep
from enzyme_mlir.tape.scopes import Counter, Scope

_SomeSweep = TypeVar("_SomeSweep", bound=ForwardSweep)


class Steps:
    """A counted loop, or a while loop that `shape_for_checkpoints` has made one block of.

    A *state* is the carried values, followed by the shadows of those that are references.
    """

    def __init__(self, op: ir.Operation, task: Task) -> None:
        self.op, self._task = op, task
        self.counted = counted(op) if op.name in FOR_LOOPS else None
        self.body = body_of(op, 0 if self.counted else 1)
        self.results = list(op.results)
        self.initial, self.carried, self.yielded = (
            list(values)[len(values) - len(self.results) :]
            for values in (op.operands, self.body.arguments, terminator_of(self.body).operands)
        )
        self.dual = [is_reference(value.type) and task.active.has(value) for value in self.carried]

    def advance(
        self, state: Sequence[ir.Value], start: ir.Value, stop: ir.Value, surroundings: Surroundings
    ) -> list[ir.Value]:
        sweep = surroundings.enter(self._plain_sweep())
        return build.fold(start, stop, state, lambda step, state: self._run(sweep, step, state, surroundings.span))

    def finish(self, state: Sequence[ir.Value], goes_on: ir.Value, surroundings: Surroundings) -> list[ir.Value]:
        """Run a while loop to its end. Returns the number of steps, then the state."""
        sweep = surroundings.enter(self._plain_sweep())

        def run(_: ir.Value, step: ir.Value, *state: ir.Value) -> list[ir.Value]:
            following = self._run(sweep, step, state, None)
            return [sweep.primal(terminator_of(self.body).operands[0]), build.integer("addi", step, 1), *following]

        return build.repeat([goes_on, build.index(0), *state], lambda flag, *_: flag, run)[1:]

    def record(
        self,
        sweep: ReverseSweep,
        state: Sequence[ir.Value],
        start: ir.Value,
        stop: ir.Value,
        surroundings: Surroundings,
    ) -> Callable[[dict[int, ir.Value]], list[ir.Value]]:
        """Run the steps with a tape. The result undoes them, given the adjoints of carried values by position."""
        span, count = surroundings.span, build.integer("subi", stop, start)
        taped = surroundings.enter(_TapedSweep(self, sweep))
        going = build.op("scf.for", [build.index(0), count, build.index(1), *state], build.types_of(state), 1)
        with ir.InsertionPoint(body := build.add_block(going, build.types_of([count, *state]))):
            counter, *carried = body.arguments
            build.op("scf.yield", self._run(taped, build.integer("addi", start, counter), carried, span))

        def undo(adjoints: dict[int, ir.Value]) -> list[ir.Value]:
            def undo_step(undone: ir.Value, carried: list[ir.Value]) -> list[ir.Value]:
                iteration = build.integer("subi", build.integer("subi", count, 1), undone)
                known = self._induction(build.integer("addi", start, iteration), span)
                seeds = zip((self.yielded[n] for n in adjoints), carried, strict=True)
                found = sweep.reverse_block(self.body, seeds, Counter(count, counter, iteration), known)[len(known) :]
                return [sweep.or_zero(self.carried[n], found[n]) for n in adjoints]

            outer, sweep.first = sweep.first, taped
            results = build.fold(build.index(0), count, list(adjoints.values()), undo_step)
            sweep.first = outer
            return results

        return undo

    def _plain_sweep(self) -> PlainSweep:
        followed = {self._task.graph.node(value) for value in compress(self.carried, self.dual)}
        return (PointerSweep if marks.JOURNALED.is_on(self.op) else PlainSweep)(self._task, followed)

    def _run(self, sweep: ForwardSweep, step: ir.Value, state: Sequence[ir.Value], span: Span | None) -> list[ir.Value]:
        sweep.primals.update(self._induction(step, span))
        sweep.unpack(self.carried, self.dual, state)
        sweep.run(self.body, repeats=True)
        return sweep.pack(self.yielded, self.dual)

    def _induction(self, step: ir.Value, span: Span | None) -> ValueMap:
        if self.counted is None or span is None:
            return {}
        return {self.counted.counter: self.counted.induction_at(span, step)}


@dataclass(frozen=True)
class Surroundings:
    """What the steps take from outside the loop: the values that they capture, the shadows of those, and the bounds."""

    primals: ValueMap
    shadows: ValueMap
    span: Span | None

    def replacing(self, buffers: ValueMap) -> Surroundings:
        return Surroundings(self.primals | buffers, self.shadows, self.span)

    def enter(self, sweep: _SomeSweep) -> _SomeSweep:
        sweep.primals.update(self.primals)
        sweep.tangents.update(self.shadows)
        return sweep


class _TapedSweep(FirstSweep):
    """The first sweep of one segment. Its reverse follows at once, so only the loop's own writes matter to it."""

    follows_cells = False

    def __init__(self, steps: Steps, sweep: ReverseSweep) -> None:
        root = Scope(ir.InsertionPoint.current.block, sweep.first.scope, (sweep.stack(), sweep.stack()), is_shared=True)
        root.may_recompute = sweep.first.scope_of[steps.op.block].may_recompute
        super().__init__(sweep.task, sweep.first.scopes, steps.op.block, root)
        self.is_budgeted = self.task.options.max_tape is not None
        self.contended = sweep.first.contended
        self._steps = steps

    def changes_after(self, op: ir.Operation, memory: Node) -> bool:
        loop, analysis = self._steps.op, self.task.memory
        start = self.task.graph.spans[loop].start
        return analysis.is_local_to(memory, loop) or analysis.changes(memory, start, self._steps.body)
