"""Lists whose length, or the place where they are written, only the run can know.

A list starts as one of Python's. When that fails, as when its length differs where paths meet, the place that made it
learns a `Layout`. In the next attempt it is a `DynamicList`: a length, and a column for each part of an item.

    history = [(0.0, u)]                        times  = [0.0,  t,  t, ...]
    for ...: history.append((t, u))             states = [[u], [u], [u], ...]

Python's list would refer to each array, and ours has a copy. The ledger makes sure that nobody can tell.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, NoReturn

import numpy as np
from mlir import ir

from enzyme_mlir.frontend.python.language.foreign import Bound, Foreign
from enzyme_mlir.frontend.python.language.forms import Cells, Literal, Mismatch, Number, Tree
from enzyme_mlir.frontend.python.language.items import Nested, columns_of, form_of, widest
from enzyme_mlir.frontend.python.language.iteration import Counted
from enzyme_mlir.frontend.python.language.state import Cell, narrowed, open_value, state
from enzyme_mlir.frontend.python.values import indexing
from enzyme_mlir.frontend.python.values.arrays import Array, allocate, as_array, describe, require_shape, tabulate
from enzyme_mlir.frontend.python.values.assignment import assign
from enzyme_mlir.frontend.python.values.columns import ONE_SHAPE, Column, Doubled, Reserved, can_reserve, scopes_inside
from enzyme_mlir.frontend.python.values.dispatch import Value
from enzyme_mlir.frontend.python.values.emitter import emitter, refusal
from enzyme_mlir.frontend.python.values.integers import Size, as_index, at_least, ensure, is_known_in, is_same
from enzyme_mlir.frontend.python.values.lessons import Site, StartOver, Topic
from enzyme_mlir.frontend.python.values.scalars import INT
from enzyme_mlir.support.errors import InputError
from enzyme_mlir.support.trees import Items, Node, Opened, Structure, flatten

METHODS: dict[str, Callable[..., Any]] = {}
"""Those that need loops. The library fills this, for Python's own lists too."""
SHIFTS: dict[str, Callable[..., Any]] = {}
"""The same for `insert` and `pop`, which Python's own lists do by themselves."""

_IS_COPIED = "a list, dict or object that is an item of a list whose length varies"
_ALIKE = "its items must be alike: numbers, arrays of one rank, or tuples of those"
_Teacher = Callable[[Any], None]


class Growth(Enum):
    NONE = auto()
    RESERVED = auto()
    DOUBLED = auto()


@dataclass(frozen=True)
class Layout:
    item_form: Any
    growth: Growth = Growth.NONE
    has_views: bool = False
    """Its arrays and inner lists are written in place, so an item must be a view of its column, and not a copy."""


