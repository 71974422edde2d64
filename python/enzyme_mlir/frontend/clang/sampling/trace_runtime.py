"""Linking the C that a probabilistic program needs: `runs.c`, and `traces.c` unless it has a runtime of its own."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from enzyme_mlir.frontend.clang.driver import toolchain
from enzyme_mlir.frontend.clang.sampling.generative import RUNS, RUNTIME
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Context, Module, llvm
from enzyme_mlir.support.errors import InputError, SourcePosition


def define_runs(module: Module) -> None:
    """Give a program that runs models the functions of `runs.c`."""
    if module.function("enzyme_run_start"):
        definitions = module.context.parse(toolchain.compile_own("sampling/runs.c"), "sampling/runs.c")
        llvm.StripModuleDebugInfo(definitions.reference)
        module.absorb_weakly(definitions)


def default_runtime(link: Sequence[str], bitcodes: Sequence[bytes], output: Path) -> list[str]:
    """What a link needs besides: the default trace runtime, if the program calls for one and has no part of its own.

    A runtime may come from any compiler and any library, so we ask the linker what is missing.
    """
    if not any(name.encode() in bitcode for name in RUNS for bitcode in bitcodes):
        return []
    trial = [*link, "-Wl,-z,defs,--warn-unresolved-symbols,--no-demangle", "-fno-lto", "-o", os.fspath(output)]
    complaints = subprocess.run(trial, capture_output=True, check=False, env=os.environ | {"LC_ALL": "C"}).stderr
    unresolved = "\n".join(re.findall(r"undefined (?:reference to|symbol:) (\S+)", os.fsdecode(complaints)))
    missing = [name for name in RUNTIME if name in unresolved]
    if not missing:
        return []
    position, is_begun = _survey(bitcodes)
    if is_begun or len(missing) < len(RUNTIME):
        hint = "define all 13 functions with C linkage, or none, to have the default runtime"
        raise InputError(position, f"the trace runtime lacks {', '.join(missing)}", hint=hint)
    toolchain.run(
        [*toolchain.clang(), "-O2", "-fPIC", "-c", toolchain.RUNTIME_DIRECTORY / "sampling/traces.c", "-o", output]
    )
    return [os.fspath(output)]


def _survey(bitcodes: Sequence[bytes]) -> tuple[SourcePosition | None, bool]:
    """Where a model is first run, and whether some source defines a function of the runtime."""
    with Context() as context:
        functions = [function for bitcode in bitcodes for function in context.parse(bitcode, "unit").functions()]

        def named(names: Sequence[str]) -> list[llvm_ir.Reference]:
            return [function for function in functions if any(name in llvm_ir.name_of(function) for name in names)]

        positions = (llvm_ir.position_of(call) for function in named(RUNS) for call in llvm_ir.calls_of(function))
        return next(positions, None), not all(map(llvm.IsDeclaration, named(RUNTIME)))
