"""The device code of a CUDA source, as a `Program`. It has no run-time system, and so cannot record."""

from __future__ import annotations

from dataclasses import dataclass

from mlir import ir

from enzyme_mlir import dialect
from enzyme_mlir.backend.lowering import memory, pipeline
from enzyme_mlir.backend.lowering.inlining import inline
from enzyme_mlir.backend.lowering.promotion import promote_small_blocks
from enzyme_mlir.backend.lowering.target import Target
from enzyme_mlir.backend.settings import Settings
from enzyme_mlir.frontend.clang import grafting
from enzyme_mlir.frontend.clang.cuda import libdevice, spaces, threads, tiles
from enzyme_mlir.frontend.clang.driver.flags import CommandLine
from enzyme_mlir.frontend.clang.extraction.visibility import is_only_accessed
from enzyme_mlir.frontend.clang.markers.expansion import ENTRY_POINTS
from enzyme_mlir.frontend.clang.program import Program, restate_assertions
from enzyme_mlir.ir import marks
from enzyme_mlir.ir.symbols import Symbols, drop_argument_attribute
from enzyme_mlir.ir.traversal import find
from enzyme_mlir.native import codegen, llvm_ir
from enzyme_mlir.native.llvm_ir import Linkage, Module, llvm
from enzyme_mlir.passes.differentiate import Options
from enzyme_mlir.passes.pipeline import to_stock
from enzyme_mlir.raising.memory import arrays
from enzyme_mlir.support.errors import DifferentiationError

_ON_A_DEVICE = ("__enzyme_autodiff", "__enzyme_fwddiff", "__enzyme_call_inactive")
_FAIL = """declare void @enzyme_cuda_fail(ptr)
define void @enzyme.fail(ptr %message) alwaysinline {
  call void @enzyme_cuda_fail(ptr %message)
  unreachable
}"""


@dataclass(frozen=True)
class _Thread(Target):
    """One thread of a GPU. Its loops stay as they are, for LLVM."""

    def flatten(self, module: ir.Operation) -> None:
        threads.lower_cooperation(module)
        inline(module)

    def place_memory(self, module: ir.Operation) -> None:
        memory.place_allocas(module)

    def allocator(self, module: ir.Operation) -> str:
        return ""


class DeviceProgram(Program):
    """Its derivatives are linked with `runtime/cuda.cu` and libdevice afterwards."""

    def __init__(self, module: Module) -> None:
        super().__init__(module)
        for site in self.sites:
            if ENTRY_POINTS[site.entry_point].takes_function and site.entry_point not in _ON_A_DEVICE:
                hint = "use __enzyme_autodiff or __enzyme_fwddiff"
                raise DifferentiationError(site.position, f"{site.entry_point} is not available on a GPU", hint=hint)
        threads.inline_cooperation(module)

    def _define_thunks(self, line: CommandLine) -> None:
        if not self.sites:
            return
        settings, target = Settings(tuned=False, threads=False), _Thread(codegen.nvidia())
        with self._from_users_line(), dialect.new_context(), ir.Location.unknown():
            imported = self._derivatives(line)
            arrays.refuse_extents(imported.operation)
            restate_assertions(imported.operation)
            pipeline.optimise(imported.operation, settings, target)
            promote_small_blocks(imported.operation)
            sources = pipeline.lower(imported.operation, settings, target, finish=_finish).sources
        derivatives, *support = (self.module.parse_part(each.encode(), "derivatives") for each in (*sources, _FAIL))
        for part in support:
            derivatives.absorb(part)
        thunks = [site.thunk for site in self.sites]
        for symbol in grafting.definitions(derivatives):
            if llvm_ir.name_of(symbol) not in thunks:
                llvm.SetLinkage(symbol, Linkage.INTERNAL)
            if llvm.IsAFunction(symbol):
                llvm_ir.set_attribute(symbol, "convergent")
        grafting.link_thunks(self.module, derivatives, thunks)

    def _derivatives(self, line: CommandLine) -> ir.Module:
        program, self.module = self.module, self.module.clone()
        libdevice.use_c_names(self.module)
        _unpack_structs_on_entry(self.module)
        imported, expander = self.expander()
        self.module, module = program, imported.operation
        marks.MAY_JOURNAL.remove(module)
        spaces.hide_spaces(module)
        threads.raise_cooperation(module)
        self._expand_sites(imported, expander)
        marks.FOR_THREADS.put(module)
        tiles.make_tiles_local(module, [*map(llvm_ir.name_of, filter(is_only_accessed, program.variables()))])
        for request in find(module, "enzyme.autodiff"):
            request.attributes["atomic_add"] = ir.BoolAttr.get(True)
        try:
            to_stock(module, Options())
        except DifferentiationError as error:
            if threads.SHUFFLE in error.message:
                message = "cannot differentiate a shuffle that may leave out some lanes"
                raise DifferentiationError(error.position, message, hint="give it the mask 0xffffffff") from None
            raise
        tiles.give_tiles_globals(module)
        for function in find(module, "func.func"):  # Other threads reach the same memory, and a call is slow.
            drop_argument_attribute(function, "llvm.noalias")
            if "no_inline" in function.attributes:
                del function.attributes["no_inline"]
        for site in self.sites:
            threads.keep_threads_together(Symbols(module)[site.thunk], Symbols(module))
        return imported


def _unpack_structs_on_entry(module: Module) -> None:
    """A struct that is passed by value is copied to a local variable, whose members LLVM then makes scalars.

    As memory it would be gone when the adjoint wants to run a loop again.
    """
    for function in (each for each in module.functions() if not llvm.IsDeclaration(each)):
        for number, parameter in enumerate(llvm_ir.parameters_of(function), 1):
            if by_value := llvm.GetEnumAttributeAtIndex(function, number, llvm_ir.attribute_kind("byval")):
                type_ = llvm.GetTypeAttributeValue(by_value)
                with llvm_ir.builder_before(next(llvm_ir.first_instructions_of(function))) as builder:
                    llvm.ReplaceAllUsesWith(parameter, local := llvm.BuildAlloca(builder, type_, b""))
                    llvm.BuildMemCpy(builder, local, 1, parameter, 1, llvm.SizeOf(type_))


def _finish(module: ir.Operation) -> None:
    threads.lower_atomic_sums(module)
    spaces.restore_spaces(module)
