"""Families of ops whose facts and handlers follow from one line each.

`elementwise`, `linear` and `views` are here. `branches` and `cells` have the families of conditionals, and of loads and
stores. `rounding` bounds the rounding error of elementwise ops.
"""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Sequence
from itertools import compress

from mlir import ir

from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.interfaces.facts import Facts
from enzyme_mlir.interfaces.registry import MODELS, model_of, register
from enzyme_mlir.interfaces.terms import Evaluator, Term, equal, isnan, where, zero_wins
from enzyme_mlir.interfaces.values import Arithmetic, is_complex, is_continuous, is_reference
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.cloning import clone_with
from enzyme_mlir.ir.traversal import defining_op
from enzyme_mlir.rules.families.rounding import bound_error
from enzyme_mlir.support.errors import DifferentiationError, Note

Rule = Callable[..., Term | tuple[Term | None, ...]]
Transpose = Callable[..., Sequence[ir.Value | None]]

ELEMENTWISE: dict[str, Partials] = {}


class Partials:
    """An elementwise rule, called on symbols: `rule(d, *operands, out)` scales `d` by each operand's partial."""

    def __init__(self, rule: Rule, *, as_written: bool, strong_tangents: bool) -> None:
        self._as_written, self._strong_tangents = as_written, strong_tangents
        self._d, *self._primals = symbols = [Term(name) for name in inspect.signature(rule).parameters]
        terms = rule(*symbols)
        self.terms = terms if isinstance(terms, tuple) else (terms,)
        if len(self.terms) != len(symbols) - 2 or not all(t is None or isinstance(t, Term) for t in self.terms):
            raise TypeError("an elementwise rule takes (d, *operands, out), and gives a term or None for each operand")
        self._has_term = [term is not None for term in self.terms]
        self._only_routes = all(term is None or term.is_routing for term in self.terms)
        self._only_passes = all(term is self._d for term in self.terms)
        self._guarded = [t if t is None or t.is_routing else zero_wins(self._d, t) for t in self.terms]
        self._vanishing = [t if t is None else _zero_if_vanished(symbols[-1], t) for t in self._guarded]

    def scale(
        self, sweep: ForwardSweep | ReverseSweep, d: ir.Value, positions: Sequence[int], primals: Sequence[ir.Value]
    ) -> list[ir.Value]:
        """`d` times the partial of each operand in `positions`. `primals` are the operands and then the result."""
        if self._only_passes:
            return [d] * len(positions)
        request = sweep.task.request
        is_strong = request.strong_zero or (self._strong_tangents and not request.reverse)
        terms = self._guarded if is_strong or _has(marks.STRONG_ZERO, primals[-1]) else self.terms
        if not request.reverse and _has(marks.MAY_VANISH, primals[-1]):
            terms = self._vanishing
        evaluator = Evaluator(
            Arithmetic(fast_math=False) if self._as_written else sweep.arithmetic,
            lambda symbol: sweep.primal(primals[self._primals.index(symbol)]),
            sweep.task.symbols,
        )
        evaluator[self._d] = d
        return [evaluator.shaped(term, like=d) for position in positions if (term := terms[position]) is not None]

    def describe(self, op: ir.Operation, facts: Facts) -> None:
        facts.flows(compress(op.operands, self._has_term), [op.result])

    def check_and_describe(self, op: ir.Operation, facts: Facts) -> None:
        """For an op whose shape MLIR's verifier does not vouch for, such as a call."""
        types = build.types_of(op.operands)
        if len(types) != len(self.terms) or len(op.results) != 1 or any(map(is_reference, types)):
            raise DifferentiationError(
                op.location,
                f"the elementwise rule for this '{op.name}' takes {len(self.terms)} values and gives one result",
                notes=[Note("it is registered here", model_of(op).origin)],
            )
        self.describe(op, facts)

    def forward(self, op: ir.Operation, sweep: ForwardSweep) -> None:
        sweep.copy(op)
        primals, total = [*op.operands, op.result], None
        if sweep.task.request.estimates_error:
            bound_error(op, sweep, lambda d, position: self.scale(sweep, d, [position], primals))
            return
        for position, operand in enumerate(primals[:-1]):
            if (tangent := sweep.tangent(operand)) is not None:
                for term in self.scale(sweep, tangent, [position], primals):
                    total = sweep.arithmetic.add(total, term)
        sweep.set_tangent(op.result, total)

    def reverse(self, op: ir.Operation, sweep: ReverseSweep) -> None:
        primals = [*op.operands, op.result]
        adjoint = sweep.take_adjoint(primals[-1])
        if adjoint is None:
            return
        positions = [n for n, has_term in enumerate(self._has_term) if has_term and sweep.has_adjoint(primals[n])]
        if self._only_routes or not is_complex(adjoint.type):
            terms = self.scale(sweep, adjoint, positions, primals)
        else:  # The transpose of multiplying by a complex number is multiplying by its conjugate.
            conjugate = sweep.arithmetic.apply("complex.conj", [adjoint])
            terms = [
                sweep.arithmetic.apply("complex.conj", [t]) for t in self.scale(sweep, conjugate, positions, primals)
            ]
        for position, term in zip(positions, terms, strict=True):
            sweep.add_to_adjoint(primals[position], term)


