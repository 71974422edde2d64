"""Adding up the lanes once, after the loop, for cells that an inner loop adds to in every lane.

With a point `n` in each lane, `dc[j] += term` needs a sum across lanes for every `j`, which costs more than the term. A
copy with a few lanes to each cell takes plain vector additions instead:

    for n by 16:                                    for n by 16:
        for j: dc[j] += sum(terms)                      for j: partial[j, 0:4] += fold(terms)
                                                    for j: dc[j] += sum(partial[j, 0:4])

Whether the copy fits the cache, and the loop is long enough to repay it, is tested as the program runs.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, Kind
from enzyme_mlir.analysis.dependence import is_only, loops_around, shared_accesses
from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.backend.threads.workload import estimate_work
from enzyme_mlir.backend.vectorise import vectors
from enzyme_mlir.backend.vectorise.lanes import Lanes, Pattern
from enzyme_mlir.ir import build
from enzyme_mlir.ir.accumulations import accumulate_if_any
from enzyme_mlir.ir.fastmath import add
from enzyme_mlir.ir.loops import between, count, keep_as_written
from enzyme_mlir.ir.sizes import size_of

_CELL_BYTES = 32
_MOST_CELLS = 12_000
"""The copy should stay in the second-level cache."""
_WORK_PER_CELL = 500
"""The least that the loop must do, in the units of `price`, for clearing and adding up the copy not to count."""


def partial_sums(lanes: Lanes, width: int) -> dict[ir.Operation, PartialSums]:
    """Build the copies for a loop that is about to be vectorised. They are listed by the accumulations they serve."""
    loop, shared, found = lanes.loop, shared_accesses(lanes.loop), {}
    for access in (each for accesses in shared.values() for each in accesses if each.kind is Kind.ACCUMULATE):
        inner = loops_around(access, loop)
        if not inner or lanes.pattern(access) is not Pattern.SAME or not inner[0].defines(lanes.core_of(access.value)):
            continue
        if not lanes.varies(access.value) or not lanes.serial.isdisjoint(between(access.op, loop.op)):
            continue
        box = [bounds for subscript in access.subscripts if (bounds := subscript.bounds(inner))]
        needed = [access.buffer, *(unknown for bounds in box for bound in bounds for unknown in bound.unknowns)]
        is_fixed = len(box) == len(access.subscripts) and not any(map(loop.defines, needed))
        if is_fixed and is_only(Kind.ACCUMULATE, access.buffer, shared):
            found[access.op] = PartialSums(access, box, estimate_work(loop), width)
    return found


class PartialSums:
    """The copy of the cells that one accumulation may reach. `box` has the first and last index along each axis."""

    def __init__(self, access: Access, box: list[tuple[Polynomial, Polynomial]], work: ir.Value, width: int) -> None:
        element, zero = access.value.type, build.index(0)
        self._buffer, self._firsts = access.buffer, [first.build() for first, _ in box]
        self._lanes = min(width, _CELL_BYTES // size_of(element))
        # Each length is cut off before they are multiplied, so that the product cannot wrap around.
        lengths = [build.integer("maxsi", (last - first + 1).build(), zero) for first, last in box]
        cells = reduce(lambda a, b: _capped(build.integer("muli", a, _capped(b))), lengths, build.index(1))
        repays = build.compare("uge", work, build.integer("muli", cells, _WORK_PER_CELL))
        self._is_used = build.integer("andi", build.compare("ule", cells, _MOST_CELLS), repays)
        self._lengths = [build.select(self._is_used, length, zero) for length in lengths]
        self._copy = build.alloc(ir.MemRefType.get([*[build.DYNAMIC] * len(box), self._lanes], element), self._lengths)
        nothing = build.constant(vectors.type_of(element, self._lanes), -0.0)
        self._for_each_cell(lambda cell: vectors.store(nothing, self._copy, [*cell, zero]), [])

    def add(self, terms: ir.Value, indices: list[ir.Value], otherwise: Callable[[ir.Value], None]) -> None:
        """Add a term for each lane to one cell. If the copy is not used, `otherwise` gets the sum of the terms."""
        terms = vectors.fold(terms, self._lanes, add)

        def to_copy() -> list[ir.Value]:
            cell = [*map(partial(build.integer, "subi"), indices, self._firsts), build.index(0)]
            vectors.store(add(vectors.load(self._copy, cell, self._lanes), terms), self._copy, cell)
            return []

        def to_buffer() -> list[ir.Value]:
            otherwise(vectors.total(terms))
            return []

        build.branch(self._is_used, [], to_copy, to_buffer)

    def finish(self) -> None:
        """Add the copy to the buffer, and free it."""

        def add_up(cell: list[ir.Value]) -> None:
            total = vectors.total(vectors.load(self._copy, [*cell, build.index(0)], self._lanes))
            accumulate_if_any(total, self._buffer, [*map(partial(build.integer, "addi"), self._firsts, cell)])

        self._for_each_cell(add_up, [])
        build.dealloc(self._copy)

    def _for_each_cell(self, body: Callable[[list[ir.Value]], None], cell: list[ir.Value]) -> list[ir.Value]:
        if len(cell) == len(self._lengths):
            body(cell)
        else:
            bounds = build.index(0), self._lengths[len(cell)], build.index(1)
            keep_as_written(count(*bounds, [], lambda counter, _: self._for_each_cell(body, [*cell, counter])))
        return []


def _capped(cells: ir.Value) -> ir.Value:
    return build.integer("minui", cells, _MOST_CELLS + 1)
