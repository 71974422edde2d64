"""Whether the iterations of a loop meet in memory."""

from __future__ import annotations

from collections import defaultdict

from mlir import ir

from enzyme_mlir.analysis.graph import Access, Effect, Graph
from enzyme_mlir.analysis.memory import Memory
from enzyme_mlir.analysis.nodes import Node
from enzyme_mlir.interfaces.values import is_contiguous
from enzyme_mlir.support.traversal import is_defined_in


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
    return all(_keeps_to_own_slice(group, loop, counter) for group in written)


def _keeps_to_own_slice(accesses: list[Access], loop: ir.Operation, counter: ir.Value) -> bool:
    if any(access.cell is None for access in accesses):
        return False
    buffer = accesses[0].reference
    if any(access.reference != buffer for access in accesses) or is_defined_in(buffer, loop):
        return False
    return is_contiguous(buffer.type) and any(
        None not in indices and len(set(indices)) == 1 and indices[0][0] == counter
        for indices in zip(*(access.cell or () for access in accesses), strict=True)
    )
