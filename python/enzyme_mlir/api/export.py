"""Writing a compiled function out, in forms that need neither Python nor this package."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mlir import ir

from enzyme_mlir.api.bounds.lookups import do_without_table
from enzyme_mlir.api.entries.recipe import Interface, Recipe, differentiated
from enzyme_mlir.api.files import refuse_inputs, write
from enzyme_mlir.api.instance import Instance
from enzyme_mlir.backend import runtime
from enzyme_mlir.backend.abi import ENTRY
from enzyme_mlir.backend.calling.c_interface import CFunction, is_header, result_shapes
from enzyme_mlir.backend.calling.globals import Globals, Shared, initialise
from enzyme_mlir.backend.device.entries import DeviceCFunction, lower_halves
from enzyme_mlir.backend.device.targets import Launcher
from enzyme_mlir.backend.lowering.pipeline import lower, optimise
from enzyme_mlir.backend.lowering.stand_ins import do_without_stand_ins
from enzyme_mlir.backend.lowering.target import Target
from enzyme_mlir.backend.settings import Settings
from enzyme_mlir.frontend.flang.names import OF_LIBRARY
from enzyme_mlir.frontend.flang.toolchain import runtime_library
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.native import codegen
from enzyme_mlir.native.loader import system_symbol
from enzyme_mlir.support.errors import ArgumentError, CompilationError


def export(
    instance: Instance, recipe: Recipe, destination: str | os.PathLike[str], name: str | None, portable: bool
) -> None:
    """Does the work of `Compiled.export`."""
    source, path = instance.source, Path(destination)
    if path.suffix not in (".mlir", ".so", ".o"):
        raise ArgumentError(None, f"cannot tell what to export to '{path}'", hint="end it in .mlir, .so or .o")
    header = path.with_suffix(".h")
    refuse_inputs([path], [*instance.files, *source.choices.libraries])
    if path.suffix != ".mlir" and not _is_ours_to_replace(header):
        message = f"cannot write '{header}', the header for '{path}': it exists, and is not as an export left it"
        raise ArgumentError(None, message, hint="export under another name, or move that file away")
    with differentiated(source, recipe) as (module, interface):
        _keep_globals(module, interface.shared, instance.globals)
        name, symbols = name or interface.name, Symbols(module)
        if name != interface.name and symbols.find(name) is not None:
            raise ArgumentError(None, f"the program already has a symbol '{name}'", hint="choose another name")
        symbols.rename(interface.name, name if path.suffix == ".mlir" else ENTRY)
        if path.suffix == ".mlir":
            do_without_table(module)
            do_without_stand_ins(module)
            write({path: module.get_asm(binary=True)})
            return
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise ArgumentError(interface.position, f"{name!r} is not a name in C", hint="choose one with name=...")
        if system_symbol(name):
            raise ArgumentError(interface.position, f"the C library has a '{name}'", hint="choose another name")
        settings = replace(source.choices.settings, threads=False, blas=None)
        function, code = _compile(module, interface, name, settings, codegen.generic() if portable else codegen.host())
    library = _link(code, source.choices.libraries) if path.suffix == ".so" else code
    write({path: library, header: function.header().encode()})


def _compile(
    module: ir.Operation, interface: Interface, name: str, settings: Settings, machine: codegen.Machine
) -> tuple[CFunction, bytes]:
    """The host code of a function on a GPU does too little to gain from one processor, so it is always portable."""
    target = Launcher(codegen.generic()) if settings.on_gpu else Target(machine)
    optimise(module, settings, target, ENTRY)
    parts = name, interface.signature, interface.parameter_names, result_shapes(Symbols(module)[ENTRY])
    if isinstance(target, Launcher):
        function: CFunction = DeviceCFunction(*parts)
        sources = [*lower_halves(module, settings, target).sources, *runtime.sources(runtime.FOR_GPUS)]
    else:
        function, sources = CFunction(*parts), lower(module, settings, target).sources
    sources = [*sources, function.source(), *runtime.sources(runtime.STANDALONE)]
    return function, codegen.compile_ir(sources, exports=[name], machine=target.machine, level=settings.level)


def _keep_globals(module: ir.Operation, shared: Sequence[Shared], globals_: Globals) -> None:
    """Make the exported globals start with the values that they have now."""
    used = {each: op for each in shared if (op := Symbols(module).find(each.name)) is not None}
    for variable in filter(used.__contains__, globals_.with_new_addresses):
        message = f"cannot export this function: the global '{variable.name}' holds addresses, and has changed"
        raise ArgumentError(variable.position, message, hint="export from a load of the program that has not run")
    for variable, contents in globals_.values().items():
        if variable in used:
            initialise(used[variable], contents)


def _is_ours_to_replace(header: Path) -> bool:
    """Whether the header is absent, or is one of ours. The user did not name it, and so has not agreed to lose it."""
    try:
        return not os.path.lexists(header) or (header.is_file() and is_header(header.read_text(errors="replace")))
    except OSError:
        return False


def _link(code: bytes, libraries: tuple[str, ...]) -> bytes:
    compiler = shlex.split(os.environ.get("CC") or "cc")
    needed = [os.path.abspath(each) if os.path.exists(each) else f"-l:{each}" for each in libraries]
    needed += [runtime_library()] if any(prefix.encode() in code for prefix in OF_LIBRARY) else []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "code.o").write_bytes(code)
        command = [*compiler, "-shared", "-pthread", "-Wl,--no-undefined", "-o", "code.so", "code.o", *needed, "-lm"]
        try:
            subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True, errors="replace")
        except OSError as error:
            hint = "name a C compiler in CC, or export an object file (.o) and link it elsewhere"
            raise CompilationError(None, f"cannot run '{compiler[0]}' to link: {error.strerror}", hint=hint) from None
        except subprocess.CalledProcessError as error:
            hint = "name the libraries that it calls, such as LAPACK: load(..., libraries=[path])"
            notes = error.stderr.splitlines()
            raise CompilationError(None, "cannot link the library", notes=notes, hint=hint) from None
        return Path(folder, "code.so").read_bytes()
