"""Ops in which each cell of the result depends on the same cell of the operands, or on nothing."""

from __future__ import annotations

import functools

from mlir import ir

from enzyme_mlir.frontend.stablehlo import scalars
from enzyme_mlir.frontend.stablehlo.arrays import (
    Array,
    Cell,
    Cells,
    Read,
    filled,
    formula,
    is_small,
    mapped,
    stored,
    tabulated,
)
from enzyme_mlir.frontend.stablehlo.graph import Op, Value
from enzyme_mlir.frontend.stablehlo.indices import Number, value_of
from enzyme_mlir.frontend.stablehlo.layout import sliced
from enzyme_mlir.frontend.stablehlo.lowering import lowers, numbers_in, run_on_cells, shape_for
from enzyme_mlir.frontend.stablehlo.scalars import SCALARS, apply, bits_of, convert, kind_of, number, part_of, type_of
from enzyme_mlir.ir import build

_FORMATS = {(5, 10): "f16", (8, 7): "bf16", (8, 23): "f32", (11, 52): "f64"}
"""By the bits of the exponent and of the fraction."""


@lowers(*SCALARS, *(f"chlo.{name}" for name in SCALARS), elementwise=True)
def lower_map(op: Op, *operands: Array) -> Array:
    name, dtype = op.name.partition(".")[2], operands[0].dtype
    if name == "abs" and _is_in_logaddexp(op):
        return mapped(lambda x: scalars.with_slope(apply(name, dtype, x), x, apply("sign", dtype, x)), dtype, *operands)
    return mapped(functools.partial(apply, name, dtype), op.dtype, *operands)


def _is_in_logaddexp(op: Op) -> bool:
    """JAX writes `max(x, y) + log1p(exp(-abs(x - y)))`, tests `x - y` for NaN, and gives the whole a smooth rule.

    Its text has lost that rule. The two kinks cancel, as they must, only if `abs` is flat at 0.
    """
    value = op.results[0]
    for name in ("negate", "exponential", "log_plus_one"):
        if [user.name for user in value.users] != [f"stablehlo.{name}"]:
            return False
        value = value.users[0].results[0]
    return any(user.name == "stablehlo.compare" and user.operands == op.operands * 2 for user in op.operands[0].users)


@lowers("compare", elementwise=True)
def lower_compare(op: Op, left: Array, right: Array) -> Array:
    direction, is_total = op.word("comparison_direction"), op.word("compare_type") == "TOTALORDER"

    def compare(x: ir.Value, y: ir.Value) -> ir.Value:
        dtype = left.dtype
        if is_total and kind_of(dtype) == "f":
            (dtype, x), (_, y) = scalars.ordinal(dtype, x), scalars.ordinal(dtype, y)
        return scalars.compare(direction, dtype, x, y)

    return mapped(compare, "i1", left, right)


@lowers("select", elementwise=True)
def lower_select(op: Op, *operands: Array) -> Array:
    return mapped(build.select, op.dtype, *operands)


@lowers("convert", elementwise=True)
def lower_convert(op: Op, array: Array) -> Array:
    return mapped(lambda x: convert(x, array.dtype, op.dtype), op.dtype, array)


@lowers("map", elementwise=True)
def lower_mapped_region(op: Op, *operands: Array) -> Array:
    return mapped(lambda *cells: run_on_cells(op.blocks[0], cells)[0], op.dtype, *operands)


@lowers("reduce_precision", elementwise=True)
def lower_reduce_precision(op: Op, array: Array) -> Array:
    narrow = _FORMATS.get((op.get("exponent_bits"), op.get("mantissa_bits")))
    if narrow is None:
        raise op.refuse(f"is supported only to the precision of {', '.join(_FORMATS.values())}")
    return mapped(lambda x: convert(convert(x, op.dtype, narrow), narrow, op.dtype), op.dtype, array)


