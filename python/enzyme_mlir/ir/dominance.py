"""Dominance among the blocks of a region, by Cooper, Harvey and Kennedy's "A Simple, Fast Dominance Algorithm"."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from mlir import ir


def reverse_postorder(entry: ir.Block) -> list[ir.Block]:
    """The blocks that `entry` reaches. Only an edge that closes a cycle points backwards in this order."""
    finished, seen = [], {entry}
    path = [(entry, iter(entry.successors))]
    while path:
        block, successors = path[-1]
        successor = next((each for each in successors if each not in seen), None)
        if successor is None:
            finished.append(block)
            path.pop()
        else:
            seen.add(successor)
            path.append((successor, iter(successor.successors)))
    return finished[::-1]


class Dominance:
    """The dominator tree of the reachable blocks of a region. It does not follow later changes to the edges."""

    def __init__(self, region: ir.Region) -> None:
        self.blocks = reverse_postorder(region.blocks[0])
        self.order = {block: number for number, block in enumerate(self.blocks)}
        self.predecessors = {block: [p for p in block.predecessors if p in self.order] for block in self.blocks}
        entry, *others = self.blocks
        self.parent = {entry: entry}
        changed = True
        while changed:
            changed = False
            for block in others:
                dominator, *rest = (each for each in self.predecessors[block] if each in self.parent)
                for predecessor in rest:
                    dominator = self.common_dominator(dominator, predecessor)
                if block not in self.parent or self.parent[block] != dominator:
                    self.parent[block], changed = dominator, True
        self.children: dict[ir.Block, list[ir.Block]] = {block: [] for block in self.blocks}
        for block in others:
            self.children[self.parent[block]].append(block)

    def common_dominator(self, first: ir.Block, second: ir.Block) -> ir.Block:
        while first != second:
            if self.order[first] > self.order[second]:
                first = self.parent[first]
            else:
                second = self.parent[second]
        return first

    def dominated_by(self, root: ir.Block) -> list[ir.Block]:
        """`root` first, then every block that it strictly dominates."""
        found = [root]
        for block in found:
            found += self.children[block]
        return found

    @cached_property
    def frontiers(self) -> dict[ir.Block, list[ir.Block]]:
        """For each block, the joins at which its dominance ends."""
        frontiers: dict[ir.Block, list[ir.Block]] = {block: [] for block in self.blocks}
        for join in self.blocks:
            for block in self.predecessors[join]:
                while block != self.parent[join] and frontiers[block][-1:] != [join]:
                    frontiers[block].append(join)
                    block = self.parent[block]
        return frontiers

    def iterated_frontier(self, blocks: Iterable[ir.Block]) -> list[ir.Block]:
        """Where a value defined in `blocks` may meet another definition."""
        joins: dict[ir.Block, None] = {}
        pending = list(blocks)
        while pending:
            for join in self.frontiers[pending.pop()]:
                if join not in joins:
                    joins[join] = None
                    pending.append(join)
        return list(joins)

    @cached_property
    def may_repeat(self) -> set[ir.Block]:
        """A superset of the blocks on cycles: those that some backward edge spans."""
        found, reach = set(), -1
        for number, block in enumerate(self.blocks):
            reach = max([reach, *(self.order[each] for each in self.predecessors[block])])
            if reach >= number:
                found.add(block)
        return found
