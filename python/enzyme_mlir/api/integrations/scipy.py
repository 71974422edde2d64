"""`scipy.optimize.minimize`, with compiled derivatives."""

from __future__ import annotations

from typing import Any

import numpy as np

from enzyme_mlir.api.arguments import Arguments, is_float
from enzyme_mlir.api.entries.values import leaves
from enzyme_mlir.api.integrations import require
from enzyme_mlir.api.program import Options, Program
from enzyme_mlir.support.errors import ArgumentError

_WITHOUT_GRADIENT = ("nelder-mead", "powell", "cobyla", "cobyqa")
_WITH_PRODUCTS = ("newton-cg", "trust-ncg", "trust-krylov", "trust-constr")
_WITH_HESSIAN = ("dogleg", "trust-exact")


def minimize(program: Program, name: str, *arguments: Any, wrt: int = 0, **options: Any) -> Any:
    """Minimise over argument `wrt`, starting from its value in `arguments`. Returns SciPy's result.

    SciPy is given `jac`, and `hessp` or `hess` if its `method` uses one. The options of `grad` go to us, and the others
    to SciPy, which sees the argument flattened. The result's `x` has the argument's shape.
    """
    optimize = require("scipy.optimize")
    if not isinstance(wrt, int) or options.keys() & {"x0", "args", "jac"}:
        raise ArgumentError(None, "minimize takes the function's arguments in order, and the position of one as wrt")
    ours: Any = {key: options.pop(key) for key in Options.__annotations__ if key in options}
    value_and_grad = program.value_and_grad(name, wrt, **ours)
    ready = Arguments(value_and_grad._interface, arguments).ready
    start = np.asarray(ready[wrt])
    if np.iscomplexobj(start):
        raise ArgumentError(value_and_grad._interface.position, "SciPy minimises over real numbers only")

    def shaped(vector: np.ndarray) -> np.ndarray:
        return np.asarray(vector, start.dtype).reshape(start.shape)

    def at(vector: np.ndarray) -> list[Any]:
        return [*ready[:wrt], shaped(vector), *ready[wrt + 1 :]]

    def flat(array: Any) -> np.ndarray:
        return np.asarray(array, float).ravel()

    def objective(vector: np.ndarray) -> tuple[float, np.ndarray]:
        outputs, gradient = value_and_grad(*at(vector))
        (value,) = (each for each in map(np.asarray, leaves(outputs)) if is_float(each.dtype))
        return float(value.item()), flat(gradient)

    method = str(options.get("method")).lower()
    if method in _WITH_PRODUCTS and not options.keys() & {"hess", "hessp"}:
        hvp = program.hvp(name, wrt, **ours)
        options["hessp"] = lambda vector, direction: flat(hvp(*at(vector), shaped(direction)))
    if method in _WITH_HESSIAN and "hess" not in options:
        hessian = program.hessian(name, wrt, **ours)
        options["hess"] = lambda vector: flat(hessian(*at(vector))).reshape(start.size, start.size)
    if method in _WITHOUT_GRADIENT:
        result = optimize.minimize(lambda vector: objective(vector)[0], flat(start), **options)
    else:
        result = optimize.minimize(objective, flat(start), jac=True, **options)
    result.x = shaped(result.x)
    return result
