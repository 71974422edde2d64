"""The call of a transformed function inside a compiled one, as in `grad(grad(f))` or a force in a time loop.

The function is outlined, and its derivative is requested just as an entry would. So it changes neither its arguments
nor what it has captured. Inner requests are lowered first, and an outer one then differentiates plain code.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from mlir import ir

from enzyme_mlir.api.entries import values
from enzyme_mlir.api.entries.footprint import Footprint
from enzyme_mlir.api.entries.jacobians import Hessian, Jacobian
from enzyme_mlir.api.entries.primal import Primal, mark_distinct
from enzyme_mlir.api.entries.transformations import as_tuple
from enzyme_mlir.api.functions.crossings import (
    Arguments,
    as_from_python,
    at_this_call,
    fitted,
    is_value,
    leaves_returned,
    only,
    rows_of,
)
from enzyme_mlir.api.keywords import as_bytes
from enzyme_mlir.api.structures.layout import joined, outputs_in, spans_of
from enzyme_mlir.frontend.python.language.foreign import Bound
from enzyme_mlir.frontend.python.language.objects import call
from enzyme_mlir.frontend.python.outlining import Kind, Outline
from enzyme_mlir.frontend.python.values.arrays import Array, allocate, as_array, describe
from enzyme_mlir.frontend.python.values.assignment import copy_cells
from enzyme_mlir.frontend.python.values.emitter import Unreachable, emitter, refusal
from enzyme_mlir.frontend.python.values.integers import Size, ensure
from enzyme_mlir.frontend.python.values.loops import nest
from enzyme_mlir.frontend.python.values.scalars import cast
from enzyme_mlir.ir import marks
from enzyme_mlir.ir.memrefs import is_buffer
from enzyme_mlir.support.trees import ABSENT, NONE, Items, Structure

Options = Mapping[str, Any]

_PURE = Footprint(True, True, varies=False, keeps_buffers=False, owns_mallocs=False, frees_others=False)


def expand(
    transformation: str, function: Any, options: Options, arguments: Sequence[Any], keywords: dict[str, Any]
) -> Any:
    """Translate one call."""
    if transformation == "jit":
        return call(function, arguments, keywords)
    if transformation == "batch":
        return _batch(Arguments(function, arguments, keywords), options)
    if options.get("sparse"):
        raise refusal("a sparse matrix cannot be used inside a compiled function", "leave out sparse=True")
    wrt = options.get("wrt", 0)
    count = len(arguments) - (len(as_tuple(wrt)) if transformation in ("jvp", "hvp") else 0)
    given = Arguments(function, arguments[: max(count, 0)], keywords)
    if count < 0:
        raise refusal(f"{transformation} takes the arguments of '{given.name}', then the tangents")
    wrt, out = given.select("wrt", wrt), given.select("out", options.get("out", ()))
    given.take_apart(wrt, as_floats=True)
    for position, column in zip(as_tuple(wrt), given.columns, strict=True):
        if not given.varied or (given.structures[position].is_leaf and not column.count):
            message = f"argument {position} ({given.call.names[position]}) holds no float, so it has no derivative"
            raise refusal(message, "name other arguments in wrt")
    return _DERIVATIVES[transformation](_Run(given, as_tuple(out), options), *arguments[count:])


class Flat:
    """A function from leaves to a list of leaves, and its two derivatives. The results from `first_aux` have none."""

    def __init__(
        self,
        name: str,
        run: Callable[..., Sequence[Any]],
        leaves: Sequence[Any],
        options: Options,
        first_aux: Callable[[], int] | None = None,
    ) -> None:
        self.kinds = [*map(Kind.of, leaves)]
        outline = Outline(name, run, self.kinds)
        self.operands, self.results = outline.operands(leaves), [*map(as_from_python, outline.results)]
        self.primal = _primal_of(outline, options)
        if outline.always_fails:
            self.primal.evaluate(self.operands)
            raise Unreachable
        if first_aux:
            self.primal = replace(self.primal, aux=tuple(range(first_aux(), len(self.results))))

    def evaluate(self) -> list[Any]:
        return _received(self.results, self.primal.evaluate(self.operands))

    def forward(self, wrt: Sequence[int], tangents: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        """The results, and the tangents of those that have any."""
        seeds = {i: self.kinds[i].send(tangent) for i, tangent in zip(wrt, tangents, strict=True)}
        outputs, found = self.primal.forward(self.operands, seeds, with_outputs=True)
        return _received(self.results, outputs), _received([self.results[i] for i in self.primal.varied], found)

    def reverse(
        self, wrt: Sequence[int], adjoints: Sequence[Any], *, with_outputs: bool = False
    ) -> tuple[list[Any], list[Any]]:
        """The results, if they are asked for, and the adjoints of `wrt`."""
        seeds = [self.results[i].send(adjoint) for i, adjoint in zip(self.primal.varied, adjoints, strict=True)]
        outputs, found = self.primal.reverse(self.operands, seeds, wrt, with_outputs=with_outputs)
        return _received(self.results, outputs), _received([as_from_python(self.kinds[i]) for i in wrt], found)


def _primal_of(outline: Outline, options: Options) -> Primal:
    mark_distinct(function := outline.close())
    with at_this_call():
        if (limit := as_bytes(options.get("max_tape"))) is not None:
            marks.MAX_TAPE.put(function, ir.IntegerAttr.get(ir.IntegerType.get_signless(64), limit))
    strong_zero = bool(options.get("strong_zero"))
    return Primal(emitter().symbols, function, _PURE, tuple(outline.written), strong_zero=strong_zero)


def _received(kinds: Sequence[Kind], found: Sequence[ir.Value]) -> list[Any]:
    emitter().owned.update(dict.fromkeys(filter(is_buffer, found)))
    return [*map(Kind.receive, kinds, found)]


class _Outputs:
    """Calls the user's function. Its `output` is the result, and then the arrays of `out`. The `aux` comes last."""

    def __init__(self, given: Arguments, out: Sequence[int], has_aux: bool) -> None:
        self._given, self._out, self._has_aux = given, out, has_aux
        self.output, self.aux = NONE, ABSENT

    def __call__(self, trees: Sequence[Any]) -> list[Any]:
        name, start, ledger = self._given.name, emitter().ledger.tick(), emitter().ledger
        leaves, output = leaves_returned(self._given.apply(self._given.function, trees), name)
        if self._has_aux:
            if not isinstance(output.node, Items) or len(output.children) < 2:
                raise refusal("has_aux needs a function that returns a pair: (output, aux)")
            output, self.aux = output.children[0], joined(output.children[1:])
        outputs, results, aux = list(outputs_in(output)), leaves[: output.count], leaves[output.count :]
        for position in self._out or range(0 if leaves else len(trees)):
            structure = self._given.structures[position]
            held = structure.leaves_of(trees[position])
            chosen = [isinstance(it, Array) and bool(self._out or ledger.last_write(it.storage) > start) for it in held]
            if any(chosen):
                outputs.append(only(structure, chosen))
                results += itertools.compress(held, chosen)
            elif self._out:
                raise refusal(f"out names argument {position}, which holds no array")
        self.output = joined(outputs)
        return [*results, *aux]


