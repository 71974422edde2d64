"""Compares reverse mode, forward mode and finite differences, along random directions in each argument.

Several outputs are first made into one, by a random sum in which each array counts alike.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from mlir import ir

from enzyme_mlir.api.arguments import is_float
from enzyme_mlir.api.checking.comparison import Trial
from enzyme_mlir.api.checking.slopes import Precision
from enzyme_mlir.api.checking.subject import Direction, Subject, flatten, slopes_of
from enzyme_mlir.api.compiled import Compiled
from enzyme_mlir.api.entries.recipe import Recipe, differentiated
from enzyme_mlir.api.source import Source
from enzyme_mlir.backend.calling.executable import dtype_of
from enzyme_mlir.backend.calling.globals import Globals
from enzyme_mlir.interfaces.values import scalar_of
from enzyme_mlir.ir.traversal import walk
from enzyme_mlir.support.errors import ArgumentError, CheckError, DifferentiationError

_MANTISSA_BITS = {"bf16": 7, "f16": 10, "f32": 23}
_DIRECTIONS = 2

T = TypeVar("T")


@dataclass(frozen=True)
class Agreement:
    """What a check that passed has compared. Print it."""

    _lines: tuple[str, ...]
    conclusive: bool
    """False if finite differences were too noisy here to confirm some derivative, as in a chaotic system."""

    def __repr__(self) -> str:
        return "\n".join(self._lines)


def check(
    compile_: Callable[[Recipe], Compiled], recipe: Recipe, wrt: tuple[int, ...] | None, given: Sequence[Any]
) -> Agreement:
    """Does the work of `Program.check`."""
    function = compile_(recipe)
    interface = function._interface
    if wrt is None:
        wrt = tuple(i for i, parameter in enumerate(interface.signature.parameters) if is_float(dtype_of(parameter)))
        if not wrt:
            raise ArgumentError(interface.position, f"'{recipe.function}' has no argument that is a float")
    instance, remarks = function._instance, []
    if interface.footprint.varies and any(each.size for each in interface.shared):
        if held := [each.name for each in instance.globals.with_new_addresses if each in interface.shared]:
            remarks.append(
                f"the runs may have changed the program's globals: '{held[0]}' holds addresses, and cannot be copied"
            )
        else:  # The program's own globals stay as they are.
            instance = replace(instance, globals=Globals(instance.globals.values(), can_rewind=True))
            compile_ = functools.cache(functools.partial(Compiled, instance))
    subject = Subject(compile_, recipe, wrt, given)
    precision = _precision_of(function._source, recipe)
    with np.errstate(all="ignore"):
        trials, passed = _Trials(subject, precision), []
        for trial in trials:
            if not trial.passes:
                from enzyme_mlir.api.checking.blame import blame

                raise blame(instance, subject, trial)
            passed.append(trial)
        remarks += [f"{mode} mode was left out: {error.message}" for mode, error in trials.missing.items()]
        return _agreement(recipe.function, passed, remarks)


def _precision_of(source: Source, recipe: Recipe) -> Precision:
    with differentiated(source, recipe) as (module, _):
        cells = {scalar_of(operand.type) for op in walk(module) for operand in op.operands}
        names = [str(cell.element_type if isinstance(cell, ir.ComplexType) else cell) for cell in cells]
    return Precision(min((_MANTISSA_BITS[name] for name in names if name in _MANTISSA_BITS), default=52))


class _Trials:
    def __init__(self, subject: Subject, precision: Precision) -> None:
        self._subject, self._precision = subject, precision
        self._random = np.random.default_rng(0)
        self.missing: dict[str, DifferentiationError] = {}
        self._outputs = outputs = subject.value()
        self._base = flatten(outputs)
        if not np.allclose(flatten(subject.value()), self._base, precision.rounding, 0, equal_nan=True):
            raise CheckError(
                subject.interface.position,
                f"'{subject.recipe.function}' gives different outputs for the same arguments",
                hint="look for memory that is read before it is written, and for state that outlives a call",
            )
        is_scalar = len(self._base) == 1
        self._weights = [np.ones_like(each) if is_scalar else self._weight_for(each) for each in outputs]
        self._gradients = self._attempt("reverse", lambda: subject.reverse(self._weights))

    def __iter__(self) -> Iterator[Trial]:
        for position in self._subject.wrt:
            cells = np.asarray(self._subject.point[position])
            for _ in range(min(_DIRECTIONS, len(flatten([cells])))):
                yield self._trial(Direction(position, self._direction_for(cells)))

    def _trial(self, direction: Direction) -> Trial:
        subject, weights = self._subject, flatten(self._weights)
        tangents = self._attempt("forward", lambda: subject.forward(direction))
        forward = None if tangents is None else weights * tangents
        reverse = None if self._gradients is None else self._gradients[direction.position] * flatten([direction.vector])
        size = max(np.abs(terms).sum() for terms in (forward, reverse) if terms is not None)

        def observe(step: float) -> np.ndarray:
            moved = flatten(subject.value(direction, step))
            return np.array([weights @ (moved - self._base) if moved.shape == weights.shape else np.nan])

        rounded = np.array([np.abs(weights * self._base).sum()])
        return Trial(
            "%" * (subject.interface.language != "python") + subject.interface.parameter_names[direction.position],
            direction,
            self._weights,
            self._precision,
            value=weights @ self._base,
            reverse=None if reverse is None else reverse.sum(),
            forward=None if forward is None else forward.sum(),
            differences=slopes_of(observe, np.zeros(1), rounded, self._precision),
            size=size,
        )

    def _attempt(self, mode: str, run: Callable[[], T]) -> T | None:
        """Run one mode, or return None if it lacks a rule.

        A custom rule may serve one mode only, but one mode must work.
        """
        if mode not in self.missing:
            try:
                return run()
            except DifferentiationError as error:
                if self.missing:
                    raise self.missing["reverse"] from None
                self.missing[mode] = error
        return None

    def _signs(self, like: np.ndarray) -> np.ndarray:
        """Random numbers of either sign, never so small that a cell would not count."""
        sizes = self._random.uniform(0.5, 1, like.shape)
        if np.iscomplexobj(like):
            return sizes * np.exp(2j * np.pi * self._random.uniform(size=like.shape))
        return sizes * self._random.choice([-1, 1], like.shape) if like.size > 1 else np.ones(like.shape)

    def _weight_for(self, output: np.ndarray) -> np.ndarray:
        largest = np.abs(flatten([output])).max(initial=0)
        scale = np.clip(largest, 1e-3, None) if np.isfinite(largest) else 1
        return np.asarray(self._signs(output) * self._random.uniform(0.5, 1) / scale).astype(output.dtype)

    def _direction_for(self, cells: np.ndarray) -> np.ndarray:
        sizes = np.asarray(np.abs(cells), float)
        is_normal = np.isfinite(sizes) & (sizes > 0)
        typical = np.median(sizes[is_normal]) if is_normal.any() else 1
        return np.asarray(self._signs(cells) * np.where(is_normal, sizes, typical)).astype(cells.dtype)


def _agreement(name: str, trials: Sequence[Trial], remarks: list[str]) -> Agreement:
    vague = dict.fromkeys(trial.argument for trial in trials if trial.differences.is_vague(trial.derivative)[0])
    if vague:
        remarks = [*remarks, f"finite differences are too noisy here to confirm {', '.join(vague)}"]
    rows = [["along", "reverse mode", "forward mode", "finite differences"], *(trial.columns() for trial in trials)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    lines = (f"the derivatives of '{name}' agree", *table, *(f"note: {remark}" for remark in remarks))
    return Agreement(lines, conclusive=not vague)
