"""What a program says about its functions and variables, in `__enzyme_*` globals and in annotations."""

from __future__ import annotations

from dataclasses import dataclass

from enzyme_mlir.frontend.clang.driver.attributes import FUNCTION_LIKE, INACTIVE
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Linkage, Module, Reference, llvm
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
    """One statement about a function or variable, its `subject`. `kind` is a key of `SHAPES`."""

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
    _refuse_local_annotations(module)
    table = module.variable("llvm.global.annotations")
    found = [_inactive(each) for each in module.functions() if llvm_ir.string_attribute(each, INACTIVE)]
    for entry in llvm_ir.operands_of(llvm.GetInitializer(table)) if table else ():
        subject, note, file, line, arguments = llvm_ir.operands_of(entry)
        if llvm_ir.string_in(note) == INACTIVE:
            found.append(_inactive(subject))
        elif llvm_ir.string_in(note) == FUNCTION_LIKE:
            position = SourcePosition(llvm_ir.string_in(file) or "", llvm_ir.integer_in(line) or 1, 1)
            given = _fields(llvm.GetInitializer(arguments)) if llvm.IsAGlobalVariable(arguments) else []
            names = tuple(filter(None, map(llvm_ir.string_in, given)))
            if len(names) != 1 or not llvm.IsAFunction(subject):
                raise InputError(position, f"{FUNCTION_LIKE} is for a function, and takes the name of a math function")
            found.append(Registration(f"__{FUNCTION_LIKE}", llvm_ir.name_of(subject), strings=names, position=position))
    return found


def _inactive(subject: Reference) -> Registration:
    kind = "__enzyme_inactivefn" if llvm.IsAFunction(subject) else "__enzyme_inactive_global"
    return Registration(kind, llvm_ir.name_of(subject))


def _refuse_local_annotations(module: Module) -> None:
    for function in module.functions():
        is_annotation = llvm_ir.name_of(function).startswith(("llvm.var.annotation", "llvm.ptr.annotation"))
        for call in llvm_ir.calls_of(function) if is_annotation else ():
            if (name := llvm_ir.string_in(llvm.GetOperand(call, 1))) in (INACTIVE, FUNCTION_LIKE):
                raise InputError(
                    llvm_ir.position_of(call) or llvm_ir.position_of(llvm_ir.function_of(call)),
                    f"{name} is for functions and global variables, not for parameters, locals or members",
                    hint="pass the value through __enzyme_ignore_derivatives",
                )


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
