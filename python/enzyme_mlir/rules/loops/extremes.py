"""A running maximum or minimum, `extreme = choice(extreme, candidate)`, gives all its adjoint to one iteration."""

from __future__ import annotations

from collections.abc import Callable

from mlir import ir

from enzyme_mlir.autodiff.task import Task
from enzyme_mlir.interfaces.terms import Evaluator, Term
from enzyme_mlir.rules.arith import SECOND_WINS

NO_WINNER = -1
"""The extreme is still the initial value."""


def candidate_of(running: ir.Value, chosen: ir.Value) -> ir.Value:
    first, second = chosen.owner.operands
    return second if first == running else first


def candidate_wins(running: ir.Value, chosen: ir.Value, primal: Callable[[ir.Value], ir.Value], task: Task) -> ir.Value:
    """Ties go as for the op itself. `primal` gives its operands, where we build."""
    choice = chosen.owner.operation
    symbols = dict(zip((Term("x"), Term("y")), choice.operands, strict=True))
    second_wins = SECOND_WINS[choice.name](*symbols)
    evaluator = Evaluator(task.arithmetic, lambda symbol: primal(symbols[symbol]), task.symbols)
    return evaluator[second_wins if choice.operands[0] == running else ~second_wins]
