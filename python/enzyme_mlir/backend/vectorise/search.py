"""Vectorising a search for the greatest or least candidate, and for where it is.

    wins    = candidate > best
    best    = select(wins, candidate, best)      or: maximumf(best, candidate)
    payload = select(wins, something, payload)   any number of these

Each lane searches its share and notes in which iteration it last won; that settles ties between lanes as the
original order would. NaNs and the sign of a zero are too subtle for this, so a search that may have met them is
`doubtful`, and the original loop runs after all.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from mlir import ir
from mlir.dialects import arith

from enzyme_mlir.backend.vectorise import vectors
from enzyme_mlir.backend.vectorise.carried import State
from enzyme_mlir.backend.vectorise.widening import Widener
from enzyme_mlir.ir import build
from enzyme_mlir.ir.loops import Loop
from enzyme_mlir.ir.traversal import constant_of, defining_op, users_of

# An outcome for each way that numbers compare: the candidate is less than the best, equal to it, greater.
# None if that does not decide it.
Outcomes = tuple[bool | None, ...]
_GREATEST = {"arith.maximumf": True, "arith.maxnumf": True, "arith.minimumf": False, "arith.minnumf": False}
_RELATIONS = {"eq": "=", "gt": ">", "ge": "=>", "lt": "<", "le": "<=", "ne": "<>", "rd": "<=>", "no": ""}


def _float_test(predicate: str, left: ir.Value, right: ir.Value) -> ir.Value:
    return arith.cmpf(arith.CmpFPredicate[predicate.upper()], left, right)


def _logic(name: str, left: bool | None, right: bool | None) -> bool | None:
    if left is not None and right is not None:
        return {"arith.andi": left and right, "arith.ori": left or right, "arith.xori": left != right}[name]
    decisive = {"arith.andi": False, "arith.ori": True}.get(name)
    return decisive if decisive in (left, right) else None


class _Comparison:
    """Evaluates conditions that depend only on how the candidate compares with the best."""

    def __init__(self, candidate: ir.Value, best: ir.Value) -> None:
        self.ranks = {candidate: (0, 1, 2), best: (1, 1, 1)}
        self.sees_signs = False
        self.tests: set[ir.Operation] = set()

    def outcomes(self, condition: ir.Value) -> Outcomes | None:
        op = defining_op(condition)
        if op is None:
            return None
        if (constant := constant_of(condition)) is not None:
            return (bool(constant),) * 3
        self.tests.add(op)
        if op.name in ("arith.andi", "arith.ori", "arith.xori"):
            left, right = map(self.outcomes, op.operands)
            return left and right and tuple(_logic(op.name, *pair) for pair in zip(left, right, strict=True))
        if op.name != "arith.cmpf":
            return None
        holds = _RELATIONS.get(arith.CmpFPredicate(op.attributes["predicate"].value).name[1:].lower())
        if holds is not None and all(operand in self.ranks for operand in op.operands):
            pairs = zip(*(self.ranks[operand] for operand in op.operands), strict=True)
            return tuple("=><"[(a > b) - (a < b)] in holds for a, b in pairs)
        return (None, "=" in holds, None) if holds is not None and self._are_signs(*op.operands) else None

    def _are_signs(self, left: ir.Value, right: ir.Value) -> bool:
        """Whether they are the signs of the two, which break a tie between zeros. Other equals have equal signs."""
        signs = [op for op in map(defining_op, (left, right)) if op is not None and op.name == "math.copysign"]
        if len(signs) < 2 or any(constant_of(op.operands[0]) != 1 or op.operands[1] not in self.ranks for op in signs):
            return False
        self.tests.update(signs)
        self.sees_signs = True
        return True

    def replacement(self, select: ir.Operation | None, kept: ir.Value) -> tuple[ir.Value, Outcomes] | None:
        """What a select puts in the place of `kept`, and when."""
        if select is None or select.name != "arith.select" or (outcomes := self.outcomes(select.operands[0])) is None:
            return None
        _, if_true, if_false = select.operands
        if if_false == kept:
            return if_true, outcomes
        return (if_false, tuple(_logic("arith.xori", each, True) for each in outcomes)) if if_true == kept else None


@dataclass(frozen=True)
class Search:
    """A carried maximum or minimum, and the values that follow its winner.

    The state is a sum that any NaN spoils, the iteration of the last win, the best, and the payloads.
    """

    loop: Loop
    positions: Sequence[int]
    offers: list[ir.Value]  # The candidate, and what each payload becomes if it wins.
    wins: Outcomes
    minds_zeros: bool

    @staticmethod
    def at(loop: Loop, position: int) -> Search | None:
        best, update = loop.carried[position], defining_op(loop.yielded[position])
        if update is None or update.name not in (*_GREATEST, "arith.select") or not isinstance(best.type, ir.FloatType):
            return None
        others = [operand for operand in list(update.operands)[-2:] if operand != best]
        if len(others) != 1:
            return None
        comparison = _Comparison(others[0], best)
        replacements = {
            each: found
            for each, (kept, yielded) in enumerate(zip(loop.carried, loop.yielded, strict=True))
            if (found := comparison.replacement(defining_op(yielded), kept))
        }
        rules = {outcomes for _, outcomes in replacements.values()}
        if len(rules) != 1:
            return None
        wins = rules.pop()
        if (
            None in wins
            or wins[0] == wins[2]
            or not (position in replacements or _GREATEST.get(update.name) == wins[2])
        ):
            return None
        payloads = [each for each in replacements if each != position]
        positions, offers = [position, *payloads], [others[0], *(replacements[each][0] for each in payloads)]
        if not _is_unobserved(loop, positions, offers, comparison.tests):
            return None
        return Search(loop, positions, offers, wins, minds_zeros=update.name in _GREATEST or comparison.sees_signs)

    def start(self, width: int) -> State:
        initial = [self.loop.initial[position] for position in self.positions]
        never = build.integer("subi", self.loop.lower, 1)
        return [vectors.splat(value, width) for value in (initial[0], never, *initial)]

    def enter(self, state: State, widener: Widener) -> None:
        widener.values.update(zip((self.loop.carried[position] for position in self.positions), state[2:], strict=True))

    def leave(self, state: State, widener: Widener) -> State:
        probe, *held = state
        offers = [widener.vector(offer) for offer in (self.loop.counter, *self.offers)]
        predicate = ("og" if self.wins[2] else "ol") + ("e" if self.wins[1] else "t")
        wins = vectors.both(widener.mask, _float_test(predicate, offers[1], held[1]))
        probed = vectors.blend(widener.mask, build.value("arith.addf", [probe, offers[1]], probe.type), probe)
        return [probed, *(build.select(wins, offer, old) for offer, old in zip(offers, held, strict=True))]

    def narrow(self, state: State, width: int) -> State:
        while vectors.lanes_of(state[0]) > width:
            probes, whens, bests, *payloads = map(vectors.halves, state)
            better = _float_test("ogt" if self.wins[2] else "olt", *bests)
            wins_tie = build.compare("sgt" if self.wins[1] else "slt", *whens)
            first_wins = build.select(_float_test("oeq", *bests), wins_tie, better)
            state = [build.value("arith.addf", probes, probes[0].type)]
            state += [build.select(first_wins, *pair) for pair in (whens, bests, *payloads)]
        return state

    def finish(self, state: State) -> list[ir.Value]:
        return [vectors.extract(vector, 0) for vector in self.narrow(state, 1)[2:]]

    def doubtful(self, state: State) -> ir.Value:
        """Build a test that the result may differ from that of the original loop."""
        probe, _, best, *_ = (vectors.extract(vector, 0) for vector in self.narrow(state, 1))
        met_nan = _float_test("uno", probe, probe)
        is_zero = _float_test("oeq", best, build.constant(best.type, 0))
        return build.integer("ori", met_nan, is_zero) if self.minds_zeros else met_nan


def _is_unobserved(loop: Loop, positions: list[int], offers: list[ir.Value], tests: set[ir.Operation]) -> bool:
    """Whether nothing but the search sees its progress, which differs in a lane."""
    held = [loop.carried[position] for position in positions]
    updates = [loop.yielded[position] for position in positions]
    inside = {test for test in tests if loop.defines(test.result)} | {update.owner.operation for update in updates}
    watched = [*held, *(op.result for op in inside if op.result not in updates)]
    return (
        not any(offer in watched or offer in updates for offer in offers)
        and all(user in inside for value in watched for user in users_of(value))
        and all(users_of(update) == [loop.terminator] for update in updates)
    )
