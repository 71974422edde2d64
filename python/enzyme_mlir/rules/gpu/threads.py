"""Whether two threads may touch one cell. This asks the test of `analysis/dependence.py`, one id at a time.

Two threads differ in some id. So it is enough to find an order of the ids in which each parts the threads, given that
those before it are equal and whatever those after it are:

    x[bx * threads + tx]                bx moves it further than tx can; then tx moves it
    x[k * all + bx * threads + tx]      the counter k of a loop may come first

A loop that starts at a thread's number and steps by the number of threads gives no two of them the same counter, so
that counter may stand for those ids.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.analysis.dependence import Footprint, separation_within
from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.ir.gpu import Launch
from enzyme_mlir.ir.loops import Loop, loop_ops
from enzyme_mlir.ir.queries import is_pure
from enzyme_mlir.ir.traversal import constant_of, defining_op, is_defined_in


@dataclass
class Threads:
    """The threads of the launch `op`, as the iterations of a loop. They agree on the values that are `given`."""

    op: ir.Operation
    counter: ir.Value
    is_given: Callable[[ir.Value], bool]
    is_unsigned: bool = False
    least_step: int = 1

    def defines(self, value: ir.Value) -> bool:
        """Whether the threads may disagree on it."""
        pending, seen = [value], {value}
        for each in pending:
            if is_defined_in(each, self.op) and not self.is_given(each):
                if (op := defining_op(each)) is None or len(op.regions) or not is_pure(op):
                    return True
                pending += [operand for operand in op.operands if operand not in seen]
                seen.update(op.operands)
        return False


def are_apart(
    footprints: Sequence[Footprint | None],
    launch: Launch,
    ids: Sequence[ir.Value],
    is_given: Callable[[ir.Value], bool],
) -> bool:
    """Whether threads that differ only in these ids never meet in the footprints."""
    left = [each for each in ids if constant_of(launch.sizes[launch.ids.index(each)]) != 1]
    counters = [Loop(op).counter for op in loop_ops(launch.op)]
    candidates = [*((each, [each]) for each in (*left, *counters)), *_strided_counters(launch)]
    equal = [each for each in launch.ids if each not in left]

    def parts(counter: ir.Value) -> bool:
        threads = Threads(launch.op, counter, lambda value: value in equal or (value not in left and is_given(value)))
        return separation_within(footprints, threads) == 1

    while any(each not in equal for each in left):
        found = next((them for each, them in candidates if {*them} - {*equal} and parts(each)), None)
        if found is None:
            return False
        equal += found
    return True


def _strided_counters(launch: Launch) -> Iterator[tuple[ir.Value, list[ir.Value]]]:
    for loop in map(Loop, loop_ops(launch.op)):
        walk = (Polynomial.of(loop.lower), Polynomial.of(loop.step))
        for block, thread, blocks, threads in zip(
            launch.block_ids, launch.thread_ids, launch.grid, launch.block, strict=True
        ):
            b, t, grid, size = map(Polynomial.of, (block, thread, blocks, threads))
            if walk == (t, size):
                yield loop.counter, [thread]
            elif walk == (b * size + t, grid * size):
                yield loop.counter, [block, thread]
