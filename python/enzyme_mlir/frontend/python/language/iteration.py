"""What a `for` runs over: a list of items that are known now, or a count and a way to get each item."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from enzyme_mlir.frontend.python.values.arrays import Array, describe
from enzyme_mlir.frontend.python.values.emitter import refusal
from enzyme_mlir.frontend.python.values.integers import Size, ensure

_LONGEST_UNROLLED = 1000


@dataclass(eq=False)
class Counted:
    """A `range`, or the like. If the count is negative, it is empty."""

    kind: str
    count: Size
    item: Callable[[Size], Any]
    is_spent: bool | None = None
    """None if it can be run over many times, unlike an iterator."""


def items_of(value: Any) -> Counted | list[Any]:
    if isinstance(value, Counted):
        if value.is_spent:
            raise refusal(f"cannot compile a second use of one {value.kind} object", f"call {value.kind} again")
        value.is_spent = None if value.is_spent is None else True
        return value
    if isinstance(value, Array) and value.ndim:
        return Counted("array", value.shape[0], value.__getitem__)
    if isinstance(value, range):
        return Counted("range", len(value), lambda number: value.start + value.step * number)
    if hasattr(value, "counted"):
        return value.counted()
    if isinstance(value, tuple | list | dict | str | Iterator | type({}.keys()) | type({}.values()) | type({}.items())):
        return list(value)
    raise refusal(f"cannot run over {describe(value)}")


def listed(value: Any, count: int | None = None) -> list[Any]:
    """All the items. Unless their `count` is given, the function is compiled for the number that they have now."""
    items = items_of(value)
    length = len(items) if isinstance(items, list) else items.count
    if count is not None:
        ensure(length == count, ValueError, f"wrong number of values to unpack (expected {count})")
    if isinstance(items, list):
        return items
    count = operator.index(length) if count is None else count
    if count > _LONGEST_UNROLLED:
        message = f"this needs separate code for each of {count} items, and at most {_LONGEST_UNROLLED} are allowed"
        raise refusal(message, "keep them in an array")
    return [*map(items.item, range(count))]
