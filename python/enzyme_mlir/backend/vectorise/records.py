"""Adjacent fields of a record, moved with one access for each lane rather than one for each lane and field.

    x = p[k[i], 0];  y = p[k[i], 1]                     for each lane: row = p[k[i], 0:2]
                                                        x, y = transpose(rows)

Additions to adjacent fields are transposed likewise, and then made for one lane after another, so two lanes may have
the same record. Loads move up to the record's first, and additions down to its last.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, Kind
from enzyme_mlir.analysis.dependence import is_only, shared_accesses
from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.backend.vectorise import vectors
from enzyme_mlir.backend.vectorise.lanes import Lanes, Pattern
from enzyme_mlir.ir.fastmath import add
from enzyme_mlir.ir.loops import between
from enzyme_mlir.ir.traversal import find

_PIECES = (4, 2, 1)
"""How many fields move at once."""

Place = Callable[[list[Polynomial], int], list[ir.Value]]
"""Builds the values that subscripts have in one lane."""


@dataclass(frozen=True)
class Record:
    """Accesses of one kind in one block, in program order. Their subscripts differ by constants in the last."""

    accesses: list[Access]

    @property
    def leader(self) -> Access:
        """The access in whose place they all run."""
        return self.accesses[0 if self.accesses[0].kind is Kind.LOAD else -1]

    def load(self, width: int, place: Place) -> dict[ir.Value, ir.Value]:
        """Build the vector of each load."""
        loaded: dict[ir.Value, ir.Value] = {}
        for piece in self._pieces(width):
            size, first = len(piece), piece[0]
            rows = [vectors.load(first.buffer, place(first.subscripts, lane), size) for lane in range(width)]
            squares = [vectors.transpose(rows[start : start + size]) for start in range(0, width, size)]
            loaded |= {each.value: vectors.join(parts) for each, *parts in zip(piece, *squares, strict=True)}
        return loaded

    def accumulate(self, width: int, place: Place, vector: Callable[[ir.Value], ir.Value]) -> None:
        """Build the additions, given the vector of each term."""
        for piece in self._pieces(width):
            size, first, terms = len(piece), piece[0], [vector(each.value) for each in piece]
            for start in range(0, width, size):
                square = [vectors.shuffle(each, each, range(start, start + size)) for each in terms]
                for lane, row in enumerate(vectors.transpose(square), start):
                    cell = place(first.subscripts, lane)
                    vectors.store(add(vectors.load(first.buffer, cell, size), row), first.buffer, cell)

    def _pieces(self, width: int) -> list[list[Access]]:
        """Runs of adjacent fields."""
        rest, pieces = sorted(self.accesses, key=_field), list[list[Access]]()
        while rest:
            fields = [_field(each) - _field(rest[0]) for each in rest]
            size = next(size for size in _PIECES if size <= width and fields[:size] == [*range(size)])
            pieces, rest = [*pieces, rest[:size]], rest[size:]
        return pieces


def _field(access: Access) -> int:
    return access.subscripts[-1].offset


def records_of(lanes: Lanes) -> dict[ir.Operation, Record]:
    """The record of each access that has one. An assertion might guard a later field, so a loop with one has none."""
    shared, found = shared_accesses(lanes.loop), dict[ir.Operation, Record]()
    for buffer, accesses in shared.items():
        kind, alike = accesses[0].kind, defaultdict(list)
        scattered = [each for each in accesses if _is_scattered(each, lanes)]
        if len(scattered) < 2 or kind is Kind.STORE or lanes.loop.defines(buffer) or not is_only(kind, buffer, shared):
            continue
        for access in scattered:
            *rows, column = access.subscripts
            alike[access.op.block, *rows, column - column.offset].append(access)
        for group in alike.values():
            fields = {*map(_field, group)}
            if any(field + 1 in fields for field in fields):
                found |= dict.fromkeys((each.op for each in group), Record(group))
    return {} if found and find(lanes.loop.op, "cf.assert") else found


def _is_scattered(access: Access, lanes: Lanes) -> bool:
    is_together = lanes.serial.isdisjoint(between(access.op, lanes.loop.op))
    return is_together and lanes.pattern(access) is Pattern.SCATTERED and lanes.has_rows(access.buffer)
