"""The *trusting copy* of a function, whose marks say that its arrays are apart, and the inspector that must agree.

1. Callees are inlined, so that every access is in one function. The members of structs are loaded once.
2. Each access to the caller's memory gets a probe. A class of memory is *bounded* if all its accesses have one.
3. Each class that is written becomes a group of its own. Those that are only read form one group, since they may
   overlap each other. Shadows are grouped in the same way.

A write that is not bounded may hit anything, so then there is no copy. A read that is not bounded may see any write, so
then the classes that are written get no marks.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.analysis.activity import ActiveSet
from enzyme_mlir.analysis.graph import Access, Effect, Graph
from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.analysis.memory import Memory, marked_groups
from enzyme_mlir.analysis.nodes import Node
from enzyme_mlir.analysis.program import Program
from enzyme_mlir.dialect.requests import Request
from enzyme_mlir.guards.hazards import Names, loops_around
from enzyme_mlir.guards.overlap.first_trips import assume_first_trips
from enzyme_mlir.guards.overlap.foresight import Foresight
from enzyme_mlir.guards.overlap.inspector import BEGIN, Assumptions, Check, build_inspector
from enzyme_mlir.guards.overlap.members import ASSUMPTION, hoist_members
from enzyme_mlir.guards.overlap.probes import Probe, is_run, probe
from enzyme_mlir.guards.overlap.rows import Rows
from enzyme_mlir.guards.overlap.spans import Span, spans_through
from enzyme_mlir.interfaces.values import is_continuous
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.cloning import replace as replace_op
from enzyme_mlir.ir.loops import Loop, is_loop
from enzyme_mlir.ir.memrefs import VIEW, is_view
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.symbols import Symbols, name_of, users_name_of
from enzyme_mlir.ir.traversal import ancestors, body_of, defining_op, find, users_of
from enzyme_mlir.prepare.copies import PreparedCopies
from enzyme_mlir.prepare.fixed_cells import promote_fixed_cells
from enzyme_mlir.prepare.hoisting import hoist_pure_ops
from enzyme_mlir.prepare.inlining import inline_everything
from enzyme_mlir.prepare.ties import keeping_ties
from enzyme_mlir.prepare.uplift import uplift_loops

_FEWEST_TRIPS = 64
"""Of a whole nest. Below this, a tape costs less than the test."""
_MOST_ROUNDS = 8
_ONLY_READ = 0
_CHANGE_THE_RULES = (marks.CHECKPOINTING, marks.MAX_TAPE, marks.RUNTIME_ACTIVITY, marks.GHOST)


class Versions(NamedTuple):
    inspector: ir.Operation
    trusting: Request


def trusting_version(request: Request, program: Program, prepared: PreparedCopies, symbols: Symbols) -> Versions | None:
    """None if nothing would be gained, or if no test can tell."""
    if symbols.find(BEGIN) is None or not _may_gain(request, program, prepared, symbols):
        return None
    copy = symbols.add_copy(program.graph(request.function).function, f"{request.function}.trusting")
    marks.USERS_NAME.put(copy, ir.StringAttr.get(users_name_of(symbols[request.function])))
    inline_everything(copy, prepared.definition)
    naturals = _extend_by_sign(copy)
    _tidy(copy)
    _load_members_once(copy, program, symbols)
    graph, assumptions = program.graph_of(copy), Assumptions(naturals)
    active = ActiveSet.for_request(graph, request.arguments, request.results).nodes
    survey = _Survey(graph, symbols, assumptions)
    if not survey.complete(active):
        symbols.erase(copy)
        return None
    inspector = build_inspector(graph, request, active, assumptions, symbols)
    survey.mark()
    if not Names(program.graph_of(copy), request).hazards():  # A watch can follow only flat arrays.
        for rows in survey.rows:
            rows.apply()
    _tidy(copy)
    promote_fixed_cells(copy)
    _tidy(copy)
    prepared.adopt(copy)
    return Versions(inspector, replace(request, function=name_of(copy)))


def _may_gain(request: Request, program: Program, prepared: PreparedCopies, symbols: Symbols) -> bool:
    """A quick look, before anything is copied."""
    graph = program.graph(request.function)
    ops = [op for name in prepared.callees_first(request.function) for op in program.graph(name).ops]
    if not any(_depth_of(op) for op in ops if is_loop(op)) or any(m.is_on(op) for op in ops for m in _CHANGE_THE_RULES):
        return False
    if any(op.name == "llvm.call" and libc.lookup(llvm.callee_of(op) or "").model == "libc:container" for op in ops):
        return False  # The links of such a shadow are valid only once the derivative has paired it.
    memory = Memory(graph, symbols, (), None)
    shared = [access for access in graph.seen_from_outside() if memory.is_shared(access.memory)]
    return any(access.effect is Effect.WRITE or access.memory.pointees for access in shared)


def _depth_of(op: ir.Operation) -> int:
    """How many long loops are around the op, or are the op. Short ones that make a long nest count as one."""
    loops = [*([op] if is_loop(op) else []), *loops_around(op)]
    trips = [_trips_of(loop) for loop in loops]
    return sum(each >= _FEWEST_TRIPS for each in trips) or int(math.prod(trips) >= _FEWEST_TRIPS)


def _trips_of(op: ir.Operation) -> int:
    known = (Polynomial.of(Loop(op).upper) - Polynomial.of(Loop(op).lower)).constant if is_loop(op) else None
    return _FEWEST_TRIPS if known is None else known


def _extend_by_sign(function: ir.Operation) -> list[ir.Value]:
    """C extends the `n` of `a[n][n]` by zeros, and that of `i < n` by its sign. Make them one, and return those."""
    naturals = []
    for argument in body_of(function).arguments:
        users = users_of(argument)
        if any(user.name == "arith.index_cast" for user in users):
            for cast in [user for user in users if user.name == "arith.index_castui"]:
                with ir.InsertionPoint(cast), cast.location:
                    replace_op(cast, [build.cast_index(argument, cast.result.type)])
                naturals.append(argument)
    return naturals


def _load_members_once(function: ir.Operation, program: Program, symbols: Symbols) -> None:
    """A loop whose bound has been hoisted becomes a counted one, and then lets the loads in it follow."""
    for _ in range(_MOST_ROUNDS):
        graph, uncounted = program.graph_of(function), len(find(function, "scf.while"))
        reach = _Reach(graph, symbols)
        hoist_members(function, reach.accesses, reach.stops)
        with keeping_ties(function):
            uplift_loops(function)
        _tidy(function)
        left = len(find(function, "scf.while"))
        if left == uncounted and not (left and _assume_first_trips(program.graph_of(function), symbols)):
            return


def _assume_first_trips(graph: Graph, symbols: Symbols) -> bool:
    return assume_first_trips(Foresight(graph, _Reach(graph, symbols).accesses))


def _tidy(function: ir.Operation) -> None:
    with keeping_ties(function):
        hoist_pure_ops(function)
        run_passes(function, "canonicalize,cse")


def _never_returns(op: ir.Operation, symbols: Symbols) -> bool:
    callee = symbols.find(llvm.callee_of(op) or "")
    return (
        callee is not None
        and "passthrough" in callee.attributes
        and '"noreturn"' in str(callee.attributes["passthrough"])
    )


class _Reach:
    """The accesses to the caller's memory. Those on the way to an error do not count: no reverse sweep follows."""

    def __init__(self, graph: Graph, symbols: Symbols) -> None:
        self.stops = [op for op in find(graph.function, "llvm.call") if _never_returns(op, symbols)]
        self._last_blocks = {op.block for op in self.stops}
        memory = Memory(graph, symbols, (), None)
        shared = (each for each in graph.seen_from_outside() if memory.is_shared(each.memory))
        self.accesses = [each for each in shared if self._is_reversed(each.op)]
        self.is_known = not any(map(self._is_reversed, graph.opaque))

    def _is_reversed(self, op: ir.Operation) -> bool:
        return not self._last_blocks or all(each.block not in self._last_blocks for each in (op, *ancestors(op))[:-1])


