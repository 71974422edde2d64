"""Who can reach a program's global variables. Only the whole source tells, so we mark them in the imported module."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.frontend.clang.extraction.extract import is_address_taken
from enzyme_mlir.ir import marks
from enzyme_mlir.ir.callgraph import callees_first
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Linkage, Module, Reference, llvm

_PUBLIC = (Linkage.EXTERNAL, Linkage.WEAK)
_COMMON = 14


def mark_variables(program: Module, derived: Iterable[str], requesters: Iterable[str], imported: Symbols) -> None:
    """Put the marks `HIDDEN` and `NEVER_POINTED_TO` on the globals that deserve them.

    The `derived` functions run in a derivative, and the `requesters` ask for one.
    """
    around = callees_first(requesters, lambda name: _callers(program.get(name)))
    own = {*derived, *around}
    for variable in program.variables():
        symbol = imported.find(llvm_ir.name_of(variable))
        if symbol is not None and not llvm.IsGlobalConstant(variable):
            for mark, holds in (
                (marks.HIDDEN, _is_hidden(variable, own)),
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


def _is_only_named(variable: Reference) -> bool:
    return _is_static(variable) and all(_is_load_or_store(user, address) for address, user in _uses(variable))


def _is_hidden(variable: Reference, own: Collection[str]) -> bool:
    """Whether it is static, its address does not escape, and no function that a library could call uses it.

    We assume that a library does not call `main` by name, nor the `own` functions, which run in or around a derivative.
    """
    uses = list(_uses(variable))
    if not _is_static(variable) or not all(_keeps_address(user, address, own) for address, user in uses):
        return False
    functions = list(dict.fromkeys(llvm_ir.function_of(user) for _, user in uses))
    for function in functions:
        is_callable = llvm.GetLinkage(function) in _PUBLIC and llvm_ir.name_of(function) not in ("main", *own)
        if is_callable or is_address_taken(function):
            return False
        callers = dict.fromkeys(map(llvm_ir.function_of, llvm_ir.calls_of(function)))
        functions += [caller for caller in callers if caller not in functions]
    return True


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
