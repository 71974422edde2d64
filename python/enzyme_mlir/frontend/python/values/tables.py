"""Arguments that are arrays of indices, and that the function only reads.

One pass on entry finds the least and the greatest number in such an array. Those are symbols like any size, so what a
loop needs of an index can be assumed of them, and it need not be wrapped, clipped or checked:

    for j in columns:                       on entry:  0 <= least(columns) and greatest(columns) < len(x)
        total += x[j]
"""

from __future__ import annotations

from functools import cached_property

import numpy as np
from mlir import ir

from enzyme_mlir.frontend.python.values.emitter import emitter
from enzyme_mlir.frontend.python.values.linear import Linear, Symbol
from enzyme_mlir.ir import build
from enzyme_mlir.ir.traversal import defining_op

LIMIT = 2**47


class Table:
    """`example` has axes and cells, of a signed type."""

    def __init__(self, buffer: ir.Value, example: np.ndarray) -> None:
        self._buffer, self._example, self.is_used = buffer, example, False

    @cached_property
    def extremes(self) -> list[Linear] | None:
        """None if those of the example are too large for indices."""
        attempt, examples = emitter(), (int(self._example.min()), int(self._example.max()))
        if max(map(abs, examples)) > LIMIT:
            return None
        self.is_used = True
        with ir.InsertionPoint(attempt.prologue.block):
            found = [build.cast_index(each, ir.IndexType.get()) for each in self._scan()]
        for each in found:
            attempt.assume_within(each, LIMIT)
        pairs = zip(found, examples, strict=True)
        return [Linear.of(Symbol(each, attempt.prologue, LIMIT, known)) for each, known in pairs]

    def _scan(self) -> list[ir.Value]:
        element, far = self._buffer.type.element_type, min(LIMIT, int(np.iinfo(self._example.dtype).max))
        count = build.product([build.size(self._buffer, axis) for axis in range(self._example.ndim)])
        row = ir.MemRefType.get([build.DYNAMIC], element)
        cells = build.reinterpret(self._buffer, row, build.index(0), [count], [build.index(1)])

        def visit(index: ir.Value, so_far: list[ir.Value]) -> list[ir.Value]:
            cell = build.load(cells, [index])
            return [build.integer(keep, old, cell) for keep, old in zip(("minsi", "maxsi"), so_far, strict=True)]

        return build.fold(build.index(0), count, [build.constant(element, each) for each in (far, -far)], visit)


def extremes_of(number: ir.Value) -> list[Linear] | None:
    """Those of the table that it is a cell of. Outside a counted loop, a pass over the table would not pay."""
    op, attempt = defining_op(number), emitter()
    table = attempt.tables.get(op.operands[0]) if op is not None and op.name == "memref.load" else None
    return table.extremes if table and any(loop.count is not None for loop in attempt.scope.loops) else None
