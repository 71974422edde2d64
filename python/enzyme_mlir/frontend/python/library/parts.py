"""The parts of a number: real and imaginary, size and angle, whole and fraction."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from enzyme_mlir.frontend.python.library.elementary import imaginary, real
from enzyme_mlir.frontend.python.library.helpers import as_inexact, as_value, unboxed
from enzyme_mlir.frontend.python.values.arrays import Array, Index, Storage, as_array
from enzyme_mlir.frontend.python.values.dispatch import DEFINITIONS, defines
from enzyme_mlir.frontend.python.values.scalars import Scalar, cast, is_constant, make_complex, real_part_of


class _Part(Storage):
    """The real or the imaginary halves of another storage's cells. Its views are never whole."""

    def __init__(self, whole: Storage, *, is_real: bool) -> None:
        super().__init__(whole.shape, real_part_of(whole.dtype))
        self._whole, self._is_real, self.root = whole, is_real, whole.root

    def buffer(self) -> Any:
        return self._whole.buffer()

    def load(self, index: Index) -> Scalar:
        return (real if self._is_real else imaginary)(self._whole.load(index))

    def store(self, index: Index, number: Any) -> None:
        old = self._whole.load(index)
        halves = (number, imaginary(old)) if self._is_real else (real(old), number)
        self._whole.store(index, make_complex(halves[0], halves[1], old.dtype))


def _part(val: Any, *, is_real: bool) -> Any:
    if is_constant(val := as_value(val)):
        return val.real if is_real else val.imag
    if isinstance(val, Array) and val.dtype.kind == "c":
        return Array(_Part(val.storage, is_real=is_real), val.shape, val.place, is_writable=val.is_writable)
    if isinstance(val, Array):
        return val if is_real else np.broadcast_to(as_array(0, val.dtype), val.shape)
    if val.dtype.kind == "c":
        return (real if is_real else imaginary)(val).with_weakness(val.is_weak)
    return val if is_real else cast(0, val.dtype).with_weakness(val.is_weak)


defines(np.real, attribute="real")(lambda val: _part(val, is_real=True))
defines(np.imag, attribute="imag")(lambda val: _part(val, is_real=False))


@defines(method="conj conjugate")
def conjugate(a: Any) -> Any:
    if a.dtype.kind != "c":
        return a
    return np.conjugate(a) if isinstance(a, Array) else np.conjugate(a).with_weakness(a.is_weak)


@defines(np.angle)
def angle(z: Any, deg: bool = False) -> Any:
    radians = np.arctan2((z := as_inexact(z)).imag, z.real)
    return np.rad2deg(radians) if deg else radians


@defines(np.round, np.around, method="round")
def round_(a: Any, decimals: Any = 0) -> Any:
    a, decimals = as_array(a), operator.index(decimals)
    if decimals >= 0 and a.dtype.kind in "iu":
        return unboxed(a.snapshot())
    scale = 10.0 ** abs(decimals)
    return np.rint(a * scale) / scale if decimals >= 0 else (np.rint(a / scale) * scale).astype(a.dtype)


DEFINITIONS[np.fix] = lambda x: np.trunc(as_array(x))
DEFINITIONS[np.isreal] = lambda x: as_array(x).imag == 0
DEFINITIONS[np.iscomplex] = lambda x: as_array(x).imag != 0
DEFINITIONS[np.isposinf] = lambda x: as_array(x) == np.inf
DEFINITIONS[np.isneginf] = lambda x: as_array(x) == -np.inf
