"""A Python function whose derivatives are other Python functions, and stopping a derivative.

A call becomes one of a function with `enzyme.derivatives` (`rules/given.py`), which takes and gives values:

    whole(arguments, captured) -> results               the user's function
    forward(..., tangents) -> results, tangents         whole, then the forward rule
    augment(...) -> results, and all that it has seen   whole
    reverse(all that, adjoints) -> adjoints             the reverse rule

A rule is linear in the derivative that it is given, so a missing one is the transpose of the other.
"""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Sequence
from typing import Any

from mlir import ir

from enzyme_mlir.api.entries import values
from enzyme_mlir.api.entries.primal import define
from enzyme_mlir.api.entries.storage import view
from enzyme_mlir.api.entries.transformations import as_tuple
from enzyme_mlir.api.functions.calls import name_of
from enzyme_mlir.api.functions.crossings import (
    Arguments,
    fitted,
    is_float,
    is_value,
    leaves_returned,
    private,
    rows_of,
    zeros_like,
)
from enzyme_mlir.api.functions.nested import Flat, Options
from enzyme_mlir.api.functions.options import checked
from enzyme_mlir.api.structures.layout import joined
from enzyme_mlir.dialect import ops
from enzyme_mlir.frontend.python.outlining import Kind, Outline, captured_by_any
from enzyme_mlir.frontend.python.transformed import Transformed, transforms
from enzyme_mlir.frontend.python.values.arrays import Array, tabulate
from enzyme_mlir.frontend.python.values.dispatch import defines
from enzyme_mlir.frontend.python.values.emitter import Unreachable, emitter, refusal
from enzyme_mlir.frontend.python.values.scalars import Scalar
from enzyme_mlir.interfaces.values import is_continuous, zero_like
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.memrefs import is_buffer
from enzyme_mlir.ir.symbols import name_of as symbol_of
from enzyme_mlir.support.errors import ArgumentError
from enzyme_mlir.support.trees import NONE

_DEEPEST_RULE = 3
"""A rule may call its own function, so rules inside rules must end somewhere."""

_Rule = Callable[..., Any] | None


@transforms
def custom_rule(function: _Rule = None, /, wrt: Any = 0, *, forward: _Rule = None, reverse: _Rule = None) -> Any:
    """The same function, whose derivatives for the arguments in `wrt` come from rules. One of the two is enough.

    `forward(d, out, *args)` takes the tangent of `wrt`, and gives that of the result `out`.
    `reverse(d, out, *args)` takes the adjoint of the result, and gives that of `wrt`.
    """
    rules = {mode: rule for mode, rule in (("forward", forward), ("reverse", reverse)) if rule is not None}
    if not rules or not all(map(callable, rules.values())):
        raise ArgumentError(None, "custom_rule needs a function as forward=, as reverse=, or as both")
    if function is None:
        return functools.partial(custom_rule, wrt=wrt, **rules)
    return _WithRules(function, "custom_rule", checked("grad", {"wrt": wrt}) | rules)


class Annotated(Transformed):
    """Outside a compiled function, it just calls the function. As inside one, the arrays that it gives are new."""

    hides_self = False

    def __init__(self, function: Any, transformation: str, options: Options) -> None:
        if not callable(function):
            raise ArgumentError(None, f"{transformation} takes a function, not a {type(function).__name__}")
        functools.update_wrapper(self, function, updated=())
        self.function, self.transformation, self.options = function, transformation, options

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return copy.deepcopy(self.function(*arguments, **keywords))

    def __get__(self, owner: Any, _: type | None = None) -> Any:
        return self if owner is None else functools.partial(self, owner)

    def __reduce__(self) -> str | tuple[object, ...]:
        return self.global_name or (type(self), (self.function, self.transformation, self.options))


