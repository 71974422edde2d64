"""Loading an object file into this process, with LLVM's ORC and no linker."""

from __future__ import annotations

import ctypes
import functools
import os
import weakref
from collections.abc import Callable, Mapping, Sequence
from ctypes import byref, c_uint8, c_uint64, c_void_p

from enzyme_mlir.native.llvm_ir import check, llvm, memory_buffer
from enzyme_mlir.support.errors import CompilationError, InputError

Resolver = Callable[[str], int | None]
"""Gives the address of a symbol, if it knows one."""


class UnresolvedSymbol(CompilationError):
    """An object file needs a symbol that no resolver knows."""

    def __init__(self, name: str) -> None:
        super().__init__(
            None,
            f"no definition of '{name}'",
            hint="give it a body, or name a shared library that has one: load(..., libraries=[path])",
        )
        self.name = name


def shared_library(path: str | None) -> Resolver:
    """Load a library, and find symbols in it and in the libraries that it needs. None stands for the process."""
    try:
        library = ctypes.CDLL(path)
    except (OSError, UnicodeDecodeError) as error:  # ctypes decodes the complaint, which has the library's path.
        complaint = os.fsdecode(error.object) if isinstance(error, UnicodeDecodeError) else error
        raise InputError(None, f"cannot load a library: {complaint}") from None

    def resolve(name: str) -> int | None:
        try:
            return ctypes.cast(library[name], c_void_p).value
        except (AttributeError, UnicodeDecodeError):
            return None

    return resolve


@functools.cache
def _system() -> list[Resolver]:
    """The C library, the interpreter, and the helpers that a code generator takes for granted."""
    return [shared_library(name) for name in (None, "libm.so.6", "libgcc_s.so.1")]


def system_symbol(name: str) -> int | None:
    """The address of a symbol that every loaded object file can use."""
    return next(filter(None, (resolver(name) for resolver in _system())), None)


class _Definition(ctypes.Structure):
    _fields_ = (("name", c_void_p), ("address", c_uint64), ("flags", c_uint8), ("target_flags", c_uint8))


class Library:
    """An object file, ready to run. Its code goes when this object does. `overrides` replace its weak symbols."""

    def __init__(self, code: bytes, resolvers: Sequence[Resolver] = (), overrides: Mapping[str, int] = {}) -> None:
        self._defined, undefined = _symbols(code)
        self._resolvers = [*resolvers, *_system()]  # They keep what they point into alive.
        imports = {name: self._resolve(name) for name in undefined} | dict(overrides)
        self._jit = c_void_p()
        check(llvm.OrcCreateLLJIT(byref(self._jit), None))
        weakref.finalize(self, llvm.OrcDisposeLLJIT, self._jit).atexit = False
        scope = llvm.OrcLLJITGetMainJITDylib(self._jit)
        if imports:
            exported, table = 1, (_Definition * len(imports))()
            for position, (name, address) in enumerate(imports.items()):
                table[position] = _Definition(llvm.OrcLLJITMangleAndIntern(self._jit, name.encode()), address, exported)
            check(llvm.OrcJITDylibDefine(scope, llvm.OrcAbsoluteSymbols(table, len(table))))
        check(llvm.OrcLLJITAddObjectFile(self._jit, scope, memory_buffer(code)))

    def _resolve(self, name: str) -> int:
        for resolver in self._resolvers:
            if address := resolver(name):
                return address
        raise UnresolvedSymbol(name)

    def address(self, name: str) -> int:
        """Where a symbol is that the object file is known to define."""
        address = c_uint64()
        check(llvm.OrcLLJITLookup(self._jit, byref(address), name.encode()))
        return address.value

    def find(self, name: str) -> int | None:
        """This library as a `Resolver`."""
        return self.address(name) if name in self._defined else None


def _symbols(code: bytes) -> tuple[set[str], list[str]]:
    """What an object file defines, and what it needs."""
    buffer = memory_buffer(code)
    binary = llvm.CreateBinary(buffer, None, byref(c_void_p()))
    symbol, section = llvm.ObjectFileCopySymbolIterator(binary), llvm.ObjectFileCopySectionIterator(binary)
    defined, undefined = set(), []
    while not llvm.ObjectFileIsSymbolIteratorAtEnd(binary, symbol):
        name = llvm.GetSymbolName(symbol).decode(errors="replace")
        llvm.MoveToContainingSection(section, symbol)
        if not llvm.ObjectFileIsSectionIteratorAtEnd(binary, section):
            defined.add(name)
        elif name not in ("", "_GLOBAL_OFFSET_TABLE_"):
            undefined.append(name)
        llvm.MoveToNextSymbol(symbol)
    llvm.DisposeSymbolIterator(symbol)
    llvm.DisposeSectionIterator(section)
    llvm.DisposeBinary(binary)
    llvm.DisposeMemoryBuffer(buffer)
    return defined, undefined
