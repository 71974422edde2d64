"""Splitting a loop at the one iteration that keeps it from being vectorised.

for j in 0..n:                                    for j in 0..k:      ...      these never write d[i, k]
    d[i, j] = min(d[i, j], d[i, k] + ...)   ->    for j in k..k + 1:  ...
                                                  for j in k + 1..n:  ...      nor do these
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, accesses_in
from enzyme_mlir.analysis.dependence import are_apart, is_reorderable
from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.ir import build
from enzyme_mlir.ir.loops import Loop, keep_as_written, loop_ops
from enzyme_mlir.ir.queries import set_operands

_LARGEST_BODY = 100


def split_at_crossings(function: ir.Operation) -> None:
    """Only innermost loops are split, and only if the iterations on both sides are then independent."""
    for loop in map(Loop, loop_ops(function)):
        is_small = len(loop.ops) <= _LARGEST_BODY and not any(len(op.regions) for op in loop.ops)
        is_plain = is_small and loop.is_normal and not loop.is_final and not loop.carried
        if is_plain and (crossing := next(_crossings(loop), None)) is not None:
            with ir.InsertionPoint(loop.op), loop.op.location:
                _split(loop, crossing)


def _crossings(loop: Loop) -> Iterator[Polynomial]:
    """The iterations in which a moving access may reach the cell of a fixed one."""
    accesses = [each for each in accesses_in(loop.op) if not loop.defines(each.buffer)]
    fixed = [each for each in accesses if not any(loop.defines(u) for part in each.subscripts for u in part.unknowns)]
    for still, moving in product(fixed, accesses):
        if still.buffer == moving.buffer and not still.commutes_with(moving):
            point = _meeting(still, moving, loop)
            if point is not None and not are_apart(still, moving, loop):
                yield point


def _meeting(still: Access, moving: Access, loop: Loop) -> Polynomial | None:
    for here, there in zip(still.subscripts, moving.subscripts, strict=True):
        slope, rest = there.split(loop.counter)
        if slope.constant in (1, -1) and not any(map(loop.defines, rest.unknowns)):
            return (here - rest) * slope
    return None


def _split(loop: Loop, crossing: Polynomial) -> None:
    start, stop = crossing.build(), (crossing + 1).build()
    lowers = [loop.lower, *(build.integer("maxsi", loop.lower, each) for each in (start, stop))]
    uppers = [*(build.integer("minsi", loop.upper, each) for each in (start, stop)), loop.upper]
    before, at, beyond = (_copy(loop, lower, upper) for lower, upper in zip(lowers, uppers, strict=True))
    keep_as_written(at.op)
    is_useful = all(is_reorderable(part, in_lockstep=True) for part in (before, beyond))
    for useless in [loop] if is_useful else [before, at, beyond]:
        useless.op.erase()


def _copy(loop: Loop, lower: ir.Value, upper: ir.Value) -> Loop:
    copy = loop.op.clone().operation
    set_operands(copy, [lower, upper, loop.step])
    return Loop(copy)
