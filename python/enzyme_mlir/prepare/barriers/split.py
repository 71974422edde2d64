"""Splitting a parallel loop at its barriers. Its iterations are the *threads* of a *team*.

Between two barriers the threads need nothing from each other, so each such stretch becomes a loop of its own. Control
flow that holds a barrier moves outside, if all threads take it alike:

    parallel t:                             parallel t:  a[t] = f(t)
        a[t] = f(t)                         for s in 0..n:
        for s in 0..n:              ->          parallel t:  x[t] = a[t + 1]
            barrier                             parallel t:  a[t] = x[t]
            x = a[t + 1]
            barrier
            a[t] = x

Where threads may part, each stretch runs under a mask instead, as the lanes of a vector do. The arms of a branch run
one after the other, and a loop goes on until no thread is left in it. So a barrier waits for the threads that reach it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce

from mlir import ir

from enzyme_mlir.analysis.divergence import Divergence
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.cloning import create_like, replace
from enzyme_mlir.ir.control import Channel, Control, control_of
from enzyme_mlir.ir.loops import Loop, is_loop
from enzyme_mlir.ir.queries import set_operands
from enzyme_mlir.ir.traversal import ancestors, blocks_in, body_of, defining_op, ops_in, terminator_of, walk
from enzyme_mlir.prepare.barriers.phases import Mask, Phase, Phases, Team
from enzyme_mlir.prepare.barriers.private import move_private_memory_out
from enzyme_mlir.support.errors import CompilationError

IsBarrier = Callable[[ir.Operation], bool]


def split_at_barriers(
    loop: ir.Operation, is_barrier: IsBarrier, varying: Sequence[ir.Value] = (), *, may_be_empty: bool = True
) -> None:
    """Replace an `scf.parallel` with loops that have no barriers, and no other ops that `is_barrier` picks.

    A barrier has no results. It may be nested in the sequential ops of `scf`, but not be in a callee. The `varying`
    values differ between the threads although they do not seem to.
    """
    if not any(map(is_barrier, walk(loop)[1:])):
        return
    with ir.InsertionPoint(loop), loop.location:
        team = Team(loop)
        allocations = move_private_memory_out(team, _blocks_with_barriers(loop, is_barrier))
        sources = [*team.counters, *varying]
        _uncount_divergent_loops(loop, is_barrier, sources)

        def split() -> list[ir.Value]:
            phases = Phases(team, divergence, start=defining_op(build.index(0)))
            _Splitter(phases, divergence, _blocks_with_barriers(loop, is_barrier), is_barrier).emit(body_of(loop))
            return phases.finish()

        divergence, initial = Divergence(body_of(loop), sources), list(loop.operands)[len(team.bounds) :]
        if may_be_empty:
            results = build.branch(build.compare("ne", team.size, 0), build.types_of(initial), split, lambda: initial)
        else:
            results = split()
        for allocation in allocations:
            build.dealloc(allocation)
    replace(loop, results)


def _blocks_with_barriers(loop: ir.Operation, is_barrier: IsBarrier) -> list[ir.Block]:
    """Outer ones first."""
    found: dict[ir.Block, None] = {}
    for barrier in filter(is_barrier, walk(loop)[1:]):
        around = [barrier, *ancestors(barrier)]
        for op in around[1 : around.index(loop)]:
            if control_of(op) is None or op.name.startswith("affine."):
                message = f"cannot wait at a barrier inside this '{op.name}'"
                raise CompilationError(op.location, message, hint="use scf.for, scf.while or scf.if around it")
        found |= dict.fromkeys(op.block for op in reversed(around[: around.index(loop)]))
    return list(found)


def _uncount_divergent_loops(loop: ir.Operation, is_barrier: IsBarrier, sources: Sequence[ir.Value]) -> None:
    """A counted loop that some threads may leave early becomes an `scf.while`."""
    divergence = Divergence(body_of(loop), sources)
    bodies = [block for block in _blocks_with_barriers(loop, is_barrier) if divergence.diverges(block)]
    for op in filter(is_loop, [block.owner.operation for block in bodies]):
        counted, carried = Loop(op), build.types_of(body_of(op).arguments)
        with ir.InsertionPoint(op), op.location:
            uncounted = build.op("scf.while", [counted.lower, *counted.initial], carried, 2)
            with ir.InsertionPoint(test := build.add_block(uncounted, carried)):
                goes_on = build.compare("ult" if counted.is_unsigned else "slt", test.arguments[0], counted.upper)
                build.op("scf.condition", [goes_on, *test.arguments])
            with ir.InsertionPoint(counted.terminator):
                set_operands(
                    counted.terminator, [build.integer("addi", counted.counter, counted.step), *counted.yielded]
                )
        counted.body.append_to(uncounted.regions[1])
        replace(op, list(uncounted.results)[1:])


class _Splitter:
    def __init__(self, phases: Phases, divergence: Divergence, held: Sequence[ir.Block], is_barrier: IsBarrier) -> None:
        self._phases, self._divergence, self._is_barrier = phases, divergence, is_barrier
        self._held = set(held)

    def emit(self, block: ir.Block) -> None:
        """All but the terminator. What follows the last barrier is left pending."""
        for op in ops_in(block)[:-1]:
            with op.location:
                if self._is_barrier(op):
                    self._phases.flush()
                elif self._held.isdisjoint(blocks_in(op)):
                    self._phases.add(op)
                else:
                    self._emit_control(op)

    def _emit_control(self, op: ir.Operation) -> None:
        control, phases = control_of(op), self._phases
        assert control is not None
        parts = bool(phases.mask) or any(map(self._divergence.varies, control.deciders))
        private = [each for each in control.channels if parts or self._divergence.varies(each.targets[0])]
        for channel in private:
            phases.arrays |= dict.fromkeys(channel.targets, phases.new_array(channel.targets[0].type))
        if not parts:
            self._together(op, private)
        elif op.name == "scf.while":
            self._masked_loop(op, control)
        else:
            self._masked_choice(op, control)

    def _send(self, sender: ir.Operation, channels: Sequence[Channel]) -> list[ir.Value]:
        """End the phase by storing the operands that go into these channels. Returns the other operands."""
        phases, operands = self._phases, list(sender.operands)
        targets = {at: channel.targets[0] for channel in channels for user, at in channel.sources if user == sender}

        def store(phase: Phase) -> None:
            for at, value in [(at, phase.get(operands[at])) for at in targets]:
                phases.arrays[targets[at]].store(value, phase.thread)

        if targets:
            phases.add_work(store)
        phases.flush()
        return [value for at, value in enumerate(operands) if at not in targets]

    def _together(self, op: ir.Operation, private: Sequence[Channel]) -> None:
        """Build the op once for the whole team. It carries only the uniform values."""
        phases = self._phases

        def like(sender: ir.Operation, results: Sequence[ir.Value] = ()) -> ir.Operation:
            operands = [phases.outside(value) for value in self._send(sender, private)]
            return create_like(sender, operands, build.types_of(results))

        results = [result for result in op.results if result not in phases.arrays]
        outer = like(op, results)
        for number, region in enumerate(op.regions):
            for block in region.blocks:
                arguments = [argument for argument in block.arguments if argument not in phases.arrays]
                with ir.InsertionPoint(new := build.add_block(outer, build.types_of(arguments), number)):
                    phases.shared.update(zip(arguments, new.arguments, strict=True))
                    self.emit(block)
                    like(terminator_of(block))
        phases.shared.update(zip(results, outer.results, strict=True))

    @contextmanager
    def _masked(self, mask: Mask) -> Iterator[None]:
        phases, outer = self._phases, self._phases.mask
        phases.flush()
        phases.mask = mask
        yield
        phases.flush()
        phases.mask = outer

    def _masked_choice(self, op: ir.Operation, control: Control) -> None:
        for number, region in enumerate(op.regions):
            for block in region.blocks:
                with self._masked((*self._phases.mask, partial(_takes, op, number))):
                    self.emit(block)
                    self._send(terminator_of(block), control.channels)

    def _masked_loop(self, op: ir.Operation, control: Control) -> None:
        phases, flag = self._phases, llvm.integer(1)
        is_inside = phases.new_array(flag, is_cleared=True)
        phases.add_work(lambda phase: is_inside.store(build.constant(flag, 1), phase.thread))
        self._send(op, control.channels)
        before, after = blocks_in(op)

        def test() -> ir.Value:
            self.emit(before)
            phases.add_work(lambda phase: is_inside.store(phase.get(control.deciders[0]), phase.thread))
            self._send(terminator_of(before), control.channels)
            return build.fold(
                build.index(0),
                phases.team.size,
                [build.constant(flag, 0)],
                lambda thread, so_far: [build.integer("ori", so_far[0], is_inside.load(thread))],
            )[0]

        def step() -> list[ir.Value]:
            self.emit(after)
            self._send(terminator_of(after), control.channels)
            return []

        with self._masked((lambda phase: is_inside.load(phase.thread),)):
            build.repeat([], test, step)


def _takes(choice: ir.Operation, region: int, phase: Phase) -> ir.Value:
    """Build the test that a thread runs this region."""
    always = build.constant(llvm.integer(1), 1)
    if not len(choice.operands):
        return always
    decider = phase.get(choice.operands[0])
    if choice.name == "scf.if":
        return build.compare("eq", decider, 0) if region else decider
    cases = list(choice.attributes["cases"])
    if region:
        return build.compare("eq", decider, cases[region - 1])
    return reduce(lambda so_far, case: build.integer("andi", so_far, build.compare("ne", decider, case)), cases, always)
