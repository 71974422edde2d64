"""What earlier attempts at one translation have learned.

An attempt that learns something goes on, so as to learn all that it can, and its IR is then thrown away. The
translation is the first attempt that learns nothing.
"""

from __future__ import annotations

from collections.abc import Hashable
from enum import Enum, auto
from typing import Any

Site = Hashable
"""One evaluation of one piece of syntax. It is the same in every attempt."""


class Topic(Enum):
    STORED = auto()
    """The array that is made here needs memory."""
    CARRIED = auto()
    """The variables that this loop changes, with their forms."""
    BY_REFERENCE = auto()
    """Where paths meet here, the array must not be copied: 1 if it is a whole buffer that lasts, 2 if it may be any."""
    PEELED = auto()
    """The first iteration of this loop changes what kind of thing a variable holds."""
    UNROLLED = auto()
    """Each iteration of this loop needs its own code."""
    DECIDED = auto()
    """What this branch or recursive function tests of sizes and integer arguments is settled by their examples."""
    NEEDED = auto()
    """A nested function reads this variable after paths have met."""
    WRITTEN = auto()
    """This argument, an array of integers, is written, so nothing can be assumed of its cells."""
    PERMUTED = auto()
    """An array that comes round this loop may not be in rows, for NumPy."""
    LIST = auto()
    """The list that is made here must be kept in arrays, and how."""


_RESHAPING = (Topic.PEELED, Topic.UNROLLED, Topic.DECIDED, Topic.LIST)
"""After one of these, a loop may carry other kinds of things."""


class StartOver(Exception):
    """The attempt has learned something, and cannot go on."""


class Lessons:
    def __init__(self) -> None:
        self._known: dict[tuple[Topic, Site], Any] = {}
        self._outdated: set[Topic] = set()
        self._numbers: dict[Hashable, int] = {}
        self.count = 0
        """How many times something has been learned."""

    def number_of(self, path: Hashable) -> int:
        """It is the same in every attempt, and quick to hash however deep the path."""
        return self._numbers.setdefault(path, len(self._numbers) + 1)

    def get(self, topic: Topic, site: Site, default: Any = None) -> Any:
        return self._known.get((topic, site), default)

    def learn(self, topic: Topic, site: Site, lesson: Any = True) -> None:
        if self._known.get((topic, site)) != lesson:
            self._known[topic, site] = lesson
            self.count += 1
            if topic in _RESHAPING:
                self._outdated.add(Topic.CARRIED)
            elif topic is Topic.BY_REFERENCE:  # An array may have been stored only for the sake of a copy.
                self._outdated.add(Topic.STORED)

    def learn_at_least(self, topic: Topic, site: Site, level: int) -> None:
        self.learn(topic, site, max(level, self.get(topic, site, 0)))

    def end_attempt(self) -> None:
        """Forget what may no longer be needed."""
        self._known = {key: lesson for key, lesson in self._known.items() if key[0] not in self._outdated}
        self._outdated.clear()
