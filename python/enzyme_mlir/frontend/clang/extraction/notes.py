"""What clang knew of the arguments of an `__enzyme_*` call, and simplification would lose.

We note it in attributes of the call, so that it travels with the bitcode to wherever the call is differentiated.
"""

from __future__ import annotations

from collections.abc import Sequence

from enzyme_mlir.frontend.clang.driver import toolchain
from enzyme_mlir.frontend.clang.driver.flags import Source
from enzyme_mlir.frontend.clang.extraction.types import c_types
from enzyme_mlir.frontend.clang.extraction.types.declared_types import declared_parameters
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Module, Reference, llvm

_POINTEE, _OF_EMPTY = "enzyme.pointee", "enzyme.of_empty_struct"


def _has(call: Reference, position: int, attribute: str) -> bool:
    return bool(llvm.GetCallSiteEnumAttribute(call, position + 1, llvm_ir.attribute_kind(attribute)))


def note(call: Reference, position: int, key: str, value: str = "") -> None:
    """Attach text to one argument of a call."""
    attribute = llvm.CreateStringAttribute(
        llvm.GetValueContext(call), key.encode(), len(key), value.encode(), len(value)
    )
    llvm.AddCallSiteAttribute(call, position + 1, attribute)


def noted(call: Reference, position: int, key: str) -> str | None:
    """What `note` has attached, if anything."""
    attribute = llvm.GetCallSiteStringAttribute(call, position + 1, key.encode(), len(key))
    return llvm_ir.text(llvm.GetStringAttributeValue, attribute) if attribute else None


def _note_sign(call: Reference, position: int, *, is_signed: bool) -> None:
    kind = llvm_ir.attribute_kind("signext" if is_signed else "zeroext")
    llvm.AddCallSiteAttribute(call, position + 1, llvm.CreateEnumAttribute(llvm.GetValueContext(call), kind, 0))


def is_signed(call: Reference, position: int) -> bool | None:
    """Whether this integer argument is signed. None if we do not know."""
    return True if _has(call, position, "signext") else False if _has(call, position, "zeroext") else None


def pointee(call: Reference, position: int) -> str | None:
    """The MLIR type that this argument was noted to point to."""
    return noted(call, position, _POINTEE)


def precedes_empty_struct(call: Reference, position: int) -> bool:
    """Whether this argument was written just before an empty struct, which clang does not pass."""
    return noted(call, position, _OF_EMPTY) is not None


def _is_integer(value: Reference, bits: int) -> bool:
    return llvm.TypeOf(value) == llvm.IntTypeInContext(llvm.GetValueContext(value), bits)


def _ints(call: Reference) -> list[int]:
    """The positions of the arguments that are `int` or `unsigned`, and not pieces of a struct."""
    arguments = enumerate(llvm_ir.arguments_of(call))
    return [position for position, each in arguments if _is_integer(each, 32) and _has(call, position, "noundef")]


def note_types(call: Reference) -> None:
    """Note what each pointer argument points to, and what the prototype says of signs and of empty structs."""
    for position, argument in enumerate(llvm_ir.arguments_of(call)):
        is_pointer = llvm_ir.is_pointer(llvm.TypeOf(argument))
        if is_pointer and not pointee(call, position) and (type_ := _pointee_of(argument)):
            note(call, position, _POINTEE, type_)
    declared = declared_parameters(llvm.GetCalledValue(call))
    has_bytes = any(
        _is_integer(each, 8) and not _has(call, n, "noundef") for n, each in enumerate(llvm_ir.arguments_of(call))
    )
    for position, number in zip(_ints(call), (n for n, each in enumerate(declared) if each.is_int), strict=False):
        if is_signed(call, position) is None:
            _note_sign(call, position, is_signed=not declared[number].is_unsigned)
        if not has_bytes and any(each.may_be_empty for each in declared[number + 1 : number + 2]):
            note(call, position, _OF_EMPTY)


def _pointee_of(pointer: Reference) -> str | None:
    if llvm.IsALoadInst(pointer):
        return c_types.pointee_of(pointer)
    if llvm.IsAAllocaInst(pointer):
        type_ = llvm.GetAllocatedType(pointer)
    elif llvm.IsAGlobalVariable(pointer):
        type_ = llvm.GlobalGetValueType(pointer)
        while c_types.parts_of(type_) and not c_types.has_union(type_):  # It is its first member's address too.
            type_ = c_types.parts_of(type_)[0]
    elif llvm.IsAGetElementPtrInst(pointer):
        type_ = llvm.GetGEPSourceElementType(pointer)
        for index in llvm_ir.operands_of(pointer)[2:]:
            type_ = c_types.parts_of(type_)[llvm_ir.integer_in(index) or 0 if c_types.is_struct(type_) else 0]
    else:
        return None
    while llvm.GetTypeKind(type_) == llvm_ir.Kind.ARRAY:
        type_ = llvm.GetElementType(type_)
    return None if c_types.has_union(type_) else c_types.in_mlir(type_)


def are_signs_needed(module: Module, source: Source) -> bool:
    """Whether `note_signs` could matter. It costs a second compilation."""
    return source.language != "ir" and not source.is_fortran and any(map(_may_need_widening, _calls(module)))


def note_signs(module: Module, source: Source, options: Sequence[str]) -> None:
    """Note which `int` arguments are unsigned.

    Both kinds go through `...` alike. So we compile again with both widened to 64 bits, and see how clang extends each.
    """
    widened = toolchain.front_end(source, [*options, "-w", "-fextend-arguments=64"])
    for call, twin in zip(_calls(module), _calls(module.context.parse(widened, source.path)), strict=True):
        wide = llvm_ir.arguments_of(twin)
        for position in _ints(call) if len(wide) == llvm.GetNumArgOperands(call) else ():
            if _is_integer(wide[position], 64):
                is_extended_with_zeros = (
                    llvm.IsAZExtInst(wide[position]) or (llvm_ir.integer_in(wide[position]) or 0) > 0
                )
                _note_sign(call, position, is_signed=not is_extended_with_zeros)


def _calls(module: Module) -> list[Reference]:
    entry_points = (each for each in module.functions() if "__enzyme_" in llvm_ir.name_of(each))
    return [call for each in entry_points for call in llvm_ir.calls_of(each)]


def _may_need_widening(call: Reference) -> bool:
    arguments = llvm_ir.arguments_of(call)
    functions = [each for each in arguments if llvm.IsAFunction(each)]
    takes_long = not functions or any(_is_integer(each, 64) for f in functions for each in llvm_ir.parameters_of(f))

    def is_in_doubt(value: Reference) -> bool:
        is_marker = llvm.IsALoadInst(value) and "enzyme_" in llvm_ir.name_of(llvm.GetOperand(value, 0))
        return not is_marker and not (llvm.IsAConstantInt(value) and llvm.ConstIntGetSExtValue(value) >= 0)

    is_variadic = llvm.IsFunctionVarArg(llvm.GetCalledFunctionType(call))
    return bool(is_variadic) and takes_long and any(is_in_doubt(arguments[position]) for position in _ints(call))
