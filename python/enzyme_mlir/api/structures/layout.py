"""How the arguments and the result of a user's function map to those of a flat one.

    def loss(params, x):                func.func @main(%params.w, %params.b, %x, %scale) -> (f64, f64)
        return scale * ..., {"e": e}

The flat function takes the leaves of each argument in turn, and then the leaves that are bound, as `scale` is here. It
returns the leaves of the result, and then any new values of state that the function keeps.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from enzyme_mlir.api.source import Outline
from enzyme_mlir.support.errors import ArgumentError, SourcePosition
from enzyme_mlir.support.trees import LEAF, NONE, Items, Structure, tuple_of


@dataclass(frozen=True, eq=False)
class Layout:
    """The user's view of one flat function. It can be pickled if its callables can."""

    arguments: Mapping[str, Structure]
    """By name, in order."""
    result: Structure
    bound: Mapping[str, Callable[[], Any]] = field(default_factory=dict)
    """For each leaf that the user does not pass, its name and what fetches it at each call."""
    convert: Callable[[Any], Any] | None = None
    """Makes an array or a number of each leaf that is passed, tangents and adjoints included."""
    updates: Sequence[Callable[[Any], None]] = ()
    """One for each flat result that the user does not see. It has no derivative, and is handed over after each call."""
    with_aux: str | None = None
    """A flat function of the same type, to differentiate in its place under `has_aux`."""

    @staticmethod
    def plain(outline: Outline) -> Layout:
        """The layout of a function that is called just as it is written."""
        names = outline.argument_names
        keys = [name if names.count(name) == 1 else f"{name}.{number}" for number, name in enumerate(names)]
        return Layout(dict.fromkeys(keys, LEAF), joined([LEAF] * outline.result_count))

    @functools.cached_property
    def is_plain(self) -> bool:
        """Whether the flat function can be called in place of the user's."""
        takes_leaves = all(each.is_leaf for each in self.arguments.values()) and not self.bound and not self.convert
        return takes_leaves and not self.updates and self.result == joined([LEAF] * self.result.count)

    def refuse_updates(self, what: str, position: SourcePosition | None) -> None:
        if self.updates:
            message = f"{what} cannot take a function that updates its own state, such as running statistics"
            raise ArgumentError(position, message, hint="pass the state in and return it; in PyTorch, call .eval()")

    @property
    def leaf_names(self) -> list[str]:
        """A name for each argument of the flat function."""
        return [*(path for name, each in self.arguments.items() for path in each.paths(name)), *self.bound]

    @functools.cached_property
    def spans(self) -> list[range]:
        """For each of the user's arguments, the positions of its leaves in the flat function."""
        return spans_of(list(self.arguments.values()))


@dataclass(frozen=True, eq=False)
class Constant:
    """Fetches a bound leaf that is always the same object."""

    value: Any

    def __call__(self) -> Any:
        return self.value


def spans_of(structures: Sequence[Structure], start: int = 0) -> list[range]:
    """The numbers of each tree's leaves, when those of all are counted in turn."""
    ends = itertools.accumulate((each.count for each in structures), initial=start)
    return list(itertools.starmap(range, itertools.pairwise(ends)))


def joined(outputs: Sequence[Structure]) -> Structure:
    """What a function with these outputs returns: nothing, the one, or a tuple."""
    return tuple_of(outputs) if len(outputs) > 1 else outputs[0] if outputs else NONE


def outputs_in(result: Structure) -> tuple[Structure, ...]:
    """The reverse of `joined`."""
    if isinstance(result.node, Items) and result.node.kind is tuple and len(result.children) > 1:
        return result.children
    return () if result == NONE else (result,)
