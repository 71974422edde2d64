"""The record of every read and write of an array, from which an attempt learns which short cuts were wrong.

A formula is computed where it is used, and not where Python would compute it. That is wrong if an array behind it is
written in between:

    t = a + b;  a[0] = 1;  return t             `t` must be stored
    a[1:] = 2 * a[:-1]                          so must `2 * a[:-1]`

Where paths meet, an array is copied into a buffer of its own. That is wrong if one name is written and the other is
then read:

    c = a if flag else b;  c[0] = 1;  return a      `c` must refer to `a` or `b`

A list whose length varies *keeps* a copy of each array too. That is wrong if the array is written afterwards.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from mlir import ir

from enzyme_mlir.frontend.python.values.lessons import Site

if TYPE_CHECKING:
    from enzyme_mlir.frontend.python.values.arrays import Storage
    from enzyme_mlir.frontend.python.values.emitter import Scope
    from enzyme_mlir.support.errors import InputError


@dataclass(eq=False)
class Merge:
    """For Python, the storage that has this is another one: which, depends on the path that was taken."""

    site: Site | None
    """Of the lesson that would do without the copies."""
    location: ir.Location
    meeting: object
    """The merges of one branch or loop share this, and list their paths in the same order."""
    sources: list[Storage | None] = field(default_factory=list)
    is_copy: list[bool] = field(default_factory=list)
    times: list[int] = field(default_factory=list)
    """When each path sent its source."""
    level: int = 1
    """Of that lesson."""


class _Access(NamedTuple):
    time: int
    loops: tuple[Scope, ...]
    formulas: tuple[Storage, ...] = ()
    """Those being computed, outermost first. That is also youngest first."""


class _Kept(NamedTuple):
    storage: Storage
    access: _Access
    complain: Callable[[], InputError | None]
    is_exclusive: bool


class Ledger:
    """It knows storages by their roots."""

    def __init__(self) -> None:
        self.time = 0
        self.unchecked: dict[Storage, None] = {}
        """The formulas that may raise, until something is sure to compute all their cells."""
        self._reads: defaultdict[Storage, list[_Access]] = defaultdict(list)
        self._writes: defaultdict[Storage, list[_Access]] = defaultdict(list)
        self._copies: defaultdict[Storage, list[_Access]] = defaultdict(list)
        self._rivals: list[tuple[Storage, Storage, tuple[Storage, ...]]] = []
        self._kept: list[_Kept] = []
        self._reshaped: dict[Storage, None] = {}

    def tick(self) -> int:
        self.time += 1
        return self.time

    def note_read(self, storage: Storage, loops: tuple[Scope, ...], formulas: tuple[Storage, ...]) -> None:
        self._note_shape(storage)
        access, reads = _Access(self.time, loops, formulas), self._reads[storage.root]
        if not reads or reads[-1] != access:
            reads.append(access)

    def note_write(self, storage: Storage, loops: tuple[Scope, ...], *, is_merging: bool = False) -> None:
        self._note_shape(storage)
        (self._copies if is_merging else self._writes)[storage.root].append(_Access(self.tick(), loops))
        self.tick()

    def _note_shape(self, storage: Storage) -> None:
        if storage.born and storage.root is not storage:
            self._reshaped[storage] = None

    def reshaped_and_written(self) -> set[Storage]:
        """The roots that are written while they have two shapes, so that it matters if the second is a view."""
        return {each.root for each in self._reshaped if self.last_write(each) > each.born}

    def note_rivals(self, written: Storage, read: Storage, formulas: tuple[Storage, ...]) -> None:
        """One nest writes the first and reads the second. If they are one, it may read a cell that it has written."""
        self._rivals.append((written.root, read.root, formulas))

    def note_kept(
        self,
        storage: Storage,
        loops: tuple[Scope, ...],
        complain: Callable[[], InputError | None],
        *,
        is_exclusive: bool = False,
    ) -> None:
        """It must not be written from now on; nor read, if the copy `is_exclusive`. `complain` may learn a lesson."""
        self._kept.append(_Kept(storage.root, _Access(self.tick(), loops), complain, is_exclusive))

    def complaints(self) -> list[InputError]:
        """About the arrays that were kept."""
        wrong = [kept for kept in self._kept if self._is_written_later(kept) or self._is_seen_later(kept)]
        return [*filter(None, (kept.complain() for kept in wrong))]

    def _is_written_later(self, kept: _Kept) -> bool:
        for written, writes in self._writes.items():
            born = max(written.born, kept.storage.born)
            repeats = next((loop for loop in kept.access.loops if loop.start > born), None)
            is_later = any(write.time > kept.access.time or repeats in write.loops for write in writes)
            names = [*_sent_after(written, kept.access.time), *[written] * is_later]
            if any(True for name in names for _ in _identities(name, kept.storage)):
                return True
        return False

    def _is_seen_later(self, kept: _Kept) -> bool:
        storage, (time, loops, _) = kept.storage, kept.access
        if not kept.is_exclusive:
            return False
        if not storage.born or storage.merge or any(loop.start > storage.born for loop in loops):
            return True
        is_twice = sum(other.storage is storage for other in self._kept) > 1
        has_twin = any(other.merge and any(True for _ in _identities(other, storage)) for other in self._reads)
        return is_twice or has_twin or any(read.time > time for read in self._reads.get(storage, ()))

    def last_write(self, storage: Storage) -> int:
        """The time of the latest write that may have changed it."""
        return max((write.time for write in self._writes_to(storage.root)), default=0)

    def is_written(self, storage: Storage, start: int, end: int) -> bool:
        """Whether a write between these times may have changed it."""
        return any(start < write.time < end for write in self._writes_to(storage.root))

    def stale_formulas(self) -> Iterator[Storage]:
        """Those that would have read other values than Python did, or would not have raised."""
        yield from (each for each in self.unchecked if each.formula)
        for written, loaded, formulas in self._rivals:
            if _are_all_formulas(formulas) and _may_share_memory(written, loaded):
                yield min(formulas, key=lambda formula: len(formula.shape))
        for storage, reads in self._reads.items():
            writes = sorted(write.time for write in self._writes_to(storage))
            for read in reads if writes else ():
                if read.formulas and _are_all_formulas(read.formulas) and (stale := _made_stale(read, writes)):
                    yield stale

    def wrong_copies(self, arguments: Sequence[Storage]) -> Iterator[Merge]:
        """`arguments` are read by the caller afterwards."""
        observed = [*self._reads, *(each.root for each in arguments if each.root not in self._reads)]
        merged = [each for each in observed if each.merge]
        for written, writes in self._writes.items():
            for other in observed if written.merge else merged:
                copies = [merge for merge in _identities(written, other) if merge]
                later = (write for write in writes if write.time > max(written.born, other.born))
                if copies and any(other in arguments or self._is_read_after(other, write) for write in later):
                    yield copies[0]

    def _writes_to(self, storage: Storage) -> list[_Access]:
        groups = (*self._writes.items(), *self._copies.items())
        return [write for other, writes in groups if _may_share_memory(other, storage) for write in writes]

    def _is_read_after(self, storage: Storage, write: _Access) -> bool:
        repeats = next((loop for loop in write.loops if loop.start > storage.born), None)
        return any(read.time > write.time or repeats in read.loops for read in self._reads[storage])


def _are_all_formulas(storages: Sequence[Storage]) -> bool:
    """If one has been found to need memory, the next attempt will read at other times."""
    return all(storage.formula for storage in storages)


def _sent_after(storage: Storage, time: int) -> Iterator[Storage]:
    """Those that become this one, on a way that passes a merge after this time."""
    pending = [(storage, False)]
    for each, is_late in pending:
        if is_late:
            yield each
        for source, sent in (
            zip(each.merge.sources, each.merge.times or [each.born], strict=False) if each.merge else ()
        ):
            if source and (step := (source.root, is_late or sent > time)) not in pending:
                pending.append(step)


def _made_stale(read: _Access, writes: list[int]) -> Storage | None:
    """The youngest formula that is older than a write which comes before this read, in some iteration."""
    born = read.formulas[-1].born
    loop = next((loop for loop in read.loops if loop.start > born), None)
    first = next((time for time in writes if born < time <= (loop.end if loop else read.time)), None)
    if first is None:
        return None
    return next(formula for formula in read.formulas if formula.born < min(first, loop.start if loop else first))


def may_be_one(one: Storage, other: Storage) -> bool:
    """Whether Python may have one array for both, as far as the paths that have been translated show."""
    return any(True for _ in _identities(one, other))


def _may_share_memory(one: Storage, other: Storage) -> bool:
    return one is other or (bool(one.merge or other.merge) and None in _identities(one, other))


def _identities(one: Storage, other: Storage) -> Iterator[Merge | None]:
    """For each way in which Python could have one array for both: a merge on the way that copies, if there is any."""
    pending: list[tuple[Storage, Storage, Merge | None]] = [(one, other, None)]
    seen: set[tuple[Storage, Storage, bool]] = set()
    while pending:
        first, second, copied = pending.pop()
        older, younger = sorted((first.root, second.root), key=lambda storage: storage.born)
        if (state := (older, younger, copied is None)) in seen:
            continue
        seen.add(state)
        if older is younger:
            yield copied
        elif merge := younger.merge:
            twin = older.merge if older.merge and older.merge.meeting is merge.meeting else None
            for path, source in enumerate(merge.sources):
                counterpart = twin.sources[path] if twin else older
                copying = next((each for each in (merge, twin) if each and each.is_copy[path]), None)
                if source and counterpart:
                    pending.append((source, counterpart, copied or copying))
