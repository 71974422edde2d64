"""Who can reach a program's global variables. Only the whole source tells, so we mark them in the imported module."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.frontend.clang.extraction.extract import is_address_taken
from enzyme_mlir.frontend.flang.lowering.variables import owned_offsets
from enzyme_mlir.ir import marks
from enzyme_mlir.ir.callgraph import callees_first
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Linkage, Module, Reference, llvm

_PUBLIC = (Linkage.EXTERNAL, Linkage.WEAK)
_COMMON = 14


def mark_variables(program: Module, derived: Collection[str], requesters: Iterable[str], imported: Symbols) -> None:
    """Put the marks `HIDDEN`, `OWNS` and `NEVER_POINTED_TO` on the globals that deserve them.

    The `derived` functions run in a derivative, and the `requesters` ask for one.
    """
    around = callees_first(requesters, lambda name: _callers(program.get(name)))
    own = {*derived, *around}
    for variable in program.variables():
        symbol = imported.find(llvm_ir.name_of(variable))
        if symbol is not None and (offsets := owned_offsets(variable)) is not None:
            marks.OWNS.put(symbol, ir.DenseI64ArrayAttr.get(offsets))
        if symbol is not None and not llvm.IsGlobalConstant(variable):
            for mark, holds in (
                (marks.HIDDEN, _is_hidden(variable, own, derived)),
                (marks.NEVER_POINTED_TO, _is_only_named(variable)),
            ):
                if holds:
                    symbol.attributes[mark] = ir.UnitAttr.get()


def _callers(function: Reference) -> list[str]:
    return [llvm_ir.name_of(llvm_ir.function_of(call)) for call in llvm_ir.calls_of(function)]


def _is_static(variable: Reference) -> bool:
    return not llvm.IsDeclaration(variable) and llvm.GetLinkage(variable) not in (*_PUBLIC, _COMMON)


def _uses(variable: Reference) -> Iterator[tuple[Reference, Reference]]:
    """Each address inside the variable, paired with each user that does not just compute another address."""
    addresses = [variable]
    for address in addresses:
        for user in llvm_ir.users_of(address):
            is_address = llvm.IsAGetElementPtrInst(user) or llvm.IsAConstantExpr(user)
            if is_address or _callee_name(user).startswith("llvm.threadlocal.address"):
                addresses.append(user)
            else:
                yield address, user


def _is_load_or_store(user: Reference, address: Reference) -> bool:
    return bool(llvm.IsALoadInst(user) or (llvm.IsAStoreInst(user) and llvm.GetOperand(user, 0) != address))


def is_only_accessed(variable: Reference) -> bool:
    """Whether it is static, and its address serves only to load, store, copy and fill."""
    uses = [(address, user) for address, user in _uses(variable) if not _callee_name(user).startswith("llvm.mem")]
    return _is_static(variable) and all(_is_load_or_store(user, address) for address, user in uses)


def _is_only_named(variable: Reference) -> bool:
    return _is_static(variable) and all(_is_load_or_store(user, address) for address, user in _uses(variable))


def _is_hidden(variable: Reference, own: Collection[str], derived: Collection[str]) -> bool:
    """Whether it is static, its address does not escape, and no function that a library could call uses it.

    We assume that a library does not call `main` by name, nor the `own` functions, which run in or around a derivative.
    Where the address goes within the `derived` functions is left to the analysis of the derivative.
    """
    uses = list(_uses(variable))
    outside = [(address, user) for address, user in uses if not _is_in(user, derived)]
    if not _is_static(variable) or not all(_keeps_address(user, address, own) for address, user in outside):
        return False
    functions = list(dict.fromkeys(llvm_ir.function_of(user) for _, user in uses))
    for function in functions:
        is_callable = llvm.GetLinkage(function) in _PUBLIC and llvm_ir.name_of(function) not in ("main", *own)
        if is_callable or (is_address_taken(function) and not _is_only_called(function)):
            return False
        users = filter(llvm.IsAInstruction, llvm_ir.users_of(function))
        callers = dict.fromkeys(map(llvm_ir.function_of, users))
        functions += [caller for caller in callers if caller not in functions]
    return True


def _is_only_called(function: Reference) -> bool:
    """Whether its address stays in the local variables and parameters of this source, where no library can get it."""
    names = [function]
    for name in names:
        for user in llvm_ir.users_of(name):
            further = _passes_on(user, name)
            if further is None:
                return False
            names += [each for each in further if each not in names]
    return True


def _passes_on(user: Reference, value: Reference) -> list[Reference] | None:
    """The values that may equal `value` after this use of it. None if we cannot follow it."""
    if llvm.IsASelectInst(user) or llvm.IsAPHINode(user):
        return [user]
    if llvm.IsAStoreInst(user) and llvm.IsAAllocaInst(variable := llvm.GetOperand(user, 1)):
        uses = [each for each in llvm_ir.users_of(variable) if not _callee_name(each).startswith("llvm.lifetime")]
        is_plain = all(_is_load_or_store(each, variable) for each in uses)
        return [each for each in uses if llvm.IsALoadInst(each)] if is_plain else None
    if not llvm_ir.is_call(user):
        return [] if llvm.IsAICmpInst(user) else None
    positions = [position for position, each in enumerate(llvm_ir.arguments_of(user)) if each == value]
    callee = llvm_ir.callee_of(user)
    if not positions or llvm_ir.name_of(callee).startswith("enzyme."):  # A thunk differentiates it.
        return []
    parameters = llvm_ir.parameters_of(callee) if llvm.IsAFunction(callee) and not llvm.IsDeclaration(callee) else []
    return [parameters[each] for each in positions] if positions[-1] < len(parameters) else None


def _is_in(user: Reference, functions: Collection[str]) -> bool:
    return bool(llvm.IsAInstruction(user)) and llvm_ir.name_of(llvm_ir.function_of(user)) in functions


def _callee_name(user: Reference) -> str:
    return llvm_ir.name_of(llvm.GetCalledValue(user)) if llvm_ir.is_call(user) else ""


def _keeps_address(user: Reference, address: Reference, own: Collection[str]) -> bool:
    name = _callee_name(user)
    return (
        _is_load_or_store(user, address)
        or name in own
        or name.startswith(("llvm.", "enzyme."))
        or libc.lookup(name).is_known
    )
