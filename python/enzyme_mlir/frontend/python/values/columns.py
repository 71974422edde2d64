"""Buffers whose first axis grows, for lists that are built as the function runs.

If the loops around an `append` are counted, the room is *reserved* before them, so that they see one plain buffer:

    ys = []                         %ys = alloc(%n)
    for x in xs:                    for %i in range(%n):
        ys.append(f(x))                 %ys[%i] = f(%xs[%i])

Otherwise it is *doubled* when it is full, and the buffer passes through the loops and branches as a `Room`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from mlir import ir

from enzyme_mlir.frontend.python.values.arrays import Array, Storage, buffer_type
from enzyme_mlir.frontend.python.values.assignment import copy_cells
from enzyme_mlir.frontend.python.values.emitter import Scope, emitter, refusal
from enzyme_mlir.frontend.python.values.integers import Size, ensure, from_index, index_value, is_known_in, linear
from enzyme_mlir.ir import build
from enzyme_mlir.ir.traversal import ancestors, ops_in

ONE_SHAPE = "the arrays in a list whose length varies must all have one shape"
_LEAST_ROOM = 8


@dataclass(eq=False)
class Room:
    """A buffer that has one owner at a time."""

    buffer: ir.Value
    dtype: np.dtype


def empty_buffer(rank: int, dtype: np.dtype) -> ir.Value:
    return _buffer([index_value(0)] * rank, dtype)


def _buffer(sizes: Sequence[ir.Value], dtype: np.dtype) -> ir.Value:
    """Its type is that of all others of its rank, which may take its place."""
    return build.alloc(buffer_type([None] * len(sizes), dtype), sizes)


def scopes_inside(home: Scope) -> list[Scope]:
    """The open blocks, outermost first."""
    scopes, scope = [], emitter().scope
    while scope.depth > home.depth and scope.parent:
        scopes.append(scope)
        scope = scope.parent
    return scopes[::-1]


def can_reserve(home: Scope, shape: Sequence[Size]) -> bool:
    """Whether `home` knows how much this place will append. A number for each turn of one loop may go unused."""
    scopes = scopes_inside(home)
    loops = [scope for scope in scopes if scope in scope.loops]
    if not all(loop.count is not None and emitter().home_of(loop.count).depth <= home.depth for loop in loops):
        return False
    is_sure = not loops or all(scope in loops for scope in scopes[scopes.index(loops[0]) :])
    return (is_sure or (len(loops) == 1 and not shape)) and all(is_known_in(home, size) for size in shape)


class Column:
    """One number or array for each item of a list. This kind cannot grow."""

    def __init__(self, items: Array) -> None:
        self._items = items

    def cells(self, length: Size) -> Array:
        return self._items

    def append(self, length: Size, item: Any) -> None:
        shape = item.shape if isinstance(item, Array) else ()
        item = item.snapshot() if isinstance(item, Array) else item
        self._make_room(length, shape)
        copy_cells(self.cells(length + 1).view(shape, lambda *index: (length, *index)), item)

    def _make_room(self, length: Size, shape: Sequence[Size]) -> None:
        raise NotImplementedError


class _Movable(Storage):
    def move_to(self, buffer: ir.Value) -> None:
        self._buffer = buffer


class _Growing(Column):
    """Until it has an item, or if the block that made it cannot know them, its buffer tells the extents of one."""

    def __init__(self, items: Array) -> None:
        self._home, self._dtype = emitter().scope, items.dtype
        self._is_blank = linear(items.shape[0]) == linear(0)
        self._shape = None if self._is_blank else items.shape[1:]
        emitter().owned[buffer := _buffer([*map(index_value, items.shape)], items.dtype)] = None
        self._storage = _Movable(items.shape, items.dtype, buffer)
        if not self._is_blank:
            copy_cells(Array(self._storage), items)

    def cells(self, length: Size) -> Array:
        storage = self._current()
        extents = (build.size(storage.buffer(), axis) for axis in range(1, len(storage.shape)))
        shape = [from_index(each, is_natural=True) for each in extents] if self._shape is None else self._shape
        return Array(storage, (length, *shape), lambda *index: index)

    def _current(self) -> Storage:
        return self._storage

    def _settle_shape(self, shape: Sequence[Size]) -> None:
        if self._is_blank and all(is_known_in(self._home, size) for size in shape):
            self._shape = tuple(shape)
        self._is_blank = False
        for size, wanted in zip(shape, self._shape or (), strict=False):
            if None not in (examples := {linear(size).example, linear(wanted).example}) and len(examples) > 1:
                raise refusal(ONE_SHAPE, "keep those of other shapes in another list")
            ensure(size == wanted, ValueError, ONE_SHAPE)


class Reserved(_Growing):
    """Ask `can_reserve` before each `append`."""

    def __init__(self, items: Array) -> None:
        super().__init__(items)
        self._capacity, self._known_capacity = index_value(items.shape[0]), 0
        self._filled = None if self._is_blank else self._storage.buffer()
        """The buffer that has the items, before the construct that is being translated."""
        self._construct: Scope | None = None
        self._copying: ir.Operation | None = None

    def _make_room(self, length: Size, shape: Sequence[Size]) -> None:
        was_blank, scopes = self._is_blank, scopes_inside(self._home)
        self._settle_shape(shape)
        if not scopes and isinstance(length, int) and length < self._known_capacity:
            return
        old, construct = self._storage.buffer(), next(iter(scopes), None)
        if construct is None or construct is not self._construct:
            self._construct, self._filled = construct, None if was_blank else old
        elif self._copying is not None:
            self._copying.erase()
        counts = [emitter().index(scope.count) for scope in scopes if scope.count is not None]
        sizes = [*map(index_value, self._shape or ())]
        if not scopes and isinstance(length, int):
            counts, self._known_capacity = [index_value(length + 1)], 2 * length + 1
        with ir.InsertionPoint(self._home.block):
            more = build.product([build.integer("maxsi", count, 0) for count in counts])
            self._capacity = build.integer("addi", self._capacity, more)
            emitter().owned[new := _buffer([self._capacity, *sizes], self._dtype)] = None
            self._copying = None
            if self._filled is not None:
                build.copy_cells(self._filled, new)
                self._copying = ops_in(self._home.block)[-1]
        for user, position in [(use.owner.operation, use.operand_number) for use in old.uses]:
            if not any(op.parent is not None and op.block == self._home.block for op in (user, *ancestors(user))):
                user.operands[position] = new
        self._storage.move_to(new)


class Doubled(_Growing):
    """`get_room` and `set_room` lead to a variable, so that the room follows the path that is taken."""

    def __init__(self, items: Array, get_room: Callable[[], Room], set_room: Callable[[Room], None]) -> None:
        super().__init__(items)
        self._get_room, self._set_room = get_room, set_room
        set_room(Room(self._storage.buffer(), self._dtype))

    def _current(self) -> Storage:
        storage = Storage(self._storage.shape, self._dtype, self._get_room().buffer)
        storage.root, storage.born = self._storage, 0
        return storage

    def _make_room(self, length: Size, shape: Sequence[Size]) -> None:
        self._settle_shape(shape)
        old, sizes = self._get_room().buffer, [*map(index_value, shape)]
        capacity = build.size(old, 0)
        for axis, size in enumerate(sizes if self._shape is None else (), 1):
            fits = build.compare("eq", build.size(old, axis), size)
            emitter().require(build.integer("ori", fits, build.compare("eq", capacity, 0)), ValueError, ONE_SHAPE)

        def grown() -> list[ir.Value]:
            doubled = build.integer("maxsi", build.integer("muli", capacity, 2), _LEAST_ROOM)
            build.copy_cells(old, new := _buffer([doubled, *sizes], self._dtype))
            build.dealloc(old)
            return [new]

        self._storage.note_write()
        (new,) = build.branch(build.compare("eq", index_value(length), capacity), [old.type], grown, lambda: [old])
        emitter().owned.pop(old, None)
        emitter().owned[new] = None
        self._set_room(Room(new, self._dtype))