class DynamicList(Foreign):
    """A list that is an item of another has a `teacher`, which tells that one if it needs a wider form."""

    kind, python_type = "list whose length varies", list

    def __init__(
        self, item_form: Any, columns: Sequence[Array], site: Site = None, teacher: _Teacher | None = None
    ) -> None:
        self._container = state().container(self, {"length": columns[0].shape[0]})
        self.site, self._teacher, self._home = site or self._container.site, teacher, emitter().scope
        self._layout: Layout = emitter().lessons.get(Topic.LIST, self.site) or Layout(item_form)
        try:
            self._layout = replace(self._layout, item_form=widest([self.item_form, item_form]))
        except Mismatch:
            self._layout = Layout(item_form)
        if teacher and any(column.ndim > 1 for column in columns):  # The list around it settles what they are views of.
            self._layout = replace(self._layout, has_views=True)
        dtypes = [dtype for dtype, _ in columns_of(self.item_form)]
        self._columns = [self._column(*each) for each in enumerate(map(as_array, columns, dtypes))]
        self._views: list[tuple[Size, Any]] = []

    @property
    def item_form(self) -> Any:
        return self._layout.item_form

    @property
    def length(self) -> Size:
        return Cell(self._container, "length").get()

    def _column(self, number: int, items: Array) -> Column:
        room = Cell(self._container, f"room {number}")
        if self._layout.growth is Growth.DOUBLED:
            return Doubled(items, room.get, functools.partial(state().set, room))
        return Reserved(items) if self._layout.growth is Growth.RESERVED else Column(items)

    def cells(self) -> list[Array]:
        """The columns. Those that may move are not shared."""
        columns = [column.cells(self.length) for column in self._columns]
        return columns if self._layout.growth is Growth.NONE else [each.snapshot() for each in columns]

    def _learn(self, **changes: Any) -> NoReturn:
        if self._teacher and "item_form" in changes:
            self._teacher(Nested(changes["item_form"]))
        elif self._teacher:
            raise refusal("cannot compile a change of the length of a list inside a list whose length varies")
        emitter().lessons.learn(Topic.LIST, self.site, replace(self._layout, **changes))
        raise StartOver

    def _widen_to(self, form: Any) -> None:
        if (wider := widest([self.item_form, form])) != self.item_form:
            self._learn(item_form=wider)

    def _parts_of(self, item: Any) -> AbstractContextManager[list[Any]]:
        try:
            self._widen_to(form_of(item))
        except Mismatch:
            self._unroll_instead()
            raise refusal(f"cannot put {describe(item)} in this list, whose length varies", _ALIKE) from None
        return _copying(self.item_form, [item], is_exclusive=self._layout.has_views)

    def _unroll_instead(self) -> None:
        """If the loops here have few iterations, it can be one of Python's lists after all."""
        for scope in scopes_inside(self._home):
            if scope.unroll and scope.count is not None:
                emitter().lessons.learn(Topic.LIST, self.site, None)
                scope.unroll()

    # Reading.

    def item(self, index: Size) -> Any:
        """The index must be in bounds."""
        parts = []
        if self._layout.has_views:
            state().note_change(self._container)
        for column in self._columns:
            row = _row(column.cells(self.length), index)
            if row.ndim and not self._layout.has_views:
                row = row.snapshot()
                emitter().ledger.note_kept(row.storage, emitter().scope.loops, self._need_views)
            elif row.ndim and self._layout.growth is Growth.DOUBLED:
                message = "cannot compile a write into an item of a list that grows in a `while` or under an `if`"
                raise refusal(message, "replace the item: xs[i] = xs[i] + 1")
            parts.append(row)
        item = _rebuilt(self.item_form, iter(parts), self._widen_to)
        self._views += [(index, item)] * self._layout.has_views
        return item

    def _need_views(self) -> None:
        emitter().lessons.learn(Topic.LIST, self.site, replace(self._layout, has_views=True))

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice):
            return self._sharing([indexing.get(each, key) for each in self.cells()])
        return self.item(indexing.position(key, self.length, "list index out of range"))

    def _sharing(self, columns: Sequence[Array]) -> DynamicList:
        """A new list of some of its items."""
        made = DynamicList(self.item_form, [each.snapshot() for each in columns])
        made.forbid_views_with(self)
        return made

    def forbid_views_with(self, other: DynamicList) -> None:
        if self._layout.has_views or other._layout.has_views:
            message = "cannot compile writes into the items of a list that shares them with another"
            raise refusal(message, "use one array for all the items")

    def counted(self) -> Counted:
        return Counted("list", self.length, self.item, lengths=(lambda: self.length,))

    def as_array(self) -> Array:
        return _stacked(self.item_form, iter(self.cells()), 1).snapshot()

    def opened(self) -> Opened:
        return _Columns(self.item_form), self.cells()

    def as_result(self) -> Opened:
        """The caller gets a real list."""
        return _unstacked(self.item_form), self.cells()

    def __add__(self, other: Any) -> Any:
        return joined(self, other) if isinstance(other, list | DynamicList) else NotImplemented

    def __radd__(self, other: Any) -> Any:
        return joined(other, self) if isinstance(other, list) else NotImplemented

    def __eq__(self, other: object) -> Any:
        if isinstance(other, Value):
            return NotImplemented
        if isinstance(other, list) and not other:
            return self.length == 0
        raise refusal("cannot compile a comparison of a list whose length varies", "compare np.array(...) of it")

    __hash__ = None  # type: ignore[assignment]

    # Writing.

    def __setitem__(self, key: Any, item: Any) -> None:
        if isinstance(key, slice):
            raise refusal("cannot compile an assignment to a slice of a list whose length varies", "use an array")
        state().note_change(self._container)
        index = indexing.position(key, self.length, "list assignment index out of range")
        if any(view is item and is_same(place, index) for place, view in self._views):
            return  # It is the end of `xs[i] += y`.
        self._forbid_views("replaces")
        with self._parts_of(item) as (parts,):
            for column, part in zip(self._columns, parts, strict=True):
                row = _row(column.cells(self.length), index)
                require_shape(getattr(part, "shape", ()), row.shape, ONE_SHAPE)
                assign(row, part)

    def _forbid_views(self, verb: str) -> None:
        if self._layout.has_views:
            message = (
                f"cannot compile a list whose length varies, if the function both {verb} and writes into its items"
            )
            raise refusal(message, "use one array for all the items")

    def append(self, item: Any) -> None:
        state().note_change(self._container)
        with self._parts_of(item) as (parts,):
            self._append(parts, self.length)

    def _append(self, parts: Sequence[Any], length: Size) -> None:
        shapes = [getattr(part, "shape", ()) for part in parts]
        if not all(is_known_in(self._home, size) for shape in shapes for size in shape):
            self._unroll_instead()
        can = all(can_reserve(self._home, shape) for shape in shapes)
        if self._layout.growth is Growth.NONE or (self._layout.growth is Growth.RESERVED and not can):
            self._learn(growth=Growth.RESERVED if can else Growth.DOUBLED)
        try:
            for column, part in zip(self._columns, parts, strict=True):
                column.append(length, part)
        except InputError:
            self._unroll_instead()
            raise
        state().set(Cell(self._container, "length"), length + 1)

    def pop(self, index: Any = -1) -> Any:
        if not is_same(as_index(index), -1):
            return SHIFTS["pop"](self, index)
        self._forbid_views("removes")
        ensure(self.length > 0, IndexError, "pop from empty list")
        last = self.item(self.length - 1)
        self._shorten(self.length - 1)
        return last

    def clear(self) -> None:
        self._forbid_views("removes")
        self._shorten(0)

    def _shorten(self, length: Size) -> None:
        if self._layout.growth is Growth.NONE:
            self._learn(growth=Growth.RESERVED)
        for column in self._columns:  # The next `append` writes over what was there.
            column.cells(length).storage.note_write()
        state().set(Cell(self._container, "length"), length)

    def insert(self, index: Any, item: Any) -> None:
        SHIFTS["insert"](self, index, item)

    def copy(self) -> DynamicList:
        return self[:]

    def attribute(self, name: str) -> Any:
        if name in METHODS:
            return Bound(METHODS[name], self)
        is_known = name in ("append", "insert", "pop", "clear", "copy")
        return Bound(getattr(self, name)) if is_known else super().attribute(name)


