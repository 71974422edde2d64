"""SciPy's `minimize`, `least_squares` and `solve_ivp`, with compiled derivatives.

Each takes a program and the name of a function, or else a Python function.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from enzyme_mlir.api.arguments import Arguments, is_float
from enzyme_mlir.api.compiled import Compiled
from enzyme_mlir.api.entries.transformations import Evaluate, as_tuple
from enzyme_mlir.api.entries.values import leaves
from enzyme_mlir.api.integrations import require
from enzyme_mlir.api.program import Options, Program
from enzyme_mlir.support.errors import ArgumentError

_WITHOUT_GRADIENT = ("nelder-mead", "powell", "cobyla", "cobyqa")
_WITH_PRODUCTS = ("newton-cg", "trust-ncg", "trust-krylov", "trust-constr")
_WITH_HESSIAN = ("dogleg", "trust-exact")
_WITH_SPARSE_JACOBIAN = ("Radau", "BDF")


class _Problem:
    """A function of the argument that SciPy varies, and sees as a flat array of doubles. The others stay as they are.

    It works on the flat function, where the unknowns are the floats of that argument.
    """

    def __init__(self, program: Program, name: str, arguments: Sequence[Any], wrt: int, ours: Options) -> None:
        self._program, self._name, self._layout, self._argument = program._flat, name, program._layout(name), wrt
        self._layout.refuse_updates("SciPy", program._source.outline(name).position)
        recipe, view = program._derivative(name, lambda _: Evaluate(), wrt, False, ours)
        self._recipe, self._wrt = recipe, as_tuple(view.flat_wrt(program._source.outline(name)))
        self._options: Options = ours if recipe.out is None else {**ours, "out": recipe.out}
        self._given = arguments if view.is_plain else program._parameters(name).flatten(arguments)

    def begin(self, function: Compiled) -> np.ndarray:
        """Check the arguments for a compiled function that takes them. Returns the unknowns' first values."""
        self._ready = Arguments(function._interface, self._given).ready
        self._like = [np.asarray(self._ready[position]) for position in self._wrt]
        if any(map(np.iscomplexobj, self._like)):
            raise ArgumentError(function._interface.position, "SciPy minimises over real numbers only")
        return _floats(tuple(self._like))

    def evaluation(self) -> Compiled:
        """The function, in a form that returns its outputs and leaves its arguments alone."""
        return self._program._compile(self._recipe)

    def derivative(self, method: str, **options: Any) -> Any:
        return getattr(self._program, method)(self._name, self._wrt, **self._options, **options)

    def shaped(self, vector: np.ndarray) -> list[np.ndarray]:
        parts = np.split(vector, np.cumsum([like.size for like in self._like[:-1]], dtype=int))
        return [np.asarray(part, like.dtype).reshape(like.shape) for part, like in zip(parts, self._like, strict=True)]

    def at(self, vector: np.ndarray) -> list[Any]:
        arguments = list(self._ready)
        for position, unknown in zip(self._wrt, self.shaped(vector), strict=True):
            arguments[position] = unknown
        return arguments

    def solution(self, vector: np.ndarray) -> Any:
        """The argument, as the user would pass it."""
        structure = list(self._layout.arguments.values())[self._argument]
        return structure.rebuild(self.at(vector)[self._layout.spans[self._argument].start :])

    def matrix(self, blocks: Any, sparse: bool) -> Any:
        """One matrix of doubles, from a block for each output and each array of unknowns."""
        found, width = leaves(blocks), len(self._like)
        rows = [found[start : start + width] for start in range(0, len(found), width)]
        if sparse:
            return (require("scipy.sparse").bmat(rows, "csr") if found[1:] else found[0]).astype(float, copy=False)
        columns = [(number, like.size) for number, like in enumerate(self._like) if like.size]
        return np.block([[_flat(row[number]).reshape(-1, size) for number, size in columns] for row in rows])


def _flat(array: Any) -> np.ndarray:
    return np.asarray(array, float).ravel()


def _floats(outputs: Any) -> np.ndarray:
    return np.concatenate([_flat(each) for each in map(np.asarray, leaves(outputs)) if is_float(each.dtype)])


def _take_ours(solver: str, wrt: Any, options: dict[str, Any]) -> Any:
    """Remove the options that are not for SciPy, and return them."""
    if not isinstance(wrt, int) or options.keys() & {"x0", "y0", "args", "jac"}:
        raise ArgumentError(None, f"{solver} takes the function's arguments in order, and the position of one as wrt")
    return {key: options.pop(key) for key in Options.__annotations__ if key in options}


