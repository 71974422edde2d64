"""Finding ops by name. Every pass does this, and Python would spend ten times as long on each op that it skips."""

from __future__ import annotations

import ctypes
import functools
from ctypes import c_bool, c_char_p, c_int, c_size_t, c_void_p, py_object

from mlir import ir

from enzyme_mlir.native.helpers import address_of
from enzyme_mlir.native.mlir_library import OPERATION, exported, pointer_of

_walk = exported("mlirOperationWalk", None, c_void_p, c_void_p, c_void_p, c_int)
_PRE_ORDER = 0


class _Pattern(ctypes.Structure):
    _fields_ = (("start", c_char_p), ("length", c_size_t))


class _Search(ctypes.Structure):
    _fields_ = (("found", py_object), ("kind", c_char_p), ("patterns", c_void_p), ("wants_matches", c_bool))


def ops_named(root: ir.Operation, names: tuple[str, ...], *, inverted: bool = False) -> list[ir.Operation]:
    """The ops under `root` that have one of the names, in pre-order. With `inverted`, those that have none of them.

    A name that ends with a dot stands for all that start with it.
    """
    found: list[object] = []
    patterns = _patterns(names)
    search = _Search(found, OPERATION, ctypes.addressof(patterns), not inverted)
    _walk(pointer_of(root), address_of("search.mlir", "visit"), ctypes.byref(search), _PRE_ORDER)
    return [*map(ir.Operation._CAPICreate, found)]


@functools.lru_cache(maxsize=512)
def _patterns(names: tuple[str, ...]) -> ctypes.Array[_Pattern]:
    """The pattern of a whole name includes the zero that ends it."""
    texts = [name.encode() for name in names]
    return (_Pattern * (len(texts) + 1))(*(_Pattern(text, len(text) + (not text.endswith(b"."))) for text in texts))
