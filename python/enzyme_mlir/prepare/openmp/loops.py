"""The iterations of an `omp.loop_nest`, numbered from 0, and the part of them that a schedule gives one thread."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import attributes_of, clone_body
from enzyme_mlir.prepare.openmp.clauses import only_block
from enzyme_mlir.prepare.trip_counts import narrow_losslessly


def as_index(number: ir.Value) -> ir.Value:
    """From a signed integer."""
    return build.cast_index(number, ir.IndexType.get())


class Nest:
    """What this builds goes to the insertion point. `extents` has the trip count of each axis."""

    def __init__(self, op: ir.Operation) -> None:
        self._op, self._body = op, only_block(op)
        rank, bounds = len(self._body.arguments), [*map(as_index, op.operands)]
        self._axes = [bounds[axis::rank] for axis in range(rank)]
        self.extents = [self._count(*axis) for axis in self._axes]

    def _count(self, lower: ir.Value, upper: ir.Value, step: ir.Value) -> ir.Value:
        descends = build.compare("slt", step, 0)
        span, stride = (
            build.select(descends, build.integer("subi", build.index(0), each), each)
            for each in (build.integer("subi", upper, lower), step)
        )
        span = build.integer("addi", span, int("loop_inclusive" in self._op.attributes))
        return build.integer("ceildivui", build.integer("maxsi", span, 0), stride)

    def run(self, numbers: Sequence[ir.Value]) -> None:
        """Build the iteration that has these numbers along the axes."""
        counters = [
            narrow_losslessly(build.integer("addi", lower, build.integer("muli", number, step)), counter.type)
            for number, (lower, _, step), counter in zip(numbers, self._axes, self._body.arguments, strict=True)
        ]
        clone_body(self._body, counters)

    def run_part(self, thread: ir.Value, threads: ir.Value, chunk: ir.Value | None) -> None:
        """Build one thread's iterations, as OpenMP's static schedule deals them."""
        clause = attributes_of(self._op).get("collapse_num_loops")
        collapsed = 1 if clause is None else clause.value
        shared, inner = self.extents[:collapsed], self.extents[collapsed:]
        count = reduce(lambda a, b: build.integer("muli", a, b), shared)
        with _blocks(count, thread, threads, chunk) as (start, length), build.loop_nest([length]) as (offset,):
            number, numbers = build.integer("addi", start, offset), list[ir.Value]()
            for extent in reversed(shared[1:]):
                numbers.insert(0, build.integer("remui", number, extent))
                number = build.integer("divui", number, extent)
            with build.loop_nest(inner) as others:
                self.run([number, *numbers, *others])


@contextmanager
def _blocks(
    count: ir.Value, thread: ir.Value, threads: ir.Value, chunk: ir.Value | None
) -> Iterator[tuple[ir.Value, ir.Value]]:
    """Build inside a loop over a thread's blocks; gives the start and the length of one."""
    if chunk is None:
        each, longer = (build.integer(name, count, threads) for name in ("divui", "remui"))
        start = build.integer("addi", build.integer("muli", thread, each), build.integer("minsi", thread, longer))
        yield start, build.select(build.compare("slt", thread, longer), build.integer("addi", each, 1), each)
        return
    stride = build.integer("muli", threads, chunk)
    with build.loop_nest([build.integer("ceildivui", count, stride)]) as (round_,):
        start = build.integer("addi", build.integer("muli", round_, stride), build.integer("muli", thread, chunk))
        yield start, build.integer("minsi", build.integer("subi", count, start), chunk)
