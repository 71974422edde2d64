"""Binding the adapters of `<enzyme/enzyme>` to the functions that they call.

That header differentiates an adapter, which is handed the user's function as a pointer. A call through a pointer would
need the derivative of every function of that type. So where the function is known, we make a copy that names it:

    before    __enzyme_bind(f, adapter)          adapter(callee, result, x) { *result = callee(x); }
    after     f.adapted                          f.adapted(_, result, x)    { *result = f(x); }
"""

from __future__ import annotations

from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Linkage, Module, Reference, llvm
from enzyme_mlir.support.errors import InputError

BIND = "__enzyme_bind"


def bind_all(module: Module) -> None:
    """Replace each call of `__enzyme_bind`. Where the function is not known, the adapter serves as it is."""
    bind, copies = module.function(BIND), dict[tuple[Reference, Reference], Reference]()
    for call in llvm_ir.calls_of(bind) if bind else ():
        arguments = llvm_ir.arguments_of(call)
        if len(arguments) != 2 or not llvm.IsAFunction(arguments[1]) or not llvm.CountParams(arguments[1]):
            raise InputError(llvm_ir.position_of(call), f"{BIND} is only for the use of <enzyme/enzyme>")
        function, adapter = arguments
        if llvm.IsAFunction(function) and (function, adapter) not in copies:
            copies[function, adapter] = _bound(module, function, adapter)
        llvm_ir.replace(call, copies.get((function, adapter), adapter))
    if copies:
        module.run_passes("always-inline")
    for copy in copies.values():
        module.run_passes("sroa", copy)
        _inherit_promises(copy)


def _bound(module: Module, function: Reference, adapter: Reference) -> Reference:
    name = llvm_ir.encode(f"{llvm_ir.name_of(function)}.adapted")
    copy = llvm.AddFunction(module.reference, name, llvm.GlobalGetValueType(adapter))
    llvm.SetLinkage(copy, Linkage.INTERNAL)
    for index in (llvm_ir.FUNCTION_INDEX, *range(1, llvm.CountParams(adapter) + 1)):
        llvm_ir.copy_attributes(adapter, index, copy, index)
    with llvm_ir.builder_of_body(copy) as builder:
        call = llvm_ir.build_call(builder, adapter, [function, *llvm_ir.parameters_of(copy)[1:]])
        llvm_ir.build_return(builder, call)
    return copy


def _inherit_promises(copy: Reference) -> None:
    """A pointer that the function takes as `restrict` is so for the copy too, where the planner looks for it."""
    parameters, noalias = llvm_ir.parameters_of(copy), llvm_ir.attribute_kind("noalias")
    for call in filter(llvm_ir.is_call, llvm_ir.instructions_of(copy)):
        callee = llvm_ir.callee_of(call)
        is_the_function = llvm_ir.name_of(copy).startswith(f"{llvm_ir.name_of(callee)}.adapted")
        for index, argument in enumerate(llvm_ir.arguments_of(call) if is_the_function else (), start=1):
            if argument in parameters and (promise := llvm.GetEnumAttributeAtIndex(callee, index, noalias)):
                llvm.AddAttributeAtIndex(copy, parameters.index(argument) + 1, promise)
