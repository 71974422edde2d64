"""Branches and loops that only the run can decide.

Each path is translated in a block of its own, with its changes to variables and containers undone afterwards. What has
changed and is still live becomes the results of the op:

    if c:                           y = scf.if c {
        y = x + 1; t = 2                yield x + 1
    else:                           } else {
        y = 0                           yield 0.0
    return y                        }

A loop must know what it carries before its body is translated. It goes by the last attempt, and if the body gives
something that does not fit, it learns a wider form.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from mlir import ir

from enzyme_mlir.frontend.python.language import forms, lists
from enzyme_mlir.frontend.python.language.channels import Channel, Meeting, channel_for, review_loop
from enzyme_mlir.frontend.python.language.forms import Arrival, Form, Mismatch, common_form
from enzyme_mlir.frontend.python.language.frames import BROKE, RESULT, RETURNED, STOPPED, Frame
from enzyme_mlir.frontend.python.language.state import Absent, Cell, Changes, OneOf, state
from enzyme_mlir.frontend.python.language.syntax import Names
from enzyme_mlir.frontend.python.values.columns import Room
from enzyme_mlir.frontend.python.values.emitter import Scope, Unreachable, emitter, refusal
from enzyme_mlir.frontend.python.values.integers import (
    Integer,
    Size,
    as_index,
    at_least,
    can_decide,
    decided,
    from_index,
    index_value,
    integer,
    is_known_in,
    linear,
)
from enzyme_mlir.frontend.python.values.lessons import Site, StartOver, Topic
from enzyme_mlir.frontend.python.values.loops import close_loop, counter_below
from enzyme_mlir.frontend.python.values.scalars import BOOL, Scalar, cast, is_number
from enzyme_mlir.ir import build
from enzyme_mlir.ir.traversal import terminator_of
from enzyme_mlir.support.errors import InputError


@dataclass(frozen=True)
class Liveness:
    """Which variables of one frame matter where the paths meet. Those of any other frame always do."""

    frame: Frame | None = None
    names: Names = frozenset()

    def is_own(self, cell: Cell) -> bool:
        return self.frame is not None and cell.container is self.frame.variables

    def covers(self, cell: Cell) -> bool:
        if not self.is_own(cell) or cell.name in self.names or cell.name in (STOPPED, BROKE, RETURNED, RESULT):
            return True
        return bool(emitter().lessons.get(Topic.NEEDED, cell.key))

    def names_now(self, unnamed: Any = None) -> Callable[[Any], int]:
        """Tells how many live variables and items hold a container, at the end of the current path."""

        def is_live(cell: Cell) -> bool:
            if self.frame is None or not self.is_own(cell) or cell.name in self.frame.syntax.captured:
                return True
            return cell.name == RESULT if self.frame[RETURNED] is True else self.covers(cell)

        counts = functools.cache(lambda: state().count_names(is_live, unnamed))
        return lambda container: counts()[id(container)]


class Unstable(Exception):
    """A variable holds another kind of thing after an iteration than before it.

    If there is no `mismatch`, the loop could go on, but its arrays would be better off with one iteration peeled.
    """

    def __init__(self, cell: Cell, mismatch: Mismatch | None = None) -> None:
        self.cell, self.mismatch = cell, mismatch


def clash(cell: Cell | None, mismatch: Mismatch, when: str) -> InputError:
    subject = "this" if cell is None else "the result" if cell.name == RESULT else f"'{cell.name}'"
    subject = "a list, dict or object" if cell and cell.name is None else subject
    if mismatch.lists:
        hint = "the items of a list whose length varies must be alike: numbers, arrays of one rank, or tuples of those"
    else:
        hint = "give it the same type, keys and length on every path"
    return refusal(f"{subject} is {mismatch.description}, depending on {when}", hint)


def _form_of(cell: Cell | None, arrivals: Sequence[Arrival], meeting: Meeting, known: Form | None = None) -> Form:
    form = common_form(arrivals, meeting.outer, known, is_loop=meeting.is_loop)
    if cell and cell.name is None and isinstance(form, forms.Choice):
        raise Mismatch(*(each.value for each in arrivals))
    return form


def by_cases(function: Callable[..., Any], *arguments: Any) -> Any:
    """Apply it once for each kind of thing that its arguments may be."""
    number = next((number for number, each in enumerate(arguments) if isinstance(each, OneOf)), None)
    if number is None:
        return function(*arguments)

    def starting_at(cases: Sequence[tuple[Any, Any]]) -> Any:
        (flag, value), *others = cases

        def run() -> Any:
            try:
                return by_cases(function, *arguments[:number], value, *arguments[number + 1 :])
            except InputError:
                if value is not None:
                    raise
                emitter().fail(TypeError, "a value that is used here is None")

        return branch(flag, run, lambda: starting_at(others)) if others else run()

    return starting_at(arguments[number].cases)


@dataclass
class _Arm:
    scope: Scope
    changes: Changes = field(default_factory=dict)
    """The new values."""
    arrivals: dict[Cell | None, Arrival] = field(default_factory=dict)
    """None stands for the value of the arm itself."""
    fails: bool = False
    has_returned: bool = False


def branch(
    condition: Any, if_true: Callable[[], Any], if_false: Callable[[], Any], live: Liveness | None = None
) -> Any:
    """Gives the value of the arm that runs."""
    if isinstance(condition, Scalar):
        site, lessons = emitter().site(), emitter().lessons
        condition = decided(condition) if lessons.get(Topic.DECIDED, site) else condition
    if not isinstance(condition, Scalar):
        return if_true() if condition else if_false()
    live, meeting = live or Liveness(), Meeting(is_loop=False)
    arms = [_run_arm(condition, outcome, arm, live, site) for outcome, arm in ((True, if_true), (False, if_false))]
    survivors = [arm for arm in arms if not arm.fails]
    if len(survivors) < 2:
        return _after_failure(condition, arms, survivors)

    cells = [*dict.fromkeys(cell for arm in arms for cell in arm.changes)]
    channels: dict[Cell | None, Channel] = {}
    for arm in arms:
        _add_unchanged(arm, [cell for cell in cells if cell not in arm.changes and live.covers(cell)], live, site)
    for cell in [None, *filter(live.covers, cells)]:
        place = (site, cell and cell.key)
        for arm, other in zip(arms, arms[::-1], strict=True):
            if cell and arm.has_returned and _ends_with_call(cell, live, goes_on=not other.has_returned):
                arm.arrivals[cell] = Arrival(Absent.IRRELEVANT, place)
        arrivals = [arm.arrivals[cell] for arm in arms]
        if cell and not any(cell in arm.changes and arm.arrivals[cell].value is not Absent.IRRELEVANT for arm in arms):
            cells.remove(cell)
            continue
        try:
            form = _form_of(cell, arrivals, meeting)
        except Mismatch as mismatch:
            if lists.learn_from(mismatch, cell):
                raise StartOver from None
            _decide_next_time(condition, site)
            raise clash(cell, mismatch, "a condition that only the run can decide") from None
        if forms.count_cases(form):
            _decide_next_time(condition, site)
        channels[cell] = channel_for(form, arrivals, meeting, place)
    for arm in arms:
        with emitter().inside(arm.scope):
            build.op("scf.yield", [value for cell, each in channels.items() for value in each.send(arm.arrivals[cell])])
    results = _close_branch(condition, [arm.scope for arm in arms], _types_of(channels.values()))
    received = {cell: channel.receive(results) for cell, channel in channels.items()}
    for cell in cells:
        state().set(cell, received.get(cell, Absent.UNBOUND))
    return received[None]


def _add_unchanged(arm: _Arm, cells: Sequence[Cell], live: Liveness, site: Site) -> None:
    """Only the other arm has set these, but this one may have changed the containers that they hold."""
    with state().supposing(arm.changes):
        names = live.names_now(arm.arrivals[None].value)
        arm.arrivals |= {cell: Arrival(cell.get(), (site, cell.key), names) for cell in cells}


def _decide_next_time(condition: Scalar, site: Site) -> None:
    """Where the arms differ in kind and the arguments say which runs, each gets a translation of its own."""
    if can_decide(condition):
        emitter().lessons.learn(Topic.DECIDED, site)
        raise StartOver


def _run_arm(condition: Scalar, outcome: bool, run: Callable[[], Any], live: Liveness, site: Site) -> _Arm:
    arm, owned = _Arm(emitter().new_scope()), dict(emitter().owned)
    with emitter().inside(arm.scope), state().tentatively() as journal:
        emitter().know(*condition.implies[outcome])
        try:
            value = run()
        except Unreachable:
            arm.fails = True
            emitter().owned |= owned  # What it has given away, the other arm still has.
            return arm
        arm.changes = {cell: cell.get() for cell in journal}
        names = live.names_now(value)
        arm.arrivals[None] = Arrival(value, (site, None), names)
        arm.arrivals |= {cell: Arrival(cell.get(), (site, cell.key), names) for cell in journal if live.covers(cell)}
        arm.has_returned = live.frame is not None and live.frame[RETURNED] is True
    return arm


def _ends_with_call(cell: Cell, live: Liveness, *, goes_on: bool) -> bool:
    """Whether nothing can see the cell once the function has returned.

    If the other arm `goes_on`, a container that is returned is sent as part of the result.
    """
    assert live.frame is not None
    if live.is_own(cell):
        return cell.name is not None and cell.name[0] != "." and cell.name not in live.frame.syntax.captured
    if isinstance(cell.get(), Room):  # It must still be freed.
        return False
    started = live.frame.variables.born
    return goes_on and cell.container.born > started and not state().has_changed_any_before(started)


def _after_failure(condition: Scalar, arms: list[_Arm], survivors: list[_Arm]) -> Any:
    """An arm that always raises stays in the branch alone. The other follows it, with all that it knows."""
    scopes = [arm.scope if arm.fails else emitter().new_scope() for arm in arms]
    for scope in scopes:
        with emitter().inside(scope):
            build.op("scf.yield")
    _close_branch(condition, scopes, [])
    if not survivors:
        raise Unreachable
    emitter().absorb(survivors[0].scope)
    for cell, value in survivors[0].changes.items():
        state().set(cell, value)
    return survivors[0].arrivals[None].value


def _close_branch(condition: Scalar, scopes: Sequence[Scope], types: Sequence[ir.Type]) -> Iterator[ir.Value]:
    op = build.op("scf.if", [cast(condition, BOOL).value], types, 2)
    for scope, region in zip(scopes, op.regions, strict=True):
        scope.block.append_to(region)
    return iter(op.results)


def _types_of(channels: Iterable[Channel]) -> list[ir.Type]:
    return [type_ for channel in channels for type_ in channel.types]


class Loop:
    """`assigned` are the variables that the text of the loop sets.

    `should_peel` tells, from the value that a variable has on entry, whether to peel so as to give its arrays a shape.
    """

    def __init__(self, site: Site, live: Liveness, assigned: Names, should_peel: Callable[[Any], bool]) -> None:
        assert live.frame is not None
        self._site, self._live, self._should_peel, self._meeting = site, live, should_peel, Meeting(is_loop=True)
        self._changed = list[Cell]()
        self._assigned = [*filter(None, map(live.frame.cell, sorted(assigned)))]
        known: dict[Any, Form] = emitter().lessons.get(Topic.CARRIED, site, {})
        numbers = [cell for cell in self._assigned if is_number(cell.get()) and live.covers(cell)]
        self._entries = self._arrivals([*filter(None, map(state().cell, known)), *numbers])
        self._forms = {cell: self._first_form(cell, known.get(cell.key)) for cell in self._entries}
        self._channels = self._new_channels()
        self._types = _types_of(self._channels.values())
        self._initial = [value for cell, each in self._channels.items() for value in each.send(self._entries[cell])]
        self._has_widened = False
        self._steps: dict[Cell, tuple[Integer, Size]] = {}
        """The integers that each iteration adds the same amount to, as the body receives them, with that amount."""

    def _first_form(self, cell: Cell, known: Form | None) -> Form:
        entry = self._entries[cell]
        with contextlib.suppress(Mismatch):
            if known and forms.count_cases(form := _form_of(cell, [entry], self._meeting, known)) == forms.count_cases(
                known
            ):
                return form
        # If the lesson does not fit, it was learned from a variable whose own form has been corrected since.
        guess = forms.number_form(entry.value, is_natural=entry.is_natural) if is_number(entry.value) else None
        return _form_of(cell, [entry], self._meeting, guess)

    def counted(self, count: Size, body: Callable[[Size], None], unroll: Callable[[], None] | None) -> None:
        """An `scf.for`. The body must not break."""
        scope = emitter().new_scope([ir.IndexType.get(), *self._types], is_loop=True)
        scope.unroll, scope.count = unroll, linear(count)
        with emitter().inside(scope):
            first, *carried = scope.block.arguments
            counter = counter_below(count, first)
            build.op("scf.yield", self._iterate(carried, lambda: body(counter), is_counted=True))
        finals = {cell: self._in_closed_form(cell, scope, count) for cell in self._steps if not self._has_widened}
        self._leave(close_loop(scope, count, self._initial).results)
        for cell, final in finals.items():
            state().set(cell, final)

    def _in_closed_form(self, cell: Cell, body: Scope, count: Size) -> Size:
        """Have the body compute such an integer from its counter. Gives its value after the loop."""
        (received, step), start = self._steps[cell], as_index(self._entries[cell].value)
        first, stride = index_value(start), index_value(step)
        with ir.InsertionPoint.at_block_begin(body.block):
            now = build.integer("addi", first, build.integer("muli", body.block.arguments[0], stride))
        (carried := ir.BlockArgument(received.sum.terms[0][0].value)).replace_all_uses_with(now)
        with ir.InsertionPoint(end := terminator_of(body.block)):  # It stays a plain sum, which nothing reads.
            end.operands[carried.arg_number - 1] = build.integer("addi", carried, stride)
        final = start + at_least(count, 0) * step
        if self._forms[cell].is_natural:  # type: ignore[union-attr]
            emitter().know(linear(final))
        return final

    def conditional(
        self,
        test: Callable[[], Any],
        body: Callable[[Size], None],
        count: Size | None = None,
        unroll: Callable[[], None] | None = None,
    ) -> None:
        """An `scf.while`, which also ends after `count` iterations. The test must change no variable."""
        counters = [] if count is None else [ir.IndexType.get()]
        types = [*counters, *self._types]
        whole = emitter().new_scope(types, is_loop=True)
        whole.unroll = unroll
        with emitter().inside(whole), state().tentatively():
            arguments = list(whole.block.arguments)
            self._enter(arguments[len(counters) :])
            for argument in arguments:  # They are passed on.
                emitter().owned.pop(argument, None)
            with state().tentatively() as changes:
                try:
                    goes_on = test()
                except Unreachable:
                    goes_on = False
            if changes:
                hint = "use `while True` and `break`"
                raise refusal("cannot compile a loop whose condition changes a variable", hint)
            if count is not None:
                goes_on = (from_index(arguments[0], linear(count).limit) < count) & goes_on
            build.op("scf.condition", [cast(goes_on, BOOL).value, *arguments])
        scope = emitter().new_scope(types, is_loop=True)
        scope.loops, scope.unroll = (*whole.loops, scope), unroll
        with emitter().inside(scope):
            arguments = list(scope.block.arguments)
            counter = None if count is None else counter_below(count, arguments[0])
            following = self._iterate(arguments[len(counters) :], lambda: body(counter))
            build.op("scf.yield", [*([] if counter is None else [index_value(counter + 1)]), *following])
        whole.end = scope.end
        op = build.op("scf.while", [*[index_value(0)] * len(counters), *self._initial], types, 2)
        whole.block.append_to(op.regions[0])
        scope.block.append_to(op.regions[1])
        self._leave(list(op.results)[len(counters) :])

    def _arrivals(self, cells: Iterable[Cell]) -> dict[Cell, Arrival]:
        names = self._live.names_now()
        return {cell: Arrival(cell.get(), (self._site, cell.key), names) for cell in dict.fromkeys(cells)}

    def _new_channels(self) -> dict[Cell, Channel]:
        return {
            cell: channel_for(form, [self._entries[cell]], self._meeting, (self._site, cell.key))
            for cell, form in self._forms.items()
        }

    def _enter(self, values: Iterable[ir.Value]) -> None:
        source = iter(values)
        for cell in self._assigned:
            if not self._live.covers(cell):
                state().set(cell, Absent.UNBOUND)
        for cell, channel in self._channels.items():
            state().set(cell, channel.receive(source))

    def _iterate(
        self, carried: Sequence[ir.Value], body: Callable[[], None], *, is_counted: bool = False
    ) -> list[ir.Value]:
        """Translate the body, and give what it passes on."""
        nothing = Arrival(Absent.IRRELEVANT)
        with state().tentatively() as journal:
            self._enter(carried)
            received = {cell: cell.get() for cell in self._channels}
            try:
                body()
                exits = self._arrivals(filter(self._live.covers, journal))
            except Unreachable:
                exits = {}
        self._changed = list(journal)
        if self._widen(exits):
            exits = {}
        for cell, before in received.items() if is_counted and exits else ():
            if cell in exits and (step := self._step_between(before, exits[cell].value)) is not None:
                self._steps[cell] = before, step
                del exits[cell]
        sent = [value for cell, each in self._channels.items() for value in each.send(exits.get(cell, nothing))]
        review_loop(self._meeting)
        return sent

    def _step_between(self, before: Any, after: Any) -> Size | None:
        if not (isinstance(before, Integer) and isinstance(after, Integer) and before.is_weak):
            return None
        step = integer(linear(after).plus(linear(before), -1))
        is_carried = not is_known_in(self._meeting.outer, before)
        return step if is_carried and is_known_in(self._meeting.outer, step) else None

    def _widen(self, exits: dict[Cell, Arrival]) -> bool:
        """Whether the loop must carry more than it does."""
        self._entries |= self._arrivals(cell for cell in exits if cell not in self._entries)
        for cell, arrival in exits.items():
            entry, old = self._entries[cell], self._forms.get(cell, forms.Same())
            try:
                new = _form_of(cell, [entry, arrival], self._meeting, old)
            except Mismatch as mismatch:
                raise Unstable(cell, mismatch) from None
            if new != old:
                if _gains_arrays(entry, new) and self._should_peel(entry.value):
                    raise Unstable(cell)
                self._forms[cell], self._has_widened = new, True
        if self._has_widened:
            emitter().lessons.learn(Topic.CARRIED, self._site, {cell.key: form for cell, form in self._forms.items()})
        return self._has_widened

    def _leave(self, results: Iterable[ir.Value]) -> None:
        if self._has_widened:  # What follows has more to teach if it sees the right forms.
            self._channels = self._new_channels()
            results = [value for cell, each in self._channels.items() for value in each.send(self._entries[cell])]
        self._enter(results)
        for cell in self._changed:
            if not self._live.covers(cell):
                state().set(cell, Absent.UNBOUND)


def _gains_arrays(entry: Arrival, form: Form) -> bool:
    """Whether the form has arrays where the value on entry has none, or one of another dtype or rank."""
    match form:
        case forms.Cells(dtype):
            return not entry.is_present or entry.value.dtype != dtype
        case forms.Tree(_, children) if entry.is_present:
            return any(map(_gains_arrays, entry.children, children))
        case forms.Optional(inner):
            return _gains_arrays(entry, inner)
    return any(isinstance(part, forms.Cells) for part in forms.parts_of(form))
