"""Passing by value the variables that a region only reads, so that they can leave memory in the function around it.

    region(&n, &x):  ... *n ... (*x)[i]            region(n, x):  ... n ... x[i]

A region takes every shared variable by reference. Flang also gathers these references in a struct, and an array's
descriptor leads further still, so this is repeated until nothing changes.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from enzyme_mlir.libc import openmp as calls
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import FUNCTION_INDEX, Module, Reference, llvm

_TIDY = "sroa,early-cse<memssa>,instsimplify,simplifycfg"
_NUMBERS = 2
"""The first parameters are the thread's number and the size of the team."""


def pass_by_value(module: Module, regions: Sequence[Reference]) -> None:
    """The regions are replaced by others of the same names."""
    names, has_changed = [*map(llvm_ir.name_of, regions)], True
    for region in regions:
        module.run_passes(_TIDY, region)
    while has_changed:
        has_changed = False
        for name in names:
            region = module.get(name)
            if only_read := [at for at in range(_NUMBERS, llvm.CountParams(region)) if _can_go(region, at)]:
                callers = dict.fromkeys(map(llvm_ir.function_of, llvm_ir.calls_of(region)))
                callers.pop(region, None)
                for function in (_with_values(module, region, only_read), *callers):
                    module.run_passes(_TIDY, function)
                has_changed = True


def _is_fixed_offset(user: Reference) -> bool:
    return bool(llvm.IsAGetElementPtrInst(user)) and all(map(llvm.IsAConstant, llvm_ir.operands_of(user)[1:]))


def _uses(pointer: Reference) -> Iterator[Reference]:
    """Those of the pointer and of fixed offsets from it."""
    for user in llvm_ir.users_of(pointer):
        yield from _uses(user) if _is_fixed_offset(user) else [user]


def _is_only_read(parameter: Reference) -> bool:
    return all(llvm.IsALoadInst(each) and llvm_ir.is_plain(each) for each in _uses(parameter))


def _can_go(region: Reference, position: int) -> bool:
    """Whether a parameter is unused, or is only read and leads to a variable that nothing changes meanwhile."""
    parameters = llvm_ir.parameters_of(region)
    if not llvm.GetFirstUse(parameters[position]):
        return True
    if not llvm_ir.is_pointer(llvm.TypeOf(parameters[position])) or not _is_only_read(parameters[position]):
        return False
    for call in llvm_ir.calls_of(region):
        variables = [*map(_variable_of, llvm_ir.arguments_of(call))]
        names = [each for each, variable in zip(parameters, variables, strict=True) if variable == variables[position]]
        is_local = llvm.IsAAllocaInst(variables[position]) and _is_confined(variables[position], set())
        if not is_local or not all(map(_is_only_read, names)):
            return False
    return True


def _variable_of(pointer: Reference) -> Reference:
    while llvm.IsAGetElementPtrInst(pointer):
        pointer = llvm.GetOperand(pointer, 0)
    return pointer


def _is_confined(pointer: Reference, seen: set[Reference]) -> bool:
    """Whether no copy of the pointer is kept, here or in a region that is given it."""
    seen.add(pointer)
    for user in llvm_ir.users_of(pointer):
        if llvm.IsAGetElementPtrInst(user):
            derived = [user]
        elif llvm_ir.is_call(user) and calls.is_region(llvm_ir.name_of(region := llvm_ir.callee_of(user))):
            passed = zip(llvm_ir.parameters_of(region), llvm_ir.arguments_of(user), strict=True)
            derived = [parameter for parameter, argument in passed if argument == pointer]
        elif _only_accesses(user, pointer):
            derived = []
        else:
            return False
        if not all(each in seen or _is_confined(each, seen) for each in derived):
            return False
    return True


def _only_accesses(user: Reference, pointer: Reference) -> bool:
    if llvm_ir.is_call(user):
        return llvm_ir.name_of(llvm_ir.callee_of(user)).startswith(("llvm.lifetime.", "llvm.mem"))
    if llvm.IsAStoreInst(user):
        return llvm.GetOperand(user, 0) != pointer
    return bool(llvm.IsALoadInst(user) or (llvm.IsAAtomicRMWInst(user) and llvm.GetOperand(user, 1) != pointer))


def _with_values(module: Module, region: Reference, positions: Sequence[int]) -> Reference:
    """Replace the region by one that takes what it loads through these parameters, in their place."""
    parameters, name = llvm_ir.parameters_of(region), llvm_ir.name_of(region)
    kept = [at for at in range(len(parameters)) if at not in positions]
    loads = [load for at in positions for load in _uses(parameters[at])]
    old = [*(parameters[at] for at in kept), *loads]
    returned = llvm.GetReturnType(llvm.GlobalGetValueType(region))
    new = llvm.AddFunction(
        module.reference, b"", llvm.FunctionType(returned, *llvm_ir.array([*map(llvm.TypeOf, old)]), 0)
    )
    llvm_ir.copy_attributes(region, FUNCTION_INDEX, new, FUNCTION_INDEX)
    if llvm.HasPersonalityFn(region):
        llvm.SetPersonalityFn(new, llvm.GetPersonalityFn(region))

    for call in llvm_ir.calls_of(region):
        given = dict(zip(parameters, llvm_ir.arguments_of(call), strict=True))
        with llvm_ir.builder_before(call) as builder:
            llvm_ir.build_call(builder, new, [_in_caller(builder, each, given) for each in old])
        llvm.InstructionEraseFromParent(call)
    for block in list(llvm_ir.blocks_of(region)):
        llvm.RemoveBasicBlockFromParent(block)
        llvm.AppendExistingBasicBlock(new, block)
    for value, parameter in zip(old, llvm_ir.parameters_of(new), strict=True):
        llvm.ReplaceAllUsesWith(value, parameter)
    for at in positions:
        llvm.ReplaceAllUsesWith(parameters[at], llvm.GetPoison(llvm.TypeOf(parameters[at])))
    llvm.DeleteFunction(region)
    llvm_ir.rename(new, name)
    return new


def _in_caller(builder: Reference, value: Reference, given: dict[Reference, Reference]) -> Reference:
    """Repeat a load, or the offset that it loads from, before a call of its region."""
    if value not in given:
        copy = llvm.InstructionClone(value)
        llvm.SetOperand(copy, 0, _in_caller(builder, llvm.GetOperand(value, 0), given))
        llvm.InstructionSetDebugLoc(copy, llvm.GetCurrentDebugLocation2(builder))
        llvm.InsertIntoBuilder(builder, copy)
        given[value] = copy
    return given[value]