class _Run:
    """One call of a derivative. Each public method is a transformation."""

    def __init__(self, given: Arguments, out: Sequence[int], options: Options) -> None:
        self._given, self._options, self._has_aux = given, options, bool(options.get("has_aux"))
        self._outputs, self._columns = _Outputs(given, out, self._has_aux), given.like_wrt(given.columns)

    def _outline(self, passed: Sequence[Any] | None = None) -> Flat:
        given, outputs = self._given, self._outputs
        flat = Flat(
            given.name,
            lambda *leaves: outputs(given.trees(leaves)),
            given.passed if passed is None else passed,
            self._options,
            lambda: outputs.output.count,
        )
        self._rows = rows_of(outputs.output, flat.results)
        if not self._rows:
            raise refusal(f"'{given.name}' has no output that is a float", "return what is to be differentiated")
        return flat

    def _split(self, results: Sequence[Any]) -> tuple[Any, ...]:
        """The output, and the aux if there is one."""
        leaves = iter(results)
        return self._outputs.output.rebuild(leaves), *[self._outputs.aux.rebuild(leaves)] * self._has_aux

    def _with_aux(self, derivative: Any, results: Callable[[], Sequence[Any]]) -> Any:
        return (derivative, self._split(results())[1]) if self._has_aux else derivative

    def _seed(self, flat: Flat) -> Any:
        kind, *others = (flat.results[number] for number in flat.primal.varied)
        shape = kind.shape or ()
        if others or kind.dtype.kind == "c" or not all(isinstance(size, int) and size == 1 for size in shape):
            found = "several" if others else f"an array of rank {len(shape)}" if shape else "a complex number"
            message = f"a gradient needs one real number as output, and '{self._given.name}' gives {found}"
            raise refusal(message, "use jacobian or vjp, or has_aux for what has no derivative")
        one = cast(1, kind.dtype)
        return one if kind.shape is None else as_array(one).view(shape, lambda *_: ())

    def _gradient(self, passed: Sequence[Any] | None = None, *, with_outputs: bool) -> tuple[list[Any], list[Any]]:
        flat = self._outline(passed)
        return flat.reverse(self._given.varied, [self._seed(flat)], with_outputs=with_outputs)

    def _tangents(self, trees: Sequence[Any]) -> list[Any]:
        given = self._given
        names = [f"the tangent of '{given.call.names[position]}'" for position in as_tuple(given.wrt)]
        return _all_fitted(trees, given.columns, [given.passed[i] for i in given.varied], names)

    def grad(self) -> Any:
        results, gradient = self._gradient(with_outputs=self._has_aux)
        return self._with_aux(self._columns.rebuild(gradient), lambda: results)

    def value_and_grad(self) -> Any:
        results, gradient = self._gradient(with_outputs=True)
        return values.one_or_all(self._split(results)), self._columns.rebuild(gradient)

    def jvp(self, *tangents: Any) -> Any:
        results, found = self._outline().forward(self._given.varied, self._tangents(tangents))
        output, *aux = self._split(results)
        return output, joined(self._rows).rebuild(found), *aux

    def vjp(self) -> Any:
        """Each call of the pullback runs the function again, on copies of what it was given."""
        results = (flat := self._outline()).evaluate()
        flat.operands = [values.duplicate(each) if is_buffer(each) else each for each in flat.operands]
        emitter().owned.update(dict.fromkeys(filter(is_buffer, flat.operands)))

        def pullback(*adjoints: Any) -> Any:
            if len(adjoints) != len(self._rows):
                raise refusal(f"this pullback takes {len(self._rows)} adjoints, not {len(adjoints)}")
            names = [f"adjoint {number}" for number in range(len(adjoints))]
            seeds = _all_fitted(adjoints, self._rows, [results[i] for i in flat.primal.varied], names)
            return self._columns.rebuild(flat.reverse(self._given.varied, seeds)[1])

        output, *aux = self._split(results)
        return output, Bound(pullback), *aux

    def hvp(self, *tangents: Any) -> Any:
        given = self._given

        def gradient(*passed: Any) -> list[Any]:
            results, found = self._gradient(passed, with_outputs=self._has_aux)
            return [*found, *results]

        count = len(given.varied)
        flat = Flat(f"{given.name}_grad", gradient, given.passed, self._options, lambda: count)
        results, products = flat.forward(given.varied, self._tangents(tangents))
        return self._with_aux(self._columns.rebuild(products), lambda: results[count:])

    def jacobian(self) -> Any:
        if (mode := self._options.get("mode")) not in (None, "forward", "reverse"):
            raise refusal(f"mode must be 'forward', 'reverse' or None, not {mode!r}")
        flat = self._outline()
        rows = [flat.results[number] for number in flat.primal.varied]
        return self._matrix(flat, Jacobian(tuple(self._given.varied), mode), rows, joined(self._rows))

    def hessian(self) -> Any:
        self._seed(flat := self._outline())
        rows = [flat.kinds[number] for number in self._given.varied]
        return self._matrix(flat, Hessian(tuple(self._given.varied)), rows, self._columns)

    def _matrix(self, flat: Flat, request: Jacobian | Hessian, rows: Sequence[Kind], structure: Structure) -> Any:
        columns = [flat.kinds[number] for number in self._given.varied]
        kinds = [_block(row, column) for row in rows for column in columns]
        blocks = _received(kinds, values.leaves(request.emit(flat.primal, flat.operands)))
        return self._with_aux(structure.grafted(itertools.repeat(self._columns)).rebuild(blocks), flat.evaluate)


