"""The module `math`. It computes in Python's floats, and raises outside a function's domain."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from enzyme_mlir.frontend.python.values.dispatch import DEFINITIONS, Value
from enzyme_mlir.frontend.python.values.scalars import FLOAT, cast, require


def _function(function: Any, compute: Callable[..., Any], is_outside: Callable[..., Any] | None = None) -> None:
    def definition(*arguments: Any) -> Any:
        if not any(isinstance(each, Value) for each in arguments):
            return function(*arguments)
        numbers = [cast(DEFINITIONS[float](each), FLOAT) for each in arguments]
        if is_outside:
            require(~is_outside(*numbers), ValueError, "math domain error")
        return compute(*numbers).item()

    DEFINITIONS[function] = definition


_function(math.sqrt, np.sqrt, lambda x: x < 0)
_function(math.exp, np.exp)
_function(math.log, lambda x, *base: np.log(x) / np.log(*base) if base else np.log(x), lambda x, *_: x <= 0)
_function(math.sin, np.sin)
_function(math.cos, np.cos)
_function(math.tanh, np.tanh)
