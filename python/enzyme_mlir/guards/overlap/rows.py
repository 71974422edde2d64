"""Giving a flat array its axes back, so that the tests of dependence can look at one subscript at a time.

    view[i * lda + j - 1]       ->      matrix[i, j - 1]        if 0 <= j - 1 < lda, which the inspector tests

Any split is right if that test passes. So the lengths of the rows are guessed, from the factors that counters have. An
access whose subscript would plainly leave its row, as that of a loop over all cells does, stays as it is.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from mlir import ir

from enzyme_mlir.analysis.corners import corners_in
from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.guards.overlap.foresight import Foresight
from enzyme_mlir.guards.overlap.probes import Probe, probe
from enzyme_mlir.ir import build
from enzyme_mlir.ir.control import CONDITIONALS
from enzyme_mlir.ir.loops import Loop, is_loop
from enzyme_mlir.ir.queries import set_operands
from enzyme_mlir.ir.traversal import ancestors, defining_block, defining_op, users_of

_SHORTEST_ROW = 8
"""A shorter constant stride is more likely that of a struct, or of windows that overlap."""
_HALO = 4
"""A subscript under a condition may seem to leave its row by so much."""
_ROWS = 2**31
"""A view of a pointer has no extent, so any number will do."""


@dataclass(frozen=True)
class Rows:
    """The new form of one view. `lengths` are those of all axes but the first, and `margins` must not be negative."""

    view: ir.Value
    last_input: ir.Operation
    """After this, the view and the lengths are known."""
    lengths: Sequence[Polynomial]
    subscripts: dict[ir.Operation, list[Polynomial]]
    margins: Sequence[Probe]

    @staticmethod
    def of(view: ir.Value, foresight: Foresight) -> Rows | None:
        """None if the view seems to have one axis."""
        accesses = [op for op in users_of(view) if op.name in ("memref.load", "memref.store")]
        indices = {op: Polynomial.of(op.operands[-1]) for op in accesses}
        lengths = _lengths(list(indices.values()), view)
        if not lengths:
            return None
        spans, inputs = foresight.graph.spans, [view, *(each for length in lengths for each in length.unknowns)]
        last = max(filter(None, map(defining_op, inputs)), key=lambda op: spans[op].stop)
        later = [op for op in accesses if spans[op].start >= spans[last].stop]
        split = {op: parts for op in later if (parts := _split(indices[op], lengths, op))}
        usual = {
            high for op, each in split.items() if any(s.unknowns for s in each[:-1]) for high in _ends(each[-1], op)
        }
        subscripts, margins = {}, dict[tuple[ir.Block, Polynomial], Probe | None]()
        for op, parts in split.items():
            is_in_first_row = not any(part.unknowns for part in parts[:-1]) and parts[-1].unknowns
            if is_in_first_row and not all(_is_like_any(end, usual) for end in _ends(parts[-1], op)):
                continue
            own = [
                (op.block, each)
                for part, length in zip(parts[1:], lengths, strict=True)
                for each in (part, length - part - 1)
            ]
            for key in own:
                if key not in margins:
                    margins[key] = probe(op, key[1], key[1], foresight)
            if all(margins[key] for key in own):
                subscripts[op] = parts
        return Rows(view, last, lengths, subscripts, [*filter(None, margins.values())]) if subscripts else None

    def apply(self) -> None:
        """Rewrite the accesses."""
        shape = [_ROWS, *(length.constant or build.DYNAMIC for length in self.lengths)]
        with ir.InsertionPoint.after(self.last_input), self.last_input.location:
            strides = [math.prod(self.lengths[axis:], start=Polynomial.of(1)).build() for axis in range(len(shape))]
            sizes = [build.index(_ROWS), *(length.build() for length in self.lengths)]
            type_ = ir.MemRefType.get(shape, self.view.type.element_type)
            matrix = build.reinterpret(self.view, type_, build.index(0), sizes, strides)
        for op, subscripts in self.subscripts.items():
            with ir.InsertionPoint(op), op.location:
                set_operands(op, [*list(op.operands)[:-2], matrix, *(each.build() for each in subscripts)])


def _lengths(indices: Sequence[Polynomial], view: ir.Value) -> list[Polynomial]:
    """The commonest strides that are multiples of one another, as the lengths of axes."""
    holder = defining_block(view).owner.operation
    fixed = [defining_block(view), *(op.block for op in (holder, *ancestors(holder)) if op.parent is not None)]
    counts = Counter[Polynomial]()
    for factors, coefficient in (term for index in indices for term in index.terms.items()):
        sizes = [factor for factor in factors if defining_block(factor) in fixed]
        if len(sizes) == len(factors) - 1:
            counts[Polynomial([(sizes, 1 if sizes else abs(coefficient))])] += 1
    strides = [Polynomial.of(1)]
    for stride, _ in counts.most_common():
        for position in range(len(strides)):
            chain = [*strides[:position], stride, *strides[position:]]
            if all(_ratio(outer, inner) for outer, inner in pairwise(chain)):
                strides = chain
                break
    return [ratio for outer, inner in pairwise(strides) if (ratio := _ratio(outer, inner))]


def _ratio(outer: Polynomial, inner: Polynomial) -> Polynomial | None:
    quotient, rest = _divide(outer, inner)
    return quotient if not rest.terms and (quotient.constant is None or quotient.constant >= _SHORTEST_ROW) else None


def _divide(number: Polynomial, divisor: Polynomial) -> tuple[Polynomial, Polynomial]:
    """The quotient by a single term, to the nearest whole number, and the rest."""
    ((wanted, unit),) = divisor.terms.items()
    terms = []
    for factors, coefficient in number.terms.items():
        left = Counter(factors)
        left.subtract(wanted)
        if min(left.values(), default=0) >= 0:
            terms.append((list(left.elements()), (coefficient + unit // 2) // unit))
    return Polynomial(terms), number - Polynomial(terms) * divisor


def _split(index: Polynomial, lengths: Sequence[Polynomial], op: ir.Operation) -> list[Polynomial] | None:
    """One subscript for each axis. `i * n + n - 1` divides as `(i + 1, -1)`, so a subscript may have to borrow."""
    subscripts: list[Polynomial] = []
    is_guarded = any(outer.name in CONDITIONALS for outer in ancestors(op))
    for length in reversed(lengths):
        quotient, rest = _divide(index, length)
        for borrowed in (0, 1, -1):
            subscript = rest + length * borrowed
            margins = [*_ends(subscript, op, upper=False), *_ends(length - subscript - 1, op, upper=False)]
            if all(_may_be_natural(margin + _HALO * is_guarded) for margin in margins):
                index, subscripts = quotient - borrowed, [subscript, *subscripts]
                break
        else:
            return None
    return [index, *subscripts]


def _ends(subscript: Polynomial, op: ir.Operation, *, upper: bool = True) -> list[Polynomial]:
    return corners_in(subscript, [*map(Loop, filter(is_loop, ancestors(op)))], upper=upper)


def _is_like_any(end: Polynomial, others: set[Polynomial]) -> bool:
    return any((end - other).constant is not None for other in others)


def _may_be_natural(margin: Polynomial) -> bool:
    """Whether it could be, for sizes that are large: `lda - n` and `250 - n` could, but not `1 - n` or `n - n * n`."""
    degree = max(map(len, margin.terms), default=0)
    leading = [coefficient for factors, coefficient in margin.terms.items() if len(factors) == degree]
    return max(leading, default=1) > 0 or (degree == 1 and margin.offset >= _SHORTEST_ROW - 1)
