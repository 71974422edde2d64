"""Compiling a function for a GPU, and the two ways into it. Either runs a task under `cuda_run` of `runtime/cuda.c`.

An array may be on the host or on the device; the run-time system asks the driver which, and copies those of the host.
Python passes all arguments and results in one array of words, the *frame*, since the usual builtin takes only NumPy's.
"""

from __future__ import annotations

from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.backend import runtime
from enzyme_mlir.backend.abi import ENTRY, Argument, Signature, Value, call_entry, declare_entry, entry_arguments
from enzyme_mlir.backend.calling import interrupts
from enzyme_mlir.backend.calling.builtin import symbol_of, wrapper_source
from enzyme_mlir.backend.calling.c_interface import CFunction
from enzyme_mlir.backend.calling.executable import Binary, Contract
from enzyme_mlir.backend.calling.globals import share
from enzyme_mlir.backend.device import ptx
from enzyme_mlir.backend.device.frames import FRAME_SIGNATURE, PROGRAM, Frame
from enzyme_mlir.backend.device.separation import define_stubs, separate
from enzyme_mlir.backend.device.targets import Gpu, Launcher
from enzyme_mlir.backend.lowering.pipeline import Lowered, lower, optimise
from enzyme_mlir.backend.settings import Settings
from enzyme_mlir.backend.writer import Writer, string_constant
from enzyme_mlir.native import codegen
from enzyme_mlir.support.garbage import collector_paused

_PRELUDE = f"""
@{PROGRAM} = external global i8
declare void @enzyme.cuda_run(ptr, ptr, ptr)
declare ptr @enzyme.cuda_mirror(ptr, i64, i1)
declare void @enzyme.cuda_finish()
declare ptr @enzyme.cuda_detach(ptr)
declare void @enzyme.cuda_deliver(ptr, ptr, i64)
"""


@dataclass(frozen=True)
class Halves(Lowered):
    """The host code, which holds the PTX of the kernels."""

    ptx: str


def lower_halves(module: ir.Operation, settings: Settings, launcher: Launcher, *, with_polls: bool = False) -> Halves:
    """As `lower`, for a module whose loops `launcher` has scheduled."""
    holder = ir.Module.create(module.location)
    kernels = holder.operation
    stubs = separate(module, kernels)
    if with_polls:
        interrupts.add_polls(module)
    device = lower(kernels, settings, Gpu())
    text = ptx.compile_kernels(device.sources, [stub.kernel for stub in stubs], device.failures)
    host = lower(module, settings, launcher, finish=lambda lowered: define_stubs(lowered, stubs))
    program = f"@{PROGRAM} = global {{ptr, [4 x i64]}} {{ptr @ptx, [4 x i64] zeroinitializer}}\n"
    failures = [*host.failures, *device.failures, ptx.OUT_OF_MEMORY]
    return Halves([*host.sources, program + string_constant("@ptx", text)], failures, text)


def compile_device_entry(
    module: ir.Operation, contract: Contract, settings: Settings, *, assembly: bool = False
) -> Binary:
    """As `compile_entry`. The binary's one builtin takes the frame, and its assembly is the PTX."""
    launcher = Launcher()
    with collector_paused():
        shared = share(module, contract.shared)
        optimise(module, settings, launcher, ENTRY)
        halves = lower_halves(module, settings, launcher, with_polls=True)
    sources = [*halves.sources, interrupts.SOURCE, _frame_source(contract.signature), wrapper_source(FRAME_SIGNATURE)]
    exports, weak = [symbol_of(FRAME_SIGNATURE), PROGRAM], [each.symbol for each in shared]
    code = halves.ptx.encode() if assembly else codegen.compile_ir(sources, exports=exports, weak=weak, level=1)
    return Binary(code, (FRAME_SIGNATURE,), [*halves.failures, runtime.OUT_OF_MEMORY], shared)


