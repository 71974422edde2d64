"""One call of a device function. Its results are on the GPU if any of its arrays was, and else they are NumPy's."""

from __future__ import annotations

import functools
import math
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from enzyme_mlir.api.arguments import Arguments
from enzyme_mlir.api.device.arrays import DeviceArray, Memory, capsule_of, is_on_gpu
from enzyme_mlir.api.entries.recipe import Interface
from enzyme_mlir.api.entries.storage import Overlaps
from enzyme_mlir.api.source import in_own_words
from enzyme_mlir.backend import runtime
from enzyme_mlir.backend.abi import Value
from enzyme_mlir.backend.calling.executable import Binary, Executable, dtype_of
from enzyme_mlir.backend.calling.globals import Globals
from enzyme_mlir.backend.device import driver
from enzyme_mlir.backend.device.frames import PEAK_WORD, PROGRAM, Frame
from enzyme_mlir.backend.failures import Failure
from enzyme_mlir.native import addresses, dlpack
from enzyme_mlir.native.loader import Library, Resolver

_OUT_OF_MEMORY = "the GPU has no memory left"


class DeviceArguments(Arguments):
    """`ready` holds a `DeviceArray` for each array that is on the GPU."""

    def snapshot(self) -> list[Any]:
        return [each.copy() for each in self.ready]

    def _scalar(self, position: int, value: Any) -> Any:
        return super()._scalar(position, np.asarray(self._borrow(position, value)) if is_on_gpu(value) else value)

    def _array(self, position: int, value: Any) -> Any:
        if not is_on_gpu(value):
            return super()._array(position, value)
        array = self._borrow(position, value)
        self._check_shape(position, array.shape)
        return array

    def _borrow(self, position: int, value: Any) -> DeviceArray:
        dtype = dtype_of(self._signature.parameters[position])
        if isinstance(value, DeviceArray) and value.dtype == dtype:
            return value
        try:
            found = dlpack.describe(capsule := capsule_of(value))
        except (BufferError, RuntimeError, TypeError, ValueError) as error:
            raise self._error(position, f"cannot be read through DLPack: {error}") from error
        if found.dtype != dtype.name:
            raise self._error(position, f"must have dtype {dtype}, not {found.dtype}", "nothing is cast silently")
        if not _is_row_major(found) or found.address % dtype.itemsize:
            raise self._error(position, "is on the GPU, and is not contiguous and aligned", "pass a contiguous copy")
        if found.is_read_only and position in self._signature.in_place:
            raise self._error(position, "is read-only, and the function may write to it", "pass a copy")
        return DeviceArray(found.address, found.shape, dtype, capsule)

    def _find_overlaps(self) -> Overlaps:
        for first, second in self._signature.apart:
            if not _share_memory(self._given[first], self._given[second]):
                continue
            if not (values := [position for position in (first, second) if position in self._interface.tensors]):
                complaint = f"shares memory with argument {first}, and the function may write to one of them"
                raise self._error(second, complaint, "pass a copy; on a GPU, arguments cannot overlap")
            self.ready[values[0]] = self._given[values[0]].copy()
        return ()


def _is_row_major(array: dlpack.Description) -> bool:
    """The stride of an axis with one cell may be anything."""
    if array.strides is None or 0 in array.shape:
        return True
    steps = enumerate(zip(array.shape, array.strides, strict=True))
    return all(size == 1 or stride == math.prod(array.shape[axis + 1 :]) for axis, (size, stride) in steps)


def _share_memory(one: Any, other: Any) -> bool:
    if isinstance(one, DeviceArray) and isinstance(other, DeviceArray):
        return max(one.address, other.address) < min(one.address + one.nbytes, other.address + other.nbytes)
    return isinstance(one, np.ndarray) and isinstance(other, np.ndarray) and np.shares_memory(one, other)


class DeviceExecutable(Executable):
    """Its one call takes any arguments, and never declines."""

    def __init__(self, interface: Interface, binary: Binary, globals_: Globals, libraries: Sequence[Resolver]) -> None:
        super().__init__(binary, globals_, [*libraries, runtime.cuda_library().find])
        self._program = self._library.address(PROGRAM)
        (run,) = self.calls
        self.calls = [_Call(interface, run, self.failures)]
        weakref.finalize(self, _unload, self._library).atexit = False

    @property
    def peak_bytes(self) -> int:
        return addresses.read_word(self._program, PEAK_WORD)


def _unload(library: Library) -> None:
    addresses.call(runtime.cuda_library().address("enzyme.cuda_unload"), library.address(PROGRAM))


class _Call:
    def __init__(self, interface: Interface, run: Callable[..., Any], failures: dict[bytes, Failure]) -> None:
        self._interface, self._run, self._failures = interface, run, failures
        self._frame, self._give_back = (
            Frame.of(interface.signature),
            runtime.cuda_library().address("enzyme.cuda_give_back"),
        )

    def __call__(self, *given: Any) -> tuple[Any, ...] | bytes:
        driver.require_gpu()
        with in_own_words(self._interface.parameter_names, self._interface.language):
            arguments = DeviceArguments(self._interface, given)
        words = np.zeros(self._frame.length, np.int64)
        for at, argument in zip(self._frame.parameters, arguments.ready, strict=True):
            if isinstance(argument, np.generic):
                words[at : at + 2].view(argument.dtype)[0] = argument
            else:
                words[at] = argument.address if isinstance(argument, DeviceArray) else argument.ctypes.data
                words[at + 2 : at + 2 + len(argument.shape)] = argument.shape
        if isinstance(message := self._run(words), bytes):
            text = message.decode(errors="replace").removeprefix("error: ")  # Unless it is known, it is the driver's.
            self._failures.setdefault(message, Failure("memory" if _OUT_OF_MEMORY in text else "assertion", None, text))
            return message
        arguments.write_back()
        places = zip(self._interface.signature.results, self._frame.results, strict=True)
        results = [self._result(value, words[at:]) for value, at in places]
        if any(isinstance(argument, DeviceArray) for argument in arguments.ready):
            return tuple(results)
        return tuple(np.asarray(each) if isinstance(each, DeviceArray) else each for each in results)

    def _result(self, value: Value, words: np.ndarray) -> Any:
        dtype = dtype_of(value)
        if value.shape is None:
            scalar = words[:2].view(dtype)[0]
            return scalar.item() if value.element.is_integer or dtype == np.float64 else scalar
        address, allocation, *shape = words[: 2 + len(value.shape)].tolist()
        memory = Memory(functools.partial(addresses.call, self._give_back, allocation))
        return DeviceArray(address, tuple(shape), dtype, memory)