def as_learned(value: Any) -> Any:
    """A list that has just been made, in the form that it will need. Anything else stays as it is."""
    if type(value) is not list or state().known(value):
        return value
    site = state().container(value).site
    if layout := emitter().lessons.get(Topic.LIST, site):
        try:
            form = widest([layout.item_form, *map(form_of, value)])
        except Mismatch:  # It was learned before the variables that it is made of had their forms.
            emitter().lessons.learn(Topic.LIST, site, None)
            raise StartOver from None
        return DynamicList(form, _columns(form, value, is_exclusive=layout.has_views), site)
    for item in value:
        state().new(item)
    return value


def learn_from(mismatch: Mismatch, cell: Cell | None) -> bool:
    """Have lists that cannot meet kept in arrays. Tells whether that has taught anything."""
    lists = [(each.value, each.container or (cell and cell.container)) for each in mismatch.lists]
    return bool(lists) and learn_to_keep(lists)


def learn_to_keep(lists: Sequence[tuple[Any, Any]], *others: Any) -> bool:
    """For each list with its `Container`, learn a form that covers all their items, and these others."""
    lessons, before = emitter().lessons, emitter().lessons.count
    form = _common_form([each for each, _ in lists], others)
    for held, container in lists if form else ():
        if isinstance(held, DynamicList) or not container.frozen:
            site = held.site if isinstance(held, DynamicList) else container.site
            lessons.learn(Topic.LIST, site, replace(lessons.get(Topic.LIST, site) or Layout(form), item_form=form))
    return lessons.count > before


