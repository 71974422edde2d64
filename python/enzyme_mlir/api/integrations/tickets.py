"""Where tapes wait for JAX's backward pass. That can carry only arrays, so it carries the tape's number, its *ticket*.

Outside `jit` the ticket is an object, and the tape goes when the object does. Under `jit`, JAX never says that it is
done with a ticket, and may use it twice or never. So such tapes are kept within a limit, and the oldest go first. A
pure function can be run again for a tape that has gone, so its tape is dropped as soon as it has been used.
"""

from __future__ import annotations

import itertools
import threading
import weakref

import numpy as np

from enzyme_mlir.api.integrations.function import Run

_WAITING_BYTES = {True: 128 << 20, False: 1 << 30}
"""By whether the function is pure."""
_USED_BYTES = 32 << 20
_OVERHEAD = 4096


class _Queue:
    def __init__(self, limit: int) -> None:
        self._limit, self._bytes, self._runs = limit, 0, dict[int, Run]()

    def add(self, ticket: int, run: Run) -> None:
        """However large it is, a run stays until the next one comes."""
        self._bytes += _size(run)
        while self._runs and self._bytes > self._limit:
            self.take(next(iter(self._runs)))
        self._runs[ticket] = run

    def take(self, ticket: int) -> Run | None:
        run = self._runs.pop(ticket, None)
        self._bytes -= _size(run) if run else 0
        return run


def _size(run: Run) -> int:
    return _OVERHEAD + run.tape_bytes + sum(each.nbytes for each in run.arguments)


class Tickets:
    def __init__(self, *, is_pure: bool) -> None:
        self._is_pure, self._numbers, self._lock = is_pure, itertools.count(), threading.Lock()
        self._waiting, self._used = _Queue(_WAITING_BYTES[is_pure]), _Queue(_USED_BYTES)
        self._held: dict[int, Run] = {}

    def issue(self, run: Run) -> np.ndarray:
        with self._lock:
            ticket = next(self._numbers) % 2**32
            self._waiting.add(ticket, run)
        return np.asarray(ticket, np.uint32)

    def hold(self, ticket: int, holder: object) -> None:
        """Keep the run just as long as `holder` lives."""
        with self._lock:
            if run := self._waiting.take(ticket):
                self._held[ticket] = run
                weakref.finalize(holder, self._held.pop, ticket)

    def redeem(self, ticket: int) -> Run | None:
        with self._lock:
            run = self._waiting.take(ticket) or self._used.take(ticket)
            if run and not self._is_pure:
                self._used.add(ticket, run)
            return run or self._held.get(ticket)
