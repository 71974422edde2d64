"""Counted loops, of `scf` and `affine`, with their parts named; and ways to find, mark and build them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from mlir import ir

from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.cloning import create_like, move_regions, replace
from enzyme_mlir.ir.queries import set_operands
from enzyme_mlir.ir.traversal import (
    ancestors,
    blocks_in,
    body_of,
    constant_of,
    find,
    is_defined_in,
    ops_in,
    terminator_of,
)

_ANNOTATION = "loop_annotation"

Step = Callable[[ir.Value, list[ir.Value]], Sequence[ir.Value]]


@dataclass(frozen=True)
class Span:
    """The induction variable is `lower + iteration * step`, for `count` iterations, or none if that is negative."""

    lower: ir.Value
    step: ir.Value
    count: ir.Value


class CountedLoop(ABC):
    """A loop that knows its trip count before it starts. `counter` is its induction variable."""

    def __init__(self, op: ir.Operation) -> None:
        self.op = op
        self.body = body_of(op)
        self.counter, *self.carried = self.body.arguments
        operands = list(op.operands)
        self.bounds = operands[: len(operands) - len(self.carried)]
        self.initial = operands[len(self.bounds) :]
        self.results = list(op.results)
        self.terminator = terminator_of(self.body)

    @property
    def yielded(self) -> list[ir.Value]:
        """The values that an iteration hands to the next."""
        return list(self.terminator.operands)

    @property
    def ops(self) -> list[ir.Operation]:
        """The body, less its terminator."""
        return ops_in(self.body)[:-1]

    @property
    def is_unsigned(self) -> bool:
        """It compares its bounds as unsigned numbers."""
        return "unsignedCmp" in self.op.attributes

    @property
    @abstractmethod
    def least_step(self) -> int:
        """The step if it is a constant, and otherwise 1."""

    def defines(self, value: ir.Value) -> bool:
        """Whether the value is defined inside the loop, at any depth."""
        return is_defined_in(value, self.op)

    def rebuild(self, bounds: Sequence[ir.Value], initial: Sequence[ir.Value]) -> ir.Block:
        """The empty body of a loop like this one, that carries other values."""
        loop = create_like(self.op, [*bounds, *initial], build.types_of(initial), **self._segments(len(initial)))
        return build.add_block(loop, [self.counter.type, *build.types_of(initial)])

    def end(self, values: Sequence[ir.Value]) -> None:
        """Build a terminator like this loop's."""
        build.op(self.terminator.name, values)

    def _segments(self, carried: int) -> dict[str, ir.Attribute]:
        return {}

    @abstractmethod
    def span(self, bounds: Sequence[ir.Value]) -> Span:
        """Build the span of a loop like this one, with these `bounds`."""

    @abstractmethod
    def count_to(self, count: ir.Value, initial: Sequence[ir.Value]) -> ir.Block:
        """The empty body of a loop of the same dialect, from 0 to `count`."""

    @abstractmethod
    def induction_at(self, span: Span, iteration: ir.Value) -> ir.Value:
        """Build the counter's value in an iteration. Iterations are numbered from 0."""

    @abstractmethod
    def from_the_end(self, span: Span, back: ir.Value) -> ir.Value:
        """The iteration that is `back` before the last."""

    def iteration_of(self, span: Span, induction: ir.Value) -> ir.Value:
        """The inverse of `induction_at`."""
        return build.integer("divui", build.integer("subi", self._as_index(induction), span.lower), span.step)

    def _as_index(self, number: ir.Value) -> ir.Value:
        return build.cast_index(number, ir.IndexType.get(), unsigned=self.is_unsigned)


