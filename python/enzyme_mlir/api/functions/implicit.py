"""A Python solver with its residual, and a fixed-point loop. Each only puts a mark, which `rules/implicit/` reads."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, Unpack

import numpy as np
from mlir import ir

from enzyme_mlir.api.functions.calls import name_of
from enzyme_mlir.api.functions.crossings import (
    Arguments,
    at_this_call,
    fitted,
    is_float,
    leaves_returned,
    private,
    rows_of,
)
from enzyme_mlir.api.functions.custom_rules import Annotated, require_no_writes
from enzyme_mlir.api.functions.nested import Options
from enzyme_mlir.api.program import SolverOptions
from enzyme_mlir.api.structures.layout import joined
from enzyme_mlir.frontend.python.outlining import Kind, Outline, captured_by_any, require_apart
from enzyme_mlir.frontend.python.transformed import transforms
from enzyme_mlir.frontend.python.values.arrays import Array, describe
from enzyme_mlir.frontend.python.values.assignment import assign
from enzyme_mlir.frontend.python.values.dispatch import Value, defines
from enzyme_mlir.frontend.python.values.emitter import Unreachable, emitter, refusal
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.symbols import name_of as symbol_of
from enzyme_mlir.rules.implicit.settings import Settings, dictionary
from enzyme_mlir.support.errors import ArgumentError, InputError
from enzyme_mlir.support.trees import NONE

_Function = Callable[..., Any] | None


@transforms
def implicit(
    solver: _Function = None,
    /,
    residual: _Function = None,
    *,
    unknown: int | str | None = None,
    **options: Unpack[SolverOptions],
) -> Any:
    """The same solver, whose derivatives come from the equation `residual(x, *args) = 0`, where `x = solver(*args)`.

    If the solver writes its solution to an argument instead, name that as `unknown`. Both then take the same arguments.
    """
    if not callable(residual):
        raise ArgumentError(None, "implicit needs a residual", hint="write implicit(solver, residual)")
    if solver is None:
        return functools.partial(implicit, residual=residual, unknown=unknown, **options)
    if not isinstance(unknown, int | str | None) or (isinstance(unknown, int) and unknown < 0):
        raise ArgumentError(None, f"unknown takes the name of a parameter, or its position from 0, not {unknown!r}")
    chosen = {} if unknown is None else {"unknown": unknown}
    return _WithResidual(solver, "implicit", {"residual": residual, **chosen, **_checked(options)})


def _checked(options: Options) -> dict[str, Any]:
    for name, value in options.items():
        if isinstance(value, Value):
            raise refusal(f"the option '{name}' must be known when the function is compiled", "use a constant")
    plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in options.items()}
    try:
        Settings.checked(plain := {name: value for name, value in plain.items() if value is not None}, None)
    except InputError as error:
        raise ArgumentError(None, error.message, hint=error.hint) from None
    return plain


class _WithResidual(Annotated):
    @staticmethod
    def expand(_: str, function: Any, options: Options, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        return _Solve(Arguments(function, arguments, keywords), dict(options)).emit()


class _Solve:
    """The outlined solver always returns its solution. Arrays that are `unknown` come first, and are written later."""

    def __init__(self, given: Arguments, options: dict[str, Any]) -> None:
        self._given, self._residual, self._structure = given, options.pop("residual"), NONE
        given.take_apart(given.select("unknown", options.pop("unknown", ())))
        self._options, self._kinds = options, [*map(Kind.of, given.passed)]
        if given.wrt != () and not (given.varied and all(isinstance(given.passed[i], Array) for i in given.varied)):
            hint = "leave out unknown=, and return the solution"
            raise refusal(f"the unknown of '{given.name}' must be an array of floats", hint)

    def emit(self) -> Any:
        given, solver = self._given, Outline(self._given.name, self._solve, self._kinds)
        require_no_writes(solver, "a solver, but for the argument that is named as its unknown,")
        operands = [kind.send(leaf) for kind, leaf in zip(self._kinds, given.passed, strict=True)]
        if solver.always_fails:
            build.call(solver.close(), [*operands, *solver.captured])
            raise Unreachable
        unknowns = [kind for kind in solver.results if kind.is_float]
        if not unknowns or any(kind.dtype not in (np.float32, np.float64) for kind in unknowns):
            hint = "return the solution, or name the array that it is written to: unknown=..."
            raise refusal(f"the solution of '{given.name}' must be real floats of 32 or 64 bits", hint)
        run = functools.partial(self._measure, solver.results, len(unknowns))
        residual = Outline(name_of(self._residual), run, [*unknowns, *self._kinds], unknowns)
        require_no_writes(residual, "a residual")
        captured = captured_by_any([solver, residual])
        mark = {"residual": ir.FlatSymbolRefAttr.get(symbol_of(residual.close(captured))), **self._options}
        marks.IMPLICIT.put(function := solver.close(captured), dictionary(mark))
        results = map(Kind.receive, solver.results, build.call(function, [*operands, *captured]))
        arrays = [leaf.storage for leaf in given.passed if isinstance(leaf, Array)]
        arrays += filter(None, map(emitter().storages.get, captured))
        for position in given.varied:
            arrays.remove(own := given.passed[position].storage)
            require_apart(given.name, [(own, other) for other in arrays])
            assign(given.passed[position], next(results))
        return self._structure.rebuild(results)

    def _solve(self, *passed: Any) -> list[Any]:
        given = self._given
        own = [leaf.snapshot() if number in given.varied else leaf for number, leaf in enumerate(passed)]
        solution = [own[position] for position in given.varied]
        leaves, self._structure = leaves_returned(given.apply(given.function, given.trees(own)), given.name)
        if extra := [leaf for leaf in leaves if solution and is_float(leaf)]:
            message = f"'{given.name}' writes its solution, so {describe(extra[0])} that it returns has no equation"
            raise refusal(message, "return only counts and flags, or leave out unknown= and return the solution")
        return [*solution, *leaves]

    def _measure(self, results: Sequence[Kind], count: int, *leaves: Any) -> list[Any]:
        given, solution, passed = self._given, private(leaves[:count]), list(leaves[count:])
        if given.varied:
            for position, leaf in zip(given.varied, solution, strict=True):
                passed[position] = leaf
            structure, trees = given.like_wrt(given.columns), given.trees(passed)
        else:
            structure = joined(rows_of(self._structure, results))
            trees = [structure.rebuild(solution), *given.trees(passed)]
        takes = "the" if given.varied else "the solution, and then the"
        given.require_fit(self._residual, int(not given.varied), f"it must take {takes} arguments of '{given.name}'")
        try:
            found = given.apply(self._residual, trees)
            if found is None:
                raise refusal(f"the residual '{name_of(self._residual)}' must return its values")
            return fitted(found, structure, solution, f"the residual of '{given.name}'")
        except Unreachable:
            return list(solution)


def fixed_point(**options: Unpack[SolverOptions]) -> None:
    """Call this in the body of a loop whose steps change nothing by its end. Its derivative then needs no tape."""


@defines(fixed_point)
def _mark_loop(**options: Any) -> None:
    """An iteration that is peeled or unrolled is in no loop of its own, and one of those around must not be marked."""
    attempt, location = emitter(), ir.Location.current
    with at_this_call():
        mark, node = dictionary(_checked(options)), attempt.node
    marked: set[Any] = attempt.once(attempt.prologue, fixed_point, set)
    loop = next((each for each in attempt.scope.loops[-1:] if each.path == attempt.path), None)
    marked.update([node] if loop else [])

    def put() -> None:
        if node not in marked:
            with location:
                hint = "call it in the body of a `while` loop, or of a `for` loop over a range"
                raise refusal("fixed_point() is not in a loop that is compiled as one", hint)
        if loop and (op := loop.op):
            marks.FIXED_POINT.put(op, mark)

    attempt.last_steps.append(put)
