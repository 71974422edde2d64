"""LLVM's C interface, through ctypes: IR text in, an object file out.

MLIR's ExecutionEngine cannot choose the processor, link in LLVM IR of ours, or say which symbol is missing.
"""

from __future__ import annotations

import ctypes
import functools
import platform
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from dataclasses import dataclass
from typing import Any

from enzyme_mlir.native.isolation import llvm_library
from enzyme_mlir.support.errors import CompilationError

_INTERNAL_LINKAGE, _POSITION_INDEPENDENT, _DEFAULT_CODE_MODEL, _FUNCTION_INDEX = 8, 2, 0, -1
_WEAK_LINKAGE, _WEAK_ODR_LINKAGE = 5, 6
_ASSEMBLY_FILE, _OBJECT_FILE = 0, 1
_LONGEST_BLOCK = 15_000
"""Good register allocation is quadratic in a block's instructions. Past this many, we take the quick kind."""
_ARCHITECTURES = {"x86_64": "X86", "aarch64": "AArch64", "arm64": "AArch64"}


@functools.cache
def _library() -> ctypes.CDLL:
    # Its functions keep the interpreter lock, so that no fork can happen while LLVM holds a lock of its own.
    library = llvm_library()
    for part in ("TargetInfo", "Target", "TargetMC", "AsmPrinter", "AsmParser"):
        library[f"LLVMInitialize{_ARCHITECTURES[platform.machine()]}{part}"]()
    return library


class Handle(c_void_p):
    """A pointer to something of LLVM's. Being a subclass, ctypes does not turn it into a 32-bit `int` argument."""


@functools.cache
def _function(name: str, result: Any) -> Any:
    function = _library()[f"LLVM{name}"]
    function.restype = result
    return function


def call(name: str, *arguments: Any, result: Any = Handle) -> Any:
    """Call the function `LLVM<name>`."""
    return _function(name, result)(*arguments)


def check(error: Handle) -> None:
    """Raise an `LLVMErrorRef`, if it is one."""
    if error:
        raise CompilationError(None, f"LLVM: {_take_text(call('GetErrorMessage', error), 'DisposeErrorMessage')}")


def _take_text(message: Handle, dispose: str = "DisposeMessage") -> str:
    text = ctypes.string_at(message).decode(errors="replace")
    call(dispose, message)
    return text


def memory_buffer(content: bytes) -> Handle:
    return call("CreateMemoryBufferWithMemoryRangeCopy", content, c_size_t(len(content)), b"")


@dataclass(frozen=True)
class Target:
    triple: str
    processor: str
    features: str

    @property
    def has_fma(self) -> bool:
        return "+fma" in self.features.split(",") or not self.triple.startswith("x86")

    @property
    def register_bytes(self) -> int:
        """The size of a vector register."""
        features = self.features.split(",")
        return 64 if "+avx512f" in features else 32 if "+avx" in features else 16


@functools.cache
def host() -> Target:
    return Target(
        *(_take_text(call(f"Get{name}")) for name in ("DefaultTargetTriple", "HostCPUName", "HostCPUFeatures"))
    )


def generic() -> Target:
    """Any processor of this machine's architecture."""
    return Target(host().triple, "x86-64" if host().triple.startswith("x86") else "generic", "")


def compile_ir(
    sources: Sequence[str],
    *,
    exports: Collection[str] | None = None,
    weak: Collection[str] = (),
    target: Target | None = None,
    level: int = 3,
    assembly: bool = False,
) -> bytes:
    """Link modules of LLVM IR and compile them to a position-independent object file.

    Given `exports`, every other definition becomes internal, except that the loader may override those in `weak`.
    """
    target = target or host()
    with ExitStack() as cleanup:
        context = call("ContextCreate")
        cleanup.callback(call, "ContextDispose", context)  # Takes its modules with it.
        machine = cleanup.enter_context(_target_machine(target, level))
        layout = call("CreateTargetDataLayout", machine)
        cleanup.callback(call, "DisposeTargetData", layout)
        problems = cleanup.enter_context(_collect_errors(context))

        module, *others = (_parse(source, context, target, layout) for source in sources)
        _weaken(module, weak)
        _rename_internals(module)
        for other in others:
            if call("LinkModules2", module, other, result=c_int):
                raise CompilationError(None, f"LLVM: {'; '.join(problems)}")
        if exports is not None:
            _internalise(module, {*exports, *weak})
        _verify(module)
        _tune(module, context, target)
        _optimise(module, machine, level)
        if sum(map(len, sources)) > 20 * _LONGEST_BLOCK and _longest_block(module) > _LONGEST_BLOCK:
            machine = cleanup.enter_context(_target_machine(target, 0))
        code = _emit(module, machine, _ASSEMBLY_FILE if assembly else _OBJECT_FILE)
        if problems:
            raise CompilationError(None, f"LLVM: {'; '.join(problems)}")
        return code


