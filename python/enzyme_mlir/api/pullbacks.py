"""`vjp`: the forward call keeps its tape, and the pullback runs only the reverse sweep."""

from __future__ import annotations

import functools
import threading
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from enzyme_mlir.api.arguments import Arguments, is_float
from enzyme_mlir.api.compiled import Compiled, Entry, load_entry
from enzyme_mlir.api.entries import transformations
from enzyme_mlir.api.entries.recipe import Recipe
from enzyme_mlir.api.entries.storage import Overlaps
from enzyme_mlir.api.entries.values import one_or_all
from enzyme_mlir.api.instance import Instance
from enzyme_mlir.backend.calling.executable import dtype_of
from enzyme_mlir.support.errors import ArgumentError


class Vjp:
    """Call it on the function's arguments, for the outputs and a function from their adjoints to those of `wrt`."""

    def __init__(self, instance: Instance, recipe: Recipe) -> None:
        self._instance, self._recipe = instance, recipe
        artifact, self._executable = load_entry(instance, recipe)
        self._interface = whole = artifact.interface
        first, second = artifact.binary.signatures
        self._adjoints = [f"adjoint{number}" for number in range(len(second.parameters) - 2)]
        forward = replace(whole, signature=first, tree=tuple(range(len(first.results))))
        backward = replace(whole, signature=second, parameter_names=[*self._adjoints, "tape", "is_last"], written=())
        self._forward = Entry(forward, self._executable, instance.exceptions, 0)
        self._backward = Entry(backward, self._executable, instance.exceptions, 1)
        # A global that is written may have a shadow, and a checkpoint puts back for a while what a buffer held.
        takes_turns = any(whole.footprint.varies or each.is_buffer for each in whole.shared)
        self._turn = instance.globals.turn if takes_turns else nullcontext()
        self._variants: dict[Overlaps, Vjp] = {}

    def __call__(self, *arguments: Any) -> tuple[Any, Pullback]:
        given = Arguments(self._forward._interface, arguments)
        variant, saved = self._variant(given.overlaps) if given.overlaps else self, given.snapshot()
        *outputs, tape = variant._record(saved)
        kinds = self._interface.outputs
        unused = [np.zeros_like(outputs[i]) for i in self._recipe.aux if is_float(dtype_of(kinds[i]))]
        return one_or_all(outputs), Pullback(variant, saved, tape, unused)

    def _variant(self, overlaps: Overlaps) -> Vjp:
        if overlaps not in self._variants:
            self._variants[overlaps] = Vjp(self._instance, replace(self._recipe, overlaps=overlaps))
        return self._variants[overlaps]

    def _record(self, arguments: Sequence[Any]) -> tuple[Any, ...]:
        """Run the first half, for the outputs and then the tape.

        The tape refers to `arguments`, so they must be our own copies.
        """
        with self._turn:
            return self._forward._results(self._forward._builtin(*arguments))

    @property
    def both_sweeps(self) -> Recipe:
        taped = self._recipe.transformation
        assert isinstance(taped, transformations.Taped)
        return replace(self._recipe, transformation=transformations.Pullback(taped.wrt))

    @functools.cached_property
    def pullback(self) -> Compiled:
        """Both sweeps in one call, which takes the arguments and then the adjoints. It is compiled on first use."""
        return Compiled(self._instance, self.both_sweeps)

    @property
    def mlir(self) -> str:
        return self.pullback.mlir

    @property
    def peak_bytes(self) -> int:
        """The most heap memory that the latest call of it, or of one of its pullbacks, held. The tape counts."""
        return self._executable.peak_bytes

    def __reduce__(self) -> tuple[object, ...]:
        return Vjp, (self._instance, self._recipe)

    def __repr__(self) -> str:
        return f"<compiled {self._interface.name}({', '.join(self._interface.parameter_names)})>"


class Pullback:
    """The derivative of one run. Call it any number of times, from any thread. Dropping it frees the tape."""

    def __init__(self, vjp: Vjp, arguments: list[Any], tape: np.ndarray, unused: list[np.ndarray]) -> None:
        """The second half takes an adjoint for an auxiliary float too, and never reads it. Those are `unused`."""
        self._unused = unused
        self._vjp, self._arguments, self._lock = vjp, arguments, threading.Lock()
        self._tape: np.ndarray | None = tape

    def __call__(self, *adjoints: Any) -> Any:
        # Keeping a tape for another call takes memory. Under a budget, one that can be made again is not kept.
        vjp = self._vjp
        return self._run(adjoints, is_last=vjp._recipe.max_tape is not None and vjp._interface.footprint.is_pure)

    def _run(self, adjoints: Sequence[Any], *, is_last: bool) -> Any:
        """Run the second half. The last run uses the tape up; only a pure function can be run again for a new one."""
        vjp, count = self._vjp, len(self._vjp._adjoints) - len(self._unused)
        if len(adjoints) != count:
            message = f"the pullback takes one adjoint for each float output: {count}, not {len(adjoints)}"
            raise ArgumentError(vjp._interface.position, message)
        if self._unused:
            place = sum(is_float(dtype_of(output)) for output in vjp._interface.outputs[: vjp._recipe.aux[0]])
            adjoints = [*adjoints[:place], *self._unused, *adjoints[place:]]
        with self._lock:
            assert self._tape is not None or vjp._interface.footprint.is_pure
            tape = vjp._record(self._arguments)[-1] if self._tape is None else self._tape
            self._tape = None if is_last else tape
            with vjp._turn:
                return vjp._backward(*adjoints, tape, np.bool_(is_last))

    def __reduce__(self) -> tuple[object, ...]:
        hint = "pickle what `vjp` returned, and call that in the other process"
        raise ArgumentError(self._vjp._interface.position, "cannot pickle a pullback, which holds a tape", hint=hint)
