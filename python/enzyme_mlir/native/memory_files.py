"""Files that live in memory. Pythons that were built for an old C library, as conda's are, lack `os.memfd_create`."""

from __future__ import annotations

import ctypes
import os

_CLOSE_ON_EXEC = 1
_libc = ctypes.PyDLL(None, use_errno=True)


def create(name: str) -> int:
    """The descriptor of a new, empty file. Its name serves only to tell it from others in `/proc`."""
    descriptor = _libc.memfd_create(os.fsencode(name), _CLOSE_ON_EXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor
