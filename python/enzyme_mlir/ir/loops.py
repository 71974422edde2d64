"""`scf.for` and `scf.if`, with their parts named."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from mlir import ir

from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.cloning import create_like, move_regions, replace
from enzyme_mlir.ir.queries import set_operands
from enzyme_mlir.ir.traversal import (
    ancestors,
    blocks_in,
    body_of,
    constant_of,
    is_defined_in,
    ops_in,
    terminator_of,
    walk,
)

_ANNOTATION = "loop_annotation"

Step = Callable[[ir.Value, list[ir.Value]], Sequence[ir.Value]]


class Loop:
    """A view of an `scf.for`."""

    def __init__(self, op: ir.Operation) -> None:
        self.op = op
        self.body = body_of(op)
        self.lower, self.upper, self.step, *self.initial = op.operands
        self.counter, *self.carried = self.body.arguments
        self.terminator = terminator_of(self.body)
        self.results = list(op.results)

    @property
    def yielded(self) -> list[ir.Value]:
        return list(self.terminator.operands)

    @property
    def ops(self) -> list[ir.Operation]:
        """The body, less its terminator."""
        return ops_in(self.body)[:-1]

    @property
    def is_normal(self) -> bool:
        """It counts a signed `index` by one."""
        is_signed = "unsignedCmp" not in self.op.attributes
        return is_signed and isinstance(self.counter.type, ir.IndexType) and constant_of(self.step) == 1

    @property
    def is_parallel(self) -> bool:
        return marks.PARALLEL.is_on(self.op)

    @property
    def is_final(self) -> bool:
        """It is to be kept as written."""
        return _ANNOTATION in self.op.attributes

    def defines(self, value: ir.Value) -> bool:
        return is_defined_in(value, self.op)

    def runs(self) -> ir.Value:
        """Build the test that there is an iteration."""
        return build.compare("ult" if "unsignedCmp" in self.op.attributes else "slt", self.lower, self.upper)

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
        self.terminator.operands[position % len(self.carried)] = value


def is_loop(op: ir.Operation) -> bool:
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
    return [op for op in reversed(walk(root)) if is_loop(op)]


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
