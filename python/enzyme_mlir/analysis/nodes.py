"""The vertices of a `Graph`, and the union-find structure that makes classes of memory out of them.

As in Steensgaard's analysis, two references that may be equal are merged into one class. What their memory points to
is then merged as well.

As in Lattner's Data Structure Analysis, the links carry byte offsets. So the pointers in one struct stay apart:

    s.in = x;  s.out = y;           the class of `s` has the class of `x` at offset 0, and that of `y` at offset 8
    p = rows[i];                    offsets in `rows` are now known only modulo 8: its class is *folded*

Folding merges the pointees whose offsets can no longer be told apart. A class that is folded by 1 has only one.
"""

from __future__ import annotations

import math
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
    """A value or, for references, a class of memory: all that some reference may refer to, by unification.

    The node of a reference stands for the very byte that it refers to, which lies at some `offset` in its class.
    """

    __slots__ = ("_parent", "_shift", "escape", "pointees", "roots", "stride", "travels")

    def __init__(self) -> None:
        self._parent: Node | None = None
        self._shift = 0
        self.roots: list[Root] = []
        self.pointees: dict[Hashable, Node] = {}
        """What the references stored in this memory refer to: pointers by their offset, and others by their type."""
        self.stride = 0
        """Offsets in this memory are known only modulo this. With 0 they are exact."""
        self.travels = False
        """A reference to it is selected, carried, stored or passed, not just viewed."""
        self.escape = Escape.NONE

    def find(self) -> Node:
        """The node that stands for this one's class."""
        if self._parent is None:
            return self
        if self._parent._parent is None:
            return self._parent
        path, leader = [], self
        while leader._parent is not None:
            path.append(leader)
            leader = leader._parent
        shift = 0
        for node in reversed(path):
            shift += node._shift
            node._parent, node._shift = leader, shift
        return leader

    @property
    def offset(self) -> int:
        """How many bytes it lies after the node that stands for its class."""
        return self.find()._folded(self._shift)

    def pointee(self, key: Hashable) -> Node:
        """What some references in this memory refer to: those of one type, or the pointer so many bytes from here."""
        leader = self.find()
        key = leader._shifted(key, self._shift)
        if key not in leader.pointees:
            leader.pointees[key] = Node()
            leader.pointees[key].travels = True
        return leader.pointees[key]

    def known_pointee(self, key: Hashable) -> Node | None:
        """The class of `pointee(key)`, if the graph has met it."""
        leader = self.find()
        found = leader.pointees.get(leader._shifted(key, self._shift))
        return found and found.find()

    def escapes(self, how: Escape) -> None:
        """Record that code which we cannot see gets hold of this memory."""
        leader = self.find()
        leader.escape, leader.travels = max(leader.escape, how), True

    def fold(self, stride: int = 1) -> None:
        """Record that a reference into this memory may be off by any multiple of `stride` bytes."""
        self.unify(self, stride)

    def unify(self, other: Node, distance: int = 0) -> None:
        """Merge two classes, and then their pointees, level by level. `other` lies `distance` bytes after this node."""
        pending = [(self, other, distance)]
        while pending:
            first, second, distance = pending.pop()
            kept, merged = first.find(), second.find()
            shift = first._shift + distance - second._shift
            if len(kept.roots) < len(merged.roots):
                kept, merged, shift = merged, kept, -shift
            stride = math.gcd(kept.stride, shift if kept is merged else merged.stride)
            if stride != kept.stride:
                kept.stride, unfolded, kept.pointees = stride, kept.pointees, {}
                pending += kept._adopt(unfolded, 0)
            if kept is not merged:
                merged._parent, merged._shift = kept, shift
                kept.roots += merged.roots
                kept.travels |= merged.travels
                kept.escape = max(kept.escape, merged.escape)
                pending += kept._adopt(merged.pointees, shift)

    def _adopt(self, pointees: dict[Hashable, Node], shift: int) -> list[tuple[Node, Node, int]]:
        """Take over these pointees. Each must then be unified with the one that has its key here."""
        return [(self.pointees.setdefault(self._shifted(key, shift), each), each, 0) for key, each in pointees.items()]

    def _shifted(self, key: Hashable, shift: int) -> Hashable:
        return self._folded(key + shift) if isinstance(key, int) else key

    def _folded(self, offset: int) -> int:
        return offset % self.stride if self.stride else offset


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
