"""Python's built-in functions."""

from __future__ import annotations

import functools
import operator
from typing import Any

import numpy as np

from enzyme_mlir.frontend.python.language.iteration import Counted, items_of, listed
from enzyme_mlir.frontend.python.library.operators import as_python
from enzyme_mlir.frontend.python.values.arrays import Array
from enzyme_mlir.frontend.python.values.dispatch import DEFINITIONS, Value, defines
from enzyme_mlir.frontend.python.values.indexing import count_steps
from enzyme_mlir.frontend.python.values.integers import (
    CHECKED_LIMIT,
    Integer,
    as_index,
    at_least,
    choose,
    ensure,
    holds,
    maximum,
    minimum,
    product,
)
from enzyme_mlir.frontend.python.values.loops import fold
from enzyme_mlir.frontend.python.values.scalars import (
    BOOL,
    COMPLEX,
    FLOAT,
    INT,
    cast,
    dtype_of,
    is_weak,
    make_complex,
    require,
    select,
)

DEFINITIONS.update({kind: lambda *parts, kind=kind, **named: kind(*parts, **named) for kind in (slice, dict, np.dtype)})


@defines(range)
def _range(*bounds: Any) -> Counted:
    start, stop, step = map(as_index, (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3])
    if holds(step > 0):
        count = count_steps(stop - start, step)
    elif holds(step < 0):
        count = count_steps(start - stop, -step)
    else:
        require(step != 0, ValueError, "range() arg 3 must not be zero")
        count = count_steps(choose(step > 0, stop - start, start - stop), maximum(maximum(step, -step), 1))
    return Counted("range", count, lambda number: start + step * number)


@defines(enumerate)
def _enumerate(iterable: Any, start: Any = 0) -> Any:
    if isinstance(items := items_of(iterable), list):
        return iter([(start + number, item) for number, item in enumerate(items)])
    return Counted("enumerate", items.count, lambda number: (start + number, items.item(number)), is_spent=False)


@defines(zip)
def _zip(*iterables: Any, strict: bool = False) -> Any:
    sources = [*map(items_of, iterables)]
    counts = [len(each) if isinstance(each, list) else at_least(each.count, 0) for each in sources]
    for other in counts[1:] if strict else ():
        ensure(other == counts[0], ValueError, "the arguments of zip() have different lengths")
    count = functools.reduce(lambda one, other: one if holds(one <= other) else minimum(one, other), counts or [0])
    getters = [each.__getitem__ if isinstance(each, list) else each.item for each in sources]
    zipped = Counted("zip", count, lambda number: tuple(get(number) for get in getters), is_spent=False)
    return iter(listed(zipped)) if any(isinstance(each, list) for each in sources) else zipped


@defines(reversed)
def _reversed(sequence: Any) -> Any:
    if isinstance(items := items_of(sequence), list):
        return reversed(items)
    return Counted("reversed", items.count, lambda number: items.item(items.count - 1 - number), is_spent=False)


@defines(len)
def _len(sized: Any) -> Any:
    return at_least(items_of(sized).count, 0) if isinstance(sized, Array | Counted) else len(sized)


@defines(tuple)
def _tuple(items: Any = ()) -> tuple[Any, ...]:
    return tuple(listed(items))


@defines(list)
def _list(items: Any = ()) -> list[Any]:
    return listed(items)


@defines(type)
def _type(value: Any) -> type:
    if not isinstance(value, Value):
        return type(value)
    return (
        np.ndarray
        if isinstance(value, Array)
        else type(value.dtype.type(0).item())
        if value.is_weak
        else value.dtype.type
    )


@defines(isinstance)
def _isinstance(value: Any, kinds: Any) -> bool:
    return issubclass(_type(value), kinds)


@defines(method="item")
def _item(value: Any) -> Any:
    """The one number of an array."""
    if isinstance(value, Array):
        ensure(product(value.shape) == 1, ValueError, "only an array of one cell can be used as a number")
        value = value.at(*[0] * value.ndim)
    return as_python(value)


@defines(bool)
def _bool(value: Any = False) -> Any:
    if not isinstance(value, Value):
        return bool(value)
    return value != 0 if isinstance(value, Integer) and value.is_weak else as_python(cast(_item(value), BOOL))


@defines(int)
def _int(value: Any = 0) -> Any:
    if not isinstance(value, Value):
        return int(value)
    if (value := _item(value)).dtype == FLOAT:
        require(value == value, ValueError, "cannot convert float NaN to integer")
        require(abs(value) <= float(CHECKED_LIMIT), OverflowError, "this float is too large for an integer of 62 bits")
    return as_index(cast(value, INT))


@defines(float)
def _float(value: Any = 0.0) -> Any:
    if not isinstance(value, Value):
        return float(value)
    return as_python(cast(_item(value), FLOAT))


@defines(complex)
def _complex(real: Any = 0, imag: Any = 0) -> Any:
    if not isinstance(real, Value) and not isinstance(imag, Value):
        return complex(real) if isinstance(real, str) else complex(real, imag)
    if "c" in (dtype_of(real).kind, dtype_of(imag).kind):
        return as_python(cast(real + imag * 1j, COMPLEX))
    return as_python(make_complex(real, imag, COMPLEX))


def _extreme(beats: Any, of_integers: Any) -> Any:
    def better(best: Any, other: Any) -> Any:
        """A tie keeps the first."""
        if not isinstance(best, Value) and not isinstance(other, Value):
            return other if beats(other, best) else best
        if all(type(each) in (int, Integer) and is_weak(each) for each in (best, other)):
            return of_integers(best, other)
        best, other = (_item(each) if isinstance(each, Array) else each for each in (best, other))
        chosen = select(beats(other, best), other, best)
        return as_python(chosen) if is_weak(best) and is_weak(other) else chosen

    def definition(*candidates: Any) -> Any:
        items = items_of(candidates if len(candidates) > 1 else candidates[0])
        ensure((len(items) if isinstance(items, list) else items.count) > 0, ValueError, "the sequence is empty")
        if isinstance(items, list):
            return functools.reduce(better, items)
        first = items.item(0)
        best = fold([items.count - 1], first, lambda best, number: better(best, items.item(number + 1)))
        return as_python(best) if is_weak(first) else best

    return definition


DEFINITIONS[max], DEFINITIONS[min] = _extreme(operator.gt, maximum), _extreme(operator.lt, minimum)
