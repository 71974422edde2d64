"""The steps of `pipeline.py` that depend on where the code will run. All its other steps serve every target."""

from __future__ import annotations

from dataclasses import dataclass, field

from mlir import ir

from enzyme_mlir.backend import runtime
from enzyme_mlir.backend.kernels.host import run_kernels_on_host
from enzyme_mlir.backend.loops.pipeline import optimise_loops
from enzyme_mlir.backend.lowering import memory, structured, traps
from enzyme_mlir.backend.lowering.blas import call_blas
from enzyme_mlir.backend.lowering.cblas import adapters
from enzyme_mlir.backend.lowering.contractions import call_contractions, may_be_large_product
from enzyme_mlir.backend.lowering.expansions import keep_collapsed_views
from enzyme_mlir.backend.lowering.inlining import inline
from enzyme_mlir.backend.lowering.lapack import algebra_adapters
from enzyme_mlir.backend.lowering.sharing import share_kernels
from enzyme_mlir.backend.settings import Settings
from enzyme_mlir.backend.vecmath import replace_math
from enzyme_mlir.backend.vectorise.windows import slide_windows
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.native import codegen
from enzyme_mlir.sparse.runtime import UNITS as SPARSE_UNITS

POWERS_TO_FUNCTIONS = "convert-math-to-funcs{convert-ctlz=false min-width-of-fpowi-exponent=33}"
"""The pass that takes the powers with integer exponents which LLVM has no intrinsic for."""
_TO_LLVM = (
    f"{POWERS_TO_FUNCTIONS},convert-scf-to-cf,"
    "convert-vector-to-llvm{force-32bit-vector-indices=false},lower-affine,convert-math-to-llvm,"
    "finalize-memref-to-llvm{use-generic-functions},convert-to-llvm,reconcile-unrealized-casts"
)


@dataclass(frozen=True)
class Target:
    """A processor that does all the work itself. `backend/device/targets.py` has the two halves of a program for a GPU.

    The methods are in the order in which they run.
    """

    machine: codegen.Machine = field(default_factory=codegen.host)
    is_this_process: bool = False
    """The code will be loaded here, where the whole run-time system is at hand."""

    def flatten(self, module: ir.Operation) -> None:
        """Inline, and take away what this target has no use for."""
        run_kernels_on_host(module)
        inline(module)

    def take_linalg(self, module: ir.Operation, settings: Settings) -> None:
        """Lower the `linalg` ops on buffers for which there is something better than plain loops."""
        may_reorder = settings.tuned and not settings.strict
        if settings.tuned:
            keep_collapsed_views(module)
            others = [op for op in structured.generics(module) if not (may_reorder and may_be_large_product(op))]
            slide_windows(others, self.machine.register_bytes)
        if may_reorder:
            # A C program chose its BLAS. Against NumPy's, our tiles have been measured only with registers of 32 bytes.
            call_contractions(module, settings, rivals_blas=self.is_this_process and self.machine.register_bytes == 32)
        if settings.tuned:
            share_kernels(module)
        if may_reorder and settings.blas is not None:
            call_blas(module)

    def schedule_loops(self, module: ir.Operation, settings: Settings) -> None:
        """Decide in which order, and on what, the iterations run."""
        if settings.tuned:
            register_bytes = self.machine.register_bytes
            optimise_loops(module, strict=settings.strict, threads=settings.threads, register_bytes=register_bytes)

    def place_memory(self, module: ir.Operation) -> None:
        """Decide what is on the stack, and keep that from overflowing."""
        memory.place_allocas(module)
        traps.guard_recursion(module)

    def allocator(self, module: ir.Operation) -> str:
        """The LLVM IR behind `memref.alloc` and `memref.dealloc`."""
        return memory.allocator_source(module)

    def call_libraries(self, module: ir.Operation, settings: Settings) -> list[str]:
        """Turn math into calls. Returns the LLVM IR of what the module then calls."""
        sources = [replace_math(module, inline=settings.tuned and self.machine.has_fma)]
        sources += algebra_adapters(module, settings, is_this_process=self.is_this_process)
        if settings.blas is not None:
            sources.append(adapters(module, settings.blas, threads=settings.threads))
        return sources

    def optional_runtime(self, module: ir.Operation) -> list[str]:
        """The LLVM IR of the large parts of the run-time system that the module calls, if it must bring its own."""
        if self.is_this_process:
            return []
        symbols = Symbols(module)
        called = [element for element, name in runtime.CONTRACTIONS.items() if symbols.find(name) is not None]
        sources = runtime.contraction_sources(called, self.machine, threads=False) if called else []
        units = [unit for prefix, unit in SPARSE_UNITS.items() if symbols.find(f"{prefix}begin") is not None]
        return sources + runtime.sources(units)

    def convert(self, module: ir.Operation) -> None:
        """Leave only ops that translate to LLVM IR."""
        run_passes(module, _TO_LLVM)
