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

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from mlir import ir

from enzyme_mlir.frontend.python.language import forms
from enzyme_mlir.frontend.python.language.channels import Channel, Meeting, channel_for, refer_if_swapped
from enzyme_mlir.frontend.python.language.forms import Arrival, Form, Mismatch, common_form
from enzyme_mlir.frontend.python.language.frames import BROKE, RESULT, RETURNED, STOPPED, Frame
from enzyme_mlir.frontend.python.language.state import Absent, Cell, Changes, state
from enzyme_mlir.frontend.python.language.syntax import Names
from enzyme_mlir.frontend.python.values.emitter import Scope, Unreachable, emitter, refusal
from enzyme_mlir.frontend.python.values.integers import Size, from_index, index_value, linear
from enzyme_mlir.frontend.python.values.lessons import Site, Topic
from enzyme_mlir.frontend.python.values.loops import close_loop, counter_below
from enzyme_mlir.frontend.python.values.scalars import BOOL, Scalar, cast, is_number
from enzyme_mlir.ir import build
from enzyme_mlir.support.errors import InputError


@dataclass(frozen=True)
class Liveness:
    """Which variables of one frame matter where the paths meet. Those of any other frame always do."""

    frame: Frame | None = None
    names: Names = frozenset()

    def is_own(self, cell: Cell) -> bool:
        return self.frame is not None and cell.container is self.frame.variables

    def covers(self, cell: Cell) -> bool:
        return not self.is_own(cell) or cell.name in self.names or cell.name in (STOPPED, BROKE, RETURNED, RESULT)


class Unstable(Exception):
    """A variable holds another kind of thing after an iteration than before it. `error` says so."""

    def __init__(self, error: InputError) -> None:
        self.error = error


def _clash(cell: Cell | None, mismatch: Mismatch, when: str) -> InputError:
    subject = "this" if cell is None else "the result" if cell.name == RESULT else f"'{cell.name}'"
    subject = "a list, dict or object" if cell and cell.name is None else subject
    hint = "give it the same type, rank and length on every path, as in total = np.zeros_like(x)"
    return refusal(f"{subject} is {mismatch.description}, depending on {when}", hint)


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
    if not isinstance(condition, Scalar):
        return if_true() if condition else if_false()
    site, live, meeting = emitter().site(), live or Liveness(), Meeting(is_loop=False)
    arms = [_run_arm(condition, outcome, arm, live, site) for outcome, arm in ((True, if_true), (False, if_false))]
    survivors = [arm for arm in arms if not arm.fails]
    if len(survivors) < 2:
        return _after_failure(condition, arms, survivors)

    cells = [*dict.fromkeys(cell for arm in arms for cell in arm.changes)]
    channels: dict[Cell | None, Channel] = {}
    for cell in [None, *filter(live.covers, cells)]:
        place = (site, cell and cell.key)
        for arm, other in zip(arms, arms[::-1], strict=True):
            if cell and arm.has_returned and _ends_with_call(cell, live, goes_on=not other.has_returned):
                arm.arrivals[cell] = Arrival(Absent.IRRELEVANT, place)
            elif cell and cell not in arm.arrivals:
                arm.arrivals[cell] = Arrival(cell.get(), place)
        arrivals = [arm.arrivals[cell] for arm in arms]
        if cell and not any(cell in arm.changes and arm.arrivals[cell].value is not Absent.IRRELEVANT for arm in arms):
            cells.remove(cell)
            continue
        try:
            channels[cell] = channel_for(common_form(arrivals, meeting.outer), arrivals, meeting, place)
        except Mismatch as mismatch:
            raise _clash(cell, mismatch, "a condition that only the run can decide") from None
    for arm in arms:
        with emitter().inside(arm.scope):
            build.op("scf.yield", [value for cell, each in channels.items() for value in each.send(arm.arrivals[cell])])
    results = _close_branch(condition, [arm.scope for arm in arms], _types_of(channels.values()))
    received = {cell: channel.receive(results) for cell, channel in channels.items()}
    for cell in cells:
        state().set(cell, received.get(cell, Absent.UNBOUND))
    return received[None]


def _run_arm(condition: Scalar, outcome: bool, run: Callable[[], Any], live: Liveness, site: Site) -> _Arm:
    arm = _Arm(emitter().new_scope())
    with emitter().inside(arm.scope), state().tentatively() as journal:
        emitter().know(*condition.implies[outcome])
        try:
            arm.arrivals[None] = Arrival(run(), (site, None))
        except Unreachable:
            arm.fails = True
            return arm
        arm.changes = {cell: cell.get() for cell in journal}
        arm.arrivals |= {cell: Arrival(cell.get(), (site, cell.key)) for cell in journal if live.covers(cell)}
        arm.has_returned = live.frame is not None and live.frame[RETURNED] is True
    return arm


