"""The two halves of a program for a GPU, as targets of `lowering/pipeline.py`."""

from __future__ import annotations

from dataclasses import dataclass, field

from mlir import ir

from enzyme_mlir.backend.device import ptx, transfers
from enzyme_mlir.backend.device.collectives import expand_collectives
from enzyme_mlir.backend.device.mapping.pipeline import map_loops
from enzyme_mlir.backend.device.separation import KNOWN_BLOCK
from enzyme_mlir.backend.device.transfers import ON_THE_HOST, host_functions
from enzyme_mlir.backend.kernels.memory import use_plain_memory
from enzyme_mlir.backend.lowering import memory, traps
from enzyme_mlir.backend.lowering.inlining import inline
from enzyme_mlir.backend.lowering.lapack import algebra_calls
from enzyme_mlir.backend.lowering.target import POWERS_TO_FUNCTIONS, Target
from enzyme_mlir.backend.settings import Settings
from enzyme_mlir.backend.vecmath import replace_math
from enzyme_mlir.interfaces.values import scalar_of
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.callgraph import closing_cycles
from enzyme_mlir.ir.cloning import create_like
from enzyme_mlir.ir.gpu import is_workgroup
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.symbols import Symbols, has_body, name_of
from enzyme_mlir.ir.traversal import body_of, find, has_uses, ops_in, walk
from enzyme_mlir.native import codegen
from enzyme_mlir.prepare.kernels.launches import inline_all_kernels
from enzyme_mlir.support.errors import CompilationError

_C_INTERFACE = "_mlir_ciface_"
_FROM_THE_DRIVER = ("free", "vprintf")
_LIBRARY_INTRINSICS = ("exp", "exp2", "exp10", "log", "log2", "log10", "sin", "cos", "tan", "tanh", "pow", "powi")
_LARGEST_GROWTH = 50_000
"""A call keeps its loop from becoming a kernel, so we inline far more than for a processor."""


@dataclass(frozen=True)
class Launcher(Target):
    """A processor that runs the control flow, and launches kernels for all that touches an array."""

    def flatten(self, module: ir.Operation) -> None:
        for function in algebra_calls(module):
            message = "solves, factorisations and Fourier transforms cannot run on a GPU"
            raise CompilationError(function.location, message, hint="compile this function for the CPU")
        if find(module, "gpu."):
            inline_all_kernels(module)
            use_plain_memory(module, keeps_space=_is_kernels_own)
        for function in host_functions(module):
            if "no_inline" in function.attributes:
                del function.attributes["no_inline"]
        inline(module, _LARGEST_GROWTH)

    def take_linalg(self, module: ir.Operation, settings: Settings) -> None:
        """All of them become loops."""

    def schedule_loops(self, module: ir.Operation, settings: Settings) -> None:
        map_loops(module, strict=settings.strict, tuned=settings.tuned)

    def place_memory(self, module: ir.Operation) -> None:
        memory.place_allocas(module, largest=0)
        transfers.fetch_cells(module)
        transfers.mirror_globals(module)
        traps.guard_recursion(module)

    def allocator(self, module: ir.Operation) -> str:
        return memory.allocator_of("enzyme.cuda_allocate", "enzyme.cuda_free")

    def call_libraries(self, module: ir.Operation, settings: Settings) -> list[str]:
        return [replace_math(module, inline=False)]


@dataclass(frozen=True)
class Gpu(Target):
    """The kernels, which are the public functions of their module. Only `pipeline.lower` runs on them."""

    machine: codegen.Machine = field(default_factory=codegen.nvidia)

    def place_memory(self, module: ir.Operation) -> None:
        memory.place_allocas(module)
        for function in closing_cycles(find(module, "func.func")):
            raise CompilationError(function.location, "cannot compile a recursion in a kernel", hint=ON_THE_HOST)
        for variable in find(module, "memref.global"):
            if "constant" not in variable.attributes and variable.attributes["type"].value.memory_space is None:
                hint = "declare it outside, and pass it to the kernel as an argument"
                raise CompilationError(variable.location, "cannot use a global variable of a kernel's own", hint=hint)

    def allocator(self, module: ir.Operation) -> str:
        return ptx.ALLOCATOR

    def call_libraries(self, module: ir.Operation, settings: Settings) -> list[str]:
        """MLIR's conversion to NVVM turns `math` ops into calls of libdevice."""
        _refuse_wide_floats(module)
        symbols = Symbols(module)
        for kernel in _kernels_in(module, "func.func"):
            with ir.InsertionPoint.at_block_begin(body_of(kernel)), kernel.location:
                llvm.call_library(symbols, ptx.END_IF_FAILED, [])
        return []

    def convert(self, module: ir.Operation) -> None:
        expand_collectives(module)
        run_passes(module, f"{POWERS_TO_FUNCTIONS},lower-affine,convert-scf-to-cf")
        _convert_to_nvvm(module)
        _declare_dynamic_memory(module)
        _drop_c_wrappers(module)
        super().convert(module)
        for kernel in _kernels_in(module, "llvm.func"):
            kernel.attributes["nvvm.kernel"] = ir.UnitAttr.get()
            if KNOWN_BLOCK in kernel.attributes:  # The assembler then leaves registers for that many threads.
                kernel.attributes["nvvm.maxntid"] = kernel.attributes[KNOWN_BLOCK]
        _relax_atomics(module)
        _resolve_calls(module)


