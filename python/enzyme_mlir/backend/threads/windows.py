"""Threads for a loop that adds to C's arrays, which have no known length and may overlap.

Just before the loop we work out the *window* of each such array: the cells between the first and the last that the loop
may touch. If several iterations add to one cell, each share gets a copy of the window, and a pointer that leads into
it:

    for i: for j in a..b: dw[j] += ...          share k: dw' = copy[k] - a

If iterations keep to their own cells, no copy is needed, provided that the window overlaps no other. If it does, or if
a window cannot be trusted, the loop is a single share.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce
from itertools import combinations

from mlir import ir

from enzyme_mlir.analysis.accesses import Access
from enzyme_mlir.analysis.aliases import may_alias
from enzyme_mlir.backend.loops.outlining import passed_for
from enzyme_mlir.backend.threads.ranges import Interval, Place, Ranges, is_bounded, place_of
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.loops import Loop
from enzyme_mlir.ir.memrefs import VIEW
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.traversal import captured_by


@dataclass(frozen=True)
class Array:
    """A view of a pointer, to which a loop only adds."""

    buffer: ir.Value
    places: list[Place]
    needs_copies: bool

    @property
    def pointer(self) -> ir.Value:
        return self.places[0].root

    @staticmethod
    def of(adding: list[Access], loop: Loop, needs_copies: bool) -> Array | None:
        """None if it has no window, or if the loop has another use for its pointer."""
        buffer = adding[0].buffer
        places = [place for each in adding if (place := place_of(each.op, loop.op)) and is_bounded(place, loop.op)]
        if len(places) < len(adding) or loop.defines(buffer) or not llvm.is_pointer(places[0].root.type):
            return None
        others = (value for value in captured_by(loop.op) if value != buffer)
        return None if places[0].root in map(passed_for, others) else Array(buffer, places, needs_copies)


@dataclass(frozen=True)
class Window:
    """The cells of an array that a loop may touch, which start `offset` bytes from its pointer."""

    pointer: ir.Value
    offset: ir.Value
    cells: ir.Value


def open_windows(arrays: list[Array], loop: Loop) -> tuple[list[Window], ir.Value]:
    """Build the windows of the arrays that need copies, and the test that the loop may be divided."""
    ranges = Ranges(loop.op)
    spans = [(array, reduce(Interval.hull, map(ranges.bytes_at, array.places))) for array in arrays]
    may_divide = ranges.is_sound
    for pair in combinations(spans, 2):
        (one, _), (other, _) = pair
        if not (one.needs_copies and other.needs_copies) and may_alias(one.buffer, other.buffer):
            first, second = (span + Interval(*[_address(array.pointer)] * 2) for array, span in pair)
            below, above = build.compare("slt", first.high, second.low), build.compare("slt", second.high, first.low)
            may_divide = build.integer("andi", may_divide, build.integer("ori", below, above))
    return [_window(array, span) for array, span in spans if array.needs_copies], may_divide


def _address(pointer: ir.Value) -> ir.Value:
    return build.cast_index(build.value("llvm.ptrtoint", [pointer], llvm.integer()), ir.IndexType.get())


def _window(array: Array, span: Interval) -> Window:
    element = array.places[0].type
    bytes_ = build.integer("maxsi", build.integer("addi", build.integer("subi", span.high, span.low), 1), 0)
    row = ir.MemRefType.get([build.DYNAMIC], element)
    start = build.value(VIEW, [llvm.offset(array.pointer, span.low)], row)
    length = build.integer("divui", bytes_, size_of(element))
    return Window(array.pointer, span.low, build.reinterpret(start, row, build.index(0), [length], [build.index(1)]))


def pointer_into(copy: ir.Value, offset: ir.Value) -> ir.Value:
    """What takes the place of an array's pointer, for a share that has this copy of its window."""
    start = build.value("memref.extract_aligned_pointer_as_index", [copy], offset.type)
    address = build.cast_index(build.integer("subi", start, offset), llvm.integer())
    return build.value("llvm.inttoptr", [address], llvm.pointer())