def _ends_with_call(cell: Cell, live: Liveness, *, goes_on: bool) -> bool:
    """Whether nothing can see the cell once the function has returned.

    If the other arm `goes_on`, a container that is returned is sent as part of the result.
    """
    assert live.frame is not None
    if live.is_own(cell):
        return cell.name is not None and cell.name[0] != "." and not live.frame.syntax.is_captured(cell.name)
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
    """`assigned` are the variables that the text of the loop sets. `can_peel` tells if its first iteration could be."""

    def __init__(self, site: Site, live: Liveness, assigned: Names, can_peel: Callable[[], bool] = bool) -> None:
        assert live.frame is not None
        self._site, self._live, self._can_peel, self._meeting = site, live, can_peel, Meeting(is_loop=True)
        self._location, self._changed = ir.Location.current, list[Cell]()
        self._known: dict[Any, Form] = emitter().lessons.get(Topic.CARRIED, site, {})
        self._forms: dict[Cell, Form] = {}
        numbers = [cell for cell in map(live.frame.cell, sorted(assigned)) if cell and is_number(cell.get())]
        cells = [*filter(None, map(state().cell, self._known)), *filter(live.covers, numbers)]
        self._entries = {cell: self._arrival(cell) for cell in cells}
        for cell, entry in self._entries.items():
            guess = forms.number_form(entry.value, is_natural=entry.is_natural) if is_number(entry.value) else None
            try:
                self._forms[cell] = self._form([entry], self._known.get(cell.key, guess))
            except Mismatch:  # That was learned from a variable whose own form has been corrected since.
                self._forms[cell] = self._form([entry], guess)
        self._channels = self._new_channels()
        self._types = _types_of(self._channels.values())
        self._initial = [value for cell, each in self._channels.items() for value in each.send(self._entries[cell])]
        self._has_widened = False

    def counted(self, count: Size, body: Callable[[Size], None], unroll: Callable[[], None] | None) -> None:
        """An `scf.for`. The body must not break."""
        scope = emitter().new_scope([ir.IndexType.get(), *self._types], is_loop=True)
        scope.unroll = unroll
        with emitter().inside(scope):
            first, *carried = scope.block.arguments
            counter = counter_below(count, first)
            build.op("scf.yield", self._iterate(carried, lambda: body(counter)))
        self._leave(close_loop(scope, count, self._initial).results)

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
                raise refusal(
                    "cannot compile a loop whose condition changes a variable", "use `while True` and `break`"
                )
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

    def _arrival(self, cell: Cell) -> Arrival:
        return Arrival(cell.get(), (self._site, cell.key))

    def _form(self, arrivals: Sequence[Arrival], known: Form | None) -> Form:
        return common_form(arrivals, self._meeting.outer, known, is_loop=True)

    def _new_channels(self) -> dict[Cell, Channel]:
        return {
            cell: channel_for(form, [self._entries[cell]], self._meeting, (self._site, cell.key))
            for cell, form in self._forms.items()
        }

    def _enter(self, values: Iterable[ir.Value]) -> None:
        source = iter(values)
        for cell, channel in self._channels.items():
            state().set(cell, channel.receive(source))

    def _iterate(self, carried: Sequence[ir.Value], body: Callable[[], None]) -> list[ir.Value]:
        """Translate the body, and give what it passes on."""
        nothing = Arrival(Absent.IRRELEVANT, None)
        with state().tentatively() as journal:
            self._enter(carried)
            try:
                body()
                exits = {cell: self._arrival(cell) for cell in journal if self._live.covers(cell)}
            except Unreachable:
                exits = {}
        self._changed = list(journal)
        if self._widen(exits):
            exits = {}
        sent = [value for cell, each in self._channels.items() for value in each.send(exits.get(cell, nothing))]
        refer_if_swapped(self._meeting)
        return sent

    def _widen(self, exits: dict[Cell, Arrival]) -> bool:
        """Whether the loop must carry more than it does."""
        for cell, arrival in exits.items():
            if cell not in self._entries:
                self._entries[cell] = self._arrival(cell)
            entry, old = self._entries[cell], self._forms.get(cell, forms.Same())
            try:
                new = self._form([entry, arrival], old)
            except Mismatch as mismatch:
                raise Unstable(_clash(cell, mismatch, "how many times this loop has run")) from None
            if entry.value is Absent.UNBOUND and forms.has_cells(new) and self._can_peel():
                raise Unstable(refusal("this loop must run once to give its arrays a shape"))
            if new != old:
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
