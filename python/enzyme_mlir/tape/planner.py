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

from dataclasses import replace
from functools import cache

from mlir import ir

from enzyme_mlir.interfaces.registry import MODELS, Model, model_of
from enzyme_mlir.interfaces.values import dynamic_axes
from enzyme_mlir.support import native
from enzyme_mlir.support.cloning import clone_with
from enzyme_mlir.support.traversal import has_uses, ops_in
from enzyme_mlir.tape.decisions import Decision, Route
from enzyme_mlir.tape.mincut import SINK, SOURCE, UNCUTTABLE, source_side
from enzyme_mlir.tape.scopes import Scope, Scopes
from enzyme_mlir.tape.storage import Storage, bytes_of, loop_depth

_TENSOR_WEIGHT = 1000
"""Storing a tensor and recomputing one both take time in proportion to a size that we may not know."""


def resolve_requests(scopes: Scopes, *, plan: bool, reports: bool) -> list[Decision]:
    """Replace every placeholder. Without `plan`, each becomes a push and a pop."""
    kept = [(decision, type_) for decision, type_ in scopes.kept.values() if MODELS.get(decision.op, Model()).cost]
    decisions = [*scopes.repeated, *(replace(decision, bytes=bytes_of(type_)) for decision, type_ in kept)]
    for scope in reversed(scopes.by_block.values()):
        if scope.entry is not None:
            planner = _ScopePlanner(scopes, scope, plan)
            stored, recomputed = planner.resolve()
            decisions += planner.decisions(stored, recomputed) if reports else []
        if scope.uses_stack and scope.parent is not None:
            scope.parent.uses_stack = True
        counter = scope.counter
        if counter is not None and counter.ascending is not None and not scope.uses_stack:
            counter.reverse.replace_all_uses_with(counter.ascending)
    for marker in scopes.markers:
        marker.erase()
    return decisions


def _price_of(type_: ir.Type) -> tuple[int, int]:
    """The bytes that we reckon a value has, and the weight of both storing and recomputing it."""
    size = bytes_of(type_) * _TENSOR_WEIGHT ** min(len(dynamic_axes(type_)), 2)
    return size, _TENSOR_WEIGHT if isinstance(type_, ir.RankedTensorType) else 1


class _ScopePlanner:
    def __init__(self, scopes: Scopes, scope: Scope, plan: bool) -> None:
        self._scopes = scopes
        self._scope = scope
        self._plan = plan
        self._makers: dict[ir.Value, ir.Operation | None] = {}
        """The scope's own values, in order. One that the reverse block knows anyway does not count."""
        if scope.requests:
            self._makers = {argument: None for argument in scope.forward.arguments if argument not in scope.known}
            self._makers |= {v: op for op in ops_in(scope.forward) for v in op.results if v not in scope.known}

    def resolve(self) -> tuple[list[ir.Value], list[ir.Value]]:
        """Returns the values that it stored, and those that it recomputed."""
        scope = self._scope
        wanted = [value for value, placeholder in scope.requests.items() if has_uses(placeholder)]
        stored, recomputed = self._choose(wanted) if wanted else ([], {})
        storage = Storage(self._scopes, scope, only_stack=not self._plan)
        available = dict(zip(stored, storage.carry(stored), strict=True))
        with ir.InsertionPoint(scope.entry):
            for value, op in self._makers.items():
                if op is not None and value in recomputed and value not in available:
                    copy = clone_with(op, lambda v: available[v] if v in available else self._scopes.recall(v))
                    for result, again in zip(op.results, copy.results, strict=True):
                        available.setdefault(result, again)
        for value in wanted:
            scope.requests[value].replace_all_uses_with(available[value])
        for placeholder in scope.requests.values():
            placeholder.owner.erase()
        return stored, list(recomputed)

    def _choose(self, wanted: list[ir.Value]) -> tuple[list[ir.Value], dict[ir.Value, None]]:
        """The values to store, and those to recompute."""
        values = list(wanted)
        made = {value: 2 + 2 * number for number, value in enumerate(values)}
        edges = [(made[value] + 1, SINK, UNCUTTABLE) for value in wanted]
        operands: dict[ir.Value, list[ir.Value]] = {}
        # A byte costs more the more of them there are; a replayed iteration's few stay in cache.
        byte_cost = 2 * loop_depth(self._scope) or 2
        price_of = cache(_price_of)
        for value in values:
            op, (size, weight) = self._makers[value], price_of(value.type)
            inputs = [] if op is None else list(op.operands)
            cost = UNCUTTABLE if op is None else self._cost_of_recomputing(value, op, inputs)
            keeping = byte_cost * size * weight if cost else UNCUTTABLE
            vertex = made[value]
            edges += [(SOURCE, vertex, cost * weight), (vertex, vertex + 1, keeping)]
            if cost < UNCUTTABLE:
                operands[value] = [operand for operand in inputs if operand in self._makers]
                for operand in operands[value]:
                    if operand not in made:
                        made[operand] = 2 + 2 * len(values)
                        values.append(operand)
                    edges.append((made[operand] + 1, vertex, UNCUTTABLE))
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

    def _cost_of_recomputing(self, value: ir.Value, op: ir.Operation, inputs: list[ir.Value]) -> int:
        """Nothing, for a view or a constant: these are never stored."""
        if len(op.regions) or not self._plan:
            return UNCUTTABLE
        if value not in self._scopes.rereadable and not native.has_no_effects(op):
            return UNCUTTABLE
        if self._is_part_of_taped_tensor(op, inputs):
            return UNCUTTABLE
        cost = model_of(op).cost
        return cost if self._scope.may_recompute or cost == 0 else UNCUTTABLE

    def _is_part_of_taped_tensor(self, op: ir.Operation, inputs: list[ir.Value]) -> bool:
        """A tensor of an outer scope is not free: that scope would store all of it, for the sake of this part."""
        tensors = [v for v in inputs if v not in self._makers and isinstance(v.type, ir.RankedTensorType)]
        if not tensors:
            return False
        is_part = op.name == "tensor.extract_slice" or not isinstance(op.results[0].type, ir.RankedTensorType)
        return is_part and any(self._scopes.holder_of(tensor) is not None for tensor in tensors)

    def decisions(self, stored: list[ir.Value], recomputed: list[ir.Value]) -> list[Decision]:
        costly = [value for value in recomputed if model_of(value.owner.operation).cost]
        return [Decision.on(value, Route.STORED, bytes_of(value.type), self._depth) for value in stored] + [
            Decision.on(value, Route.RELOADED if value in self._scopes.rereadable else Route.RECOMPUTED)
            for value in costly
        ]

    @property
    def _depth(self) -> int:
        depth, scope = 0, self._scope
        while not scope.is_shared and scope.parent is not None:
            depth, scope = depth + (not scope.is_branch), scope.parent
        return depth
