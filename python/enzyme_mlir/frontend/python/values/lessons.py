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
    """Where paths meet here, the array must not be copied."""
    PEELED = auto()
    """The first iteration of this loop changes what kind of thing a variable holds."""
    UNROLLED = auto()
    """Each iteration of this loop needs its own code."""


class StartOver(Exception):
    """The attempt has learned something, and cannot go on."""


class Lessons:
    def __init__(self) -> None:
        self._known: dict[tuple[Topic, Site], Any] = {}
        self._has_spared_copies = False
        self.count = 0
        """How many times something has been learned."""

    def get(self, topic: Topic, site: Site, default: Any = None) -> Any:
        return self._known.get((topic, site), default)

    def learn(self, topic: Topic, site: Site, lesson: Any = True) -> None:
        if self._known.get((topic, site)) != lesson:
            self._known[topic, site] = lesson
            self.count += 1
            self._has_spared_copies |= topic is Topic.BY_REFERENCE

    def end_attempt(self) -> None:
        """An array that was stored only for the sake of a copy need not be, once that copy is gone."""
        if self._has_spared_copies:
            self._known = {key: lesson for key, lesson in self._known.items() if key[0] is not Topic.STORED}
        self._has_spared_copies = False
