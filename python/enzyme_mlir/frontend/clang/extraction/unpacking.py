"""Freeing the floats and pointers that the calling convention packs into an integer parameter or result.

Such a function gets a twin that takes and returns the structs themselves:

    double f(i64 tally)          double f.unpacked({float, i32} tally)

The twin packs its arguments, and then runs the inlined body of the function. Each call unpacks its arguments, and goes
to the twin. On both sides a packing now meets an unpacking, and LLVM cancels the two.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from enzyme_mlir.frontend.clang.extraction.types.signatures import Signature, Signatures, parameters_of
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Linkage, Module, Reference, llvm

SUFFIX = ".unpacked"

_LARGEST_STRUCT = 16


@dataclass(frozen=True)
class _Form:
    """A function, and for each argument of C the positions of its parameters."""

    function: Reference
    groups: list[range]


def add_twins(module: Module, functions: Sequence[Reference], signatures: Signatures) -> list[str]:
    """Give a twin to each of these functions that needs one. Return the names of the twins."""
    twins = []
    for function in functions:
        signature = signatures.get(llvm_ir.name_of(function), Signature())
        is_packed = any(each and each.is_packed for each in (signature.result, *signature.structs.values()))
        if is_packed and not llvm.IsFunctionVarArg(llvm.GlobalGetValueType(function)):
            twins.append(_add_twin(module, function, signature))
    if twins:
        module.run_passes("always-inline,function(sroa,early-cse)")
    return twins


def _arguments(function: Reference, signature: Signature) -> Iterator[tuple[range, Reference]]:
    """For each argument of C, the positions of its parameters, and its type in the twin."""
    parameters = llvm_ir.parameters_of(function)
    position, first = 0, len(parameters) - len(parameters_of(function))
    while position < len(parameters):
        struct = signature.structs.get(position - first)
        if struct and struct.is_packed:
            group, type_ = range(position, position + len(struct.pieces)), struct.type
        else:
            group, type_ = range(position, position + 1), llvm.TypeOf(parameters[position])
        yield group, type_
        position = group.stop


def _add_twin(module: Module, function: Reference, signature: Signature) -> str:
    name, own_type = llvm_ir.name_of(function), llvm.GlobalGetValueType(function)
    arguments, result = list(_arguments(function, signature)), signature.result
    returned = result.type if result and result.is_packed else llvm.GetReturnType(own_type)
    twin_type = llvm.FunctionType(returned, *llvm_ir.array([type_ for _, type_ in arguments]), 0)

    def add(suffix: str, type_: Reference, groups: list[range], inlining: str) -> _Form:
        added = llvm.AddFunction(module.reference, llvm_ir.encode(name + suffix), type_)
        llvm_ir.copy_attributes(function, llvm_ir.FUNCTION_INDEX, added, llvm_ir.FUNCTION_INDEX)
        llvm_ir.set_attribute(added, inlining, replacing=["noinline", "alwaysinline", "inlinehint"])
        for old, new in zip(original.groups, groups, strict=True):
            if llvm.TypeOf(llvm.GetParam(function, old.start)) == llvm.TypeOf(llvm.GetParam(added, new.start)):
                llvm_ir.copy_attributes(function, old.start + 1, added, new.start + 1)
        return _Form(added, groups)

    original = _Form(function, [group for group, _ in arguments])
    twin = add(SUFFIX, twin_type, [range(number, number + 1) for number in range(len(arguments))], "noinline")
    detour = add(".unpacking", own_type, original.groups, "alwaysinline")
    llvm.SetLinkage(detour.function, Linkage.INTERNAL)
    for call in llvm_ir.calls_of(function):
        if llvm.GetCalledFunctionType(call) == own_type:
            llvm.SetOperand(call, llvm.GetNumOperands(call) - 1, detour.function)
    _forward(detour, twin)
    always = llvm.CreateEnumAttribute(module.context.reference, llvm_ir.attribute_kind("alwaysinline"), 0)
    llvm.AddCallSiteAttribute(_forward(twin, original), llvm_ir.FUNCTION_INDEX, always)
    return llvm_ir.name_of(twin.function)


def _forward(caller: _Form, callee: _Form) -> Reference:
    """Give the caller a body that calls the callee, and return that call."""
    context = llvm.GetValueContext(caller.function)
    given, wanted = (llvm_ir.parameters_of(each.function) for each in (caller, callee))
    word = llvm.Int64TypeInContext(context)

    def recast(values: list[Reference], types: list[Reference]) -> list[Reference]:
        if [*map(llvm.TypeOf, values)] == types:
            return values
        memory = llvm.BuildAlloca(builder, llvm.ArrayType2(word, _LARGEST_STRUCT // 8), b"")
        llvm.SetAlignment(memory, _LARGEST_STRUCT)
        places = [memory, llvm.BuildGEP2(builder, word, memory, *llvm_ir.array([llvm.ConstInt(word, 1, 0)]), b"")]
        for value, place in zip(values, places, strict=False):
            llvm.BuildStore(builder, value, place)
        return [llvm.BuildLoad2(builder, type_, place, b"") for type_, place in zip(types, places, strict=False)]

    with llvm_ir.builder_of_body(caller.function) as builder:
        arguments = [
            value
            for own, other in zip(caller.groups, callee.groups, strict=True)
            for value in recast([given[at] for at in own], [llvm.TypeOf(wanted[at]) for at in other])
        ]
        call = llvm_ir.build_call(builder, callee.function, arguments)
        returned = llvm.GetReturnType(llvm.GlobalGetValueType(caller.function))
        llvm_ir.build_return(builder, *recast([call], [returned]))
    return call
