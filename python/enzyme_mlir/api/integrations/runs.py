"""Running an operation on NumPy arrays. A ticket is then an array with a number, and its tape lives as long as it."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from enzyme_mlir.api.entries.values import leaves
from enzyme_mlir.api.integrations.operations import Operation
from enzyme_mlir.api.pullbacks import Pullback
from enzyme_mlir.support.errors import DifferentiationError


@dataclass(frozen=True, eq=False)
class Run:
    """One call, with its tape."""

    pullback: Pullback
    shapes: list[tuple[int, ...]]
    """Those of its outputs."""


_runs: dict[int, Run] = {}
_numbers = itertools.count(1)


def run(operation: Operation, operands: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The results, in memory of their own."""
    count = len(operation.function.argument_types)
    if operation.pulls_back:
        return _pull_back(operation, operands[:count], int(operands[count]), operands[count + 1 :])
    if not operation.records:
        given = [*_apart(operation, operands[:count]), *operands[count + bool(operation.taped) :]]
        return _typed(operation.compile()(*given), operation.result_types)
    outputs, recorded = _record(operation, operands)
    number = next(_numbers)
    ticket, _runs[number] = np.array(number), recorded
    weakref.finalize(ticket, _runs.pop, number)
    return [*outputs, ticket]


def run_batch(operation: Operation, operands: Sequence[np.ndarray], rank: int) -> list[np.ndarray]:
    """The same for each index of the leading `rank` axes, which are not empty."""
    if not rank:
        return run(operation, operands)
    batch = operands[0].shape[:rank]
    columns = [*zip(*(run(operation, [each[at] for each in operands]) for at in np.ndindex(batch)), strict=True)]
    results = [np.stack(column).reshape(batch + column[0].shape).copy() for column in columns]
    if operation.records:
        weakref.finalize(results[-1], list.clear, [*columns[-1]])
    return results


def _record(operation: Operation, arguments: Sequence[np.ndarray]) -> tuple[list[np.ndarray], Run]:
    found, pullback = operation.function.vjp(operation.taped)(*_apart(operation, arguments))
    outputs = _typed(found, operation.function.output_types)
    return outputs, Run(pullback, [each.shape for each in outputs])


def _pull_back(
    operation: Operation, arguments: Sequence[np.ndarray], ticket: int, adjoints: Sequence[np.ndarray]
) -> list[np.ndarray]:
    """A tape needs a zero for each absent adjoint. If that may have made a NaN, do without the tape."""
    function, given = operation.function, dict(zip(operation.slots[0], adjoints, strict=True))
    if ticket not in _runs and not function.footprint.is_pure:
        message = f"the tape of '{function.name}' is gone, and another run may give other outputs"
        raise DifferentiationError(function.position, message, hint="keep what the backward pass needs on the CPU")
    recorded = _runs.get(ticket) or _record(operation, arguments)[1]
    seeds = [
        given[i] if i in given else np.zeros(recorded.shapes[i], function.output_types[i]) for i in function.floats
    ]
    found = dict(zip(operation.taped, leaves(recorded.pullback(*seeds)), strict=True))
    gradients = _typed(tuple(found[i] for i in operation.slots[1]), operation.result_types)
    if operation.omits_outputs and function.footprint.is_pure and any(np.isnan(each).any() for each in gradients):
        return run(replace(operation, taped=()), [*arguments, *adjoints])
    return gradients


def _typed(results: Any, dtypes: Sequence[np.dtype]) -> list[np.ndarray]:
    """A Python `int` has lost its width."""
    return [*map(np.asarray, [] if results is None else leaves(results), dtypes)]


def _apart(operation: Operation, arguments: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Copy the arrays that the function writes, so that none of them overlaps another argument."""
    written = operation.function.interface.written
    return [each.copy() if i in written else each for i, each in enumerate(arguments)]
