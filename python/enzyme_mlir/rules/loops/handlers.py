"""Counted loops, of `scf` and `affine` alike. The adjoint of

    r = for i in span carrying (x = x0) { yield f(i, x) }

is a loop from 0 to the trip count, which undoes the last iteration first:

    dx0 = for k in 0..count carrying (dx = dr) { i = span[count - 1 - k]; yield the reverse of f, on dx }

Only recurrences carry an adjoint. Where there is none, `schedule` may find that the iterations can be undone in
their own order, which vectorises, or be run again and undone one at a time.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.autodiff.augment import FirstSweep
from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.interfaces.registry import augment, forward, register, reverse
from enzyme_mlir.interfaces.values import zero_like
from enzyme_mlir.ir import build, gpu
from enzyme_mlir.ir.control import FOR_LOOPS
from enzyme_mlir.ir.loops import CountedLoop, Span, counted
from enzyme_mlir.ir.traversal import find, ops_in
from enzyme_mlir.rules.checkpointing.reversal import CheckpointedLoop, checkpointed
from enzyme_mlir.rules.families.branches import describe_control_flow
from enzyme_mlir.rules.gpu.replays import drop_stores
from enzyme_mlir.rules.gpu.trips import most_trips
from enzyme_mlir.rules.loops.extremes import NO_WINNER, candidate_of, candidate_wins
from enzyme_mlir.rules.loops.schedule import Carry, Schedule, carries_of, only_selects, schedule_of
from enzyme_mlir.rules.parallel.sharing import Sharing, share_reads
from enzyme_mlir.tape.scopes import Counter, Progression

register(*FOR_LOOPS, describe=describe_control_flow)


@forward(*FOR_LOOPS)
def forward_loop(op: ir.Operation, sweep: ForwardSweep) -> None:
    loop = counted(op)

    def run_body(extra: Sequence[ir.Value]) -> list[ir.Value]:
        sweep.run(loop.body, repeats=True)
        return []

    _carry_duals(loop, sweep, run_body, [])


def _carry_duals(
    loop: CountedLoop,
    sweep: ForwardSweep,
    run_body: Callable[[Sequence[ir.Value]], list[ir.Value]],
    extra: Sequence[ir.Value],
) -> list[ir.Value]:
    """Emit the loop, carrying its derivatives and then `extra` values, which `run_body` updates. Returns those."""
    dual = [
        sweep.is_dual(each) or sweep.is_dual(result) for each, result in zip(loop.carried, loop.results, strict=True)
    ]
    initial = sweep.pack(loop.initial, dual)
    body = loop.rebuild([sweep.primal(bound) for bound in loop.bounds], [*initial, *extra])
    with ir.InsertionPoint(body):
        sweep.primals[loop.counter], *carried = body.arguments
        sweep.unpack(loop.carried, dual, carried[: len(initial)])
        updated = run_body(carried[len(initial) :])
        loop.end([*sweep.pack(loop.yielded, dual), *updated])
    results = list(body.owner.results)
    sweep.unpack(loop.results, dual, results[: len(initial)])
    return results[len(initial) :]


@dataclass
class _FirstRun:
    """What the first sweep leaves for the reverse."""

    carries: list[Carry]
    schedule: Schedule
    sharing: Sharing
    span: Span
    trips: ir.Value
    iteration: ir.Value
    winners: dict[int, ir.Value]

    def positions(self, carry: Carry) -> list[int]:
        return [position for position, each in enumerate(self.carries) if each is carry]


@augment(*FOR_LOOPS)
def augment_loop(op: ir.Operation, sweep: FirstSweep) -> None:
    loop = counted(op)
    carries = carries_of(loop, sweep.task)
    if not sweep.task.options.plan:
        carries = [carry if carry is Carry.PASSIVE else Carry.RECURRENCE for carry in carries]
    schedule = schedule_of(loop, carries, sweep)
    if checkpoints := checkpointed(op, sweep, is_recurrent=schedule is Schedule.DESCENDING):
        sweep.notes[op] = checkpoints
        return
    span = loop.span([sweep.primal(bound) for bound in loop.bounds])
    trips = most_trips(loop, sweep) or build.integer("maxsi", span.count, 0)
    run = sweep.notes[op] = _FirstRun(carries, schedule, share_reads(loop, sweep), span, trips, trips, {})
    extremes = run.positions(Carry.EXTREME)

    def run_body(winners: Sequence[ir.Value]) -> list[ir.Value]:
        run.iteration = loop.iteration_of(span, sweep.primal(loop.counter))
        if run.schedule is Schedule.REPLAY:
            for inner in ops_in(loop.body)[:-1]:
                sweep.copy(inner)
        else:
            sweep.run(loop.body, repeats=True)
        return [
            build.select(candidate_wins(loop.carried[n], loop.yielded[n], sweep.primal, sweep.task), run.iteration, old)
            for n, old in zip(extremes, winners, strict=True)
        ]

    winners = _carry_duals(loop, sweep, run_body, [build.index(NO_WINNER) for _ in extremes])
    run.winners = dict(zip(extremes, winners, strict=True))


def _candidate(loop: CountedLoop, position: int) -> ir.Value:
    return candidate_of(loop.carried[position], loop.yielded[position])


@reverse(*FOR_LOOPS)
def reverse_loop(op: ir.Operation, sweep: ReverseSweep) -> None:
    if isinstance(checkpoints := sweep.first.notes[op], CheckpointedLoop):
        checkpoints.reverse(sweep)
        return
    mirror = _Mirror(counted(op), sweep)
    if mirror.run.schedule is Schedule.REPLAY and only_selects(mirror.loop, mirror.run.carries):
        mirror.replay_winners()
    else:
        with mirror.run.sharing.around_loop(mirror.span.count, sweep) as marks:
            adjoint = mirror.replay_iterations() if mirror.run.schedule is Schedule.REPLAY else mirror.undo_iterations()
            for name, mark in marks.items():
                adjoint.attributes[name] = mark
    mirror.pass_to_initial_values()


class _Mirror:
    """Builds the adjoint of one loop."""

    def __init__(self, loop: CountedLoop, sweep: ReverseSweep) -> None:
        self.loop, self.sweep = loop, sweep
        self.run: _FirstRun = sweep.first.notes[loop.op]
        self.adjoints = [sweep.take_adjoint(result) for result in loop.results]
        self.span = loop.span([sweep.primal(bound) for bound in loop.bounds])

    def undo_iterations(self) -> ir.Operation:
        loop, sweep, run = self.loop, self.sweep, self.run
        recurrences = run.positions(Carry.RECURRENCE)
        body = loop.count_to(self.span.count, [sweep.or_zero(loop.results[n], self.adjoints[n]) for n in recurrences])
        with ir.InsertionPoint(body):
            counter, *carried = body.arguments
            iteration = loop.from_the_end(self.span, counter)
            seeds = [*self._seeds(iteration), *zip((loop.yielded[n] for n in recurrences), carried, strict=True)]
            ascending = counter if run.schedule is Schedule.ANY_ORDER else None
            progression = Progression(sweep.first.primal(loop.counter), run.span.lower, run.span.step)
            order = Counter(run.trips, run.iteration, iteration, ascending, progression)
            known = {loop.counter: loop.induction_at(self.span, iteration)}
            with run.sharing.around_iteration(sweep):
                _, *adjoints = sweep.reverse_block(loop.body, seeds, order, known)
            loop.end([sweep.or_zero(loop.carried[n], adjoints[n]) for n in recurrences])
        for position, adjoint in zip(recurrences, body.owner.results, strict=True):
            self.adjoints[position] = adjoint
        return body.owner.operation

    def replay_iterations(self) -> ir.Operation:
        """Values without an adjoint are carried again. Nothing looks at a partial sum or extreme, so any will do."""
        loop, sweep = self.loop, self.sweep
        passive = self.run.positions(Carry.PASSIVE)
        body = loop.count_to(self.span.count, [sweep.primal(loop.initial[n]) for n in passive])
        with ir.InsertionPoint(body):
            iteration, *carried = body.arguments
            values = dict(zip(passive, carried, strict=True))
            arguments = [values[n] if n in values else sweep.zero(each) for n, each in enumerate(loop.initial)]
            induction = loop.induction_at(self.span, iteration)
            replay = sweep.replay(loop.body, [induction, *arguments], drops_stores=gpu.is_in_kernel(loop.body))
            with replay as again, self.run.sharing.around_iteration(sweep):
                if again.drops_stores:
                    drop_stores(body.owner.operation)
                _drop_repeated_assertions(body.owner.operation, loop.op)
                sweep.reverse_block(loop.body, self._seeds(iteration))
            loop.end([again.primal(loop.yielded[n]) for n in passive])
        return body.owner.operation

    def replay_winners(self) -> None:
        loop, sweep = self.loop, self.sweep
        for position, found in self.run.winners.items():
            winner = sweep.recall(found)
            with build.when(build.compare("ne", winner, NO_WINNER)):
                unobserved = [build.constant(each.type, 0) for each in loop.initial]
                with sweep.replay(loop.body, [loop.induction_at(self.span, winner), *unobserved]):
                    sweep.reverse_block(loop.body, [(_candidate(loop, position), self.adjoints[position])])

    def _seeds(self, iteration: ir.Value) -> list[tuple[ir.Value, ir.Value | None]]:
        sums = [(self.loop.yielded[n], self.adjoints[n]) for n in self.run.positions(Carry.SUM)]
        return sums + [(_candidate(self.loop, n), self._if_winner(n, iteration)) for n in self.run.winners]

    def _if_winner(self, position: int, iteration: ir.Value | int) -> ir.Value | None:
        if (adjoint := self.adjoints[position]) is None:
            return None
        is_winner = build.compare("eq", self.sweep.recall(self.run.winners[position]), iteration)
        return build.select(is_winner, adjoint, zero_like(adjoint))

    def pass_to_initial_values(self) -> None:
        for position, initial in enumerate(self.loop.initial):
            is_extreme = position in self.run.winners
            self.sweep.accumulate(
                initial, self._if_winner(position, NO_WINNER) if is_extreme else self.adjoints[position]
            )


def _drop_repeated_assertions(replay: ir.Operation, original: ir.Operation) -> None:
    """The first run has passed the program's own. Those that the derivative has added stay."""
    passed = [(op.location, op.attributes["msg"]) for op in find(original, "cf.assert")]
    for op in find(replay, "cf.assert"):
        if (op.location, op.attributes["msg"]) in passed:
            op.erase()
