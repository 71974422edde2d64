"""Loop optimisation on bufferized, inlined stock MLIR. `docs/performance.md` describes each step.

Every step checks that it is legal and otherwise leaves the loop to LLVM. None knows that the code is a derivative.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.backend.assertions.hoisting import hoist_assertions
from enzyme_mlir.backend.loops.accumulations import expand_accumulations, find_accumulations, promote_accumulations
from enzyme_mlir.backend.loops.algebra import absorb_doublings, free_plain_sums, fuse_shared_products
from enzyme_mlir.backend.loops.buffers import hoist_allocations
from enzyme_mlir.backend.loops.dead import remove_dead_work
from enzyme_mlir.backend.loops.fills import fuse_fills, reuse_buffers
from enzyme_mlir.backend.loops.forwarding import forward_constant_buffers, forward_stores
from enzyme_mlir.backend.loops.fusion import fuse_inner_loops
from enzyme_mlir.backend.loops.latency import shorten_recurrences
from enzyme_mlir.backend.loops.normalise import normalise
from enzyme_mlir.backend.loops.products import extract_products
from enzyme_mlir.backend.loops.reciprocals import share_reciprocals
from enzyme_mlir.backend.loops.recurrences import precompute
from enzyme_mlir.backend.loops.repeats import drop_repeating_axes
from enzyme_mlir.backend.loops.stencils import gather_stencils
from enzyme_mlir.backend.loops.versions import version_loops
from enzyme_mlir.backend.threads.division import divide_among_threads
from enzyme_mlir.backend.vectorise.rewrite import vectorise
from enzyme_mlir.ir.invariants import hoist_invariants
from enzyme_mlir.ir.memrefs import is_view
from enzyme_mlir.ir.pipelines import run_passes
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import body_of, ops_in, walk
from enzyme_mlir.native import codegen


def optimise_loops(module: ir.Operation, *, strict: bool, threads: bool, register_bytes: int | None = None) -> None:
    """Rewrite the loops of `module` for this machine. Under `strict`, the user's sums keep their order."""
    run_passes(module, "scf-forall-to-parallel,fold-memref-alias-ops,lower-affine,canonicalize,cse")
    if not any(op.name in ("scf.for", "scf.parallel") for op in walk(module)):
        return
    register_bytes = register_bytes or codegen.host().register_bytes
    with module.location:
        hoist_invariants(module)
        for function in _functions(module):
            normalise(function)
        tidy(module)
        if sum(map(hoist_assertions, _functions(module))):
            tidy(module)

        for function in _functions(module):
            if any(map(is_view, walk(function))):
                forward_stores(function)
                find_accumulations(function, strict=strict)
                version_loops(function)
            forward_stores(function)
            if not strict:
                free_plain_sums(function)
            share_reciprocals(function)
            absorb_doublings(function)
            find_accumulations(function, strict=strict)
            drop_repeating_axes(function)
            remove_dead_work(function)
        tidy(module)

        symbols = Symbols(module)
        for function in _functions(module):
            promote_accumulations(function)
            fuse_fills(function)
            reuse_buffers(function)
            if threads:
                divide_among_threads(function, symbols)
        if not strict and sum(extract_products(function, register_bytes) for function in _functions(module)):
            tidy(module)
        for function in _functions(module):
            gather_stencils(function)
            fuse_inner_loops(function)
            forward_constant_buffers(function)
            vectorise(function, register_bytes)
            for strips in precompute(function, symbols):
                vectorise(strips, register_bytes)
        expand_accumulations(module)
        shorten_recurrences(module, strict=strict)
        tidy(module)

        for function in _functions(module):
            hoist_allocations(function)
            fuse_shared_products(function)


def tidy(root: ir.Operation) -> None:
    run_passes(root, "canonicalize")
    hoist_invariants(root)
    run_passes(root, "cse")


def _functions(module: ir.Operation) -> list[ir.Operation]:
    return [op for op in ops_in(body_of(module)) if op.name == "func.func"]