@contextmanager
def _target_machine(target: Target, level: int) -> Iterator[Handle]:
    architecture = Handle()
    call("GetTargetFromTriple", target.triple.encode(), byref(architecture), None)
    description = (part.encode() for part in (target.triple, target.processor, target.features))
    machine = call("CreateTargetMachine", architecture, *description, level, _POSITION_INDEPENDENT, _DEFAULT_CODE_MODEL)
    try:
        yield machine
    finally:
        call("DisposeTargetMachine", machine)


@contextmanager
def _collect_errors(context: Handle) -> Iterator[list[str]]:
    """Without a handler, LLVM prints an error and exits."""
    problems: list[str] = []

    @ctypes.CFUNCTYPE(None, Handle, c_void_p)
    def handler(diagnostic: Handle, _: int) -> None:
        if call("GetDiagInfoSeverity", diagnostic, result=c_int) == 0:
            problems.append(_take_text(call("GetDiagInfoDescription", diagnostic)))

    call("ContextSetDiagnosticHandler", context, handler, None)
    yield problems


def _parse(source: str, context: Handle, target: Target, layout: Handle) -> Handle:
    module, message = Handle(), Handle()
    if call("ParseIRInContext", context, memory_buffer(source.encode()), byref(module), byref(message), result=c_int):
        raise CompilationError(None, f"LLVM: {_take_text(message)}")
    call("SetSourceFileName", module, b"", c_size_t(0))
    call("SetTarget", module, target.triple.encode())
    call("SetModuleDataLayout", module, layout)
    return module


def _members(parent: Handle, kind: str) -> Iterator[Handle]:
    member = call(f"GetFirst{kind}", parent)
    while member:
        yield member
        member = call(f"GetNext{kind}", member)


def _definitions(module: Handle, kinds: Sequence[str] = ("Function", "Global")) -> Iterator[Handle]:
    symbols = (symbol for kind in kinds for symbol in _members(module, kind))
    return (symbol for symbol in symbols if not call("IsDeclaration", symbol, result=c_int))


def _name(symbol: Handle) -> bytes:
    return call("GetValueName2", symbol, byref(c_size_t()), result=c_char_p)


def _weaken(module: Handle, names: Collection[str]) -> None:
    """A function or a constant is the same in every object that has it, so LLVM may still look into it."""
    for symbol in _definitions(module) if names else ():
        if _name(symbol).decode(errors="replace") in names:
            is_fixed = call("IsAFunction", symbol) or call("IsGlobalConstant", symbol, result=c_int)
            call("SetLinkage", symbol, _WEAK_ODR_LINKAGE if is_fixed else _WEAK_LINKAGE)


def _rename_internals(module: Handle) -> None:
    """A program's own `sin` or `memset` must not capture the calls that the code generator makes."""
    for symbol in _definitions(module):
        if call("GetLinkage", symbol, result=c_int) == _INTERNAL_LINKAGE:
            name = b"local." + _name(symbol)
            call("SetValueName2", symbol, name, c_size_t(len(name)))


def _internalise(module: Handle, exports: Collection[str]) -> None:
    for symbol in _definitions(module):
        name = _name(symbol).decode(errors="replace")
        if name not in exports and not name.startswith("llvm."):
            call("SetLinkage", symbol, _INTERNAL_LINKAGE)


def _verify(module: Handle) -> None:
    message, return_status = Handle(), 2
    broken = call("VerifyModule", module, return_status, byref(message), result=c_int)
    text = _take_text(message)
    if broken:
        raise CompilationError(None, f"LLVM: {text}")


def _tune(module: Handle, context: Handle, target: Target) -> None:
    """Left alone, LLVM keeps to 256 bits on many processors with 512, and probes no large stack frame."""
    settings = {
        "target-cpu": target.processor,
        "target-features": target.features,
        "prefer-vector-width": "512",
        "probe-stack": "inline-asm",
    }
    attributes = [
        call("CreateStringAttribute", context, key.encode(), len(key), value.encode(), len(value))
        for key, value in settings.items()
    ]
    for function in _definitions(module, ["Function"]):
        for attribute in attributes:
            call("AddAttributeAtIndex", function, _FUNCTION_INDEX, attribute)


def _optimise(module: Handle, machine: Handle, level: int) -> None:
    options = call("CreatePassBuilderOptions")
    call("PassBuilderOptionsSetSLPVectorization", options, int(level > 1))
    call("PassBuilderOptionsSetLoopVectorization", options, int(level > 1))
    error = call("RunPasses", module, f"default<O{level}>".encode(), machine, options)
    call("DisposePassBuilderOptions", options)
    check(error)


def _longest_block(module: Handle) -> int:
    return max(
        sum(1 for _ in _members(block, "Instruction"))
        for function in _definitions(module, ["Function"])
        for block in _members(function, "BasicBlock")
    )


def _emit(module: Handle, machine: Handle, kind: int) -> bytes:
    buffer, message = Handle(), Handle()
    if call("TargetMachineEmitToMemoryBuffer", machine, module, kind, byref(message), byref(buffer), result=c_int):
        raise CompilationError(None, f"LLVM: {_take_text(message)}")
    code = ctypes.string_at(call("GetBufferStart", buffer), call("GetBufferSize", buffer, result=c_size_t))
    call("DisposeMemoryBuffer", buffer)
    return code
