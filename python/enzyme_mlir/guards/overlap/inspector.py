"""Building the inspector: a function of the arguments and their shadows, which tells whether all assumptions hold.

    ranges_begin(list)
    if the function would stop at a failed check: return false
    for each probe: the slice of the function, around   least = min(least, ...);  greatest = max(greatest, ...)
    for each root:  ranges_note(list, group, root, least, greatest), and the same for its shadow
    return ranges_are_apart(list) and no margin was negative

A root that is loaded in a loop is noted in that loop. The list is in `frontend/clang/runtime/guards/ranges.c`. A few
roots need no list: their ranges are compared in place.
"""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

from mlir import ir

from enzyme_mlir.analysis.graph import Graph
from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.analysis.nodes import Node
from enzyme_mlir.dialect.requests import Request
from enzyme_mlir.guards.overlap.foresight import Subject
from enzyme_mlir.guards.overlap.probes import Probe, is_run
from enzyme_mlir.guards.overlap.spans import places_of
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.cloning import ValueMap, attributes_of, clone
from enzyme_mlir.ir.loops import Loop, branch_or, is_loop, leave_to_llvm
from enzyme_mlir.ir.symbols import Symbols, users_name_of
from enzyme_mlir.ir.traversal import ancestors, body_of, defining_block, defining_op, terminator_of

BEGIN, NOTE, ARE_APART = (f"enzyme.ranges_{name}" for name in ("begin", "note", "are_apart"))
"""A module that declares the first can be linked with `ranges.c`."""
_WORDS_OF_LIST = 256
_FEW_ROOTS = 6
_STRUCTURAL = ("cases", "unsignedCmp")


class Check(NamedTuple):
    """A condition that holds wherever the probe gets to. Without one, it gets nowhere: its block ends in an error."""

    probe: Probe
    condition: ir.Value | None


@dataclass
class Assumptions:
    """What a trusting copy takes for granted."""

    naturals: Sequence[ir.Value] = ()
    """These arguments are not negative."""
    checks: list[Check] = field(default_factory=list)
    """In program order."""
    ranges: list[tuple[ir.Value, Probe]] = field(default_factory=list)
    """The bytes behind each root."""
    groups: dict[Node, int] = field(default_factory=dict)
    """Ranges in different groups do not overlap. A shadow's group is one more than its primal's."""
    margins: list[Probe] = field(default_factory=list)
    """These are not negative."""


def build_inspector(
    graph: Graph, request: Request, active: Collection[Node], assumptions: Assumptions, symbols: Symbols
) -> ir.Operation:
    """It takes the first operands of the request: the arguments, each followed by its shadow if it has one."""
    arguments = list(zip(body_of(graph.function).arguments, request.arguments, strict=True))
    inputs = [argument.type for argument, activity in arguments for _ in range(1 + activity.is_duplicated)]
    function = symbols.add_function(f"{users_name_of(graph.function)}.inspector", inputs, [llvm.integer(1)])
    parameters, builder = iter(body_of(function).arguments), _Builder(graph, function, active, symbols)
    for argument, activity in arguments:
        builder.values[argument] = next(parameters)
        if activity.is_duplicated:
            builder.shadows[builder.values[argument]] = next(parameters)
    builder.build(assumptions)
    return function


class _Range(NamedTuple):
    """Two addresses. Both are 0 if nothing is touched."""

    group: int
    start: ir.Value
    stop: ir.Value

    @staticmethod
    def of(group: int, pointer: ir.Value, start: ir.Value, stop: ir.Value) -> _Range:
        base, nothing = build.value("llvm.ptrtoint", [pointer], llvm.integer()), llvm.zero(llvm.integer())
        exists = build.integer("andi", build.compare("ne", base, 0), build.compare("slt", start, stop))
        return _Range(
            group, *(build.select(exists, build.integer("addi", base, end), nothing) for end in (start, stop))
        )

    def is_apart_from(self, other: _Range) -> ir.Value:
        return build.integer(
            "ori", build.compare("sle", self.stop, other.start), build.compare("sle", other.stop, self.start)
        )