def _is_kernels_own(type_: ir.MemRefType) -> bool:
    return is_workgroup(type_) or "private" in str(type_.memory_space)


def _kernels_in(module: ir.Operation, kind: str) -> list[ir.Operation]:
    return [op for op in find(module, kind) if has_body(op) and "sym_visibility" not in op.attributes]


def _convert_to_nvvm(module: ir.Operation) -> None:
    """That pass runs only on a `gpu.module`."""
    symbols = ops_in(body_of(module))
    with ir.InsertionPoint(body_of(module)), module.location:
        holder = build.op("gpu.module", [], [], 1, sym_name=ir.StringAttr.get("kernels"))
    body = build.add_block(holder)
    for op in symbols:
        body.append(op)
    run_passes(holder, "convert-gpu-to-nvvm")
    for op in ops_in(body_of(holder)):
        op.move_before(holder)
    holder.erase()


def _declare_dynamic_memory(module: ir.Operation) -> None:
    """That pass defines it as an empty array, which would lie over the fixed ones. PTX wants it `.extern`."""
    for variable in find(module, "llvm.mlir.global"):
        if name_of(variable).startswith("__dynamic_shmem_"):
            variable.attributes["linkage"] = ir.Attribute.parse("#llvm.linkage<external>")


def _refuse_wide_floats(module: ir.Operation) -> None:
    for op in walk(module):
        for scalar in (scalar_of(value.type) for value in (*op.operands, *op.results)):
            if isinstance(scalar, ir.FloatType) and scalar.width > 64:
                raise CompilationError(op.location, f"a GPU cannot compute in {scalar}", hint=ON_THE_HOST)


def _drop_c_wrappers(module: ir.Operation) -> None:
    """The conversion to NVVM makes each declaration a call of a twin with MLIR's C interface. Undo that."""
    symbols = Symbols(module)
    for twin in find(module, "llvm.func"):
        if name_of(twin).startswith(_C_INTERFACE):
            if not has_body(twin):
                function = symbols[name_of(twin).removeprefix(_C_INTERFACE)]
                with ir.InsertionPoint(function):
                    create_like(function, [], [], linkage=ir.Attribute.parse("#llvm.linkage<external>"))
                function.erase()
            twin.erase()


def _relax_atomics(module: ir.Operation) -> None:
    """MLIR's atomics order all memory for the whole system. One whose result is not used needs no order at all."""
    for op in find(module, "llvm.atomicrmw"):
        if not has_uses(op.result):
            monotonic = 2
            op.attributes["ordering"] = ir.IntegerAttr.get(llvm.integer(), monotonic)
            op.attributes["syncscope"] = ir.StringAttr.get("device")


def _resolve_calls(module: ir.Operation) -> None:
    """Send the C library's math to libdevice. LLVM would abort on what is left, or the driver would refuse it."""
    for op in find(module, *(f"llvm.intr.{name}" for name in _LIBRARY_INTRINSICS)):
        raise CompilationError(op.location, f"cannot compile '{op.name}' for a GPU", hint="use 'math' on scalars")
    for function in [op for op in find(module, "llvm.func") if not has_body(op)]:
        name = name_of(function)
        if (callee := _definition_of(name)) is None:
            calls = [op for op in find(module, "llvm.call") if llvm.callee_of(op) == name]
            where = (calls[0] if calls else function).location
            raise CompilationError(where, f"a kernel cannot call '{name}', which has no body", hint=ON_THE_HOST)
        ir.SymbolTable.replace_all_symbol_uses(name, callee, module)
        if Symbols(module).find(callee) is None:
            ir.SymbolTable.set_symbol_name(function, callee)


def _definition_of(name: str) -> str | None:
    if name.startswith("enzyme.check.") or name in (ptx.END_IF_FAILED, *_FROM_THE_DRIVER):
        return name
    if name == "malloc":
        return "_mlir_memref_to_llvm_alloc"
    function = f"__nv_{name.removeprefix('__nv_')}"
    if function == "__nv_sqrtf":  # It is approximate, unless a flag of the whole process is set.
        return "__nv_fsqrt_rn"
    return function if name.startswith("__nv_") or function in ptx.libdevice_functions() else None
