"""The slow path of a call: say what is wrong with an argument, or convert it to exactly what compiled code takes."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from enzyme_mlir.api.entries.recipe import Interface
from enzyme_mlir.api.entries.storage import Overlaps
from enzyme_mlir.backend.calling.executable import dtype_of
from enzyme_mlir.support.errors import ArgumentError

_NUMBERS = (bool, int, float, complex)


def is_float(dtype: np.dtype) -> bool:
    """Whether a dtype has derivatives. Complex numbers and `bfloat16` do too."""
    return dtype.kind not in "biu"


class Arguments:
    """The checked arguments of one call. `ready` holds the caller's arrays where they will do, and else copies."""

    def __init__(self, interface: Interface, given: Sequence[Any]) -> None:
        self._interface, self._signature = interface, interface.signature
        names = interface.parameter_names
        if len(given) != len(names):
            message = f"'{interface.name}' takes {len(names)} arguments ({', '.join(names)}), not {len(given)}"
            raise ArgumentError(interface.position, message)
        self._given: list[Any] = [
            self._scalar(position, value) if parameter.shape is None else self._array(position, value)
            for position, (parameter, value) in enumerate(zip(self._signature.parameters, given, strict=True))
        ]
        self.ready: list[Any] = [_contiguous(each) if isinstance(each, np.ndarray) else each for each in self._given]
        self.overlaps = self._find_overlaps()

    def write_back(self) -> None:
        """Copy what the call wrote in place to the caller's arrays, where it was given copies of them."""
        for position in self._signature.in_place:
            if self.ready[position] is not self._given[position]:
                self._given[position][...] = self.ready[position]

    def snapshot(self) -> list[Any]:
        """Copies of the arguments, which overlap as the originals do."""
        copies = [each.copy() for each in self.ready]
        for group in self.overlaps:
            members = {position: self.ready[position] for position in group}
            low = min(member.ctypes.data for member in members.values())
            block = np.empty(max(member.ctypes.data + member.nbytes for member in members.values()) - low, np.uint8)
            for position, member in members.items():
                copies[position] = np.ndarray(member.shape, member.dtype, block, member.ctypes.data - low)
                copies[position][...] = member
        return copies

    def _error(self, position: int, complaint: str, hint: str | None = None) -> ArgumentError:
        interface = self._interface
        message = f"argument {position} ({interface.parameter_names[position]}) of '{interface.name}' {complaint}"
        return ArgumentError(interface.position, message, hint=hint)

    def _scalar(self, position: int, value: Any) -> Any:
        """A Python number has no width, so it takes the parameter's, as in NumPy.

        Any other must have the right dtype.
        """
        dtype = dtype_of(self._signature.parameters[position])
        if type(value) not in _NUMBERS:
            array = self._typed(position, value, f"a {dtype} scalar")
            if array.ndim:
                raise self._error(position, f"must be a scalar, not an array of shape {array.shape}")
            return array[()]
        kinds = {bool: "b", int: "iufcV", float: "fcV", complex: "c"}[type(value)]
        if dtype.kind not in kinds:
            raise self._error(position, f"must be a {dtype} scalar, not a Python {type(value).__name__}")
        try:
            with np.errstate(over="raise"):
                scalar = dtype.type(value)
        except (OverflowError, FloatingPointError):
            raise self._error(position, f"is out of the range of {dtype}") from None
        if type(value) is int and scalar.item() != value:
            raise self._error(position, f"is an integer that {dtype} cannot hold exactly")
        return scalar

    def _typed(self, position: int, value: Any, wanted: str) -> np.ndarray:
        """A view of `value`, whose dtype is the very object that compiled code compares with."""
        dtype = dtype_of(self._signature.parameters[position])
        if isinstance(value, np.ma.MaskedArray):
            raise self._error(position, "is a masked array", "fill it first: .filled(...)")
        if isinstance(value, np.ndarray | np.generic):
            array = np.asarray(value)
        elif hasattr(value, "__dlpack__"):
            try:
                array = np.from_dlpack(value)
            except (BufferError, RuntimeError, TypeError, ValueError) as error:
                raise self._error(position, f"cannot be read through DLPack: {error}") from error
        else:
            hint = f"np.asarray(..., np.{dtype}) makes one" if isinstance(value, list | tuple) else None
            raise self._error(position, f"must be {wanted}, not a {type(value).__name__}", hint)
        if dtype.kind == "u" and array.dtype == np.dtype(dtype.name[1:]) and position not in self._interface.written:
            if array.min(initial=0) < 0:
                raise self._error(position, f"must not be negative, as its type is {dtype}")
        elif array.dtype != dtype:
            hint = f"nothing is cast silently; write .astype(np.{dtype})"
            raise self._error(position, f"must have dtype {dtype}, not {array.dtype}", hint)
        return array.view(dtype)

    def _array(self, position: int, value: Any) -> np.ndarray:
        parameter = self._signature.parameters[position]
        if parameter.shape == () and position in self._interface.tensors and type(value) in _NUMBERS:
            value = self._scalar(position, value)
        array = self._typed(position, value, f"an array of {parameter.element.dtype}")
        self._check_shape(position, array.shape)
        if position in self._signature.in_place and (isinstance(value, np.generic) or not array.flags.writeable):
            raise self._error(position, "is read-only, and the function may write to it", "pass a copy")
        if position in self._interface.written and _repeats_cells(array):
            raise self._error(position, "has cells that share memory, and the function may write to it", "pass a copy")
        return array

    def _check_shape(self, position: int, shape: tuple[int, ...]) -> None:
        declared = self._signature.parameters[position].shape
        assert declared is not None
        expected = str(declared).replace("None", "?")
        if len(shape) != len(declared):
            raise self._error(position, f"must have rank {len(declared)}, shape {expected}, not {shape}")
        if any(wanted not in (None, size) for wanted, size in zip(declared, shape, strict=True)):
            raise self._error(position, f"must have shape {expected}, not {shape}")

    def _find_overlaps(self) -> Overlaps:
        """The groups of arguments that share memory with one that is written."""
        pairs = []
        for pair in self._signature.apart:
            if not np.shares_memory(*(self._given[position] for position in pair)):
                continue
            if values := [position for position in pair if position in self._interface.tensors]:
                self.ready[values[0]] = self._given[values[0]].copy()  # A tensor is its value at the time of the call.
                continue
            self._check_overlap(*pair)
            pairs.append(pair)
        return overlapping(pairs)

    def _check_overlap(self, first: int, second: int) -> None:
        one, other = self._given[first], self._given[second]
        is_plain = all(self.ready[i] is self._given[i] and i in self._interface.may_overlap for i in (first, second))
        in_step = one.dtype == other.dtype and (one.ctypes.data - other.ctypes.data) % one.itemsize == 0
        if not (is_plain and in_step):
            raise self._error(
                second,
                f"shares memory with argument {first}, and the function may write to one of them",
                "pass a copy; overlap works for contiguous arrays of one dtype, in function, grad, jvp and vjp",
            )


def overlapping(parts: Sequence[Sequence[int]]) -> Overlaps:
    """Join those that have a position in common."""
    groups: list[set[int]] = []
    for part in parts:
        touched = [group for group in groups if group & {*part}]
        groups = [*(group for group in groups if group not in touched), {*part}.union(*touched)]
    return tuple(sorted(tuple(sorted(group)) for group in groups))


def _contiguous(array: np.ndarray) -> np.ndarray:
    return array if array.flags.c_contiguous and array.flags.aligned and array.size else array.copy(order="C")


def _repeats_cells(array: np.ndarray) -> bool:
    """Whether two cells may share memory, as in a broadcast: some stride is less than what the smaller ones reach."""
    axes = sorted((abs(stride), size) for stride, size in zip(array.strides, array.shape, strict=True) if size > 1)
    reaches = itertools.accumulate((stride * (size - 1) for stride, size in axes), initial=array.itemsize)
    return array.size > 0 and any(stride < reach for (stride, _), reach in zip(axes, reaches, strict=False))
