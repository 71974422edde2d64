"""What a `for` runs over: a list of items that are known now, or a count and a way to get each item."""

from __future__ import annotations

import operator
from collections.abc import Callable, ItemsView, Iterator, KeysView, ValuesView
from dataclasses import dataclass, field
from typing import Any

from enzyme_mlir.frontend.python.language.instances import special
from enzyme_mlir.frontend.python.language.state import narrowed
from enzyme_mlir.frontend.python.values.arrays import Array, describe, tabulate
from enzyme_mlir.frontend.python.values.dispatch import DEFINITIONS
from enzyme_mlir.frontend.python.values.emitter import emitter, refusal
from enzyme_mlir.frontend.python.values.integers import Size, at_least, ensure
from enzyme_mlir.frontend.python.values.scalars import INT

LONGEST_UNROLLED = 1000


def _loops_now() -> int:
    return len(emitter().scope.loops)


@dataclass(eq=False)
class Counted:
    """A `range`, or the like. If the count is negative, it is empty. An item is read when it is asked for."""

    kind: str
    count: Size
    item: Callable[[Size], Any]
    is_spent: bool | None = None
    """None if it can be run over many times, unlike an iterator."""
    is_unrolled: bool = False
    """`item` takes only constants."""
    lengths: tuple[Callable[[], Size], ...] = ()
    """Those of the lists behind it, which must not change."""
    loops: int = field(default_factory=_loops_now)
    """How many were around it when it was made."""

    def as_array(self) -> Array:
        """NumPy takes a `range`, but no iterator."""
        if self.kind != "range" or self.is_spent is not None:
            raise refusal(f"an array or a number is needed here, not {describe(self)} object", "make it a list first")
        return tabulate([at_least(self.count, 0)], INT, self.item, is_free=True)


@dataclass(eq=False)
class Stream:
    """A generator that skips items or has several loops. `run` takes a `Repetition`, and a function for each item."""

    kind: str
    run: Callable[[Any, Callable[[Any], None]], None]
    is_spent: bool | None = False
    loops: int = field(default_factory=_loops_now)


def spend(iterable: Counted | Stream) -> None:
    if iterable.is_spent is not None:
        if iterable.is_spent or iterable.loops < _loops_now():
            raise refusal(f"cannot compile a second use of one {iterable.kind} object", "make it again, or use a list")
        iterable.is_spent = True


def items_of(value: Any) -> Counted | list[Any]:
    """Of a list, it is the list itself."""
    if isinstance(value := narrowed(value), Counted):
        spend(value)
        return value
    if isinstance(value, Stream):
        return items_of(DEFINITIONS[list](value))
    if isinstance(value, Array) and value.ndim:
        return Counted("array", value.shape[0], value.__getitem__)
    if isinstance(value, range):
        return Counted("range", len(value), lambda number: value.start + value.step * number)
    if hasattr(type(value), "counted"):
        return value.counted()
    if method := special(value, "__iter__"):
        return items_of(method())
    if isinstance(value, tuple | list | dict | str | Iterator | KeysView | ValuesView | ItemsView):
        return value if type(value) is list else list(value)
    if value is None:
        emitter().fail(TypeError, "'NoneType' object is not iterable")
    raise refusal(f"cannot run over {describe(value)}")


def counted_of(value: Any) -> Counted:
    """For an iterator that is made of others."""
    if isinstance(value, Stream):
        raise refusal("cannot compile this use of a generator that has an `if` or several loops", "make it a list")
    if isinstance(items := items_of(value), Counted):
        return items
    return Counted("list", len(items), items.__getitem__, is_unrolled=True, lengths=(items.__len__,))


def unrolled_count(count: Size) -> int:
    """The function is compiled for the number of items that there are now."""
    if (known := operator.index(count)) > LONGEST_UNROLLED:
        message = f"this needs separate code for each of {known} items, and at most {LONGEST_UNROLLED} are allowed"
        raise refusal(message, "keep them in an array")
    return known


def listed(value: Any, count: int | None = None) -> list[Any]:
    """All the items. Unless their `count` is given, the function is compiled for the number that they have now."""
    items = items_of(value)
    length = len(items) if isinstance(items, list) else items.count
    if count is not None:
        ensure(length == count, ValueError, f"wrong number of values to unpack (expected {count})")
    if isinstance(items, list):
        return list(items)
    return [*map(items.item, range(unrolled_count(length) if count is None else count))]
