"""`--expand-impulse`. The work is done in `probabilistic`, which is loaded only for a module that needs it."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.ir.traversal import find


def expand_impulse(module: ir.Operation) -> None:
    """Turn the ops of the `impulse` dialect into calls."""
    if find(module, "impulse."):
        from enzyme_mlir.probabilistic.impulse import expand

        with module.context, module.location:
            expand(module)
