"""What a C function's declaration says, read from debug information.

LLVM's own types have no signs, and its signatures leave out empty structs.
"""

from __future__ import annotations

from dataclasses import dataclass

from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Reference, llvm

# Among the operands of a DISubprogram, of a DILocalVariable, and of a DIType.
_SIGNATURE, _VARIABLES = 4, 7
_NAME, _TYPE = 1, 3
_BASE = 5

# DWARF's tags.
_BASIC, _VARIABLE = 0x24, 0x34
_RECORDS = (0x02, 0x13, 0x17)  # A class, a struct, a union.
_POINTERS = (0x0F, 0x10)  # A pointer, a reference.
_ALIASES = (0x04, 0x16, 0x26, 0x35, 0x37, 0x47)  # An enumeration, a typedef, const, volatile, restrict, _Atomic.


def declared_types(function: Reference) -> list[str]:
    """For each parameter, and then the result, the basic type that it is or points to, such as "unsigned int".

    It is "" for anything else. Parameters go by name, since a struct may have become several.
    """
    parameters, described = llvm_ir.parameters_of(function), llvm.GetSubprogram(function)
    if not described:  # `__attribute__((nodebug))`
        return [""] * (len(parameters) + 1)
    parts = _parts(llvm.MetadataAsValue(llvm.GetValueContext(function), described))
    variables = [_parts(each) for each in _parts(parts[_VARIABLES]) if _tag(each) == _VARIABLE]
    types = {llvm_ir.text(llvm.GetMDString, each[_NAME]): each[_TYPE] for each in reversed(variables) if each[_NAME]}
    result = next(iter(_parts(_parts(parts[_SIGNATURE])[_BASE])), None)
    return [*(_basic(types.get(llvm_ir.name_of(each))) for each in parameters), _basic(result)]


@dataclass(frozen=True)
class Parameter:
    is_int: bool
    """An integer of 32 bits."""
    is_unsigned: bool
    may_be_empty: bool


def declared_parameters(function: Reference) -> list[Parameter]:
    """The parameters as they are written, without `...`. It works for a function with no body too."""
    if not (described := llvm.GetSubprogram(function)):
        return []
    signature = _parts(llvm.MetadataAsValue(llvm.GetValueContext(function), described))[_SIGNATURE]
    return [_parameter(each) for each in map(_plain, _parts(_parts(signature)[_BASE])[1:]) if each]


def _parameter(type_: Reference) -> Parameter:
    bits, name = llvm.DITypeGetSizeInBits(llvm.ValueAsMetadata(type_)), _basic(type_)
    is_int = _tag(type_) == _BASIC and bits == 32 and name not in ("float", "complex")
    return Parameter(is_int, is_unsigned(name), may_be_empty=_tag(type_) in _RECORDS and bits <= 8)


def is_unsigned(basic: str) -> bool:
    """Whether the basic type of this name is unsigned."""
    return basic.startswith("unsigned ") or basic in ("char8_t", "char16_t", "char32_t")


def _basic(type_: Reference | None) -> str:
    type_ = _plain(type_)
    if type_ and _tag(type_) in _POINTERS:
        type_ = _plain(_parts(type_)[_BASE])
    return llvm_ir.text(llvm.DITypeGetName, llvm.ValueAsMetadata(type_)) if type_ and _tag(type_) == _BASIC else ""


def _plain(type_: Reference | None) -> Reference | None:
    while type_ and _tag(type_) in _ALIASES:
        type_ = _parts(type_)[_BASE]
    return type_


def _tag(node: Reference) -> int:
    return llvm.GetDINodeTag(llvm.ValueAsMetadata(node))


def _parts(node: Reference | None) -> list[Reference]:
    return llvm_ir.node_parts(node) if node else []
