"""SciPy's `minimize`, `least_squares` and `solve_ivp`, with compiled derivatives."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from enzyme_mlir.api.arguments import Arguments, is_float
from enzyme_mlir.api.compiled import Compiled
from enzyme_mlir.api.entries.transformations import Evaluate
from enzyme_mlir.api.entries.values import leaves
from enzyme_mlir.api.integrations import require
from enzyme_mlir.api.program import Options, Program
from enzyme_mlir.support.errors import ArgumentError

_WITHOUT_GRADIENT = ("nelder-mead", "powell", "cobyla", "cobyqa")
_WITH_PRODUCTS = ("newton-cg", "trust-ncg", "trust-krylov", "trust-constr")
_WITH_HESSIAN = ("dogleg", "trust-exact")
_WITH_SPARSE_JACOBIAN = ("Radau", "BDF")


class _Unknowns:
    """The argument that SciPy varies, and sees as a flat array of doubles. The other arguments stay as they are."""

    def __init__(self, function: Compiled, arguments: Sequence[Any], wrt: int) -> None:
        self._ready, self._wrt = Arguments(function._interface, arguments).ready, wrt
        self._like = np.asarray(self._ready[wrt])
        if np.iscomplexobj(self._like):
            raise ArgumentError(function._interface.position, "SciPy minimises over real numbers only")
        self.start = _flat(self._like)

    def shaped(self, vector: np.ndarray) -> np.ndarray:
        return np.asarray(vector, self._like.dtype).reshape(self._like.shape)

    def at(self, vector: np.ndarray) -> list[Any]:
        return [*self._ready[: self._wrt], self.shaped(vector), *self._ready[self._wrt + 1 :]]


def _flat(array: Any) -> np.ndarray:
    return np.asarray(array, float).ravel()


def _floats(outputs: Any) -> np.ndarray:
    return np.concatenate([_flat(each) for each in map(np.asarray, leaves(outputs)) if is_float(each.dtype)])


def _stacked(blocks: Any, columns: int, sparse: bool) -> Any:
    """One matrix of doubles from the Jacobians of all outputs."""
    if not sparse:
        return _floats(blocks).reshape(-1, columns)
    matrix = require("scipy.sparse").vstack(blocks, "csr") if isinstance(blocks, tuple) else blocks
    return matrix.astype(float, copy=False)


def _take_ours(solver: str, wrt: Any, options: dict[str, Any]) -> Any:
    """Remove the options that are not for SciPy, and return them."""
    if not isinstance(wrt, int) or options.keys() & {"x0", "y0", "args", "jac"}:
        raise ArgumentError(None, f"{solver} takes the function's arguments in order, and the position of one as wrt")
    return {key: options.pop(key) for key in Options.__annotations__ if key in options}


def _outputs(program: Program, name: str, wrt: int, ours: Options) -> Compiled:
    """The function, in a form that returns its outputs and leaves its arguments alone."""
    program._wrt(name, wrt)
    return program._compile(program._recipe(name, Evaluate(), ours))


def minimize(program: Program, name: str, *arguments: Any, wrt: int = 0, sparse: bool = False, **options: Any) -> Any:
    """Minimise over argument `wrt`, starting from its value in `arguments`. Returns SciPy's result.

    SciPy is given `jac`, and `hessp` or `hess` if its `method` uses one. With `sparse`, that is a sparse `hess`. The
    options of `grad` go to us, and the others to SciPy, which sees the argument flattened. The result's `x` has the
    argument's shape.
    """
    optimize, ours = require("scipy.optimize"), _take_ours("minimize", wrt, options)
    value_and_grad = program.value_and_grad(name, wrt, **ours)
    unknowns, method = _Unknowns(value_and_grad, arguments, wrt), str(options.get("method")).lower()

    def objective(vector: np.ndarray) -> tuple[float, np.ndarray]:
        outputs, gradient = value_and_grad(*unknowns.at(vector))
        return float(_floats(outputs).item()), _flat(gradient)

    if sparse and method not in _WITH_PRODUCTS:
        hint = "choose trust-constr, Newton-CG, trust-ncg or trust-krylov"
        raise ArgumentError(None, f"the method {options.get('method')!r} takes no sparse Hessian", hint=hint)
    if (sparse or method in _WITH_HESSIAN) and "hess" not in options:
        hessian = program.hessian(name, wrt, sparse=sparse, **ours)
        options["hess"] = lambda vector: _stacked(hessian(*unknowns.at(vector)), vector.size, sparse)
    if method in _WITH_PRODUCTS and not options.keys() & {"hess", "hessp"}:
        hvp = program.hvp(name, wrt, **ours)
        options["hessp"] = lambda vector, direction: _flat(hvp(*unknowns.at(vector), unknowns.shaped(direction)))
    if method in _WITHOUT_GRADIENT:
        result = optimize.minimize(lambda vector: objective(vector)[0], unknowns.start, **options)
    else:
        result = optimize.minimize(objective, unknowns.start, jac=True, **options)
    result.x = unknowns.shaped(result.x)
    return result


def least_squares(
    program: Program, name: str, *arguments: Any, wrt: int = 0, sparse: bool | None = None, **options: Any
) -> Any:
    """Minimise the sum of the squares of the outputs, as `minimize` does. Returns SciPy's result.

    The Jacobian is sparse by default, unless the `method` or the `tr_solver` needs a dense one.
    """
    optimize, ours = require("scipy.optimize"), _take_ours("least_squares", wrt, options)
    is_sparse = (options.get("method") != "lm" and options.get("tr_solver") != "exact") if sparse is None else sparse
    residual, jacobian = _outputs(program, name, wrt, ours), program.jacobian(name, wrt, sparse=is_sparse, **ours)
    unknowns = _Unknowns(residual, arguments, wrt)
    result = optimize.least_squares(
        lambda vector: _floats(residual(*unknowns.at(vector))),
        unknowns.start,
        lambda vector: _stacked(jacobian(*unknowns.at(vector)), vector.size, is_sparse),
        **options,
    )
    result.x = unknowns.shaped(result.x)
    return result


def solve_ivp(program: Program, name: str, t_span: Sequence[float], *arguments: Any, **options: Any) -> Any:
    """Integrate `y' = f(t, y, ...)`. `arguments` are those after `t`, and so start with the first `y`.

    The output of `f` is the rate. `Radau` and `BDF` are given a sparse Jacobian, and `LSODA` a dense one.
    """
    integrate, ours = require("scipy.integrate"), _take_ours("solve_ivp", 1, options)
    rate, method = _outputs(program, name, 1, ours), options.get("method")
    unknowns, method = _Unknowns(rate, (t_span[0], *arguments), 1), getattr(method, "__name__", method)
    if (is_sparse := method in _WITH_SPARSE_JACOBIAN) or method == "LSODA":
        jacobian = program.jacobian(name, 1, sparse=is_sparse, **ours)
        options["jac"] = lambda t, y: _stacked(jacobian(t, *unknowns.at(y)[1:]), y.size, is_sparse)
    return integrate.solve_ivp(lambda t, y: _floats(rate(t, *unknowns.at(y)[1:])), t_span, unknowns.start, **options)