def _has(mark: marks.Mark, result: ir.Value) -> bool:
    return (op := defining_op(result)) is not None and mark.is_on(op)


def _zero_if_vanished(out: Term, term: Term) -> Term:
    """The square underflows for a result that is next to nothing, in any precision."""
    return where(equal(out * out, 0) & (isnan(term) | equal(term, math.inf) | equal(term, -math.inf)), 0, term)


def elementwise(name: str, rule: Rule, *, as_written: bool = False, strong_tangents: bool = False) -> None:
    """Both modes of an op with one result, for scalars, vectors and tensors.

    The rule takes `d`, the operands and the result, and gives `d` times each operand's partial derivative, or None for
    an operand that has none. Forward mode passes an operand's tangent as `d`, and reverse mode the result's adjoint.
    A rule whose order of operations guards against overflow is emitted `as_written`, without fast-math flags.
    With `strong_tangents` an operand whose tangent is zero adds nothing, as a constant among active data should not.
    """
    partials = ELEMENTWISE[name] = Partials(rule, as_written=as_written, strong_tangents=strong_tangents)
    register(name, describe=partials.check_and_describe, forward=partials.forward, reverse=partials.reverse)
    if MODELS[name].origin is None and "." in name:
        MODELS[name].describe = partials.describe


def linear(name: str, transpose: Transpose, operands: slice = slice(None)) -> None:
    """An op that is linear in these operands, taken together. Its tangent is the op itself.

    `transpose(op, *adjoints, sweep)` takes an adjoint for each result, and gives one for each of those operands, or
    None for one that is zero or not wanted.
    """

    def linear_operands(op: ir.Operation) -> list[ir.Value]:
        return [operand for operand in list(op.operands)[operands] if is_continuous(operand.type)]

    def describe(op: ir.Operation, facts: Facts) -> None:
        facts.flows(list(op.operands)[operands], op.results)  # Integers too: they may be the bits of floats.

    def forward(op: ir.Operation, sweep: ForwardSweep) -> None:
        for operand in list(op.operands)[operands]:
            if sweep.is_dual(operand) and not is_continuous(operand.type):
                raise DifferentiationError(
                    op.location,
                    f"cannot follow this '{op.name}' of a '{operand.type}' that may be the bits of an active float",
                    hint="move the floats as floats",
                )
        sweep.copy(op)
        if sweep.task.request.estimates_error and op.name == "arith.truncf":  # The only linear op on scalars to round.
            bound_error(op, sweep, lambda d, position: [build.value(op.name, [d], op.result.type)])
        else:
            sweep.mirror(op, linear_operands(op))

    def reverse(op: ir.Operation, sweep: ReverseSweep) -> None:
        adjoints = [sweep.take_adjoint(result) for result in op.results]
        if any(adjoint is not None for adjoint in adjoints):
            terms = transpose(op, *map(sweep.or_zero, op.results, adjoints), sweep)
            for operand, term in zip(linear_operands(op), terms, strict=True):
                sweep.accumulate(operand, term)

    register(name, describe=describe, forward=forward, reverse=reverse)


def copy_and_mirror(op: ir.Operation, sweep: ForwardSweep) -> None:
    """The handler of an op that does to shadows just what it does to primals."""
    sweep.copy(op)
    sweep.mirror(op)


def views(*names: str) -> None:
    """Ops whose first result refers to the memory of their first operand. The shadow's view is the view's shadow."""

    def describe(op: ir.Operation, facts: Facts) -> None:
        facts.views(op.operands[0], op.results[0])

    def shadow(op: ir.Operation, sweep: ReverseSweep) -> ir.Value:
        operands = {v: sweep.shadow(v) if is_reference(v.type) else sweep.primal(v) for v in op.operands}
        return clone_with(op, operands.get).results[0]

    register(*names, describe=describe, forward=copy_and_mirror, augment=copy_and_mirror, shadow=shadow, cost=0)
