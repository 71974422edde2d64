"""Arrays on the GPU: the results of a device function, and the arguments that other libraries lend us."""

from __future__ import annotations

import math
import weakref
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from enzyme_mlir.backend.device import driver
from enzyme_mlir.native import dlpack
from enzyme_mlir.support.errors import ArgumentError

LEGACY_STREAM = 1
"""DLPack's number for the stream on which all our work runs."""


class Memory:
    """Owns a block on the device, and calls `release` when the last array that uses it has gone."""

    def __init__(self, release: Callable[[], object]) -> None:
        self._lent: list[bool] = []
        weakref.finalize(self, _release, release, self._lent).atexit = False

    def lend(self) -> None:
        """Another library may now queue work on the block, on a stream that does not wait for ours."""
        self._lent[:] = [True]


def _release(release: Callable[[], object], lent: list[bool]) -> None:
    if lent:
        driver.wait_for_all_streams()
    release()


class DeviceArray:
    """A contiguous array on the GPU, whose cells are ready.

    `np.asarray` copies it to the host. `torch.from_dlpack`, `jax.dlpack.from_dlpack` and the like share its memory.
    """

    def __init__(self, address: int, shape: tuple[int, ...], dtype: np.dtype, owner: object) -> None:
        self.address, self.shape, self.dtype, self._owner = address, shape, dtype, owner

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def copy(self) -> DeviceArray:
        """Another array on the device, with the same cells."""
        return _copied(self.address, self.shape, self.dtype)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ArgumentError(None, "an array on the GPU reaches NumPy only as a copy")
        array = np.empty(self.shape, self.dtype)
        driver.copy(array.ctypes.data, self.address, self.nbytes)
        return array if dtype is None else array.astype(dtype, copy=False)

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack.CUDA, 0

    def __dlpack__(
        self, *, stream: Any = None, max_version: Any = None, dl_device: Any = None, copy: bool | None = None
    ) -> object:
        """No stream has to wait, since the call that made the array has.

        NumPy makes the capsule, of an array that it takes for one on the host and never reads. It keeps `self` alive.
        """
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            if tuple(dl_device) != (dlpack.CPU, 0) or copy is False:
                raise BufferError(f"an array on the GPU cannot be shared with device {tuple(dl_device)}")
            return np.asarray(self).__dlpack__(max_version=max_version)
        if copy:
            return self.copy().__dlpack__(max_version=max_version)
        if isinstance(self._owner, Memory):
            self._owner.lend()
        is_bfloat = self.dtype.name == "bfloat16"
        cells = "<u2" if is_bfloat else self.dtype.str
        interface = {"version": 3, "data": (self.address, False), "shape": self.shape, "typestr": cells}
        holder = SimpleNamespace(__array_interface__=interface, owner=self)
        capsule = np.asarray(holder).__dlpack__(max_version=max_version)
        dlpack.relabel(capsule, dlpack.CUDA, dlpack.BFLOAT if is_bfloat else None)
        return capsule

    def __reduce__(self) -> tuple[object, ...]:
        return to_device, (np.asarray(self),)

    def __repr__(self) -> str:
        return f"<{self.dtype} array of shape {self.shape} on the GPU>"


def to_device(array: np.ndarray) -> DeviceArray:
    """A copy of a NumPy array on the GPU, so that many calls need not copy it again."""
    if not isinstance(array, np.ndarray) or array.dtype.hasobject or not array.dtype.isnative:
        raise ArgumentError(None, "to_device takes a NumPy array of numbers, in this machine's byte order")
    contiguous = np.asarray(array, order="C")
    return _copied(contiguous.ctypes.data, contiguous.shape, contiguous.dtype)


def _copied(source: int, shape: tuple[int, ...], dtype: np.dtype) -> DeviceArray:
    address = driver.allocate(math.prod(shape) * dtype.itemsize)
    array = DeviceArray(address, shape, dtype, Memory(lambda: driver.free(address)))
    driver.copy(address, source, array.nbytes)
    return array


def is_on_gpu(value: Any) -> bool:
    """Whether a value says, through DLPack, that it is on an NVIDIA GPU."""
    where = getattr(value, "__dlpack_device__", None)
    return where is not None and where()[0] in (dlpack.CUDA, dlpack.CUDA_MANAGED)


def capsule_of(value: Any) -> object:
    """The array's owner makes our stream wait for whatever still writes to it."""
    try:
        return value.__dlpack__(stream=LEGACY_STREAM, max_version=(1, 0))
    except TypeError:  # It knows only the DLPack from before version 1.
        return value.__dlpack__(stream=LEGACY_STREAM)
