"""What the inspector must run to find the least and the greatest value that a polynomial takes at some op.

A loop is *solved* if its counter matters only to the polynomial, which is linear in it. The extremes are then at its
first and last iteration. Any other loop is run, with nothing in it but the slice.

    for t in 0..steps:                        skipped
      for i in 0..n:                          run, since a load needs i
        for j in 0..i:                        solved
          x[starts[i] + j]                    between starts[i] and starts[i] + i - 1

A branch is kept if its condition can be foreseen, since `if (i > 0) x[i - 1]` must not seem to touch the array before
`x`. Otherwise it counts as taken.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.analysis.corners import corners_of
from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.guards.overlap.foresight import Foresight, Subject
from enzyme_mlir.ir.control import CONDITIONALS
from enzyme_mlir.ir.loops import Loop, is_loop
from enzyme_mlir.ir.traversal import ancestors, body_of


@dataclass(frozen=True)
class Probe:
    """Wherever `slice` reaches the block, the value lies between the least of `lows` and the greatest of `highs`."""

    block: ir.Block
    slice: frozenset[Subject]
    lows: Sequence[Polynomial]
    highs: Sequence[Polynomial]


def is_run(loop: ir.Operation, slice_: frozenset[Subject]) -> bool:
    """Whether a slice goes through the iterations of this loop."""
    if not is_loop(loop):
        return loop in slice_
    return not slice_.isdisjoint([*body_of(loop).arguments, *loop.results])


def probe(
    op: ir.Operation, low: Polynomial, high: Polynomial, foresight: Foresight, wanted: Iterable[Subject] = ()
) -> Probe | None:
    """None if the values cannot be foreseen. The slice also computes what is `wanted`."""
    around = [Loop(outer) for outer in ancestors(op) if is_loop(outer)]
    solvable = {loop.counter for loop in around if loop.is_normal}
    needed: set[Subject] = set()

    def need(subjects: Iterable[Subject]) -> bool:
        slices = [foresight.slice_of(each) for each in subjects if each not in needed]
        needed.update(*filter(None, slices))
        return None not in slices

    for branch in foresight.deciding(op):
        if branch.name in CONDITIONALS:
            need([branch])
    lows, highs = [low], [high]

    def unknowns() -> set[ir.Value]:
        return {each for bound in (*lows, *highs) for each in bound.unknowns}

    if not need(wanted):
        return None
    for depth, loop in enumerate(around):
        if not need(unknowns() - solvable):
            return None
        solvable.discard(loop.counter)
        if loop.counter not in needed:
            corners = (
                corners_of(lows, around[: depth + 1], upper=False),
                corners_of(highs, around[: depth + 1], upper=True),
            )
            if corners[0] and corners[1]:
                lows, highs = corners[0], corners[1]
    is_foreseen = need(unknowns())
    return Probe(op.block, frozenset(needed), lows, highs) if is_foreseen else None
