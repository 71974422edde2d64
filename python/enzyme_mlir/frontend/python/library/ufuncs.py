"""NumPy's elementwise functions. NumPy itself says in which dtype each computes.

An entry gives a rule for each kind of dtype: `b`ool, `i`nt, `u`nsigned, `f`loat and `c`omplex. A rule is the name of
an op, or a function of numbers of that dtype.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from enzyme_mlir.frontend.python.values.arrays import Array
from enzyme_mlir.frontend.python.values.assignment import assign
from enzyme_mlir.frontend.python.values.broadcasting import as_operand, elementwise
from enzyme_mlir.frontend.python.values.dispatch import DEFINITIONS
from enzyme_mlir.frontend.python.values.emitter import refusal
from enzyme_mlir.frontend.python.values.scalars import (
    BOOL,
    INT,
    Scalar,
    call_libm,
    cast,
    compare_floats,
    dtype_of,
    emit,
    is_constant,
    is_weak,
    known_value,
    make_complex,
    operand_type,
    real_part_of,
    require,
    select,
)
from enzyme_mlir.ir import build

Rule = str | Callable[..., Any]

_MOST_MULTIPLIED = 16


def ufunc(function: np.ufunc, **rules: Rule) -> None:
    """Each keyword lists kinds of dtype."""
    by_kind = {kind: rule for kinds, rule in rules.items() for kind in kinds}

    def definition(*arguments: Any, out: Any = None, dtype: Any = None) -> Any:
        (out,) = arguments[function.nin :] or (out if isinstance(out, tuple) else (out,))
        operands = [*map(as_operand, arguments[: function.nin])]
        if all(map(is_constant, operands)):
            result = function(*operands, dtype=dtype)
        else:
            *inputs, output = _dtypes(function, operands, dtype)
            result = _apply(function, by_kind.get(inputs[0].kind), operands, inputs, output)
        if out is None:
            return result
        if not np.can_cast(dtype_of(result), out.dtype, "same_kind"):
            raise refusal(
                f"cannot put the {dtype_of(result)} result of np.{function.__name__} in an array of {out.dtype}"
            )
        assign(out, result)
        return out

    DEFINITIONS[function] = definition


def _dtypes(function: np.ufunc, operands: list[Any], dtype: Any) -> tuple[np.dtype, ...]:
    """A Python int that is compared need not fit the dtype of the other side."""
    is_exact = all(map(is_weak, operands)) or (
        function in _COMPARISONS and all(dtype_of(x).kind in "iu" for x in operands)
    )
    types = map(dtype_of if is_exact else operand_type, operands)
    signature = (*[None] * function.nin, None if dtype is None else np.dtype(dtype))
    return function.resolve_dtypes((*types, None), signature=signature)


def _apply(function: np.ufunc, rule: Rule | None, operands: list[Any], inputs: list[np.dtype], output: np.dtype) -> Any:
    if rule is None:
        raise refusal(f"cannot compile np.{function.__name__} on {inputs[0]}")
    compute = functools.partial(emit, rule, dtype=output) if isinstance(rule, str) else rule
    operands = [
        each if isinstance(each, Array) else cast(each, dtype) for each, dtype in zip(operands, inputs, strict=True)
    ]
    return elementwise(lambda *cells: cast(compute(*map(cast, cells, inputs)), output), output, *operands)


def _libm(name: str) -> Rule:
    return functools.partial(call_libm, name)


def _same(x: Scalar) -> Scalar:
    return x


def real(z: Scalar) -> Scalar:
    return emit("complex.re", z, dtype=real_part_of(z.dtype))


def imaginary(z: Scalar) -> Scalar:
    return emit("complex.im", z, dtype=real_part_of(z.dtype))


def _complex_product(z: Scalar, w: Scalar) -> Scalar:
    """`complex.mul` spends most of its time on infinities, which NumPy does not."""
    (a, b), (c, d) = (real(z), imaginary(z)), (real(w), imaginary(w))
    return make_complex(a * c - b * d, a * d + b * c, z.dtype)


def _integer_division(x: Scalar, y: Scalar) -> tuple[Scalar, Scalar]:
    """Rounded down. NumPy gives 0 for both if `y` is 0."""
    if x.dtype.kind == "u":
        safe = select(y == 0, 1, y)
        return select(y == 0, 0, emit("arith.divui", x, safe)), emit("arith.remui", x, safe)
    safe = select((y == 0) | (y == -1), 1, y)
    quotient, rest = emit("arith.divsi", x, safe), emit("arith.remsi", x, safe)
    is_high = (rest != 0) & ((rest < 0) != (y < 0))
    return select(safe == y, quotient - is_high, x * y), select(is_high, rest + y, rest)


def _float_remainder(x: Scalar, y: Scalar) -> Scalar:
    rest = emit("arith.remf", x, y)
    return select((rest != 0) & ((rest < 0) != (y < 0)), rest + y, rest)


def _float_floor_division(x: Scalar, y: Scalar) -> Scalar:
    return select(y == 0, x / y, np.rint((x - _float_remainder(x, y)) / y))


def _multiplied(x: Scalar, times: int) -> Scalar:
    if times < 2:
        return x if times else cast(1, x.dtype)
    half = _multiplied(x, times // 2)
    return half * half * x if times % 2 else half * half


def _float_power(x: Scalar, y: Scalar) -> Any:
    exponent = known_value(y)
    if exponent is not None and abs(exponent) <= _MOST_MULTIPLIED and exponent == int(exponent):
        return _multiplied(x, int(exponent)) if exponent >= 0 else 1 / _multiplied(x, -int(exponent))
    if exponent in (0.5, -0.5, -1.5):
        root = np.sqrt(x)
        return root if exponent > 0 else 1 / (root * x if exponent < -1 else root)
    return emit("math.powf", x, y)


def _integer_power(x: Scalar, y: Scalar) -> Scalar:
    if (exponent := known_value(y)) is not None and 0 <= exponent <= _MOST_MULTIPLIED:
        return _multiplied(x, exponent)
    require(y >= 0, ValueError, "integers to negative integer powers are not allowed")
    return cast(emit("math.ipowi", cast(x, INT), cast(y, INT)), x.dtype)


def _complex_power(z: Scalar, w: Scalar) -> Scalar:
    return emit("complex.pow", z, w)


def _shift(name: str) -> Rule:
    """A count that is too large shifts everything out, where MLIR's result would be poison."""

    def shift(x: Scalar, count: Scalar) -> Scalar:
        bits = 8 * x.dtype.itemsize
        fits = Scalar(build.compare("ult", count.value, bits), BOOL)
        shifted = emit(name, x, select(fits, count, bits - 1))
        return shifted if name == "arith.shrsi" else select(fits, shifted, 0)

    return shift


