"""Which structs a function takes and returns in registers.

Its signature shows only their pieces. But clang's unoptimised prologue stores the pieces into one variable:

    define float @volume(<2 x float> %p.coerce0, float %p.coerce1)
      %p = alloca %struct.Point
"""

from __future__ import annotations

import itertools
import re
from dataclasses import dataclass, field

from enzyme_mlir.frontend.clang.extraction.types import c_types
from enzyme_mlir.frontend.clang.extraction.types.declared_types import declared_parameters
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Reference, llvm


@dataclass(frozen=True)
class Struct:
    """A struct or a complex number that is passed in registers."""

    type: Reference
    alignment: int
    pieces: list[Reference]
    """The types that the calling convention has for it."""

    @property
    def is_packed(self) -> bool:
        """Whether an integer carries a float, as for one beside an `int`, or a pointer, as on the stack."""
        counts = (c_types.count_floats, c_types.count_pointers)
        return any(count(self.type) > sum(map(count, self.pieces)) for count in counts)


@dataclass(frozen=True)
class Signature:
    """The structs of one function. Positions count LLVM's parameters, without the address of a result."""

    structs: dict[int, Struct] = field(default_factory=dict)
    """By the position of the first piece."""
    result: Struct | None = None
    empty: frozenset[int] = frozenset()
    """Where an empty struct would be, if it were passed at all."""


class Signatures(dict[str, Signature]):
    """The signatures of functions, by name. Each function must be `read` before it is simplified."""

    def read(self, function: Reference) -> None:
        if (name := llvm_ir.name_of(function)) not in self:
            self[name] = Signature() if llvm.IsDeclaration(function) else _signature(function)


def parameters_of(function: Reference) -> list[Reference]:
    """The parameters, without the address of a result that is returned in memory."""
    returns_in_memory = llvm.GetEnumAttributeAtIndex(function, 1, llvm_ir.attribute_kind("sret"))
    return llvm_ir.parameters_of(function)[bool(returns_in_memory) :]


def _signature(function: Reference) -> Signature:
    parameters, structs, starts = parameters_of(function), {}, []
    for variable, group in itertools.groupby(parameters, lambda each: _variable_of(each) or each):
        pieces = list(group)
        starts.append(parameters.index(pieces[0]))
        if variable not in pieces and (struct := _struct(variable, [*map(llvm.TypeOf, pieces)])):
            structs[starts[-1]] = struct

    returned, first = llvm.GetReturnType(llvm.GlobalGetValueType(function)), llvm_ir.first_instructions_of(function)
    value = next((each for each in first if llvm_ir.name_of(each) == "retval"), None)
    result = value and _struct(value, c_types.parts_of(returned) if c_types.is_struct(returned) else [returned])

    declared = declared_parameters(function)
    missing = [number for number, each in enumerate(declared) if each.may_be_empty]
    missing = missing if len(starts) + len(missing) == len(declared) else []
    empty = frozenset([*starts, len(parameters)][number - before] for before, number in enumerate(missing))
    return Signature(structs, result or None, empty)


def _variable_of(parameter: Reference) -> Reference | None:
    """The struct that it is a piece of."""
    stored = next(filter(llvm.IsAIntToPtrInst, llvm_ir.users_of(parameter)), parameter)  # Once registers run out.
    store = next(filter(llvm.IsAStoreInst, llvm_ir.users_of(stored)), None)
    if store is None or ".coerce" not in llvm_ir.name_of(parameter):
        return None
    variable = llvm.GetOperand(store, 1)
    while llvm.IsAGetElementPtrInst(variable):
        variable = llvm.GetOperand(variable, 0)
    if re.fullmatch(r"(tmp\.)?coerce\d*", llvm_ir.name_of(variable)):  # The pieces are larger, so they are copied.
        copies = [each for each in llvm_ir.users_of(variable) if llvm.IsAMemCpyInst(each)]
        variable = llvm.GetOperand(copies[-1], 0) if copies else variable
    return variable if llvm.IsAAllocaInst(variable) else None


def _struct(variable: Reference, pieces: list[Reference]) -> Struct | None:
    type_ = llvm.GetAllocatedType(variable)
    if c_types.has_union(type_):
        type_ = llvm.StructTypeInContext(llvm.GetValueContext(variable), *llvm_ir.array(pieces), 0)
    return Struct(type_, llvm.GetAlignment(variable), pieces) if c_types.is_struct(type_) else None
