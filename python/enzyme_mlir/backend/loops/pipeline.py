"""The loop optimiser. It works on stock MLIR after inlining and bufferization, and runs the steps of `passes.py`.

Every step checks that it is legal and otherwise leaves the loop to LLVM. None knows that the code is a derivative.
Most steps work on one function. Those that add functions, or that tidy the module afterwards, start here.
"""

from __future__ import annotations

from collections.abc import Iterable

from mlir import ir

from enzyme_mlir.backend.assertions.hoisting import hoist_assertions
from enzyme_mlir.backend.loops.normalise import normalise
from enzyme_mlir.backend.loops.passes import ORDER, REORDER_SUMS
from enzyme_mlir.backend.loops.products import extract_products
from enzyme_mlir.backend.loops.recurrences import precompute
from enzyme_mlir.backend.threads.division import divide_among_threads
from enzyme_mlir.backend.vectorise.rewrite import vectorise
from enzyme_mlir.dialect.op_text import closest
from enzyme_mlir.ir.passes.invariants import hoist_invariants
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.seldom_run import set_aside_untuned
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import body_of, find, ops_in
from enzyme_mlir.passes.pipeline import run_own_pass, settings_of
from enzyme_mlir.support.errors import InputError
from enzyme_mlir.support.pipeline_text import Step


def optimise_loops(
    module: ir.Operation, *, strict: bool, threads: bool, register_bytes: int, stop_after: str = ""
) -> None:
    """Run the steps in order. Under `strict`, the user's sums keep their order."""
    if stop_after and stop_after not in ORDER:
        raise InputError(None, f"the loop optimiser has no step '{stop_after}'", hint=closest(stop_after, ORDER))
    skipped = [*(REORDER_SUMS if strict else ()), *(() if threads else ("loop-threads",))]
    defaults = {"strict": strict, "register-bytes": register_bytes}
    with module.location, set_aside_untuned(module):
        for name in ORDER:
            if name not in skipped:
                run_own_pass(module, name, settings_of(Step(name), defaults))
            if name == stop_after or (name == ORDER[0] and not find(module, "scf.for", "scf.parallel")):
                return


def run_steps(module: ir.Operation, names: Iterable[str], *, strict: bool) -> None:
    """Run some of the steps that do not depend on the processor."""
    with module.location:
        for name in names:
            if not (strict and name in REORDER_SUMS):
                run_own_pass(module, name, settings_of(Step(name), {"strict": strict}))


def lower_to_scf(module: ir.Operation) -> None:
    run_passes(module, "scf-forall-to-parallel,fold-memref-alias-ops,lower-affine,canonicalize,cse")


def normalise_loops(module: ir.Operation) -> None:
    hoist_invariants(module)
    for function in _functions(module):
        normalise(function)
    tidy(module)


def take_out_assertions(module: ir.Operation) -> None:
    if sum(map(hoist_assertions, _functions(module))):
        tidy(module)


def use_threads(module: ir.Operation, *, strict: bool, register_bytes: int) -> None:
    symbols = Symbols(module)
    if sum(divide_among_threads(each, symbols, None if strict else register_bytes) for each in _functions(module)):
        tidy(module)


def take_out_products(module: ir.Operation, *, register_bytes: int) -> None:
    if sum(extract_products(function, register_bytes) for function in _functions(module)):
        tidy(module)


def precompute_in_vectors(module: ir.Operation, *, register_bytes: int) -> None:
    symbols = Symbols(module)
    for function in _functions(module):
        for strips in precompute(function, symbols):
            vectorise(strips, register_bytes)


def tidy(root: ir.Operation) -> None:
    """Simplify, and sweep up what other steps have left unused."""
    run_passes(root, "canonicalize")
    hoist_invariants(root)
    run_passes(root, "cse")


def _functions(module: ir.Operation) -> list[ir.Operation]:
    return [op for op in ops_in(body_of(module)) if op.name == "func.func"]
