"""The translations of one Python function, and the choice among them.

A call is served by a *variant* that was translated for its dtypes, ranks and trees, whose guard finds the globals
unchanged, and whose code does not decline its sizes. If there is none, the function is translated for this call, with
what the others have taught: a captured number that has changed is passed from then on, and after a few variants that
declined, nothing more is assumed of sizes. So a loop that calls a function compiles it only a few times.
"""

from __future__ import annotations

import functools
import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
from mlir import ir

from enzyme_mlir import dialect
from enzyme_mlir.api.arguments import overlapping
from enzyme_mlir.api.entries.storage import Overlaps
from enzyme_mlir.api.failures import Declined
from enzyme_mlir.api.functions.calls import Leaves, name_of
from enzyme_mlir.api.instance import Instance
from enzyme_mlir.api.program import LoadOptions, Program, choices_of, with_layout
from enzyme_mlir.api.source import Source, compiling
from enzyme_mlir.api.structures.layout import Layout
from enzyme_mlir.dialect.verifier import verify
from enzyme_mlir.frontend.python.translation import Request, Translation, is_passed, translate
from enzyme_mlir.frontend.python.wording import errors_in_python_words, symbol_for
from enzyme_mlir.support.errors import InputError
from enzyme_mlir.support.garbage import collector_paused
from enzyme_mlir.support.trees import ABSENT, LEAF

_T = TypeVar("_T")

_MOST_HOPEFUL = 3
_MOST_KEPT = 64


@dataclass(eq=False)
class Variant:
    """The function `name` of `program` takes the arguments of a call, and then what the guard gives."""

    program: Program
    name: str
    translation: Translation
    is_general: bool
    """It assumes nothing for the sake of speed, so it is tried last."""
    served: dict[Hashable, Any] = field(default_factory=dict)
    """What its users have made of it, under keys of their own."""

    def captured(self, leaves: Leaves, *, must_fit: bool = False) -> tuple[Any, ...] | None:
        """What the guard gives."""
        found = self.translation.guard(leaves.call.function, leaves.others)
        if found is None and must_fit:
            message = f"something that '{name_of(leaves.call.function)}' reads from outside changes as it is read"
            raise leaves.call.error(message, "read it before the call, and pass it as an argument")
        return found

    def overlaps_in(self, flat: Sequence[Any]) -> list[tuple[int, int]]:
        """The pairs of arguments that share memory, of which the function may write one."""
        arrays = [number for number, each in enumerate(flat) if isinstance(each, np.ndarray)]
        pairs = ((i, j) for i in self.translation.written.intersection(arrays) for j in arrays if i != j)
        return [(i, j) for i, j in pairs if np.shares_memory(flat[i], flat[j])]

    def require_order(self, flat: Sequence[Any], leaves: Leaves) -> None:
        """All our arrays are in C order. That shows only where `reshape` gives us a view, and NumPy a copy."""
        reshaped = self.translation.reshaped
        for number, array in enumerate(flat if reshaped else ()):
            if isinstance(array, np.ndarray) and not array.flags.c_contiguous:
                steps = [abs(step) for step, size in zip(array.strides, array.shape, strict=True) if size > 1]
                if number in reshaped or (None in reshaped and steps != sorted(steps, reverse=True)):
                    name = self.program._source.outline(self.name).argument_names[number]
                    message = f"{name!r} is not contiguous, and the function writes to an array that it has reshaped"
                    hint = "NumPy might then write to a copy; pass np.ascontiguousarray(...)"
                    raise leaves.call.error(message, hint)

    def changed_numbers(self, leaves: Leaves) -> set[str]:
        """Those that were compiled in, and are different for this call."""
        names = {**self.translation.guard.__globals__, "root": leaves.call.function, "others": leaves.others}

        def has_changed(expression: str, old: Any) -> bool:
            try:
                return repr(eval(expression, names)) != repr(old)
            except Exception:
                return False

        return {expression for expression, old in self.translation.numbers.items() if has_changed(expression, old)}


Action = Callable[[Variant, tuple[Any, ...]], _T]


