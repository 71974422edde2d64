"""How a value of one form gets from the ends of several paths to where they meet.

A number is a result of the `scf` op. An array travels in one of four ways:

    Copied      Each path computes it into one buffer, made beforehand. Loads and stores stay plain, so this is first
                choice.
    Handed      Its shape varies. Each path makes a buffer, and the receiver frees it.
    Referred    Each path gives the memref itself. This is for swaps, and for where the ledger finds a copy wrong.
    Shared      The same for a view, or for a buffer that may be new. Who frees it is settled as it runs.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from mlir import ir

from enzyme_mlir.frontend.python.language import forms
from enzyme_mlir.frontend.python.language.forms import Arrival, Form
from enzyme_mlir.frontend.python.language.lists import as_learned
from enzyme_mlir.frontend.python.language.state import Absent, Maybe, OneOf, state
from enzyme_mlir.frontend.python.values.arrays import Array, Storage, allocate, buffer_type
from enzyme_mlir.frontend.python.values.assignment import copy_cells
from enzyme_mlir.frontend.python.values.columns import Room, empty_buffer
from enzyme_mlir.frontend.python.values.emitter import Scope, emitter
from enzyme_mlir.frontend.python.values.integers import (
    CHECKED_LIMIT,
    TOO_LARGE,
    WORD_LIMIT,
    as_index,
    ensure,
    from_index,
    index_value,
    linear,
)
from enzyme_mlir.frontend.python.values.ledger import Merge
from enzyme_mlir.frontend.python.values.lessons import Topic
from enzyme_mlir.frontend.python.values.orders import may_be_permuted
from enzyme_mlir.frontend.python.values.scalars import BOOL, Scalar, cast, type_of
from enzyme_mlir.frontend.python.values.strides import as_strided, strided_type
from enzyme_mlir.ir import build
from enzyme_mlir.support.errors import InputError

_SMALL_STEP = 2**16
"""A carried integer may grow by this much unchecked. It would take 2**46 iterations to overflow."""
_REFERRED, _SHARED = 1, 2
"""The lessons `BY_REFERENCE`."""


def two_names(where: ir.Location) -> InputError:
    message = "an array here may still have another name, and one of the two is written while the other is in use"
    return InputError(where, message, hint="give it a copy of its own first: x = x.copy()")


@dataclass(eq=False)
class Meeting:
    """One branch or loop. Make it, and its channels, in the block that will hold the op."""

    is_loop: bool
    outer: Scope = field(default_factory=lambda: emitter().scope)
    arrays: list[_ForArray] = field(default_factory=list)


class Channel:
    types: Sequence[ir.Type] = ()

    def send(self, arrival: Arrival) -> list[ir.Value]:
        """At the end of a path."""
        return []

    def receive(self, values: Iterator[ir.Value]) -> Any:
        raise NotImplementedError


def channel_for(form: Form, arrivals: Sequence[Arrival], meeting: Meeting, site: Hashable) -> Channel:
    present = [each for each in arrivals if each.is_present]
    match form:
        case forms.Same():
            return _Constant(present[0].value if present else Absent.IRRELEVANT)
        case forms.Literal(constant):
            return _Constant(constant.value)
        case forms.Number():
            return _ForNumber(form)
        case forms.Optional(inner):
            return _ForOptional(channel_for(inner, arrivals, meeting, site))
        case forms.Tree():
            return _ForTree(form, present, meeting, site)
        case forms.Choice():
            return _ForChoice(form, arrivals, meeting, site)
        case forms.Moved():
            return _ForRoom(form)
    shape = [None if varies else present[0].value.shape[axis] for axis, varies in enumerate(form.varies)]
    kinds = (_Handed if any(form.varies) else _Copied, _Referred, _Shared)
    return kinds[emitter().lessons.get(Topic.BY_REFERENCE, site, 0)](form, shape, meeting, site)


class _Constant(Channel):
    def __init__(self, value: Any) -> None:
        self._value = value

    def receive(self, values: Iterator[ir.Value]) -> Any:
        return self._value


class _ForNumber(Channel):
    def __init__(self, form: forms.Number) -> None:
        self._form, self.types = form, [ir.IndexType.get() if form.is_sum else type_of(form.dtype)]

    def send(self, arrival: Arrival) -> list[ir.Value]:
        number = arrival.value if arrival.is_present else False
        if not self._form.is_sum:
            return [cast(number, self._form.dtype).value]
        number = as_index(number)
        if self._form.is_weak and linear(number).limit > CHECKED_LIMIT + _SMALL_STEP:
            ensure(number <= CHECKED_LIMIT, OverflowError, TOO_LARGE)
            ensure(number >= -CHECKED_LIMIT, OverflowError, TOO_LARGE)
        return [index_value(number)]

    def receive(self, values: Iterator[ir.Value]) -> Any:
        form = self._form
        if not form.is_sum:
            return Scalar(next(values), form.dtype, is_weak=form.is_weak)
        limit = CHECKED_LIMIT if form.is_weak else WORD_LIMIT
        return from_index(next(values), limit, is_natural=form.is_natural).with_weakness(form.is_weak)


class _ForOptional(Channel):
    def __init__(self, inner: Channel) -> None:
        self._inner, self.types = inner, [type_of(BOOL), *inner.types]

    def send(self, arrival: Arrival) -> list[ir.Value]:
        return [cast(arrival.is_bound, BOOL).value, *self._inner.send(arrival)]

    def receive(self, values: Iterator[ir.Value]) -> Any:
        is_bound, value = Scalar(next(values), BOOL), self._inner.receive(values)
        return Absent.UNBOUND if isinstance(value, Absent) else Maybe(is_bound, value)


class _ForChoice(Channel):
    def __init__(self, form: forms.Choice, arrivals: Sequence[Arrival], meeting: Meeting, site: Hashable) -> None:
        self._cases = {
            kind: channel_for(case, [each.case(kind)[1] for each in arrivals], meeting, (site, number))
            for number, (kind, case) in enumerate(form.cases)
        }
        self.types = [type_ for case in self._cases.values() for type_ in (type_of(BOOL), *case.types)]

    def send(self, arrival: Arrival) -> list[ir.Value]:
        sent = []
        for kind, channel in self._cases.items():
            flag, case = arrival.case(kind)
            sent += [cast(flag, BOOL).value, *channel.send(case)]
        return sent

    def receive(self, values: Iterator[ir.Value]) -> Any:
        return OneOf([(Scalar(next(values), BOOL), case.receive(values)) for case in self._cases.values()])


class _ForRoom(Channel):
    def __init__(self, form: forms.Moved) -> None:
        self._form, self.types = form, [buffer_type([None] * form.rank, form.dtype)]

    def send(self, arrival: Arrival) -> list[ir.Value]:
        buffer = arrival.value.buffer if arrival.is_present else empty_buffer(self._form.rank, self._form.dtype)
        emitter().owned.pop(buffer, None)
        return [buffer]

    def receive(self, values: Iterator[ir.Value]) -> Any:
        emitter().owned[buffer := next(values)] = None
        return Room(buffer, self._form.dtype)


class _ForTree(Channel):
    """The receiver gets a new container. If the one that was sent has other names, neither may change any more."""

    def __init__(self, form: forms.Tree, present: Sequence[Arrival], meeting: Meeting, site: Hashable) -> None:
        self._form, self._site = form, site
        self._children = [
            channel_for(child, [each.children[number] for each in present], meeting, (site, number))
            for number, child in enumerate(form.children)
        ]
        self.types = [type_ for child in self._children for type_ in child.types]

    def send(self, arrival: Arrival) -> list[ir.Value]:
        if arrival.container and arrival.has_other_names:
            state().freeze(arrival.container, _HAS_TWIN)
        parts = arrival.children if arrival.is_present else [arrival] * len(self._children)
        return [value for child, part in zip(self._children, parts, strict=True) for value in child.send(part)]

    def receive(self, values: Iterator[ir.Value]) -> Any:
        children = [child.receive(values) for child in self._children]
        with emitter().at(self._site):
            made = as_learned(self._form.node.build(children))
            if not isinstance(made, tuple):
                state().container(made).frozen = _HAS_TWIN if self._form.has_twin else None
        return made


_HAS_TWIN = "a list, dict or object that, depending on the path taken, may also have another name"


class _ForArray(Channel):
    """`shape` has None where an extent varies."""

    def __init__(self, form: forms.Cells, shape: list[Any], meeting: Meeting, site: Hashable) -> None:
        self._dtype, self._shape, self._meeting, self.site = form.dtype, shape, meeting, site
        self.merge = Merge(site, ir.Location.current, meeting)
        self.sent_whole = True
        self.overwrites = False
        """Whether the last path that was sent has put other values in a buffer that was received."""
        self._is_permuted = emitter().lessons.get(Topic.PERMUTED, site, False)
        meeting.arrays.append(self)

    def _note(self, arrival: Arrival, *, is_copy: bool) -> None:
        self.merge.sources.append(arrival.value.storage if arrival.is_present else None)
        self.merge.is_copy.append(is_copy)
        self.merge.times.append(emitter().ledger.tick())
        self.sent_whole &= arrival.is_present and arrival.value.is_whole
        if arrival.is_present and may_be_permuted(arrival.value) and not self._is_permuted:
            self._is_permuted = True
            if self._meeting.is_loop and len(self.merge.sources) > 1:
                emitter().lessons.learn(Topic.PERMUTED, self.site)

    def _in_order(self, array: Array) -> Array:
        if self._is_permuted:
            emitter().permuted[array.storage] = True
        return array

    def _as_sent(self, buffer: ir.Value) -> ir.Value:
        return buffer if buffer.type == self.types[0] else build.value("memref.cast", [buffer], self.types[0])

    def _received(self, buffer: ir.Value) -> Array:
        shape = [
            from_index(build.size(buffer, axis), is_natural=True) if size is None else size
            for axis, size in enumerate(self._shape)
        ]
        storage = Storage(shape, self._dtype, buffer)
        storage.merge = self.merge
        return self._in_order(Array(storage))


class _Copied(_ForArray):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._array = allocate(self._shape, self._dtype)

    def send(self, arrival: Arrival) -> list[ir.Value]:
        self._note(arrival, is_copy=True)
        if arrival.is_present and not (arrival.value.is_whole and arrival.value.storage is self._array.storage):
            self.overwrites = self._array.storage.merge is not None
            copy_cells(self._array, arrival.values)
            emitter().ledger.note_write(self._array.storage, emitter().scope.loops, is_merging=True)
        return []

    def receive(self, values: Iterator[ir.Value]) -> Any:
        storage = self._array.storage
        if storage.merge is None:  # For Python, it is a new name from here on.
            storage.merge, storage.born = self.merge, emitter().ledger.tick()
        return self._in_order(self._array)


class _Handed(_ForArray):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.types = [buffer_type(self._shape, self._dtype)]

    def send(self, arrival: Arrival) -> list[ir.Value]:
        self._note(arrival, is_copy=True)
        empty = [0 if size is None else size for size in self._shape]
        made = allocate(arrival.value.shape if arrival.is_present else empty, self._dtype)
        if arrival.is_present:
            copy_cells(made, arrival.values)
        del emitter().owned[made.storage.buffer()]
        return [self._as_sent(made.storage.buffer())]

    def receive(self, values: Iterator[ir.Value]) -> Any:
        emitter().owned[buffer := next(values)] = None
        return self._received(buffer)


class _Referred(_ForArray):
    """What will not outlast its path, or is only part of a buffer, is copied to a spare buffer after all."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.types, self.merge.level = [buffer_type(self._shape, self._dtype)], _SHARED
        self._spare = allocate([0 if size is None else size for size in self._shape], self._dtype)
        self._homes: list[Scope] = []
        self._latest: Storage | None = None

    def send(self, arrival: Arrival) -> list[ir.Value]:
        array, outer = arrival.value, self._meeting.outer
        is_whole = arrival.is_present and array.is_whole and array.dtype == self._dtype
        if is_whole and array.storage.root.scope.depth <= outer.depth:
            self._note(arrival, is_copy=False)
            self._homes.append(array.storage.root.scope)
            return [self._as_sent(array.storage.buffer())]
        self._note(arrival, is_copy=True)
        self._homes.append(outer)
        if arrival.is_present and any(size is None for size in self._shape):
            emitter().lessons.learn(Topic.BY_REFERENCE, self.site, _SHARED)
        elif arrival.is_present:
            copy_cells(self._spare, arrival.values.stored())
            if self._latest:
                self.overwrites = True
                emitter().ledger.note_write(self._latest, emitter().scope.loops, is_merging=True)
        return [self._as_sent(self._spare.storage.buffer())]

    def receive(self, values: Iterator[ir.Value]) -> Any:
        array = self._received(next(values))
        homes = [self._meeting.outer] if self._meeting.is_loop else self._homes
        self._latest, array.storage.scope = array.storage, max(homes, key=lambda scope: scope.depth)
        return array


