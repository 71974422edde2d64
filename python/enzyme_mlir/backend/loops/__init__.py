"""Loop optimisation on bufferized, inlined stock MLIR."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.support.pipelines import run_passes


def optimise_loops(module: ir.Operation, *, strict: bool, threads: bool) -> None:
    """Rewrite the loops of `module` for this machine. Under `strict`, the user's arithmetic rounds as written."""
    run_passes(module, "lower-affine,canonicalize,cse,loop-invariant-code-motion")
