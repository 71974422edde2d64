"""Writing an array into a view, with NumPy's meaning: as if the whole right-hand side had been computed first."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from enzyme_mlir.frontend.python.values.arrays import Array, Index, Storage, as_array
from enzyme_mlir.frontend.python.values.broadcasting import broadcast_to
from enzyme_mlir.frontend.python.values.emitter import emitter
from enzyme_mlir.frontend.python.values.integers import Size, ensure, from_index, index_value, is_same, linear, proves
from enzyme_mlir.frontend.python.values.loops import either, nest
from enzyme_mlir.frontend.python.values.masks import each_cell
from enzyme_mlir.frontend.python.values.scalars import Scalar, cast, is_number, require

_MISFIT = "could not broadcast the value into the shape of its target"


def assign(target: Array, value: Any, *, where: Array | None = None, may_repeat: bool = False) -> None:
    """Only the cells `where` a mask is true are written. `may_repeat` says that two indices may name one cell."""
    require(target.is_writable, ValueError, "assignment destination is read-only")
    copy_cells(target, value, where=where, may_repeat=may_repeat)
    target.storage.note_write()


def update(target: Array, combine: Callable[[Any, Any], Any], value: Any) -> None:
    """Combine each cell with the value's, one after another. A cell that is named twice is updated twice."""
    require(target.is_writable, ValueError, "assignment destination is read-only")
    target.storage.buffer()
    source = value if is_number(value) else _fitted(value.snapshot(), target.shape)
    target.storage.note_write()  # So that what is read from the target's own array is stored first.
    with nest(target.shape) as index:
        operand, place = source if is_number(source) else source.at(*index), target.place(*index)
        target.storage.store(place, combine(target.storage.load(place), operand))
    target.storage.note_write()


def copy_cells(target: Array, value: Any, *, where: Array | None = None, may_repeat: bool = False) -> None:
    """As `assign`, but the caller tells the ledger."""
    target.storage.buffer()
    source = cast(value, target.dtype) if is_number(value) else _fitted(as_array(value).snapshot(), target.shape)
    mask = None if where is None else where.snapshot()
    other_iteration = None if may_repeat else target.place(*map(_any_index_below, target.shape))
    attempt, outer = emitter(), emitter().watcher
    written: Index | None = None

    def watch(storage: Storage, read: Index) -> None:
        is_harmless = storage is target.storage and written is not None and _is_safe(read, written, other_iteration)
        if target.ndim and attempt.formulas and not is_harmless:
            attempt.ledger.note_rivals(target.storage, storage, attempt.formulas)

    def store(index: Index) -> None:
        assert written is not None
        target.storage.store(written, cell := source if isinstance(source, Scalar) else source.at(*index))
        if target.is_whole and mask is None:
            attempt.computed[target.storage.buffer()] = cell.value

    def visit(*index: Size) -> None:
        nonlocal written
        written = target.place(*index)
        either(True if mask is None else mask.at(*index), lambda: store(index))

    attempt.watcher = watch
    try:
        each_cell(target.shape, visit)
    finally:
        attempt.watcher = outer


def _fitted(value: Array, shape: tuple[Size, ...]) -> Array:
    """NumPy drops leading axes of one cell."""
    if (extra := value.ndim - len(shape)) > 0:
        for size in value.shape[:extra]:
            ensure(size == 1, ValueError, _MISFIT)
        value = value.view(value.shape[extra:], lambda *index: (*[0] * extra, *index))
    return broadcast_to(value, shape, _MISFIT)


def _any_index_below(size: Size) -> Size:
    """A symbol to reason with. No op that matters uses its value."""
    if is_same(size, 1):
        return 0
    index = from_index(index_value(0), linear(size).limit, is_natural=True)
    emitter().know(linear(size - index - 1))
    return index


def _is_safe(read: Index, written: Index, other: Index | None) -> bool:
    """Whether no other iteration writes the cell that this one reads."""
    if other is None:
        return False
    axes = list(zip(read, written, other, strict=True))
    in_step = all(is_same(this, mine) or is_same(mine, theirs) for this, mine, theirs in axes)
    return in_step or any(proves(this != theirs) for this, _, theirs in axes)