class _WithRules(Annotated):
    @staticmethod
    def expand(_: str, function: Any, options: Options, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        given = Arguments(function, arguments, keywords)
        given.take_apart(given.select("wrt", options["wrt"]))
        for mode in sorted(options.keys() - {"wrt"}):
            given.require_fit(options[mode], 2, f"a rule takes (d, out), and then the arguments of '{given.name}'")
        return _Call(given, options).emit()


def require_no_writes(outline: Outline, role: str) -> None:
    if outline.written:
        message = f"'{outline.name}' writes to an array that it is given or has captured, which {role} must not do"
        raise refusal(message, "let it work on a copy, x = x.copy(), and return that")


class _Call:
    def __init__(self, given: Arguments, options: Options) -> None:
        self._given, self._rules, self._structure = given, options, NONE
        self._kinds = [Kind.of(leaf).by_value for leaf in given.passed]
        self._body = Outline(given.name, self._run, self._kinds)
        self._floats = [number for number, kind in enumerate(self._body.results) if kind.is_float]

    def _run(self, *passed: Any) -> list[Any]:
        given = self._given
        leaves, self._structure = leaves_returned(given.apply(given.function, given.trees(passed)), given.name)
        return leaves

    def emit(self) -> Any:
        given, body, depth = self._given, self._body, emitter().once(emitter().prologue, _Call, list[_Call])
        rules = []
        if self._floats and len(depth) < _DEEPEST_RULE:
            depth.append(self)
            rules = [self._outline_rule("forward"), self._outline_rule("reverse")]
            depth.pop()
        for outline in (body, *rules):
            require_no_writes(outline, "a function with a custom rule")
        captured = captured_by_any([body, *rules])
        operands = [kind.send(leaf) for kind, leaf in zip(self._kinds, given.passed, strict=True)]
        operands += [build.read_tensor(value) if is_buffer(value) else value for value in captured]
        operands = [value if number in given.varied else self._fixed(value) for number, value in enumerate(operands)]
        functions = [_on_values(each.close(captured)) for each in (body, *rules)]
        whole = functions[0]
        derivatives = self._derivatives(operands, *functions) if rules else self._none()
        marks.DERIVATIVES.put(whole, ir.DictAttr.get(derivatives))
        results = build.call(whole, operands)
        if body.always_fails:
            raise Unreachable
        return self._structure.rebuild(map(Kind.receive, body.results, results))

    def _fixed(self, value: ir.Value) -> ir.Value:
        """The rules know nothing of this operand, so it is an error if it has a derivative."""
        if not is_continuous(value.type):
            return value
        reason = (
            f"the custom rule of '{self._given.name}' is only for wrt={self._rules['wrt']!r}, and here another"
            " argument, or a value that it has captured, has a derivative; name that in wrt, or use em.stop_gradient"
        )
        attributes = {"reason": ir.StringAttr.get(reason)}
        return ops.create("enzyme.refuse_derivatives", [value], [value.type], attributes).result

    def _none(self) -> dict[str, ir.Attribute]:
        reason = f"custom rules that call one another have derivatives up to order {_DEEPEST_RULE}"
        return dict.fromkeys(("forward", "augment", "reverse"), ir.StringAttr.get(reason))

    def _outline_rule(self, mode: str) -> Outline:
        """It takes the derivatives, the results, and the passed arguments."""
        results, count = self._body.results, len(self._body.results)
        inputs, outputs = [self._kinds[i] for i in self._given.varied], [results[i] for i in self._floats]
        name = name_of(self._rules[mode]) if mode in self._rules else f"{self._given.name}_{mode}"
        taken, returned = (inputs, outputs) if mode == "forward" else (outputs, inputs)

        def run(*leaves: Any) -> list[Any]:
            vector, out, passed = leaves[: len(taken)], leaves[len(taken) :][:count], leaves[len(taken) + count :]
            likes = [out[i] for i in self._floats] if mode == "forward" else [passed[i] for i in self._given.varied]
            if mode in self._rules or not vector:
                return self._apply(mode, vector, out, passed, likes)
            other = "reverse" if mode == "forward" else "forward"
            zeros = [*map(zeros_like, likes)]
            linear = Flat(name, lambda *given: self._apply(other, given, out, passed, vector), zeros, {})
            return linear.reverse(range(len(zeros)), vector)[1]

        return Outline(name, run, [*taken, *results, *self._kinds], returned)

    def _apply(
        self, mode: str, vector: Sequence[Any], out: Sequence[Any], passed: Sequence[Any], likes: Sequence[Any]
    ) -> list[Any]:
        """Translate one of the user's rules, whose results are to be like `likes`."""
        given, rows = self._given, joined(rows_of(self._structure, self._body.results))
        if not vector or not likes:
            return [*map(zeros_like, likes)]
        vector, out = private(vector), private(out)
        taken = self._tangent(vector) if mode == "forward" else rows.rebuild(vector)
        try:
            found = given.apply(self._rules[mode], [taken, self._structure.rebuild(out), *given.trees(passed)])
            structure = rows if mode == "forward" else given.like_wrt(given.columns)
            return fitted(found, structure, likes, f"the result of the {mode} rule of '{given.name}'")
        except Unreachable:
            return [*map(zeros_like, likes)]

    def _tangent(self, vector: Sequence[Any]) -> Any:
        """That of an integer is zero, so that one rule serves `f(x, 2)` and `f(x, 2.0)`."""
        given, tangents = self._given, iter(vector)
        leaves = [given.leaves[leaf] for position in as_tuple(given.wrt) for leaf in given.spans[position]]
        structure = given.like_wrt([given.structures[position] for position in as_tuple(given.wrt)])
        return structure.rebuild(
            next(tangents) if is_float(leaf) else zeros_like(leaf) if is_value(leaf) else None for leaf in leaves
        )

    def _derivatives(
        self, operands: list[ir.Value], whole: ir.Operation, push: ir.Operation, pull: ir.Operation
    ) -> dict[str, ir.Attribute]:
        types, varied, count = build.types_of(operands), self._given.varied, len(operands)
        floats = [number for number, type_ in enumerate(types) if is_continuous(type_)]
        results = [kind.type for kind in self._body.results]

        def forward(given: list[ir.Value]) -> Any:
            out, tangents = build.call(whole, given[:count]), dict(zip(floats, given[count:], strict=True))
            return *out, *build.call(push, [*map(tangents.__getitem__, varied), *out, *given[:count]])

        def augment(given: list[ir.Value]) -> Any:
            return *(out := build.call(whole, given)), *out, *given

        def reverse(given: list[ir.Value]) -> Any:
            seen, adjoints = given[: len(results) + count], given[len(results) + count :]
            found = dict(zip(varied, build.call(pull, [*adjoints, *seen]), strict=True))
            return tuple(found[i] if i in found else zero_like(seen[len(results) + i]) for i in floats)

        inputs = {
            forward: [*types, *map(types.__getitem__, floats)],
            augment: types,
            reverse: [*results, *types, *map(results.__getitem__, self._floats)],
        }
        name, symbols = symbol_of(whole), emitter().symbols
        made = {it.__name__: define(symbols, f"{name}_{it.__name__}", inputs[it], it)[0] for it in inputs}
        return {role: ir.FlatSymbolRefAttr.get(symbol_of(function)) for role, function in made.items()}


def _on_values(function: ir.Operation) -> ir.Operation:
    """A caller that takes tensors in place of buffers."""
    inputs = list(wanted := function.attributes["function_type"].value.inputs)
    buffers = [number for number, type_ in enumerate(inputs) if values.is_buffer(type_)]
    for number in buffers:
        inputs[number] = ir.RankedTensorType.get(inputs[number].shape, inputs[number].element_type)

    def body(given: list[ir.Value]) -> Any:
        copies = {number: values.duplicate(given[number]) for number in buffers}
        results = build.call(function, [view(copies.get(i, each), wanted[i]) for i, each in enumerate(given)])
        values.release([*copies.values()])
        return tuple(results)

    return define(emitter().symbols, symbol_of(function), inputs, body)[0] if buffers else function


def stop_gradient(value: Any) -> Any:
    """A copy of a number, an array or a tree of them, through which no derivative passes."""
    return copy.deepcopy(value)


@defines(stop_gradient)
def _stop_gradient(value: Any) -> Any:
    def stopped(leaf: Any) -> Any:
        if isinstance(leaf, Array):
            return tabulate(leaf.shape, leaf.dtype, lambda *index: stopped(leaf.at(*index)), is_free=True)
        if not (isinstance(leaf, Scalar) and is_float(leaf)):
            return leaf
        ignored = ops.create("enzyme.ignore_derivatives", [leaf.value], [leaf.value.type]).result
        return Scalar(ignored, leaf.dtype, is_weak=leaf.is_weak)

    leaves, structure = leaves_returned(value, "stop_gradient")
    return structure.rebuild(map(stopped, leaves))
