"""`__enzyme_todense`: a pointer with no storage, whose reads and writes are calls.

    p = __enzyme_todense(get, set, extra);  p[i] += x            set(get(8 * i, extra) + x, 8 * i, extra)

We resolve it after differentiation, in LLVM IR. Every function that is handed the pointer is inlined, until all uses of
the pointer are in one function. The pointer then becomes a constant of its own, far from all memory, so that the
offset of an access is a difference, and a test for overlap finds none. `__enzyme_post_sparse_todense` is the same.
"""

from __future__ import annotations

from enzyme_mlir.frontend.clang.markers import unneeded
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Module, Reference, llvm
from enzyme_mlir.support.errors import InputError

_NAME = "__enzyme_todense"
_NAMES = (_NAME, "__enzyme_post_sparse_todense")
_FIRST_ADDRESS, _SPACING = 1 << 62, 1 << 48
_DEEPEST_CALL = 32


def _makers(module: Module) -> list[Reference]:
    functions = (each for each in module.functions() if any(name in llvm_ir.name_of(each) for name in _NAMES))
    return [call for function in functions for call in llvm_ir.calls_of(function)]


def is_used(module: Module) -> bool:
    """Whether the module makes such a pointer."""
    return bool(_makers(module))


def _derived(maker: Reference) -> list[Reference]:
    pointers = [maker]
    for pointer in pointers:
        users = llvm_ir.users_of(pointer)
        moved = (
            user
            for user in users
            if llvm.IsAGetElementPtrInst(user) or llvm.IsAPHINode(user) or llvm.IsASelectInst(user)
        )
        pointers += [user for user in moved if user not in pointers]
    return pointers


def _cancel_loans(module: Module) -> None:
    """Such a pointer needs no memory to stand in for it: see `markers/unneeded.py`."""
    for pointer in (pointer for maker in _makers(module) for pointer in _derived(maker)):
        for call in filter(llvm_ir.is_call, llvm_ir.users_of(pointer)):
            if (name := llvm_ir.name_of(llvm.GetCalledValue(call))) == unneeded.BORROW:
                llvm_ir.replace(call, pointer)
            elif name == unneeded.GIVE_BACK:
                llvm.InstructionEraseFromParent(call)


def _inline_users(module: Module) -> None:
    for _ in range(_DEEPEST_CALL):
        for caller in dict.fromkeys(map(llvm_ir.function_of, _makers(module))):
            module.run_passes("sroa,early-cse<memssa>,instsimplify,adce", caller)
        _cancel_loans(module)
        users = [user for maker in _makers(module) for pointer in _derived(maker) for user in llvm_ir.users_of(pointer)]
        callees = [llvm.GetCalledValue(user) for user in users if llvm_ir.is_call(user)]
        callees = [callee for callee in callees if llvm.IsAFunction(callee) and not llvm.IsDeclaration(callee)]
        if not callees:
            return
        for callee in callees:
            llvm_ir.set_attribute(callee, "alwaysinline", replacing=["noinline", "optnone"])
        module.run_passes("always-inline")


def resolve(module: Module) -> None:
    """Replace every access through such a pointer with a call."""
    _inline_users(module)
    word = llvm.Int64TypeInContext(module.context.reference)
    for number, maker in enumerate(_makers(module)):
        _resolve(maker, llvm.ConstInt(word, _FIRST_ADDRESS + number * _SPACING, 0))


def _error(maker: Reference, message: str, hint: str | None = None) -> InputError:
    return InputError(llvm_ir.position_of(maker), f"{_NAME}: {message}", hint=hint)


def _is_compared(user: Reference) -> bool:
    """Whether the address goes only into comparisons, perhaps as a number that others are added to."""
    if llvm.IsAPtrToIntInst(user) or llvm.IsABinaryOperator(user):
        return all(map(_is_compared, llvm_ir.users_of(user)))
    return bool(llvm.IsAICmpInst(user))


def _resolve(maker: Reference, address: Reference) -> None:
    arguments = llvm_ir.arguments_of(maker)
    if len(arguments) < 2 or not all(map(llvm.IsAFunction, arguments[:2])) or not llvm.IsACallInst(maker):
        raise _error(maker, "it takes a function that loads, then one that stores, both known at compile time")
    load, store, *extra = arguments
    pointers = _derived(maker)
    for pointer in pointers:
        if llvm.IsAGetElementPtrInst(pointer):
            llvm.GEPSetNoWrapFlags(pointer, 0)
        elif pointer != maker:
            choices = llvm_ir.operands_of(pointer)[1 if llvm.IsASelectInst(pointer) else 0 :]
            if not set(choices) <= set(pointers):
                raise _error(maker, "its pointer may be mixed up with another one")
        for user in llvm_ir.users_of(pointer):
            if llvm.IsALoadInst(user):
                _call_instead(maker, user, load, [], address, extra)
            elif llvm.IsAStoreInst(user) and llvm.GetOperand(user, 0) != pointer:
                _call_instead(maker, user, store, [llvm.GetOperand(user, 0)], address, extra)
            elif user not in pointers and not _is_compared(user):
                hint = (
                    "only read and write through it, in functions that are not recursive; split mode keeps it on a tape"
                )
                raise _error(maker, "its pointer is stored, or goes where we cannot follow it", hint)
    llvm_ir.replace(maker, llvm.ConstIntToPtr(address, llvm.TypeOf(maker)))


def _call_instead(
    maker: Reference,
    access: Reference,
    function: Reference,
    stored: list[Reference],
    start: Reference,
    extra: list[Reference],
) -> None:
    signature = llvm.GlobalGetValueType(function)
    with llvm_ir.builder_before(access) as builder:
        address = llvm.BuildPtrToInt(builder, llvm.GetOperand(access, len(stored)), llvm.TypeOf(start), b"")
        offset = llvm.BuildSub(builder, address, start, b"")
        values = [*stored, offset, *extra]
        needed = llvm.FunctionType(llvm.TypeOf(access), *llvm_ir.array([llvm.TypeOf(each) for each in values]), 0)
        if needed != signature:
            shape = "void (value, long offset, extra...)" if stored else "value (long offset, extra...)"
            raise _error(
                maker, f"'{llvm_ir.name_of(function)}' must have the type {shape}, for the values that are accessed"
            )
        llvm.SetCurrentDebugLocation2(builder, llvm.InstructionGetDebugLoc(maker))
        call = llvm.BuildCall2(builder, signature, function, *llvm_ir.array(values), b"")
    llvm.ReplaceAllUsesWith(access, call)
    llvm.InstructionEraseFromParent(access)
