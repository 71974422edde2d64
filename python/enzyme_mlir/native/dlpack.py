"""Reading and writing DLPack capsules of arrays on a GPU. The layouts are those of `dlpack.h`, version 1."""

from __future__ import annotations

import ctypes
from ctypes import POINTER, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p
from dataclasses import dataclass

from enzyme_mlir.native import cpython

CPU, CUDA, CUDA_MANAGED = 1, 2, 13
"""Types of device."""
BFLOAT = 4
"""The code of a type of number."""
_KINDS = {0: "int", 1: "uint", 2: "float", BFLOAT: "bfloat", 5: "complex", 6: "bool"}
_READ_ONLY = 1


class _Tensor(ctypes.Structure):
    _fields_ = (
        *(("data", c_void_p), ("device_type", c_int32), ("device_id", c_int32), ("ndim", c_int32)),
        *(("code", c_uint8), ("bits", c_uint8), ("lanes", c_uint16)),
        *(("shape", POINTER(c_int64)), ("strides", POINTER(c_int64)), ("byte_offset", c_uint64)),
    )


class _Versioned(ctypes.Structure):
    _fields_ = (
        *(("major", c_uint32), ("minor", c_uint32), ("manager_ctx", c_void_p), ("deleter", c_void_p)),
        *(("flags", c_uint64), ("tensor", _Tensor)),
    )


@dataclass(frozen=True)
class Description:
    """An array in a capsule. Its memory lasts as long as the capsule does."""

    address: int
    dtype: str
    """As NumPy names it."""
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None
    """In cells. None means row-major."""
    is_read_only: bool


def _open(capsule: object) -> tuple[_Tensor, int]:
    """The tensor and the flags. Raises a `ValueError` for anything but a capsule that nobody has consumed."""
    try:
        versioned = _Versioned.from_address(cpython.unwrap(capsule, b"dltensor_versioned"))
    except ValueError:
        return _Tensor.from_address(cpython.unwrap(capsule, b"dltensor")), 0
    if versioned.major != 1:
        raise ValueError(f"it has version {versioned.major} of DLPack")
    return versioned.tensor, versioned.flags


def describe(capsule: object) -> Description:
    """Look into a capsule without consuming it, so that it still releases the array when it dies."""
    tensor, flags = _open(capsule)
    kind = _KINDS.get(tensor.code, f"type {tensor.code} of DLPack, ")
    dtype = ("bool" if kind == "bool" else f"{kind}{tensor.bits}") + (f"x{tensor.lanes}" if tensor.lanes != 1 else "")
    shape, strides = (
        tuple(tensor.shape[: tensor.ndim]),
        tuple(tensor.strides[: tensor.ndim]) if tensor.strides else None,
    )
    return Description((tensor.data or 0) + tensor.byte_offset, dtype, shape, strides, bool(flags & _READ_ONLY))


def relabel(capsule: object, device_type: int, code: int | None = None) -> None:
    """Say that the array of a new capsule is on device 0 of this type, and perhaps that its numbers are of another."""
    tensor, _ = _open(capsule)
    tensor.device_type, tensor.device_id = device_type, 0
    if code is not None:
        tensor.code = code
