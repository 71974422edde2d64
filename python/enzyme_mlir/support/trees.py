"""Trees: Python values that hold arrays and numbers in tuples, lists, named tuples, dicts and dataclasses.

    leaves, structure = flatten({"w": [a, b], "name": "first"})
    leaves                      [a, b]
    structure.paths("params")   ["params['w'][0]", "params['w'][1]"]
    structure.rebuild([c, d])   {"w": [c, d], "name": "first"}

A `Structure` is all of a tree but its leaves. It can be compared, hashed and pickled. Another library's containers
take part through a subclass of `Node`.
"""

from __future__ import annotations

import dataclasses
import enum
import functools
import itertools
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from enzyme_mlir.support.errors import ArgumentError

_DEEPEST = 200


class Node:
    """One container, without its children. A subclass must be hashable and picklable."""

    def build(self, children: list[Any]) -> Any:
        raise NotImplementedError

    def children_of(self, value: Any) -> Sequence[Any] | None:
        """The children of a value, in order; None if it is not such a container."""
        raise NotImplementedError

    def step(self, number: int) -> str:
        """How Python reaches a child, such as `[0]` or `.weight`."""
        return f"[{number}]"


Opened = tuple[Node, Sequence[Any]] | None
"""A container and its children; None for a leaf."""


@dataclass(frozen=True)
class Items(Node):
    """A tuple or a list. Either will do for the other."""

    kind: type
    length: int

    def build(self, children: list[Any]) -> Any:
        return self.kind(children)

    def children_of(self, value: Any) -> Sequence[Any] | None:
        return value if isinstance(value, tuple | list) and len(value) == self.length else None

    def __str__(self) -> str:
        return f"a {self.kind.__name__} of {self.length}"


@dataclass(frozen=True)
class Keys(Node):
    """A dict. Any mapping with these keys will do, in any order."""

    kind: type
    keys: tuple[Any, ...]

    def build(self, children: list[Any]) -> Any:
        return self.kind(zip(self.keys, children, strict=True))

    def children_of(self, value: Any) -> Sequence[Any] | None:
        if isinstance(value, Mapping) and len(value) == len(self.keys) and all(map(value.__contains__, self.keys)):
            return [value[key] for key in self.keys]
        return None

    def step(self, number: int) -> str:
        return f"[{self.keys[number]!r}]"

    def __str__(self) -> str:
        return f"a dict with the keys {list(self.keys)}"


@dataclass(frozen=True)
class Fields(Node):
    """A named tuple or a dataclass. It is built without its own constructor, which might reject a gradient."""

    kind: type
    names: tuple[str, ...]

    def build(self, children: list[Any]) -> Any:
        if issubclass(self.kind, tuple):
            return tuple.__new__(self.kind, children)
        made: Any = object.__new__(self.kind)
        for name, child in zip(self.names, children, strict=True):
            object.__setattr__(made, name, child)
        return made

    def children_of(self, value: Any) -> Sequence[Any] | None:
        try:
            return [getattr(value, name) for name in self.names] if type(value) is self.kind else None
        except AttributeError:
            return None

    def step(self, number: int) -> str:
        return f".{self.names[number]}"

    def __str__(self) -> str:
        return f"a {self.kind.__name__}"


@dataclass(frozen=True, eq=False)
class Static(Node):
    """A value that belongs to the structure. Unlike in Python, `1`, `1.0` and `True` differ, as do the two zeros."""

    value: Any

    def build(self, children: list[Any]) -> Any:
        return self.value

    def children_of(self, value: Any) -> Sequence[Any] | None:
        if value is self.value:
            return ()
        if type(value) is not type(self.value):
            return None
        is_same = repr(value) == repr(self.value) if isinstance(value, float | complex) else value == self.value
        return () if is_same else None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Static) and self.children_of(other.value) is not None

    def __hash__(self) -> int:
        return hash(self.value if isinstance(self.value, str | int) else type(self.value))

    def __str__(self) -> str:
        return repr(self.value)


@dataclass(frozen=True)
class _Absent(Node):
    def build(self, children: list[Any]) -> None:
        return None

    def children_of(self, value: Any) -> Sequence[Any]:
        return ()


class Mismatch(Exception):
    """A tree does not have the structure that was expected."""

    def __init__(self, expected: Node, found: Any) -> None:
        self.expected, self.found, self.path = expected, found, ""

    def describe(self, root: str) -> str:
        """A sentence about it, in which the whole tree is called `root`."""
        node, (found, _) = self.expected, open_builtin(self.found) or (None, ())
        if isinstance(node, Keys) and isinstance(self.found, Mapping):
            missing = [f"lacks the key {key!r}" for key in node.keys if key not in self.found]
            extra = [f"has the unexpected key {key!r}" for key in self.found if key not in node.keys]
            return f"{root}{self.path} {' and '.join(missing[:1] + extra[:1])}"
        is_plain = isinstance(self.found, int | float)
        actual = found or (repr(self.found) if is_plain else f"a {type(self.found).__name__}")
        return f"{root}{self.path} must be {node}, not {actual}"


