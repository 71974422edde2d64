"""How each loop is translated: as one op, with its first iteration peeled, or unrolled.

A loop starts as one op. If a variable changes kind in the first iteration, that iteration is peeled:

    total = 0                           if len(rows) > 0:
    for row in rows:                        total = 0 + rows[0]
        total = total + row                 for i in range(1, len(rows)): total = total + rows[i]

If its iterations differ in more than values, as over layers of several sizes, it is unrolled.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NoReturn

from enzyme_mlir.frontend.python.language import lists
from enzyme_mlir.frontend.python.language.control import Liveness, Loop, Unstable, branch, clash
from enzyme_mlir.frontend.python.language.expressions import both, negation
from enzyme_mlir.frontend.python.language.frames import BROKE, RESULT, RETURNED, STOPPED, Frame
from enzyme_mlir.frontend.python.language.iteration import (
    LONGEST_UNROLLED,
    Counted,
    Stream,
    items_of,
    spend,
    unrolled_count,
)
from enzyme_mlir.frontend.python.language.state import Absent
from enzyme_mlir.frontend.python.language.syntax import Names
from enzyme_mlir.frontend.python.values.emitter import emitter, refusal
from enzyme_mlir.frontend.python.values.integers import Size, decided, is_same, linear
from enzyme_mlir.frontend.python.values.lessons import Site, StartOver, Topic
from enzyme_mlir.frontend.python.values.scalars import Scalar

SHORT = 8
"""A loop with a constant count up to this is unrolled sooner than a list that it builds is kept in arrays."""


def unless(has_jumped: Any, go_on: Callable[[], None], live: Liveness) -> None:
    def clear_and_go_on() -> None:
        assert live.frame is not None
        _clear_flags(live.frame)
        go_on()

    branch(has_jumped, lambda: None, clear_and_go_on, live)


def _clear_flags(frame: Frame) -> None:
    frame[STOPPED] = frame[BROKE] = frame[RETURNED] = False
    frame[RESULT] = Absent.IRRELEVANT


def _start_over(topic: Topic, site: Site) -> NoReturn:
    emitter().lessons.learn(topic, site)
    raise StartOver from None


class Repetition:
    """One loop statement. Over a generator it may be several loops, which a `break` ends together."""

    def __init__(self, live: Liveness, assigned: Names, *, may_break: bool) -> None:
        assert live.frame is not None
        self._live, self._frame, self._assigned, self._may_break = live, live.frame, assigned, may_break

    def when(self, condition: Any, body: Callable[[], None]) -> None:
        branch(condition, body, lambda: None, self._live)

    def over(self, iterable: Any, body: Callable[[Any], None]) -> None:
        if isinstance(iterable, Stream):
            spend(iterable)
            iterable.run(self, body)
            return
        site, items = emitter().site(), items_of(iterable)
        if isinstance(items, list):
            for number, item in enumerate(items):
                self._once(site, number, functools.partial(body, item))
            return
        lengths = [length() for length in items.lengths]

        def visit(number: Size) -> None:
            body(items.item(number))
            if not all(is_same(length(), before) for length, before in zip(items.lengths, lengths, strict=True)):
                raise refusal("cannot compile a loop that changes the length of its own list", "use `while`")

        if items.is_unrolled or emitter().lessons.get(Topic.UNROLLED, site):
            for number in range(unrolled_count(items.count)):
                self._once(site, number, functools.partial(visit, number))
        elif emitter().lessons.get(Topic.PEELED, site):

            def peel() -> None:
                self._once(site, 0, lambda: visit(0))
                self._counted(site, items, visit, 1)

            self.when(decided(items.count > 0), peel)
        else:
            self._counted(site, items, visit, 0)

    def _iteration(self, body: Callable[[], None]) -> None:
        _clear_flags(self._frame)
        body()
        self._frame[STOPPED] = False

    def _once(self, site: Site, number: int, body: Callable[[], None]) -> None:
        with emitter().through((site, number)):
            unless(self._frame[BROKE], lambda: self._iteration(body), self._live)

    def _counted(self, site: Site, items: Counted, visit: Callable[[Size], None], first: int) -> None:
        count = items.count - first
        if (isinstance(count, int) and count <= 0) or self._frame[BROKE] is True:
            return
        example = linear(items.count).example
        unroll = None if example is None else functools.partial(_start_over, Topic.UNROLLED, site)

        def should_peel(entry: Any) -> bool:
            return not first and (example is not None if entry is Absent.UNBOUND else entry is not Absent.IRRELEVANT)

        def body(counter: Size) -> None:
            self._iteration(lambda: visit(counter + first))

        try:
            loop = Loop(site, self._live, self._assigned, should_peel)
            if self._may_break:
                loop.conditional(lambda: negation(self._frame[BROKE]), body, count, unroll)
            else:
                loop.counted(count, body, unroll)
        except Unstable as unstable:
            if unstable.mismatch and isinstance(count, int) and count <= SHORT:
                _start_over(Topic.UNROLLED, site)
            self._learn(unstable, site, can_unroll=example is not None and example <= LONGEST_UNROLLED)

    def as_long_as(self, test: Callable[[], Any], body: Callable[[], None], *, is_entered: bool) -> None:
        site, lessons = emitter().site(), emitter().lessons
        is_peeled = bool(lessons.get(Topic.PEELED, site))

        def condition() -> Any:
            return both(negation(self._frame[BROKE]), test)

        def should_peel(entry: Any) -> bool:
            return not is_peeled and (is_entered if entry is Absent.UNBOUND else entry is not Absent.IRRELEVANT)

        def run() -> None:
            if is_peeled:
                self._once(site, 0, body)
            try:
                unroll = functools.partial(_start_over, Topic.UNROLLED, site)
                loop = Loop(site, self._live, self._assigned, should_peel)
                loop.conditional(condition, lambda _: self._iteration(body), None, unroll)
            except Unstable as unstable:
                self._learn(unstable, site, can_unroll=False)

        if lessons.get(Topic.UNROLLED, site):
            self._unrolled(site, condition, body)
        else:
            self.when(not is_peeled or decided(condition()), run)

    def _unrolled(self, site: Site, condition: Callable[[], Any], body: Callable[[], None]) -> None:
        for number in range(LONGEST_UNROLLED + 1):
            with emitter().through((site, number, condition.__name__)):
                if isinstance(goes_on := decided(condition()), Scalar):
                    break
            if not goes_on:
                return
            self._once(site, number, body)
        message = "each iteration of this loop needs its own code, so their number must be small and known beforehand"
        raise refusal(message, "use its counter to index arrays only, and not tuples, lists of arrays, or dicts")

    def _learn(self, unstable: Unstable, site: Site, *, can_unroll: bool) -> NoReturn:
        mismatch = unstable.mismatch
        if mismatch and lists.learn_from(mismatch, unstable.cell):
            raise StartOver from None
        if mismatch is None or not (mismatch.lists or emitter().lessons.get(Topic.PEELED, site)):
            _start_over(Topic.PEELED, site)
        if can_unroll:
            _start_over(Topic.UNROLLED, site)
        raise clash(unstable.cell, mismatch, "how many times this loop has run") from None
