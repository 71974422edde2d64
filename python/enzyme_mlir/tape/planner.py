"""Decides how each primal value reaches the reverse sweep.

Scopes are planned innermost first. In each, a value that is asked for is either stored, or recomputed from others,
which are then asked for in turn. Values of outer scopes are free, since those run less often. The cheapest choice is a
minimum cut, with two vertices per value:

    source --(cost of the op)--> made --(cost of storing)--> had --(if asked for)--> sink
                                  ^--- each operand's `had`

Cutting the first edge recomputes the value, and cutting the second stores it. An op that cannot be run again, and all
the other edges, cannot be cut.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from mlir import ir

from enzyme_mlir.interfaces.registry import model_of
from enzyme_mlir.support import native
from enzyme_mlir.support.cloning import clone_with
from enzyme_mlir.support.errors import SourcePosition, position_of
from enzyme_mlir.support.traversal import defining_block, defining_op, has_uses, ops_in
from enzyme_mlir.tape.mincut import SINK, SOURCE, UNCUTTABLE, source_side
from enzyme_mlir.tape.scopes import Scope, Scopes
from enzyme_mlir.tape.storage import Storage, bytes_of, loop_depth

_TENSOR_WEIGHT = 1000
"""Storing a tensor and recomputing one both take time in proportion to a size that we may not know."""


class Route(Enum):
    STORED = "stored"
    RELOADED = "reloaded"
    RECOMPUTED = "recomputed"


@dataclass(frozen=True)
class Decision:
    """How one value reaches the reverse sweep, for reports. `bytes` counts one run of its block."""

    position: SourcePosition | None
    op: str
    route: Route
    bytes: int


def resolve_requests(scopes: Scopes, *, plan: bool) -> list[Decision]:
    """Replace every placeholder. Without `plan`, each becomes a push and a pop."""
    decisions = []
    for scope in reversed(scopes.by_block.values()):
        if scope.entry is not None:
            decisions += _ScopePlanner(scopes, scope, plan).resolve()
        if scope.uses_stack and scope.parent is not None:
            scope.parent.uses_stack = True
        counter = scope.counter
        if counter is not None and counter.ascending is not None and not scope.uses_stack:
            counter.reverse.replace_all_uses_with(counter.ascending)
    for marker in scopes.markers:
        marker.erase()
    return decisions


class _ScopePlanner:
    def __init__(self, scopes: Scopes, scope: Scope, plan: bool) -> None:
        self._scopes = scopes
        self._scope = scope
        self._plan = plan

    def resolve(self) -> list[Decision]:
        scope = self._scope
        wanted = [value for value, placeholder in scope.requests.items() if has_uses(placeholder)]
        stored, recomputed = self._choose(wanted)
        storage = Storage(self._scopes, scope, only_stack=not self._plan)
        available = dict(zip(stored, storage.carry(stored), strict=True))
        with ir.InsertionPoint(scope.entry):
            for op in ops_in(scope.forward) if recomputed else ():
                if any(result in recomputed for result in op.results):
                    copy = clone_with(op, lambda v: available[v] if v in available else self._scopes.recall(v))
                    for result, again in zip(op.results, copy.results, strict=True):
                        available.setdefault(result, again)
        for value in wanted:
            scope.requests[value].replace_all_uses_with(available[value])
        for placeholder in scope.requests.values():
            placeholder.owner.erase()
        return [self._decision(value, value in recomputed) for value in (*stored, *recomputed)]

    def _choose(self, wanted: list[ir.Value]) -> tuple[list[ir.Value], dict[ir.Value, None]]:
        """The values to store, and those to recompute."""
        values = list(wanted)
        made = {value: 2 + 2 * number for number, value in enumerate(values)}
        edges = [(made[value] + 1, SINK, UNCUTTABLE) for value in wanted]
        operands: dict[ir.Value, list[ir.Value]] = {}
        # A byte costs more the more of them there are; a replayed iteration's few stay in cache.
        byte_cost = 2 * loop_depth(self._scope) or 2
        for value in values:
            cost = self._cost_of_recomputing(value)
            weight = _TENSOR_WEIGHT if isinstance(value.type, ir.RankedTensorType) else 1
            keeping = byte_cost * bytes_of(value.type) * weight if cost else UNCUTTABLE
            edges += [(SOURCE, made[value], cost * weight), (made[value], made[value] + 1, keeping)]
            if cost < UNCUTTABLE:
                operands[value] = [operand for operand in value.owner.operands if self._is_ours(operand)]
                for operand in operands[value]:
                    if operand not in made:
                        made[operand] = 2 + 2 * len(values)
                        values.append(operand)
                    edges.append((made[operand] + 1, made[value], UNCUTTABLE))
        is_forward = source_side(2 + 2 * len(values), edges)

        used = list(wanted)
        seen = set(used)
        for value in used:
            if not is_forward[made[value]]:
                fresh = [operand for operand in dict.fromkeys(operands[value]) if operand not in seen]
                seen.update(fresh)
                used += fresh
        stored = [value for value in used if is_forward[made[value]]]
        return stored, dict.fromkeys(value for value in used if not is_forward[made[value]])

    def _is_ours(self, value: ir.Value) -> bool:
        return value not in self._scope.known and defining_block(value) == self._scope.forward

    def _cost_of_recomputing(self, value: ir.Value) -> int:
        """Nothing, for a view or a constant: these are never stored."""
        op = defining_op(value)
        if op is None or len(op.regions) or not self._plan:
            return UNCUTTABLE
        if value not in self._scopes.rereadable and not native.has_no_effects(op):
            return UNCUTTABLE
        cost = model_of(op).cost
        return cost if self._scope.may_recompute or cost == 0 else UNCUTTABLE

    def _decision(self, value: ir.Value, is_recomputed: bool) -> Decision:
        op = defining_op(value) or self._scope.forward.owner.operation
        if not is_recomputed:
            return Decision(position_of(op.location), op.name, Route.STORED, bytes_of(value.type))
        route = Route.RELOADED if value in self._scopes.rereadable else Route.RECOMPUTED
        return Decision(position_of(op.location), op.name, route, 0)
