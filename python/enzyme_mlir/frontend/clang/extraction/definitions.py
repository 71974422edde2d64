"""Giving the library functions that have no rule a body of ours, from `frontend/clang/runtime`.

Most such bodies stand in for the library's. One that is named `enzyme.own.csqrt` stands beside it instead, so that it
can ask the library for the value. Raising sends every other call of `csqrt` to it. A function with a body in a header
may get one beside it too, which is then called in its place.
"""

from __future__ import annotations

from collections.abc import Iterable

from enzyme_mlir import libc
from enzyme_mlir.frontend.clang.driver import toolchain
from enzyme_mlir.ir import marks
from enzyme_mlir.ir.llvm import callee_of
from enzyme_mlir.ir.symbols import Symbols, has_body
from enzyme_mlir.ir.traversal import find
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Module, Reference, llvm


def add_definitions(module: Module, undefined: Iterable[Reference]) -> list[str]:
    """Define those of these functions that we can. Return the names of the ones whose bodies stand beside them."""
    files = {name: file for name in map(llvm_ir.name_of, undefined) if (file := libc.lookup(name).defined_in)}
    for name in files:
        _declare_own(module, name)
    _link(module, files.values())
    return [name for name in files if not llvm.IsDeclaration(module.get(libc.OWN + name))]


def add_amendments(module: Module, defined: Iterable[Reference]) -> None:
    """Send the calls of those of these functions that we amend to our bodies, which call them in turn."""
    files = {name: file for name in map(llvm_ir.name_of, defined) if (file := libc.lookup(name).amended_in)}
    for name in files:
        own = _declare_own(module, name)
        for call in llvm_ir.calls_of(module.get(name)):
            llvm.SetOperand(call, llvm.GetNumOperands(call) - 1, own)
    _link(module, files.values())


def _declare_own(module: Module, name: str) -> Reference:
    """Only what is declared gets linked."""
    type_ = llvm.GlobalGetValueType(module.get(name))
    return llvm.AddFunction(module.reference, llvm_ir.encode(libc.OWN + name), type_)


def _link(module: Module, files: Iterable[str]) -> None:
    for file in sorted({*files}):
        module.absorb_weakly(module.context.parse(toolchain.compile_own(file), file))


def mark_library_calls(imported: Symbols, names: Iterable[str]) -> None:
    """In the body that stands beside each of these functions, a call of the function gives a constant."""
    for name in names:
        if (own := imported.find(libc.OWN + name)) is not None:
            for call in [each for each in find(own, "llvm.call") if callee_of(each) == name]:
                marks.INACTIVE.put(call)


def has_own_body(name: str, imported: Symbols) -> bool:
    """Whether a call of this function is differentiated through a body that stands beside it."""
    own, function = imported.find(libc.OWN + name), imported[name]
    return own is not None and has_body(own) and not (has_body(function) or marks.INACTIVE.is_on(function))


def type_called_back(function: Reference) -> Reference | None:
    """The type of the function that our body of this one will call through a pointer, as that of `qsort` does."""
    count = libc.lookup(llvm_ir.name_of(function)).comparison
    if count is None:
        return None
    context = llvm.GetValueContext(function)
    pointers = [llvm.PointerTypeInContext(context, 0)] * count
    return llvm.FunctionType(llvm.Int32TypeInContext(context), *llvm_ir.array(pointers), 0)
