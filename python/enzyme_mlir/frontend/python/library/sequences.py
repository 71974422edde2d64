"""Python's builtins that make or run over sequences, and the loops of `itertools`."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

import enzyme_mlir.frontend.python.language.comprehensions  # noqa: F401 (it needs `list` and `dict`)
from enzyme_mlir.frontend.python.language import lists
from enzyme_mlir.frontend.python.language.control import branch, by_cases
from enzyme_mlir.frontend.python.language.expressions import compare
from enzyme_mlir.frontend.python.language.foreign import Bound, as_key
from enzyme_mlir.frontend.python.language.instances import special
from enzyme_mlir.frontend.python.language.iteration import Counted, Stream, counted_of, listed
from enzyme_mlir.frontend.python.language.lists import DynamicList
from enzyme_mlir.frontend.python.language.objects import call, get_item, perform, truth
from enzyme_mlir.frontend.python.language.repetition import SHORT
from enzyme_mlir.frontend.python.library.helpers import translated
from enzyme_mlir.frontend.python.library.operators import as_python
from enzyme_mlir.frontend.python.values.arrays import Array
from enzyme_mlir.frontend.python.values.dispatch import DEFINITIONS, Value, defines
from enzyme_mlir.frontend.python.values.emitter import emitter
from enzyme_mlir.frontend.python.values.indexing import count_steps
from enzyme_mlir.frontend.python.values.integers import (
    Integer,
    Size,
    as_index,
    at_least,
    choose,
    ensure,
    holds,
    maximum,
    minimum,
)
from enzyme_mlir.frontend.python.values.scalars import is_number, is_weak, require, select

_NO_DEFAULT: Any = object()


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


def _iterator(kind: str, sources: list[Counted], item: Callable[[Size], Any]) -> Counted:
    """It ends with the shortest of its sources."""
    counts = [each.count for each in sources] or [0]
    count = functools.reduce(lambda one, other: one if holds(one <= other) else minimum(one, other), counts)
    lengths = tuple(length for each in sources for length in each.lengths)
    return Counted(kind, count, item, False, any(each.is_unrolled for each in sources), lengths)


@defines(iter)
def _iter(iterable: Any, /) -> Any:
    return iterable if isinstance(iterable, Stream) else _iterator("iter", [items := counted_of(iterable)], items.item)


@defines(enumerate)
def _enumerate(iterable: Any, start: Any = 0) -> Counted:
    items, start = counted_of(iterable), as_index(start)
    return _iterator("enumerate", [items], lambda number: (start + number, items.item(number)))


@defines(zip)
def _zip(*iterables: Any, strict: bool = False) -> Counted:
    sources = [*map(counted_of, iterables)]
    for other in sources[1:] if strict else ():
        is_equal = at_least(other.count, 0) == at_least(sources[0].count, 0)
        ensure(is_equal, ValueError, "the arguments of zip() have different lengths")
    return _iterator("zip", sources, lambda number: tuple(each.item(number) for each in sources))


@defines(map)
def _map(function: Any, /, *iterables: Any) -> Counted | Stream:
    def apply(*items: Any) -> Any:
        return perform(call, function, items, {})

    if len(iterables) == 1 and isinstance(iterables[0], Stream):
        return Stream("map", lambda loop, consume: loop.over(iterables[0], lambda item: consume(apply(item))))
    rows = _zip(*iterables)
    return replace(rows, kind="map", item=lambda number: apply(*rows.item(number)))


@defines(filter)
@translated
def _filter(function: Any, iterable: Any, /) -> Any:
    return (item for item in iterable if (item if function is None else function(item)))


@defines(reversed)
def _reversed(sequence: Any, /) -> Counted:
    items = counted_of(sequence)
    return _iterator("reversed", [items], lambda number: items.item(items.count - 1 - number))


def _pool(iterable: Any) -> Any:
    """`itertools` reads all the items first."""
    return iterable if isinstance(iterable, Counted) and iterable.kind == "range" else perform(_list, iterable)


def _nested(kind: str, depth: int, level: Callable[[tuple[Any, ...]], Any], item: Callable[..., Any]) -> Stream:
    """`level` gives what the next loop runs over, from the items of those around it."""

    def run(loop: Any, consume: Callable[[Any], None], outer: tuple[Any, ...] = ()) -> None:
        if len(outer) == depth:
            consume(item(*outer))
        else:
            loop.over(level(outer), lambda each: run(loop, consume, (*outer, each)))

    return Stream(kind, run)


@defines(itertools.product)
def _product(*iterables: Any, repeat: Any = 1) -> Stream:
    pools = [*map(_pool, iterables)] * operator.index(repeat)
    return _nested("product", len(pools), lambda outer: pools[len(outer)], lambda *items: items)


@defines(itertools.combinations)
def _combinations(iterable: Any, r: Any) -> Stream:
    pool = _pool(iterable)

    def level(outer: tuple[Any, ...]) -> Counted:
        return _range(outer[-1] + 1 if outer else 0, _len(pool))

    return _nested("combinations", operator.index(r), level, lambda *places: tuple(get_item(pool, n) for n in places))


@defines(itertools.chain)
def _chain(*iterables: Any) -> Stream:
    return _nested("chain", 2, lambda outer: outer[0] if outer else iterables, lambda _, item: item)


@defines(itertools.pairwise)
def _pairwise(iterable: Any, /) -> Counted:
    pool = _pool(iterable)
    return _zip(pool, get_item(pool, slice(1, None)))


@defines(method="tolist")
def _tolist(value: Any) -> Any:
    return perform(_list, _map(Bound(_tolist), value)) if value.ndim else value.item()


@defines(len)
def _len(sized: Any, /) -> Any:
    if method := special(sized, "__len__"):
        return method()
    has_count = isinstance(sized, Array | DynamicList) or (isinstance(sized, Counted) and sized.is_spent is None)
    return at_least(counted_of(sized).count, 0) if has_count else len(sized)


@defines(tuple)
def _tuple(iterable: Any = (), /) -> tuple[Any, ...]:
    return tuple(listed(iterable))


@defines(list)
def _list(iterable: Any = (), /) -> Any:
    if isinstance(iterable, DynamicList):
        return iterable.copy()
    if not isinstance(iterable, Stream):
        iterable = replace(counted_of(iterable), is_spent=None)
        if iterable.is_unrolled or (isinstance(iterable.count, int) and iterable.count <= SHORT):
            return listed(iterable)
    return _collected(iterable)


@translated
def _collected(iterable: Any) -> Any:
    made = []
    for item in iterable:
        made.append(item)
    return made


@defines(dict)
def _dict(entries: Any = (), /, **named: Any) -> dict[Any, Any]:
    if isinstance(entries, dict):
        return entries | named
    if isinstance(entries, Stream):
        return _filled(entries) | named
    return {as_key(key): value for key, value in (listed(pair, 2) for pair in listed(entries))} | named


@translated
def _filled(entries: Any) -> Any:
    made = {}
    for key, value in entries:
        made[key] = value
    return made


@translated
def _extend(items: Any, iterable: Any, /) -> None:
    for item in items.copy() if iterable is items else iterable:
        items.append(item)


@translated
def _sort(items: Any, /, *, key: Any = None, reverse: Any = False) -> None:
    for number, item in enumerate(sorted(items, key=key, reverse=reverse)):
        items[number] = item


@translated
def _reverse(items: Any, /) -> None:
    for number, item in enumerate(items[::-1]):
        items[number] = item


@translated
def _index(items: Any, wanted: Any, /) -> Any:
    for number, item in enumerate(items):
        if item == wanted:
            return number
    raise ValueError("the item is not in the list")


@translated
def _count(items: Any, wanted: Any, /) -> Any:
    return sum(1 for item in items if item == wanted)


@translated
def _insert(items: Any, index: Any, item: Any) -> None:
    place = min(index, len(items)) if index >= 0 else max(index + len(items), 0)
    items.append(item)
    for number in range(len(items) - 1, place, -1):
        items[number] = items[number - 1]
    items[place] = item


@translated
def _pop(items: Any, index: Any) -> Any:
    item = items[index]
    for number in range(index % len(items), len(items) - 1):
        items[number] = items[number + 1]
    items.pop()
    return item


lists.SHIFTS.update(insert=_insert, pop=_pop)
lists.METHODS.update(extend=_extend, sort=_sort, reverse=_reverse, index=_index, count=_count)


@defines(operator.contains)
@translated
def _contains(items: Any, wanted: Any, /) -> Any:
    return any(item == wanted for item in items)


@defines(sum)
@translated
def _sum(iterable: Any, /, start: Any = 0) -> Any:
    for item in iterable:
        start = start + item
    return start


@defines(any)
@translated
def _any(iterable: Any, /) -> Any:
    for item in iterable:  # noqa: SIM110
        if item:
            return True
    return False


@defines(all)
@translated
def _all(iterable: Any, /) -> Any:
    for item in iterable:  # noqa: SIM110
        if not item:
            return False
    return True


@defines(functools.reduce)
def _reduce(function: Any, iterable: Any, initial: Any = _NO_DEFAULT, /) -> Any:
    if initial is _NO_DEFAULT:
        items = counted_of(iterable)
        ensure(items.count > 0, TypeError, "reduce() of empty iterable with no initial value")
        initial, iterable = items.item(0), _after_first(items)
    return _folded(function, iterable, initial)


def _after_first(items: Counted) -> Counted:
    return replace(items, count=items.count - 1, item=lambda number: items.item(number + 1), is_spent=None)


@translated
def _folded(function: Any, iterable: Any, value: Any) -> Any:
    for item in iterable:
        value = function(value, item)
    return value


@defines(np.fromiter)
@translated
def _fromiter(iter: Any, dtype: Any) -> Any:
    return np.array(list(iter), dtype)


@defines(sorted)
def _sorted(iterable: Any, /, *, key: Any = None, reverse: Any = False) -> Any:
    items = perform(_list, iterable)
    keys = items if key is None else perform(_list, _map(key, items))
    if isinstance(keys, DynamicList) or any(isinstance(each, Value) for each in keys):
        return _in_order(items, keys, reverse)
    return [items[number] for number in sorted(range(len(keys)), key=keys.__getitem__, reverse=reverse)]


@translated
def _in_order(items: Any, keys: Any, reverse: Any) -> Any:
    """Items with equal keys keep their order, even in reverse."""
    if reverse:
        return [items[-1 - number] for number in np.argsort(np.array(keys)[::-1], kind="stable")[::-1]]
    return [items[number] for number in np.argsort(np.array(keys), kind="stable")]


def _extreme(name: str, of_integers: Callable[[Size, Size], Size]) -> Callable[..., Any]:
    def better(best: Any, other: Any) -> Any:
        """Each is an item and its key, or only an item. A tie keeps the first."""
        if best is None:
            return other
        if len(best) == 1 and all(type(each) in (int, Integer) and is_weak(each) for each in (*best, *other)):
            return (of_integers(*best, *other),)
        is_better = truth(compare(name, other[-1], best[-1]))
        if isinstance(is_better, Value) and all(map(is_number, (*best, *other))):
            return tuple(_selected(is_better, *pair) for pair in zip(other, best, strict=True))
        return branch(is_better, lambda: other, lambda: best)

    def definition(*candidates: Any, key: Any = None, default: Any = _NO_DEFAULT) -> Any:
        def entry(item: Any) -> tuple[Any, ...]:
            return (item,) if key is None else (item, perform(call, key, [item], {}))

        def result(best: Any) -> Any:
            if best is None and default is _NO_DEFAULT:
                emitter().fail(ValueError, "the sequence is empty")
            return default if best is None else best[0]

        items, first = _map(Bound(entry), candidates if len(candidates) > 1 else candidates[0]), None
        if isinstance(items, Counted) and default is _NO_DEFAULT:
            ensure(items.count > 0, ValueError, "the sequence is empty")
            first, items = items.item(0), _after_first(items)
        return by_cases(result, _folded(Bound(by_cases, better), items, first))

    return definition


def _selected(condition: Any, one: Any, other: Any) -> Any:
    chosen = select(condition, one, other)
    return as_python(chosen) if is_weak(one) and is_weak(other) else chosen


DEFINITIONS[max], DEFINITIONS[min] = _extreme("gt", maximum), _extreme("lt", minimum)
