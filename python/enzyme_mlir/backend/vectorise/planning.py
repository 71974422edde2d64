"""Choosing which loops of a nest to vectorise.

Vectorising a loop spends the lanes for all the loops inside it, so each loop is priced both ways: with its own
iterations in the lanes, and with the best choice for its children. An outer loop wins where the inner ones are
recurrences or pay for many short tails and final reductions; an inner one wins where the outer would gather.

    for i:                                for i:                          <- the lanes
        for j:          <- the lanes          for j:
            y[i, j] = 2 * x[i, j]                 p = p * x[i] + c[j]     a recurrence
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, Kind, accesses_in
from enzyme_mlir.analysis.dependence import is_reorderable, shared_accesses
from enzyme_mlir.analysis.reductions import total_at
from enzyme_mlir.backend.loops.costs import is_ragged, known_trips, likely_trips, only_moves_data, price
from enzyme_mlir.backend.vectorise.carried import Carried, Delay, Reduction
from enzyme_mlir.backend.vectorise.columns import columns_to_pack
from enzyme_mlir.backend.vectorise.lanes import Lanes, Pattern, is_elementwise
from enzyme_mlir.backend.vectorise.packing import rows_to_pack
from enzyme_mlir.backend.vectorise.search import Search
from enzyme_mlir.ir.loops import Loop, is_loop, loop_ops
from enzyme_mlir.ir.traversal import blocks_in, ops_in, walk

_CHAIN = 10  # What else a core could do while one iteration waits for the float that the last one left.
_ENTRY = 30  # Setting up a vector loop, and leaving it through its tail.
_EXACT_ENTRY = 10  # The same, for a loop that is known to have no tail.
_TAIL = 3  # What the masked steps at the end add, on average, in whole steps.
_MISPREDICTION = 40
_SHORT_ROW = 3
_LARGE_BODY, _MANY_TRIPS = 100, 256
_LARGEST_BODY = 2000  # In ops. Each is built twice, and LLVM's time grows faster than that.


@dataclass(frozen=True)
class Plan:
    loop: Loop
    register: int  # Lanes in one register.
    width: int  # Lanes in the main loop: several registers' worth, to hide latency and to share uniform work.
    serial: list[ir.Operation]  # Inner loops that are cheaper for one lane after another.
    has_scalar_tail: bool


def classify(loop: Loop) -> list[Carried] | None:
    """The kind of every carried value, or None if one is a true recurrence."""
    kinds: list[Carried] = []
    everything = range(len(loop.carried))
    shared = (access for accesses in shared_accesses(loop).values() for access in accesses)
    if loop.carried and all(access.kind is Kind.LOAD for access in shared):  # A search may run the loop again.
        kinds += [search for position in everything if (search := Search.at(loop, position))][:1]
    for position in everything:
        if any(position in kind.positions for kind in kinds):
            continue
        total = total_at(loop, position)
        kind = Reduction(loop, position, total) if total and total.is_reorderable else Delay.at(loop, position)
        if kind is None:
            return None
        kinds.append(kind)
    return kinds


class Planner:
    def __init__(self, register_bytes: int) -> None:
        self._register_bytes = register_bytes
        self._best: dict[ir.Operation, tuple[float, list[Plan]]] = {}

    def plans(self, op: ir.Operation) -> list[Plan]:
        """The loops to vectorise in `op`. None of them contains another."""
        return self._choose(op)[1]

    def scalar_rows(self, op: ir.Operation) -> list[Loop]:
        """The sparse rows in `op` that are best left scalar. LLVM would take them to be long, and unroll them."""
        return [loop for loop in map(Loop, loop_ops(op)) if _is_sparse_row(loop) and not self.plans(loop.op)]

    def _choose(self, op: ir.Operation) -> tuple[float, list[Plan]]:
        if not len(op.regions):
            return price(op), []
        if op not in self._best:
            inside = [self._choose(nested) for block in blocks_in(op) for nested in ops_in(block)]
            cost, plans = 1 + sum(cost for cost, _ in inside), [plan for _, plans in inside for plan in plans]
            self._best[op] = self._choose_for_loop(Loop(op), cost, plans) if is_loop(op) else (cost, plans)
        return self._best[op]

    def _choose_for_loop(self, loop: Loop, body: float, plans: list[Plan]) -> tuple[float, list[Plan]]:
        trips = likely_trips(loop)
        is_chain = any(isinstance(value.type, ir.FloatType) for value in loop.carried)
        scalar = trips * max(body, _CHAIN * is_chain)
        if trips < 4 or loop.is_final or len(walk(loop.op)) > _LARGEST_BODY or (kinds := classify(loop)) is None:
            return scalar, plans
        lanes = Lanes(loop)
        if not loop.is_normal or not lanes.is_supported() or _only_shuffles_short_rows(lanes):
            return scalar, plans
        register = self._register_bytes // lanes.element_bytes()
        pricing = _VectorPricing(lanes, register, lambda op: self._choose(op)[0])
        vector = (math.ceil(trips / register) + (_TAIL if known_trips(loop) is None else 0)) * pricing.block(loop.body)
        is_exact = known_trips(loop) is not None and trips % register == 0
        vector += (_EXACT_ENTRY if is_exact else _ENTRY) + _MISPREDICTION * is_ragged(loop) + 6 * len(loop.carried)
        # On a near tie, prefer scalar code to vectors, and an outer loop to inner ones, which pay more for short tails.
        margin = 1.15 if plans and not lanes.serial and not pricing.serial else 0.9
        if any(plan.loop.op in pricing.gathering for plan in plans):  # Its rows may well be longer than we guess.
            margin = 0.6
        if vector > margin * scalar or not is_reorderable(loop, in_lockstep=True, may_fail=True):
            return scalar, plans
        if only_moves_data(loop) and not any(map(is_loop, loop.ops)):
            return vector, []
        width = register * _registers_wide(loop, kinds, register)
        return vector, [Plan(loop, register, width, pricing.serial, _is_tail_negligible(loop, kinds))]


class _VectorPricing:
    """The price of one register's worth of iterations. `alone` gives that of an op for one lane, at its best."""

    def __init__(self, lanes: Lanes, register: int, alone: Callable[[ir.Operation], float]) -> None:
        self._lanes, self._register, self._alone = lanes, register, alone
        self._packed = {access.op for row in rows_to_pack(lanes) for access in row.accesses}
        self._packed |= {access.op for column in columns_to_pack(lanes) for access in column.accesses}
        self.serial: list[ir.Operation] = []
        self.gathering: list[ir.Operation] = []
        """The ops that directly hold a gather or a scatter."""

    def block(self, block: ir.Block) -> float:
        return sum(map(self._op, ops_in(block)))

    def _op(self, op: ir.Operation) -> float:
        lanes = self._lanes
        if access := Access.of(op):
            if op in self._packed:
                return price(op)
            self.gathering += [op.parent] * (lanes.pattern(access) is Pattern.SCATTERED)
            return price(op) + _surcharge(access, lanes, self._register)
        if not len(op.regions):
            return price(op) * (3 * self._register if lanes.varies(*op.results) and not is_elementwise(op) else 1)
        # Back to back, the ragged loops of one iteration would have taught the branch predictor their length.
        serially = self._register * (
            self._alone(op) + (_MISPREDICTION / 2 if is_loop(op) and is_ragged(Loop(op)) else 4)
        )
        if op in lanes.serial:
            return serially
        together = (1 + sum(map(self.block, blocks_in(op)))) * (likely_trips(Loop(op)) if is_loop(op) else 1)
        # Nothing more comes to vary if a loop with no results and no private buffer turns serial.
        is_free = (
            is_loop(op) and not len(op.results) and not any(lanes.loop.defines(each.buffer) for each in accesses_in(op))
        )
        if is_free and 1.5 * serially < together:
            self.serial.append(op)
            return serially
        return together


