"""The steps of the loop optimiser, as named passes. Importing this module adds them to the table of passes.

To add a step, write its module, give it a row in `STEPS` and a place in `ORDER`, and show it in a lit test.
"""

from __future__ import annotations

from enzyme_mlir.passes.registry import PASSES, Option, Pass, Scope

_STRICT = Option("strict", "strict", False, "keep the order of the program's own sums, and fuse none of its products")
_THREADS = Option("threads", "threads", True, "divide loops among threads")
_REGISTER = Option("register-bytes", "register_bytes", 32, "bytes in a vector register (default: 32)", (16, 32, 64))
_STOP_AFTER = Option("stop-after", "stop_after", "", "the last step to run; all run if empty")


def _step(target: str, help_: str, *options: Option, scope: Scope = Scope.FUNCTION) -> Pass:
    return Pass(target, help_, options, scope, package="enzyme_mlir.backend")


def _module_step(function: str, help_: str, *options: Option) -> Pass:
    return _step(f"loops.pipeline:{function}", help_, *options, scope=Scope.MODULE)


STEPS = {
    "loop-lower-to-scf": _module_step("lower_to_scf", "Lower affine and scf.forall; fold views into their accesses"),
    "loop-normalise": _module_step("normalise_loops", "Make every counted loop an scf.for over an index, by one"),
    "loop-hoist-assertions": _module_step("take_out_assertions", "Test before a loop that its assertions will hold"),
    "loop-version": _step("loops.versions:version_loops", "Test at run time that C arrays do not overlap", _STRICT),
    "loop-interleave": _step("vectorise.interleaving:interleave_lanes", "Put the lanes of a cell side by side"),
    "loop-forward-stores": _step("loops.forwarding:forward_stores", "Remove loads of known cells, and dead stores"),
    "loop-free-sums": _step("loops.algebra:free_plain_sums", "Let plain sums be reordered"),
    "loop-share-reciprocals": _step("loops.reciprocals:share_reciprocals", "Divide once by each divisor"),
    "loop-absorb-doublings": _step("loops.algebra:absorb_doublings", "Fold the 2 of t + t into a constant factor"),
    "loop-find-accumulations": _step("loops.accumulations:find_accumulations", "Make b[i] += x one op", _STRICT),
    "loop-drop-repeats": _step("loops.repeats:drop_repeating_axes", "Drop an axis along which a buffer repeats itself"),
    "loop-remove-dead": _step("loops.dead:remove_dead_work", "Remove stores and carried values that nothing needs"),
    "loop-split": _step("vectorise.splitting:split_at_crossings", "Split a loop where it writes a cell that it reads"),
    "loop-promote-accumulations": _step("loops.accumulations:promote_accumulations", "Sum a fixed cell in a register"),
    "loop-fuse-fills": _step("loops.fills:fuse_fills", "Fuse a buffer's fill with the first accumulation into it"),
    "loop-fuse-rows": _step("loops.rows:fuse_rows", "Fuse the outer loops of nests that stream through the same rows"),
    "loop-reuse-buffers": _step("loops.fills:reuse_buffers", "Keep a tape in the buffer that replaces it"),
    "loop-threads": _module_step("use_threads", "Divide loops among threads", _STRICT, _REGISTER),
    "loop-extract-products": _module_step("take_out_products", "Compute matrix products in tiles", _REGISTER),
    "loop-gather-stencils": _step("loops.stencils:gather_stencils", "Turn a stencil's accumulations into one per cell"),
    "loop-fuse": _step("loops.fusion:fuse_inner_loops", "Fuse two light inner loops over the same cells"),
    "loop-forward-constants": _step("loops.forwarding:forward_constant_buffers", "Replace a buffer of one constant"),
    "loop-recompute-long": _step("loops.long_tapes:recompute_long_tapes", "Compute a long tape's values again"),
    "loop-vectorise": _step("vectorise.rewrite:vectorise", "Run many iterations side by side", _REGISTER),
    "loop-precompute": _module_step("precompute_in_vectors", "Compute a recurrence's slow functions ahead", _REGISTER),
    "loop-wavefronts": _step("vectorise.wavefronts:run_in_wavefronts", "Run several rows of a sweep at once"),
    "loop-unroll-short": _step("vectorise.short:unroll_short_loops", "Write out an inner loop of two to four trips"),
    "loop-expand-accumulations": _step(
        "loops.accumulations:expand_accumulations", "Spell b[i] += x out again", scope=Scope.ANY
    ),
    "loop-shorten-recurrences": _step(
        "loops.latency:shorten_recurrences", "Shorten a recurrence's chain", _STRICT, scope=Scope.ANY
    ),
    "loop-hoist-allocations": _step("loops.buffers:hoist_allocations", "Allocate a loop's working buffers once"),
    "loop-fuse-products": _step("loops.algebra:fuse_shared_products", "Fuse a product with both sums that take it"),
    "loop-tidy": _module_step("tidy", "Canonicalize, hoist what loops do not change, and merge equal ops"),
}

ORDER = (
    # Simplify, and turn updates of memory into accumulations, which commute.
    "loop-lower-to-scf",
    "loop-normalise",
    "loop-hoist-assertions",
    "loop-interleave",
    "loop-version",
    "loop-forward-stores",
    "loop-free-sums",
    "loop-share-reciprocals",
    "loop-absorb-doublings",
    "loop-find-accumulations",
    "loop-fuse-fills",
    "loop-drop-repeats",
    "loop-remove-dead",
    "loop-tidy",
    # Reorder the iterations, the outermost loops first.
    "loop-split",
    "loop-promote-accumulations",
    "loop-fuse-fills",
    "loop-reuse-buffers",
    "loop-fuse-rows",
    "loop-threads",
    "loop-extract-products",
    "loop-gather-stencils",
    "loop-fuse",
    "loop-forward-constants",
    "loop-recompute-long",
    "loop-vectorise",
    "loop-precompute",
    "loop-wavefronts",
    "loop-unroll-short",
    # Finish with the steps that would hide from those above that iterations are independent.
    "loop-expand-accumulations",
    "loop-shorten-recurrences",
    "loop-tidy",
    "loop-hoist-allocations",
    "loop-fuse-products",
)
REORDER_SUMS = ("loop-free-sums", "loop-extract-products")
"""The steps that `strict` leaves out."""

PASSES.update(STEPS)
PASSES["loops-to-gpu"] = _step(
    "device.mapping.pipeline:map_loops", "Turn loops into kernels of the gpu dialect", _STRICT, scope=Scope.MODULE
)
PASSES["gpu-to-host"] = _step(
    "kernels.host:run_kernels_on_host",
    "Turn the kernels of the gpu dialect into loops",
    Option("order", "order", "plain", "how to run the threads: plain, shuffled or lockstep"),
    Option("seed", "seed", "0", "chooses among the shuffled orders"),
    scope=Scope.MODULE,
)
PASSES["optimise-loops"] = _module_step(
    "optimise_loops", "Run all the loop passes, as the back end does", _STRICT, _THREADS, _REGISTER, _STOP_AFTER
)
