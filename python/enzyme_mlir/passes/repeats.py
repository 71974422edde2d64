"""Requests that differ only in their seeds share their primal work, wherever nobody could tell.

This is `merging.py` without being asked, so a group is left as it is unless its wide derivative has been built. A call
of a function that only makes a request counts as that request. What the derivative does to the caller's memory decides:

    it only reads             one wide request
    it writes C's arrays      if all the arrays are apart: one wide request
                              else: the requests in turn

In the second case it must not read a primal that it writes. Then each request would have written the same numbers.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace as changed
from functools import partial, reduce
from itertools import combinations

from mlir import ir

from enzyme_mlir.analysis.graph import Effect, Graph
from enzyme_mlir.autodiff.task import Signature
from enzyme_mlir.batching.batcher import Batcher, boundary_of
from enzyme_mlir.batching.boundary import Boundary
from enzyme_mlir.dialect.requests import REQUESTS, Request
from enzyme_mlir.dialect.signatures import function_type
from enzyme_mlir.guards.overlap.trusting import Versions, trusting_version
from enzyme_mlir.interfaces.values import is_reference
from enzyme_mlir.ir import build, llvm, marks, queries
from enzyme_mlir.ir.callgraph import callees_first, needed_by
from enzyme_mlir.ir.seldom_run import call_untuned
from enzyme_mlir.ir.symbols import Symbols, has_body, name_of
from enzyme_mlir.ir.traversal import ancestors, body_of, find, has_uses, ops_in, users_of
from enzyme_mlir.passes.merging import emit_merged, groups_of, reads_memory, replace_group
from enzyme_mlir.support.errors import DifferentiationError

MOST_LANES = 16
_PLAIN_PLACES = ("scf.for", "scf.if", "scf.while", "func.func", "builtin.module")


class Repeats:
    """Make this before any request of the module is lowered."""

    def __init__(self, batcher: Batcher) -> None:
        self._batcher, self._symbols = batcher, batcher.symbols
        module = self._symbols.module
        functions = [op for op in ops_in(body_of(module)) if op.name == "func.func" and has_body(op)]
        self._wrappers = {name_of(op): request for op in functions if (request := _only_request_in(op))}
        subjects = [op.attributes["fn"].value for op in find(module, "enzyme.") if "fn" in op.attributes]
        self._transformed = {*callees_first(subjects, partial(_needs_of, self._symbols))}
        self._has_kernels = bool(find(module, "gpu."))

    def share_in(self, holder: ir.Operation) -> None:
        """Not in code that is itself to be differentiated, batched or run on a device: those may refuse a width."""
        if holder.name != "func.func" or name_of(holder) in self._transformed or self._has_kernels:
            return
        alike: dict[tuple[ir.Block, Request, tuple[ir.Value, ...]], list[ir.Operation]] = defaultdict(list)
        for op in find(holder, "func.call", *REQUESTS):
            request = Request.of(op) if op.name in REQUESTS else self._wrappers.get(op.attributes["callee"].value)
            if request and request.width == 1 and all(each.name in _PLAIN_PLACES for each in ancestors(op)):
                seeds = self._boundary(request).arguments
                alike[op.block, request, (*(each for n, each in enumerate(op.operands) if n not in seeds),)].append(op)
        for (_, request, _), ops in alike.items():
            with ops[0].location:
                if len({(*op.operands,) for op in ops}) > 1 and (graph := self._derivative_of(request)):
                    _hoist_seeds(ops)
                    for group, place in groups_of(ops, reads_memory(graph), MOST_LANES):
                        self._share(group, place, request, graph)

    def _boundary(self, request: Request) -> Boundary:
        return boundary_of(request, function_type(self._symbols[request.function]))

    def _derivative_of(self, request: Request) -> Graph | None:
        """None if it cannot have lanes, or must run once for each request. A custom rule may make it so."""
        derivatives, boundary = self._batcher.derivatives, self._boundary(request)
        inputs, results, fallback = boundary.type.inputs, boundary.type.results, derivatives.options.fallback
        seeds = [inputs[n] for n in boundary.arguments if not llvm.is_pointer(inputs[n])]
        if any(map(is_reference, results)) or not all(map(_stacks, [*seeds, *(results[n] for n in boundary.results)])):
            return None
        if marks.MAX_TAPE.is_on(self._symbols[request.function]) or (fallback and fallback.is_asked_for(request)):
            return None
        if not self._can_build(request):
            return None
        graph = self._batcher.graph_of(derivatives.declare(Signature(request), ir.Location.current)[0])
        return None if graph is None or graph.unrepeatable else graph

    def _can_build(self, request: Request) -> bool:
        try:
            self._batcher.derivatives.try_building(Signature(changed(request, width=1)), ir.Location.current)
            self._batcher.derivative(request)
        except DifferentiationError:
            return False
        return True

    def _share(self, group: Sequence[ir.Operation], place: ir.Operation, request: Request, graph: Graph) -> None:
        boundary, versions = self._boundary(request), None
        if self._batcher.changes_shared_memory(graph) and not (versions := self._versions(request, graph)):
            return
        wide = changed(versions.trusting if versions else request, width=len(group))
        if not self._can_build(wide):
            if versions:
                self._symbols.erase(versions.inspector)
            return
        with ir.InsertionPoint(place):
            merged = partial(emit_merged, group, wide, boundary, self._symbols)
            if versions is None:
                values = merged()
            else:
                types = [result.type for op in group for result in op.results]
                are_apart = _are_apart(group, request, versions.inspector)
                values = build.branch(are_apart, types, merged, lambda: [r for op in group for r in op.clone().results])
        replace_group(group, values)

    def _versions(self, request: Request, graph: Graph) -> Versions | None:
        """The copy that takes its arrays to be apart, if its inspector sees all that the requests could share."""
        derivatives, arguments = self._batcher.derivatives, list(body_of(graph.function).arguments)
        if self._batcher.changes_shared_memory(graph, range(len(arguments))):
            return None
        seeds, effects = self._boundary(request).arguments, defaultdict(set)
        for access in graph.accesses_in(graph.function):
            effects[access.memory].add(access.effect)
        primals = [graph.node(each) for n, each in enumerate(arguments) if n not in seeds and is_reference(each.type)]
        if any(effects[each] not in (set(), {Effect.READ}, {Effect.WRITE}) for each in primals):
            return None
        versions = trusting_version(request, derivatives.program, derivatives.prepared, self._symbols)
        if versions and not _sees_everything(versions, self._symbols):
            self._symbols.erase(versions.inspector)
            return None
        return versions


def _needs_of(symbols: Symbols, name: str) -> list[str]:
    return needed_by(symbol) if (symbol := symbols.find(name)) is not None else []


def _only_request_in(function: ir.Operation) -> Request | None:
    first, *rest = ops_in(body := body_of(function))
    if first.name not in REQUESTS or [op.name for op in rest] != ["func.return"]:
        return None
    hands_on = [*first.operands] == [*body.arguments] and [*rest[0].operands] == [*first.results]
    return Request.of(first) if hands_on else None


def _hoist_seeds(requests: Sequence[ir.Operation]) -> None:
    """Move pure ops above the first request, or a use of its result might come before the last seed exists."""
    ops = ops_in(requests[0].block)
    later, is_guarded = {*requests[0].results}, False
    for op in ops[ops.index(requests[0]) + 1 : ops.index(requests[-1])]:
        needs_guard = is_guarded and any(isinstance(each.type, ir.ShapedType) for each in op.operands)
        if queries.is_pure(op) and not len(op.regions) and not needs_guard and later.isdisjoint(op.operands):
            op.move_before(requests[0])
        else:
            later.update(op.results)
            is_guarded |= not queries.has_no_effects(op)  # It may check a shape.


def _stacks(type_: ir.Type) -> bool:
    return isinstance(type_.element_type if isinstance(type_, ir.RankedTensorType) else type_, ir.FloatType)


def _shadowed(request: Request, inspector: ir.Operation) -> list[int]:
    """The positions of the pointers that have a shadow after them."""
    inputs, arguments = function_type(inspector).inputs, request.arguments
    starts = [n + sum(each.is_duplicated for each in arguments[:n]) for n in range(len(arguments))]
    return [n for n, each in zip(starts, arguments, strict=True) if each.is_duplicated and llvm.is_pointer(inputs[n])]


def _sees_everything(versions: Versions, symbols: Symbols) -> bool:
    """What is written gets a group only if every access is bounded. And `_are_apart` needs arrays of floats alone."""
    accesses = find(symbols[versions.trusting.function], "builtin.", "llvm.")
    given = list(body_of(versions.inspector).arguments)
    return any(marks.GROUP.is_on(op) and marks.GROUP.of(op).value > 0 for op in accesses) and all(
        has_uses(pointer) and all(user.name == "llvm.ptrtoint" for user in users_of(pointer))
        for n in _shadowed(versions.trusting, versions.inspector)
        for pointer in given[n : n + 2]
    )


def _are_apart(group: Sequence[ir.Operation], request: Request, inspector: ir.Operation) -> ir.Value:
    """Inspect each request, and each two. A shadow is as long as its primal, so it can stand in its place."""
    shadowed, count = _shadowed(request, inspector), len(function_type(inspector).inputs)
    lanes = [list(op.operands)[:count] for op in group]
    crossed = [
        [other[n + 1] if n in shadowed else each for n, each in enumerate(one)] for one, other in combinations(lanes, 2)
    ]
    tests = [call_untuned(inspector, operands)[0] for operands in (*lanes, *crossed)]
    tests += [llvm.compare_pointers("ne", lane[n + 1], llvm.zero(llvm.pointer())) for lane in lanes for n in shadowed]
    return reduce(partial(build.integer, "andi"), tests)
