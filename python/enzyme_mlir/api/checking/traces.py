"""Runs a probed program, and lays what it reports side by side: each number, its tangent, adjoint and slopes.

A run may report more than memory holds. It is then looked at through a window, and run again for the next one.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from enzyme_mlir.api.checking.comparison import Trial
from enzyme_mlir.api.checking.probing import Probes, Role, Watched
from enzyme_mlir.api.checking.slopes import Slopes
from enzyme_mlir.api.checking.subject import Subject, slopes_of
from enzyme_mlir.api.compiled import Compiled
from enzyme_mlir.api.instance import Instance
from enzyme_mlir.api.source import Source
from enzyme_mlir.backend import runtime
from enzyme_mlir.native import addresses, codegen
from enzyme_mlir.native.loader import Library
from enzyme_mlir.support.errors import SourcePosition

WINDOW = 1 << 19
MOST_WINDOWS = 64

_RECORD = np.dtype(
    [("site", "i8"), ("path", "i8"), ("calls", "u8"), ("value", "f8"), ("derivative", "f8"), ("is_active", "i8")]
)


_STATE_WORDS, _NEXT_TICKET = 7, 3
"""The size of `state` in `recorder.c`, and the position of one of its fields."""


@functools.cache
def _recorder_code() -> bytes:
    return codegen.compile_ir(runtime.sources(["recorder"]))


class Tracer:
    """Repeats a trial on a probed copy of the program."""

    def __init__(self, instance: Instance, subject: Subject, trial: Trial) -> None:
        self.trial, source, recipe, out = trial, instance.source, subject.recipe, subject.interface.out
        self._recorder = Library(_recorder_code())
        self._state = self._recorder.address("enzyme.trace.state")
        with source.working_copy() as module:
            self.probes = Probes(module, recipe.function, out)
            # The plain back end keeps the order of the reports, and is quick to compile.
            settings = replace(source.choices.settings, tuned=False, threads=False)
            probed = Source.of_module(module, replace(source.choices, settings=settings))
        probed.libraries.append(self._recorder.find)
        recipe = replace(recipe, function=self.probes.entry, out=out, max_tape=None)
        self.subject = Subject(
            functools.cache(functools.partial(Compiled, replace(instance, source=probed))),
            recipe,
            subject.wrt,
            subject.point,
        )
        self.length = 0
        self.record(self.subject.value, 0)
        self.length = addresses.read_word(self._state, _NEXT_TICKET)

    def record(self, run: Callable[[], object], first: int) -> np.ndarray:
        """Call `run`, and return the records of the window that starts at ticket `first`."""
        room = min(WINDOW, self.length - first)
        records = np.zeros(room + 1, _RECORD)
        addresses.write_words(self._state, [records.ctypes.data, first, room] + [0] * (_STATE_WORDS - 3))
        run()
        return records[:room]

    @property
    def _starts(self) -> range:
        """Windows overlap, so that an op which one of them cuts is whole in the next."""
        return range(0, max(min(1, self.length), self.length - WINDOW // 4), WINDOW - WINDOW // 4)

    @property
    def is_too_long(self) -> bool:
        return len(self._starts) > MOST_WINDOWS

    def windows(self, *, backwards: bool = False) -> Iterator[Window]:
        return (Window(self, first) for first in self._starts[:: -1 if backwards else 1][:MOST_WINDOWS])


class Window:
    """Arrays with an entry per reported number. An *event* is one run of one op, and a stretch of those entries."""

    def __init__(self, tracer: Tracer, first: int) -> None:
        self._tracer, self._first, self._trial = tracer, first, tracer.trial
        self._records = tracer.record(tracer.subject.value, first)
        self.sites, self.values = self._records["site"], self._records["value"]
        self.ops = np.array([site.op for site in tracer.probes.sites])[self.sites]
        self.roles = np.array([site.role for site in tracer.probes.sites])[self.sites]
        is_start = np.r_[True, (self.ops[1:] != self.ops[:-1]) | (self.sites[1:] < self.sites[:-1])]
        self._starts, self.events = np.flatnonzero(is_start), np.cumsum(is_start) - 1
        self.is_operand = self.roles <= Role.IGNORED
        self.is_result = (self.roles == Role.RESULT) | (self.roles == Role.OUTPUT)
        self.is_whole = np.ones(len(self._starts), bool)
        """Per event."""
        self.is_whole[0] &= first == 0
        self.is_whole[-1] &= first + len(self.sites) == tracer.length

    @functools.cached_property
    def _forward(self) -> np.ndarray:
        return self._derivatives(self._trial.forward, lambda: self._tracer.subject.forward(self._trial.direction))

    @functools.cached_property
    def _reverse(self) -> np.ndarray:
        return self._derivatives(self._trial.reverse, lambda: self._tracer.subject.reverse(self._trial.weights))

    def _derivatives(self, outcome: float | None, run: Callable[[], object]) -> np.ndarray:
        return np.zeros_like(self._records) if outcome is None else self._tracer.record(run, self._first)

    @property
    def tangents(self) -> np.ndarray:
        return self._forward["derivative"]

    @property
    def adjoints(self) -> np.ndarray:
        return self._reverse["derivative"]

    @property
    def has_tangent(self) -> np.ndarray:
        return (self._forward["is_active"] != 0) | (self.roles == Role.OUTPUT)

    @property
    def may_matter(self) -> np.ndarray:
        """For each entry, false only if reverse mode shows that the outputs do not depend on it."""
        return (self._reverse["is_active"] == 0) | (self.adjoints != 0)

    def after(self, step: float) -> np.ndarray:
        """The values after a step along the trial's direction; NaN from where that run goes another way."""
        moved = self._tracer.record(lambda: self._tracer.subject.value(self._trial.direction, step), self._first)
        return np.where(moved["path"] == self._records["path"], moved["value"], np.nan)

    @property
    def sizes(self) -> np.ndarray:
        """The largest number of each entry's event, which bounds its rounding."""
        return self.per_event(np.maximum, np.nan_to_num(np.abs(self.values), posinf=0))[self.events]

    @functools.cached_property
    def slopes(self) -> Slopes:
        return slopes_of(self.after, self.values, self.sizes, self._trial.precision)

    def per_event(self, combine: np.ufunc, entries: np.ndarray) -> np.ndarray:
        return combine.reduceat(entries, self._starts)

    def any(self, entries: np.ndarray) -> np.ndarray:
        return self.per_event(np.logical_or, entries)

    def entries(self, event: int, among: np.ndarray) -> np.ndarray:
        return np.flatnonzero(among & (self.events == event))

    def op(self, event: int) -> Watched:
        return self._tracer.probes.ops[self.ops[self._starts[event]]]

    def marks(self, is_marked: Callable[[Watched], bool]) -> np.ndarray:
        """For each event, whether its op is marked."""
        return np.array([*map(is_marked, self._tracer.probes.ops)])[self.ops[self._starts]]

    def callers(self, event: int) -> list[SourcePosition | None]:
        packed, calls = int(self._records["calls"][self._starts[event]]), self._tracer.probes.calls
        numbers = [packed >> shift & 0xFFFF for shift in range(0, 64, 16)]
        return [calls[number - 1] for number in numbers if 0 < number <= len(calls) < 0xFFFF]

    def ordinal(self, event: int) -> int | None:
        """Which run of its op this is, from 1, if the window starts with the program."""
        ops = self.ops[self._starts[: event + 1]]
        return int((ops == ops[-1]).sum()) if self._first == 0 else None
