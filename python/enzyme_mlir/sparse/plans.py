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


def element_of(value: ir.Value) -> ir.Type:
    """The type of a cell of an array, or of a number."""
    return value.type.element_type if isinstance(value.type, ir.ShapedType) else value.type


def sizes_of(value: ir.Value) -> list[ir.Value]:
    """The extents of a buffer or a tensor. A scalar has none."""
    return [build.size(value, axis) for axis in range(value.type.rank if isinstance(value.type, ir.ShapedType) else 0)]


def number_of(indices: Sequence[ir.Value], sizes: Sequence[ir.Value], start: ir.Value) -> ir.Value:
    """The number of a cell, if an array's cells are counted row by row from `start`."""
    number = build.index(0)
    for index, size in zip(indices, sizes, strict=True):
        number = build.integer("addi", build.integer("muli", number, size), index)
    return build.integer("addi", start, number)