@lowers("bitcast_convert")
def lower_bitcast(op: Op, array: Array) -> Array:
    """It has a derivative of zero. A wide number is a last axis of narrow ones, the low bits first."""
    if "c" in (kind_of(array.dtype), kind_of(op.dtype)):
        raise op.refuse("is not supported on complex numbers")
    old, new = (f"ui{bits_of(dtype)}" for dtype in (array.dtype, op.dtype))

    def recast(x: ir.Value, dtype: str) -> ir.Value:
        is_float = isinstance(x.type, ir.FloatType)
        return build.value("arith.bitcast", [scalars.held(x) if is_float else x], type_of(dtype))

    def join(*parts: ir.Value) -> ir.Value:
        wide = (convert(recast(part, old), old, new) for part in parts)
        shifted = [apply("shift_left", new, part, n * bits_of(old)) for n, part in enumerate(wide)]
        return recast(functools.reduce(functools.partial(apply, "or", new), shifted), op.dtype)

    def split(*cell: Number) -> ir.Value:
        count = build.cast_index(value_of(cell[-1] * bits_of(new)), type_of(old))
        shifted = apply("shift_right_logical", old, recast(array.at(*cell[:-1]), old), count)
        return recast(convert(shifted, old, new), op.dtype)

    if old == new:
        return mapped(lambda x: recast(x, op.dtype), op.dtype, array).settled()
    if bits_of(old) > bits_of(new):
        return tabulated([*array.shape, bits_of(old) // bits_of(new)], op.dtype, split).settled()
    *shape, _ = array.shape
    parts = [sliced(array, [0] * len(shape) + [n], [*shape, 1]) for n in range(bits_of(new) // bits_of(old))]
    return formula(
        shape, op.dtype, lambda cell: [(each, (*cell, 0)) for each in parts], lambda _, x: join(*x)
    ).settled()


@lowers("constant", "chlo.constant")
def lower_constant(op: Op) -> Array:
    given, dtype, shape = op.attributes["value"], op.dtype, [extent or 0 for extent in op.results[0].shape]
    if 0 in shape:
        return Cells(shape, dtype, [])
    if not (given if isinstance(given, str) else hasattr(given, "is_splat")):
        raise op.refuse("does not hold its numbers", "print the module without eliding large constants")
    if kind_of(dtype) == "c":
        return _complex_constant(given, shape, dtype)
    if kind_of(dtype) in "biu" and (given.is_splat or is_small(shape)):
        if given.is_splat:
            return filled(shape, dtype, number(dtype, given[0]))
        return Cells(shape, dtype, [number(dtype, given[n]) for n in range(len(given))])
    if dtype == "i1":  # The versions of MLIR differ in how they write many bits.
        bytes_ = ir.DenseElementsAttr.get(memoryview(bytes(map(bool, given))), type=type_of("i8"), shape=shape)
        numbers = stored(build.value("arith.constant", [], bytes_.type, value=bytes_), "i8")
        return mapped(lambda x: convert(x, "i8", dtype), dtype, numbers)
    numbers_text, _, type_text = str(given).rpartition(" : ")
    attribute = ir.Attribute.parse(f"{numbers_text} : {type_text.replace('ui', 'i')}")
    if attribute.is_splat and kind_of(dtype) == "f":
        return filled(
            shape, dtype, build.value("arith.constant", [], type_of(dtype), value=attribute.get_splat_value())
        )
    return stored(build.value("arith.constant", [], attribute.type, value=attribute), dtype)


def _complex_constant(text: str, shape: list[int], dtype: str) -> Array:
    """From the text of its cells, by way of a real array with one more axis."""
    own, real = [] if text.startswith("(") else shape, part_of(dtype)
    type_ = ir.RankedTensorType.get([*own, 2], type_of(real))
    attribute = ir.Attribute.parse(f"dense<{text.replace('(', '[').replace(')', ']')}> : {type_}")
    parts = stored(build.value("arith.constant", [], type_, value=attribute), real)

    def reads(cell: Cell) -> list[Read]:
        return [(parts, (*cell[: len(own)], part)) for part in (0, 1)]

    return formula(shape, dtype, reads, lambda _, values: apply("complex", real, *values))


@lowers("chlo.constant_like")
def lower_constant_like(op: Op, like: Array) -> Array:
    return filled(like.shape, op.dtype, number(op.dtype, op.get("value")))


@lowers("iota", "dynamic_iota")
def lower_iota(op: Op, extents: Array | None = None) -> Array:
    def value_at(*cell: Number) -> ir.Value:
        position = cell[op.get("iota_dimension")]
        if isinstance(position, int):
            return number(op.dtype, position)
        return convert(build.cast_index(position.value, type_of("i64")), "i64", op.dtype)

    return tabulated(result_shape(op.results[0], extents), op.dtype, value_at)


def result_shape(result: Value, extents: Array | None) -> list[Number]:
    """The shape of a result that is static, or else given by an operand."""
    return [*shape_for(result, [extent or 0 for extent in result.shape] if extents is None else numbers_in(extents))]


# What `from_jax` leaves in place of JAX's rules.


@lowers("@enzyme.ignore_derivatives", elementwise=True)
def lower_held(op: Op, array: Array) -> Array:
    return mapped(scalars.held, op.dtype, array)


@lowers("@enzyme.with_slope", elementwise=True)
def lower_with_slope(op: Op, *operands: Array) -> Array:
    return mapped(scalars.with_slope, op.dtype, *operands)


@lowers("@enzyme.refuse_derivatives", elementwise=True)
def lower_refusal(op: Op, array: Array) -> Array:
    return mapped(lambda x: scalars.refusing(x, op.get("reason")), op.dtype, array)
