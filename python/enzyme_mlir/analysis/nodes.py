"""The vertices of a `Graph`, and the union-find structure that makes classes of memory out of them.

As in Steensgaard's analysis, two references that may be equal are merged into one class. What their memory points to
is then merged as well.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from enum import Enum, IntEnum, auto

from mlir import ir


class Origin(Enum):
    """The kinds of place that memory comes from."""

    ARGUMENT = auto()
    HEAP = auto()
    STACK = auto()
    GLOBAL = auto()
    UNKNOWN = auto()


class Escape(IntEnum):
    """How far code that we cannot see may go with some memory, and with all that it points to."""

    NONE = 0
    CLOBBERED = 1
    """It may read and write it, but by the user's word takes no derivative from it."""
    EXPOSED = 2
    """It may do anything."""


@dataclass(frozen=True)
class Root:
    """Where a piece of memory comes from. `op` is the allocation, or the call that made it."""

    origin: Origin
    op: ir.Operation | None = None


class Node:
    """A value or, for references, a class of memory: all that some reference may refer to, by unification."""

    __slots__ = ("_parent", "escape", "pointees", "roots", "travels")

    def __init__(self) -> None:
        self._parent: Node | None = None
        self.roots: list[Root] = []
        self.pointees: dict[Hashable, Node] = {}
        """The memory that references stored in this memory refer to, by their type."""
        self.travels = False
        """A reference to it is selected, carried, stored or passed, not just viewed."""
        self.escape = Escape.NONE

    def find(self) -> Node:
        """The node that stands for this one's class."""
        if self._parent is None:
            return self
        leader = self
        while leader._parent is not None:
            leader = leader._parent
        node = self
        while node._parent is not None:
            node._parent, node = leader, node._parent
        return leader

    def pointee(self, key: Hashable) -> Node:
        """The memory that the references of one type in this memory refer to."""
        pointees = self.find().pointees
        if key not in pointees:
            pointees[key] = Node()
            pointees[key].travels = True
        return pointees[key].find()

    def escapes(self, how: Escape) -> None:
        """Record that code which we cannot see gets hold of this memory."""
        leader = self.find()
        leader.escape, leader.travels = max(leader.escape, how), True

    def unify(self, other: Node) -> None:
        """Merge two classes, and then their pointees, level by level."""
        pairs = [(self, other)]
        while pairs:
            kept, merged = (node.find() for node in pairs.pop())
            if kept is merged:
                continue
            if len(kept.roots) < len(merged.roots):
                kept, merged = merged, kept
            merged._parent = kept
            kept.roots += merged.roots
            kept.travels |= merged.travels
            kept.escape = max(kept.escape, merged.escape)
            pairs += [(kept.pointees.setdefault(key, pointee), pointee) for key, pointee in merged.pointees.items()]


def with_pointees(nodes: Iterable[Node]) -> list[Node]:
    """These classes, and all memory that can be reached from them."""
    found = list(dict.fromkeys(node.find() for node in nodes))
    seen = set(found)
    for node in found:
        for pointee in node.pointees.values():
            if (leader := pointee.find()) not in seen:
                seen.add(leader)
                found.append(leader)
    return found


def reachable(starts: Iterable[Node], edges: dict[Node, list[Node]], avoiding: Iterable[Node] = ()) -> set[Node]:
    """The nodes that `edges` lead to from `starts`, on paths through none of `avoiding`."""
    blocked = set(avoiding)
    found = set(starts) - blocked
    pending = list(found)
    while pending:
        for target in edges.get(pending.pop(), ()):
            if target not in found and target not in blocked:
                found.add(target)
                pending.append(target)
    return found
