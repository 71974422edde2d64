"""Numbers: their types as NumPy sees them, and conversions.

Wherever a number is taken, it may be a `Scalar`, or a constant of Python's or NumPy's.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from mlir import ir

from enzyme_mlir.frontend.python.values.dispatch import Value
from enzyme_mlir.frontend.python.values.emitter import emitter, refusal
from enzyme_mlir.frontend.python.values.linear import Linear
from enzyme_mlir.ir import build
from enzyme_mlir.ir.traversal import constant_of

BOOL, INT, FLOAT, COMPLEX = map(np.dtype, (bool, np.int64, np.float64, np.complex128))

_PYTHON_TYPES = {"b": bool, "i": int, "f": float, "c": complex}
_FLOAT_TYPES = {2: ir.F16Type, 4: ir.F32Type, 8: ir.F64Type}
_ORDERED_AT_LEAST, _ORDERED_BELOW, _UNEQUAL = 3, 4, 13  # Predicates of `arith.cmpf`.


class Scalar(Value):
    """One number. If it is a truth value, `implies` has the facts that follow from false and from true."""

    implies: tuple[Sequence[Linear], Sequence[Linear]] = ((), ())

    def __init__(self, value: ir.Value, dtype: np.dtype, *, is_weak: bool = False) -> None:
        self._value, self.dtype, self.is_weak = value, dtype, is_weak

    @property
    def value(self) -> ir.Value:
        return self._value

    def with_weakness(self, is_weak: bool) -> Scalar:
        """The same number, as Python's or as NumPy's."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), is_weak=is_weak)
        return twin


def is_constant(value: Any) -> bool:
    """Whether it is a number that is known now."""
    return isinstance(value, int | float | complex | np.number | np.bool_)


def is_number(value: Any) -> bool:
    return isinstance(value, Scalar) or is_constant(value)


def is_weak(value: Any) -> bool:
    """Whether it is one of Python's own numbers."""
    return value.is_weak if isinstance(value, Value) else is_constant(value) and not isinstance(value, np.generic)


def dtype_of(value: Any) -> np.dtype:
    if isinstance(value, Value | np.generic):
        return value.dtype
    return next(np.dtype(kind) for kind in _PYTHON_TYPES.values() if isinstance(value, kind))


def operand_type(value: Any) -> Any:
    """What `ufunc.resolve_dtypes` takes for it."""
    dtype = dtype_of(value)
    return _PYTHON_TYPES[dtype.kind] if is_weak(value) and dtype != BOOL else dtype


def result_type(*values: Any) -> np.dtype:
    """The dtype in which NumPy would combine them."""
    return np.result_type(*(kind() if isinstance(kind, type) else kind for kind in map(operand_type, values)))


def real_part_of(dtype: np.dtype) -> np.dtype:
    return np.finfo(dtype).dtype if dtype.kind == "c" else dtype


def type_of(dtype: np.dtype) -> ir.Type:
    if dtype.kind in "biu":
        return ir.IntegerType.get_signless(1 if dtype == BOOL else 8 * dtype.itemsize)
    if dtype.kind not in "fc" or real_part_of(dtype).itemsize not in _FLOAT_TYPES:
        raise refusal(f"cannot compile the dtype {dtype}", "use booleans, integers, or floats of at most 64 bits")
    real = _FLOAT_TYPES[real_part_of(dtype).itemsize].get()
    return ir.ComplexType.get(real) if dtype.kind == "c" else real


def emit(name: str, *operands: Scalar, dtype: np.dtype | None = None, **attributes: ir.Attribute) -> Scalar:
    """One op. By default its result has the dtype of its last operand."""
    dtype = operands[-1].dtype if dtype is None else dtype
    return Scalar(build.value(name, [each.value for each in operands], type_of(dtype), **attributes), dtype)


def compare_floats(predicate: int, left: Scalar, right: Any) -> Scalar:
    attribute = ir.IntegerAttr.get(type_of(INT), predicate)
    return emit("arith.cmpf", left, cast(right, left.dtype), dtype=BOOL, predicate=attribute)


def constant(number: Any, dtype: np.dtype) -> Scalar:
    if isinstance(number, np.generic):
        with np.errstate(all="ignore"):
            cell = (number.real if dtype.kind not in "bc" else number).astype(dtype)
    else:
        try:
            with np.errstate(all="ignore"):
                cell = dtype.type(number)
        except (OverflowError, TypeError, ValueError) as error:
            emitter().fail(type(error), str(error))
    value = emitter().once(emitter().prologue, (dtype, cell.tobytes()), lambda: _constant(cell))
    return Scalar(value, dtype)


