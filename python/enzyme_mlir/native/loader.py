"""Loading an object file into this process, with LLVM's ORC and no linker."""

from __future__ import annotations

import ctypes
import functools
import weakref
from collections.abc import Callable, Mapping, Sequence
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint8, c_uint64

from enzyme_mlir.native.codegen import Handle, call, check, memory_buffer
from enzyme_mlir.support.errors import CompilationError

Resolver = Callable[[str], int | None]
"""Gives the address of a symbol, if it knows one."""


class UnresolvedSymbol(CompilationError):
    def __init__(self, name: str) -> None:
        super().__init__(
            None,
            f"no definition of '{name}'",
            hint="give it a body, or name a shared library that has one: load(..., libraries=[path])",
        )
        self.name = name


def shared_library(library: ctypes.CDLL) -> Resolver:
    def resolve(name: str) -> int | None:
        try:
            return ctypes.cast(library[name], ctypes.c_void_p).value
        except (AttributeError, UnicodeDecodeError):  # ctypes decodes the complaint, which has the library's path.
            return None

    return resolve


@functools.cache
def _system() -> list[Resolver]:
    """The C library, the interpreter, and the helpers that a code generator takes for granted."""
    return [shared_library(ctypes.CDLL(name)) for name in (None, "libm.so.6", "libgcc_s.so.1")]


def is_system_symbol(name: str) -> bool:
    return any(resolver(name) for resolver in _system())


class _Definition(ctypes.Structure):
    _fields_ = (("name", Handle), ("address", c_uint64), ("flags", c_uint8), ("target_flags", c_uint8))


class Library:
    """An object file, ready to run. Its code goes when this object does. `overrides` replace its weak symbols."""

    def __init__(self, code: bytes, resolvers: Sequence[Resolver] = (), overrides: Mapping[str, int] = {}) -> None:
        self._defined, undefined = _symbols(code)
        self._resolvers = [*resolvers, *_system()]  # They keep what they point into alive.
        imports = {name: self._resolve(name) for name in undefined} | dict(overrides)
        self._jit = Handle()
        check(call("OrcCreateLLJIT", byref(self._jit), None))
        weakref.finalize(self, call, "OrcDisposeLLJIT", self._jit).atexit = False
        scope = call("OrcLLJITGetMainJITDylib", self._jit)
        if imports:
            exported, table = 1, (_Definition * len(imports))()
            for position, (name, address) in enumerate(imports.items()):
                table[position] = _Definition(
                    call("OrcLLJITMangleAndIntern", self._jit, name.encode()), address, exported
                )
            check(call("OrcJITDylibDefine", scope, call("OrcAbsoluteSymbols", table, c_size_t(len(table)))))
        check(call("OrcLLJITAddObjectFile", self._jit, scope, memory_buffer(code)))

    def _resolve(self, name: str) -> int:
        for resolver in self._resolvers:
            if address := resolver(name):
                return address
        raise UnresolvedSymbol(name)

    def address(self, name: str) -> int:
        address = c_uint64()
        check(call("OrcLLJITLookup", self._jit, byref(address), name.encode()))
        return address.value

    def find(self, name: str) -> int | None:
        return self.address(name) if name in self._defined else None


def _symbols(code: bytes) -> tuple[set[str], list[str]]:
    """What an object file defines, and what it needs."""
    buffer = memory_buffer(code)
    binary = call("CreateBinary", buffer, None, byref(Handle()))
    symbol, section = call("ObjectFileCopySymbolIterator", binary), call("ObjectFileCopySectionIterator", binary)
    defined, undefined = set(), []
    while not call("ObjectFileIsSymbolIteratorAtEnd", binary, symbol, result=c_int):
        name = call("GetSymbolName", symbol, result=c_char_p).decode(errors="replace")
        call("MoveToContainingSection", section, symbol)
        if not call("ObjectFileIsSectionIteratorAtEnd", binary, section, result=c_int):
            defined.add(name)
        elif name not in ("", "_GLOBAL_OFFSET_TABLE_"):
            undefined.append(name)
        call("MoveToNextSymbol", symbol)
    call("DisposeSymbolIterator", symbol)
    call("DisposeSectionIterator", section)
    call("DisposeBinary", binary)
    call("DisposeMemoryBuffer", buffer)
    return defined, undefined
