"""Differentiation for a compiler that is built on MLIR's Python bindings.

    derivative = embed.differentiate(function)      # a new func.FuncOp, in the same module

A call that fails raises an `EnzymeError`, and leaves the module as it was. `docs/embedding.md` is the manual.
"""

from enzyme_mlir.dialect.activity import Activity
from enzyme_mlir.embed.builders import autodiff, batch, fwddiff, ignore_derivatives, register
from enzyme_mlir.embed.derivatives import differentiate, lower
from enzyme_mlir.embed.passes import add_passes, run_passes
from enzyme_mlir.embed.text import parse, to_text

__all__ = [
    "Activity",
    "add_passes",
    "autodiff",
    "batch",
    "differentiate",
    "fwddiff",
    "ignore_derivatives",
    "lower",
    "parse",
    "register",
    "run_passes",
    "to_text",
]
