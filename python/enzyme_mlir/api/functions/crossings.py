"""The trees that go into an outlined function and come out of it, as lists of leaves."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from enzyme_mlir.api.entries.transformations import Positions, as_tuple
from enzyme_mlir.api.functions.calls import Call, name_of, parameters_of
from enzyme_mlir.api.structures.layout import outputs_in, spans_of
from enzyme_mlir.frontend.python.language.closures import Closure, signature_of
from enzyme_mlir.frontend.python.language.lists import DynamicList
from enzyme_mlir.frontend.python.language.objects import call, perform
from enzyme_mlir.frontend.python.language.state import narrowed, open_container, state
from enzyme_mlir.frontend.python.outlining import Kind
from enzyme_mlir.frontend.python.translation import flattened_result
from enzyme_mlir.frontend.python.values.arrays import Array, as_array, describe, require_shape, tabulate
from enzyme_mlir.frontend.python.values.emitter import refusal
from enzyme_mlir.frontend.python.values.scalars import FLOAT, INT, cast, dtype_of, is_number, is_weak
from enzyme_mlir.support.errors import ArgumentError
from enzyme_mlir.support.trees import ABSENT, LEAF, Mismatch, Structure, flatten, tuple_of


def is_value(leaf: Any) -> bool:
    return isinstance(leaf, Array) or is_number(leaf)


def is_float(leaf: Any) -> bool:
    return is_value(leaf) and dtype_of(leaf).kind in "fc"


def only(structure: Structure, is_present: Sequence[bool]) -> Structure:
    """With None for the other leaves."""
    return structure.grafted(LEAF if each else ABSENT for each in is_present)


@contextmanager
def at_this_call() -> Iterator[None]:
    """An error of a call from Python is at the function. Here it is at the call."""
    try:
        yield
    except ArgumentError as error:
        raise refusal(error.message, error.hint) from None


class Arguments:
    """Those of one call. The arrays are `passed`, and so are the floats in `wrt`. The rest is left to be captured.

    `varied` are the positions among the passed of the floats in `wrt`, and `columns` has a tree of them for each.
    """

    def __init__(self, function: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> None:
        self.function, self.name = function, name_of(function)
        given = tuple(map(narrowed, (*arguments, *keywords.values())))
        self.call = Call(function, parameters_of(function), given, tuple(keywords))

    def select(self, option: str, selection: Any) -> Positions:
        """The positions of some parameters. Do this before `take_apart`."""
        with at_this_call():
            self.call, positions = self.call.selecting(option, selection)
        return positions

    def take_apart(self, wrt: Positions = (), *, as_floats: bool = False) -> None:
        """With `as_floats`, one of Python's ints in `wrt` is taken as a float."""
        trees = list((self.call.with_floats(wrt) if as_floats else self.call).arguments)
        for position in as_tuple(wrt) if as_floats else ():
            if is_weak(trees[position]) and dtype_of(trees[position]) == INT:
                trees[position] = cast(trees[position], FLOAT).with_weakness(True)
        self.wrt, (self.leaves, whole) = wrt, flatten(tuple(trees), open_node=open_container)
        self.structures = whole.children
        self.spans = spans_of(self.structures)
        floats = [leaf for position in as_tuple(wrt) for leaf in self.spans[position] if is_float(self.leaves[leaf])]
        self._places = [
            number for number, leaf in enumerate(self.leaves) if isinstance(leaf, Array) or number in floats
        ]
        self.passed = [self.leaves[place] for place in self._places]
        self.varied = [*map(self._places.index, floats)]
        self.columns = [only(self.structures[i], [leaf in floats for leaf in self.spans[i]]) for i in as_tuple(wrt)]

    def like_wrt(self, structures: Sequence[Structure]) -> Structure:
        return tuple_of(structures) if isinstance(self.wrt, tuple) else structures[0]

    def trees(self, passed: Sequence[Any]) -> list[Any]:
        """The arguments, with other leaves for those that are passed."""
        others = dict(zip(self._places, passed, strict=True))
        trees = tuple_of(self.structures).rebuild(others.get(place, leaf) for place, leaf in enumerate(self.leaves))
        return list(state().new(trees, f"a list, dict or object that is an argument of '{self.name}'"))

    def require_fit(self, function: Any, first: int, hint: str) -> None:
        """Refuse a function that cannot take these arguments after some `first` others."""
        count, keywords = first + len(self.call.arguments) - len(self.call.keywords), self.call.keywords
        if not isinstance(function, Closure):
            return
        try:
            signature_of(function.syntax.node).bind(*range(count), **dict.fromkeys(keywords))
        except TypeError as error:
            raise refusal(f"wrong call of '{name_of(function)}': {error}", hint) from None

    def apply(self, function: Any, trees: Sequence[Any]) -> Any:
        """Translate a call on such arguments, before which there may be more."""
        count = len(trees) - len(self.call.keywords)
        return perform(call, function, trees[:count], dict(zip(self.call.keywords, trees[count:], strict=True)))


def leaves_returned(result: Any, name: str) -> tuple[list[Any], Structure]:
    leaves, structure = flattened_result(result)
    for leaf in leaves:
        if not is_value(leaf):
            raise refusal(f"'{name}' cannot return {describe(leaf)} here", "return arrays and numbers")
    return leaves, structure


def rows_of(output: Structure, kinds: Sequence[Kind]) -> list[Structure]:
    """The floats of each output that has any. A plain tuple counts as several outputs."""
    outputs = outputs_in(output)
    spans = spans_of(outputs)
    rows = [only(each, [kinds[leaf].is_float for leaf in span]) for each, span in zip(outputs, spans, strict=True)]
    return [row for row in rows if row.count]


def private(leaves: Sequence[Any]) -> list[Any]:
    """The same values, in arrays that may be written."""
    return [leaf.snapshot() if isinstance(leaf, Array) else leaf for leaf in leaves]


def zeros_like(leaf: Any) -> Any:
    zero = cast(0, dtype_of(leaf))
    if isinstance(leaf, Array):
        return tabulate(leaf.shape, leaf.dtype, lambda *_: zero, is_free=True)
    return zero.with_weakness(is_weak(leaf))


def fitted(tree: Any, structure: Structure, likes: Sequence[Any], what: str) -> list[Any]:
    """The leaves of a derivative, with the shapes and dtypes of what they belong to. None is zero."""
    try:
        leaves = [None] * len(likes) if tree is None else [*map(narrowed, structure.leaves_of(tree))]
    except Mismatch as mismatch:
        found = mismatch.found
        complaint = f"{what}{mismatch.path} must be {mismatch.expected}, not {describe(found)}"
        raise refusal(complaint if is_value(found) else mismatch.describe(what)) from None
    return [_fitted(*each) for each in zip(leaves, likes, structure.paths(what), strict=True)]


def _fitted(leaf: Any, like: Any, what: str) -> Any:
    if leaf is None:
        return zeros_like(like)
    if not (is_value(leaf) or isinstance(leaf, list | DynamicList)) or (array := as_array(leaf)).ndim != getattr(
        like, "ndim", 0
    ):
        raise refusal(f"{what} must be {describe(like)}, not {describe(leaf)}")
    if not isinstance(like, Array):
        return cast(array.at(), dtype_of(like))
    require_shape(array.shape, like.shape, f"{what} has the wrong shape")
    return tabulate(like.shape, like.dtype, array.at, is_free=True)


def as_from_python(kind: Kind) -> Kind:
    """A compiled function gives Python its own numbers where they have the same precision."""
    return replace(kind, is_weak=kind.dtype == np.dtype(type(kind.dtype.type(0).item())))
