"""What one call does. That is the table's record of its callee, unless the call's marks or operands say otherwise."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.libc.callees import Allocator, Callee, Text, lookup
from enzyme_mlir.native.loader import shared_library


def called_by(call: ir.Operation) -> Callee:
    """The record for a `func.call` or an `llvm.call`. For any other op it is that of an unknown function."""
    if marks.ALLOCATES.is_on(call):
        size, deallocator, passed_back = marks.ALLOCATES.of(call)
        return Callee("libc:allocate", allocator=Allocator(tuple(size), deallocator.value, tuple(passed_back)))
    if marks.FREES.is_on(call):
        return Callee("libc:free", frees=marks.FREES.of(call).value)
    return called_with(llvm.callee_of(call) or "", build.types_of(call.operands), build.types_of(call.results))


def called_with(name: str, inputs: Sequence[ir.Type], results: Sequence[ir.Type]) -> Callee:
    """The record of a function that is called with these types.

    If the library's function cannot be called so, this is the program's own namesake, and we know nothing of it.
    """
    callee = lookup(name)
    if callee.math and callee.math.rule and not callee.math.has_type(inputs, results):
        return Callee()
    if callee.text and any(at is not None and at >= len(inputs) for at in (callee.text.medium, callee.text.raw)):
        return Callee()
    takes_floats, gives_floats = (any(isinstance(each, ir.FloatType) for each in types) for types in (inputs, results))
    may_take_floats = not callee.is_inactive or callee.text is not None
    if (takes_floats and not may_take_floats) or (callee.has_common_name and (takes_floats or gives_floats)):
        return Callee()
    return callee


def mark_allocation(call: ir.Operation, allocator: Allocator) -> None:
    """Say that the callee is an allocator of the program's own."""
    parts = ir.DenseI32ArrayAttr.get(allocator.size), ir.FlatSymbolRefAttr.get(allocator.deallocator)
    marks.ALLOCATES.put(call, ir.ArrayAttr.get([*parts, ir.DenseI32ArrayAttr.get(allocator.passed_back)]))


def mark_free(call: ir.Operation, position: int) -> None:
    """Say that the callee frees the operand at this position."""
    marks.FREES.put(call, ir.IntegerAttr.get(llvm.integer(), position))


def allocator_of(call: ir.Operation) -> Allocator | None:
    """How the call allocates, if it does."""
    return called_by(call).allocator


def freed_by(call: ir.Operation) -> ir.Value | None:
    """The pointer that the call frees, if it frees one."""
    position = called_by(call).frees
    return None if position is None else call.operands[position]


def text_of(op: ir.Operation) -> Text | None:
    """How the op prints, parses or moves text, if it is an `llvm.call` that does."""
    return called_by(op).text if op.name == "llvm.call" else None


def returns_its_stream(call: ir.Operation) -> bool:
    """Whether the result is the first operand, as that of `operator<<` is."""
    name = llvm.callee_of(call) or ""
    is_chained = name.startswith(("_ZNSo", "_ZNSi", "_ZSt")) and lookup(name).text is not None
    return is_chained and len(call.results) == 1 and llvm.is_pointer(call.result.type) and len(call.operands) > 0


def takes_only_strings(call: ir.Operation) -> bool:
    """Whether it calls a member of `std::string` whose mangled name shows no parameter that is a plain pointer."""
    name = llvm.callee_of(call) or ""
    return lookup(name).is_string_member and "P" not in name


def counts_owners(type_: ir.Type) -> bool:
    """Whether it is the class that counts the owners of a `std::shared_ptr`. Nothing else is ever in its bytes."""
    return llvm.is_struct(type_) and (type_.name or "").startswith("class.std::_Sp_counted_base")


def is_unknown_call(op: ir.Operation) -> bool:
    """Whether this is a call that raising has left, of a function that we know nothing about."""
    if op.name != "llvm.call" or marks.INACTIVE.is_on(op):
        return False
    callee, is_ours = called_by(op), (llvm.callee_of(op) or "").startswith("enzyme.")
    return not (callee.model or callee.is_raised or is_ours)


@functools.cache
def is_foreign(name: str) -> bool:
    """Whether an undefined function may use the program's globals. Those of the languages' libraries do not."""
    is_of_library = name.startswith("_FortranA") or shared_library("libstdc++.so.6")(name) is not None
    return not is_of_library or lookup(name).runs_other_code
