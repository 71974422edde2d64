"""A periodic stencil shifts one array several times, and each `roll` would be a copy. They share one, with a halo.

    concat(x[-1:], x[:-1]), concat(x[1:], x[:1])        ->        h = [x[-1], *x, x[0]];  h[:-2], h[2:]

The corners of a halo along several axes are never read.
"""

from __future__ import annotations

from enzyme_mlir.frontend.stablehlo import layout
from enzyme_mlir.frontend.stablehlo.arrays import Array, Stored, blank
from enzyme_mlir.frontend.stablehlo.graph import Op, Value
from enzyme_mlir.frontend.stablehlo.indices import static

_WIDEST_HALO = 4


def lower(op: Op) -> Array | None:
    """The result of a concatenation, if it is one of several short rolls of a large array."""
    roll = _roll_in(op)
    if roll is None or not isinstance(array := roll[0].lowered, Stored):
        return None
    source, axis, shift = roll
    siblings = {user for part in source.users if part.name == "stablehlo.slice" for user in part.results[0].users}
    rolls = [each for each in map(_roll_in, siblings) if each is not None]
    if op not in siblings or len(rolls) < 2:
        return None
    margins = [max((abs(by) for _, along, by in rolls if along == n), default=0) for n in range(array.rank)]
    if source not in array.with_halo:
        array.with_halo[source] = _with_halo(array, margins)
    return layout.sliced(array.with_halo[source], _changed(margins, axis, margins[axis] - shift), array.shape)


def _roll_in(op: Op) -> tuple[Value, int, int] | None:
    """The array, the axis and the shift."""
    parts = [value.op for value in op.operands if value.op and value.op.name == "stablehlo.slice"]
    if op.name != "stablehlo.concatenate" or len(op.operands) != 2 or len(parts) != 2:
        return None
    (source,), axis, shape = parts[0].operands, op.get("dimension"), op.results[0].shape
    cut, none = parts[0].numbers("start_indices")[axis], [0] * len(shape)
    if parts[1].operands != [source] or source.shape != shape or None in shape:
        return None
    extents, ones = [extent or 0 for extent in shape], [1] * len(shape)
    expected = [[_changed(none, axis, cut), extents, ones], [none, _changed(extents, axis, cut), ones]]
    if [[*map(part.numbers, ("start_indices", "limit_indices", "strides"))] for part in parts] != expected:
        return None
    shift = min(extents[axis] - cut, -cut, key=abs)
    return (source, axis, shift) if abs(shift) <= _WIDEST_HALO else None


def _changed(numbers: list[int], axis: int, number: int) -> list[int]:
    return [*numbers[:axis], number, *numbers[axis + 1 :]]


def _with_halo(array: Array, margins: list[int]) -> Array:
    extents, none = static(array.shape), [0] * array.rank
    shape = [extent + 2 * margin for extent, margin in zip(extents, margins, strict=True)]
    whole = layout.updated(Stored(blank(shape, array.dtype), array.dtype), array, margins)
    for axis, (extent, margin) in enumerate(zip(extents, margins, strict=True)):
        for source, target in ((extent - margin, 0), (0, extent + margin)) if margin else ():
            strip = layout.sliced(array, _changed(none, axis, source), _changed(extents, axis, margin))
            whole = layout.updated(whole, strip, _changed(margins, axis, target))
    return whole
