"""What all ufuncs share: dtypes, broadcasting, `out`, `where`, and their methods. NumPy itself says in which dtype each
computes. `elementary` has the table.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from enzyme_mlir.frontend.python.library.helpers import as_value
from enzyme_mlir.frontend.python.library.reductions import accumulate, reduce
from enzyme_mlir.frontend.python.values import indexing
from enzyme_mlir.frontend.python.values.arrays import Array, as_array
from enzyme_mlir.frontend.python.values.assignment import assign, update
from enzyme_mlir.frontend.python.values.broadcasting import as_operand, broadcast_to, elementwise
from enzyme_mlir.frontend.python.values.dispatch import DEFINITIONS
from enzyme_mlir.frontend.python.values.emitter import refusal
from enzyme_mlir.frontend.python.values.orders import in_order_of
from enzyme_mlir.frontend.python.values.scalars import (
    BOOL,
    cast,
    dtype_of,
    emit,
    is_constant,
    is_weak,
    operand_type,
    require,
)

Rule = str | Callable[..., Any]

COMPARISONS: set[np.ufunc] = set()


def ufunc(function: np.ufunc, *twins: np.ufunc, **rules: Rule) -> None:
    """Each keyword lists kinds of dtype."""
    by_kind = {kind: rule for kinds, rule in rules.items() for kind in kinds}

    def definition(*arguments: Any, out: Any = None, where: Any = True, dtype: Any = None) -> Any:
        if len(arguments) - function.nin not in (0, 1):
            raise refusal(f"np.{function.__name__} takes {function.nin} operands, and perhaps an array for its result")
        (out,) = arguments[function.nin :] or (out if isinstance(out, tuple) else (out,))
        operands = [*map(as_operand, arguments[: function.nin])]
        if all(map(is_constant, operands)):
            result = function(*operands, dtype=dtype)
        else:
            *inputs, output = _dtypes(function, operands, dtype)
            result = in_order_of(_apply(function, by_kind.get(inputs[0].kind), operands, inputs, output), *operands)
        if out is None:
            return result if where is True else DEFINITIONS[np.where](where, result, dtype_of(result).type(0))
        require(isinstance(out, Array), TypeError, "return arrays must be of ArrayType")
        if not np.can_cast(dtype_of(result), out.dtype, "same_kind"):
            raise refusal(
                f"cannot put the {dtype_of(result)} result of np.{function.__name__} in an array of {out.dtype}"
            )
        assign(out, result, where=None if where is True else broadcast_to(as_array(where, BOOL), out.shape))
        return out

    DEFINITIONS.update(dict.fromkeys((function, *twins), definition))
    if function.nin == 2:
        for method in (_reduce, _accumulate, _outer, _at):
            DEFINITIONS[getattr(function, method.__name__[1:])] = functools.partial(method, function)


def _dtypes(function: np.ufunc, operands: list[Any], dtype: Any) -> tuple[np.dtype, ...]:
    """A Python int that is compared need not fit the dtype of the other side."""
    is_exact = all(map(is_weak, operands)) or (
        function in COMPARISONS and all(dtype_of(x).kind in "iu" for x in operands)
    )
    types = map(dtype_of if is_exact else operand_type, operands)
    signature = (*[None] * function.nin, None if dtype is None else np.dtype(dtype))
    return function.resolve_dtypes((*types, None), signature=signature)


def _apply(function: np.ufunc, rule: Rule | None, operands: list[Any], inputs: list[np.dtype], output: np.dtype) -> Any:
    if rule is None:
        raise refusal(f"cannot compile np.{function.__name__} on {inputs[0]}", "apply it to .real, .imag or abs(...)")
    compute = functools.partial(emit, rule, dtype=output) if isinstance(rule, str) else rule
    operands = [
        each if isinstance(each, Array) else cast(each, dtype) for each, dtype in zip(operands, inputs, strict=True)
    ]
    return elementwise(lambda *cells: cast(compute(*map(cast, cells, inputs)), output), output, *operands)


def _reduce(
    function: np.ufunc, array: Any, axis: Any = 0, dtype: Any = None, *, keepdims: bool = False, **options: Any
) -> Any:
    return reduce(function, array, axis, dtype, keepdims=keepdims, **options)


def _accumulate(function: np.ufunc, array: Any, axis: Any = 0, dtype: Any = None) -> Array:
    return accumulate(function, array, axis, dtype)


def _outer(function: np.ufunc, A: Any, B: Any, **options: Any) -> Any:
    return function(as_array(A)[..., *[None] * (other := as_array(B)).ndim], other, **options)


def _at(function: np.ufunc, a: Array, indices: Any, b: Any) -> None:
    update(indexing.cells(a, indices), function, as_value(b))
