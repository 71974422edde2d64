"""The C++ library's own demangler."""

from __future__ import annotations

import ctypes


def demangled(symbol: str) -> str | None:
    """The whole declaration that a symbol of C++ stands for. None if it is no such symbol."""
    demangle = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
    demangle.restype = ctypes.c_void_p
    if not (address := demangle(symbol.encode(errors="replace"), None, None, None)):
        return None
    declaration = ctypes.string_at(address).decode(errors="replace")
    ctypes.CDLL(None).free(ctypes.c_void_p(address))
    return declaration