@dataclass(frozen=True)
class Structure:
    """A tree without its leaves."""

    node: Node | None = None
    """None for a leaf."""
    children: tuple[Structure, ...] = ()

    @property
    def is_leaf(self) -> bool:
        return self.node is None

    @functools.cached_property
    def count(self) -> int:
        """The number of leaves."""
        return 1 if self.node is None else sum(child.count for child in self.children)

    def rebuild(self, leaves: Iterable[Any]) -> Any:
        """The tree with these leaves. From an iterator, it takes only as many as it needs."""
        source = iter(leaves)
        if self.node is None:
            return next(source)
        return self.node.build([next(source) if it.node is None else it.rebuild(source) for it in self.children])

    def leaves_of(self, tree: Any) -> list[Any]:
        """What a tree has in the places of the leaves. Raises `Mismatch` if it has another structure."""
        if self.node is None:
            return [tree]
        if (children := self.node.children_of(tree)) is None:
            raise Mismatch(self.node, tree)
        leaves = []
        for number, (structure, child) in enumerate(zip(self.children, children, strict=True)):
            if structure.node is None:
                leaves.append(child)
                continue
            try:
                leaves += structure.leaves_of(child)
            except Mismatch as mismatch:
                mismatch.path = self.node.step(number) + mismatch.path
                raise
        return leaves

    def paths(self, root: str) -> list[str]:
        """An expression for each leaf of a tree that is called `root`."""
        if self.node is None:
            return [root]
        return [path for i, child in enumerate(self.children) for path in child.paths(root + self.node.step(i))]

    def grafted(self, branches: Iterable[Structure]) -> Structure:
        """The structure of a derivative: these branches replace the leaves, and what is static is `ABSENT`."""
        source: Iterator[Structure] = iter(branches)
        if self.node is None:
            return next(source)
        if isinstance(self.node, Static):
            return ABSENT
        return Structure(self.node, tuple(child.grafted(source) for child in self.children))

    def __repr__(self) -> str:
        return f"Structure({self.rebuild(itertools.repeat(...))!r})"


LEAF = Structure()
NONE = Structure(Static(None))
ABSENT = Structure(_Absent())
"""The place of a derivative that does not exist. It is built as None, and anything may stand there."""


def tuple_of(children: Iterable[Structure]) -> Structure:
    """The structure of a tuple of such trees."""
    items = tuple(children)
    return Structure(Items(tuple, len(items)), items)


def open_builtin(value: Any) -> Opened:
    """Take one of Python's own containers apart. None, text, enums, types and functions are static."""
    kind = type(value)
    if kind is tuple or kind is list:
        return Items(kind, len(value)), value
    if isinstance(value, dict):
        return Keys(kind if kind is OrderedDict else dict, tuple(value)), list(value.values())
    if isinstance(value, tuple):
        return Fields(kind, kind._fields) if hasattr(kind, "_fields") else Items(tuple, len(value)), value
    if dataclasses.is_dataclass(kind):
        names = tuple(field.name for field in dataclasses.fields(value) if hasattr(value, field.name))
        names += tuple(name for name in getattr(value, "__dict__", ()) if name not in names)  # From `__post_init__`.
        return Fields(kind, names), [getattr(value, name) for name in names]
    if value is None or isinstance(value, str | bytes | enum.Enum) or callable(value):
        return Static(value), ()
    return None


def flatten(
    tree: Any,
    is_leaf: Callable[[Any], bool] | None = None,
    *,
    is_static: Callable[[Any], bool] | None = None,
    open_node: Callable[[Any], Opened] = open_builtin,
) -> tuple[list[Any], Structure]:
    """The leaves of a tree from left to right, and its structure.

    `is_leaf` stops the descent. `is_static` moves what would be a leaf into the structure.
    """
    leaves = []

    def visit(value: Any, depth: int = 0) -> Structure:
        if depth > _DEEPEST:
            raise ArgumentError(
                None, f"a list, dict or other container holds itself, or is nested more than {_DEEPEST} deep"
            )
        if not (is_leaf and is_leaf(value)):
            if opened := open_node(value):
                return Structure(opened[0], tuple([visit(child, depth + 1) for child in opened[1]]))
            if is_static and is_static(value):
                return Structure(Static(value))
        leaves.append(value)
        return LEAF

    return leaves, visit(tree)
