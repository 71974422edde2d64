"""The lowerings that users register for their own ops."""

from __future__ import annotations

from collections.abc import Callable

from mlir import ir

from enzyme_mlir.interfaces.registry import MODELS, Model, model_of
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import find
from enzyme_mlir.support.errors import CompilationError, Note

_MOST_ROUNDS = 16  # A lowering may emit ops that have lowerings themselves.


def lower_ops(root: ir.Operation, symbols: Symbols, is_chosen: Callable[[Model], bool] = lambda model: True) -> None:
    """Apply the registered lowering of each op whose model `is_chosen`, until no such op is left."""
    names = [name for name, model in MODELS.items() if model.lower]
    if not names:
        return
    for _ in range(_MOST_ROUNDS):
        candidates = reversed(find(root, "func.call", *names))
        found = [(op, model) for op in candidates if (model := model_of(op)).lower and is_chosen(model)]
        if not found:
            return
        location, name = found[0][0].location, found[0][0].name
        for op, model in found:
            _lower(op, model, symbols)
    raise CompilationError(location, f"the lowering of '{name}' never ends", hint="it must not lead back to that op")


def _lower(op: ir.Operation, model: Model, symbols: Symbols) -> None:
    assert model.lower is not None
    with ir.InsertionPoint(op), op.location:
        made = model.lower(op, symbols)
    values = [made] if isinstance(made, ir.Value) else list(made or ())
    expected = build.types_of(op.results)
    if [value.type if isinstance(value, ir.Value) else None for value in values] != expected:
        raise CompilationError(
            op.location,
            f"the lowering of '{op.name}' must return values of the types ({', '.join(map(str, expected))})",
            notes=[Note("it is registered here", model.origin)],
        )
    replace(op, values)
