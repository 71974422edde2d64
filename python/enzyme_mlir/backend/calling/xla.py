"""Describing compiled entries to the handler in `runtime/xla/`, through which XLA calls them."""

from __future__ import annotations

import enum
import hashlib
import itertools
import weakref
from collections.abc import Iterable

import numpy as np

from enzyme_mlir.backend import runtime
from enzyme_mlir.backend.calling.executable import Executable
from enzyme_mlir.native import addresses, cpython

AGAIN = 1 << 31
"""Set this in the number of a ticket whose tape will be needed once more."""

_serials = itertools.count()


class Step(enum.IntEnum):
    PLAIN = 0
    RECORD = 1
    PULL_BACK = 2


def address_of(name: str) -> int:
    """Where a symbol of `runtime/xla/` is."""
    return runtime.unit_library("xla").address(f"enzyme.xla.{name}")


def handler() -> object:
    """The capsule to register with XLA."""
    return cpython.wrap(address_of("handle"), None, None)


def describe(executable: Executable, step: Step, *, label: str, is_pure: bool, messages: tuple[str, str]) -> int:
    """Make a `Call` known to the handler, and return its key. The `messages` are for a wrong shape and a lost tape.

    XLA never says when it is done with a call, so the code stays loaded. The key depends on `label`, since JAX may
    keep compiled code from one process to the next.
    """
    digest = hashlib.sha256(f"{next(_serials)} {label}".encode(errors="replace")).digest()
    key = int.from_bytes(digest[:7])
    texts = [_lasting(np.frombuffer(each.encode(errors="replace") + b"\0", np.uint8)) for each in messages]
    words = [key, step, is_pure, *texts]
    for signature in executable.signatures:
        values = [*signature.parameters, *signature.results]
        layout = _words(
            n for each in values for n in (each.element.size, -1 if each.shape is None else len(each.shape))
        )
        words += [executable.task_of(signature), len(signature.parameters), len(signature.results), layout]
    cpython.keep_for_ever(executable)
    addresses.call(address_of("add_call"), _words(words))
    return key


def hold(ticket: int, holder: object) -> None:
    """Keep a tape just as long as `holder` lives."""
    set_held = address_of("set_held")
    addresses.call(set_held, ticket, True)
    weakref.finalize(holder, addresses.call, set_held, ticket, False).atexit = False


def _words(numbers: Iterable[int]) -> int:
    return _lasting(np.fromiter(numbers, np.int64))


def _lasting(array: np.ndarray) -> int:
    cpython.keep_for_ever(array)
    return array.ctypes.data
