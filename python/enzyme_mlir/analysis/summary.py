"""What a caller needs to know of a function.

A summary speaks of *ports*, numbered from 0: the arguments, the results, the globals, the world outside, and the memory
reachable from them. At a call, each port is bound to a node of the caller. Summaries are plain data, so that a fixed
point over recursive functions can compare them.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from enzyme_mlir.analysis.nodes import Escape, Origin


class Offsets(NamedTuple):
    """Where in its port each of a summary's arguments, results and pointees points."""

    arguments: tuple[int, ...] = ()
    results: tuple[int, ...] = ()
    pointees: tuple[int, ...] = ()


@dataclass(frozen=True)
class Summary:
    """A function's graph, in terms of its ports. The default does nothing, which is where a recursion starts from."""

    ports: int = 2
    world: int = 0
    peers: int = 1
    """The other processes that run the same derivative."""
    arguments: tuple[int, ...] = ()
    results: tuple[int, ...] = ()
    globals: tuple[tuple[str, int], ...] = ()
    pointees: tuple[tuple[int, Hashable, int], ...] = ()
    offsets: Offsets = Offsets()  # noqa: RUF009 (it is a tuple)
    strides: tuple[tuple[int, int], ...] = ()
    """The ports in which offsets matter, and for each the `stride` of its class."""
    origins: tuple[tuple[int, Origin], ...] = ()
    """Memory that the function makes, or gets from nobody knows where."""
    escapes: tuple[tuple[int, Escape], ...] = ()
    flows: tuple[tuple[int, int], ...] = ()
    reads: tuple[int, ...] = ()
    writes: tuple[int, ...] = ()
    frees: tuple[int, ...] = ()
    clobbers: tuple[int, ...] = ()
    unrepeatable: bool = False
    opaque: bool = False
    foreign: bool = False

    def hidden_by(self, unknowns: Iterable[int]) -> set[int]:
        """The ports to which a solver passes no derivative: its unknowns, and what it hands to code that we cannot see.

        `unknowns` are positions among the arguments and then the results.
        """
        given = dict(enumerate((*self.arguments, *self.results)))
        return {self.world, *(port for port, _ in self.escapes), *(given[each] for each in unknowns if each in given)}
