"""The buffers that one run of the user's function works on: copies of those that it writes, and shadows.

Python passes contiguous arrays. A parameter with another layout gets a copy in that layout. Arguments that overlap in
the caller's memory get copies that overlap in the same way, and so do their shadows.
"""

from __future__ import annotations

import functools
from collections.abc import Collection, Sequence

from mlir import ir

from enzyme_mlir.api.entries import values
from enzyme_mlir.backend.abi import ELEMENTS
from enzyme_mlir.backend.failures import require
from enzyme_mlir.ir import build
from enzyme_mlir.ir.memrefs import is_contiguous
from enzyme_mlir.support.errors import InputError

Overlaps = tuple[tuple[int, ...], ...]
"""Groups of argument positions that share memory."""


def can_view(type_: ir.MemRefType) -> bool:
    """Whether every contiguous array of this shape has this layout."""
    if is_contiguous(type_):
        return True
    strides, offset = type_.get_strides_and_offset()
    actual_strides, _ = values.contiguous(type_).get_strides_and_offset()
    pairs = zip([*strides, offset], [*actual_strides, 0], strict=True)
    return all(wanted == actual or type_.is_dynamic_stride_or_offset(wanted) for wanted, actual in pairs)


def view(buffer: ir.Value, type_: ir.Type) -> ir.Value:
    return buffer if buffer.type == type_ else build.value("memref.cast", [buffer], type_)


class Storage:
    """Owns the copies and shadows of one run.

    `arguments` are the caller's, and `types` those that the function wants.
    """

    def __init__(self, arguments: Sequence[ir.Value], types: Sequence[ir.Type], overlaps: Overlaps) -> None:
        self._arguments, self._types, self._overlaps = arguments, types, overlaps
        self._owned: list[ir.Value] = []

    def _with_overlapping(self, positions: Collection[int]) -> list[int]:
        groups = [group for group in self._overlaps if any(position in positions for position in group)]
        return sorted({*positions, *(position for group in groups for position in group)})

    def operands(self, written: Collection[int]) -> list[ir.Value]:
        """What to pass to the function, so that it changes nothing of the caller's."""
        awkward = [i for i, type_ in enumerate(self._types) if values.is_buffer(type_) and not can_view(type_)]
        copies = self._allocate([*written, *awkward])
        for position, buffer in copies.items():
            values.copy(self._arguments[position], buffer)
        pairs = enumerate(zip(self._arguments, self._types, strict=True))
        return [copies[i] if i in copies else view(argument, type_) for i, (argument, type_) in pairs]

    def shadows(self, positions: Collection[int], seeds: dict[int, ir.Value]) -> dict[int, ir.Value]:
        """Shadows that start at zero, or at their seeds. Those that overlap add their seeds up.

        Floats that overlap always get shadows: those that the differentiator would make for them would be apart.
        """
        shared = [position for group in self._overlaps for position in group]
        shadows = self._allocate([*positions, *(i for i in shared if values.is_differentiable(self._types[i]))])
        for position, shadow in shadows.items():
            if position in shared or position not in seeds:
                values.fill(shadow, 0)
        for position, seed in seeds.items():
            (values.add_to if position in shared else values.copy)(seed, shadows[position])
        return shadows

    def _own(self, buffer: ir.Value) -> ir.Value:
        self._owned.append(buffer)
        return buffer

    def take(self, value: ir.Value) -> ir.Value:
        """A value that outlives this storage. If it is a buffer, it is contiguous and the taker's to free."""
        if value in self._owned:
            self._owned.remove(value)
            return value
        return values.duplicate(value) if values.is_buffer(value.type) else value

    def release(self) -> None:
        values.release(self._owned)

    def _allocate(self, positions: Collection[int]) -> dict[int, ir.Value]:
        buffers: dict[int, ir.Value] = {}
        for position in self._with_overlapping(positions):
            if position not in buffers:
                group = next((group for group in self._overlaps if position in group), None)
                buffers |= self._allocate_together(group) if group else {position: self._allocate_alone(position)}
        return buffers

    def _allocate_alone(self, position: int) -> ir.Value:
        """A buffer of the argument's shape, in the layout that the function wants."""
        argument, type_ = self._arguments[position], self._types[position]
        if can_view(type_):
            return view(self._own(build.alloc(argument.type, build.dynamic_sizes(argument))), type_)
        static_strides, static_offset = type_.get_strides_and_offset()
        is_dynamic = type_.is_dynamic_stride_or_offset
        if any(stride <= 0 and not is_dynamic(stride) for stride in static_strides):
            raise InputError(
                argument.location, f"cannot lay out an array as {type_}", hint="make these strides dynamic: '?'"
            )
        # Each stride must step over all that those before it reach. The dynamic ones come last, and do just that.
        extents, offset = values.sizes(argument), 0 if is_dynamic(static_offset) else static_offset
        reach, strides = build.index(1), {}
        order = [(is_dynamic(stride), stride, -axis) for axis, stride in enumerate(static_strides)]
        for axis in sorted(range(type_.rank), key=order.__getitem__):
            strides[axis] = reach if is_dynamic(static_strides[axis]) else build.index(static_strides[axis])
            last = build.integer("subi", build.integer("maxsi", extents[axis], 1), 1)
            are_apart = build.integer("ori", build.compare("sge", strides[axis], reach), build.compare("eq", last, 0))
            require(are_apart, "argument", f"argument {position} is too large for the strides of {type_}")
            reach = build.integer("addi", reach, build.integer("muli", last, strides[axis]))
        length = build.integer("addi", reach, offset)
        block = self._own(values.new_buffer([build.DYNAMIC], type_.element_type, [length]))
        return build.reinterpret(block, type_, build.index(0), extents, [strides[axis] for axis in sorted(strides)])

    def _allocate_together(self, group: tuple[int, ...]) -> dict[int, ir.Value]:
        """Views of one block, which overlap just as these arguments do."""
        members = [self._arguments[position] for position in group]
        cell = build.index(ELEMENTS[str(members[0].type.element_type)].size)
        starts = [build.value("memref.extract_aligned_pointer_as_index", [each], cell.type) for each in members]
        ends = [
            build.integer("addi", start, build.product([cell, *values.sizes(member)]))
            for start, member in zip(starts, members, strict=True)
        ]
        low = functools.reduce(functools.partial(build.integer, "minui"), starts)
        high = functools.reduce(functools.partial(build.integer, "maxui"), ends)
        length = build.integer("subi", high, low)
        block = self._own(values.new_buffer([build.DYNAMIC], ir.IntegerType.get_signless(8), [length]))
        views = {}
        for position, member, start in zip(group, members, starts, strict=True):
            operands = [block, build.integer("subi", start, low), *build.dynamic_sizes(member)]
            views[position] = view(build.value("memref.view", operands, member.type), self._types[position])
        return views
