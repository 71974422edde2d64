"""Decides how each primal value reaches the reverse sweep.

    forward    y = sin(x); z = y * y        forward    y = sin(x); z = y * y; store y
    reverse    needs y and z          ->    reverse    y = load; z = y * y

Scopes are planned innermost first. In each, a value that is asked for is either stored, or recomputed from others,
which are then asked for in turn. Values of outer scopes are free, since those run less often. The cheapest choice is a
minimum cut, with two vertices per value:

    source --(cost of the op)--> made --(cost of storing)--> had --(if asked for)--> sink
                                  ^--- each operand's `had`

Cutting the first edge recomputes the value, and cutting the second stores it. An op that cannot be run again, and all
the other edges, cannot be cut.

A load can be run again if its array stays the same, or at least its cell, or else if a `CellTape` has the cell.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from mlir import ir

from enzyme_mlir.interfaces.registry import MODELS, Model, model_of
from enzyme_mlir.interfaces.values import dynamic_axes
from enzyme_mlir.ir import gpu, queries
from enzyme_mlir.ir.cloning import clone_with
from enzyme_mlir.ir.traversal import blocks_in, captured_by, has_uses, ops_in
from enzyme_mlir.tape.cell_tapes import CellTape
from enzyme_mlir.tape.decisions import Decision, Route
from enzyme_mlir.tape.keeping import hand_over, is_plain_array
from enzyme_mlir.tape.mincut import SINK, SOURCE, UNCUTTABLE, source_side
from enzyme_mlir.tape.scopes import Scope, Scopes
from enzyme_mlir.tape.storage import Storage, bytes_of

_DEVICE_WEIGHT = 16
"""A device has arithmetic to spare, and lacks memory."""
_TENSOR_WEIGHT = 1000
"""Storing a tensor and recomputing one both take time in proportion to a size that we may not know."""
_COST_OF_CELL_TAPE = 6
_LARGEST_BRANCH = 12


def fill_placeholders(scopes: Scopes, *, plan: bool, reports: bool) -> list[Decision]:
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


def _is_number(value: ir.Value) -> bool:
    return isinstance(value.type, ir.FloatType | ir.IntegerType | ir.IndexType)


def _price_of(type_: ir.Type) -> tuple[int, int]:
    """The bytes that we reckon a value has, and the weight of both storing and recomputing it."""
    size = bytes_of(type_) * _TENSOR_WEIGHT ** min(len(dynamic_axes(type_)), 2)
    return size, _TENSOR_WEIGHT if isinstance(type_, ir.RankedTensorType) else 1


@dataclass(slots=True, eq=False)
class _Candidate:
    """A value of the scope. `op` is None for an argument."""

    value: ir.Value
    op: ir.Operation | None
    made: int = 0
    """Its first vertex, once it is asked for. `had` is the next."""
    inputs: Sequence[tuple[ir.Value, _Candidate | None]] = ()
    """The values that `op` uses, each with its candidate if it is of this scope."""
    cells: CellTape | None = None
    is_used: bool = False
    again: ir.Value | None = None
    """What stands for it in the reverse block."""


class _ScopePlanner:
    def __init__(self, scopes: Scopes, scope: Scope, plan: bool) -> None:
        self._scopes = scopes
        self._scope = scope
        self._plan = plan or gpu.is_in_kernel(scope.forward)  # Its threads could not share the Tape.
        self._candidates: dict[ir.Value, _Candidate] = {}
        """In program order. A value that the reverse block knows anyway does not count."""
        if scope.placeholders:
            self._candidates = {argument: _Candidate(argument, None) for argument in scope.forward.arguments}
            self._candidates |= {value: _Candidate(value, op) for op in ops_in(scope.forward) for value in op.results}
            for value in scope.known:
                self._candidates.pop(value, None)

    def resolve(self) -> tuple[list[ir.Value], list[ir.Value]]:
        """Returns the values that it stored, and those that it recomputed."""
        scope = self._scope
        needs = [(self._candidates[value], placeholder) for value, placeholder in scope.placeholders.items()]
        wanted = [(candidate, placeholder) for candidate, placeholder in needs if has_uses(placeholder)]
        stored, recomputed = self._choose([candidate for candidate, _ in wanted]) if wanted else ([], [])
        storage = Storage(self._scopes, scope, only_stack=not self._plan)
        arrays = [each for each in stored if each.value in self._scopes.lasting or is_plain_array(each.value)]
        for candidate, restored in zip(stored, storage.carry([each.value for each in stored]), strict=True):
            candidate.again = restored
        for candidate in arrays:
            candidate.again = hand_over(candidate.value, candidate.again, scope.entry)
        with ir.InsertionPoint(scope.entry):
            for candidate in self._candidates.values():
                if candidate.is_used and candidate.again is None:
                    self._recompute(candidate)
        for candidate, placeholder in wanted:
            placeholder.replace_all_uses_with(candidate.again)
        for placeholder in scope.placeholders.values():
            placeholder.owner.erase()
        return [each.value for each in stored], [each.value for each in recomputed]

    def _recompute(self, candidate: _Candidate) -> None:
        assert candidate.op is not None
        inputs = candidate.inputs[candidate.cells is not None :]
        again = {value: self._scopes.recall(value) if source is None else source.again for value, source in inputs}
        if candidate.cells is not None:
            with candidate.op.location:
                candidate.again = candidate.cells.emit(self._scopes, [again[index] for index, _ in inputs])
            return
        results = clone_with(candidate.op, again.get).results
        if len(results) == 1:
            candidate.again = results[0]
            return
        for value, again in zip(candidate.op.results, results, strict=True):
            if (sibling := self._candidates.get(value)) is not None and sibling.again is None:
                sibling.again = again

    def _choose(self, wanted: list[_Candidate]) -> tuple[list[_Candidate], list[_Candidate]]:
        """Those to store, and those to recompute."""
        is_forward = source_side(*self._network(wanted))
        used = list(wanted)
        for candidate in wanted:
            candidate.is_used = True
        for candidate in used:
            for _, source in () if is_forward[candidate.made] else candidate.inputs:
                if source is not None and not source.is_used:
                    source.is_used = True
                    used.append(source)
        return [each for each in used if is_forward[each.made]], [each for each in used if not is_forward[each.made]]

    def _network(self, wanted: list[_Candidate]) -> tuple[int, list[tuple[int, int, int]]]:
        """The number of vertices, and the edges."""
        asked = list(wanted)
        for number, candidate in enumerate(asked):
            candidate.made = 2 + 2 * number
        edges = [(candidate.made + 1, SINK, UNCUTTABLE) for candidate in wanted]
        # A byte costs more the more of them there are; a replayed iteration's few stay in cache.
        depth, outermost = self._scope.loops_around()
        depth += outermost.parent is None  # The call counts as one more loop.
        byte_cost = 2 * max(depth, 1) * (_DEVICE_WEIGHT if gpu.is_in_kernel(self._scope.forward) else 1)
        price_of = cache(_price_of)
        for candidate in asked:
            (size, weight), made = price_of(candidate.value.type), candidate.made
            if candidate.op is not None:
                used = [*candidate.op.operands, *(captured_by(candidate.op) if candidate.op.name == "scf.if" else ())]
                candidate.inputs = [(value, self._candidates.get(value)) for value in used]
            cost = self._cost_of_recomputing(candidate)
            keeping = byte_cost * size * weight if cost else UNCUTTABLE
            edges += [(SOURCE, made, cost * weight), (made, made + 1, keeping)]
            for _, source in candidate.inputs if cost < UNCUTTABLE else ():
                if source is not None:
                    if not source.made:
                        source.made = 2 + 2 * len(asked)
                        asked.append(source)
                    edges.append((source.made + 1, made, UNCUTTABLE))
        return 2 + 2 * len(asked), edges

    def _cost_of_recomputing(self, candidate: _Candidate) -> int:
        """Nothing, for a view or a constant: these are never stored."""
        op = candidate.op
        if op is None or not self._plan:
            return UNCUTTABLE
        if len(op.regions):
            return self._cost_of_branch(op)
        if not self._can_repeat(op):
            read = self._scopes.doubtful.get(candidate.value) if self._scope.may_recompute else None
            candidate.cells = None if read is None else CellTape.of(op, self._scope, read)
            return _COST_OF_CELL_TAPE if candidate.cells else UNCUTTABLE
        for value, source in candidate.inputs:
            if source is None and isinstance(value.type, ir.RankedTensorType) and self._is_part_of_taped(op, value):
                return UNCUTTABLE
        cost = model_of(op).cost
        return cost if self._scope.may_recompute or cost == 0 else UNCUTTABLE

    def _can_repeat(self, op: ir.Operation) -> bool:
        if queries.has_no_effects(op) or (len(op.results) and op.results[0] in self._scopes.rereadable):
            return True
        read = self._scopes.doubtful.get(op.result) if len(op.results) == 1 else None
        return read is not None and read.is_final

    def _cost_of_branch(self, op: ir.Operation) -> int:
        """A small one may run again, such as that in `i > 0 ? u[i - 1] : 0`."""
        if op.name != "scf.if" or not self._scope.may_recompute or not all(map(_is_number, op.results)):
            return UNCUTTABLE
        inside = [inner for block in blocks_in(op) for inner in ops_in(block)[:-1]]
        if len(inside) > _LARGEST_BRANCH or not all(map(_is_number, (r for inner in inside for r in inner.results))):
            return UNCUTTABLE
        can_repeat = all(not len(inner.regions) and self._can_repeat(inner) for inner in inside)
        return 2 + sum(model_of(inner).cost for inner in inside) if can_repeat else UNCUTTABLE

    def _is_part_of_taped(self, op: ir.Operation, tensor: ir.Value) -> bool:
        """A tensor of an outer scope is not free: that scope would store all of it, for the sake of this part."""
        is_part = op.name == "tensor.extract_slice" or not isinstance(op.results[0].type, ir.RankedTensorType)
        return is_part and self._scopes.holder_of(tensor) is not None

    def decisions(self, stored: list[ir.Value], recomputed: list[ir.Value]) -> list[Decision]:
        depth, _ = self._scope.loops_around()
        costly = [value for value in recomputed if model_of(value.owner.operation).cost]
        stored = [*stored, *(value for value in costly if self._candidates[value].cells)]
        reads = {*self._scopes.rereadable, *self._scopes.doubtful}
        return [Decision.on(value, Route.STORED, bytes_of(value.type), depth) for value in stored] + [
            Decision.on(value, Route.RELOADED if value in reads else Route.RECOMPUTED)
            for value in costly
            if not self._candidates[value].cells
        ]