def _comparison(function: np.ufunc, integers: str, floats: int, **others: Rule) -> np.ufunc:
    def compare(x: Scalar, y: Scalar) -> Scalar:
        predicate = integers if integers in ("eq", "ne") else ("s" if x.dtype.kind == "i" else "u") + integers
        if x.dtype == y.dtype:
            return Scalar(build.compare(predicate, x.value, y.value), BOOL)
        signed = x if x.dtype.kind == "i" else y
        return select(
            signed < 0,
            bool(function(signed is y, signed is x)),
            function(*(cast(each, np.dtype("u8")) for each in (x, y))),
        )

    ufunc(function, biu=compare, f=functools.partial(compare_floats, floats), **others)
    return function


def _logical(name: str) -> Rule:
    return lambda x, y: emit(name, cast(x, BOOL), cast(y, BOOL))


ufunc(np.add, b="arith.ori", iu="arith.addi", f="arith.addf", c="complex.add")
ufunc(np.subtract, iu="arith.subi", f="arith.subf", c="complex.sub")
ufunc(np.multiply, b="arith.andi", iu="arith.muli", f="arith.mulf", c=_complex_product)
ufunc(np.divide, f="arith.divf", c="complex.div")
ufunc(np.floor_divide, iu=lambda x, y: _integer_division(x, y)[0], f=_float_floor_division)
ufunc(np.remainder, iu=lambda x, y: _integer_division(x, y)[1], f=_float_remainder)
ufunc(np.power, iu=_integer_power, f=_float_power, c=_complex_power)
ufunc(np.negative, iu=lambda x: 0 - x, f="arith.negf", c="complex.neg")
ufunc(np.positive, iufc=_same)
ufunc(np.absolute, bu=_same, i=lambda x: select(x < 0, -x, x), f="math.absf", c="complex.abs")
ufunc(np.fabs, f="math.absf")
ufunc(np.conjugate, iuf=_same, c="complex.conj")
ufunc(np.square, iufc=lambda x: x * x)
ufunc(np.maximum, b="arith.ori", i="arith.maxsi", u="arith.maxui", f="arith.maximumf")
ufunc(np.minimum, b="arith.andi", i="arith.minsi", u="arith.minui", f="arith.minimumf")

