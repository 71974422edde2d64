"""Whether some run of one access and some run of another can touch the same cell, in loops of any shape.

`dependence.py` compares whole ranges, which is quick, but cannot see that in

    for i: for j < i: for k < j:  a[i, j] -= a[i, k] * a[k, j]

no cell is written after it has been read as a factor. So here we write down all that is known of the two runs, as
inequalities: the bounds of their loops, the conditions of their branches, their order, and that their subscripts are
equal. If those have no solution, the accesses never meet. A product of unknowns counts as one more unknown.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product, takewhile
from typing import NamedTuple

from mlir import ir
from mlir.dialects.arith import CmpIPredicate

from enzyme_mlir.analysis.indices import Polynomial, width_of
from enzyme_mlir.analysis.inequalities import ONE, Row, is_unsolvable
from enzyme_mlir.ir.control import CHOICES
from enzyme_mlir.ir.loops import Loop, is_loop
from enzyme_mlir.ir.traversal import ancestors, body_of, defining_op, is_defined_in

_MOST_CASES = 3
"""How many minima and maxima are split into their two cases."""
_SIGN_OF_EXTREME = {"arith.maxsi": 1, "arith.minsi": -1}
_MARGINS = {"slt": [(-1, -1)], "sle": [(-1, 0)], "sgt": [(1, -1)], "sge": [(1, 0)], "eq": [(1, 0), (-1, 0)]}
"""For a comparison of x with y: each `(a, b)` says that `a * (x - y) + b` is not negative."""
_NEGATED = {"slt": "sge", "sle": "sgt", "sgt": "sle", "sge": "slt", "ne": "eq"}


class Touch(NamedTuple):
    """An access to one cell. None stands for a subscript that is not known."""

    op: ir.Operation
    subscripts: Sequence[Polynomial | None]


def may_coincide(
    first: Touch, second: Touch, across: ir.Operation | None = None, *, falling: Polynomial | None = None
) -> bool:
    """Whether their subscripts may be equal, in the same iteration of every loop around both.

    With `across`, that holds only for the loops around that one. In it, `second` is in a later iteration.
    With `falling`, only runs count in which that number is less for `second` than for `first`.
    """
    system = _System(across)
    for one, other in zip(first.subscripts, second.subscripts, strict=True):
        if one is not None and other is not None:
            system.rows += [system.row((one * sign, 0), (other * -sign, 1)) for sign in (1, -1)]
    for run, touch in enumerate((first, second)):
        system.rows += [system.row((fact, run)) for fact in _facts_at(touch.op)]
    if across is not None and is_loop(across) and not ((loop := Loop(across)).is_unsigned or loop.is_parallel):
        counter = Polynomial.opaque(loop.counter)
        system.rows.append(system.row((counter - 1, 1), (-counter, 0)))
    if falling is not None:
        system.rows.append(system.row((falling - 1, 0), (-falling, 1)))
    return not all(is_unsolvable([*system.rows, *case]) for case in system.cases())


def differ_by_counters(first: Touch, second: Touch) -> bool:
    """Whether `may_coincide` is worth its time: some subscripts differ by a counter, and by nothing that is loaded."""
    for one, other in zip(first.subscripts, second.subscripts, strict=True):
        unknowns = (one - other).unknowns if one is not None and other is not None else []
        owners = {(defining_op(each) or each.owner.owner.operation).name for each in unknowns}
        if "scf.for" in owners and "memref.load" not in owners:
            return True
    return False


def may_follow(first: Touch, second: Touch, within: ir.Block) -> bool:
    """Whether `second` may touch a cell after `first` has, during one run of a block that holds both."""
    owner = within.owner.operation
    one, other = ([each.op, *takewhile(lambda op: op != owner, ancestors(each.op))] for each in (first, second))
    common = [op for op in one[1:] if op in other]
    left, right = one[-len(common) - 1], other[-len(common) - 1]
    is_before = left.is_before_in_block(right) if left.block == right.block else common[0].name not in CHOICES
    loops = [op for op in common if op.name not in CHOICES]
    return any(may_coincide(first, second, across) for across in [*([None] if is_before else []), *loops])


def _facts_at(op: ir.Operation) -> Iterator[Polynomial]:
    """Polynomials that are not negative wherever the op runs."""
    inner = op
    for outer in ancestors(op):
        if is_loop(outer) and not (loop := Loop(outer)).is_unsigned and width_of(loop.counter) <= 64:
            counter = Polynomial.opaque(loop.counter)
            yield from (counter - Polynomial.of(loop.lower), Polynomial.of(loop.upper) - counter - 1)
        elif outer.name == "scf.if":
            yield from implied_by(outer.operands[0], holds=inner.block == body_of(outer))
        inner = outer


def implied_by(condition: ir.Value, *, holds: bool) -> Iterator[Polynomial]:
    """Polynomials that are not negative if a condition holds, or if it does not."""
    op = defining_op(condition)
    if op is not None and op.name == "arith.cmpi" and 1 < width_of(op.operands[0]) <= 64:
        predicate = CmpIPredicate(op.attributes["predicate"].value).name
        difference = Polynomial.of(op.operands[0]) - Polynomial.of(op.operands[1])
        for sign, offset in _MARGINS.get(predicate if holds else _NEGATED.get(predicate, ""), ()):
            yield difference * sign + offset


class _System:
    """A value that is defined in `across` is one variable in run 0, and another in run 1."""

    def __init__(self, across: ir.Operation | None) -> None:
        self._across = across
        self.rows: list[Row] = []
        self._factors: dict[tuple[ir.Value, int], int] = {}
        self._variables: dict[tuple[int, ...], int] = {(): ONE}
        self._extremes: list[tuple[ir.Operation, int]] = []

    def row(self, *parts: tuple[Polynomial, int]) -> Row:
        """The sum of some polynomials, each as it is in one run."""
        row: dict[int, int] = {}
        for polynomial, run in parts:
            for factors, coefficient in polynomial.terms.items():
                key = tuple(sorted(self._factor(each, run) for each in factors))
                variable = self._variables.setdefault(key, len(self._variables))
                row[variable] = row.get(variable, 0) + coefficient
        return row

    def _factor(self, value: ir.Value, run: int) -> int:
        if (value, run) not in self._factors:
            if run and (self._across is None or not is_defined_in(value, self._across)):
                self._factors[value, run] = self._factor(value, 0)
            else:
                self._factors[value, run] = len(self._factors)
                if (op := defining_op(value)) is not None and op.name in _SIGN_OF_EXTREME:
                    self._extremes.append((op, run))
        return self._factors[value, run]

    def cases(self) -> Iterator[Sequence[Row]]:
        """A maximum is at least each of its operands, and at most one of them."""
        choices = []
        for op, run in self._extremes:  # The list grows meanwhile.
            sign = _SIGN_OF_EXTREME[op.name]
            excesses = [(Polynomial.opaque(op.result) - Polynomial.of(each)) * sign for each in op.operands]
            self.rows += [self.row((excess, run)) for excess in excesses]
            choices.append([self.row((-excess, run)) for excess in excesses])
        return product(*choices[:_MOST_CASES])
