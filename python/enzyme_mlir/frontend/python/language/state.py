"""What a path can change: variables, and the contents of lists, dicts and objects.

They are real Python containers. While a branch or a loop is translated, each change of one that is older is noted in a
journal, so that it can be undone, and merged with those of the other paths.
"""

from __future__ import annotations

import copy
import dataclasses
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum
from typing import Any

from enzyme_mlir.frontend.python.language.foreign import Bound, Foreign
from enzyme_mlir.frontend.python.values.arrays import describe
from enzyme_mlir.frontend.python.values.emitter import Scope, emitter, refusal
from enzyme_mlir.frontend.python.values.lessons import Site
from enzyme_mlir.frontend.python.values.scalars import Scalar, is_number, require
from enzyme_mlir.support.trees import Fields, Opened, Static, open_builtin


def open_container(value: Any) -> Opened:
    """Take apart a tuple, list, dict or dataclass of the user's."""
    is_ours = type(value).__module__.startswith("enzyme_mlir.")
    opened = None if is_ours or hasattr(type(value), "__missing__") else open_builtin(value)
    if opened is None or isinstance(opened[0], Static):
        return None
    has_more = dataclasses.is_dataclass(value) and len(getattr(value, "__dict__", ())) > len(opened[1])
    return _open_instance(value) if has_more else opened


def open_value(value: Any) -> Opened:
    """The same, or an object that the function has made, or a list that it keeps in arrays."""
    if hasattr(type(value), "opened"):
        return value.opened()
    return open_container(value) or (_open_instance(value) if state().known(value) else None)


def _open_instance(value: Any) -> Opened:
    attributes = attributes_of(value)
    return Fields(type(value), tuple(attributes)), [*attributes.values()]


def attributes_of(instance: Any) -> dict[str, Any]:
    """Its own, in its `__dict__` or its slots."""
    slots = [name for kind in type(instance).__mro__ for name in vars(kind).get("__slots__", ()) if name[:2] != "__"]
    found = {name: getattr(instance, name) for name in slots if hasattr(instance, name)}
    return found | getattr(instance, "__dict__", {})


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
class OneOf:
    """A value whose kind depends on the path that was taken, such as None or a number. One case's flag is true."""

    cases: list[tuple[Scalar, Any]]

    @property
    def kind(self) -> str:
        return f"value that is {' or '.join(dict.fromkeys(describe(value) for _, value in self.cases))}"

    @property
    def fullest(self) -> tuple[Scalar, Any]:
        """The case that says most: a number rather than None, and an array rather than a number."""
        return max(self.cases, key=lambda case: (case[1] is not None, not is_number(case[1]), _rank(case[1])))

    def narrowed(self) -> Any:
        """For where only one kind can be compiled. Any other than the fullest is an error at run time."""
        flag, value = self.fullest
        others = " or ".join(describe(other) for _, other in self.cases if other is not value)
        require(flag, TypeError, f"this was compiled for {describe(value)}, and on the path taken it is {others}")
        return value

    as_array = narrowed


def _rank(value: Any) -> tuple[int, int]:
    return getattr(value, "ndim", 0), "biufc".find(getattr(getattr(value, "dtype", None), "kind", "b"))


def narrowed(value: Any) -> Any:
    return value.narrowed() if isinstance(value, OneOf) else value


@dataclass(eq=False)
class Container:
    """What we know of one mutable object."""

    object: Any
    site: Site
    born: int
    scope: Scope
    changed: int = 0
    frozen: str | None = None
    """Why it must not be changed."""
    is_outdated: bool = False
    """A copy of it may be changed, so no variable must be read that holds it."""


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
        return copy.copy(held) if isinstance(held, list | dict) else attributes_of(held)

    def put(self, value: Any) -> None:
        held = self.container.object
        if self.name is not None:
            held[self.name] = value
        elif isinstance(held, list):
            held[:] = value
        elif isinstance(held, dict):
            held.clear()
            held.update(value)
        else:
            for name in attributes_of(held):
                object.__delattr__(held, name)
            for name, attribute in value.items():
                object.__setattr__(held, name, attribute)


Changes = dict[Cell, Any]


