"""Arrays. Each is a view: a function from its indices to those of a `Storage`, which is applied as loads are emitted.

A storage is a buffer, or else a *formula* for one cell. The result of `a + b` is a formula, so an expression becomes
one loop with no temporaries:

    y[1:] = a[1:] * (b[1:] - b[:-1])            for i in range(n - 1):
                                                    y[i + 1] = a[i + 1] * (b[i + 1] - b[i])

A formula is *stored* instead, where Python computes it, if it is written to, if a cell would be computed twice, if
a cell that may raise would not be computed at all, or if the ledger finds that its inputs change before it is used.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from mlir import ir

from enzyme_mlir.frontend.python.values.dispatch import Value, forward
from enzyme_mlir.frontend.python.values.emitter import emitter, refusal
from enzyme_mlir.frontend.python.values.integers import Size, ensure, index_value, integer, is_same, linear, proves
from enzyme_mlir.frontend.python.values.ledger import Merge
from enzyme_mlir.frontend.python.values.lessons import Topic
from enzyme_mlir.frontend.python.values.linear import Linear
from enzyme_mlir.frontend.python.values.loops import nest
from enzyme_mlir.frontend.python.values.scalars import Scalar, cast, dtype_of, is_number, type_of
from enzyme_mlir.ir import build

Index = Sequence[Size]

_DEEPEST_FORMULA = 48


def buffer_type(shape: Sequence[Size], dtype: np.dtype) -> ir.Type:
    return ir.MemRefType.get([size if isinstance(size, int) else build.DYNAMIC for size in shape], type_of(dtype))


def new_buffer(shape: Sequence[Size], dtype: np.dtype) -> ir.Value:
    """One that the current block will free."""
    buffer = build.alloc(buffer_type(shape, dtype), [index_value(size) for size in shape if not isinstance(size, int)])
    emitter().owned[buffer] = None
    return buffer


class Storage:
    """The cells that views share.

    `root` is the storage whose memory it is, if it is another shape of that. The memory lasts as long as `scope`.
    """

    def __init__(self, shape: Sequence[Size], dtype: np.dtype, buffer: ir.Value | None = None) -> None:
        self.shape, self.dtype, self._buffer = tuple(shape), dtype, buffer
        self.born, self.scope, self.root = emitter().ledger.tick(), emitter().scope, self
        self.merge: Merge | None = None
        self.formula: Callable[..., Any] | None = None
        if buffer is not None:
            emitter().storages.setdefault(buffer, self)
        self.is_free = True
        """Reading a cell twice costs next to nothing."""

    def buffer(self) -> ir.Value:
        """The memref. Whoever reads or writes that must tell the ledger."""
        return self._buffer

    def note_read(self) -> None:
        emitter().ledger.note_read(self, emitter().scope.loops, emitter().formulas)

    def note_write(self) -> None:
        emitter().ledger.note_write(self, emitter().scope.loops)

    def load(self, index: Index) -> Scalar:
        self.note_read()
        if watcher := emitter().watcher:
            watcher(self, index)
        return Scalar(build.load(self.buffer(), [*map(index_value, index)]), self.dtype)

    def store(self, index: Index, number: Any) -> None:
        """It does not tell the ledger."""
        build.store(cast(number, self.dtype).value, self.buffer(), [*map(index_value, index)])


class Formula(Storage):
    """Cells that are computed where they are used. A *free* one costs nothing to compute again."""

    def __init__(self, shape: Sequence[Size], dtype: np.dtype, formula: Callable[..., Any], is_free: bool) -> None:
        super().__init__(shape, dtype)
        self.formula, self.is_free, self._is_used = formula, is_free, False
        self._site, self._location = emitter().site(), ir.Location.current
        if emitter().lessons.get(Topic.STORED, self._site):
            self._compute_all()

    def must_be_stored(self) -> None:
        emitter().lessons.learn(Topic.STORED, self._site)

    def buffer(self) -> ir.Value:
        if self.formula is not None:
            self.must_be_stored()
            self._compute_all()  # This is the wrong place, but it shows what the formula teaches of others.
        return self._buffer

    def load(self, index: Index) -> Scalar:
        if self.formula is None:
            return super().load(index)
        key, scope = (self, *map(linear, index)), emitter().scope
        while key not in scope.made and scope.parent:
            scope = scope.parent
        if key in scope.made:
            return scope.made[key]
        if len(emitter().formulas) > _DEEPEST_FORMULA:
            self._is_used = True
            return super().load(index)
        if not self.is_free and (self._is_used or self._is_repeated(index)):
            return super().load(index)
        self._is_used = True
        self.note_read()
        if self in emitter().ledger.unchecked and self._is_swept(index):
            del emitter().ledger.unchecked[self]
        with _computing((*emitter().formulas, self)), self._location:
            emitter().scope.made[key] = cell = cast(self.formula(*index), self.dtype)
        return cell

    def _is_repeated(self, index: Index) -> bool:
        """Whether the loops that have begun since may ask for one cell twice."""
        loops = {loop for loop in emitter().scope.loops if loop.start > self.born} - emitter().passed_over
        counted = {symbol.scope for each in index for symbol, _ in linear(each).terms if symbol is symbol.scope.counter}
        return len(loops) > len(index) or not loops <= counted

    def _is_swept(self, index: Index) -> bool:
        """Whether the blocks that have begun since are just one full loop for each axis."""
        axes = [(linear(each), size) for each, size in zip(index, self.shape, strict=True) if not is_same(size, 1)]
        scope = emitter().scope
        while scope.parent and scope.start > self.born:
            counted = [axis for axis in axes if scope.counter and axis[0] == Linear.of(scope.counter)]
            if scope.count is None or not counted or not proves(integer(scope.count) == counted[0][1]):
                return False
            axes, scope = [axis for axis in axes if axis is not counted[0]], scope.parent
        return not axes

    def _compute_all(self) -> None:
        formula, self.formula, self.is_free, attempt = self.formula, None, True, emitter()
        assert formula is not None
        self._buffer = new_buffer(self.shape, self.dtype)
        attempt.storages[self._buffer] = self
        if self._is_used:
            return
        outer = attempt.passed_over, attempt.watcher
        attempt.passed_over |= {loop for loop in attempt.scope.loops if loop.start > self.born}
        attempt.watcher = None
        try:
            with _computing(()), self._location, nest(self.shape) as index:
                self.store(index, cell := cast(formula(*index), self.dtype))
                attempt.computed[self._buffer] = cell.value
        finally:
            attempt.passed_over, attempt.watcher = outer


@contextmanager
def _computing(formulas: tuple[Storage, ...]) -> Iterator[None]:
    outer, emitter().formulas = emitter().formulas, formulas
    try:
        yield
    finally:
        emitter().formulas = outer


class Array(Value):
    """`locate` gives the index in the storage for an index of this view; None is the whole storage as it is."""

    def __init__(
        self,
        storage: Storage,
        shape: Sequence[Size] | None = None,
        locate: Callable[..., Index] | None = None,
        *,
        is_writable: bool = True,
    ) -> None:
        self.storage, self.dtype, self.locate, self.is_writable = storage, storage.dtype, locate, is_writable
        self.shape = storage.shape if shape is None else tuple(shape)

    __iadd__, __isub__, __imul__, __ipow__ = map(forward, (operator.iadd, operator.isub, operator.imul, operator.ipow))
    __itruediv__, __ifloordiv__, __imod__ = map(forward, (operator.itruediv, operator.ifloordiv, operator.imod))
    __iand__, __ior__, __ixor__ = map(forward, (operator.iand, operator.ior, operator.ixor))
    __ilshift__, __irshift__, __imatmul__ = map(forward, (operator.ilshift, operator.irshift, operator.imatmul))

    @property
    def is_whole(self) -> bool:
        return self.locate is None

    def place(self, *index: Size) -> Index:
        """The index in the storage."""
        return index if self.locate is None else self.locate(*index)

    def at(self, *index: Size) -> Scalar:
        """One cell. The index must be inside the shape."""
        return self.storage.load(self.place(*index))

    def view(self, shape: Sequence[Size], locate: Callable[..., Index], *, is_writable: bool = True) -> Array:
        """A view of this view."""
        is_writable &= self.is_writable
        return Array(self.storage, shape, lambda *index: self.place(*locate(*index)), is_writable=is_writable)

    def snapshot(self) -> Array:
        """Its values as they are now. This copies nothing, unless they are overwritten before they are used."""
        return tabulate(self.shape, self.dtype, self.at, is_free=True)

    def stored(self) -> Array:
        """Its values, as the whole of a buffer: its own, if it is that already."""
        whole = self if self.is_whole else self.snapshot()
        whole.storage.buffer()
        return whole


def tabulate(shape: Sequence[Size], dtype: np.dtype, formula: Callable[..., Any], *, is_free: bool = False) -> Array:
    """A new array whose cell at `index` is `formula(*index)`. The formula must write to no array, and make none."""
    return Array(Formula(shape, dtype, formula, is_free))


def allocate(shape: Sequence[Size], dtype: np.dtype) -> Array:
    """A new array whose cells are not set."""
    return Array(Storage(shape, dtype, new_buffer(shape, dtype)))


def as_array(value: Any, dtype: np.dtype | None = None) -> Array:
    """An array as it is, or a new one of a number or of nested lists."""
    if isinstance(value, Array):
        if dtype is None or dtype == value.dtype:
            return value
        return tabulate(value.shape, dtype, value.at, is_free=True)
    if is_number(value):
        cell = cast(value, dtype_of(value) if dtype is None else dtype)
        return tabulate((), cell.dtype, lambda: cell, is_free=True)
    if hasattr(value, "as_array"):
        return as_array(value.as_array(), dtype)
    if not isinstance(value, list | tuple):
        raise refusal(f"an array or a number is needed here, not {describe(value)}")
    return _of_rows([row if is_number(row) else as_array(row, dtype) for row in value], dtype)


def _of_rows(rows: list[Any], dtype: np.dtype | None) -> Array:
    from_first = getattr(rows[0], "shape", ()) if rows else ()
    if dtype is None:
        dtype = np.result_type(*map(dtype_of, rows)) if rows else np.dtype(float)
    for row in rows[1:]:
        require_shape(getattr(row, "shape", ()), from_first, "the rows of an array must all have one shape")
    made = allocate((len(rows), *from_first), dtype)
    for number, row in enumerate(rows):
        with nest(from_first) as index:
            made.storage.store((number, *index), row.at(*index) if isinstance(row, Array) else row)
    return made


def require_shape(shape: Sequence[Size], wanted: Sequence[Size], message: str) -> None:
    """Raise `ValueError` at run time unless they are equal."""
    ensure(len(shape) == len(wanted), ValueError, message)
    for size, other in zip(shape, wanted, strict=True):
        if not is_same(size, other):
            ensure(size == other, ValueError, message)


def describe(value: Any) -> str:
    """What kind of thing a value is, for a message."""
    if isinstance(value, Array):
        return f"an array of rank {value.ndim}"
    if is_number(value):
        return "a number"
    return "None" if value is None else f"a {getattr(value, 'kind', type(value).__name__)}"
