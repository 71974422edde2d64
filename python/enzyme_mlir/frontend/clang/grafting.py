"""Linking derivatives into a program, whose symbols they go on to share.

Usually they were taken of the program itself. If it has a plain copy (see `driver/eigen.py`), they were taken of that,
and are grafted from there:

    the plain copy                              in the program
    the thunks, and the derivatives             copied
    variables, static ones included             the program's own
    functions that have one address or body     the program's own
    inline functions that are only called       copied in private, since they may differ from their namesakes
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from enzyme_mlir.frontend.clang.extraction import unwinding
from enzyme_mlir.frontend.clang.extraction.extract import is_address_taken, strip_to_symbols
from enzyme_mlir.frontend.clang.extraction.sites import Site
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Linkage, Module, Reference, llvm
from enzyme_mlir.support.errors import DifferentiationError


def definitions(module: Module) -> list[Reference]:
    """The functions and variables that a module defines, without LLVM's own tables."""
    symbols = (*module.functions(), *module.variables())
    return [each for each in symbols if not llvm.IsDeclaration(each) and llvm.GetLinkage(each) != Linkage.APPENDING]


def link_thunks(program: Module, derivatives: Module, thunks: Sequence[str]) -> None:
    """Absorb a module that defines these thunks of the program, and may use its static symbols."""
    derivatives.run_passes("globaldce")
    with _locals_visible(program, to=derivatives):
        program.absorb(derivatives)
    for name in thunks:
        llvm.SetLinkage(program.function(name), Linkage.INTERNAL)
    program.verified()


@contextmanager
def _locals_visible(module: Module, to: Module) -> Iterator[None]:
    """Let another module's declarations bind to the static functions and variables of this one."""
    wanted = {llvm_ir.name_of(each) for each in (*to.functions(), *to.variables()) if llvm.IsDeclaration(each)}
    linkages = {each: llvm.GetLinkage(each) for each in definitions(module) if llvm_ir.name_of(each) in wanted}
    for symbol, linkage in linkages.items():
        if linkage in (Linkage.INTERNAL, Linkage.PRIVATE):
            llvm.SetLinkage(symbol, Linkage.EXTERNAL)
    yield
    for symbol, linkage in linkages.items():
        llvm.SetLinkage(symbol, linkage)


def graft(program: Module, sites: Sequence[Site], plain: Module, plain_sites: Sequence[Site]) -> None:
    """Define the thunks of `sites` as those of the same requests in the plain copy, which this destroys."""
    twins = {key: plain.get(site.thunk) for key, site in _by_place(plain, plain_sites).items()}
    strip_to_symbols(plain)
    shared = [symbol for symbol in definitions(plain) if symbol not in twins.values() and _is_shared(symbol, program)]
    plain_only = [each for each in definitions(plain) if llvm.IsAFunction(each) and not is_address_taken(each)]
    for symbols, linkage in ((plain_only, Linkage.INTERNAL), (shared, Linkage.AVAILABLE_EXTERNALLY)):
        for symbol in symbols:
            llvm.SetComdat(symbol, None)
            llvm.SetLinkage(symbol, linkage)
    plain.run_passes("elim-avail-extern")

    for twin in twins.values():
        llvm_ir.rename(twin, "")
    for key, site in _by_place(program, sites).items():
        if key not in twins:
            message = "this request is compiled only with Eigen's vector code, which derivatives do not use"
            raise DifferentiationError(site.position, message, hint="do not make it depend on EIGEN_VECTORIZE")
        llvm_ir.rename(twins[key], site.thunk)
        llvm.SetLinkage(twins[key], Linkage.EXTERNAL)
    link_thunks(program, plain, [site.thunk for site in sites])


def _by_place(module: Module, sites: Sequence[Site]) -> dict[tuple[str, int], Site]:
    """Each site by its caller and its rank there, which both copies agree on. The numbers of thunks may differ."""
    of_thunk = {module.get(site.thunk): site for site in sites}
    found: dict[tuple[str, int], Site] = {}
    for caller in dict.fromkeys(site.caller for site in sites):
        callees = map(llvm.GetCalledValue, filter(llvm_ir.is_call, llvm_ir.instructions_of(module.get(caller))))
        found |= {(caller, rank): of_thunk[each] for rank, each in enumerate(filter(of_thunk.get, callees))}
    return found


def _is_shared(symbol: Reference, program: Module) -> bool:
    name, linkage = llvm_ir.name_of(symbol), llvm.GetLinkage(symbol)
    if llvm.IsAFunction(symbol):
        is_unique = linkage in (Linkage.EXTERNAL, Linkage.WEAK) or is_address_taken(symbol)
        return is_unique and program.function(name) is not None
    # Literals are numbered as they come, so the same name need not mean the same one.
    return linkage != Linkage.PRIVATE and name != unwinding.SHARED and program.variable(name) is not None