def _constant(cell: Any) -> ir.Value:
    type_ = type_of(cell.dtype)
    if cell.dtype.kind == "c":
        return build.value("complex.create", [_constant(cell.real), _constant(cell.imag)], type_)
    return build.constant(type_, (cell.view(f"i{cell.itemsize}") if cell.dtype.kind == "u" else cell).item())


def known_value(number: Any) -> Any:
    """The value of a real number that is a constant, even if it has become a `Scalar`; else None."""
    if is_constant(number):
        return number
    return constant_of(number.value) if type(number) is Scalar and number.dtype.kind in "if" else None


def cast(number: Any, dtype: np.dtype) -> Scalar:
    """As `astype`, except that one of Python's ints must fit."""
    if not isinstance(number, Scalar):
        return constant(number, dtype)
    if number.dtype == dtype:
        return number.with_weakness(False) if number.is_weak else number
    source, target = number.dtype.kind, dtype.kind
    if source == "c":
        parts = [emit(f"complex.{part}", number, dtype=real_part_of(number.dtype)) for part in ("re", "im")]
        if target == "b":
            return emit("arith.ori", *(cast(part, BOOL) for part in parts))
        return make_complex(parts[0], parts[1], dtype) if target == "c" else cast(parts[0], dtype)
    if target == "c":
        return make_complex(number, 0, dtype)
    if target == "b":
        return (
            compare_floats(_UNEQUAL, number, 0) if source == "f" else Scalar(build.compare("ne", number.value, 0), BOOL)
        )
    if target == "f":
        wider = "extf" if dtype.itemsize > number.dtype.itemsize else "truncf"
        return emit("arith." + {"f": wider, "i": "sitofp"}.get(source, "uitofp"), number, dtype=dtype)
    return _truncated(number, dtype) if source == "f" else _resized(number, dtype)


def make_complex(real: Any, imaginary: Any, dtype: np.dtype) -> Scalar:
    return emit("complex.create", *(cast(part, real_part_of(dtype)) for part in (real, imaginary)), dtype=dtype)


def _truncated(number: Scalar, dtype: np.dtype) -> Scalar:
    """Out of range, MLIR's result is poison. Ours is the processor's, as NumPy's is."""
    wide = np.dtype(dtype.name if dtype.itemsize == 8 else "int64" if dtype == np.uint32 else "int32")
    number, bounds = cast(number, FLOAT), np.iinfo(wide)
    above = compare_floats(_ORDERED_AT_LEAST, number, float(bounds.min))
    fits = emit("arith.andi", above, compare_floats(_ORDERED_BELOW, number, float(bounds.max + 1)))
    whole = emit("arith.fptoui" if wide.kind == "u" else "arith.fptosi", number, dtype=wide)
    return cast(select(fits, whole, constant(bounds.min, wide)), dtype)


def _resized(number: Scalar, dtype: np.dtype) -> Scalar:
    if number.is_weak and number.dtype == INT:
        bounds = np.iinfo(dtype)
        fits = (number >= int(bounds.min)) & (number <= min(int(bounds.max), 2**63 - 1))
        require(fits, OverflowError, f"Python integer out of bounds for {dtype}")
    if number.dtype != BOOL and number.dtype.itemsize == dtype.itemsize:
        return Scalar(number.value, dtype)
    extension = "extsi" if number.dtype.kind == "i" else "extui"
    return emit(f"arith.{'trunci' if dtype.itemsize < number.dtype.itemsize else extension}", number, dtype=dtype)


def select(condition: Any, if_true: Any, if_false: Any) -> Any:
    """Both have been computed. The result has their common dtype."""
    dtype = result_type(if_true, if_false)
    if is_constant(condition):
        return cast(if_true if condition else if_false, dtype)
    return emit("arith.select", cast(condition, BOOL), cast(if_true, dtype), cast(if_false, dtype))


def require(condition: Any, error: type[BaseException], message: str) -> None:
    """Raise `error` at run time unless the condition is true."""
    if isinstance(condition, Scalar):
        emitter().require(cast(condition, BOOL).value, error, message)
        emitter().know(*condition.implies[True])
    elif not condition:
        emitter().fail(error, message)


def call_libm(name: str, *operands: Scalar) -> Scalar:
    """A function of `<math.h>` that has no op."""
    dtype = operands[-1].dtype
    if dtype == np.float16:
        return cast(call_libm(name, *(cast(each, np.dtype(np.float32)) for each in operands)), dtype)
    symbol = name + "f" * (dtype == np.float32)
    return Scalar(emitter().symbols.call(symbol, [each.value for each in operands], [type_of(dtype)])[0], dtype)
