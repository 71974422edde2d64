"""The calls of the journal's run-time system. `backend/runtime/journal.c` says what each does."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.symbols import Symbols

_PREFIX = "enzyme.journal_"


def offer(symbols: Symbols) -> None:
    """Say that this module will be linked with our run-time system. No other module gets a journal."""
    marks.MAY_JOURNAL.put(symbols.module)


def is_offered(symbols: Symbols) -> bool:
    """Whether `offer` has been called for this module."""
    return marks.MAY_JOURNAL.is_on(symbols.module)


def is_journal_symbol(name: str) -> bool:
    """Whether the function of this name is in `journal.c`."""
    return name.startswith(_PREFIX)


def is_journal_call(op: ir.Operation) -> bool:
    """Whether `emit` or `ask` has built the op."""
    return op.name == "llvm.call" and is_journal_symbol(llvm.callee_of(op) or "")


def emit(symbols: Symbols, name: str, *operands: ir.Value, result: ir.Type | None = None) -> ir.Operation:
    """Call `journal_<name>`. An index is passed as an `i64`."""
    passed = [build.cast_index(each, llvm.integer()) if each.type == ir.IndexType.get() else each for each in operands]
    return llvm.call_library(symbols, _PREFIX + name, passed, [] if result is None else [result])


def ask(symbols: Symbols, name: str) -> ir.Value:
    """Call a function that gives a number of bytes, as an index."""
    return build.cast_index(emit(symbols, name, result=llvm.integer()).result, ir.IndexType.get())
