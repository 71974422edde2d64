"""Python's builtins for numbers, types and text. Those for sequences have a module of their own."""

from __future__ import annotations

import dataclasses
import functools
import operator
import warnings
from typing import Any

import numpy as np
from mlir import ir

from enzyme_mlir.frontend.python.language import instances, objects
from enzyme_mlir.frontend.python.language.foreign import Bound, Foreign, as_key, outline_of, spelt
from enzyme_mlir.frontend.python.language.instances import special
from enzyme_mlir.frontend.python.language.iteration import Counted
from enzyme_mlir.frontend.python.language.statements import NoEffect
from enzyme_mlir.frontend.python.library.operators import as_python
from enzyme_mlir.frontend.python.values.arrays import Array
from enzyme_mlir.frontend.python.values.dispatch import DEFINITIONS, Value, defines
from enzyme_mlir.frontend.python.values.emitter import refusal
from enzyme_mlir.frontend.python.values.integers import CHECKED_LIMIT, Integer, as_index, ensure, product
from enzyme_mlir.frontend.python.values.scalars import (
    BOOL,
    COMPLEX,
    FLOAT,
    INT,
    cast,
    dtype_of,
    emit,
    is_weak,
    make_complex,
    require,
    select,
)
from enzyme_mlir.support.errors import position_of

_MOST_EXACT_DIGITS = 22
_NO_DEFAULT: Any = object()
_WARNED: dict[Any, Any] = {}

DEFINITIONS.update({kind: lambda *parts, kind=kind, **named: kind(*parts, **named) for kind in (slice, np.dtype)})


# Types and attributes.


@defines(type)
def _type(value: Any, /) -> type:
    if isinstance(value, Foreign):
        return value.python_type
    if isinstance(value, Counted) and value.kind == "range":
        return range
    if not isinstance(value, Value):
        return type(value)
    return (
        np.ndarray
        if isinstance(value, Array)
        else type(value.dtype.type().item())
        if value.is_weak
        else value.dtype.type
    )


@defines(isinstance)
def _isinstance(value: Any, kinds: Any, /) -> bool:
    return issubclass(_type(value), kinds)


@defines(callable)
def _callable(value: Any, /) -> bool:
    return isinstance(value, Bound) or any("__call__" in vars(kind) for kind in _type(value).__mro__)


@defines(hasattr)
def _hasattr(owner: Any, name: Any, /) -> bool:
    if isinstance(owner, Foreign) and owner.origin:
        return owner.has_attribute(as_key(name))
    return hasattr(_type(owner), name := as_key(name)) or (
        not isinstance(owner, Value | Foreign) and hasattr(owner, name)
    )


@defines(getattr)
def _getattr(owner: Any, name: Any, default: Any = _NO_DEFAULT, /) -> Any:
    return objects.get_attribute(owner, as_key(name)) if default is _NO_DEFAULT or _hasattr(owner, name) else default


@defines(setattr)
def _setattr(owner: Any, name: Any, value: Any, /) -> None:
    objects.set_attribute(owner, as_key(name), value)


defines(object.__setattr__)(instances.put_attribute)


@defines(dataclasses.replace)
def _replace(instance: Any, /, **changes: Any) -> Any:
    names = [field.name for field in dataclasses.fields(type(instance)) if field.init]
    return objects.call(type(instance), [], {name: getattr(instance, name) for name in names} | changes)


@defines(functools.partial)
def _partial(function: Any, /, *first: Any, **named: Any) -> Bound:
    return Bound(lambda *given, **keywords: objects.call(function, given, named | keywords), *first)


# Numbers.


@defines(method="item")
def _item(value: Any) -> Any:
    """The one number of an array."""
    if isinstance(value, Array):
        ensure(product(value.shape) == 1, ValueError, "only an array of one cell can be used as a number")
        value = value.at(*[0] * value.ndim)
    return as_python(value)


@defines(bool)
def _bool(value: Any = False, /) -> Any:
    if not isinstance(value, Value):
        return objects.truth(value)
    return value != 0 if isinstance(value, Integer) and value.is_weak else as_python(cast(_item(value), BOOL))


