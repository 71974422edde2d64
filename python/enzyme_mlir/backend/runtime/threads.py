"""How many threads compiled code may use."""

from __future__ import annotations

import operator

from enzyme_mlir.backend import runtime
from enzyme_mlir.native import addresses
from enzyme_mlir.support.errors import ArgumentError


def set_threads(count: int | None) -> None:
    """Let large loops and matrix products use up to `count` threads. Results repeat exactly for a given count.

    None restores the default: `$ENZYME_MLIR_THREADS`, or else the number of processors that the caller may run on.
    """
    if count is not None and operator.index(count) < 1:
        raise ArgumentError(None, f"the number of threads must be at least 1, not {count}")
    setting = 0 if count is None else min(count, 1 << 20)
    addresses.call(runtime.library().address("enzyme.set_threads"), setting)


def get_threads() -> int:
    """The most threads that a call from this thread would use."""
    return addresses.call(runtime.library().address("enzyme.threads"))
