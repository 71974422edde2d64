"""An internal procedure that is passed as an argument, and uses the variables of its host.

Flang writes a trampoline for it: machine code on the stack, which no derivative could follow. We pass a plain function
instead, and keep the address of the host's variables in a global while the host runs:

    init.trampoline(%code, @rhs, %variables)            @rhs.host = %variables
    call @integrate(%code)                              call @integrate(@rhs.closed)
                                                        define @rhs.closed(%x) { call @rhs(%x, load @rhs.host) }

One global is enough only if one instance of the host runs at a time.
"""

from __future__ import annotations

from collections.abc import Collection

from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Linkage, Module, Reference, llvm
from enzyme_mlir.support.errors import DifferentiationError

HOLDER = ".host"
"""Ends the name of such a global."""
_FORK = "__kmpc_fork_call"


def _trampolines(module: Module) -> list[Reference]:
    return llvm_ir.calls_of(writer) if (writer := module.function("llvm.init.trampoline")) else []


def add_closed_forms(module: Module) -> None:
    """Give the program the plain functions and their globals. Only derivatives use them."""
    for written in _trampolines(module):
        _closed(module, llvm.GetOperand(written, 1))


def close_procedures(module: Module, functions: Collection[Reference]) -> list[str]:
    """Replace the trampolines that these functions write. Returns the plain functions."""
    made = []
    for written in _trampolines(module):
        if (host := llvm_ir.function_of(written)) not in functions:
            continue
        if _may_run_twice(host):
            message = "cannot differentiate passing an internal procedure whose host is recursive, or runs in parallel"
            hint = "make that a module procedure, and give it the host's variables as arguments"
            raise DifferentiationError(llvm_ir.position_of(written), message, hint=hint)
        code, procedure, variables = llvm_ir.arguments_of(written)
        closed, holder = _closed(module, procedure)
        with llvm_ir.builder_before(written) as builder:
            llvm.BuildStore(builder, variables, holder)
        llvm.InstructionEraseFromParent(written)
        for address in filter(llvm_ir.is_call, llvm_ir.users_of(code)):
            llvm_ir.replace(address, closed)
        made.append(llvm_ir.name_of(closed))
    return list(dict.fromkeys(made))


def _may_run_twice(host: Reference) -> bool:
    callers = [host]
    for each in callers:
        users = [*filter(llvm.IsAInstruction, llvm_ir.users_of(each))]
        found = dict.fromkeys(map(llvm_ir.function_of, users))
        callees = (llvm_ir.name_of(llvm.GetCalledValue(user)) for user in filter(llvm_ir.is_call, users))
        if host in found or _FORK in callees:
            return True
        callers += [caller for caller in found if caller not in callers]
    return False


def _closed(module: Module, procedure: Reference) -> tuple[Reference, Reference]:
    """The plain function, and its global."""
    name, pointer = llvm_ir.name_of(procedure), llvm.TypeOf(procedure)
    if (closed := module.function(f"{name}.closed")) and (holder := module.variable(name + HOLDER)):
        return closed, holder
    holder = llvm.AddGlobal(module.reference, pointer, llvm_ir.encode(name + HOLDER))
    llvm.SetInitializer(holder, llvm.ConstNull(pointer))
    llvm.SetLinkage(holder, Linkage.WEAK_ODR)
    llvm.SetThreadLocal(holder, module.function(_FORK) is None)
    parameters = llvm_ir.parameters_of(procedure)
    nest = llvm_ir.attribute_kind("nest")
    at = next(n for n in range(len(parameters)) if llvm.GetEnumAttributeAtIndex(procedure, n + 1, nest))
    result = llvm.GetReturnType(llvm.GlobalGetValueType(procedure))
    closed = module.declare(
        f"{name}.closed", result, [llvm.TypeOf(each) for each in parameters if each != parameters[at]]
    )
    llvm.SetLinkage(closed, Linkage.WEAK_ODR)
    with llvm_ir.builder_of_body(closed) as builder:
        arguments = llvm_ir.parameters_of(closed)
        arguments.insert(at, llvm.BuildLoad2(builder, pointer, holder, b""))
        llvm_ir.build_return(builder, llvm_ir.build_call(builder, procedure, arguments))
    return closed, holder
