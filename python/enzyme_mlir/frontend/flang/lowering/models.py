"""Giving the calls of flang's run-time library bodies that can be differentiated.

The library is generic: it reads ranks and types from descriptors as it runs, and moves bytes. Our models in `runtime/`
are C++ templates with the same names and parameters. We instantiate one for the types that `notes.py` has kept:

    call @_FortranASpread(%result, %source, ...)

    extern "C" void model0(Array<double, 2, allocatable> *a0, Array<double, 1, section> *a1, ...) { Spread(a0, a1, ...);
    }

Inlined, that is a plain loop nest on doubles. Only the copy that is differentiated gets the models.
A call that has none stays as it is, which is an error only if it may touch active data.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable

from enzyme_mlir.frontend.clang.driver import toolchain as clang
from enzyme_mlir.frontend.flang import fir, notes
from enzyme_mlir.frontend.flang.lowering.tables import Category, Structs, Unsupported, intrinsic_type
from enzyme_mlir.frontend.flang.toolchain import RUNTIME_DIRECTORY
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Linkage, Module, Reference, llvm

_HEADERS = ("allocation.h", "lists.h", "intrinsics.h", "transfers.h")
_OPTIONS = ("-std=c++20", "-O1", "-Xclang", "-disable-llvm-passes", "-fno-exceptions", "-fno-rtti", "-fPIC", "-w")
_KINDS = re.compile(r"^(io)?(Cpp)?|((Integer|Unsigned|Real|Complex|Logical|_)\d+)+$")
_IN_CPP = {"void": "void", "i1": "bool", "ptr": "void *", "float": "float", "double": "double"}
_IN_CPP |= {f"i{bits}": f"int{bits}_t" for bits in (8, 16, 32, 64)} | {"x86_fp80": "long double"}
_ELEMENTS = {
    r"i(8|16|32|64)": (Category.INTEGER, 8),
    r"ui(\d+)": (Category.UNSIGNED, 8),
    r"f(\d+)": (Category.REAL, 8),
    r"complex<f(\d+)>": (Category.COMPLEX, 8),
    r"!fir\.logical<(\d+)>": (Category.LOGICAL, 1),
    r"!fir\.char<(\d+).*": (Category.CHARACTER, 1),
}
"""The category of each, and what its number is to be divided by to give the kind."""


@functools.cache
def _models() -> set[str]:
    text = "".join((RUNTIME_DIRECTORY / header).read_text() for header in _HEADERS)
    reductions = [name + form for name in re.findall(r"(?m)^REDUCTION\((\w+)", text) for form in ("", "Dim")]
    return {*re.findall(r"\bMODEL \w+ \*?(\w+)\(", text), *reductions}


def add_models(module: Module, functions: Iterable[Reference]) -> bool:
    """Send the calls in these functions to their models. Return whether there were any."""
    calls = [each for function in functions for each in llvm_ir.instructions_of(function) if llvm_ir.is_call(each)]
    structs, instances = Structs(module), dict[str, list[Reference]]()
    for call in calls:
        name = llvm_ir.name_of(llvm.GetCalledValue(call))
        model, types = _KINDS.sub("", name.removeprefix(notes.LIBRARY)), notes.types_of(call)
        if name.startswith(notes.LIBRARY) and model in _models() and types:
            try:
                instance = _instance(model, call, types, structs)
                structs.complete()
            except Unsupported:
                continue
            instances.setdefault(instance, []).append(call)
    if instances:
        _link(module, structs, instances)
    return bool(instances)


def _instance(model: str, call: Reference, types: list[str], structs: Structs) -> str:
    """The text of a function, with `@` for its name."""
    lowered = [llvm_ir.spelling(llvm.TypeOf(each)) for each in (call, *llvm_ir.arguments_of(call))]
    if not all(each in _IN_CPP for each in lowered):
        raise Unsupported
    result, *plain = (_IN_CPP[each] for each in lowered)
    declared = [
        _pointer(noted, structs) if each == "void *" else each for each, noted in zip(plain, types, strict=True)
    ]
    parameters = ", ".join(f"{type_} a{number}" for number, type_ in enumerate(declared))
    arguments = ", ".join(f"a{number}" for number in range(len(declared)))
    return f'extern "C" {result} @({parameters}) {{ return ({result}){model}({arguments}); }}'


def _pointer(noted: str, structs: Structs) -> str:
    if noted == notes.ABSENT:
        return "Absent *"
    type_ = fir.Type(noted.removeprefix(notes.TEMPORARY))
    if not type_.box:
        is_number = type_.is_reference and not type_.is_text and type_.element not in ("none", "")
        return f"{_element(type_, structs)} *" if is_number else "void *"
    if type_.has_any_rank:
        raise Unsupported
    form = {"heap": "allocatable", "ptr": "pointer", None: "section"}[type_.storage]
    form = "temporary" if noted.startswith(notes.TEMPORARY) else form
    return f"Array<{_element(type_, structs)}, {len(type_.shape)}, {form}> *"


def _element(type_: fir.Type, structs: Structs) -> str:
    if type_.derived:
        return structs.element(structs.named(type_.derived), is_polymorphic=type_.box == "class")
    for pattern, (category, unit) in _ELEMENTS.items():
        if found := re.fullmatch(pattern, type_.element):
            return intrinsic_type(category, int(found[1]) // unit)
    raise Unsupported


def _link(module: Module, structs: Structs, instances: dict[str, list[Reference]]) -> None:
    taken = sum(llvm_ir.name_of(each).startswith("enzyme_model") for each in module.functions())
    names = [f"enzyme_model{taken + number}" for number in range(len(instances))]
    for name, calls in zip(names, instances.values(), strict=True):
        model = llvm.AddFunction(module.reference, name.encode(), llvm.GetCalledFunctionType(calls[0]))
        for call in calls:
            llvm.SetOperand(call, llvm.GetNumOperands(call) - 1, model)
    lines = [f'#include "{header}"' for header in _HEADERS]
    lines += [structs.text(), *(text.replace("@", name) for name, text in zip(names, instances, strict=True))]
    models = module.parse_part(_compiled("\n".join(lines)), "models")
    for function in (each for each in models.functions() if not llvm.IsDeclaration(each)):
        if llvm_ir.name_of(function) not in names:
            llvm.SetComdat(function, None)
            llvm.SetLinkage(function, Linkage.INTERNAL)
        if not llvm_ir.has_attribute(function, "cold"):
            llvm_ir.set_attribute(function, "alwaysinline")
    module.absorb(models)


@functools.cache
def _compiled(source: str) -> bytes:
    command = [*clang.clang(), *_OPTIONS, f"-I{RUNTIME_DIRECTORY}", "-c", "-emit-llvm", "-o", "-", "-x", "c++", "-"]
    return clang.run(command, source.encode())
