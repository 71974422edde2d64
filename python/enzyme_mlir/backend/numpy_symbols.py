"""What compiled code borrows from NumPy: a few functions of its C interface, its BLAS and LAPACK, and its FFT."""

from __future__ import annotations

import functools
import importlib
from dataclasses import replace

from numpy._core import _multiarray_umath  # type: ignore[attr-defined]

from enzyme_mlir.backend.settings import Blas
from enzyme_mlir.native import addresses, cpython
from enzyme_mlir.native.loader import shared_library

# Positions in the table of the C interface, which NumPy keeps fixed.
_TABLE = {"PyArray_Scalar": 60, "PyArray_NewFromDescr": 94, "PyArray_SetBaseObject": 282}
_BLAS = [Blas("scipy_cblas_{}64_", 64), Blas("cblas_{}64_", 64), Blas("scipy_cblas_{}", 32), Blas("cblas_{}", 32)]
_LAPACK = ["scipy_{}_64_", "{}_64_", "scipy_{}_", "{}_"]
_LOOPS_OF_UFUNC = 2  # In words, after the header of a `PyUFuncObject`.

_linked = shared_library(_multiarray_umath.__file__)


def numpy_function(name: str) -> int | None:
    """A `Resolver` for those symbols."""
    if name.startswith("numpy."):
        _, library, routine = name.split(".")
        return _lapack(routine) if library == "lapack" else _fft(routine)
    if name not in _TABLE:
        return _linked(name) if "blas_" in name else None
    return addresses.read_word(cpython.unwrap(_multiarray_umath._ARRAY_API, None), _TABLE[name])


def _lapack(routine: str) -> int | None:
    linked = shared_library(importlib.import_module("numpy.linalg._umath_linalg").__file__)
    return next(filter(None, (linked(spelling.format(routine)) for spelling in _LAPACK)), None)


def _fft(real: str) -> int:
    """The inner loop of the ufunc behind `numpy.fft.fft`."""
    ufunc = importlib.import_module("numpy.fft._pocketfft_umath").fft
    loops = addresses.read_word(id(ufunc) + object.__basicsize__, _LOOPS_OF_UFUNC)
    return addresses.read_word(loops, ufunc.types.index("Dd->D" if real == "f64" else "Ff->F"))


@functools.cache
def numpy_blas() -> Blas | None:
    """NumPy's wheels rename their BLAS, and other builds may have none."""
    for blas in _BLAS:
        if _linked(blas.spelling.format("dgemm")):
            spelling = blas.spelling.replace("cblas_{}", "openblas_{}_num_threads")
            return replace(blas, threads_spelling=spelling if _linked(spelling.format("set")) else None)
    return None
