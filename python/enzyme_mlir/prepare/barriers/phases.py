"""The loops into which a team's work is split, and how a value gets from one to the next.

A *phase* is one parallel loop over the threads. A value that a later phase needs gets there in the cheapest way:

    it is uniform                           it is computed once, outside the loops
    it follows from the thread's number     it is computed again
    anything else                           it waits in an array, with a cell for each thread
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import reduce

from mlir import ir

from enzyme_mlir.analysis.divergence import Divergence, is_plain_load
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.cloning import ValueMap, clone, clone_with, create_like
from enzyme_mlir.ir.queries import has_no_effects, is_pure
from enzyme_mlir.ir.sizes import cell_size_of
from enzyme_mlir.ir.traversal import body_of, captured_by, defining_op, is_defined_in, terminator_of
from enzyme_mlir.support.errors import CompilationError
from enzyme_mlir.tape import encoding

Mask = tuple[Callable[["Phase"], ir.Value], ...]
"""The tests that a thread must pass, in this order, to take part in a phase."""


class Team:
    """The iterations of an `scf.parallel`, numbered from 0. What this builds goes to the insertion point."""

    def __init__(self, loop: ir.Operation) -> None:
        self.loop, self.counters = loop, list(body_of(loop).arguments)
        rank = len(self.counters)
        self.bounds = list(loop.operands)[: 3 * rank]
        self._axes = [self.bounds[axis::rank] for axis in range(rank)]
        self._extents = [
            build.integer("ceildivui", build.integer("subi", build.integer("maxsi", upper, lower), lower), step)
            for lower, upper, step in self._axes
        ]
        self.size = reduce(lambda a, b: build.integer("muli", a, b), self._extents)

    def number(self, counters: Sequence[ir.Value]) -> ir.Value:
        """That of the thread that has these induction variables."""
        number = build.index(0)
        for counter, (lower, _, step), extent in zip(counters, self._axes, self._extents, strict=True):
            position = build.integer("divui", build.integer("subi", counter, lower), step)
            number = build.integer("addi", build.integer("muli", number, extent), position)
        return number


class PerThread:
    """An array with one value for each thread."""

    def __init__(self, type_: ir.Type, team: Team) -> None:
        self._type = type_
        if cell_size_of(type_) is not None:
            self._array = build.alloc(ir.MemRefType.get([build.DYNAMIC], encoding.cell_type(type_)), [team.size])
        elif llvm.is_llvm(type_):
            count = build.cast_index(team.size, llvm.integer())
            self._array = build.value("llvm.alloca", [count], llvm.pointer(), elem_type=ir.TypeAttr.get(type_))
        else:
            message = f"cannot keep a value of type '{type_}' across a barrier"
            raise CompilationError(ir.Location.current, message, hint="keep its numbers in a buffer")

    def load(self, thread: ir.Value) -> ir.Value:
        if llvm.is_llvm(self._type):
            return llvm.load(llvm.address(self._array, self._type, thread), self._type)
        return encoding.narrowed(build.load(self._array, [thread]), self._type)

    def store(self, value: ir.Value, thread: ir.Value) -> None:
        if llvm.is_llvm(self._type):
            llvm.store(value, llvm.address(self._array, self._type, thread))
        else:
            build.store(encoding.widened(value), self._array, [thread])

    def free(self) -> None:
        if not llvm.is_llvm(self._type):
            build.dealloc(self._array)


class Phase:
    """One loop over the threads, while it is being built."""

    def __init__(self, phases: Phases, loop: ir.Operation, *, is_masked: bool) -> None:
        self._phases, self.loop, self.is_masked = phases, loop, is_masked
        counters = list(body_of(loop).arguments)
        self.thread = phases.team.number(counters)
        self.values: ValueMap = dict(zip(phases.team.counters, counters, strict=True))

    def get(self, value: ir.Value) -> ir.Value:
        """What a value of the original loop is here."""
        phases = self._phases
        if value not in self.values:
            if (shared := phases.outside(value)) is not None:
                return shared
            if value in phases.recomputable:
                self._copy(value.owner.operation)
            else:
                self.values[value] = phases.array_of(value).load(self.thread)
        return self.values[value]

    def run(self, op: ir.Operation) -> None:
        """Copy an op of the original loop to here."""
        self._copy(op)
        self._phases.makers.update(dict.fromkeys(op.results, self))

    def _copy(self, op: ir.Operation) -> None:
        inputs = {value: self.get(value) for value in (*op.operands, *(captured_by(op) if len(op.regions) else ()))}
        self.values.update(zip(op.results, clone_with(op, inputs.get).results, strict=True))


class Phases:
    """Collects work for the threads, and builds it as a loop when told to `flush`. Arrays are made before `start`."""

    def __init__(self, team: Team, divergence: Divergence, start: ir.Operation) -> None:
        self.team, self._divergence, self._start = team, divergence, start
        self.mask: Mask = ()
        self.shared: ValueMap = {}
        """The values that are computed outside the loops."""
        self.arrays: dict[ir.Value, PerThread] = {}
        self.makers: dict[ir.Value, Phase] = {}
        self.recomputable: set[ir.Value] = set(team.counters)
        self._allocated: list[PerThread] = []
        self._pending: list[Callable[[Phase], None]] = []
        self._may_have_written = False

    def add(self, op: ir.Operation) -> None:
        """Run an op that holds no barrier: in the next phase, or once for all the threads."""
        only_reads = has_no_effects(op) or is_plain_load(op)
        is_free_to_move = (
            is_pure(op) if self.mask else has_no_effects(op) or (only_reads and not self._may_have_written)
        )
        if is_free_to_move and not len(op.regions) and not any(map(self._divergence.varies, op.results)):
            inputs = {value: self.outside(value) for value in op.operands}
            if all(each is not None for each in inputs.values()):
                self.shared.update(zip(op.results, clone_with(op, inputs.get).results, strict=True))
                return
        if _is_cheap(op) and all(each in self.recomputable or self.outside(each) is not None for each in op.operands):
            self.recomputable.update(op.results)
        self._may_have_written |= not only_reads
        self._pending.append(lambda phase: phase.run(op))

    def add_work(self, work: Callable[[Phase], None]) -> None:
        """Let `work` build a part of the next phase."""
        self._pending.append(work)

    def flush(self) -> None:
        """Build the phase, if it has anything to do."""
        if self._pending:
            sizes = build.segments(*[len(self.team.counters)] * 3, 0)
            _, body = self._build(create_like(self.team.loop, self.team.bounds, [], operandSegmentSizes=sizes))
            with ir.InsertionPoint(body):
                build.op("scf.reduce")

    def finish(self) -> list[ir.Value]:
        """Build the last phase, which has the original's reductions, and return their results."""
        original = self.team.loop
        last = create_like(original, list(original.operands), build.types_of(original.results))
        phase, body = self._build(last)
        with ir.InsertionPoint(body):
            reduction = terminator_of(body_of(original))
            clone(reduction, {value: phase.get(value) for value in (*reduction.operands, *captured_by(reduction))})
        for array in self._allocated:
            array.free()
        return list(last.results)

    def _build(self, loop: ir.Operation) -> tuple[Phase, ir.Block]:
        pending, self._pending, self._may_have_written = self._pending, [], False
        body = build.add_block(loop, build.types_of(self.team.counters))
        with ir.InsertionPoint(body), ExitStack() as tests:
            phase = Phase(self, loop, is_masked=bool(self.mask))
            for test in self.mask:
                tests.enter_context(build.when(test(phase)))
            for work in pending:
                work(phase)
        return phase, body

    def outside(self, value: ir.Value) -> ir.Value | None:
        """The value between the loops, if it is uniform and has been computed."""
        if value in self.shared or not is_defined_in(value, self.team.loop):
            return self.shared.get(value, value)
        maker = self.makers.get(value)
        if maker is None or maker.is_masked or self._divergence.varies(value):
            return None
        array = self.array_of(value)
        with ir.InsertionPoint.after(maker.loop):
            self.shared[value] = array.load(build.index(0))
        return self.shared[value]

    def new_array(self, type_: ir.Type, *, is_cleared: bool = False) -> PerThread:
        """An array that lasts through all the phases."""
        with ir.InsertionPoint(self._start):
            self._allocated.append(array := PerThread(type_, self.team))
            if is_cleared:
                with build.loop_nest([self.team.size]) as (thread,):
                    array.store(build.constant(type_, 0), thread)
        return array

    def array_of(self, value: ir.Value) -> PerThread:
        """The first time that a value is missed, the phase that made it is told to store it."""
        if value not in self.arrays:
            maker = self.makers[value]
            made = maker.values[value]
            with value.location:
                self.arrays[value] = self.new_array(value.type)
                with ir.InsertionPoint.after(defining_op(made)):
                    self.arrays[value].store(made, maker.thread)
        return self.arrays[value]


def _is_cheap(op: ir.Operation) -> bool:
    """Indices, addresses and views."""
    makes_floats = any(isinstance(result.type, ir.FloatType | ir.ComplexType) for result in op.results)
    return has_no_effects(op) and not len(op.regions) and not makes_floats
