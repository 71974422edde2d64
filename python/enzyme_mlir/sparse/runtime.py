"""Calls of `backend/runtime/sparse/`, where each function has its comment."""

from __future__ import annotations

from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.ir.symbols import Symbols

PREFIX = "enzyme.sparse."
"""Starts the symbol of each function."""
LU_PREFIX = "enzyme.sparse_lu."
"""The same for `lu.c`, which solves for implicit functions."""
START_BATCH = "start_batch"
"""The first call of a traced function, by which the back end knows one. It takes the width of its narrowest floats."""

UNITS = {PREFIX: "sparse", LU_PREFIX: "lu"}
"""The C file for each prefix. Both have a function `begin`."""


def call(symbols: Symbols, name: str, operands: Sequence[ir.Value] = ()) -> None:
    """Build a call of a function with no result."""
    symbols.call(PREFIX + name, operands)


def ask(symbols: Symbols, name: str, operands: Sequence[ir.Value] = (), result: ir.Type | None = None) -> ir.Value:
    """Build a call of one whose result has this type, or else is an `index`."""
    return symbols.call(PREFIX + name, operands, [ir.IndexType.get() if result is None else result])[0]
