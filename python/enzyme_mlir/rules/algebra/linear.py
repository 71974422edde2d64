"""The terms that rules on matrices are written in, and the two handlers that follow from one rule.

A rule gives the tangents of an op's results, as terms that are linear in the tangents of its operands. Each step of a
term knows its own transpose. So forward mode evaluates the terms, and reverse mode goes through their steps backwards:

    the rule    dx = inverse @ (db - da @ x)
    reverse     g = inverse.T @ dx;   db += g;   da -= g @ x.T

Only the steps between an active operand and an active result become IR.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from operator import add, neg
from typing import Any

from mlir import ir

from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.interfaces.facts import Facts
from enzyme_mlir.interfaces.registry import register
from enzyme_mlir.rules.algebra.matrices import Matrix, axes_for
from enzyme_mlir.rules.algebra.operators import Operator

Step = Callable[[Matrix], Matrix]
Rule = Callable[..., "Linear | tuple[Linear, ...]"]

_numbers = itertools.count()


def _same(x: Matrix) -> Matrix:
    return x


class Linear:
    """`step` of the sum of its `terms`. One without terms is an operand's tangent."""

    def __init__(self, *terms: Linear, step: Step = _same, transpose: Step = _same, is_active: bool = False) -> None:
        self.terms = [each for each in terms if each.is_active]
        self.step, self.transpose = step, transpose
        self.is_active: bool = is_active or bool(self.terms)
        self.number = next(_numbers)
        self.value: Matrix | None = None
        """Its tangent or its adjoint, once a handler has come to it."""

    def then(self, step: Step, transpose: Step | None = None) -> Linear:
        """One more step. Without a `transpose`, it is its own."""
        return Linear(self, step=step, transpose=transpose or step)

    @property
    def T(self) -> Linear:
        return self.then(lambda x: x.T)

    def __add__(self, other: Linear) -> Linear:
        return Linear(self, other)

    def __neg__(self) -> Linear:
        return self.then(neg)

    def __sub__(self, other: Linear) -> Linear:
        return self + -other

    def __mul__(self, factor: Matrix | float) -> Linear:
        return self.then(lambda x: x * factor)

    def __matmul__(self, factor: Matrix | Operator) -> Linear:
        return self.then(lambda x: x @ factor, lambda x: x @ factor.T)

    def __rmatmul__(self, factor: Matrix | Operator) -> Linear:
        return self.then(lambda x: factor @ x, lambda x: factor.T @ x)

    def weighted(self, below: float, on: float, above: float) -> Linear:
        """As `Matrix.weighted`."""
        return self.then(lambda x: x.weighted(below, on, above))

    def dots(self, other: Matrix) -> Linear:
        """The inner product of each column with that of `other`."""
        return self.then(lambda x: (x * other).reduced(), lambda x: other * x)

    def receive(self, adjoint: Matrix) -> None:
        self.value = adjoint if self.value is None else self.value + adjoint


def matrix_rule(*names: str, varying: int = 1) -> Callable[[Rule], Rule]:
    """Register `rule(op, *tangents, *operands, *results)` for routines. The first `varying` operands have tangents."""

    def register_rule(rule: Rule) -> Rule:
        def describe(op: ir.Operation, facts: Facts) -> None:
            facts.flows(
                list(op.operands)[:varying], [x for x in op.results if isinstance(x.type.element_type, ir.FloatType)]
            )

        handlers = {"forward": partial(_forward, rule, varying), "reverse": partial(_reverse, rule, varying)}
        register(*(f"enzyme.routine.{name}" for name in names), describe=describe, **handlers)
        return rule

    return register_rule


def _apply(rule: Rule, op: ir.Operation, tangents: Sequence[Linear], sweep: Any) -> list[tuple[ir.Value, Linear]]:
    """Each result that has a term, with it. A primal is asked for only when a step uses it."""
    primals = [Matrix(partial(sweep.primal, each), axes_for(each.type)) for each in (*op.operands, *op.results)]
    terms = rule(op, *tangents, *primals)
    pairs = zip(op.results, terms if isinstance(terms, tuple) else [terms], strict=False)
    return [(result, term) for result, term in pairs if term.is_active and sweep.task.active.has(result)]


def _in_order(ends: Iterable[Linear]) -> list[Linear]:
    """The steps that lead to these, each after its terms."""
    found = list(dict.fromkeys(ends))
    for each in found:
        found += [term for term in dict.fromkeys(each.terms) if term not in found]
    return sorted((each for each in found if each.terms), key=lambda each: each.number)


def _forward(rule: Rule, varying: int, op: ir.Operation, sweep: ForwardSweep) -> None:
    sweep.copy(op)
    tangents = []
    for tangent in map(sweep.tangent, list(op.operands)[:varying]):
        tangents.append(Linear(is_active=tangent is not None))
        tangents[-1].value = None if tangent is None else Matrix.of(tangent)
    ends = _apply(rule, op, tangents, sweep)
    for each in _in_order(term for _, term in ends):
        each.value = each.step(reduce(add, [term.value for term in each.terms if term.value]))
    for result, term in ends:
        sweep.set_tangent(result, term.value and term.value.tensor)


def _reverse(rule: Rule, varying: int, op: ir.Operation, sweep: ReverseSweep) -> None:
    adjoints = {result: adjoint for result in op.results if (adjoint := sweep.take_adjoint(result)) is not None}
    if not adjoints:
        return
    operands = list(op.operands)[:varying]
    tangents = [Linear(is_active=sweep.has_adjoint(each)) for each in operands]
    ends = [(result, term) for result, term in _apply(rule, op, tangents, sweep) if result in adjoints]
    for result, term in ends:
        term.receive(Matrix.of(adjoints[result]))
    for each in reversed(_in_order(term for _, term in ends)):
        assert each.value is not None
        adjoint = each.transpose(each.value)
        for term in each.terms:
            term.receive(adjoint)
    for operand, tangent in zip(operands, tangents, strict=True):
        sweep.accumulate(operand, tangent.value and tangent.value.tensor)
