"""What a C function's declaration says, read from debug information.

LLVM's own types have no signs, and its signatures leave out empty structs.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Reference, llvm

# Among the operands of a DISubprogram, of a DILocalVariable, and of a DIType.
_SIGNATURE, _VARIABLES = 4, 7
_NAME, _TYPE = 1, 3
_BASE, _MEMBERS, _TEMPLATE_ARGUMENTS = 5, 6, 8

# DWARF's tags.
_ARRAY, _UNION, _BASIC, _TYPE_ARGUMENT, _VARIABLE = 0x01, 0x17, 0x24, 0x2F, 0x34
_FIELDS = (0x0D, 0x1C)  # A member, a base class.
_RECORDS = (0x02, 0x13, 0x17)  # A class, a struct, a union.
_POINTERS = (0x0F, 0x10, 0x42)  # A pointer, and both kinds of reference.
_ALIASES = (0x04, 0x16, 0x26, 0x35, 0x37, 0x47)  # An enumeration, a typedef, const, volatile, restrict, _Atomic.

_NOT_IN_PLACE = 1 << 5 | 1 << 12 | 1 << 19  # LLVM's flags for a virtual base, a static member and a bit field.
_ONLY_DECLARED = 1 << 2


def declared_types(function: Reference) -> list[str]:
    """For each parameter, and then the result, the basic type that it is or points to, such as "unsigned int".

    It is "" for anything else. Parameters go by name, since a struct may have become several.
    """
    parameters, described = llvm_ir.parameters_of(function), llvm.GetSubprogram(function)
    if not described:  # `__attribute__((nodebug))`
        return [""] * (len(parameters) + 1)
    parts, types = _parts(llvm.MetadataAsValue(llvm.GetValueContext(function), described)), _variables_of(function)
    result = next(iter(_parts(_parts(parts[_SIGNATURE])[_BASE])), None)
    return [*(_basic(types.get(llvm_ir.name_of(each))) for each in parameters), _basic(result)]


def is_signed_variable(function: Reference, name: str) -> bool:
    """Whether the local variable of this name is an `int`. Clang may have added a number to the name."""
    variables = _variables_of(function).items()
    types = [type_ for each, type_ in variables if name.startswith(each) and f"0{name[len(each) :]}".isdigit()]
    return bool(types) and all(_basic(type_) == "int" for type_ in types)


def _variables_of(function: Reference) -> dict[str, Reference]:
    """The type of each, by name. A parameter goes before a local variable of the same name."""
    if not (described := llvm.GetSubprogram(function)):
        return {}
    parts = _parts(llvm.MetadataAsValue(llvm.GetValueContext(function), described))
    variables = [_parts(each) for each in _parts(parts[_VARIABLES]) if _tag(each) == _VARIABLE]
    return {llvm_ir.text(llvm.GetMDString, each[_NAME]): each[_TYPE] for each in reversed(variables) if each[_NAME]}


@dataclass(frozen=True)
class DeclaredType:
    """A type, without its qualifiers and other names. Sizes and offsets are in bytes."""

    node: Reference

    @staticmethod
    def of(node: Reference | None) -> DeclaredType | None:
        """None for `void`."""
        return DeclaredType(plain) if (plain := _plain(node)) else None

    @property
    def name(self) -> str:
        return llvm_ir.text(llvm.DITypeGetName, llvm.ValueAsMetadata(self.node))

    @property
    def size(self) -> int:
        return llvm.DITypeGetSizeInBits(llvm.ValueAsMetadata(self.node)) // 8

    @property
    def alignment(self) -> int:
        """That of a packed struct is overestimated."""
        asked = llvm.DITypeGetAlignInBits(llvm.ValueAsMetadata(self.node)) // 8
        is_scalar = _tag(self.node) == _BASIC or self.is_pointer
        natural = self.size // (2 if self.name == "complex" else 1) if is_scalar else 1
        fields = (llvm.DITypeGetAlignInBits(llvm.ValueAsMetadata(each)) // 8 for each in self._fields())
        return max(asked, natural, *fields, *(each.alignment for each in self.held()))

    @property
    def is_pointer(self) -> bool:
        return _tag(self.node) in _POINTERS

    @property
    def is_float(self) -> bool:
        return _tag(self.node) == _BASIC and any(word in self.name.lower() for word in ("float", "double", "complex"))

    @property
    def is_integer(self) -> bool:
        return _tag(self.node) == _BASIC and not self.is_float

    @property
    def element(self) -> DeclaredType | None:
        """If it is an array."""
        return DeclaredType.of(_parts(self.node)[_BASE]) if _tag(self.node) == _ARRAY else None

    @property
    def template_arguments(self) -> list[DeclaredType]:
        """Those that are types."""
        given = _parts(_parts(self.node)[_TEMPLATE_ARGUMENTS]) if _tag(self.node) in _RECORDS else []
        return [*filter(None, (DeclaredType.of(_parts(each)[1]) for each in given if _tag(each) == _TYPE_ARGUMENT))]

    def members(self) -> Iterator[tuple[int, DeclaredType]]:
        """The offset and type of each member and base that is sure to be there. So a union has none."""
        for each in self._fields() if _tag(self.node) != _UNION else ():
            if type_ := DeclaredType.of(_parts(each)[_BASE]):
                yield llvm.DITypeGetOffsetInBits(llvm.ValueAsMetadata(each)) // 8, type_

    def all_members(self) -> Iterator[tuple[int, DeclaredType]]:
        """The members, and theirs."""
        for offset, member in self.members():
            yield offset, member
            yield from ((offset + inner, type_) for inner, type_ in member.all_members())

    def may_lead_to_floats(self) -> bool:
        """Whether it holds a float, or a pointer to anything but integers."""
        if self.is_pointer:
            return not ((pointee := DeclaredType.of(_parts(self.node)[_BASE])) and pointee.is_integer)
        if llvm.DITypeGetFlags(llvm.ValueAsMetadata(self.node)) & _ONLY_DECLARED:
            return not self.name.startswith("basic_string<")
        return self.is_float or any(each.may_lead_to_floats() for each in self.held())

    def _fields(self) -> list[Reference]:
        listed = _parts(_parts(self.node)[_MEMBERS]) if _tag(self.node) in _RECORDS else []
        fields = (each for each in listed if _tag(each) in _FIELDS)
        return [each for each in fields if not llvm.DITypeGetFlags(llvm.ValueAsMetadata(each)) & _NOT_IN_PLACE]

    def held(self) -> list[DeclaredType]:
        """The types of its elements, members and bases."""
        return [*filter(None, (self.element, *(DeclaredType.of(_parts(each)[_BASE]) for each in self._fields())))]


def pointees_of(function: Reference) -> dict[str, DeclaredType | None]:
    """By the name of a variable, what it points or refers to. A class that is passed by value also goes by address."""
    types = {name: DeclaredType.of(type_) for name, type_ in _variables_of(function).items()}
    return {
        name: DeclaredType.of(_parts(type_.node)[_BASE]) if type_ and type_.is_pointer else type_
        for name, type_ in types.items()
    }


def mentions(function: Reference, prefixes: tuple[str, ...]) -> bool:
    """Whether the type of a parameter leads to one whose name starts so, by members, pointers or template arguments."""
    described = llvm.GetSubprogram(function)
    signature = described and _parts(llvm.MetadataAsValue(llvm.GetValueContext(function), described))[_SIGNATURE]
    types = [*filter(None, map(DeclaredType.of, _parts(_parts(signature)[_BASE])[1:] if signature else ()))]
    seen = set(types)
    for type_ in types:
        if type_.name.startswith(prefixes):
            return True
        pointee = DeclaredType.of(_parts(type_.node)[_BASE]) if type_.is_pointer else None
        types += (fresh := {*filter(None, (pointee, *type_.held(), *type_.template_arguments))} - seen)
        seen |= fresh
    return False


def referents_of(member: Reference) -> Iterator[tuple[Reference, DeclaredType]]:
    """The parameters of a member function that are `this` or references, each with what it refers to."""
    if not (described := llvm.GetSubprogram(member)):
        return
    signature = _parts(llvm.MetadataAsValue(llvm.GetValueContext(member), described))[_SIGNATURE]
    parameters, listed, named = (
        llvm_ir.parameters_of(member),
        _parts(_parts(signature)[_BASE])[1:],
        _variables_of(member),
    )
    for position, parameter in enumerate(parameters):
        name = llvm_ir.name_of(parameter)  # Those of a defaulted member have none.
        type_ = _plain(listed[position] if not name and len(listed) == len(parameters) else named.get(name))
        is_reference = type_ and (name == "this" or _tag(type_) in _POINTERS[1:])
        if type_ and is_reference and (referent := DeclaredType.of(_parts(type_)[_BASE])):
            yield parameter, referent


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
