"""A view as a memref of its own, for where its index function cannot go."""

from __future__ import annotations

import numpy as np
from mlir import ir

from enzyme_mlir.frontend.python.values.arrays import Array
from enzyme_mlir.frontend.python.values.emitter import emitter
from enzyme_mlir.frontend.python.values.integers import from_index, index_value, linear
from enzyme_mlir.frontend.python.values.linear import Linear
from enzyme_mlir.frontend.python.values.scalars import type_of
from enzyme_mlir.ir import build


def strided_type(rank: int, dtype: np.dtype) -> ir.Type:
    layout = ir.StridedLayoutAttr.get(build.DYNAMIC, [build.DYNAMIC] * rank)
    return ir.MemRefType.get([build.DYNAMIC] * rank, type_of(dtype), layout)


def as_strided(array: Array) -> ir.Value | None:
    """The same cells. None if their places are not sums of constant multiples of the indices."""
    buffer = array.storage.buffer()
    probes = [from_index(index_value(0), is_natural=True) for _ in array.shape]
    axes = {probe.sum.terms[0][0]: axis for axis, probe in enumerate(probes)}
    places = [*map(linear, array.place(*probes))]
    oldest = next(iter(axes), None)
    if oldest and any(symbol.age > oldest.age and symbol not in axes for each in places for symbol, _ in each.terms):
        return None
    offset, _, distances = build.layout_of(buffer)
    strides = [index_value(0)] * array.ndim
    for place, distance in zip(places, distances, strict=True):
        start = Linear(tuple(term for term in place.terms if term[0] not in axes), place.constant)
        offset = build.integer("addi", offset, build.integer("muli", distance, emitter().index(start)))
        for axis, multiple in ((axes[symbol], multiple) for symbol, multiple in place.terms if symbol in axes):
            strides[axis] = build.integer("addi", strides[axis], build.integer("muli", distance, multiple))
    sizes = [*map(index_value, array.shape)]
    return build.reinterpret(buffer, strided_type(array.ndim, array.dtype), offset, sizes, strides)