def _common_form(lists: Sequence[Any], others: Sequence[Any] = ()) -> Any:
    """None if the items cannot be kept in arrays."""
    items = [*others, *(item for each in lists if not isinstance(each, DynamicList) for item in each)]
    try:
        forms = [*(each.item_form for each in lists if isinstance(each, DynamicList)), *map(form_of, items)]
        return form if forms and columns_of(form := widest(forms)) else None
    except Mismatch:
        return None


def as_dynamic(items: Sequence[Any]) -> DynamicList | None:
    """A copy of a tuple or list. None if its items cannot be kept in arrays."""
    return (form := _common_form([items])) and DynamicList(form, _columns(form, items, is_exclusive=False))


def joined(first: Any, second: Any) -> DynamicList:
    if not (form := _common_form([first, second])):
        raise refusal("cannot join these lists, since the length of one varies", _ALIKE)
    if not isinstance(first, DynamicList) and not first:
        return second.copy()
    if not isinstance(second, DynamicList) and not second:
        return first.copy()
    sides = [
        each.cells() if isinstance(each, DynamicList) else _columns(form, each, is_exclusive=False)
        for each in (first, second)
    ]
    columns = []
    for one, other, (dtype, _) in zip(*sides, columns_of(form), strict=True):
        require_shape(other.shape[1:], one.shape[1:], ONE_SHAPE)
        columns.append(both := allocate([one.shape[0] + other.shape[0], *one.shape[1:]], dtype))
        assign(both.view(one.shape, lambda *index: index), one)
        assign(both.view(other.shape, lambda i, *rest, start=one.shape[0]: (start + i, *rest)), other)
    made = DynamicList(form, columns)
    for each in (first, second):
        made.forbid_views_with(each if isinstance(each, DynamicList) else made)
    return made


def repeated(items: Any, times: Any) -> Any:
    """`items * times`."""
    form = _common_form([items])
    if not isinstance(form, Number) or (isinstance(times, int) and isinstance(items, list)):
        return list(operator.mul(_static(items), operator.index(times)))
    (column,) = items.cells() if isinstance(items, DynamicList) else _columns(form, items, is_exclusive=False)
    period, column = column.shape[0], column.snapshot()
    length = period * at_least(as_index(times), 0)
    cell = (lambda i: column.at(0)) if is_same(period, 1) else (lambda i: column.at(i % at_least(period, 1)))
    return DynamicList(form, [tabulate([length], form.dtype, cell, is_free=True)])


def _static(items: Any) -> list[Any]:
    return items if isinstance(items, list) else [*map(items.item, range(operator.index(items.length)))]


def _row(column: Array, index: Size) -> Array:
    return column.view(column.shape[1:], lambda *rest: (index, *rest))


def _columns(form: Any, items: Sequence[Any], *, is_exclusive: bool) -> list[Array]:
    kinds = columns_of(form)
    if not items:
        return [allocate([0] * (rank + 1), dtype) for dtype, rank in kinds]
    if isinstance(form, Number) and all(item is items[0] for item in items):
        return [tabulate([len(items)], form.dtype, lambda _, item=items[0]: item, is_free=True)]
    with _copying(form, items, is_exclusive=is_exclusive) as rows:
        return [as_array(list(parts), dtype) for parts, (dtype, _) in zip(zip(*rows, strict=True), kinds, strict=True)]


@contextmanager
def _copying(form: Any, items: Sequence[Any], *, is_exclusive: bool) -> Iterator[list[Any]]:
    """What goes in the columns for each item. If that `is_exclusive`, it will be written there."""
    rows = [_parts(form, item, is_exclusive=is_exclusive) for item in items]
    yield rows
    complain = functools.partial(_still_named, ir.Location.current)
    for array in (part for row in rows for part in row if isinstance(part, Array)):
        emitter().ledger.note_kept(array.storage, emitter().scope.loops, complain, is_exclusive=is_exclusive)


