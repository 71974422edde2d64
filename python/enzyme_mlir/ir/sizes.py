"""The sizes and alignments of types in memory, as LLVM lays them out on a 64-bit machine."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import lru_cache

from mlir import ir

from enzyme_mlir.ir.llvm import as_array, is_struct

WORD = 8
"""The bytes of a pointer, and of an `index`."""

# A type keeps its Context alive, so the cache is bounded.
_remembered = lru_cache(maxsize=512)


def bits_of(type_: ir.Type) -> int:
    """The width of an integer or a float. An `index` or a pointer has that of a word."""
    return getattr(type_, "width", 8 * WORD)


@_remembered
def size_of(type_: ir.Type) -> int:
    """The bytes from one element of an array of this type to the next. For a memref, those of its descriptor."""
    if is_struct(type_):
        end = max((offset + size_of(member) for offset, member in members_of(type_)), default=0)
        return round_up(end, alignment_of(type_))
    if isinstance(type_, ir.ComplexType):
        return 2 * size_of(type_.element_type)
    if isinstance(type_, ir.MemRefType):
        return WORD * (3 + 2 * type_.rank)  # Two pointers, an offset, and a size and a stride for each axis.
    if isinstance(type_, ir.VectorType):
        return math.prod(type_.shape[:-1]) * alignment_of(type_)  # An array of rows.
    if array := as_array(type_):
        element, length = array
        return size_of(element) * length
    return _power_of_two(round_up(bits_of(type_), 8) // 8)


@_remembered
def alignment_of(type_: ir.Type) -> int:
    """The address of a value of this type is a multiple of this many bytes."""
    if is_struct(type_):
        return 1 if type_.packed else max(map(alignment_of, type_.body or ()), default=1)
    if isinstance(type_, ir.ComplexType):
        return alignment_of(type_.element_type)
    if isinstance(type_, ir.MemRefType):
        return WORD
    if isinstance(type_, ir.VectorType):
        return _power_of_two(math.prod(type_.shape[-1:]) * size_of(type_.element_type))  # The size of one row.
    return alignment_of(array[0]) if (array := as_array(type_)) else size_of(type_)


def access_size_of(type_: ir.Type) -> int:
    """The bytes that a load or store moves. An `i24` takes four bytes in an array, but an access moves three."""
    return round_up(type_.width, 8) // 8 if isinstance(type_, ir.IntegerType | ir.FloatType) else size_of(type_)


def cell_size_of(type_: ir.Type) -> int | None:
    """`size_of`, or None if a memref cannot hold values of this type."""
    if isinstance(type_, ir.VectorType) and type_.scalable:
        return None
    scalar = type_.element_type if isinstance(type_, ir.VectorType) else type_
    is_held = isinstance(scalar, ir.IndexType | ir.IntegerType | ir.FloatType | ir.ComplexType | ir.MemRefType)
    return size_of(type_) if is_held else None


@_remembered
def members_of(type_: ir.Type) -> tuple[tuple[int, ir.Type], ...]:
    """The offset and type of each member of a struct."""
    members, end = [], 0
    for member in type_.body or ():
        members.append((end if type_.packed else round_up(end, alignment_of(member)), member))
        end = members[-1][0] + size_of(member)
    return tuple(members)


def parts_of(type_: ir.Type) -> Iterator[tuple[int, ir.Type]] | None:
    """The offsets and types of the members or elements; None for a scalar."""
    if is_struct(type_):
        return iter(members_of(type_))
    if array := as_array(type_):
        element, length = array
        return ((position * size_of(element), element) for position in range(length))
    return None


def round_up(number: int, multiple: int) -> int:
    """The least multiple that is not below `number`."""
    return -(-number // multiple) * multiple


def _power_of_two(number: int) -> int:
    return 1 << max(number - 1, 0).bit_length()
