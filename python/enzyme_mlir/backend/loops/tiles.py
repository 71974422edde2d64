"""A matrix product, a tile of registers at a time. A standalone program has no BLAS to leave it to.

A tile of six rows by two vectors does twelve multiplications for eight loads, and fits in sixteen registers.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import product

from mlir import ir

from enzyme_mlir.backend.vectorise import vectors
from enzyme_mlir.ir import build
from enzyme_mlir.ir.fastmath import add, fast_math
from enzyme_mlir.ir.loops import count, keep_as_written

_ROWS, _VECTORS = 6, 2


class Tiles:
    """The working buffers of one product. Fill `right`, then `multiply`, then read `result`; `release` at the end."""

    def __init__(
        self, element: ir.Type, register_bytes: int, rows: ir.Value, depth: ir.Value, columns: ir.Value
    ) -> None:
        self._element, self._columns = element, columns
        self._lanes = 8 * register_bytes // element.width
        self._width = _VECTORS * self._lanes
        self._buffers: list[ir.Value] = []
        self.right = self.matrix(depth, columns)
        self.result = self.matrix(build.integer("addi", rows, _ROWS), columns)
        # The last tile reads beyond the columns, where whatever was there before might be a slow subnormal.
        padding = build.integer("subi", build.size(self.right, 1), columns)
        with build.loop_nest([depth, padding]) as (row, beyond):
            build.store(build.constant(element, 0), self.right, [row, build.integer("addi", columns, beyond)])

    def matrix(self, rows: ir.Value, columns: ir.Value) -> ir.Value:
        """A further buffer. An odd number of tiles across spreads a column over all the sets of the cache."""
        across = build.integer("ori", build.integer("ceildivui", columns, self._width), 1)
        type_ = ir.MemRefType.get([build.DYNAMIC] * 2, self._element)
        self._buffers.append(build.alloc(type_, [rows, build.integer("muli", across, self._width)]))
        return self._buffers[-1]

    def release(self) -> None:
        for buffer in self._buffers:
            build.dealloc(buffer)

    def multiply(self, left: Callable[[ir.Value, ir.Value], ir.Value], rows: ir.Value, depth: ir.Value) -> None:
        """`result = left * right`, where `left(row, step)` builds the load of a cell."""
        counts = [build.integer("ceildivui", self._columns, self._width), build.integer("ceildivui", rows, _ROWS)]
        with build.loop_nest(counts) as (across, down):
            top, start = build.integer("muli", down, _ROWS), build.integer("muli", across, self._width)
            its_rows = [build.integer("addi", top, row) for row in range(_ROWS)]
            its_columns = [build.integer("addi", start, vector * self._lanes) for vector in range(_VECTORS)]
            sources = [build.integer("minsi", row, build.integer("subi", rows, 1)) for row in its_rows]

            def add_terms(step: ir.Value, totals: list[ir.Value]) -> list[ir.Value]:
                rights = [vectors.load(self.right, [step, column], self._lanes) for column in its_columns]
                lefts = (vectors.splat(left(row, step), self._lanes) for row in sources)
                terms = (_times(one, other) for one in lefts for other in rights)
                return [add(total, term) for total, term in zip(totals, terms, strict=True)]

            nothing = [build.constant(vectors.type_of(self._element, self._lanes), -0.0)] * (_ROWS * _VECTORS)
            sums = keep_as_written(count(build.index(0), depth, build.index(1), nothing, add_terms))
            for total, cell in zip(sums.results, product(its_rows, its_columns), strict=True):
                vectors.store(total, self.result, cell)


def _times(left: ir.Value, right: ir.Value) -> ir.Value:
    return build.value("arith.mulf", [left, right], left.type, fastmath=fast_math("contract"))