def _or_python(solver: Callable[..., Any]) -> Callable[..., Any]:
    """Let a Python function stand in the place of a program and a name."""

    @functools.wraps(solver)
    def either(subject: Program | Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
        if isinstance(subject, Program):
            return solver(subject, *arguments, **options)
        from enzyme_mlir.api.functions.programs import solve

        if solver.__name__ != "solve_ivp":
            return solve(solver.__name__, solver, subject, arguments, options)
        if len(arguments) < 2 or "wrt" in options:
            raise ArgumentError(
                None, "solve_ivp takes the function, the span of time, the first y, and its other arguments"
            )
        span, *rest = arguments

        def integrate(program: Program, name: str, t: float, *others: Any, wrt: int, **keywords: Any) -> Any:
            return solver(program, name, (t, span[1]), *others, **keywords)

        return solve("solve_ivp", integrate, subject, [float(span[0]), *rest], {**options, "wrt": 1})

    return either


@_or_python
def minimize(program: Program, name: str, *arguments: Any, wrt: int = 0, sparse: bool = False, **options: Any) -> Any:
    """Minimise over argument `wrt`, starting from its value in `arguments`. Returns SciPy's result.

    SciPy is given `jac`, and `hessp` or `hess` if its `method` uses one. With `sparse`, that is a sparse `hess`. The
    options of `grad` go to us, and the others to SciPy, which sees the argument flattened. The result's `x` has the
    argument's shape and structure.
    """
    optimize, ours = require("scipy.optimize"), _take_ours("minimize", wrt, options)
    problem, method = _Problem(program, name, arguments, wrt, ours), str(options.get("method")).lower()
    value_and_grad = problem.derivative("value_and_grad")
    start = problem.begin(value_and_grad)

    def objective(vector: np.ndarray) -> tuple[float, np.ndarray]:
        outputs, gradient = value_and_grad(*problem.at(vector))
        return float(_floats(outputs).item()), _floats(gradient)

    if sparse and method not in _WITH_PRODUCTS:
        hint = "choose trust-constr, Newton-CG, trust-ncg or trust-krylov"
        raise ArgumentError(None, f"the method {options.get('method')!r} takes no sparse Hessian", hint=hint)
    if (sparse or method in _WITH_HESSIAN) and "hess" not in options:
        hessian = problem.derivative("hessian", sparse=sparse)
        options["hess"] = lambda vector: problem.matrix(hessian(*problem.at(vector)), sparse)
    if method in _WITH_PRODUCTS and not options.keys() & {"hess", "hessp"}:
        hvp = problem.derivative("hvp")
        options["hessp"] = lambda vector, direction: _floats(hvp(*problem.at(vector), *problem.shaped(direction)))
    if method in _WITHOUT_GRADIENT:
        result = optimize.minimize(lambda vector: objective(vector)[0], start, **options)
    else:
        result = optimize.minimize(objective, start, jac=True, **options)
    result.x = problem.solution(result.x)
    return result


@_or_python
def least_squares(
    program: Program, name: str, *arguments: Any, wrt: int = 0, sparse: bool | None = None, **options: Any
) -> Any:
    """Minimise the sum of the squares of the outputs, as `minimize` does. Returns SciPy's result.

    The Jacobian is sparse by default, unless the `method` or the `tr_solver` needs a dense one.
    """
    optimize, ours = require("scipy.optimize"), _take_ours("least_squares", wrt, options)
    is_sparse = (options.get("method") != "lm" and options.get("tr_solver") != "exact") if sparse is None else sparse
    problem = _Problem(program, name, arguments, wrt, ours)
    residual, jacobian = problem.evaluation(), problem.derivative("jacobian", sparse=is_sparse)
    start = problem.begin(residual)
    result = optimize.least_squares(
        lambda vector: _floats(residual(*problem.at(vector))),
        start,
        lambda vector: problem.matrix(jacobian(*problem.at(vector)), is_sparse),
        **options,
    )
    result.x = problem.solution(result.x)
    return result


@_or_python
def solve_ivp(program: Program, name: str, t_span: Sequence[float], *arguments: Any, **options: Any) -> Any:
    """Integrate `y' = f(t, y, ...)`. `arguments` are those after `t`, and so start with the first `y`.

    The output of `f` is the rate. `Radau` and `BDF` are given a sparse Jacobian, and `LSODA` a dense one.
    """
    integrate, ours = require("scipy.integrate"), _take_ours("solve_ivp", 1, options)
    problem, method = _Problem(program, name, (t_span[0], *arguments), 1, ours), options.get("method")
    rate, method = problem.evaluation(), getattr(method, "__name__", method)
    start = problem.begin(rate)
    layout = program._layout(name)
    state = list(layout.arguments.values())[1]
    if state.count > 1 and layout.result.count and layout.result.paths("") != state.paths(""):
        raise ArgumentError(rate._interface.position, f"the rate that '{name}' gives must have the structure of y")
    if (is_sparse := method in _WITH_SPARSE_JACOBIAN) or method == "LSODA":
        jacobian = problem.derivative("jacobian", sparse=is_sparse)
        options["jac"] = lambda t, y: problem.matrix(jacobian(t, *problem.at(y)[1:]), is_sparse)
    return integrate.solve_ivp(lambda t, y: _floats(rate(t, *problem.at(y)[1:])), t_span, start, **options)
