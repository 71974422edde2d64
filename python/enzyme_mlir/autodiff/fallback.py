"""What a front end provides if it has another way to a derivative. `passes/fallback.py` says when that is taken."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from mlir import ir

from enzyme_mlir.dialect.requests import Request
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.support.errors import DifferentiationError


class Substitute(Protocol):
    """Each method builds what replaces one op of a request, and returns its results.

    The tape is a pointer. What it points to starts with the `ticket`, which says what the tape is for.
    """

    def whole(self, operands: Sequence[ir.Value]) -> list[ir.Value]: ...

    def first_half(self, operands: Sequence[ir.Value], ticket: ir.Value) -> list[ir.Value]: ...

    def second_half(self, operands: Sequence[ir.Value]) -> list[ir.Value]: ...


class Fallback(Protocol):
    """The source of substitutes for one module."""

    def serves(self, request: Request) -> bool:
        """Whether it is worth trying."""

    def is_asked_for(self, request: Request) -> bool:
        """Whether the user wants it in any case."""

    def substitute(self, request: Request, symbols: Symbols, refusal: DifferentiationError | None) -> Substitute | None:
        """None if this way fails too. The `refusal` may then gain a note."""

    def take_new_requests(self) -> list[ir.Operation]:
        """The functions with requests in them that it has made since the last call."""
