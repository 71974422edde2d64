"""Values that only collect terms: sums, products, maxima.

A value is a *running total* if all that is done with it is to combine it with a term, or to hand it on through a
branch or an inner loop, until the next total results. Nothing then observes the partial results.

    for i carrying s:                   for i carrying s:
      if x[i] > 0:  s = s + x[i]          s = s + x[i];  y[i] = s
    a running total                     not one: `y` sees the partial sums

The search follows every use forwards from the first value, and gives up at any use of another kind. It then checks that
each update has exactly one total among its operands, and that control flow never joins a total with something else.

The back end may reorder the terms of a total, which shows only in rounding. A compensated sum is no running total, so
it keeps its order. For the rules, the adjoint of a sum is the same in every iteration.
"""

from __future__ import annotations

from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.interfaces.values import is_complex
from enzyme_mlir.ir import build
from enzyme_mlir.ir.control import Channel, control_of
from enzyme_mlir.ir.fastmath import add, has_flag
from enzyme_mlir.ir.loops import CountedLoop
from enzyme_mlir.ir.traversal import constant_of, terminator_of

_FLOAT_COMBINERS = ("addf", "mulf", "maximumf", "minimumf", "maxnumf", "minnumf")
_INTEGER_COMBINERS = ("addi", "muli", "andi", "ori", "xori", "maxsi", "minsi", "maxui", "minui")
ADDENDS = {"arith.addf": (0, 1), "arith.subf": (0,), "math.fma": (2,), "complex.add": (0, 1), "complex.sub": (0,)}
"""For each op on floats, the operands that it only adds to."""
# For each op: the reduction it takes part in, and the operands that may be the total.
_UPDATES = {
    **{f"arith.{name}": (f"arith.{name}", (0, 1)) for name in (*_FLOAT_COMBINERS, *_INTEGER_COMBINERS)},
    **{name: ("arith.addf", positions) for name, positions in ADDENDS.items()},
    "arith.subi": ("arith.addi", (0,)),
}
# The others may take a term twice, so the initial value serves as their identity.
_IDENTITIES = {"arith.addf": -0.0, "arith.mulf": 1.0, "arith.addi": 0, "arith.muli": 1, "arith.xori": 0}
_ROUNDING = ("arith.addf", "arith.mulf")


@dataclass(frozen=True)
class Total:
    """How a running total is updated."""

    combiner: str
    updates: list[ir.Operation]

    @property
    def is_reorderable(self) -> bool:
        """Whether the order of the terms makes no difference, or the fast-math flags allow one."""
        return self.combiner not in _ROUNDING or all(has_flag(update, "reassoc") for update in self.updates)

    @property
    def is_plain_sum(self) -> bool:
        """A sum, and not the trick of rounding by `(x + big) - big`."""
        terms = [term for op in self.updates if op.name != "math.fma" for term in op.operands]
        subtracted = [op.operands[1] for op in self.updates if op.name == "arith.subf"]
        constants = sum(constant_of(term) is not None for term in terms)
        return self.combiner == "arith.addf" and constants < 2 and all(terms.count(term) == 1 for term in subtracted)

    def identity(self, initial: ir.Value) -> ir.Value:
        """What to start a further partial total from, when the first starts from `initial`."""
        return build.constant(initial.type, _IDENTITIES[self.combiner]) if self.combiner in _IDENTITIES else initial

    def combine(self, left: ir.Value, right: ir.Value) -> ir.Value:
        """Build the total of two partial totals."""
        return (
            add(left, right) if self.combiner == "arith.addf" else build.value(self.combiner, [left, right], left.type)
        )


def running_total(start: ir.Value, end: ir.Operation, position: int) -> Total | None:
    """How `start` becomes an operand of `end`, if it is a running total of real numbers or integers all the way."""
    updates = _updates_between(start, end, position) or []
    combiners = {_UPDATES[update.name][0] for update in updates}
    return Total(combiners.pop(), updates) if len(combiners) == 1 and not is_complex(start.type) else None


def total_at(loop: CountedLoop, position: int) -> Total | None:
    """How the loop updates one of its carried values, if that is a running total."""
    return running_total(loop.carried[position], loop.terminator, position)


def is_sum(loop: CountedLoop, position: int) -> bool:
    """Whether the loop does nothing with a carried value but add floats to it, real or complex. It may add none."""
    updates = _updates_between(loop.carried[position], loop.terminator, position)
    return updates is not None and all(update.name in ADDENDS for update in updates)


def _updates_between(start: ir.Value, end: ir.Operation, position: int) -> list[ir.Operation] | None:
    totals, pending = {start}, [start]
    must_be_totals = [end.operands[position]]
    updates: list[ir.Operation] = []
    while pending:
        for use in pending.pop().uses:
            user, number = use.owner.operation, use.operand_number
            if user == end and number == position:
                continue
            if user.name in _UPDATES and number in _UPDATES[user.name][1]:
                updates.append(user)
                reached = [user.result]
            elif user != end and (join := _join_at(user, number)) is not None:
                reached = list(join.targets)
                must_be_totals += join.values
            else:
                return None
            pending += [value for value in reached if value not in totals]
            totals.update(reached)
    is_linear = all(sum(operand in totals for operand in update.operands) == 1 for update in updates)
    return updates if is_linear and totals.issuperset(must_be_totals) else None


def _join_at(user: ir.Operation, number: int) -> Channel | None:
    """Where control flow or a select joins this operand with other values."""
    if user.name == "arith.select":
        return Channel([(user, 1), (user, 2)], [user.result]) if number else None
    control = control_of(user.parent if user == terminator_of(user.block) else user)
    return next((each for each in control.channels if (user, number) in each.sources), None) if control else None