def _parts(form: Any, item: Any, *, is_exclusive: bool) -> list[Any]:
    if container := state().known(item := narrowed(item)):
        state().freeze(container, _IS_COPIED)
        if is_exclusive and _is_repeated(container.born):
            raise _still_named(ir.Location.current)
        container.is_outdated |= is_exclusive
    match form:
        case Tree(_, children):
            parts = zip(children, open_value(item)[1], strict=True)  # type: ignore[index]
            return [each for child, part in parts for each in _parts(child, part, is_exclusive=is_exclusive)]
        case Nested(inner):
            return _columns(inner, item, is_exclusive=is_exclusive) if isinstance(item, list) else item.cells()
    return [] if isinstance(form, Literal) else [item]


def _is_repeated(born: int) -> bool:
    return any(loop.start > born for loop in emitter().scope.loops)


def _still_named(where: ir.Location) -> InputError:
    message = "what is put in this list keeps another name, and is written under one of the two"
    return InputError(where, message, hint="put in a copy, as in history.append(u.copy())")


def _rebuilt(form: Any, rows: Iterator[Array], teacher: _Teacher) -> Any:
    """An item, from its row of each column."""
    match form:
        case Number(dtype, is_weak):
            number = next(rows).at()
            return as_index(number) if is_weak and dtype == INT else number.with_weakness(is_weak)
        case Literal(constant):
            return constant.value
        case Nested(inner):
            return DynamicList(inner, [next(rows) for _ in columns_of(inner)], teacher=teacher)
        case Tree(node, children):

            def teach(number: int, child: Any) -> None:
                teacher(replace(form, children=(*children[:number], child, *children[number + 1 :])))

            made = node.build([_rebuilt(each, rows, functools.partial(teach, n)) for n, each in enumerate(children)])
            if not isinstance(made, tuple):
                state().container(made).frozen = _IS_COPIED
            return made
    return next(rows)


def _stacked(form: Any, columns: Iterator[Array], depth: int) -> Array:
    """As `np.array` makes it. The first `depth` axes of the columns are those of the lists around."""
    match form:
        case Number() | Cells():
            return next(columns)
        case Nested(inner):
            return _stacked(inner, columns, depth + 1)
        case Tree(node, children) if isinstance(node, Items) or issubclass(node.kind, tuple):  # type: ignore[attr-defined]
            parts = as_array([_stacked(child, columns, depth) for child in children])
            shape = (*parts.shape[1 : depth + 1], parts.shape[0], *parts.shape[depth + 1 :])
            return parts.view(shape, lambda *index: (index[depth], *index[:depth], *index[depth + 1 :]))
    raise refusal("cannot make an array of this list", "its items must be numbers, arrays, or tuples of those")


@dataclass(frozen=True)
class _Columns(Node):
    """Where paths meet, a list passes as its columns."""

    item_form: Any

    def build(self, children: list[Any]) -> DynamicList:
        made = DynamicList(self.item_form, children)
        made.forbid_views_with(made)
        return made

    def __str__(self) -> str:
        return f"a {DynamicList.kind}"


@dataclass(frozen=True)
class _Unstacked(Node):
    """A list that a compiled function returns as its columns. Those that `are_python` have Python's own numbers."""

    item: Structure
    are_python: tuple[bool, ...]

    def build(self, children: list[Any]) -> list[Any]:
        columns = [
            each.tolist() if is_python else each for each, is_python in zip(children, self.are_python, strict=True)
        ]
        return [self.item.rebuild(row) for row in zip(*columns, strict=True)]

    def children_of(self, value: Any) -> Sequence[Any] | None:
        if not isinstance(value, list | tuple):
            return None
        rows = [*map(self.item.leaves_of, value)]
        return [np.array([row[number] for row in rows]) for number in range(len(self.are_python))]

    def step(self, number: int) -> str:
        return self.item.paths("[:]")[number]

    def __str__(self) -> str:
        return "a list"


def _unstacked(form: Any) -> _Unstacked:
    def opened(part: Any) -> Opened:
        match part:
            case Tree(node, children):
                return node, children
            case Literal(constant):
                return constant, ()
            case Nested(inner):
                return _unstacked(inner), columns_of(inner)
        return None

    leaves, item = flatten(form, lambda part: isinstance(part, tuple), open_node=opened)
    return _Unstacked(item, tuple(isinstance(leaf, Number) and leaf.is_weak for leaf in leaves))
