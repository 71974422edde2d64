"""LLVM IR text in, an object file out.

MLIR's ExecutionEngine would not do: it cannot choose the processor, link in LLVM IR of ours, or say which symbol is
missing.
"""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Context, Linkage, Module, Reference, llvm, name_of
from enzyme_mlir.support.errors import CompilationError, InputError

_POSITION_INDEPENDENT, _DEFAULT_CODE_MODEL = 2, 0
_ASSEMBLY_FILE, _OBJECT_FILE = 0, 1
_LONGEST_BLOCK = 15_000
"""Good register allocation is quadratic in a block's instructions. Past this many, we take the quick kind."""


@dataclass(frozen=True)
class Machine:
    """The machine that code is compiled for, as LLVM names it."""

    triple: str
    processor: str
    features: str

    @property
    def is_gpu(self) -> bool:
        """Whether it is one of `nvidia`, whose assembly is PTX."""
        return self.triple.startswith("nvptx")

    @property
    def has_fma(self) -> bool:
        """Whether it has a fused multiply-add instruction."""
        return "+fma" in self.features.split(",") or not self.triple.startswith("x86")

    @property
    def register_bytes(self) -> int:
        """The size of a vector register."""
        features = self.features.split(",")
        return 64 if "+avx512f" in features else 32 if "+avx" in features else 16


@functools.cache
def host() -> Machine:
    """The processor that this process runs on."""
    triple, processor, features = llvm.GetDefaultTargetTriple(), llvm.GetHostCPUName(), llvm.GetHostCPUFeatures()
    return Machine(triple.decode(), processor.decode(), features.decode())


def generic() -> Machine:
    """Any processor of this machine's architecture."""
    return Machine(host().triple, "x86-64" if host().triple.startswith("x86") else "generic", "")


def nvidia(chip: str = "sm_75") -> Machine:
    """An NVIDIA GPU. Its driver compiles PTX again, so PTX for one chip also runs on every later one."""
    return Machine("nvptx64-nvidia-cuda", chip, "+ptx81")  # The first to allow a kernel over 4 KiB of parameters.


def compile_ir(
    sources: Sequence[str | bytes],
    *,
    exports: Collection[str] | None = None,
    weak: Collection[str] = (),
    machine: Machine | None = None,
    level: int = 3,
    assembly: bool = False,
) -> bytes:
    """Link modules of LLVM IR or bitcode, the program's first, and compile them to an object file.

    Given `exports`, every other definition becomes internal, except that the loader may override those in `weak`.
    """
    machine, kind = machine or host(), _ASSEMBLY_FILE if assembly else _OBJECT_FILE
    with Context() as context, _generator_for(machine, level) as generator:
        try:
            module, *others = (_parse(source, context, machine, generator) for source in sources)
            _weaken(module, weak)
            _rename_internals(module)
            for other in others:
                module.absorb(other)
            if exports is not None:
                _internalise(module, {*exports, *weak})
            module.verified()
        except (InputError, CompilationError) as error:  # We wrote this IR, so the fault is not in the user's input.
            raise CompilationError(None, f"LLVM: {error.message}") from None
        _tune(module, machine)
        _optimise(module, generator, level)
        if sum(map(len, sources)) > 20 * _LONGEST_BLOCK and _longest_block(module) > _LONGEST_BLOCK:
            with _generator_for(machine, 0) as quick_generator:
                return _emit(module, quick_generator, kind)
        return _emit(module, generator, kind)


@contextmanager
def _generator_for(machine: Machine, level: int) -> Iterator[Reference]:
    if machine.is_gpu:
        for part in ("TargetInfo", "Target", "TargetMC", "AsmPrinter"):
            getattr(llvm, f"InitializeNVPTX{part}")()
    architecture = ctypes.c_void_p()
    llvm.GetTargetFromTriple(machine.triple.encode(), ctypes.byref(architecture), None)
    description = (part.encode() for part in (machine.triple, machine.processor, machine.features))
    generator = llvm.CreateTargetMachine(architecture, *description, level, _POSITION_INDEPENDENT, _DEFAULT_CODE_MODEL)
    try:
        yield generator
    finally:
        llvm.DisposeTargetMachine(generator)


def _parse(source: str | bytes, context: Context, machine: Machine, generator: Reference) -> Module:
    contents = source.encode() if isinstance(source, str) else source
    module, layout = context.parse_unverified(contents, ""), llvm.CreateTargetDataLayout(generator)
    llvm.SetSourceFileName(module.reference, b"", 0)
    llvm.SetTarget(module.reference, machine.triple.encode())
    llvm.SetModuleDataLayout(module.reference, layout)
    llvm.DisposeTargetData(layout)
    return module


def _defined(symbols: list[Reference]) -> list[Reference]:
    return [symbol for symbol in symbols if not llvm.IsDeclaration(symbol)]


def _definitions(module: Module) -> list[Reference]:
    return _defined(module.functions() + module.variables())


def _weaken(module: Module, names: Collection[str]) -> None:
    """A function or a constant is the same in every object that has it, so LLVM may still look into it."""
    for symbol in _definitions(module) if names else ():
        if name_of(symbol) in names:
            is_fixed = llvm.IsAFunction(symbol) or llvm.IsGlobalConstant(symbol)
            llvm.SetLinkage(symbol, Linkage.WEAK_ODR if is_fixed else Linkage.WEAK)


def _rename_internals(module: Module) -> None:
    """A program's own `sin` or `memset` must not capture the calls that the code generator makes."""
    for symbol in _definitions(module):
        if llvm.GetLinkage(symbol) == Linkage.INTERNAL:
            llvm_ir.rename(symbol, f"local.{name_of(symbol)}")


def _internalise(module: Module, exports: Collection[str]) -> None:
    for symbol in _definitions(module):
        name = name_of(symbol)
        if name not in exports and not name.startswith("llvm."):
            llvm.SetLinkage(symbol, Linkage.INTERNAL)


def _tune(module: Module, machine: Machine) -> None:
    """Left alone, LLVM keeps to 256 bits on many processors with 512, and probes no large stack frame."""
    settings = {"target-cpu": machine.processor, "target-features": machine.features}
    if not machine.is_gpu:
        settings |= {"prefer-vector-width": "512", "probe-stack": "inline-asm"}
    for function in _defined(module.functions()):
        for name, value in settings.items():
            llvm_ir.set_string_attribute(function, name, value)


def _optimise(module: Module, generator: Reference, level: int) -> None:
    options = llvm.CreatePassBuilderOptions()
    llvm.PassBuilderOptionsSetSLPVectorization(options, int(level > 1))
    llvm.PassBuilderOptionsSetLoopVectorization(options, int(level > 1))
    error = llvm.RunPasses(module.reference, f"default<O{level}>".encode(), generator, options)
    llvm.DisposePassBuilderOptions(options)
    llvm_ir.check(error)


def _longest_block(module: Module) -> int:
    blocks = (block for function in module.functions() for block in llvm_ir.blocks_of(function))
    return max(sum(1 for _ in llvm_ir.instructions_from(llvm.GetFirstInstruction(block))) for block in blocks)


def _emit(module: Module, generator: Reference, kind: int) -> bytes:
    buffer, message = ctypes.c_void_p(), ctypes.c_char_p()
    if llvm.TargetMachineEmitToMemoryBuffer(generator, module.reference, kind, *map(ctypes.byref, (message, buffer))):
        raise CompilationError(None, f"LLVM: {llvm_ir.decode(message)}")
    code = llvm_ir.take_contents(buffer.value)
    if module.context.errors:
        raise CompilationError(None, f"LLVM: {'; '.join(module.context.errors)}")
    return code
