"""A parallel loop whose iterations share a stack, or write one slot, runs in order. Two threads would corrupt it."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.ir import marks
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import ancestors, captured_by, find, users_of


def run_sharers_in_order(module: ir.Operation) -> None:
    for function in find(module, "func.func", "llvm.func") if find(module, "enzyme.") else ():
        if any(map(_shares, find(function, "affine.parallel"))):
            run_passes(function, "lower-affine")
        loops = list(filter(_shares, find(function, "scf.parallel", "scf.forall")))
        for loop in reversed(loops):
            _serialise(loop, Symbols(function.parent))
        for loop in find(function, "scf.for") if loops else ():
            marks.PARALLEL.remove(loop)


def _shares(loop: ir.Operation) -> bool:
    handles = [value for value in captured_by(loop) if str(value.type).startswith("!enzyme.")]
    return any(user.name != "enzyme.get" and loop in ancestors(user) for each in handles for user in users_of(each))


def _serialise(loop: ir.Operation, symbols: Symbols) -> None:
    from enzyme_mlir.rules.parallel import marking  # With it come all the rules, which this pass seldom needs.

    with ir.InsertionPoint(loop), loop.location:
        (marking.serialise_parallel if loop.name == "scf.parallel" else marking.serialise_forall)(loop, symbols)
