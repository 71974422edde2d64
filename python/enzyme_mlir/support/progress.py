"""Telling a user at a terminal that a long compile is still going, and what it is doing.

    enzyme-mlir: 3 s into compiling model.cpp: differentiating
    enzyme-mlir: 8 s into compiling model.cpp: generating machine code

These are whole lines, which other compilers of a parallel build and our own warnings cannot garble. LLVM keeps the
interpreter's lock, so the thread that watches the clock is silent meanwhile. A stage therefore reports as it begins.
"""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

QUIET_SECONDS = 3.0
"""A shorter compile shows nothing."""
_REMINDER_SECONDS = 10.0


class _Progress:
    def __init__(self, subject: str) -> None:
        self._subject, self._stage, self._start = subject, "parsing", time.monotonic()
        self._due = self._start + QUIET_SECONDS
        self.has_ended = threading.Event()

    def begin(self, stage: str) -> None:
        is_new, self._stage = stage != self._stage, stage
        if is_new and time.monotonic() - self._start >= QUIET_SECONDS:
            self._report()

    def watch(self) -> None:
        while not self.has_ended.wait(self._due - time.monotonic()):
            if time.monotonic() >= self._due:
                self._report()

    def _report(self) -> None:
        now = time.monotonic()
        self._due = now + _REMINDER_SECONDS
        with suppress(OSError, ValueError):  # The terminal has gone.
            sys.stderr.write(f"enzyme-mlir: {now - self._start:.0f} s into compiling {self._subject}: {self._stage}\n")
            sys.stderr.flush()


_current: ContextVar[_Progress | None] = ContextVar("progress", default=None)


@contextmanager
def of(subject: str) -> Iterator[None]:
    """Show the progress of the compile that runs inside."""
    if _current.get() is not None or not _is_wanted():
        yield
        return
    progress = _Progress(subject)
    watcher = threading.Thread(target=progress.watch, name="enzyme-mlir progress", daemon=True)
    with suppress(RuntimeError):  # Without a thread, the stages still report.
        watcher.start()
    token = _current.set(progress)
    try:
        yield
    finally:
        _current.reset(token)
        progress.has_ended.set()
        if watcher.is_alive():
            watcher.join()


def begin(stage: str) -> None:
    """Say what the compile does from now on, such as "differentiating"."""
    if (progress := _current.get()) is not None:
        progress.begin(stage)


def _is_wanted() -> bool:
    try:
        return os.environ.get("ENZYME_MLIR_PROGRESS") != "0" and sys.stderr.isatty()
    except (AttributeError, ValueError):  # It may be None, closed, or only something with a `write`.
        return False
