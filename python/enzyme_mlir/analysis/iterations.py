"""Whether the iterations of a loop meet in memory."""

from __future__ import annotations

from collections import defaultdict

from mlir import ir

from enzyme_mlir.analysis.graph import Access, Effect, Graph
from enzyme_mlir.analysis.memory import Memory
from enzyme_mlir.analysis.nodes import Node
from enzyme_mlir.ir.memrefs import is_contiguous
from enzyme_mlir.ir.traversal import is_defined_in


def outer_accesses(graph: Graph, memory: Memory, loop: ir.Operation) -> list[Access]:
    """The accesses in a loop to memory that the loop does not allocate."""
    return [access for access in graph.accesses_in(loop) if not memory.is_local_to(access.memory, loop)]


def is_repeatable(graph: Graph, op: ir.Operation) -> bool:
    """Whether nobody outside the program would notice `op` running twice."""
    return not any(graph.spans[once].start in graph.spans[op] for once in graph.unrepeatable)


def writes_are_disjoint(accesses: list[Access], memory: Memory, loop: ir.Operation, counter: ir.Value) -> bool:
    """Whether no iteration touches a cell that another one writes. `counter` differs between any two."""
    groups: dict[Node, list[Access]] = defaultdict(list)
    for access in accesses:
        groups[memory.alias_group(access.memory)].append(access)
    written = [group for group in groups.values() if any(access.effect is not Effect.READ for access in group)]
    return all(spread_along(group, loop, counter) == 0 for group in written)


def spread_along(accesses: list[Access], loop: ir.Operation, counter: ir.Value) -> int | None:
    """How far apart two values of `counter` can be and still lead to one cell, or None if we know no limit."""
    if any(access.cell is None for access in accesses):
        return None
    buffer = accesses[0].reference
    if buffer is None or any(access.reference != buffer for access in accesses) or is_defined_in(buffer, loop):
        return None
    if not is_contiguous(buffer.type):  # With strides of the user's choosing, two cells may be one.
        return None
    spreads = []
    for indices in zip(*(access.cell or () for access in accesses), strict=True):
        offsets = [index[1] for index in indices if index is not None and index[0] == counter]
        if len(offsets) == len(indices):
            spreads.append(max(offsets) - min(offsets))
    return min(spreads, default=None)