class Variants:
    """Those of all functions with the same code, for one choice of the options of `load`."""

    def __init__(self, options: LoadOptions) -> None:
        # The front end checks its own subscripts. Tests can have them checked again, as those of any MLIR are.
        self._choices = replace(choices_of(options), checks_bounds="_ENZYME_MLIR_RECHECK" in os.environ)
        self._known: defaultdict[Hashable, list[Variant]] = defaultdict(list)
        self._changing: set[str] = set()

    def serve(self, leaves: Leaves, action: Action[_T], overlaps: Overlaps = (), *, may_assume: bool = True) -> _T:
        """Run `action` on a variant that fits, and on what its guard gives."""
        known, tried, declined = self._known[leaves.kinds, overlaps, may_assume], set[Variant](), 0
        fresh, is_hopeful = None, False
        while fresh not in tried:
            with compiling if tried.issuperset(known) else nullcontext():
                if tried.issuperset(known):  # Or else another thread has just made one.
                    for variant in known:
                        self.learn_from(variant, leaves)
                    is_hopeful = may_assume and declined < _MOST_HOPEFUL
                    fresh = self.translate(leaves, overlaps=overlaps, may_assume=is_hopeful)
                    known[:] = sorted([fresh, *known[: _MOST_KEPT - 1]], key=lambda each: each.is_general)
            tried.add(variant := fresh or next(each for each in known if each not in tried))
            if (captured := variant.captured(leaves, must_fit=variant is fresh)) is None:
                continue
            flat = [*leaves.passed, *captured]
            variant.require_order(flat, leaves)
            if (found := overlapping([*overlaps, *variant.overlaps_in(flat)])) != overlaps:
                return self.serve(leaves, action, found, may_assume=may_assume)
            try:
                with errors_in_python_words():
                    return action(variant, captured)
            except Declined:
                declined += 1
        if is_hopeful:
            return self.serve(leaves, action, overlaps, may_assume=False)
        del known[known.index(fresh)]
        message = (
            f"'{name_of(leaves.call.function)}' needs an integer or a size to be fixed, and it varies in this call"
        )
        raise leaves.call.error(message, "an axis, or the index of a tuple, must be the same throughout a batch")

    def translate(self, leaves: Leaves, **choices: Any) -> Variant:
        """A new variant, which is not remembered. `choices` are fields of `Request`."""
        leaves.call.require_fit()
        function, name = leaves.call.function, symbol_for(name_of(leaves.call.function))
        with compiling, collector_paused(), dialect.new_context(), ir.Location.unknown():
            request = Request(function, *leaves.example_arguments(), name, **{"changing": {*self._changing}, **choices})
            try:
                translation = translate(request)
            except InputError:
                if not request.changing:
                    raise
                translation = translate(replace(request, changing=()))  # One of them may have to be known now.
            verify(translation.module.operation)
            source = Source.of_module(translation.module.operation.clone(False).operation, self._choices)
        program = Program(Instance(source, exceptions=translation.exceptions))
        return Variant(
            with_layout(program, name, _layout(leaves, translation)), name, translation, not request.may_assume
        )

    def learn_from(self, variant: Variant, leaves: Leaves) -> None:
        """Note the numbers that have changed since a variant was translated."""
        self._changing |= variant.changed_numbers(leaves)


@functools.lru_cache(512)
def variants_of(identity: Hashable, options: tuple[tuple[str, Any], ...]) -> Variants:
    return Variants(dict(options))  # type: ignore[arg-type]


def _layout(leaves: Leaves, translation: Translation) -> Layout:
    """The leaves that are not passed are left to the guard. What that gives are further arguments."""
    branches = iter([LEAF if is_passed(example) else ABSENT for example in leaves.examples])
    arguments = {name: each.grafted(branches) for name, each in zip(leaves.call.names, leaves.structures, strict=True)}
    for name in translation.parameter_names[sum(each.count for each in arguments.values()) :]:
        while name in arguments:
            name += "_"
        arguments[name] = LEAF
    return Layout(arguments, translation.result)
