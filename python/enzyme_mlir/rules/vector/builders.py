"""Short builders for `vector` ops. A scalar serves wherever a vector would have no axes left."""

from __future__ import annotations

from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.interfaces.values import scalar_of
from enzyme_mlir.ir import build
from enzyme_mlir.support.errors import DifferentiationError


def with_axes(type_: ir.VectorType, axes: Sequence[int]) -> ir.VectorType:
    shape, scalable = ([each[axis] for axis in axes] for each in (type_.shape, type_.scalable_dims))
    return ir.VectorType.get(shape, type_.element_type, scalable=scalable)


def fixed_shape(type_: ir.VectorType) -> list[int]:
    if type_.scalable:
        raise DifferentiationError(
            ir.Location.current, f"cannot count the lanes of this '{type_}'", hint="use vectors of a fixed length here"
        )
    return type_.shape


def reshape(vector: ir.Value, type_: ir.Type) -> ir.Value:
    return vector if vector.type == type_ else build.value("vector.shape_cast", [vector], type_)


def broadcast(value: ir.Value, type_: ir.Type) -> ir.Value:
    return value if value.type == type_ else build.value("vector.broadcast", [value], type_)


def transpose(vector: ir.Value, axes: Sequence[int]) -> ir.Value:
    """Axis n of the result is `axes[n]` of the vector."""
    if list(axes) == sorted(axes):
        return vector
    return build.value(
        "vector.transpose", [vector], with_axes(vector.type, axes), permutation=ir.DenseI64ArrayAttr.get(list(axes))
    )


def untranspose(vector: ir.Value, axes: Sequence[int]) -> ir.Value:
    """Axis n of the vector is `axes[n]` of the result."""
    return transpose(vector, sorted(range(len(axes)), key=axes.__getitem__))


def spread(value: ir.Value, axes: Sequence[int], type_: ir.VectorType) -> ir.Value:
    """Lay a value along these axes of a vector, and repeat it along the others."""
    order = [*(axis for axis in range(type_.rank) if axis not in axes), *axes]
    return untranspose(broadcast(value, with_axes(type_, order)), order)


def extract(vector: ir.Value, position: Sequence[int | ir.Value]) -> ir.Value:
    rest = range(len(position), vector.type.rank)
    type_ = with_axes(vector.type, rest) if rest else vector.type.element_type
    dynamic, static = _split(position)
    return build.value("vector.extract", [vector, *dynamic], type_, static_position=static)


def insert(part: ir.Value, vector: ir.Value, position: Sequence[int | ir.Value]) -> ir.Value:
    dynamic, static = _split(position)
    return build.value("vector.insert", [part, vector, *dynamic], vector.type, static_position=static)


def _split(position: Sequence[int | ir.Value]) -> tuple[list[ir.Value], ir.Attribute]:
    static = [index if isinstance(index, int) else build.DYNAMIC for index in position]
    return [index for index in position if not isinstance(index, int)], ir.DenseI64ArrayAttr.get(static)


def add_along(vector: ir.Value, axes: Sequence[int], start: ir.Value | None = None) -> ir.Value:
    """The sums along some axes, which are gone from the result."""
    kept = [axis for axis in range(vector.type.rank) if axis not in axes]
    if start is None:
        if not axes:
            return vector if kept else extract(vector, [])
        start = build.constant(with_axes(vector.type, kept) if kept else scalar_of(vector.type), 0)
    kind, reduced = ir.Attribute.parse("#vector.kind<add>"), ir.DenseI64ArrayAttr.get(list(axes))
    return build.value("vector.multi_reduction", [vector, start], start.type, kind=kind, reduction_dims=reduced)
