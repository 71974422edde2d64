"""The trees that each transformation of a function takes and gives.

A derivative has the structure of what it belongs to, with None where there is no float. A Jacobian has the structure
of the output, with that of the input at each leaf. A result that is a plain tuple counts as several outputs, as in a
plain program: each has its own adjoint, and one without a float is left out.

The flat results already come in the order of the user's leaves, except for the auxiliary ones. So a convention is
little more than a structure.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from enzyme_mlir.api.arguments import is_float
from enzyme_mlir.api.entries import transformations as flat
from enzyme_mlir.api.entries.batching import Batch
from enzyme_mlir.api.entries.jacobians import Hessian, Jacobian
from enzyme_mlir.api.entries.recipe import Interface
from enzyme_mlir.api.entries.sparse import SparseMatrix
from enzyme_mlir.api.entries.transformations import Positions, Transformation, as_tuple
from enzyme_mlir.api.source import Outline
from enzyme_mlir.api.structures.layout import Layout, joined, outputs_in, spans_of
from enzyme_mlir.backend.calling.executable import dtype_of
from enzyme_mlir.sparse.plans import Mode
from enzyme_mlir.support.errors import ArgumentError, SourcePosition
from enzyme_mlir.support.trees import ABSENT, LEAF, Items, Mismatch, Structure, tuple_of


@dataclass(frozen=True)
class Parameters:
    """What one call takes. The bound leaves of the layout go after the first `own` trees."""

    function: str
    position: SourcePosition | None
    layout: Layout
    trees: Sequence[tuple[str, Structure]]
    own: int | None
    """None if the call has no bound leaves, as that of a pullback."""

    def flatten(self, given: Sequence[Any]) -> list[Any]:
        """The arguments of the flat function."""
        if len(given) != len(self.trees):
            names = ", ".join(name for name, _ in self.trees)
            message = f"'{self.function}' takes {len(self.trees)} arguments ({names}), not {len(given)}"
            raise ArgumentError(self.position, message)
        leaves, layout = [], self.layout
        for (name, structure), tree in zip(self.trees, given, strict=True):
            try:
                leaves += structure.leaves_of(tree)
            except Mismatch as mismatch:
                message = f"in the call of '{self.function}', {mismatch.describe(name)}"
                raise ArgumentError(self.position, message) from None
        if layout.convert:
            leaves = list(map(layout.convert, leaves))
        if layout.bound and self.own is not None:
            passed = layout.spans[-1].stop if self.own else 0
            leaves[passed:passed] = [fetch() for fetch in layout.bound.values()]
        return leaves

    def positions(self, chosen: Sequence[int] | None) -> tuple[int, ...]:
        """Where the leaves of some parameters, or of all, are in the flat call."""
        extras = [structure for _, structure in self.trees[self.own :]]
        spans = [*self.layout.spans, *spans_of(extras, len(self.layout.leaf_names))]
        if chosen is not None and (not chosen or max(chosen) >= len(spans)):
            message = f"wrt={chosen} must name some of the {len(spans)} arguments of '{self.function}'"
            raise ArgumentError(self.position, message)
        return tuple(leaf for number in chosen or range(len(spans)) for leaf in spans[number])

    def restate(self, error: ArgumentError) -> None:
        """The user has never seen the flat positions, so name each leaf by its path."""
        names = [path for name, structure in self.trees for path in structure.paths(name)]
        if self.own is not None:
            passed = sum(map(len, self.layout.spans))
            names[passed:passed] = self.layout.bound

        def named(match: re.Match[str]) -> str:
            return f"argument {names[int(match[1])]}" if int(match[1]) < len(names) else match[0]

        error.message = re.sub(r"argument (\d+)(?: \(.*?\)(?= ))?", named, error.message)
        error.args = (error.message,)


@dataclass(frozen=True)
class Result:
    """A tree, and the number of the flat result at each of its leaves."""

    structure: Structure
    numbers: Sequence[int]
    updates: Sequence[tuple[Callable[[Any], None], int]] = ()
    """Those of the layout, each with the number of its flat result."""

    @staticmethod
    def at(start: int, structure: Structure) -> Result:
        return Result(structure, range(start, start + structure.count))

    @staticmethod
    def of(*parts: Result) -> Result:
        numbers, updates = [i for part in parts for i in part.numbers], [it for part in parts for it in part.updates]
        return Result(tuple_of(part.structure for part in parts), numbers, updates)

    def arrange(self, results: Sequence[Any]) -> Any:
        for update, number in self.updates:
            update(results[number])
        return self.structure.rebuild(map(results.__getitem__, self.numbers))


@dataclass(frozen=True)
class View:
    """A request in the user's terms, as a `Recipe` is one in the flat function's."""

    layout: Layout
    wrt: Positions = ()
    has_aux: bool = False

    @property
    def is_plain(self) -> bool:
        return not self.has_aux and self.layout.is_plain

    @property
    def needs_outputs(self) -> bool:
        """Whether some results must come back even from a derivative that does not return the outputs."""
        return self.has_aux or bool(self.layout.updates)

    def flat_wrt(self, outline: Outline) -> Positions:
        """The floats among the leaves of `wrt`."""
        if self.layout.is_plain:
            return self.wrt
        names, spans, floats = list(self.layout.arguments), self.layout.spans, set(outline.floats)
        leaves = tuple(leaf for i in as_tuple(self.wrt) for leaf in spans[i] if leaf in floats)
        for i in as_tuple(self.wrt):
            if not leaves or (self.layout.arguments[names[i]].is_leaf and spans[i].start not in floats):
                message = f"argument {i} ({names[i]}) holds no float, so it has no derivative"
                raise ArgumentError(outline.position, message, hint="name other arguments in wrt")
        return leaves

    def split(self, position: SourcePosition | None) -> tuple[Structure, Structure]:
        """The output and the auxiliary result. A flat function cannot nest, so all but its first result are that."""
        result = self.layout.result
        if not self.has_aux:
            return result, ABSENT
        if not isinstance(result.node, Items) or len(result.children) < 2:
            raise ArgumentError(position, "has_aux needs a function that returns a pair: (output, aux)")
        return result.children[0], joined(result.children[1:])

    def flat_aux(self, position: SourcePosition | None) -> tuple[int, ...]:
        """The flat results without a derivative: the auxiliary ones, and then the updates."""
        return tuple(range(self.split(position)[0].count, self.layout.result.count + len(self.layout.updates)))


class Convention:
    """The `parameters` and the `result` of a compiled transformation."""

    def __init__(self, view: View, transformation: Transformation, interface: Interface) -> None:
        self._view, self._interface, self._arguments = view, interface, list(view.layout.arguments.items())
        self._output, self._aux = view.split(interface.position)
        self._outputs = [*outputs_in(self._output), *self._buffers()]
        aux = view.flat_aux(interface.position)
        self._numbers = [number for number in range(len(interface.outputs)) if number not in aux]
        self._aux_numbers = aux[: self._aux.count]
        floats = iter([is_float(dtype_of(interface.outputs[number])) for number in self._numbers])
        self._rows = [row for each in self._outputs if (row := _where(each, floats)).count]
        self._tangents = [(f"{self._arguments[i][0]}_tangent", self._derivative_of(i)) for i in as_tuple(view.wrt)]
        self._columns = self._like_wrt([structure for _, structure in self._tangents])
        self._adjoints = [(f"adjoint{number}", row) for number, row in enumerate(self._rows)]
        self.parameters = self._parameters([*self._arguments, *self._extras(transformation)], len(self._arguments))
        self.result = self._result(transformation)

    @property
    def adjoints(self) -> Parameters:
        """What a pullback takes."""
        return replace(self._parameters(self._adjoints, None), function="pullback")

    @property
    def gradient(self) -> Result:
        return Result.at(0, self._columns)

    def outputs(self, start: int = 0) -> Result:
        """The function's own, without the auxiliary one, if the flat outputs begin at `start`."""
        return Result(joined(self._outputs), [start + number for number in self._numbers])

    def aux(self, start: int = 0) -> Result:
        return Result(self._aux, [start + number for number in self._aux_numbers])

    def _updating(self, result: Result, start: int = 0) -> Result:
        layout = self._view.layout
        return replace(result, updates=list(zip(layout.updates, itertools.count(start + layout.result.count))))

    def _with_aux(self, result: Result, start: int = 0) -> Result:
        return self._updating(Result.of(result, self.aux(start)) if self._view.has_aux else result, start)

    def _parameters(self, trees: list[tuple[str, Structure]], own: int | None) -> Parameters:
        return Parameters(self._interface.name, self._interface.position, self._view.layout, trees, own)

    def _buffers(self) -> list[Structure]:
        """An output for each argument that holds buffers of `out`, and for each such buffer that is bound."""
        layout, out = self._view.layout, self._interface.out
        owners = {leaf: number for number, span in enumerate(layout.spans) for leaf in span}
        buffers = []
        for owner, leaves in itertools.groupby(out, owners.get):
            if owner is None:
                buffers += [LEAF for _ in leaves]
            else:
                buffers.append(_where(self._arguments[owner][1], (leaf in out for leaf in layout.spans[owner])))
        return buffers

    def _derivative_of(self, argument: int) -> Structure:
        parameters = self._interface.signature.parameters
        floats = (is_float(dtype_of(parameters[leaf])) for leaf in self._view.layout.spans[argument])
        return _where(self._arguments[argument][1], floats)

    def _like_wrt(self, structures: list[Structure]) -> Structure:
        return tuple_of(structures) if isinstance(self._view.wrt, tuple) else structures[0]

    def _extras(self, transformation: Transformation) -> list[tuple[str, Structure]]:
        match transformation:
            case Batch(inner=inner) | flat.WithOutputs(inner=inner):
                return self._extras(inner)
            case flat.Pushforward():
                return self._tangents
            case flat.Pullback():
                return self._adjoints
        return []

    def _result(self, transformation: Transformation) -> Result:
        count, has_aux = len(self._interface.outputs), self._view.has_aux
        match transformation:
            case Batch(inner=inner):
                return self._result(inner)
            case flat.WithOutputs(inner=inner):
                derivative = self._result(inner)
                return self._with_aux(derivative, derivative.structure.count)
            case flat.Call():
                return self._updating(Result.at(0, self._view.layout.result))
            case flat.GradientAndAux():
                return self._with_aux(Result.at(count, self._columns))
            case flat.ValueAndGradient():
                return Result.of(self._with_aux(self.outputs()), Result.at(count, self._columns))
            case flat.Gradient() | flat.Pullback() | flat.HessianProduct():
                return self.gradient
            case flat.Pushforward():
                tangents = Result.at(count, joined(self._rows))
                return self._updating(Result.of(self.outputs(), tangents, *[self.aux()] * has_aux))
            case Hessian() | SparseMatrix(mode=Mode.SYMMETRIC):
                return Result.at(0, self._columns.grafted(itertools.repeat(self._columns)))
            case Jacobian() | SparseMatrix():
                return Result.at(0, joined(self._rows).grafted(itertools.repeat(self._columns)))
        return self._with_aux(self.outputs())


def _where(structure: Structure, is_present: Iterable[bool]) -> Structure:
    """The structure with only some of its leaves."""
    return structure.grafted(LEAF if present else ABSENT for present in is_present)
