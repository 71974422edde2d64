"""Which globals can be reached by code that we cannot see."""

from __future__ import annotations

from collections.abc import Iterable

from mlir import ir

from enzyme_mlir.ir import marks
from enzyme_mlir.ir.callgraph import callees_first, named_by
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import find

_VARIABLES = ("memref.global", "llvm.mlir.global")
_FUNCTIONS = ("func.func", "llvm.func")


def visible_among(names: Iterable[str], symbols: Symbols) -> list[str]:
    """The variables that are public, or that a function uses whose address is taken, as a callback's is."""
    variables = [name for name in names if _may_change(symbols[name])]
    taken = [
        op.attributes["value" if op.name == "func.constant" else "global_name"].value
        for op in find(symbols.module, "func.constant", "llvm.mlir.addressof")
    ]
    callbacks = [name for name in taken if (symbol := symbols.find(name)) is not None and symbol.name in _FUNCTIONS]
    behind_callbacks = set(callees_first(callbacks, lambda name: symbols_used_by(symbols.find(name))))
    return [name for name in variables if _is_public(symbols[name]) or name in behind_callbacks]


def symbols_used_by(symbol: ir.Operation | None) -> list[str]:
    """The functions and variables that the body or the initial value of a symbol names."""
    if symbol is None:
        return []
    return [*named_by(symbol), *(op.attributes["name"].value for op in find(symbol, "memref.get_global"))]


def _may_change(symbol: ir.Operation) -> bool:
    is_ours = marks.HIDDEN.is_on(symbol) or marks.SCRATCH.is_on(symbol)
    return symbol.name in _VARIABLES and "constant" not in symbol.attributes and not is_ours


def _is_public(variable: ir.Operation) -> bool:
    attributes = variable.attributes
    if variable.name == "llvm.mlir.global":
        return str(attributes["linkage"]) not in ("#llvm.linkage<private>", "#llvm.linkage<internal>")
    return "sym_visibility" not in attributes or attributes["sym_visibility"].value != "private"