class _Shared(_ForArray):
    """A memref with strides, and the flag with which `lifetimes` passes on the duty to free it."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.types, self.merge.site = [strided_type(len(self._shape), self._dtype), type_of(BOOL)], None

    def send(self, arrival: Arrival) -> list[ir.Value]:
        view = as_strided(arrival.value) if arrival.is_present and arrival.value.dtype == self._dtype else None
        self._note(arrival, is_copy=view is None)
        if view is None:
            made = allocate(arrival.value.shape if arrival.is_present else [0] * len(self._shape), self._dtype)
            if arrival.is_present:
                copy_cells(made, arrival.values)
            view = as_strided(made)
        return [view, cast(False, BOOL).value]

    def receive(self, values: Iterator[ir.Value]) -> Any:
        view, _ = next(values), next(values)
        emitter().owned[view] = None
        array = self._received(view)
        return array.view(array.shape, lambda *index: index)


def review_loop(meeting: Meeting) -> None:
    """When the body has sent its arrays: learn where a reference is better than a copy, and where it is wrong."""
    lessons, merges = emitter().lessons, {channel.merge: channel for channel in meeting.arrays}
    givers = {merge: merge.sources[-1] and merge.sources[-1].merge for merge in merges}
    swapped = {merge for merge, giver in givers.items() if giver in merges and giver is not merge}
    if swapped == {givers[merge] for merge in swapped} and all(merges[merge].sent_whole for merge in swapped):
        for merge in swapped:
            lessons.learn_at_least(Topic.BY_REFERENCE, merges[merge].site, _REFERRED)
    for merge, channel in merges.items():
        for other in () if merge.is_copy[-1] else _reached(merge.sources[-1], meeting):
            if other is not merge and merges[other].overwrites:
                for each in (channel, merges[other]):
                    lessons.learn(Topic.BY_REFERENCE, each.site, _SHARED)


def _reached(storage: Storage | None, meeting: Meeting) -> set[Merge]:
    """The merges of a loop whose memory this may be."""
    pending, seen = [storage], set[Merge]()
    for each in pending:
        if each and (merge := each.root.merge) and merge not in seen:
            seen.add(merge)
            if merge.meeting is not meeting:
                pending += [source for source, is_copy in zip(merge.sources, merge.is_copy, strict=True) if not is_copy]
    return {merge for merge in seen if merge.meeting is meeting}