class State:
    def __init__(self) -> None:
        self._containers: dict[int, Container] = {}
        self._held: list[Any] = []
        self._by_site: dict[Site, Container] = {}
        self._journals: list[tuple[int, Changes]] = []
        self.frames: list[Container] = []
        """The variables of the calls that are under way, and of those whose nested functions may still run."""
        self.calls: list[Any] = []
        """The syntax of the functions that are being called."""
        self.statements = 0
        """How many have been translated."""
        self.adopt: Callable[[Any], Any] = lambda value: value
        """Gives the interpreter's form of an object from outside, such as a method that a class holds."""
        self.adopt_part: Callable[[Any, str], Any] = lambda owner, path: None
        """The same for what a path such as `.scale` leads to from a class. Its guard follows the path again."""
        self.are_same: Callable[[Any, Any], bool] = lambda one, other: one is other
        """Whether two values stand for one object."""
        self.translated: Callable[[Any], Any] = self.adopt
        """The same for a function of our library."""

    def container(self, held: Any, contents: Any = None) -> Container:
        """A container that is met for the first time is taken to be new. One of ours keeps its `contents` in a dict."""
        if id(held) not in self._containers:
            attempt = emitter()
            with attempt.at((attempt.node, Container)):
                site, born = attempt.site(), attempt.ledger.tick()
            made = Container(held if contents is None else contents, site, born, attempt.scope)
            self._containers[id(held)] = self._by_site[site] = made
            self._held.append(held)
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
        """The cell that had this key in an earlier attempt, unless the key now leads into a block that has ended."""
        (site, name), scope = key, emitter().scope
        if (container := self._by_site.get(site)) is None:
            return None
        while scope.parent and scope.depth > container.scope.depth:
            scope = scope.parent
        return Cell(container, name) if scope.block == container.scope.block else None

    def will_change(self, cell: Cell) -> None:
        self.note_change(cell.container)
        if self._journals and cell.container.born < self._journals[-1][0] and cell not in self._journals[-1][1]:
            self._journals[-1][1][cell] = cell.get()

    def note_change(self, container: Container) -> None:
        if container.frozen:
            raise refusal(f"cannot compile a change of {container.frozen}", "make a new one, and change that")
        container.changed = emitter().ledger.tick()

    def freeze(self, container: Container, reason: str) -> None:
        """It must not change from here on, and so not in the next iteration of a loop either."""
        container.frozen = container.frozen or reason
        if any(container.born < loop.start < container.changed for loop in emitter().scope.loops):
            self.note_change(container)

    def end_call(self, variables: Container, captured: Collection[str]) -> None:
        """Only the variables that a nested function reads outlive it."""
        for name in [name for name in variables.object if name not in captured]:
            del variables.object[name]
        if not variables.object:
            self.frames.remove(variables)

    def count_names(self, is_live: Callable[[Cell], bool] = lambda cell: True, unnamed: Any = None) -> Counter[int]:
        """For the `id` of each container, how many variables and items hold it. One more value may be `unnamed`."""
        counts = Counter[int]()
        cells = (Cell(frame, name) for frame in self.frames for name in frame.object)
        pending = [unnamed, *(cell.get() for cell in cells if is_live(cell))]
        while pending:
            value = pending.pop()
            counts[id(value)] += 1
            if isinstance(value, Maybe | OneOf):
                pending += [value.value] if isinstance(value, Maybe) else [case for _, case in value.cases]
            elif counts[id(value)] == 1 or isinstance(value, tuple):
                pending += _held_by(value)
        return counts

    def replace(self, old: Any, new: Any) -> None:
        """Give another value to every variable that has this one."""
        for cell in [Cell(frame, name) for frame in self.frames for name in frame.object]:
            if cell.get() is old:
                self.set(cell, new)

    def set(self, cell: Cell, value: Any) -> None:
        self.will_change(cell)
        cell.put(value)

    def has_changed_any_before(self, time: int) -> bool:
        """Whether a container that is older than this time has changed since."""
        return any(each.born < time < each.changed for each in self._containers.values())

    @contextmanager
    def supposing(self, values: Changes) -> Iterator[None]:
        """Look again at the end of a path whose changes have been undone."""
        with self.tentatively() as journal:
            for cell, value in values.items():
                journal[cell] = cell.get()
                cell.put(value)
            yield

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


def _held_by(value: Any) -> Sequence[Any]:
    if isinstance(value, Foreign):
        return value.given if isinstance(value, Bound) else ()
    return opened[1] if (opened := open_value(value)) else ()


def state() -> State:
    return emitter().once(emitter().prologue, State, State)