ufunc(np.sqrt, f="math.sqrt", c="complex.sqrt")
ufunc(np.exp, f="math.exp", c="complex.exp")
ufunc(np.expm1, f="math.expm1", c="complex.expm1")
ufunc(np.log, f="math.log", c="complex.log")
ufunc(np.log1p, f="math.log1p", c="complex.log1p")
ufunc(np.log2, f="math.log2", c=lambda z: np.log(z) / math.log(2))
ufunc(np.log10, f="math.log10", c=lambda z: np.log(z) / math.log(10))
ufunc(np.sin, f="math.sin", c="complex.sin")
ufunc(np.cos, f="math.cos", c="complex.cos")
ufunc(np.tan, f="math.tan", c="complex.tan")
ufunc(np.tanh, f="math.tanh", c="complex.tanh")
ufunc(np.sinh, f="math.sinh")
ufunc(np.cosh, f="math.cosh")
ufunc(np.arcsin, f="math.asin")
ufunc(np.arccos, f="math.acos")
ufunc(np.arctan, f="math.atan")
ufunc(np.arctan2, f="math.atan2")
ufunc(np.hypot, f=_libm("hypot"))

ufunc(np.floor, biu=_same, f="math.floor")
ufunc(np.ceil, biu=_same, f="math.ceil")
ufunc(np.trunc, biu=_same, f="math.trunc")
ufunc(np.rint, f="math.roundeven")
ufunc(np.isnan, biu=lambda x: False, fc=lambda x: x != x)
ufunc(np.isfinite, biu=lambda x: True, f=lambda x: abs(x) < math.inf)

ufunc(np.bitwise_and, biu="arith.andi")
ufunc(np.bitwise_or, biu="arith.ori")
ufunc(np.bitwise_xor, biu="arith.xori")
ufunc(np.invert, biu=lambda x: x ^ ~x.dtype.type(0))
ufunc(np.left_shift, iu=_shift("arith.shli"))
ufunc(np.right_shift, i=_shift("arith.shrsi"), u=_shift("arith.shrui"))
ufunc(np.logical_and, biufc=_logical("arith.andi"))
ufunc(np.logical_or, biufc=_logical("arith.ori"))
ufunc(np.logical_xor, biufc=_logical("arith.xori"))
ufunc(np.logical_not, biufc=lambda x: ~cast(x, BOOL))

_COMPARISONS = (  # The numbers are the predicates of `arith.cmpf`.
    _comparison(np.equal, "eq", 1, c="complex.eq"),
    _comparison(np.greater, "gt", 2),
    _comparison(np.greater_equal, "ge", 3),
    _comparison(np.less, "lt", 4),
    _comparison(np.less_equal, "le", 5),
    _comparison(np.not_equal, "ne", 13, c="complex.neq"),
)
