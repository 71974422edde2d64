"""A C file as an MLIR module for the Python API: each function that it exports takes arrays for its pointers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from mlir import ir

from enzyme_mlir.dialect.signatures import function_type
from enzyme_mlir.frontend.clang.driver import flags, toolchain
from enzyme_mlir.frontend.clang.extraction import math_state, notes
from enzyme_mlir.frontend.clang.extraction.types.c_types import pointee_of
from enzyme_mlir.frontend.clang.extraction.types.declared_types import declared_types, is_unsigned
from enzyme_mlir.frontend.clang.markers.expansion import EITHER_MODE, Nesting
from enzyme_mlir.frontend.clang.program import Program
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.cloning import clone_body
from enzyme_mlir.ir.llvm import is_pointer
from enzyme_mlir.ir.memrefs import VIEW
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.symbols import has_body, name_of, parameter_name
from enzyme_mlir.ir.traversal import body_of, ops_in
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Context, Linkage, Module, Reference, llvm
from enzyme_mlir.prepare.ties import keeping_ties
from enzyme_mlir.support import progress

_OPTIONS = ("-O2", "-fPIC")


def import_source(path: str) -> ir.Module:
    """Compile a C file into the current context. Only its functions of numbers and pointers to numbers are offered."""
    (source,) = flags.parse([str(Path(path).absolute()) if path.startswith(("-", "@")) else path]).sources
    with progress.of(path), Context() as context:
        module = context.parse(toolchain.front_end(source, _OPTIONS), path)
        if notes.are_signs_needed(module, source):
            notes.note_signs(module, source, _OPTIONS)
        signatures = {llvm_ir.name_of(each): _elements(each) for each in module.functions() if _is_exported(each)}
        offered = {name: elements for name, elements in signatures.items() if elements is not None}
        declared = {name: declared_types(module.get(name)) for name in offered}
        with entries_for(module, {name: name for name in offered}) as (imported, raised):
            for name, elements in offered.items():
                _mark_unsigned(_add_entry(imported.operation, name, raised[name], elements), declared[name])
    return imported


@contextmanager
def entries_for(module: Module, functions: Mapping[str, str]) -> Iterator[tuple[ir.Module, dict[str, ir.Operation]]]:
    """Import a module, and raise these functions, which are given by the names that their entries are to have.

    The body of the `with` adds the entries. All else is private, and is dropped afterwards unless they use it.
    """
    math_state.keep_own_signgam(module)
    program = Program(module)
    program.refuse_constructors()
    imported, expander = program.expander(list(functions.values()), is_whole=True)
    symbols = expander.symbols
    named = {name_of(op): op for op in ops_in(body_of(imported.operation)) if "sym_name" in op.attributes}
    for site in program.sites:
        expander.define_thunk(site, in_place=True)
    raised = {name: expander.by_value(symbols[each], Nesting((EITHER_MODE,))) for name, each in functions.items()}
    expander.finish()
    expander.discard_adapters()
    for symbol in named.values():
        if symbol.name != "llvm.func" or has_body(symbol):
            symbol.attributes["sym_visibility"] = ir.StringAttr.get("private")
    for name in filter(named.__contains__, functions):
        ir.SymbolTable.replace_all_symbol_uses(name, f"{name}.in_c", imported.operation)
        ir.SymbolTable.set_symbol_name(named[name], f"{name}.in_c")
    yield imported, raised
    with keeping_ties(imported.operation):
        run_passes(imported.operation, "symbol-dce,canonicalize,cse")


def add_entry(
    module: ir.Operation, name: str, inputs: Sequence[tuple[str | None, ir.Type]], results: Sequence[ir.Type]
) -> ir.Operation:
    """Add an empty function for Python to call, whose parameters have these names and types."""
    with ir.InsertionPoint(body_of(module)):
        type_ = ir.TypeAttr.get(ir.FunctionType.get([each for _, each in inputs], results))
        entry = build.op("func.func", [], [], 1, function_type=type_, sym_name=ir.StringAttr.get(name))
    marks.FROM_C.put(entry)
    if all(each for each, _ in inputs):
        named = [ir.DictAttr.get({marks.PARAMETER: ir.StringAttr.get(each)}) for each, _ in inputs]
        entry.attributes["arg_attrs"] = ir.ArrayAttr.get(named)
    build.add_block(entry, [each for _, each in inputs])
    return entry


def _is_exported(function: Reference) -> bool:
    is_plain = not llvm.IsDeclaration(function) and not llvm.IsFunctionVarArg(llvm.GlobalGetValueType(function))
    return is_plain and llvm.GetLinkage(function) == Linkage.EXTERNAL and llvm_ir.name_of(function) != "main"


def _elements(function: Reference) -> list[str] | None:
    """The element type of each pointer parameter. None if Python cannot call the function."""
    signature = llvm.GlobalGetValueType(function)
    parameters = llvm_ir.parameters_of(function)
    pointers = [each for each in parameters if llvm_ir.is_pointer(llvm.TypeOf(each))]
    others = [llvm.GetReturnType(signature), *(llvm.TypeOf(each) for each in parameters if each not in pointers)]
    declared = dict(zip(parameters, declared_types(function), strict=False))
    elements = [element for pointer in pointers if (element := _element(pointer, declared[pointer]))]
    return elements if len(elements) == len(pointers) and all(map(llvm_ir.is_number_or_void, others)) else None


def _element(pointer: Reference, declared: str) -> str | None:
    """Clang stores each parameter on entry, under the tag of its type. A `char` is a number only if it has a sign."""
    store = next(filter(llvm.IsAStoreInst, llvm_ir.users_of(pointer)), None)
    return "i8" if declared in ("signed char", "unsigned char") else pointee_of(store) if store else None


def _mark_unsigned(entry: ir.Operation, declared: list[str]) -> None:
    if positions := [position for position, basic in enumerate(declared) if is_unsigned(basic)]:
        marks.UNSIGNED.put(entry, ir.DenseI64ArrayAttr.get(positions, entry.context))


def _add_entry(module: ir.Operation, name: str, raised: ir.Operation, elements: list[str]) -> ir.Operation:
    """Add a function that takes memrefs. Its casts to pointers cancel against the views in the raised body."""
    signature, remaining = function_type(raised), map(ir.Type.parse, elements)
    with raised.location:
        inputs = [ir.MemRefType.get([build.DYNAMIC], next(remaining)) if is_pointer(t) else t for t in signature.inputs]
        named = [(parameter_name(raised, number), type_) for number, type_ in enumerate(inputs)]
        entry = add_entry(module, name, named, signature.results)
        with ir.InsertionPoint(body := body_of(entry)):
            pairs = zip(body.arguments, signature.inputs, strict=True)
            arguments = [each if each.type == t else build.value(VIEW, [each], t) for each, t in pairs]
            build.op("func.return", clone_body(body_of(raised), arguments))
    return entry
