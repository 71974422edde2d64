"""Building IR on the values that cross a function's boundary, alike for scalars, tensors and buffers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from mlir import ir

from enzyme_mlir.ir import build

Tree = Any
"""A leaf, or a tuple of trees."""


def leaves(tree: Tree) -> list[Any]:
    """The leaves of a tree, from left to right."""
    return [leaf for branch in tree for leaf in leaves(branch)] if isinstance(tree, tuple) else [tree]


def rebuild(tree: Tree, new_leaves: Iterator[Any]) -> Tree:
    """A tree of the same shape, with other leaves."""
    return tuple(rebuild(branch, new_leaves) for branch in tree) if isinstance(tree, tuple) else next(new_leaves)


def one_or_all(items: Sequence[Tree]) -> Tree:
    """One item alone, or any other number as a tuple, as Python functions return them."""
    return items[0] if len(items) == 1 else tuple(items)


def is_buffer(type_: ir.Type) -> bool:
    return isinstance(type_, ir.MemRefType)


def element_of(type_: ir.Type) -> ir.Type:
    return type_.element_type if isinstance(type_, ir.ShapedType) else type_


def shape_of(type_: ir.Type) -> list[int]:
    return list(type_.shape) if isinstance(type_, ir.ShapedType) else []


def is_differentiable(type_: ir.Type) -> bool:
    return isinstance(element_of(type_), ir.FloatType | ir.ComplexType)


def contiguous(type_: ir.Type) -> ir.Type:
    """The type in which Python passes or receives such a value."""
    return ir.MemRefType.get(type_.shape, type_.element_type) if is_buffer(type_) else type_


def sizes(value: ir.Value) -> list[ir.Value]:
    return [build.size(value, axis) for axis in range(len(shape_of(value.type)))]


def _number(element: ir.Type, real: float) -> ir.Value:
    if not isinstance(element, ir.ComplexType):
        return build.constant(element, real)
    parts = [build.constant(element.element_type, part) for part in (real, 0)]
    return build.value("complex.create", parts, element)


def new_buffer(shape: Sequence[int], element: ir.Type, extents: Sequence[ir.Value]) -> ir.Value:
    """`extents` has one entry per axis, dynamic or not."""
    dynamic = [extent for extent, size in zip(extents, shape, strict=True) if size == build.DYNAMIC]
    return build.alloc(ir.MemRefType.get(list(shape), element), dynamic)


def cell(value: ir.Value, indices: Sequence[ir.Value]) -> ir.Value:
    """Read a cell of a buffer or a tensor. A scalar is its own cell."""
    if is_buffer(value.type):
        return build.load(value, indices)
    if isinstance(value.type, ir.RankedTensorType):
        return build.extract(value, indices)
    return value


def fill(buffer: ir.Value, real: float) -> None:
    filling = _number(buffer.type.element_type, real)
    with build.loop_nest(sizes(buffer)) as indices:
        build.store(filling, buffer, indices)


def copy(source: ir.Value, target: ir.Value) -> None:
    with build.loop_nest(sizes(source)) as indices:
        build.store(cell(source, indices), target, indices)


def add_to(source: ir.Value, target: ir.Value) -> None:
    element = target.type.element_type
    name = "complex.add" if isinstance(element, ir.ComplexType) else "arith.addf"
    with build.loop_nest(sizes(source)) as indices:
        build.store(build.value(name, [cell(target, indices), cell(source, indices)], element), target, indices)


def duplicate(source: ir.Value) -> ir.Value:
    """A new, contiguous buffer with the same cells."""
    target = new_buffer(shape_of(source.type), element_of(source.type), sizes(source))
    copy(source, target)
    return target


def ones(type_: ir.Type) -> ir.Value:
    """A new value that is 1 in every cell. The type's shape must be static."""
    if is_buffer(type_):
        buffer = build.alloc(contiguous(type_))
        fill(buffer, 1)
        return buffer
    scalar = _number(element_of(type_), 1)
    is_tensor = isinstance(type_, ir.RankedTensorType)
    return build.value("tensor.splat", [scalar], type_) if is_tensor else scalar


def release(values: Sequence[ir.Value]) -> None:
    for value in values:
        if is_buffer(value.type):
            build.dealloc(value)
