"""MLIR's shared library, called directly."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from typing import Any

from mlir import ir

from enzyme_mlir.native.isolation import mlir_library

_library = mlir_library()
unwrap = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
wrap = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
_OPERATION = b"mlir.ir.Operation._CAPIPtr"


def exported(symbol: str, result: Any, *parameters: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *parameters)((symbol, _library))


def pointer_of(op: ir.Operation) -> int:
    return unwrap(op._CAPIPtr, _OPERATION)


_name = exported("mlirOperationGetName", ctypes.c_void_p, ctypes.c_void_p)
_Visitor = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_ssize_t)
_walk = exported("mlirOperationWalk", None, ctypes.c_void_p, _Visitor, ctypes.c_ssize_t, ctypes.c_int)
_ADVANCE = _PRE_ORDER = 0


def ops_named(root: ir.Operation, is_wanted: Callable[[str], bool]) -> list[ir.Operation]:
    """A walk that makes Python objects only for the ops that it returns, and for one op of each name."""
    pointers: dict[int, int] = {}

    def operation(pointer: int) -> ir.Operation:
        return ir.Operation._CAPICreate(wrap(pointer, _OPERATION, None))

    # `setdefault` notes the op and returns the walk's own argument, which says to go on, with no Python frame.
    _walk(pointer_of(root), _Visitor(pointers.setdefault), _ADVANCE, _PRE_ORDER)
    names = list(map(_name, pointers))
    wanted = {
        name for name, pointer in dict(zip(names, pointers, strict=True)).items() if is_wanted(operation(pointer).name)
    }
    return (
        [operation(pointer) for name, pointer in zip(names, pointers, strict=True) if name in wanted] if wanted else []
    )
