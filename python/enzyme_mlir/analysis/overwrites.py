"""Whether the very cell that a load reads is overwritten, where `memory.py` can only tell that its array is.

In a factorisation or a sweep most cells are final by the time they are read, so the reverse sweep can read them again.
"""

from __future__ import annotations

from functools import cached_property
from itertools import takewhile

from mlir import ir

from enzyme_mlir.analysis.aliases import has_distinct_cells
from enzyme_mlir.analysis.dependence import Footprint
from enzyme_mlir.analysis.graph import Access, Graph
from enzyme_mlir.analysis.instances import Touch, may_follow
from enzyme_mlir.analysis.memory import Memory
from enzyme_mlir.ir.control import CHOICES
from enzyme_mlir.ir.traversal import ancestors, is_defined_in

_MOST_WRITES = 48
"""With more writes to compare, a load is taken to be overwritten."""


class Overwrites:
    """The questions about one load, of a function that has this `graph`."""

    def __init__(self, load: Access, graph: Graph, memory: Memory, horizon: ir.Block) -> None:
        self._load, self._graph, self._memory, self._horizon = load, graph, memory, horizon

    @cached_property
    def is_final(self) -> bool:
        """Whether the cell still holds what was read when the horizon is reversed. See `Memory.changes`."""
        load, spans, horizon = self._load, self._graph.spans, self._horizon
        around = list(takewhile(lambda op: op != horizon.owner.operation, ancestors(load.op)))
        loop = next((op for op in reversed(around) if op.name not in CHOICES), None)
        start = spans[load.op].stop if loop is None else spans[loop].start
        if self._memory.is_lost(load.memory, start, horizon):
            return False
        touches = self._touches(range(start, spans[horizon.owner.operation].stop), loop)
        return bool(touches) and not any(may_follow(touches[0], write, horizon) for write in touches[1:])

    def is_written_in(self, depth: int) -> bool:
        """Whether its array may change in the loop that lies so many levels around it."""
        return bool(self._memory.writers(self._load.memory, self._graph.spans[self._loop_at(depth)]))

    def is_steady_in(self, depth: int) -> bool:
        """Whether one run of that loop finds the same value in a cell each time: the first, or the last."""
        loop = self._loop_at(depth)
        if not (touches := self._touches(self._graph.spans[loop], loop)):
            return False
        read, *writes = touches
        is_last = not any(may_follow(read, write, loop.block) for write in writes)
        return is_last or not any(may_follow(write, read, loop.block) for write in writes)

    def _loop_at(self, depth: int) -> ir.Operation:
        return list(ancestors(self._load.op))[depth - 1]

    def _touches(self, positions: range, loop: ir.Operation | None) -> list[Touch]:
        """The load and then the writes. Nothing, unless all name their cells in one buffer, which `loop` keeps."""
        graph, buffer = self._graph, self._load.reference
        ops = self._memory.writers(self._load.memory, positions)
        if len(ops) > _MOST_WRITES or not has_distinct_cells(buffer) or (loop and is_defined_in(buffer, loop)):
            return []
        accesses = [[self._load], *(graph.accesses.get(op, []) for op in ops)]
        if not all(
            len(each) == 1 and each[0].reference is not None and each[0].reference == buffer for each in accesses
        ):
            return []
        cells = [*filter(None, (Footprint.of(each[0]) for each in accesses))]
        return [*map(_touch_of, cells)] if len(cells) == len(accesses) else []


def _touch_of(cell: Footprint) -> Touch:
    return Touch(cell.op, [next(iter(interval or ()), None) for interval in cell.axes])
