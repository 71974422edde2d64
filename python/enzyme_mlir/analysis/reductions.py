"""Values that only collect terms: sums, products, maxima.

A value is a *running total* if all that is done with it is to combine it with a term, or to hand it on through a
branch or an inner loop, until the next total results. Nothing then observes the partial results, so the order of the
terms shows only in rounding. A compensated sum is not one, since it looks at its partial sums.
"""

from __future__ import annotations

from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.ir.fastmath import add, has_flag
from enzyme_mlir.ir.loops import Loop, is_loop
from enzyme_mlir.ir.traversal import blocks_in, constant_of, terminator_of

_FLOAT_COMBINERS = ("addf", "mulf", "maximumf", "minimumf", "maxnumf", "minnumf")
_INTEGER_COMBINERS = ("addi", "muli", "andi", "ori", "xori", "maxsi", "minsi", "maxui", "minui")
# For each op: the reduction it takes part in, and the operands that may be the total.
_UPDATES = {f"arith.{name}": (f"arith.{name}", (0, 1)) for name in (*_FLOAT_COMBINERS, *_INTEGER_COMBINERS)} | {
    "arith.subf": ("arith.addf", (0,)),
    "arith.subi": ("arith.addi", (0,)),
    "math.fma": ("arith.addf", (2,)),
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
        return (
            add(left, right) if self.combiner == "arith.addf" else build.value(self.combiner, [left, right], left.type)
        )


def running_total(start: ir.Value, end: ir.Operation, position: int) -> Total | None:
    """How `start` becomes an operand of `end`, if it is a running total all the way."""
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
            elif (merge := _merge(user, number, end)) is not None:
                reached = merge[0]
                must_be_totals += merge[1]
            else:
                return None
            pending += [value for value in reached if value not in totals]
            totals.update(reached)
    combiners = {_UPDATES[update.name][0] for update in updates}
    is_linear = all(sum(operand in totals for operand in update.operands) == 1 for update in updates)
    if len(combiners) != 1 or not is_linear or not totals.issuperset(must_be_totals):
        return None
    return Total(combiners.pop(), updates)


def _merge(user: ir.Operation, number: int, end: ir.Operation) -> tuple[list[ir.Value], list[ir.Value]] | None:
    """Where control flow hands an operand on: the values it becomes, and all that those may come from."""
    if user.name == "arith.select" and number > 0:
        return [user.result], list(user.operands)[1:]
    owner, position = (user.parent, number) if user.name == "scf.yield" else (user, number - 3)
    if user == end or position < 0:
        return None
    if is_loop(owner):
        loop = Loop(owner)
        return [loop.carried[position], loop.results[position]], [loop.initial[position], loop.yielded[position]]
    if owner.name == "scf.if":
        return [owner.results[position]], [terminator_of(block).operands[position] for block in blocks_in(owner)]
    return None


def total_at(loop: Loop, position: int) -> Total | None:
    return running_total(loop.carried[position], loop.terminator, position)
