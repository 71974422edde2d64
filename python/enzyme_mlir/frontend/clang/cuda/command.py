"""Compiling the device code of a CUDA source, to PTX or to a cubin. The driver API loads either."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from enzyme_mlir.backend.device import toolkit
from enzyme_mlir.frontend.clang.cuda import libdevice
from enzyme_mlir.frontend.clang.driver import toolchain
from enzyme_mlir.frontend.clang.driver.flags import CommandLine, Source
from enzyme_mlir.frontend.clang.extraction import notes
from enzyme_mlir.native import codegen, llvm_ir
from enzyme_mlir.native.llvm_ir import Context, Linkage, Module, llvm, name_of
from enzyme_mlir.support import progress
from enzyme_mlir.support.errors import CompilationError, InputError

_DEVICE_ONLY = ("--cuda-device-only", "--offload-device-only")
_CHIP = re.compile(r"(?:--cuda-gpu-arch|--offload-arch)=(.*)")
_NEWEST_PTX, _CHIPS_OF_OLDER_PTX = "+ptx88", 90


def compile_for_device(source: Source, line: CommandLine, options: Sequence[str], output: Path) -> None:
    """Write PTX under `-S`, and a cubin under `-c`."""
    if not line.stops_at or not any(option in _DEVICE_ONLY for option in options):
        hint = "give --cuda-device-only with -S for PTX or with -c for a cubin, and load that with cuModuleLoad"
        raise InputError(None, f"only the device code of '{source.path}' can be compiled", hint=hint)
    machine = _machine(options)
    for_device = ["-nocudainc", "-nocudalib", "-Wno-unknown-cuda-version", f"--cuda-feature={machine.features}"]
    for_device += [_DEVICE_ONLY[0], f"--cuda-gpu-arch={machine.processor}", "-fno-math-errno"]
    headers = ["-isystem", str(toolkit.headers()), "-isystem", str(toolkit.installed("cuda_nvcc/include"))]
    prelude = ["-fdeclspec", "-Xclang", "-target-sdk-version=12.9", "-include", "enzyme_cuda.h"]
    options = [*for_device, *headers, *prelude, *options]
    progress.begin("parsing")
    with Context() as context:
        module = context.parse(toolchain.front_end(source, options), source.path)
        if any("__enzyme_" in name_of(each) for each in (*module.functions(), *module.variables())):
            from enzyme_mlir.frontend.clang.cuda.program import DeviceProgram

            if notes.are_signs_needed(module, source):
                notes.note_signs(module, source, options)
            progress.begin("differentiating")
            DeviceProgram(module).differentiate(line)
        progress.begin("generating machine code")
        runtime = Source(str(toolchain.RUNTIME_DIRECTORY / "cuda.cu"), source.language)
        ptx = _to_ptx(module, toolchain.front_end(runtime, [*for_device, "-O1"]), machine)
    if line.stops_at == "-S":
        output.write_bytes(ptx)
    else:
        (given := output.with_suffix(".ptx")).write_bytes(ptx)
        toolchain.run([toolkit.ptxas(), f"-arch={machine.processor}", given, "-o", output])


def _machine(options: Sequence[str]) -> codegen.Machine:
    chips = list(dict.fromkeys(found[1] for found in map(_CHIP.fullmatch, options) if found))
    if not chips:
        return codegen.nvidia()
    if len(chips) > 1 or not (number := re.fullmatch(r"sm_(\d+)[af]?", chips[0])) or int(number[1]) < 70:
        hint = "name one, from sm_70 on. PTX for it also runs on every later GPU"
        raise InputError(None, f"cannot compile for {' and '.join(chips)}", hint=hint)
    machine = codegen.nvidia(chips[0])
    return machine if int(number[1]) <= _CHIPS_OF_OLDER_PTX else replace(machine, features=_NEWEST_PTX)


def _to_ptx(module: Module, runtime: bytes, machine: codegen.Machine) -> bytes:
    symbols = [each for each in (*module.functions(), *module.variables()) if not llvm.IsDeclaration(each)]
    kept = (Linkage.EXTERNAL, Linkage.WEAK, Linkage.WEAK_ODR)
    exports = [name_of(each) for each in symbols if llvm.GetLinkage(each) in kept or _is_kernel(each)]
    for kernel in filter(_is_kernel, symbols):  # An instance of a template, or a static one.
        llvm.SetLinkage(kernel, Linkage.EXTERNAL)
    module.absorb(module.parse_part(runtime, "cuda.cu"))
    libdevice.redirect_math(module)
    _refuse_undefined(module)
    llvm.StripModuleDebugInfo(module.reference)
    sources = [module.bitcode(), toolkit.libdevice().read_bytes()]
    return codegen.compile_ir(sources, exports=exports, machine=machine, assembly=True)


def _is_kernel(symbol: llvm_ir.Reference) -> bool:
    ptx_kernel = 71
    return bool(llvm.IsAFunction(symbol)) and llvm.GetFunctionCallConv(symbol) == ptx_kernel


def _refuse_undefined(module: Module) -> None:
    """Other sources may define the user's functions, but nothing defines ours for a device."""
    for function in filter(llvm.IsDeclaration, module.functions()):
        if name_of(function).startswith("enzyme.") and (calls := llvm_ir.calls_of(function)):
            message = "this derivative needs Enzyme's run-time system, which a GPU does not have"
            hint = (
                "use __enzyme_autodiff or __enzyme_fwddiff, and give each pointer that may lead to active data a shadow"
            )
            where = llvm_ir.position_of(calls[0]) or module.position
            raise CompilationError(where, message, notes=[f"it calls '{name_of(function)}'"], hint=hint)
