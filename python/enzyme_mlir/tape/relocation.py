"""Private copies of buffers that overlap just as the originals do.

Which buffers overlap is known only at run time. So the address ranges of a group are laid into one allocation with the
gaps between them closed, and each buffer becomes a view of its place there:

    originals    [-- a --]      [---- b ----]
                     [- c -]
    copy         [-- a --]  [---- b ----]
                     [- c -]
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.ir.memrefs import is_contiguous, is_strided
from enzyme_mlir.ir.sizes import cell_size_of
from enzyme_mlir.tape.encoding import view

_ALIGNMENT = 64
"""Ranges are widened to multiples of this, so that a copy is aligned as its original is."""


def can_relocate(type_: ir.Type) -> bool:
    """Whether `relocate` can copy a buffer of this type."""
    if not isinstance(type_, ir.MemRefType) or type_.memory_space is not None or not cell_size_of(type_.element_type):
        return False
    return is_strided(type_)


def duplicate(buffer: ir.Value) -> ir.Value:
    """A copy of a dense buffer."""
    copy = build.alloc(buffer.type, build.dynamic_sizes(buffer))
    build.copy_cells(buffer, copy)
    return copy


class Extent:
    """The addresses from `start` up to `stop` hold every cell of a buffer. Its first cell is at `origin`."""

    def __init__(self, buffer: ir.Value) -> None:
        self.cell_size = cell_size_of(buffer.type.element_type) or 0
        offset, self.sizes, self.strides = build.layout_of(buffer)
        base = build.value("memref.extract_aligned_pointer_as_index", [buffer], offset.type)
        self.start = self.origin = build.integer("addi", base, build.integer("muli", offset, self.cell_size))
        self.stop = build.integer("addi", self.origin, self.cell_size)
        for size, stride in zip(self.sizes, self.strides, strict=True):
            last = build.integer("maxsi", build.integer("subi", size, 1), 0)
            reach = build.integer("muli", build.integer("muli", last, stride), self.cell_size)
            self.start = build.integer("addi", self.start, build.integer("minsi", reach, 0))
            self.stop = build.integer("addi", self.stop, build.integer("maxsi", reach, 0))

    def overlaps(self, other: Extent) -> ir.Value:
        """Build the test that two ranges of addresses have a byte in common."""
        return build.integer(
            "andi", build.compare("ult", self.start, other.stop), build.compare("ult", other.start, self.stop)
        )


@dataclass
class Move:
    """A buffer to copy if `condition` holds. Without `has_content` the copy starts uninitialised."""

    buffer: ir.Value
    condition: ir.Value | None = None
    """None for always."""
    otherwise: ir.Value | None = None
    """What stands for the buffer if it does not move; by default, itself."""
    has_content: bool = True


def relocate(moves: Sequence[Move]) -> tuple[ir.Value, list[ir.Value]]:
    """The allocation to free afterwards, and what stands for each buffer."""
    if len(moves) == 1 and moves[0].condition is None and is_contiguous((buffer := moves[0].buffer).type):
        copy = duplicate(buffer) if moves[0].has_content else build.alloc(buffer.type, build.dynamic_sizes(buffer))
        return copy, [copy]
    extents = [Extent(move.buffer) for move in moves]
    pieces = _disjoint([_aligned_range(move, extent) for move, extent in zip(moves, extents, strict=True)])
    allocation = build.value(
        "memref.alloc",
        [_total([length for _, length in pieces])],
        ir.MemRefType.get([build.DYNAMIC], ir.IntegerType.get_signless(8)),
        operandSegmentSizes=build.segments(1, 0),
        alignment=ir.IntegerAttr.get(ir.IntegerType.get_signless(64), _ALIGNMENT),
    )
    copies = []
    for move, extent in zip(moves, extents, strict=True):
        # A byte's place in the copy is the number of kept bytes below it.
        below = [(build.integer("subi", extent.origin, start), length) for start, length in pieces]
        place = _total([build.integer("minsi", build.integer("maxsi", ahead, 0), length) for ahead, length in below])
        copy = _view_like(move.buffer.type, extent, allocation, place)
        if move.has_content:
            with build.when(_or_true(move.condition)):
                build.copy_cells(move.buffer, copy)
        if move.condition is not None:
            copy = build.select(move.condition, copy, move.buffer if move.otherwise is None else move.otherwise)
        copies.append(copy)
    return allocation, copies


def _or_true(condition: ir.Value | None) -> ir.Value:
    return build.constant(ir.IntegerType.get_signless(1), 1) if condition is None else condition


def _total(numbers: Sequence[ir.Value]) -> ir.Value:
    return reduce(lambda total, number: build.integer("addi", total, number), numbers)


def _aligned_range(move: Move, extent: Extent) -> tuple[ir.Value, ir.Value]:
    start = build.integer("andi", extent.start, -_ALIGNMENT)
    stop = build.integer("andi", build.integer("addi", extent.stop, _ALIGNMENT - 1), -_ALIGNMENT)
    return start, build.select(_or_true(move.condition), stop, start)


def _disjoint(ranges: Sequence[tuple[ir.Value, ir.Value]]) -> list[tuple[ir.Value, ir.Value]]:
    """The start and length of what each range adds to those that begin before it. Ties go by position."""
    pieces = []
    for number, (start, stop) in enumerate(ranges):
        fresh = start
        for other, (other_start, other_stop) in enumerate(ranges):
            if other != number:
                precedes = build.compare("ule" if other < number else "ult", other_start, start)
                fresh = build.select(precedes, build.integer("maxui", fresh, other_stop), fresh)
        pieces.append((fresh, build.integer("maxsi", build.integer("subi", stop, fresh), 0)))
    return pieces


def _view_like(type_: ir.MemRefType, extent: Extent, allocation: ir.Value, place: ir.Value) -> ir.Value:
    if is_contiguous(type_):
        sizes = [size for size, fixed in zip(extent.sizes, type_.shape, strict=True) if fixed == build.DYNAMIC]
        return build.value("memref.view", [allocation, place, *sizes], type_)
    _, offset = type_.get_strides_and_offset()
    start = place if offset == build.DYNAMIC else build.integer("subi", place, offset * extent.cell_size)
    base = view(allocation, start, type_.element_type)
    return build.reinterpret(base, type_, build.index(0), extent.sizes, extent.strides)