def _surcharge(access: Access, lanes: Lanes, register: int) -> float:
    """What an access costs beyond one to adjacent cells."""
    match lanes.pattern(access):
        case Pattern.SCATTERED:
            return register * (4 if access.kind is Kind.ACCUMULATE else 2.5)
        case Pattern.SAME if access.kind is not Kind.LOAD:
            return 1
    return 0


def _only_shuffles_short_rows(lanes: Lanes) -> bool:
    """Whether it gathers or scatters rows of a few cells, and computes little but their places.

    In vectors that arithmetic looks cheaper, but a scalar loop does it while it waits for memory.
    """
    inner = [Loop(op) for op in loop_ops(lanes.loop.op)[:-1]]
    if not inner or any((known_trips(loop) or _SHORT_ROW + 1) > _SHORT_ROW for loop in inner):
        return False
    scattered = sum(lanes.pattern(each) is Pattern.SCATTERED for loop in inner for each in accesses_in(loop.op))
    of_floats = (op for op in walk(lanes.loop.op) if any(isinstance(each.type, ir.FloatType) for each in op.results))
    return sum(price(op) for op in of_floats if not len(op.regions) and not Access.of(op)) < 2 * scattered


def _is_sparse_row(loop: Loop) -> bool:
    """A ragged innermost loop that would have to gather or scatter."""
    if not is_ragged(loop) or len(loop_ops(loop.op)) > 1:
        return False
    lanes = Lanes(loop)
    return any(lanes.pattern(each) is Pattern.SCATTERED for each in accesses_in(loop.op))


def _is_tail_negligible(loop: Loop, kinds: list[Carried]) -> bool:
    """In a long loop with a large, flat body, a tail in vectors would save less time than it takes to compile."""
    is_flat = not any(isinstance(kind, Search) for kind in kinds) and len(loop_ops(loop.op)) == 1
    return is_flat and len(loop.ops) >= _LARGE_BODY and likely_trips(loop) >= _MANY_TRIPS


def _registers_wide(loop: Loop, kinds: list[Carried], register: int) -> int:
    """Wider while the values still fit in registers, and a loop of known length still fills the lanes."""
    inside = walk(loop.op)
    loops = [Loop(op) for op in inside if is_loop(op)]
    leaves = [each for each in loops if not any(map(is_loop, walk(each.op)[1:]))]
    busiest = max(sum(map(price, walk(leaf.op))) for leaf in leaves)
    carried = max(len(leaf.carried) for leaf in leaves) + 2 * any(isinstance(kind, Search) for kind in kinds)
    registers = 4 if busiest <= 150 and carried <= 2 else 2 if busiest <= 600 and carried <= 4 else 1
    trips = known_trips(loop)
    while trips is not None and registers > 1 and registers * register > trips:
        registers //= 2
    return registers
