"""A call of a type-bound procedure becomes a choice among the procedures that some type has at that position.

    %bound = load i64, %table.bindings[2]           %bound = load i64, %table.bindings[2]
    call (inttoptr %bound)(%self, %x)               if %bound == @hooke: call @hooke(%self, %x) ... else: stop

Left alone, it could go to any procedure with as many arguments, since Fortran passes each of them as a pointer.
"""

from __future__ import annotations

from collections.abc import Sequence

from enzyme_mlir.frontend.flang.lowering.tables import tables_in
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Module, Reference, llvm

_BINDING = "%_QM__fortran_type_infoTbinding "
_UNSEEN = b"a differentiated procedure calls a type-bound procedure that Enzyme has not seen"


def choose_bindings(module: Module, function: Reference) -> None:
    for call in filter(llvm.IsACallInst, llvm_ir.instructions_of(function)):
        pointer, signature = llvm.GetCalledValue(call), llvm.GetCalledFunctionType(call)
        if not llvm.IsAIntToPtrInst(pointer) or (position := _position(bound := llvm.GetOperand(pointer, 0))) is None:
            continue
        bindings = (each for table in tables_in(module) for each in table.bindings[position : position + 1] if each)
        targets = [each for each in dict.fromkeys(bindings) if llvm.GlobalGetValueType(each) == signature]
        arguments = [*llvm_ir.arguments_of(call), bound]
        with llvm_ir.builder_before(call) as builder:
            llvm_ir.replace(call, llvm_ir.build_call(builder, _chooser(module, call, arguments, targets), arguments))


def _position(bound: Reference) -> int | None:
    """Which entry of a table of bindings is loaded."""
    address = llvm.GetOperand(bound, 0) if llvm.IsALoadInst(bound) else None
    while address and llvm.IsAGetElementPtrInst(address):
        if llvm.GetNumOperands(address) == 2:
            is_entry = llvm_ir.spelling(llvm.GetGEPSourceElementType(address)).startswith(_BINDING)
            return llvm_ir.integer_in(llvm.GetOperand(address, 1)) if is_entry else None
        address = llvm.GetOperand(address, 0)
    return None


def _chooser(
    module: Module, call: Reference, arguments: Sequence[Reference], targets: Sequence[Reference]
) -> Reference:
    context = module.context.reference
    signature = llvm.FunctionType(llvm.TypeOf(call), *llvm_ir.array([*map(llvm.TypeOf, arguments)]), 0)
    chooser = llvm.AddFunction(module.reference, b"enzyme_binding", signature)
    llvm_ir.set_attribute(chooser, "alwaysinline")
    *passed, bound = llvm_ir.parameters_of(chooser)
    with llvm_ir.builder_of_body(chooser) as builder:
        for target in targets:
            chosen, other = (llvm.AppendBasicBlockInContext(context, chooser, b"") for _ in range(2))
            address = llvm.ConstPtrToInt(target, llvm.TypeOf(bound))
            llvm.BuildCondBr(builder, llvm.BuildICmp(builder, llvm_ir.EQUAL, bound, address, b""), chosen, other)
            llvm.PositionBuilderAtEnd(builder, chosen)
            llvm_ir.build_return(builder, llvm_ir.build_call(builder, target, passed))
            llvm.PositionBuilderAtEnd(builder, other)
        report = [llvm.BuildGlobalString(builder, _UNSEEN, b"unseen"), llvm.ConstNull(llvm.TypeOf(chooser))]
        report.append(llvm.ConstNull(llvm.Int32TypeInContext(context)))
        llvm_ir.build_call(
            builder, module.procedure("_FortranAReportFatalUserError", [*map(llvm.TypeOf, report)]), report
        )
        llvm.BuildUnreachable(builder)
    return chooser
