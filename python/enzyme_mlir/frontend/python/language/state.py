"""What a path can change: variables, and the contents of lists, dicts and objects.

They are real Python containers. While a branch or a loop is translated, each change of one that is older is noted in a
journal, so that it can be undone, and merged with those of the other paths.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum
from typing import Any

from enzyme_mlir.frontend.python.values.emitter import emitter, refusal
from enzyme_mlir.frontend.python.values.lessons import Site
from enzyme_mlir.frontend.python.values.scalars import Scalar
from enzyme_mlir.support.trees import Opened, Static, open_builtin


def open_container(value: Any) -> Opened:
    """Take apart a tuple, list, dict or dataclass of the user's."""
    opened = None if type(value).__module__.startswith("enzyme_mlir.") else open_builtin(value)
    return None if opened is None or isinstance(opened[0], Static) else opened


class Absent(Enum):
    UNBOUND = "unbound"
    IRRELEVANT = "irrelevant"
    """Nothing will look at it on this path."""


@dataclass(eq=False)
class Maybe:
    """The value of a variable that only some paths have set."""

    is_bound: Scalar
    value: Any


@dataclass(eq=False)
class Container:
    """What we know of one mutable object."""

    object: Any
    site: Site
    born: int
    depth: int
    changed: int = 0
    frozen: str | None = None
    """Why it must not be changed."""


@dataclass(frozen=True)
class Cell:
    """One variable of a frame. Without a name, the whole contents of any other container."""

    container: Container
    name: str | None = None

    @property
    def key(self) -> Hashable:
        """It is the same in every attempt."""
        return self.container.site, self.name

    def get(self) -> Any:
        held = self.container.object
        if self.name is not None:
            return held.get(self.name, Absent.UNBOUND)
        return copy.copy(held if isinstance(held, list | dict) else vars(held))

    def put(self, value: Any) -> None:
        held = self.container.object
        if self.name is not None:
            held[self.name] = value
        elif isinstance(held, list):
            held[:] = value
        else:
            entries = held if isinstance(held, dict) else vars(held)
            entries.clear()
            entries.update(value)


Changes = dict[Cell, Any]


class State:
    def __init__(self) -> None:
        self._containers: dict[int, Container] = {}
        self._by_site: dict[Site, Container] = {}
        self._journals: list[tuple[int, Changes]] = []
        self.adopt: Callable[[Any], Any] = lambda value: value
        """Gives the interpreter's form of an object from outside, such as a method that a class holds."""
        self.translated: Callable[[Any], Any] = self.adopt
        """The same for a function of our library."""

    def container(self, held: Any) -> Container:
        """A container that is met for the first time is taken to be new."""
        if id(held) not in self._containers:
            attempt = emitter()
            with attempt.at((attempt.node, Container)):
                made = Container(held, attempt.site(), attempt.ledger.tick(), attempt.scope.depth)
            self._containers[id(held)] = self._by_site[made.site] = made
        return self._containers[id(held)]

    def new(self, value: Any, frozen: str | None = None) -> Any:
        """Note the containers in a value that has just been made, and return it."""
        if id(value) not in self._containers and (opened := open_container(value)):
            if not isinstance(value, tuple):
                self.container(value).frozen = frozen
            for item in opened[1]:
                self.new(item, frozen)
        return value

    def known(self, value: Any) -> Container | None:
        return self._containers.get(id(value))

    def cell(self, key: Any) -> Cell | None:
        """The cell that had this key in an earlier attempt."""
        site, name = key
        return Cell(self._by_site[site], name) if site in self._by_site else None

    def will_change(self, cell: Cell) -> None:
        if cell.container.frozen:
            raise refusal(f"cannot compile a change of {cell.container.frozen}", "make a new one, and change that")
        cell.container.changed = emitter().ledger.tick()
        if self._journals and cell.container.born < self._journals[-1][0] and cell not in self._journals[-1][1]:
            self._journals[-1][1][cell] = cell.get()

    def set(self, cell: Cell, value: Any) -> None:
        self.will_change(cell)
        cell.put(value)

    def has_changed_any_before(self, time: int) -> bool:
        """Whether a container that is older than this time has changed since."""
        return any(each.born < time < each.changed for each in self._containers.values())

    @contextmanager
    def tentatively(self) -> Iterator[Changes]:
        """Undo the changes afterwards. The journal has the old value of each cell that has changed."""
        journal: Changes = {}
        self._journals.append((emitter().ledger.tick(), journal))
        try:
            yield journal
        finally:
            self._journals.pop()
            for cell, old in journal.items():
                cell.put(old)


def state() -> State:
    return emitter().once(emitter().prologue, State, State)
