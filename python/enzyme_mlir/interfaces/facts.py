"""The words in which an op tells the analyses what it does."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from mlir import ir


class Cell(NamedTuple):
    """Which element an access touches: the one at `indices`, or at what the affine map `formulas` makes of them."""

    indices: Sequence[ir.Value]
    formulas: ir.AffineMap | None = None


class Facts(Protocol):
    """Each call records one fact about the op being described. An op that holds regions describes their terminators.

    A *reference* is a value that refers to memory: a memref, a pointer, a stack. Its derivative is a shadow.
    """

    def flows(self, sources: Iterable[ir.Value], targets: Iterable[ir.Value]) -> None:
        """The derivative of every target depends on that of every source."""

    def forwards(self, sources: Iterable[ir.Value], targets: Iterable[ir.Value]) -> None:
        """Each target may be the source at the same position, as a loop's result may be its initial value."""

    def views(self, source: ir.Value, view: ir.Value, *, offset: int = 0, stride: int = 1) -> None:
        """`view` always refers to the memory of `source`: `offset` bytes further on, plus any multiple of `stride`."""

    def allocates(self, reference: ir.Value, *, scoped: bool = False) -> None:
        """The op makes new memory; if `scoped`, that lasts until the op's block ends."""

    def comes_from_anywhere(self, reference: ir.Value) -> None:
        """`reference` may refer to any memory that is shared."""

    def names_global(self, reference: ir.Value, name: str) -> None:
        """`reference` is the address of a global."""

    def leads_to_globals(self, reference: ir.Value, names: Iterable[str]) -> None:
        """The references in this memory, or in what they refer to, may be those of these globals."""

    def exposes(self, reference: ir.Value) -> None:
        """Code that we cannot see may do anything with this memory and with all that it leads to, at any time."""

    def leaks(self, values: Iterable[ir.Value], *, described: bool = False) -> None:
        """These values, or the contents of these references, go out of our sight, from where they may come back.

        The contents of a `described` reference are behind the pointer that its memory starts with.
        """

    def brings_in(self, values: Iterable[ir.Value], *, described: bool = False) -> None:
        """These values, or the contents of these references, may come from what has leaked."""

    def frees(self, reference: ir.Value) -> None:
        """Freeing this memory is all that the op does."""

    def reads(self, reference: ir.Value, into: Iterable[ir.Value] = (), cell: Cell | None = None) -> None:
        """The op reads this memory, and the values `into` come from it."""

    def writes(self, reference: ir.Value, stored: Iterable[ir.Value] = (), cell: Cell | None = None) -> None:
        """The op writes this memory, and the values `stored` go to it."""

    def copies(self, source: ir.Value, target: ir.Value) -> None:
        """The op reads one piece of memory, and writes what it holds to another."""

    def clobbers(self, reference: ir.Value) -> None:
        """The op may read and write this memory, but by the user's word touches nothing that has a derivative."""

    def clobbers_shared_memory(self) -> None:
        """The same, of any memory that the function has not allocated itself."""

    def keeps(self, reference: ir.Value) -> None:
        """From now on this memory, and all that it leads to, counts as shared."""

    def calls(self, function: str, arguments: Sequence[ir.Value], *, inactive: bool = False) -> None:
        """The op calls a function of this module, and has its results."""

    def solves(self, function: str, arguments: Sequence[ir.Value], unknowns: Iterable[int]) -> None:
        """As `calls`, but no derivative flows to the `unknowns`: positions among the arguments and then the results."""

    def is_unrepeatable(self) -> None:
        """The op does something that the outside can see, such as printing, so it must run exactly once."""

    def waits(self) -> None:
        """The op waits for other threads, which run derivatives too. So it is active, and keeps its place."""

    def exchanges(self, sent: Sequence[ir.Value], received: Sequence[ir.Value]) -> None:
        """The op communicates with processes that run derivatives too, so it is active and unrepeatable.

        Derivatives leave from the memory that is `sent`, and arrive in the memory that is `received`.
        """

    def is_opaque(self, *, foreign: bool = False) -> None:
        """The op may do anything with its operands. If `foreign`, also with the globals that other code can reach."""
