"""From a Fortran source to the bitcode that the C route starts from."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from enzyme_mlir.frontend.clang.driver.flags import Source
from enzyme_mlir.frontend.flang import fir, flat, notes, toolchain
from enzyme_mlir.frontend.flang.implicit import translate_implicit
from enzyme_mlir.frontend.flang.lowering import closures
from enzyme_mlir.frontend.flang.names import FORTRAN
from enzyme_mlir.frontend.flang.requests import translate_requests
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Context, Linkage, Module, Reference, llvm

# At -O0 flang would leave every array operation to its library. The program's own level applies later, in LLVM.
# The variables of a main program are saved anyway. As globals they can have shadows, for its internal procedures.
_ANALYSABLE = ("-O2", "-g", "-fsave-main-program")


def front_end(source: Source, options: Sequence[str], edit: Callable[[fir.Module], None] | None = None) -> bytes:
    """Unoptimised bitcode, with requests in the form of C's. `edit` may add to the HLFIR."""
    with tempfile.TemporaryDirectory(prefix="enzyme-fc.") as scratch:
        stages = toolchain.Stages(source, [*options, *_ANALYSABLE], Path(scratch))
        translate_requests(high := fir.Module(stages.hlfir()))
        translate_implicit(high)
        if edit:
            edit(high)
        typed = notes.name_calls_by_types(low := fir.Module(stages.fir(high.text())))
        text = _with_paths(stages.llvm(low.text()), source.path, instead_of=stages.between)
    with Context() as context:
        module = context.parse(os.fsencode(text), source.path)
        llvm.SetSourceFileName(module.reference, path := llvm_ir.encode(source.path), len(path))
        notes.note_types(module, typed)
        for function in module.functions():
            _tidy(module, function)
        for symbol, names in high.parameter_names.items():
            for parameter, name in zip(llvm_ir.parameters_of(module.get(symbol)), names, strict=False):
                llvm_ir.rename(parameter, name)
        closures.add_closed_forms(module)
        return module.bitcode()


def _with_paths(text: str, source: str, *, instead_of: Path) -> str:
    """Name each file as the user would. Flang gives a base name, and takes its last input for the source."""

    def renamed(file: re.Match[str]) -> str:
        path = os.path.join(fir.unquoted(file[2]), fir.unquoted(file[1]))
        shown = source if Path(path) == instead_of else fir.as_shown(path)
        return f"!DIFile(filename: {fir.quoted(shown)}, directory: {fir.quoted(os.getcwd())}"

    return re.sub(r'!DIFile\(filename: "([^"]+)", directory: "([^"]*)"', renamed, text)


def _tidy(module: Module, function: Reference) -> None:
    name = llvm_ir.name_of(function)
    if not llvm.IsDeclaration(function):
        llvm_ir.set_string_attribute(function, FORTRAN, "")
    if flat.SUFFIX.search(name):
        llvm.SetLinkage(function, Linkage.INTERNAL)
    if flat.SUFFIX.search(name) or name.startswith("__enzyme_"):
        _mark_whole(function)
    elif llvm.IsDeclaration(function) and not llvm.CountParams(function):
        _declare_as_called(module, function)


def _mark_whole(function: Reference) -> None:
    """To the C route, an argument without `noundef` may be a piece of a struct."""
    whole = llvm.CreateEnumAttribute(llvm.GetValueContext(function), llvm_ir.attribute_kind("noundef"), 0)
    for index in range(1, llvm.CountParams(function) + 1):
        llvm.AddAttributeAtIndex(function, index, whole)
        for call in llvm_ir.calls_of(function):
            llvm.AddCallSiteAttribute(call, index, whole)


def _declare_as_called(module: Module, function: Reference) -> None:
    """An `external` procedure is declared with no parameters if the source names it before it calls it."""
    types = {llvm.GetCalledFunctionType(call) for call in llvm_ir.calls_of(function)}
    if len(types) == 1 and llvm.GlobalGetValueType(function) not in types:
        name, fitting = llvm_ir.name_of(function), llvm.AddFunction(module.reference, b"", *types)
        llvm.ReplaceAllUsesWith(function, fitting)
        llvm.DeleteFunction(function)
        llvm_ir.rename(fitting, name)
