"""`--loops-to-gpu`: the steps of the loop optimiser that serve a GPU too, and then the mapping."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.backend.device.mapping.arranging import arrange_nests
from enzyme_mlir.backend.device.mapping.launches import launch_nests
from enzyme_mlir.backend.device.mapping.placement import place_the_rest
from enzyme_mlir.backend.device.mapping.totals import carry_totals
from enzyme_mlir.backend.device.separation import outline_launches
from enzyme_mlir.backend.device.transfers import hoist_globals, host_functions, refuse_host_accesses
from enzyme_mlir.backend.loops.accumulations import expand_accumulations
from enzyme_mlir.backend.loops.pipeline import run_steps, tidy
from enzyme_mlir.ir.passes.pipelines import run_passes

_NORMALISING = ("loop-lower-to-scf", "loop-normalise", "loop-hoist-assertions")
_SIMPLIFYING = (
    *("loop-forward-stores", "loop-free-sums", "loop-share-reciprocals", "loop-absorb-doublings"),
    *("loop-find-accumulations", "loop-drop-repeats", "loop-remove-dead", "loop-tidy"),
)
_SAVING_MEMORY = ("loop-promote-accumulations", "loop-fuse-fills", "loop-reuse-buffers", "loop-tidy")


def map_loops(module: ir.Operation, *, strict: bool, tuned: bool = True) -> None:
    """For stock MLIR on buffers. The user's own kernels move out of sight first, and stay as they are written."""
    with module.location:
        hoist_globals(module)
        outline_launches(module)
        run_passes(module, "memref-expand")
        run_steps(module, _NORMALISING, strict=strict)
        if tuned:
            run_steps(module, _SIMPLIFYING, strict=strict)
            for function in host_functions(module):
                carry_totals(function)
                arrange_nests(function)
            tidy(module)
            run_steps(module, _SAVING_MEMORY, strict=strict)
        refuse_host_accesses(module)
        for function in host_functions(module):
            launch_nests(function)
            expand_accumulations(function)
            place_the_rest(function)
        tidy(module)