class _Survey:
    """Finds what may be assumed of a function."""

    def __init__(self, graph: Graph, symbols: Symbols, assumptions: Assumptions) -> None:
        self._graph, self._assumptions, self._reach = graph, assumptions, _Reach(graph, symbols)
        self._foresight = Foresight(graph, self._reach.accesses)
        self._depth = max(map(_depth_of, find(graph.function, "scf.for")), default=0)
        self._assumed = [op for op in find(graph.function, "cf.assert") if op.attributes["msg"].value == ASSUMPTION]
        self._marks: dict[Node, int] = {}
        self.rows: list[Rows] = []

    def complete(self, active: Collection[Node]) -> bool:
        """Returns whether there is to be a trusting copy."""
        graph, assumptions = self._graph, self._assumptions
        by_class = defaultdict(list)
        for access in self._reach.accesses:
            by_class[access.memory].append(access)
        written = [each for each, accesses in by_class.items() if any(a.effect is not Effect.READ for a in accesses)]
        is_behind_pointers = any(each.pointees for each in by_class if each in active)
        if not self._reach.is_known or not (written or (is_behind_pointers and self._depth > 1)):
            return False
        ranges = {each: self._ranges(accesses) for each, accesses in by_class.items()}
        bounded = [each for each in by_class if ranges[each] is not None]
        marked = bounded if len(bounded) == len(by_class) else [each for each in bounded if each not in written]
        moved, checks = marked_groups(graph), self._checks()
        if not marked or not {*written} <= {*bounded} or not {*moved} <= {*marked} or checks is None:
            return False
        assumptions.groups = dict.fromkeys(bounded, _ONLY_READ) | {each: 2 * n for n, each in enumerate(written, 1)}
        assumptions.ranges = [pair for each in bounded for pair in ranges[each] or ()]
        assumptions.checks = checks
        self._marks = {each: assumptions.groups[each] for each in marked}
        views = [op.result for op in find(graph.function, VIEW) if is_view(op) and graph.node(op.result) in written]
        self.rows = [
            each for view in views if is_continuous(view.type.element_type) and (each := Rows.of(view, self._foresight))
        ]
        assumptions.margins = [margin for each in self.rows for margin in each.margins]
        return True

    def _ranges(self, accesses: Sequence[Access]) -> list[tuple[ir.Value, Probe]] | None:
        """Spans of one block that differ only by constants share a probe."""
        alike: dict[tuple[ir.Block, Span], list[tuple[ir.Operation, int, int]]] = defaultdict(list)
        for access in accesses:
            if access.reference is None or (spans := spans_through(access.op, access.reference)) is None:
                return None
            for root, start, stop in spans:
                key = access.op.block, Span(root, start - start.offset, stop - stop.offset)
                alike[key].append((access.op, start.offset, stop.offset))
        ranges = []
        for (_, (root, start, stop)), offsets in alike.items():
            ops, starts, stops = zip(*offsets, strict=True)
            found = probe(ops[0], start + min(starts), stop + max(stops), self._foresight, [root])
            if found is None or self._is_noted_too_often(root, found):
                return None
            ranges.append((root, found))
        return ranges

    def _is_noted_too_often(self, root: ir.Value, found: Probe) -> bool:
        """A note for each iteration of the deepest loop would cost more than the tape."""
        load = defining_op(root)
        run = [loop for loop in loops_around(load) if is_run(loop, found.slice)] if load else []
        return sum(_trips_of(loop) >= _FEWEST_TRIPS for loop in run) >= max(self._depth, 1)

    def _checks(self) -> list[Check] | None:
        """A check of integers and pointers may be what keeps a later load valid, so the inspector makes it too.

        None if an assumption cannot be tested.
        """
        checks, nothing = [], Polynomial()
        for op in sorted([*self._reach.stops, *self._assumed], key=lambda op: self._graph.spans[op].start):
            condition = op.operands[0] if op.name == "cf.assert" else None
            wanted = self._foresight.deciding(op) if condition is None else [condition]
            if found := probe(op, nothing, nothing, self._foresight, wanted):
                checks.append(Check(found, condition))
            elif condition is not None:
                return None
        return checks

    def mark(self) -> None:
        """Make the function say what is assumed. Its graph is then out of date."""
        for assumption in self._assumed:
            assumption.erase()
        for op in find(self._graph.function, VIEW, *llvm.ACCESSES):
            if (group := self._marks.get(self._graph.node(op.operands[-1]))) is not None:
                marks.GROUP.put(op, ir.IntegerAttr.get(llvm.integer(), group))