class Loop(CountedLoop):
    """An `scf.for`, the only loop that the back end optimises."""

    def __init__(self, op: ir.Operation) -> None:
        super().__init__(op)
        self.lower, self.upper, self.step = self.bounds

    @property
    def least_step(self) -> int:
        return max(int(constant_of(self.step) or 1), 1)

    @property
    def is_normal(self) -> bool:
        """It counts a signed `index` by one."""
        return not self.is_unsigned and isinstance(self.counter.type, ir.IndexType) and constant_of(self.step) == 1

    @property
    def is_parallel(self) -> bool:
        """Its iterations may run in any order."""
        return marks.PARALLEL.is_on(self.op)

    @property
    def is_final(self) -> bool:
        """It is to be kept as written."""
        return _ANNOTATION in self.op.attributes

    def runs(self) -> ir.Value:
        """Build the test that there is an iteration."""
        return build.compare("ult" if self.is_unsigned else "slt", self.lower, self.upper)

    def trips(self) -> ir.Value:
        """Build the number of iterations of a normal loop."""
        return build.integer("subi", build.integer("maxsi", self.upper, self.lower), self.lower)

    def carrying(self, initial: Sequence[ir.Value]) -> Loop:
        """Replace the loop by one that also carries `initial`, unchanged until `yield_at` says otherwise."""
        with ir.InsertionPoint(self.op):
            operands = [*self.op.operands, *initial]
            wider = create_like(self.op, operands, build.types_of(operands[3:]))
        move_regions(self.op, wider)
        added = [body_of(wider).add_argument(value.type, wider.location) for value in initial]
        terminator = terminator_of(body_of(wider))
        set_operands(terminator, [*terminator.operands, *added])
        replace(self.op, list(wider.results)[: len(self.results)])
        return Loop(wider)

    def yield_at(self, position: int, value: ir.Value) -> None:
        """Yield another value at a position, which may count from the end."""
        self.terminator.operands[position % len(self.carried)] = value

    @cached_property
    def _counts_iterations(self) -> bool:
        """Whether the counter is the iteration's number, as in most loops. Then there is no arithmetic to build."""
        return self.is_normal and constant_of(self.lower) == 0

    def iteration_of(self, span: Span, induction: ir.Value) -> ir.Value:
        return induction if self._counts_iterations else super().iteration_of(span, induction)

    def span(self, bounds: Sequence[ir.Value]) -> Span:
        if self._counts_iterations:
            lower, upper, step = bounds
            return Span(lower, step, build.integer("maxsi", upper, lower))
        lower, upper, step = map(self._as_index, bounds)
        upper = build.integer("maxui" if self.is_unsigned else "maxsi", upper, lower)
        return Span(lower, step, build.integer("ceildivui", build.integer("subi", upper, lower), step))

    def count_to(self, count: ir.Value, initial: Sequence[ir.Value]) -> ir.Block:
        loop = build.op("scf.for", [build.index(0), count, build.index(1), *initial], build.types_of(initial), 1)
        return build.add_block(loop, build.types_of([count, *initial]))

    def induction_at(self, span: Span, iteration: ir.Value) -> ir.Value:
        if self._counts_iterations:
            return iteration
        position = build.integer("addi", span.lower, build.integer("muli", iteration, span.step))
        return build.cast_index(position, self.counter.type)

    def from_the_end(self, span: Span, back: ir.Value) -> ir.Value:
        return build.integer("subi", build.integer("subi", span.count, 1), back)


class AffineLoop(CountedLoop):
    """An `affine.for`. Its arithmetic is built in affine maps, so that the results may index affine accesses."""

    @property
    def least_step(self) -> int:
        return self.op.attributes["step"].value

    def _segments(self, carried: int) -> dict[str, ir.Attribute]:
        lower, upper, _ = self.op.attributes["operandSegmentSizes"]
        return {"operandSegmentSizes": build.segments(lower, upper, carried)}

    def span(self, bounds: Sequence[ir.Value]) -> Span:
        attributes = self.op.attributes
        split, step = attributes["operandSegmentSizes"][0], self.least_step
        lower = _bound("affine.max", attributes["lowerBoundMap"], bounds[:split])
        upper = _bound("affine.min", attributes["upperBoundMap"], bounds[split:])
        count = _apply(ir.AffineExpr.get_ceil_div(_dim(1) - _dim(0), step), lower, upper)
        return Span(lower, build.index(step), count)

    def count_to(self, count: ir.Value, initial: Sequence[ir.Value]) -> ir.Block:
        loop = build.op(
            "affine.for",
            [count, *initial],
            build.types_of(initial),
            1,
            lowerBoundMap=ir.AffineMapAttr.get(ir.AffineMap.get_constant(0)),
            upperBoundMap=ir.AffineMapAttr.get(ir.AffineMap.get_identity(1)),
            step=ir.IntegerAttr.get(count.type, 1),
            operandSegmentSizes=build.segments(0, 1, len(initial)),
        )
        return build.add_block(loop, build.types_of([count, *initial]))

    def induction_at(self, span: Span, iteration: ir.Value) -> ir.Value:
        return _apply(_dim(0) + _dim(1) * self.least_step, span.lower, iteration)

    def from_the_end(self, span: Span, back: ir.Value) -> ir.Value:
        return _apply(_dim(0) - _dim(1) - 1, span.count, back)


