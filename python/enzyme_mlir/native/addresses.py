"""Reading, writing and calling what lies at an address of this process. Nothing is checked."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence


def read(address: int, size: int) -> bytes:
    """A copy of `size` bytes."""
    return bytes((ctypes.c_char * size).from_address(address))


def write(address: int, content: bytes) -> None:
    """Overwrite as many bytes as `content` has."""
    ctypes.memmove(address, content, len(content))


def read_word(address: int, position: int = 0) -> int:
    """An entry of an array of 64-bit integers or pointers."""
    return ctypes.c_int64.from_address(address + 8 * position).value


def write_words(address: int, words: Sequence[int]) -> None:
    """Overwrite the first entries of such an array."""
    (ctypes.c_int64 * len(words)).from_address(address)[:] = [*words]


def call(address: int, *words: int) -> int:
    """Call a C function whose parameters, and result if it has one, are 64-bit integers or pointers."""
    return ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * len(words))(address)(*words)
