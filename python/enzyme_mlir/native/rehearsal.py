"""Parses an input in a short-lived copy of this process, where MLIR may crash, loop or eat memory at no cost to us.

The copy is made with `clone`, and runs only `rehearsal.mlir`. `os.fork` would run the fork handlers of every library
in the process: JAX's warns, and OpenBLAS's can hang while another thread multiplies matrices. Without them a lock
may be held in the copy for ever. That is rare, it shows as a copy that sleeps, and we then know nothing.
"""

from __future__ import annotations

import ctypes
import mmap
import os
import resource
import signal
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from mlir import ir

from enzyme_mlir.native import memory_files
from enzyme_mlir.native.cpython import unwrap
from enzyme_mlir.native.helpers import address_of
from enzyme_mlir.native.mlir_library import CONTEXT

_STACK_BYTES = 8 << 20
_ANY_CHILD = 0x40000000  # `__WALL`. The copy sends no SIGCHLD, so only such a wait sees it.
_SECONDS_ASLEEP = 0.25

_pointer, _int = ctypes.c_void_p, ctypes.c_int
_clone = ctypes.PYFUNCTYPE(_int, _pointer, _pointer, _int, _pointer)(("clone", ctypes.PyDLL(None)))


class _Job(ctypes.Structure):
    _fields_ = (
        ("context", ctypes.c_void_p),
        ("data", ctypes.c_char_p),
        ("size", ctypes.c_size_t),
        ("complaints", ctypes.c_int),
        ("output", ctypes.c_int),
    )


class Ending(Enum):
    """How the copy of the process ended."""

    PARSED = auto()
    REFUSED = auto()
    CRASHED = auto()
    OUT_OF_TIME = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Rehearsal:
    """What came of parsing an input in the copy."""

    ending: Ending
    complaints: list[str]
    """MLIR's diagnostics and failed assertions, line by line."""
    text: bytes
    """The module in the generic form, with its locations, if that was asked for."""


def rehearse(data: bytes, context: ir.Context, *, printing: bool = False) -> Rehearsal:
    """Parse `data` in a copy of this process. The Context must have no threads, since the copy would lack them."""
    with ExitStack() as cleanup:
        complaints, output = (cleanup.enter_context(open(memory_files.create("mlir"), "rb")) for _ in range(2))
        stack = cleanup.enter_context(mmap.mmap(-1, _STACK_BYTES, mmap.MAP_PRIVATE))
        pointer = unwrap(context._CAPIPtr, CONTEXT)
        job = _Job(pointer, data, len(data), complaints.fileno(), output.fileno() if printing else -1)
        top = ctypes.addressof(ctypes.c_char.from_buffer(stack)) + _STACK_BYTES
        process = _clone(address_of("rehearsal.mlir", "rehearse"), top, 0, ctypes.byref(job))
        ending = _watch(process, len(data)) if process > 0 else Ending.UNKNOWN
        complaints.seek(0)
        output.seek(0)
        return Rehearsal(ending, complaints.read(1 << 16).decode(errors="replace").splitlines(), output.read())


def _watch(process: int, size: int) -> Ending:
    """Wait for the copy to end. However we leave, it is gone."""
    status, start = None, time.monotonic()
    try:
        _limit(process, size)
        while (status := _status(process, os.WNOHANG)) is None:
            elapsed = time.monotonic() - start
            if elapsed > _SECONDS_ASLEEP and _is_asleep(process):
                return Ending.UNKNOWN
            time.sleep(min(elapsed / 8, _SECONDS_ASLEEP))
    finally:
        if status is None:
            os.kill(process, signal.SIGKILL)
            _status(process, 0)
    return {0: Ending.PARSED, 1: Ending.REFUSED, -signal.SIGKILL: Ending.OUT_OF_TIME}.get(status, Ending.CRASHED)


def _status(process: int, options: int) -> int | None:
    ended, status = os.waitpid(process, options | _ANY_CHILD)
    return os.waitstatus_to_exitcode(status) if ended else None


def _is_asleep(process: int) -> bool:
    return Path(f"/proc/{process}/stat").read_text(errors="replace").rpartition(")")[2].split()[0] == "S"


def _limit(process: int, size: int) -> None:
    """Limit the copy's time and memory, to some hundred times what a sound input of that size needs."""
    memory = (1 << 30) + 500 * size
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * mmap.PAGESIZE
    limits = {
        resource.RLIMIT_CPU: 3 + size // 50_000,
        resource.RLIMIT_AS: in_use + memory,
        resource.RLIMIT_FSIZE: memory,
    }
    for kind, limit in limits.items():
        with suppress(OSError):  # It has ended, or the limit is lower already.
            resource.prlimit(process, kind, (limit, limit))
