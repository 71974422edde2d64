"""What Python itself asks of NVIDIA's driver: whether there is a GPU, and copies. Compiled code does all else."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from enzyme_mlir.backend.device.toolkit import missing
from enzyme_mlir.support.errors import AllocationError, ExecutionError

_OLDEST = (7, 5)
_WITHOUT_ONE = 'load the program without device="cuda" to run it on the host; compiling and exporting need no GPU'


def _call(name: str, *arguments: Any) -> Any:
    """Call a function of the driver, and return its result if it has one."""
    from cuda.bindings import driver

    status, *results = getattr(driver, name)(*arguments)
    if status != driver.CUresult.CUDA_SUCCESS:
        kind = AllocationError if status == driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY else ExecutionError
        raise kind(None, f"{name} failed with {status.name}")
    return results[0] if results else None


@functools.cache
def require_gpu() -> Any:
    """The primary context of device 0, which PyTorch and JAX use too. Raises if there is no GPU that will do."""
    try:
        from cuda.bindings.driver import CUdevice_attribute as Attribute
    except ImportError:
        raise missing("'cuda-bindings'") from None
    try:
        _call("cuInit", 0)
        device = _call("cuDeviceGet", 0)
    except RuntimeError as error:  # Also what the bindings raise if they find no driver.
        reason = error.message if isinstance(error, ExecutionError) else "NVIDIA's driver (libcuda.so.1) was not found"
        raise ExecutionError(None, "there is no usable NVIDIA GPU", notes=[reason], hint=_WITHOUT_ONE) from None
    parts = (getattr(Attribute, f"CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_{part}") for part in ("MAJOR", "MINOR"))
    major, minor = (_call("cuDeviceGetAttribute", part, device) for part in parts)
    if (major, minor) < _OLDEST:
        reason = f"its compute capability is {major}.{minor}, and ours need {_OLDEST[0]}.{_OLDEST[1]}"
        raise ExecutionError(None, "this GPU is too old for our kernels", notes=[reason], hint=_WITHOUT_ONE)
    return _call("cuDevicePrimaryCtxRetain", device)


@contextmanager
def _in_context() -> Iterator[None]:
    _call("cuCtxPushCurrent", require_gpu())
    try:
        yield
    finally:
        _call("cuCtxPopCurrent")


def copy(to: int, from_: int, size: int) -> None:
    """Copy between any two addresses of the host or the device, and wait for it."""
    if size:
        with _in_context():
            _call("cuMemcpy", to, from_, size)
            _call("cuStreamSynchronize", 0)


def allocate(size: int) -> int:
    """The address of new memory on the device."""
    with _in_context():
        return int(_call("cuMemAlloc", max(size, 1)))


def free(address: int) -> None:
    """Free what `allocate` gave."""
    with _in_context():
        _call("cuMemFree", address)


def wait_for_all_streams() -> None:
    """Wait for the work of other libraries too."""
    with _in_context():
        _call("cuCtxSynchronize")
