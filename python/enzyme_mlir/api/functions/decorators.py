"""The transformations of a Python function. Each is a call, `grad(f, wrt=1)`, or a decorator, `@grad(wrt=1)`.

Nothing is compiled until the first call. The options are those of `load`, and of the method of `Program` that has the
same name. `wrt` and `out` may name parameters.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from enzyme_mlir.api.functions.function import Function
from enzyme_mlir.frontend.python.transformed import transforms

_Callable = Callable[..., Any] | None
_Selection = int | str | Sequence[int | str] | None


def _transformed(transformation: str, function: _Callable, wrt: _Selection, options: dict[str, Any]) -> Any:
    if wrt is not None:
        options["wrt"] = wrt
    if function is None:
        return functools.partial(Function, transformation=transformation, options=options)
    return Function(function, transformation, options)


@transforms
def jit(function: _Callable = None, /, **options: Any) -> Any:
    """The same function, compiled. Only this one changes the caller's arrays."""
    return _transformed("jit", function, None, options)


@transforms
def grad(function: _Callable = None, /, wrt: _Selection = None, **options: Any) -> Any:
    """`f(*args)` gives the gradient of a function that returns one real number, by default for its first argument.

    With `has_aux`, the function returns `(output, aux)`, and `f` gives `(gradient, aux)`.
    """
    return _transformed("grad", function, wrt, options)


@transforms
def value_and_grad(function: _Callable = None, /, wrt: _Selection = None, **options: Any) -> Any:
    """`f(*args)` gives `(value, gradient)`; with `has_aux`, `((value, aux), gradient)`."""
    return _transformed("value_and_grad", function, wrt, options)


@transforms
def jvp(function: _Callable = None, /, wrt: _Selection = None, **options: Any) -> Any:
    """`f(*args, *tangents)`, with a tangent for each of `wrt`, gives `(outputs, their tangents)`, then any aux."""
    return _transformed("jvp", function, wrt, options)


@transforms
def vjp(function: _Callable = None, /, wrt: _Selection = None, **options: Any) -> Any:
    """`f(*args)` gives `(outputs, pullback)`, then any aux. `pullback(*adjoints)` gives the adjoints of `wrt`."""
    return _transformed("vjp", function, wrt, options)


@transforms
def jacobian(function: _Callable = None, /, wrt: _Selection = None, **options: Any) -> Any:
    """`f(*args)` gives an array with the axes of the output and then those of the input; or a `sparse` matrix."""
    return _transformed("jacobian", function, wrt, options)


@transforms
def hessian(function: _Callable = None, /, wrt: _Selection = None, **options: Any) -> Any:
    """`f(*args)` gives the Jacobian of the gradient."""
    return _transformed("hessian", function, wrt, options)


@transforms
def hvp(function: _Callable = None, /, wrt: _Selection = None, **options: Any) -> Any:
    """`f(*args, v)`, with a vector for each of `wrt`, gives the Hessian times `v`."""
    return _transformed("hvp", function, wrt, options)


@transforms
def batch(function: _Callable = None, /, wrt: _Selection = None, **options: Any) -> Any:
    """`f(*args)` maps the function over a new leading axis of `wrt`. By default every argument has that axis."""
    return _transformed("batch", function, wrt, options)
