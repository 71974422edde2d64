"""Copying a function's body into another. LLVM's C interface cannot clone a function, but it can inline one."""

from __future__ import annotations

from collections.abc import Sequence

from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import FUNCTION_INDEX, Module, Reference, llvm


def add_like(module: Module, original: Reference, suffix: str, more: Sequence[Reference]) -> Reference:
    """Declare a function like `original`, with further parameters of these types."""
    own = [*map(llvm.TypeOf, llvm_ir.parameters_of(original))]
    returned = llvm.GetReturnType(llvm.GlobalGetValueType(original))
    name = llvm_ir.encode(llvm_ir.name_of(original) + suffix)
    added = llvm.AddFunction(module.reference, name, llvm.FunctionType(returned, *llvm_ir.array([*own, *more]), 0))
    for index in (FUNCTION_INDEX, *range(1, len(own) + 1)):
        llvm_ir.copy_attributes(original, index, added, index)
    return added


def inline(module: Module, calls: Sequence[Reference]) -> None:
    """Inline these calls, one level deep. A callee's calls of itself are hidden meanwhile, or LLVM would decline."""
    stand_ins = {}
    for callee in dict.fromkeys(map(llvm.GetCalledValue, calls)):
        stand_ins[callee] = add_like(module, callee, ".itself", [])
        for call in llvm_ir.calls_of(callee):
            if llvm_ir.function_of(call) == callee:
                llvm.SetOperand(call, llvm.GetNumOperands(call) - 1, stand_ins[callee])
    always = llvm.CreateEnumAttribute(module.context.reference, llvm_ir.attribute_kind("alwaysinline"), 0)
    for call in calls:
        llvm.RemoveCallSiteEnumAttribute(call, FUNCTION_INDEX, llvm_ir.attribute_kind("noinline"))
        llvm.AddCallSiteAttribute(call, FUNCTION_INDEX, always)
    others = [each for each in module.functions() if llvm_ir.has_attribute(each, "alwaysinline")]
    for function in others:  # LLVM would inline these too, and then delete them from under our callers.
        llvm.RemoveEnumAttributeAtIndex(function, FUNCTION_INDEX, llvm_ir.attribute_kind("alwaysinline"))
    module.run_passes("always-inline")
    for function in others:
        llvm_ir.set_attribute(function, "alwaysinline")
    for callee, stand_in in stand_ins.items():
        llvm.ReplaceAllUsesWith(stand_in, callee)
        llvm.DeleteFunction(stand_in)


def call_instead(call: Reference, function: Reference, arguments: Sequence[Reference]) -> Reference:
    """Replace a `call` or an `invoke` with one of another function, and return that."""
    with llvm_ir.builder_before(call) as builder:
        if llvm.IsAInvokeInst(call):
            new = build_invoke(builder, function, arguments, llvm.GetNormalDest(call), llvm.GetUnwindDest(call))
        else:
            new = llvm_ir.build_call(builder, function, arguments)
    llvm_ir.replace(call, new)
    return new


def build_invoke(
    builder: Reference, function: Reference, arguments: Sequence[Reference], normal: Reference, pad: Reference
) -> Reference:
    """Invoke a function, and pass the arguments as its attributes say."""
    type_ = llvm.GlobalGetValueType(function)
    invoke = llvm.BuildInvoke2(builder, type_, function, *llvm_ir.array(arguments), normal, pad, b"")
    for index in range(1, len(arguments) + 1):
        for attribute in llvm_ir.listed(llvm.GetAttributeCountAtIndex, llvm.GetAttributesAtIndex, function, index):
            llvm.AddCallSiteAttribute(invoke, index, attribute)
    return invoke


def passing_of(call: Reference, position: int) -> list[Reference]:
    """The attributes that decide how a call passes one argument."""
    kinds = map(llvm_ir.attribute_kind, ("sret", "byval", "align", "signext", "zeroext", "noundef"))
    return [each for kind in kinds if (each := llvm.GetCallSiteEnumAttribute(call, position + 1, kind))]