@defines(int)
def _int(value: Any = 0, /) -> Any:
    if not isinstance(value, Value):
        return method() if (method := special(value, "__int__")) else int(as_key(value))
    if (value := _item(value)).dtype == FLOAT:
        require(value == value, ValueError, "cannot convert float NaN to integer")
        require(abs(value) <= float(CHECKED_LIMIT), OverflowError, "this float is too large for an integer of 62 bits")
    return as_index(cast(value, INT))


@defines(float)
def _float(value: Any = 0.0, /) -> Any:
    if not isinstance(value, Value):
        return method() if (method := special(value, "__float__")) else float(as_key(value))
    return as_python(cast(_item(value), FLOAT))


@defines(complex)
def _complex(real: Any = 0, imag: Any = 0) -> Any:
    if not isinstance(real, Value) and not isinstance(imag, Value):
        return complex(real) if isinstance(real, str) else complex(real, imag)
    if "c" in (dtype_of(real).kind, dtype_of(imag).kind):
        return as_python(cast(real + imag * 1j, COMPLEX))
    return as_python(make_complex(real, imag, COMPLEX))


@defines(abs)
def _abs(x: Any, /) -> Any:
    return DEFINITIONS[operator.abs](x) if isinstance(x, Value) else objects.operate("abs", x)


@defines(divmod)
def _divmod(x: Any, y: Any, /) -> tuple[Any, Any]:
    return objects.operate("floordiv", x, y), objects.operate("mod", x, y)


@defines(pow)
def _pow(base: Any, exp: Any, mod: Any = None) -> Any:
    if mod is not None and any(isinstance(each, Value) for each in (base, exp, mod)):
        raise refusal("cannot compile pow with a modulus", "square and multiply in a loop")
    return objects.operate("pow", base, exp) if mod is None else pow(base, exp, mod)


@defines(round)
def _round(number: Any, ndigits: Any = None) -> Any:
    digits = None if ndigits is None else operator.index(ndigits)
    if not isinstance(number, Value):
        return round(number, digits)
    if digits is None:
        return _int(np.rint(number) if number.dtype.kind == "f" else number)
    if not is_weak(number):
        return np.round(number, digits)
    if number.dtype != FLOAT or not 0 <= digits <= _MOST_EXACT_DIGITS:
        return as_python(np.round(cast(number, dtype_of(number)), digits))
    # Python rounds the exact product, which may lie to one side of a tie.
    x, scale = cast(number, FLOAT), cast(10.0**digits, FLOAT)
    scaled = x * scale
    error = emit("math.fma", x, scale, -scaled)
    is_false_tie = (abs(scaled - np.rint(scaled)) == 0.5) & (error != 0)
    whole = select(is_false_tie, scaled + select(error > 0, 0.5, -0.5), np.rint(scaled))
    return as_python(select(abs(scaled) < 2.0**52, whole / scale, x))


# Text, and what has no effect on results.


@defines(str)
def _str(value: Any = "", /) -> Any:
    return spelt(outline_of(value), str, value)


@defines(repr)
def _repr(value: Any, /) -> Any:
    return spelt(outline_of(value), repr, value)


@defines(format)
def _format(value: Any, spec: Any = "", /) -> Any:
    return spelt(outline_of(value), format, value, spec)


@defines(print)
def _print(*values: Any, **options: Any) -> None:
    """A derivative may run a statement many times or never, so there is no right moment to print."""
    if where := position_of(ir.Location.current):
        message = "print does nothing in a compiled function; return the value, with has_aux for a derivative"
        warnings.warn_explicit(
            message, UserWarning, where.file, where.line, registry=_WARNED.setdefault(where.file, {})
        )


@defines(np.errstate)
def _errstate(**modes: Any) -> NoEffect:
    if not {*modes.values()} <= {"ignore", "warn", None}:
        raise refusal("cannot compile np.errstate that raises or calls", "test the result with np.isfinite")
    return NoEffect()
