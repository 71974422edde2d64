"""Python's own C interface."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from ctypes import c_char_p, c_int, c_void_p, py_object
from typing import Any

_FAST_CALL = 0x80


def _function(name: str, result: Any, *parameters: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


unwrap = _function("PyCapsule_GetPointer", c_void_p, py_object, c_char_p)
"""`unwrap(capsule, name)` is the address that a capsule holds."""
wrap = _function("PyCapsule_New", py_object, c_void_p, c_char_p, c_void_p)
"""`wrap(address, name, None)` is a new capsule. It does not copy the name, which must therefore outlive it."""
keep_for_ever = _function("Py_IncRef", None, py_object)
"""Keep an object alive, even through the interpreter's exit."""
_new_builtin = _function("PyCFunction_NewEx", py_object, c_void_p, py_object, c_void_p)


class _MethodDefinition(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("code", c_void_p), ("flags", c_int), ("doc", c_char_p))


def builtin(address: int, constants: tuple[object, ...]) -> Callable[..., Any]:
    """A builtin that runs the C function `(self, arguments, count)` at `address`. `self` starts with `constants`."""
    definition = _MethodDefinition(b"compiled", address, _FAST_CALL, None)
    return _new_builtin(ctypes.addressof(definition), (*constants, definition), None)
