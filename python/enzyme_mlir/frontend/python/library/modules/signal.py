"""The convolutions of `scipy.signal`. Each cell is a direct sum, whichever method is asked for."""

from __future__ import annotations

from typing import Any

import numpy as np

from enzyme_mlir.frontend.python.library.helpers import check_option
from enzyme_mlir.frontend.python.values.arrays import Array, as_array, tabulate
from enzyme_mlir.frontend.python.values.dispatch import defines
from enzyme_mlir.frontend.python.values.integers import Size, ensure
from enzyme_mlir.frontend.python.values.loops import fold
from enzyme_mlir.frontend.python.values.scalars import require, result_type

_PADDINGS = {"fill": "constant", "wrap": "wrap", "symm": "symmetric"}


def _convolution(image: Any, kernel: Any, mode: str, edge: Any = "constant", **padding: Any) -> Array:
    """Every mode is a `valid` convolution of a padded image."""
    check_option("mode", mode, "full", "same", "valid")
    require(image.ndim == kernel.ndim, ValueError, "both arrays must have the same rank")
    for size, width in zip(image.shape, kernel.shape, strict=True):
        ensure(width > 0, ValueError, "the kernel cannot be empty")
        if mode == "valid":
            ensure(width <= size, NotImplementedError, "for mode='valid', the larger array must come first here")
    image = as_array(image, dtype := result_type(image, kernel))
    if mode != "valid":
        margins = [(n - 1, n - 1) if mode == "full" else (n // 2, (n - 1) // 2) for n in kernel.shape]
        image = np.pad(image, margins, edge, **padding)
    kernel = np.flip(kernel)

    def cell(*index: Size) -> Any:
        def step(total: Any, *offset: Size) -> Any:
            return total + kernel.at(*offset) * image.at(*(i + j for i, j in zip(index, offset, strict=True)))

        return fold(kernel.shape, dtype.type(0), step)

    return tabulate([size - width + 1 for size, width in zip(image.shape, kernel.shape, strict=True)], dtype, cell)


@defines("scipy.signal.convolve")
def convolve(in1: Any, in2: Any, mode: str = "full", method: str = "auto") -> Array:
    return _convolution(as_array(in1), as_array(in2), mode)


@defines("scipy.signal.correlate")
def correlate(in1: Any, in2: Any, mode: str = "full", method: str = "auto") -> Array:
    return convolve(in1, np.flip(as_array(in2)).conj(), mode)


@defines("scipy.signal.convolve2d")
def convolve2d(in1: Any, in2: Any, mode: str = "full", boundary: str = "fill", fillvalue: Any = 0) -> Array:
    check_option("boundary", boundary, *_PADDINGS)
    require((in1 := as_array(in1)).ndim == 2, ValueError, "convolve2d takes matrices")
    padding = {"constant_values": fillvalue} if boundary == "fill" else {}
    return _convolution(in1, as_array(in2), mode, _PADDINGS[boundary], **padding)
