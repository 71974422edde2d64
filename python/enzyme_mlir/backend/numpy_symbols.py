"""What compiled code borrows from NumPy: a few functions of its C interface, and its BLAS."""

from __future__ import annotations

import functools
from dataclasses import replace

from numpy._core import _multiarray_umath  # type: ignore[attr-defined]

from enzyme_mlir.backend.settings import Blas
from enzyme_mlir.native import addresses, cpython
from enzyme_mlir.native.loader import shared_library

# Positions in the table of the C interface, which NumPy keeps fixed.
_TABLE = {"PyArray_Scalar": 60, "PyArray_NewFromDescr": 94, "PyArray_SetBaseObject": 282}
_BLAS = [Blas("scipy_cblas_{}64_", 64), Blas("cblas_{}64_", 64), Blas("scipy_cblas_{}", 32), Blas("cblas_{}", 32)]

_linked = shared_library(_multiarray_umath.__file__)


def numpy_function(name: str) -> int | None:
    """A `Resolver` for those symbols."""
    if name not in _TABLE:
        return _linked(name) if "blas_" in name else None
    return addresses.read_word(cpython.unwrap(_multiarray_umath._ARRAY_API, None), _TABLE[name])


@functools.cache
def numpy_blas() -> Blas | None:
    """NumPy's wheels rename their BLAS, and other builds may have none."""
    for blas in _BLAS:
        if _linked(blas.spelling.format("dgemm")):
            spelling = blas.spelling.replace("cblas_{}", "openblas_{}_num_threads")
            return replace(blas, threads_spelling=spelling if _linked(spelling.format("set")) else None)
    return None
