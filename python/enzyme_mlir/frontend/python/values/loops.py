"""Loops that count from zero. A body that always raises is closed like any other, since the loop may be empty."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from mlir import ir

from enzyme_mlir.frontend.python.values.emitter import Scope, Unreachable, emitter
from enzyme_mlir.frontend.python.values.integers import Integer, Size, from_index, index_value, is_same, linear
from enzyme_mlir.frontend.python.values.scalars import Scalar, cast, dtype_of, type_of
from enzyme_mlir.ir import build


def counter_below(count: Size, value: ir.Value) -> Integer:
    """The counter of the loop whose body is the current block."""
    counter, last = from_index(value, linear(count).limit, is_natural=True), linear(count).shifted(-1)
    emitter().know(last.plus(counter.sum, -1), last)
    emitter().scope.counter = counter.sum.terms[0][0]
    return counter


def close_loop(body: Scope, count: Size, initial: Sequence[ir.Value] = ()) -> ir.Operation:
    """The `scf.for` of a finished body."""
    loop = build.op("scf.for", [*map(index_value, (0, count, 1)), *initial], build.types_of(initial), 1)
    body.block.append_to(loop.regions[0])
    return loop


@contextmanager
def nest(shape: Sequence[Size]) -> Iterator[tuple[Size, ...]]:
    """Emit once for every index of a shape."""
    if not shape:
        yield ()
    elif is_same(shape[0], 1):
        with nest(shape[1:]) as inner:
            yield (0, *inner)
    else:
        with emitter().inside(emitter().new_scope([ir.IndexType.get()], is_loop=True)) as body:
            counter, body.count = counter_below(shape[0], body.block.arguments[0]), linear(shape[0])
            with suppress(Unreachable), nest(shape[1:]) as inner:
                yield (counter, *inner)
            build.op("scf.yield")
        close_loop(body, shape[0])


def fold(shape: Sequence[Size], initial: Any, step: Callable[..., Any]) -> Any:
    """Carry a number, or a tuple of them, over every index: `step(carried, *index)` gives the next.

    They keep the dtypes that they start with.
    """
    if not isinstance(initial, tuple):
        return fold(shape, (initial,), lambda carried, *index: (step(carried[0], *index),))[0]
    dtypes = [*map(dtype_of, initial)]
    if not shape:
        return tuple(map(cast, step(initial), dtypes))
    if is_same(shape[0], 1):
        return fold(shape[1:], initial, lambda carried, *index: step(carried, 0, *index))
    starts = [each.value for each in map(cast, initial, dtypes)]
    with emitter().inside(emitter().new_scope([ir.IndexType.get(), *build.types_of(starts)], is_loop=True)) as body:
        (first, *others), body.count = body.block.arguments, linear(shape[0])
        counter, carried = counter_below(shape[0], first), tuple(map(Scalar, others, dtypes))
        following = carried
        with suppress(Unreachable):
            following = fold(shape[1:], carried, lambda carried, *index: step(carried, counter, *index))
        build.op("scf.yield", [each.value for each in following])
    return tuple(map(Scalar, close_loop(body, shape[0], starts).results, dtypes))


def either(condition: Any, if_true: Callable[[], Any], if_false: Callable[[], Any] = lambda: None) -> Any:
    """Emit a branch whose arms give numbers of one dtype, or nothing."""
    if not isinstance(condition, Scalar):
        return if_true() if condition else if_false()
    scopes, given = [emitter().new_scope(), emitter().new_scope()], dict[Scope, Any]()
    for scope, outcome, arm in zip(scopes, (True, False), (if_true, if_false), strict=True):
        with emitter().inside(scope), suppress(Unreachable):
            emitter().know(*condition.implies[outcome])
            given[scope] = arm()
    dtypes = [dtype_of(each) for each in given.values() if each is not None][:1]
    for scope in scopes:
        with emitter().inside(scope):
            build.op("scf.yield", [cast(given.get(scope, 0), dtype).value for dtype in dtypes])
    choice = build.op("scf.if", [condition.value], [*map(type_of, dtypes)], 2)
    for scope, region in zip(scopes, choice.regions, strict=True):
        scope.block.append_to(region)
    if not given:
        raise Unreachable
    return Scalar(choice.result, *dtypes) if dtypes else None
