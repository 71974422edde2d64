"""Object files that need neither Python nor this package."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from mlir import ir

from enzyme_mlir.backend import llvm, runtime
from enzyme_mlir.backend.lowering import lower, optimise
from enzyme_mlir.backend.settings import Settings
from enzyme_mlir.support.symbols import name_of
from enzyme_mlir.support.traversal import body_of, ops_in


def standalone(settings: Settings) -> Settings:
    return replace(settings, threads=False, blas=None)


def link_runtime(sources: Sequence[str], exports: Collection[str], settings: Settings, target: llvm.Target) -> bytes:
    """An object file with a private copy of the run-time system. Link it with `-lm`."""
    return llvm.compile_ir([*sources, *runtime.sources()], exports=exports, target=target, level=settings.level)


def compile_object(module: ir.Operation, settings: Settings | None = None, target: llvm.Target | None = None) -> bytes:
    """Compile, and consume, a module of stock MLIR. Its public symbols keep their names and linkage."""
    settings, target = standalone(settings or Settings()), target or llvm.host()
    with module.context, module.location:
        optimise(module, settings, target=target)
        names = [name_of(op) for op in ops_in(body_of(module)) if "sym_name" in op.attributes]
        sources = lower(module, settings, target).sources
    return link_runtime(sources, {*names, *(f"_mlir_ciface_{name}" for name in names)}, settings, target)
