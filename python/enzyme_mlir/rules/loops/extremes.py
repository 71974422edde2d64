"""A running maximum or minimum gives all its adjoint to one iteration: the last that replaced it.

    best = maximumf(best, candidate)        wins = candidate < best
                                            best = select(wins, candidate, best)
                                            where = select(wins, i, where)

On the right, `best` and `where` are both *selections*. That is what C's `if` and `std::min` become.
"""

from __future__ import annotations

from collections.abc import Callable

from mlir import ir

from enzyme_mlir.autodiff.task import Task
from enzyme_mlir.interfaces.terms import Evaluator, Term
from enzyme_mlir.ir import build
from enzyme_mlir.ir.loops import CountedLoop
from enzyme_mlir.ir.traversal import defining_op, users_of
from enzyme_mlir.rules.arith import SECOND_WINS

NO_WINNER = -1
"""The extreme is still the initial value."""


def selections(loop: CountedLoop) -> set[int]:
    """The positions of the carried values that an iteration only keeps or replaces, and that nothing else observes."""
    choices = {position: op for position in range(len(loop.carried)) if (op := _choice_at(loop, position))}
    while observed := [n for n in choices if not _only_decides(loop.carried[n], choices[n], [*choices.values()])]:
        choices = {position: op for position, op in choices.items() if position not in observed}
    return set(choices)


def _choice_at(loop: CountedLoop, position: int) -> ir.Operation | None:
    op = defining_op(loop.yielded[position])
    if op is None or op.name not in (*SECOND_WINS, "arith.select") or len(users_of(op.result)) != 1:
        return None
    is_scalar = isinstance(op.result.type, ir.FloatType | ir.IntegerType | ir.IndexType)
    return op if is_scalar and list(op.operands)[-2:].count(loop.carried[position]) == 1 else None


def _only_decides(running: ir.Value, own: ir.Operation, choices: list[ir.Operation]) -> bool:
    """Whether a value serves only its own choice, and comparisons that are the conditions of these choices."""
    tests = [user for user in users_of(running) if user != own]
    if any(test.name != "arith.cmpf" for test in tests):
        return False
    return all(use.owner.operation in choices and not use.operand_number for test in tests for use in test.result.uses)


def candidate_of(running: ir.Value, chosen: ir.Value) -> ir.Value:
    *_, first, second = chosen.owner.operands
    return second if first == running else first


def candidate_wins(running: ir.Value, chosen: ir.Value, primal: Callable[[ir.Value], ir.Value], task: Task) -> ir.Value:
    """Ties go as for the op itself. `primal` gives its operands, where we build."""
    choice = chosen.owner.operation
    if choice.name == "arith.select":
        condition, if_true, _ = choice.operands
        return build.integer("xori", primal(condition), 1) if if_true == running else primal(condition)
    symbols = dict(zip((Term("x"), Term("y")), choice.operands, strict=True))
    second_wins = SECOND_WINS[choice.name](*symbols)
    evaluator = Evaluator(task.arithmetic, lambda symbol: primal(symbols[symbol]), task.symbols)
    return evaluator[second_wins if choice.operands[0] == running else ~second_wins]
