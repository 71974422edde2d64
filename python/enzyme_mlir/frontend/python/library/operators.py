"""Python's operators. With a NumPy value they are ufuncs. Between Python's own numbers they raise as Python does."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from enzyme_mlir.frontend.python.values import indexing
from enzyme_mlir.frontend.python.values.arrays import Array, as_array
from enzyme_mlir.frontend.python.values.assignment import assign
from enzyme_mlir.frontend.python.values.dispatch import DEFINITIONS, Value, defines
from enzyme_mlir.frontend.python.values.emitter import emitter
from enzyme_mlir.frontend.python.values.integers import CHECKED_LIMIT, TOO_LARGE, Integer, as_index, ensure, holds
from enzyme_mlir.frontend.python.values.scalars import (
    BOOL,
    FLOAT,
    INT,
    Scalar,
    cast,
    dtype_of,
    is_constant,
    is_number,
    is_weak,
    require,
)
from enzyme_mlir.frontend.python.values.signs import is_nonzero


def as_python(number: Any) -> Any:
    """As one of Python's own numbers, of the same kind."""
    if is_constant(number):
        return number.item() if isinstance(number, np.generic) else number
    if number.dtype.kind in "iu":
        return as_index(number)
    return cast(number, np.dtype(type(number.dtype.type(0).item()))).with_weakness(True)


def _as_numpy(number: Any) -> Scalar:
    """It is no `Integer`, whose operators would lead back here."""
    plain = cast(number, dtype_of(number))
    return Scalar(plain.value, plain.dtype) if isinstance(plain, Integer) else plain


def _nonzero_divisor(_: Any, divisor: Any) -> None:
    require(is_nonzero(divisor), ZeroDivisionError, "division by zero")


def _fits(estimate: Any) -> None:
    require(abs(estimate) <= float(CHECKED_LIMIT), OverflowError, TOO_LARGE)


def _check_shift(_: Any, count: Any) -> None:
    ensure(count >= 0, ValueError, "negative shift count")


def _check_left_shift(number: Any, count: Any) -> None:
    _check_shift(number, count)
    _fits(cast(number, FLOAT) * np.power(2.0, np.minimum(count, 64)))


def _check_power(base: Any, exponent: Any) -> None:
    if dtype_of(base) == dtype_of(exponent) == INT:
        ensure(exponent >= 0, ValueError, "an int to a negative power would be a float; make the base a float")
        _fits(np.power(cast(base, FLOAT), exponent))
        return
    if "c" in (dtype_of(base).kind, dtype_of(exponent).kind):
        return
    if not (is_constant(exponent) and exponent >= 0) and not (is_constant(base) and base):
        require((base != 0) | (exponent >= 0), ZeroDivisionError, "0.0 cannot be raised to a negative power")
    is_whole = dtype_of(exponent) == INT or np.floor(exponent) == exponent
    if not (is_constant(is_whole) and is_whole) and not (is_constant(base) and base >= 0):
        require(np.logical_not(base < 0) | is_whole, ValueError, "a negative number to this power would be complex")


def _check_range(power: Any, base: Any, exponent: Any) -> None:
    if not (is_constant(exponent) and 0 <= exponent <= 1):
        is_expected = np.isinf(base) | np.isinf(exponent)
        require(is_expected | ~np.isinf(power), OverflowError, "the result of ** is too large for a float")


def _operator(function: Any, ufunc: Any, check: Callable[..., None] | None = None, in_place: Any = None) -> None:
    is_logical = ufunc in (np.bitwise_and, np.bitwise_or, np.bitwise_xor)

    def definition(*operands: Any) -> Any:
        if not all(isinstance(each, Value | list | tuple) or is_constant(each) for each in operands):
            return NotImplemented
        if not all(map(is_weak, operands)):
            is_repetition = function is operator.mul and {type(each) for each in operands} & {list, tuple}
            return NotImplemented if is_repetition and any(map(is_weak, operands)) else DEFINITIONS[ufunc](*operands)
        if not is_logical and any(dtype_of(each) == BOOL for each in operands):
            return function(*(as_index(each) if dtype_of(each) == BOOL else each for each in operands))
        if (
            function is operator.pow
            and is_constant(operands[1])
            and dtype_of(operands[0]) == INT == dtype_of(operands[1])
        ):
            return _constant_power(*operands)
        if check:
            check(*operands)
        result = DEFINITIONS[ufunc](*map(_as_numpy, operands))
        if function is operator.pow and result.dtype == FLOAT:
            _check_range(result, *operands)
        result = as_python(result)
        if function is operator.pow and isinstance(result, Integer) and holds(as_index(operands[0]) >= 0):
            emitter().know(result.sum)
        return result

    DEFINITIONS[function] = definition
    if in_place:
        DEFINITIONS[in_place] = lambda array, operand: DEFINITIONS[ufunc](array, operand, out=array)


def _constant_power(base: Any, exponent: int) -> Any:
    if exponent < 0:
        return as_python(cast(base, FLOAT)) ** exponent
    half = 1 if exponent < 2 else _constant_power(base, exponent // 2)
    return half * half * (base if exponent % 2 else 1)


_operator(operator.add, np.add, in_place=operator.iadd)
_operator(operator.sub, np.subtract, in_place=operator.isub)
_operator(operator.mul, np.multiply, in_place=operator.imul)
_operator(operator.truediv, np.divide, _nonzero_divisor, operator.itruediv)
_operator(operator.floordiv, np.floor_divide, _nonzero_divisor, operator.ifloordiv)
_operator(operator.mod, np.remainder, _nonzero_divisor, operator.imod)
_operator(operator.pow, np.power, _check_power, operator.ipow)
_operator(operator.and_, np.bitwise_and, in_place=operator.iand)
_operator(operator.or_, np.bitwise_or, in_place=operator.ior)
_operator(operator.xor, np.bitwise_xor, in_place=operator.ixor)
_operator(operator.lshift, np.left_shift, _check_left_shift, operator.ilshift)
_operator(operator.rshift, np.right_shift, _check_shift, operator.irshift)
_operator(operator.neg, np.negative)
_operator(operator.pos, np.positive)
_operator(operator.invert, np.invert)
_operator(operator.abs, np.absolute)
_operator(operator.eq, np.equal)
_operator(operator.ne, np.not_equal)
_operator(operator.lt, np.less)
_operator(operator.le, np.less_equal)
_operator(operator.gt, np.greater)
_operator(operator.ge, np.greater_equal)


@defines(operator.imatmul)
def _multiply_in_place(array: Array, other: Any) -> Array:
    assign(array, array @ other)
    return array


@defines(operator.getitem)
def _get(array: Any, key: Any) -> Any:
    return array if is_number(array) and isinstance(key, tuple) and not key else indexing.get(as_array(array), key)


@defines(operator.setitem)
def _put(array: Any, key: Any, value: Any) -> None:
    require(isinstance(array, Array), TypeError, "a number does not support item assignment")
    indexing.put(array, key, value)
