"""The translations of one Python function, and the choice among them.

A call is served by a *variant* that was translated for its dtypes, ranks and trees, whose guard finds the globals
unchanged, and whose code does not decline its sizes. If there is none, the function is translated for this call, with
what the others have taught: a captured number that has changed is passed from then on, and after a few variants that
declined, nothing more is assumed of sizes. So a loop that calls a function compiles it only a few times.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
from mlir import ir

from enzyme_mlir import dialect
from enzyme_mlir.api.arguments import overlapping
from enzyme_mlir.api.entries.storage import Overlaps
from enzyme_mlir.api.failures import Declined
from enzyme_mlir.api.functions.calls import Leaves, name_of
from enzyme_mlir.api.functions.wording import PREFIX
from enzyme_mlir.api.instance import Instance
from enzyme_mlir.api.program import LoadOptions, Program, choices_of, with_layout
from enzyme_mlir.api.source import Source, compiling
from enzyme_mlir.api.structures.layout import Layout
from enzyme_mlir.dialect.verifier import verify
from enzyme_mlir.frontend.python.translation import Request, Translation, is_passed, translate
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
    compiled: dict[Hashable, Any] = field(default_factory=dict)
    """Its transformations."""

    def changed_numbers(self, leaves: Leaves) -> set[str]:
        """Those that were compiled in, and are different for this call."""
        names = {**self.translation.guard.__globals__, "root": leaves.call.function, "others": leaves.others}

        def has_changed(expression: str, old: Any) -> bool:
            try:
                return repr(eval(expression, names)) != repr(old)
            except Exception:
                return False

        return {expression for expression, old in self.translation.numbers.items() if has_changed(expression, old)}


class Overlapping(Exception):
    """Arguments share memory that the function writes, and this variant was not translated for that."""

    def __init__(self, groups: Overlaps) -> None:
        self.groups = groups


def require_apart(arguments: Sequence[Any], apart: Sequence[tuple[int, int]], known: Overlaps) -> None:
    """`apart` are the pairs of flat arguments of which one is written."""
    arrays = [each if isinstance(each, np.ndarray) else None for each in arguments]
    pairs = [(i, j) for i, j in apart if arrays[i] is not None and np.shares_memory(arrays[i], arrays[j])]
    if any(not any({*pair} <= {*group} for group in known) for pair in pairs):
        raise Overlapping(overlapping([*pairs, *known]))


class Variants:
    """Those of all functions with the same code, for one choice of the options of `load`."""

    def __init__(self, options: LoadOptions) -> None:
        # The front end checks its own subscripts. Tests can have them checked again, as those of any MLIR are.
        self._choices = replace(choices_of(options), checks_bounds="_ENZYME_MLIR_RECHECK" in os.environ)
        self._known: defaultdict[Hashable, list[Variant]] = defaultdict(list)
        self._changing: set[str] = set()

    def serve(
        self, leaves: Leaves, action: Callable[[Variant, tuple[Any, ...], Overlaps], _T], *, may_assume: bool = True
    ) -> _T:
        """Run `action` on a variant that fits, and on what its guard gives. It may raise `Overlapping`."""
        overlaps: Overlaps = ()
        while True:
            try:
                return self._serve(leaves, overlaps, action, may_assume)
            except Overlapping as found:
                overlaps = found.groups

    def _serve(self, leaves: Leaves, overlaps: Overlaps, action: Callable[..., _T], may_assume: bool) -> _T:
        function, known = leaves.call.function, self._known[leaves.kinds, overlaps, may_assume]
        tried: set[Variant] = set()
        declined = 0
        while True:
            for variant in [each for each in known if each not in tried]:
                tried.add(variant)
                if (captured := variant.translation.guard(function, leaves.others)) is not None:
                    try:
                        return action(variant, captured, overlaps)
                    except Declined:
                        declined += 1
            with compiling:
                if tried.issuperset(known):  # Or else another thread has just made one.
                    self._changing.update(*(variant.changed_numbers(leaves) for variant in known))
                    is_hopeful = may_assume and declined < _MOST_HOPEFUL
                    known[:] = [fresh := self._translate(leaves, overlaps, is_hopeful), *known[: _MOST_KEPT - 1]]
                    break
        if (captured := fresh.translation.guard(function, leaves.others)) is None:
            message = f"something that '{name_of(function)}' reads from outside is different each time it is read"
            raise leaves.call.error(message, "read it before the call, and pass it as an argument")
        try:
            return action(fresh, captured, overlaps)
        except Declined:
            if not is_hopeful:
                message = f"'{name_of(function)}' uses an integer as an axis or to index a tuple, and it varies here"
                raise leaves.call.error(message, "keep it the same throughout one call or batch") from None
        return self._serve(leaves, overlaps, action, False)

    def _translate(self, leaves: Leaves, overlaps: Overlaps, may_assume: bool) -> Variant:
        call = leaves.call
        name = PREFIX + name_of(call.function)
        request = Request(call.function, *leaves.example_arguments(), name, may_assume, {*self._changing}, overlaps)
        with collector_paused(), dialect.new_context(), ir.Location.unknown():
            try:
                translation = translate(request)
            except InputError:
                if not self._changing:
                    raise
                translation = translate(replace(request, changing=()))  # One of them may have to be known now.
            verify(translation.module.operation)
            source = Source.of_module(translation.module.operation.clone(False).operation, self._choices)
        program = Program(Instance(source, exceptions=translation.exceptions))
        return Variant(with_layout(program, name, _layout(leaves, translation)), name, translation)


def _layout(leaves: Leaves, translation: Translation) -> Layout:
    """The leaves that are not passed are left to the guard. What that gives are further arguments."""
    branches = iter([LEAF if is_passed(example) else ABSENT for example in leaves.examples])
    arguments = {name: each.grafted(branches) for name, each in zip(leaves.call.names, leaves.structures, strict=True)}
    for name in translation.parameter_names[sum(each.count for each in arguments.values()) :]:
        while name in arguments:
            name += "_"
        arguments[name] = LEAF
    return Layout(arguments, translation.result)