def counted(op: ir.Operation) -> CountedLoop:
    """For an op of `control.FOR_LOOPS`."""
    return Loop(op) if is_loop(op) else AffineLoop(op)


def _dim(position: int) -> ir.AffineExpr:
    return ir.AffineDimExpr.get(position)


def _apply(formula: ir.AffineExpr, *operands: ir.Value) -> ir.Value:
    return _bound("affine.apply", ir.AffineMapAttr.get(ir.AffineMap.get(len(operands), 0, [formula])), operands)


def _bound(extreme: str, formulas: ir.AffineMapAttr, operands: Sequence[ir.Value]) -> ir.Value:
    name = "affine.apply" if len(formulas.value.results) == 1 else extreme
    return build.value(name, operands, ir.IndexType.get(), map=formulas)


def is_loop(op: ir.Operation) -> bool:
    """Whether the op is an `scf.for`, which `Loop` can wrap."""
    return op.name == "scf.for"


def parallel_mark(phases: int) -> dict[str, ir.Attribute]:
    """The attributes of a loop whose iterations may run at once if they are at least `phases` apart."""
    return {marks.PARALLEL: ir.IntegerAttr.get(ir.IntegerType.get_signless(64), phases)}


def phases_of(op: ir.Operation) -> int:
    """What `parallel_mark` was given; 0 for an op that must run in order, whatever else it bears under that name."""
    if op.name != "scf.for" or not marks.PARALLEL.is_on(op) or not isinstance(op.operands[0].type, ir.IndexType):
        return 0
    return max(mark.value, 0) if isinstance(mark := marks.PARALLEL.of(op), ir.IntegerAttr) else 0


def loop_ops(root: ir.Operation) -> list[ir.Operation]:
    """The loops in `root`, each after those it contains: replacing one leaves the rest of the list valid."""
    return find(root, "scf.for")[::-1]


def outermost_loops(op: ir.Operation) -> list[Loop]:
    """The loops in `op` that no other loop in it contains."""
    inside = (nested for block in blocks_in(op) for nested in ops_in(block) if len(nested.regions))
    return [loop for nested in inside for loop in ([Loop(nested)] if is_loop(nested) else outermost_loops(nested))]


def between(op: ir.Operation, outer: ir.Operation) -> list[ir.Operation]:
    """The ops around `op` and inside `outer`, innermost first."""
    around = list(ancestors(op))
    return around[: around.index(outer)]


def keep_as_written(loop: ir.Operation) -> ir.Operation:
    """Spare LLVM the time to unroll and vectorise a loop that is wide enough already, or that hardly runs."""
    annotation = "#llvm.loop_annotation<vectorize = <disable = true>, unroll = <disable = true>>"
    loop.attributes[_ANNOTATION] = ir.Attribute.parse(annotation)
    return loop


def forbid_interleaving(loop: ir.Operation) -> None:
    """LLVM may still vectorise the loop, one register at a time."""
    loop.attributes[_ANNOTATION] = ir.Attribute.parse("#llvm.loop_annotation<interleave = <count = 1 : i32>>")


def leave_to_llvm(loop: ir.Operation) -> ir.Operation:
    """For a loop that is simple, and that LLVM vectorises in less time than we would."""
    loop.attributes[_ANNOTATION] = ir.Attribute.parse("#llvm.loop_annotation<unroll = <disable = true>>")
    return loop


def after(op: ir.Operation) -> ir.InsertionPoint:
    """The insertion point that follows an op."""
    return ir.InsertionPoint.after(op)


def count(lower: ir.Value, upper: ir.Value, step: ir.Value, initial: Sequence[ir.Value], body: Step) -> ir.Operation:
    """Build an `scf.for`; `body` takes the counter and the carried values, and returns the next ones."""
    loop = build.op("scf.for", [lower, upper, step, *initial], build.types_of(initial), 1)
    block = build.add_block(loop, build.types_of([lower, *initial]))
    with ir.InsertionPoint(block):
        counter, *carried = block.arguments
        build.op("scf.yield", body(counter, carried))
    return loop


def branch_or(
    condition: ir.Value, taken: Callable[[], Iterable[ir.Value]], otherwise: Sequence[ir.Value]
) -> list[ir.Value]:
    """Build an `scf.if` that gives what `taken` builds, or else `otherwise`."""
    return build.branch(condition, build.types_of(otherwise), lambda: list(taken()), lambda: otherwise)