_DERIVATIVES = {
    name: getattr(_Run, name) for name in ("grad", "value_and_grad", "jvp", "vjp", "hvp", "jacobian", "hessian")
}


def _all_fitted(trees: Sequence[Any], structures: Sequence[Structure], likes: list[Any], names: list[str]) -> list[Any]:
    parts = zip(trees, structures, spans_of(structures), names, strict=True)
    return [leaf for tree, each, span, name in parts for leaf in fitted(tree, each, [likes[i] for i in span], name)]


def _block(row: Kind, column: Kind) -> Kind:
    shape = (*(row.shape or ()), *(column.shape or ()))
    return as_from_python(Kind(np.result_type(row.dtype, column.dtype), shape or None))


def _batch(given: Arguments, options: Options) -> Any:
    """A loop that evaluates the function on each row, and stacks the results."""
    out = as_tuple(given.select("out", options.get("out", ())))
    mapped = as_tuple(given.select("wrt", options.get("wrt", tuple(range(len(given.call.arguments))))))
    given.take_apart()
    stacks = [given.leaves[leaf] for position in mapped for leaf in given.spans[position]]
    stacks = [each for each in stacks if is_value(each) and not isinstance(each, bool)]
    for each in stacks or [None]:
        if not getattr(each, "ndim", 0):
            hint = "name the arguments that have one: batch(f, wrt=...)"
            raise refusal(f"{describe(each)} has no axis to batch '{given.name}' over", hint)
        ensure(each.shape[0] == stacks[0].shape[0], ValueError, "the arguments of a batch differ in length")
    count, places = stacks[0].shape[0], [leaf for position in mapped for leaf in given.spans[position]]
    is_mapped = [place in places for place, leaf in enumerate(given.leaves) if isinstance(leaf, Array)]
    pairs = [(leaf if maps else leaf.stored(), maps) for leaf, maps in zip(given.passed, is_mapped, strict=True)]
    kinds = [Kind(leaf.dtype, leaf.shape[1:] or None) if maps else Kind.of(leaf) for leaf, maps in pairs]
    outputs = _Outputs(given, out, has_aux=False)
    outline = Outline(given.name, lambda *leaves: outputs(given.trees(leaves)), kinds, is_repeated=True)
    shapes = [(count, *(kind.shape or ())) for kind in outline.results]
    if any(size is None for shape in shapes for size in shape):
        message = f"cannot stack the results of '{given.name}', whose shape may differ from row to row"
        raise refusal(message, "give them one shape, as np.where does")
    results = [allocate(shape, kind.dtype) for shape, kind in zip(shapes, outline.results, strict=True)]
    primal = _primal_of(outline, options)
    with nest([count]) as (lane,):
        operands = outline.operands([_row(leaf, lane) if maps else leaf for leaf, maps in pairs])
        for stack, found in zip(results, _received(outline.results, primal.evaluate(operands)), strict=True):
            copy_cells(stack.view(stack.shape[1:], lambda *index: (lane, *index)), found)
    if outline.always_fails:
        emitter().fail(ValueError, "the results of an empty batch have no known shape")
    return outputs.output.rebuild(results)


def _row(stack: Array, lane: Size) -> Any:
    return stack.view(stack.shape[1:], lambda *index: (lane, *index)) if stack.ndim > 1 else stack.at(lane)
