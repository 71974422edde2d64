"""Runs a command's work in a child process. MLIR is built with assertions, and some of its passes abort on valid IR."""

from __future__ import annotations

import gc
import mmap
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress

_FORWARDED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_CRASHES = (signal.SIGABRT, signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGTRAP)
_NOTE_SIZE = 4096

Announce = Callable[[str], None]
"""Sets the message to show if the process crashes from now on."""


def supervise(work: Callable[[Announce], int]) -> int:
    """The exit status of `work`; if it crashes, 1 and a message."""
    note = mmap.mmap(-1, _NOTE_SIZE)

    def announce(message: str) -> None:
        note[:] = message.encode(errors="replace")[:_NOTE_SIZE].ljust(_NOTE_SIZE, b"\0")

    announce("error: MLIR crashed")
    child = os.fork()
    if child == 0:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        gc.set_threshold(100_000)  # Most of what a compiler allocates, it keeps.
        status = work(announce)
        with suppress(OSError):  # Work whose output matters has flushed it, and reported a failure.
            sys.stdout.flush()
        os._exit(status)  # Tearing MLIR down would only take time.
    for number in _FORWARDED:
        signal.signal(number, lambda received, _: os.kill(child, received))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if -status in _CRASHES:
        message = note.read().rstrip(b"\0").decode(errors="replace")
        print(f"{message} ({signal.Signals(-status).name})", file=sys.stderr)
        return 1
    return status if status >= 0 else 128 - status
