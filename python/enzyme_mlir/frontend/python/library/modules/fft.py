"""`np.fft` and `scipy.fft`. Every transform is a row of complex ones, each along one axis."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from enzyme_mlir.frontend.python.library.grids import arange
from enzyme_mlir.frontend.python.library.helpers import as_axes, as_inexact, as_sizes, check_option, pick
from enzyme_mlir.frontend.python.library.modules.linalg import run
from enzyme_mlir.frontend.python.values.arrays import Array, as_array
from enzyme_mlir.frontend.python.values.dispatch import defines
from enzyme_mlir.frontend.python.values.integers import Size, as_index, ensure, holds, maximum
from enzyme_mlir.frontend.python.values.scalars import FLOAT, cast, require

_Transform = Callable[..., Array]

_POWERS = {None: 0, "backward": 0, "ortho": 0.5, "forward": 1}
"""The forward transform is divided by this power of the length."""


def _define(name: str, definition: _Transform) -> _Transform:
    return defines(f"numpy.fft.{name}", f"scipy.fft.{name}")(definition)


def _resized(a: Array, length: Size) -> Array:
    """The last axis, cut short or filled up with zeros."""
    if holds(length <= a.shape[-1]):
        return a[...] if holds(length == a.shape[-1]) else a[..., :length]
    return np.pad(a[..., :length], [*[(0, 0)] * (a.ndim - 1), (0, maximum(length - a.shape[-1], 0))])


def _one_axis(*, inverse: bool, is_real: bool = False) -> _Transform:
    def definition(a: Any, n: Any = None, axis: Any = -1, norm: str | None = None) -> Array:
        check_option("norm", norm, *_POWERS)
        a = np.moveaxis(as_inexact(a), axis, -1)
        require(inverse or not is_real or a.dtype.kind != "c", TypeError, "this transform takes real numbers")
        length = as_index(n) if n is not None else 2 * a.shape[-1] - 2 if inverse and is_real else a.shape[-1]
        ensure(length > 0, ValueError, "Invalid number of FFT data points")
        if inverse and is_real:
            half = _resized(a, length // 2 + 1)
            a = np.concatenate([half, half[..., 1 : (length + 1) // 2][..., ::-1].conj()], -1)
        a = as_array(_resized(a, length), np.promote_types(a.dtype, np.complex64))
        (a,) = run("fft", [a], (*a.shape[:-1], length), inverse=inverse)
        if is_real:
            a = (a.real if inverse else a[..., : length // 2 + 1]).snapshot()
        if power := _POWERS[norm]:
            a = a * (cast(length, FLOAT) ** (power if inverse else -power)).item()
        return np.moveaxis(a, -1, axis)

    return definition


def _many_axes(last: _Transform, others: _Transform, default: Any) -> _Transform:
    def definition(a: Any, s: Any = None, axes: Any = default, norm: str | None = None) -> Array:
        a = as_array(a)
        axes = as_sizes(range(-(a.ndim if s is None else len(as_sizes(s))), 0) if axes is None else axes)
        lengths = [None] * len(axes) if s is None else as_sizes(s)
        steps = list(zip([*[others] * (len(axes) - 1), last], lengths, axes, strict=True))
        for transform, length, axis in steps if last is irfft else steps[::-1]:
            a = transform(a, length, axis, norm)
        return a

    return definition


fft, ifft = _define("fft", _one_axis(inverse=False)), _define("ifft", _one_axis(inverse=True))
rfft = _define("rfft", _one_axis(inverse=False, is_real=True))
irfft = _define("irfft", _one_axis(inverse=True, is_real=True))

for _name, _pair in {"fft": (fft, fft), "ifft": (ifft, ifft), "rfft": (rfft, fft), "irfft": (irfft, ifft)}.items():
    _define(f"{_name}2", _many_axes(*_pair, (-2, -1)))
    _define(f"{_name}n", _many_axes(*_pair, None))


def _shift(sign: int) -> _Transform:
    def definition(x: Any, axes: Any = None) -> Array:
        axes = as_axes(axes, (x := as_array(x)).ndim)
        return np.roll(x, [sign * (x.shape[n] // 2) for n in axes], axes)

    return definition


_define("fftshift", _shift(1))
_define("ifftshift", _shift(-1))
_define("fftfreq", lambda n, d=1.0: pick((k := arange(n)) < (n + 1) // 2, k, k - n) * (1.0 / (n * d)))
_define("rfftfreq", lambda n, d=1.0: arange(n // 2 + 1) * (1.0 / (n * d)))
