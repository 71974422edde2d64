"""Whether a stretch of code writes each cell of an array before it reads it, so that it needs nothing the array held.

One walk follows the *boxes* that are sure to have been written: an interval along each axis, with polynomial ends.

    t[0] = ...                                  [0, 0]
    for j in 1..n:  t[j] = ... t[j - 1]         [0, j - 1] in the loop, which holds the load; [0, n - 1] after it
    for j in 0..n:  ... t[n - 1 - j]            within [0, n - 1]
    ... t[index[j]]                             covered only if the box is the whole array

A store gives a box of one cell. A loop sweeps the boxes of its body along, if they leave no gaps. A branch gives the
boxes that both arms give. Boxes that touch are joined.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cmp_to_key

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, Kind
from enzyme_mlir.analysis.dependence import Interval
from enzyme_mlir.analysis.indices import Polynomial, natural_in
from enzyme_mlir.ir.loops import Loop, is_loop
from enzyme_mlir.ir.traversal import ancestors, blocks_in, constant_of, defining_block, is_defined_in

_MOST_BOXES = 32


@dataclass(frozen=True)
class Box:
    """Cells that have been written, provided that none of the `widths` is negative."""

    axes: tuple[Interval, ...]
    widths: frozenset[Polynomial] = frozenset()

    @property
    def unknowns(self) -> list[ir.Value]:
        return [unknown for each in (*sum(self.axes, ()), *self.widths) for unknown in each.unknowns]

    def along(self, axis: int, interval: Interval, widths: Iterable[Polynomial] = ()) -> Box:
        """The box with another interval on one axis."""
        return Box((*self.axes[:axis], interval, *self.axes[axis + 1 :]), self.widths.union(widths))


def extents_of(allocation: ir.Operation) -> list[Polynomial]:
    """The size of each axis of a new buffer."""
    type_, sizes = allocation.result.type, iter(allocation.operands)
    return [Polynomial.of(next(sizes) if type_.is_dynamic_dim(n) else size) for n, size in enumerate(type_.shape)]


def is_at_most(low: Polynomial, high: Polynomial, op: ir.Operation) -> bool:
    """True only if the loops around `op` show that it is so there."""
    loops = _loops_around(op)
    counters, natural, excess = {loop.counter for loop in loops}, natural_in(loops), low - high
    return any(
        (-bound).is_never_negative(natural) for bound in (excess, *excess.upper_bounds(counters.__contains__, natural))
    )


def _loops_around(op: ir.Operation) -> list[Loop]:
    return [Loop(outer) for outer in ancestors(op) if is_loop(outer)]


def _order(one: ir.Operation, other: ir.Operation) -> int:
    return -1 if one.is_before_in_block(other) else 1


class Coverage:
    """The loads and stores of an allocation, which must be all that touches its cells."""

    def __init__(self, allocation: ir.Operation, accesses: Sequence[Access]) -> None:
        self._allocation = allocation
        self._extents = extents_of(allocation)
        self._accesses = {access.op: access for access in accesses}
        self._inside: dict[ir.Operation, list[Access]] = defaultdict(list)
        self._ops: dict[ir.Block, list[ir.Operation]] = defaultdict(list)
        for access in accesses:
            for op in (access.op, *ancestors(access.op)):
                if op not in self._inside:
                    self._ops[op.block].append(op)
                self._inside[op].append(access)
                if op.block == allocation.block:
                    break
        for ops in self._ops.values():
            ops.sort(key=cmp_to_key(_order))

    def ops_in(self, block: ir.Block) -> list[ir.Operation]:
        """Those that are accesses or hold some, in order."""
        return self._ops.get(block, [])

    def accesses_in(self, ops: Iterable[ir.Operation]) -> list[Access]:
        """Those at any depth in some of the `ops_in` a block."""
        return [access for op in ops for access in self._inside[op]]

    def reaches_end(self, box: Box) -> bool:
        """Whether it goes on to the last cell of the array."""
        return all(last == extent - 1 for (_, last), extent in zip(box.axes, self._extents, strict=True))

    def is_self_contained(self, ops: Sequence[ir.Operation], written: Sequence[Box] = ()) -> bool:
        """Whether these ops of one block load only what they have stored themselves, or what is `written`."""
        for op in ops:
            if not self._is_covered(op, written):
                return False
            written = _joined(written, self._written_by(op))
        return True

    def written_by(self, ops: Sequence[ir.Operation]) -> list[Box]:
        """What these ops of one block are sure to write."""
        return _joined([], [box for op in ops for box in self._written_by(op)])

    def _is_covered(self, op: ir.Operation, written: Sequence[Box]) -> bool:
        if all(access.kind is Kind.STORE for access in self._inside[op]):
            return True
        if op in self._accesses:
            return any(self._holds(box, self._accesses[op]) for box in written)
        if is_loop(op):
            loop = Loop(op)
            written = _joined(written, self._written_until(loop, Polynomial.opaque(loop.counter)))
        return all(self.is_self_contained(self.ops_in(block), written) for block in blocks_in(op))

    def _holds(self, box: Box, load: Access) -> bool:
        if not all(is_at_most(Polynomial(), width, load.op) for width in box.widths):
            return False
        return self._is_first_of_all(box, load) or all(
            self._spans(axis, (low, high)) or (is_at_most(low, at, load.op) and is_at_most(at, high, load.op))
            for axis, ((low, high), at) in enumerate(zip(box.axes, load.subscripts, strict=True))
        )

    def _spans(self, axis: int, interval: Interval) -> bool:
        return interval == (Polynomial(), self._extents[axis] - 1)

    def _is_first_of_all(self, box: Box, load: Access) -> bool:
        """For a load of `t[0]` where `[0, n - 1]` is written. If that is empty and holds all stores, there are none."""
        if len(box.axes) != 1 or load.subscripts[0].terms or box.axes[0][0].terms:
            return False
        stores = [access for access in self._accesses.values() if access.kind is Kind.STORE]
        is_fixed = not any(self._varies_in_lifetime(unknown) for unknown in box.unknowns)
        return is_fixed and all(is_at_most(store.subscripts[0], box.axes[0][1], store.op) for store in stores)

    def _varies_in_lifetime(self, value: ir.Value) -> bool:
        home = self._allocation.block
        return defining_block(value) != home and is_defined_in(value, home.owner.operation)

    def _written_by(self, op: ir.Operation) -> list[Box]:
        if access := self._accesses.get(op):
            return [Box(tuple((at, at) for at in access.subscripts))] if access.kind is Kind.STORE else []
        if is_loop(op):
            return self._written_until(Loop(op), Polynomial.of(Loop(op).upper))
        if op.name == "scf.if" and len(arms := blocks_in(op)) == 2:
            these, those = (self.written_by(self.ops_in(arm)) for arm in arms)
            return [box for box in these if box in those]
        return []

    def _written_until(self, loop: Loop, stop: Polynomial) -> list[Box]:
        """By the iterations before the one in which the counter is `stop`."""
        if loop.is_unsigned or constant_of(loop.step) != 1:
            return []
        return [swept for box in self.written_by(self.ops_in(loop.body)) if (swept := _swept(box, loop, stop))]


def _swept(box: Box, loop: Loop, stop: Polynomial) -> Box | None:
    """The box must move along one axis, by its own width. Then no iterations give an empty box, as they should."""
    counter = loop.counter
    moving = [axis for axis, (low, high) in enumerate(box.axes) if counter in (*low.unknowns, *high.unknowns)]
    if len(moving) != 1:
        return None
    low, high = box.axes[moving[0]]
    (slope, start), width = low.split(counter), high - low + 1
    first, beyond = (start + slope * each for each in (Polynomial.of(loop.lower), stop))
    if slope not in (width, -width) or any(map(loop.defines, box.along(moving[0], (start, width)).unknowns)):
        return None
    interval = (first, beyond - 1) if slope == width else (beyond + width, first + width - 1)
    return box.along(moving[0], interval, [] if width.is_never_negative() else [width])


def _joined(known: Sequence[Box], new: Iterable[Box]) -> list[Box]:
    """A join may be smaller than one part, if the other has a negative width. So the parts stay, unless it cannot."""
    boxes = list(known)
    pending = list(new)[::-1]
    for _ in range(len(pending) * _MOST_BOXES):
        if pending and (box := pending.pop()) not in boxes:
            pairs = [pair for other in boxes for pair in ((other, box), (box, other))]
            joins = [(pair, joined) for pair in pairs if (joined := _join(*pair))]
            needless = [part for pair, _ in joins if all(map(_is_fixed_size, pair)) for part in pair]
            boxes = [each for each in (*boxes, box) if each not in needless][-_MOST_BOXES:]
            pending += [joined for _, joined in joins]
    return boxes


def _is_fixed_size(box: Box) -> bool:
    return all((high - low).constant is not None and (high - low).offset >= 0 for low, high in box.axes)


def _join(below: Box, above: Box) -> Box | None:
    differing = [axis for axis, interval in enumerate(below.axes) if interval != above.axes[axis]]
    if len(differing) != 1:
        return None
    (low, last), (first, high) = below.axes[differing[0]], above.axes[differing[0]]
    return below.along(differing[0], (low, high), above.widths) if last + 1 == first else None
