"""What a program says about its functions and variables, in `__enzyme_*` globals and in annotations."""

from __future__ import annotations

from dataclasses import dataclass

from enzyme_mlir.frontend import llvm_ir
from enzyme_mlir.frontend.llvm_ir import Linkage, Module, Reference, llvm
from enzyme_mlir.support.errors import InputError, SourcePosition

# The fields of each global. The first is the subject; a kind that ends in "..." may repeat, or be absent.
SHAPES = {
    "__enzyme_register_derivative": ("function", "function"),
    "__enzyme_register_gradient": ("function", "function", "function", "string..."),
    "__enzyme_register_splitderivative": ("function", "function", "function"),
    "__enzyme_inactivefn": ("function",),
    "__enzyme_inactive_global": ("variable",),
    "__enzyme_function_like": ("function", "string"),
    "__enzyme_allocation_like": ("function", "integer", "string", "function"),
    "__enzyme_nofree": ("function",),
}


@dataclass(frozen=True)
class Registration:
    kind: str
    subject: str
    functions: tuple[str, ...] = ()
    strings: tuple[str, ...] = ()
    integers: tuple[int, ...] = ()
    position: SourcePosition | None = None


def take_registrations(module: Module) -> list[Registration]:
    """Read them all, and empty the globals that held them."""
    found = _annotations(module)
    for variable in module.variables():
        kind = next((kind for kind in SHAPES if kind in llvm_ir.name_of(variable)), None)
        if kind and not llvm.IsDeclaration(variable):
            found.append(_read(kind, variable))
            llvm.SetInitializer(variable, llvm.ConstNull(llvm.GlobalGetValueType(variable)))
            llvm.SetLinkage(variable, Linkage.INTERNAL)
    return found


def _annotations(module: Module) -> list[Registration]:
    table = module.variable("llvm.global.annotations")
    entries = map(llvm_ir.operands_of, llvm_ir.operands_of(llvm.GetInitializer(table))) if table else ()
    subjects = [subject for subject, note, *_ in entries if llvm_ir.string_in(note) == "enzyme_inactive"]
    subjects += [function for function in module.functions() if llvm_ir.string_attribute(function, "enzyme_inactive")]
    return [
        Registration(
            "__enzyme_inactivefn" if llvm.IsAFunction(each) else "__enzyme_inactive_global", llvm_ir.name_of(each)
        )
        for each in subjects
    ]


def _fields(constant: Reference) -> list[Reference]:
    if llvm.IsAConstantArray(constant) or llvm.IsAConstantStruct(constant):
        return [field for part in llvm_ir.operands_of(constant) for field in _fields(part)]
    return [constant]


def _kind_of(field: Reference) -> str:
    if llvm.IsAFunction(field):
        return "function"
    if llvm_ir.string_in(field) is not None:
        return "string"
    return "variable" if llvm.IsAGlobalVariable(field) else "other" if llvm_ir.integer_in(field) is None else "integer"


def _read(kind: str, variable: Reference) -> Registration:
    fields, shape = _fields(llvm.GetInitializer(variable)), list(SHAPES[kind])
    if shape[-1].endswith("..."):
        shape[-1:] = [shape[-1].removesuffix("...")] * (len(fields) - len(shape) + 1)
    position = llvm_ir.position_of(variable)
    if [_kind_of(field) for field in fields] != shape:
        raise InputError(
            position, f"'{llvm_ir.name_of(variable)}' must be initialised with {{{', '.join(SHAPES[kind])}}}"
        )
    subject, *others = fields
    return Registration(
        kind,
        llvm_ir.name_of(subject),
        functions=tuple(llvm_ir.name_of(field) for field in others if llvm.IsAFunction(field)),
        strings=tuple(string for string in map(llvm_ir.string_in, others) if string is not None),
        integers=tuple(integer for integer in map(llvm_ir.integer_in, others) if integer is not None),
        position=position,
    )
