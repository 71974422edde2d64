"""A tape with one element for each cell of an array, and not for each time that a cell is read.

    for i: for j: for k > i:                 copy = alloc(the box of all [k, j])
        ... b[k, j] ...                      for i: for j: for k > i:  x = b[k, j];  copy[k, j] = x
        b[i, j] = ...                        reverse:  x = copy[k, j]

That is right if a cell has the same value whenever the loop reads it there. The copy is filled by the loads themselves,
so nothing is read that the program does not read.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.analysis.corners import corners_in
from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.analysis.overwrites import Overwrites
from enzyme_mlir.ir import build
from enzyme_mlir.ir.loops import Loop, is_loop
from enzyme_mlir.tape.scopes import Scope, Scopes

_LIKELY_SIZE = 100
_LEAST_GAIN = 4


@dataclass(frozen=True)
class CellTape:
    """`load` is of the first sweep. One run of the loop of `scope` reads within `lows` and `highs`, by axis."""

    load: ir.Operation
    scope: Scope
    lows: Sequence[Sequence[Polynomial]]
    highs: Sequence[Sequence[Polynomial]]

    @staticmethod
    def of(load: ir.Operation, scope: Scope, read: Overwrites) -> CellTape | None:
        """That for the outermost loop in which it is right and pays, if there is one."""
        if load.name != "memref.load":
            return None
        best, nest = None, list[Loop]()
        subscripts = [*map(Polynomial.of, list(load.operands)[1:])]
        while scope.counter is not None and scope.parent is not None and not scope.has_own_stack:
            op = scope.forward.owner.operation
            if not is_loop(op) or Loop(op).is_parallel:
                break
            nest.append(Loop(op))
            if _only_repeats(nest, subscripts) and not read.is_written_in(len(nest)):
                break  # The loop optimiser will drop that axis of an ordinary tape, which also saves the stores.
            lows, highs = ([corners_in(each, nest, upper=upper) for each in subscripts] for upper in (False, True))
            if any(nest[-1].defines(each) for ends in (*lows, *highs) for end in ends for each in end.unknowns):
                break
            cells = math.prod(
                _likely([high - low + 1 for low in ls for high in hs]) for ls, hs in zip(lows, highs, strict=True)
            )
            reads = math.prod(_likely([Polynomial.of(loop.upper) - Polynomial.of(loop.lower)]) for loop in nest)
            if reads >= _LEAST_GAIN * cells:
                if not read.is_steady_in(len(nest)):
                    break
                best = CellTape(load, scope, lows, highs)
            scope = scope.parent
        return best

    def emit(self, scopes: Scopes, indices: Sequence[ir.Value]) -> ir.Value:
        """Add it to the first sweep, and build the load of the reverse sweep, where the subscripts are `indices`."""
        loop, load = self.scope.forward.owner.operation, self.load
        assert self.scope.entry is not None
        with ir.InsertionPoint(loop):
            starts, ends = _extremes("minsi", self.lows), _extremes("maxsi", self.highs)
            extents = [build.integer("maxsi", build.integer("addi", n, 1), 0) for n in _differences(ends, starts)]
            copy = build.alloc(ir.MemRefType.get([build.DYNAMIC] * len(extents), load.result.type), extents)
        with ir.InsertionPoint.after(load):
            build.store(load.result, copy, _differences(list(load.operands)[1:], starts))
        with ir.InsertionPoint.after(self.scope.entry.parent):
            build.dealloc(scopes.recall(copy))
        return build.load(scopes.recall(copy), _differences(indices, [*map(scopes.recall, starts)]))


def _only_repeats(nest: Sequence[Loop], subscripts: Sequence[Polynomial]) -> bool:
    """Whether each iteration of the last loop reads the same cells."""
    bounds = [Polynomial.of(bound) for loop in nest[:-1] for bound in loop.bounds]
    return len(nest) > 1 and not any(nest[-1].counter in each.unknowns for each in (*subscripts, *bounds))


def _likely(sizes: Sequence[Polynomial]) -> int:
    """A guess at the greatest of them."""
    terms = ([abs(c) * _LIKELY_SIZE ** len(factors) for factors, c in size.terms.items()] for size in sizes)
    return max(max(each, default=1) for each in terms)


def _extremes(kind: str, axes: Sequence[Sequence[Polynomial]]) -> list[ir.Value]:
    return [functools.reduce(functools.partial(build.integer, kind), [each.build() for each in ends]) for ends in axes]


def _differences(these: Sequence[ir.Value], those: Sequence[ir.Value]) -> list[ir.Value]:
    return [build.integer("subi", one, other) for one, other in zip(these, those, strict=True)]
