"""A plan is one array of 32-bit words, so that any caller can keep it. `backend/runtime/sparse/plans.h` writes it.

It starts with the words that `Field` names. One that ends in `_AT` says where a section starts.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from mlir import ir

from enzyme_mlir.ir import build, llvm

MOST_LANES = 8


class Mode(IntEnum):
    """What is coloured: columns, rows, whichever is cheaper, or the columns of a symmetric matrix."""

    FORWARD, REVERSE, EITHER, SYMMETRIC = range(4)


class Field(IntEnum):
    """A header of zeros stands for no plan."""

    SIZE, ROWS, COLUMNS, ENTRIES = range(4)
    FOLLOWS_DATA = 4
    """The key does not decide the pattern."""
    FORWARD_COLOURS, FORWARD_WIDTH, FORWARD_PASSES, COLUMN_COLOURS_AT = range(5, 9)
    REVERSE_COLOURS, REVERSE_WIDTH, REVERSE_PASSES, ROW_COLOURS_AT = range(9, 13)
    EXTENTS_AT = 13
    """The shapes of the function's results."""
    STARTS_AT, INDICES_AT = 14, 15
    """The pattern, in compressed sparse rows."""
    PASS_STARTS_AT = 16
    """For each pass, the forward ones first, its part of the next two sections."""
    SOURCES_AT = 17
    """Where a pass leaves an entry: `MOST_LANES * cell + lane`."""
    TARGETS_AT = 18
    """The number of that entry."""
    KEY_AT = 19


def words_type() -> ir.MemRefType:
    """The type of a plan."""
    return ir.MemRefType.get([build.DYNAMIC], llvm.integer(32))


@dataclass(frozen=True)
class Plan:
    """Builds reads of a plan."""

    words: ir.Value

    def __getitem__(self, field: Field) -> ir.Value:
        return self.number(build.index(0), build.index(field))

    def word(self, section: ir.Value, position: ir.Value) -> ir.Value:
        return build.load(self.words, [build.integer("addi", section, position)])

    def number(self, section: ir.Value, position: ir.Value) -> ir.Value:
        """The same as an `index`."""
        return build.cast_index(self.word(section, position), ir.IndexType.get())

    def copy(self, field: Field, count: ir.Value) -> ir.Value:
        """A new buffer with the first words of a section."""
        section, copy = self[field], build.alloc(words_type(), [count])
        with build.loop_nest([count]) as (position,):
            build.store(self.word(section, position), copy, [position])
        return copy


def total(numbers: Sequence[ir.Value]) -> ir.Value:
    """The sum of any number of `index` values."""
    return functools.reduce(functools.partial(build.integer, "addi"), numbers, build.index(0))


def sizes_of(value: ir.Value) -> list[ir.Value]:
    """The extents of a buffer or a tensor. A scalar has none."""
    return [build.size(value, axis) for axis in range(value.type.rank if isinstance(value.type, ir.ShapedType) else 0)]


def number_of(indices: Sequence[ir.Value], sizes: Sequence[ir.Value], start: ir.Value) -> ir.Value:
    """The number of a cell, if an array's cells are counted row by row from `start`."""
    number = build.index(0)
    for index, size in zip(indices, sizes, strict=True):
        number = build.integer("addi", build.integer("muli", number, size), index)
    return build.integer("addi", start, number)


def key_of(arguments: Sequence[ir.Value]) -> ir.Value:
    """A new buffer with the extents of all arguments, and then the cells of those that are integers."""
    word = llvm.integer()
    extents = [size for argument in arguments for size in sizes_of(argument)]
    integers = [each for each in arguments if isinstance(_element_of(each), ir.IntegerType | ir.IndexType)]
    counts = [build.index(len(extents)), *(build.product(sizes_of(each)) for each in integers)]
    key = build.alloc(ir.MemRefType.get([build.DYNAMIC], word), [total(counts)])
    for position, extent in enumerate(extents):
        build.store(build.cast_index(extent, word), key, [build.index(position)])
    for number, argument in enumerate(integers):
        start, sizes = total(counts[: number + 1]), sizes_of(argument)
        with build.loop_nest(sizes) as indices:
            build.store(_as_word(_cell(argument, indices)), key, [number_of(indices, sizes, start)])
    return key


def _element_of(value: ir.Value) -> ir.Type:
    return value.type.element_type if isinstance(value.type, ir.ShapedType) else value.type


def _cell(value: ir.Value, indices: Sequence[ir.Value]) -> ir.Value:
    if isinstance(value.type, ir.MemRefType):
        return build.load(value, indices)
    return build.extract(value, indices) if isinstance(value.type, ir.RankedTensorType) else value


def _as_word(integer: ir.Value) -> ir.Value:
    word = llvm.integer()
    if isinstance(integer.type, ir.IndexType) or integer.type == word:
        return build.cast_index(integer, word)
    return build.value("arith.extsi", [integer], word)
