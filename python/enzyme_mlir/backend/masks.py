"""Steering clear of a miscompilation in LLVM 22.

It folds `select(mask, masked_load(p, mask), other)` into one masked load, but puts that where the select was,
even if a store to `p` comes between. The adjoint of a store is just that: load the shadow, zero it, use the value.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.backend.loops.structure import is_loop, keep_as_written
from enzyme_mlir.support import build
from enzyme_mlir.support.traversal import ancestors, walk


def keep_conditional_updates_scalar(module: ir.Operation) -> None:
    """LLVM's own vectoriser would make the pattern out of a branch that loads, stores and has a result."""
    for branch in [op for op in walk(module) if op.name == "scf.if" and len(op.results)]:
        names = {op.name.rpartition(".")[2] for op in walk(branch)}
        if {"load", "store"} <= names and (loop := next(filter(is_loop, ancestors(branch)), None)) is not None:
            keep_as_written(loop)


def pin_masked_loads(module: ir.Operation) -> None:
    """In the LLVM dialect. A `freeze` costs nothing, and the fold does not look through it."""
    for load in [op for op in walk(module) if op.name == "llvm.intr.masked.load"]:
        with load.location, ir.InsertionPoint.after(load):
            frozen = build.op("llvm.freeze", [load.result], [load.result.type])
        load.result.replace_all_uses_except(frozen.result, frozen)