class _Builder:
    def __init__(self, graph: Graph, function: ir.Operation, active: Collection[Node], symbols: Symbols) -> None:
        self._graph, self._function, self._active, self._symbols = graph, function, active, symbols
        self._top = body_of(graph.function)
        self.values: ValueMap = {}
        """The latest copy of each value."""
        self.shadows: ValueMap = {}
        """Those of our parameters."""
        self._groups: Mapping[Node, int] = {}
        self._extremes: dict[ir.Value, tuple[ir.Value, ir.Value]] = {}
        """For each root that is yet to be noted, the cells of its least and its greatest offset."""
        self._list: ir.Value | None = None
        self._few: list[_Range] = []
        """In place of the list."""
        self._block = body_of(function)

    def build(self, assumptions: Assumptions) -> None:
        self._groups = assumptions.groups
        with ir.InsertionPoint(self._block):
            roots = {root for root, _ in assumptions.ranges}
            if len(roots) > _FEW_ROOTS or any(defining_block(root) != self._top for root in roots):
                self._list = llvm.alloca(ir.Type.parse(f"!llvm.array<{_WORDS_OF_LIST} x i64>"))
            margin = self._cell(0)
            for argument in assumptions.naturals:
                self._lower(margin, [Polynomial.opaque(argument)])
        self._give_up_unless(margin)
        for each, condition in assumptions.checks:
            with ir.InsertionPoint(self._block):
                self._emit(each.block, each.slice, [functools.partial(self._require, margin, condition)])
            self._give_up_unless(margin)
        with ir.InsertionPoint(self._block):
            if self._list is not None:
                llvm.call_library(
                    self._symbols, BEGIN, [self._list, build.constant(llvm.integer(), 8 * _WORDS_OF_LIST)]
                )
            probes = [(each, functools.partial(self._widen, root, each)) for root, each in assumptions.ranges]
            probes += [(each, functools.partial(self._lower, margin, each.lows)) for each in assumptions.margins]
            self._emit_all(probes)
            self._note_roots_of(self._top)
            if self._list is None:
                tests = [
                    one.is_apart_from(other) for one, other in combinations(self._few, 2) if one.group != other.group
                ]
            else:
                tests = [
                    build.compare(
                        "ne", llvm.call_library(self._symbols, ARE_APART, [self._list], [llvm.integer()]).result, 0
                    )
                ]
            build.op(
                "func.return", [functools.reduce(functools.partial(build.integer, "andi"), tests, _is_natural(margin))]
            )

    def _give_up_unless(self, margin: ir.Value) -> None:
        """Return at once if the margin is negative: the loads that follow may then be invalid."""
        following, giving_up = build.add_block(self._function), build.add_block(self._function)
        with ir.InsertionPoint(self._block):
            sizes = {"operandSegmentSizes": build.segments(1, 0, 0)}
            ir.Operation.create("cf.cond_br", [], [_is_natural(margin)], sizes, successors=[following, giving_up])
        with ir.InsertionPoint(giving_up):
            build.op("func.return", [build.constant(llvm.integer(1), 0)])
        self._block = following

    # Slices.

    def _emit_all(self, probes: Sequence[tuple[Probe, Callable[[], None]]]) -> None:
        """Probes of one block that run the same loops share them."""
        together = defaultdict(list)
        for each, action in probes:
            together[each.block, *(is_run(op, each.slice) for op in _around(each.block))].append((each.slice, action))
        for (block, *_), alike in together.items():
            slices, actions = zip(*alike, strict=True)
            self._emit(block, frozenset().union(*slices), actions)

    def _emit(self, target: ir.Block, slice_: frozenset[Subject], actions: Sequence[Callable[[], None]]) -> None:
        """Copy a slice, with the loops and branches that lead to `target`, and run the actions there."""
        path = dict(zip(_around(target), [target, *(op.block for op in _around(target))], strict=False))
        ops: dict[ir.Block, list[ir.Operation]] = defaultdict(list)
        for op in sorted({*path, *(each for each in slice_ if isinstance(each, ir.Operation))}, key=self._position):
            ops[op.block].append(op)

        def passed(value: ir.Value) -> ir.Value:
            return self.values[value] if value in slice_ else build.value("ub.poison", [], value.type)

        def emit_block(block: ir.Block) -> None:
            for op in ops[block]:
                if not len(op.regions):
                    if block != self._top or op.results[0] not in self.values:
                        clone(op, self.values)
                elif op not in slice_:
                    emit_block(path[op])
                elif is_loop(op) and not is_run(op, slice_):
                    loop = Loop(op)
                    with build.when(build.compare("ult" if loop.is_unsigned else "slt", *map(passed, loop.bounds[:2]))):
                        emit_block(body_of(op))
                else:
                    emit_with_regions(op)
            for action in actions if block == target else ():
                action()
            if block != self._top:
                self._note_roots_of(block)

        def emit_with_regions(op: ir.Operation) -> None:
            attributes = {name: each for name, each in attributes_of(op).items() if name in _STRUCTURAL}
            copy = build.op(
                op.name, [*map(passed, op.operands)], build.types_of(op.results), len(op.regions), **attributes
            )
            for number, region in enumerate(op.regions):
                for block in region.blocks:
                    with ir.InsertionPoint(new := build.add_block(copy, build.types_of(block.arguments), number)):
                        self.values.update(zip(block.arguments, new.arguments, strict=True))
                        emit_block(block)
                        build.op(terminator_of(block).name, [*map(passed, terminator_of(block).operands)])
            self.values.update(zip(op.results, copy.results, strict=True))
            if is_loop(op):
                leave_to_llvm(copy)

        emit_block(self._top)

    def _position(self, op: ir.Operation) -> int:
        return self._graph.spans[op].start

    # What the slices find.

    def _cell(self, initial: int) -> ir.Value:
        with ir.InsertionPoint.at_block_begin(body_of(self._function)):
            cell = llvm.alloca(llvm.integer())
        llvm.store(build.constant(llvm.integer(), initial), cell)
        return cell

    def _fold(self, extreme: str, cell: ir.Value, bounds: Iterable[Polynomial]) -> None:
        numbers = [build.cast_index(bound.build(self.values), llvm.integer()) for bound in bounds]
        llvm.store(
            functools.reduce(functools.partial(build.integer, extreme), numbers, llvm.load(cell, llvm.integer())), cell
        )

    def _lower(self, cell: ir.Value, bounds: Iterable[Polynomial]) -> None:
        self._fold("minsi", cell, bounds)

    def _require(self, margin: ir.Value, condition: ir.Value | None) -> None:
        holds = build.constant(llvm.integer(1), 0) if condition is None else self.values[condition]
        llvm.store(build.select(holds, llvm.load(margin, llvm.integer()), build.constant(llvm.integer(), -1)), margin)

    def _widen(self, root: ir.Value, offsets: Probe) -> None:
        if root not in self._extremes:
            made = defining_op(self.values[root])
            with ir.InsertionPoint.after(made) if made else ir.InsertionPoint(terminator_of(body_of(self._function))):
                self._extremes[root] = self._cell(2**63 - 1), self._cell(-(2**63))
        self._lower(self._extremes[root][0], offsets.lows)
        self._fold("maxsi", self._extremes[root][1], offsets.highs)

    def _note_roots_of(self, block: ir.Block) -> None:
        for root in [root for root in self._extremes if defining_block(root) == block]:
            ends = [llvm.load(cell, llvm.integer()) for cell in self._extremes.pop(root)]
            memory = self._graph.node(root)
            pointers = [self.values[root], *([self._shadow_of(root)] if memory in self._active else [])]
            for group, pointer in enumerate(pointers, self._groups[memory]):
                if self._list is None:
                    self._few.append(_Range.of(group, pointer, *ends))
                else:
                    llvm.call_library(
                        self._symbols, NOTE, [self._list, build.constant(llvm.integer(), group), pointer, *ends]
                    )

    def _shadow_of(self, root: ir.Value) -> ir.Value:
        """Null if it has none, or if it is a global, whose shadow is the derivative's own."""
        op, primal, null = defining_op(root), self.values[root], llvm.zero(root.type)
        if op is None or op.name != "llvm.load":
            return self.shadows.get(primal, null)
        (holder,) = (place.root for place in places_of(op.operands[0]) or ())
        beside = self._shadow_of(holder)

        def load() -> list[ir.Value]:
            addresses = [
                build.value("llvm.ptrtoint", [self.values[each]], llvm.integer()) for each in (op.operands[0], holder)
            ]
            found = llvm.load(llvm.offset(beside, build.integer("subi", *addresses)), root.type, **llvm.unaligned())
            return [build.select(llvm.compare_pointers("eq", found, primal), null, found)]

        exists = build.integer("andi", *(llvm.compare_pointers("ne", each, null) for each in (primal, beside)))
        return branch_or(exists, load, [null])[0]


def _around(block: ir.Block) -> list[ir.Operation]:
    """The loops and branches around a block, innermost first."""
    owner = block.owner.operation
    return [op for op in (owner, *ancestors(owner)) if op.name not in ("func.func", "builtin.module")]


def _is_natural(cell: ir.Value) -> ir.Value:
    return build.compare("sge", llvm.load(cell, llvm.integer()), 0)