def _mirrored(code: Writer, signature: Signature, position: int, data: str, sizes: list[str]) -> list[Argument]:
    length = str(signature.parameters[position].element.size)
    for size in sizes:
        length = code.let(f"mul i64 {length}, {size}")
    is_written = str(position in signature.in_place).lower()
    mirror = code.let(f"call ptr @enzyme.cuda_mirror(ptr {data}, i64 {length}, i1 {is_written})")
    return entry_arguments(code, mirror, sizes)


def _frame_source(signature: Signature) -> str:
    """The LLVM IR of a function of `FRAME_SIGNATURE` that calls the entry."""
    code, frame, arguments = Writer(), Frame.of(signature), list[Argument]()

    def word(number: int) -> str:
        return code.let(f"getelementptr i64, ptr %frame, i64 {number}")

    for position, (value, at) in enumerate(zip(signature.parameters, frame.parameters, strict=True)):
        if value.shape is None:
            arguments.append((value.llvm, code.let(f"load {value.llvm}, ptr {word(at)}")))
            continue
        sizes = [code.let(f"load i64, ptr {word(at + 2 + axis)}") for axis in range(len(value.shape))]
        arguments += _mirrored(code, signature, position, code.let(f"load ptr, ptr {word(at)}"), sizes)
    results = call_entry(code, signature, arguments)
    code.do("call void @enzyme.cuda_finish()")
    for value, at, result in zip(signature.results, frame.results, results, strict=True):
        for number, field in enumerate(_fields(code, value, result)):
            code.do(f"store {field}, ptr {word(at + number)}")
    code.do("ret void")
    task, outer = code.define("internal void @task(ptr %frame)"), Writer()
    outer.do(f"call void @enzyme.cuda_run(ptr @{PROGRAM}, ptr @task, ptr %frame)")
    outer.do("ret void")
    head = f"void @{FRAME_SIGNATURE.entry}(ptr %base, ptr %frame, i64 %offset, i64 %size, i64 %stride)"
    return _PRELUDE + declare_entry(signature, arguments) + task + outer.define(head)


def _fields(code: Writer, value: Value, result: str) -> list[str]:
    """What the frame holds of a result, each with its type."""
    if value.shape is None:
        return [f"i8 {code.let(f'zext i1 {result} to i8')}" if value.llvm == "i1" else f"{value.llvm} {result}"]
    base, data = (code.let(f"extractvalue {value.llvm} {result}, {field}") for field in (0, 1))
    sizes = [code.let(f"extractvalue {value.llvm} {result}, 3, {axis}") for axis in range(len(value.shape))]
    allocation = code.let(f"call ptr @enzyme.cuda_detach(ptr {base})")
    return [f"ptr {data}", f"ptr {allocation}", *(f"i64 {size}" for size in sizes)]


class DeviceCFunction(CFunction):
    """An exported function that runs on a GPU. Its prototype is the same as on the host."""

    def source(self) -> str:
        outer = Writer()
        outer.do(f"call void @enzyme.cuda_run(ptr @{PROGRAM}, ptr @enzyme.task, ptr %frame)")
        outer.do("ret void")
        return _PRELUDE + outer.define("internal void @enzyme.on_gpu(ptr %frame)") + self._source("enzyme.on_gpu")

    def _pass_array(self, code: Writer, position: int, data: str, sizes: list[str]) -> list[Argument]:
        return _mirrored(code, self._signature, position, data, sizes)

    def _call(self, code: Writer, arguments: list[Argument]) -> list[str]:
        results = super()._call(code, arguments)
        code.do("call void @enzyme.cuda_finish()")
        return results

    def _store(self, code: Writer, scalar: str, size: int, target: str) -> None:
        super()._store(code, scalar, size, copy := code.let(f"alloca [{size} x i8], align 16"))
        self._hand_over(code, target, "null", copy, str(size))

    def _hand_over(self, code: Writer, target: str, base: str, data: str, length: str) -> None:
        code.do(f"call void @enzyme.cuda_deliver(ptr {target}, ptr {data}, i64 {length})")
