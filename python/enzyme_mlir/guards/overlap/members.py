"""Loading the pointers and sizes in structs once, before the loops, so that these see the same arrays throughout.

    for (i = 0; i < a.size(); i++)            n = a.end - a.begin;  x = a.begin;  y = b->data
        b->data[i] = 2 * a[i];           ->   for i in 0..n:  y[i] = 2 * x[i]

The member must not change, and it must exist even if the loops do not run. It does if its struct is passed by
reference, or has been read already. Otherwise, for the deepest loops, we *assume* that they run, and the inspector
tests that.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise, takewhile

from mlir import ir

from enzyme_mlir.analysis.graph import Access
from enzyme_mlir.guards.hazards import loops_around
from enzyme_mlir.guards.overlap.foresight import is_surely_entered
from enzyme_mlir.guards.overlap.spans import spans_through
from enzyme_mlir.guards.overlap.stores import Stores, is_plain_load
from enzyme_mlir.interfaces.values import is_continuous
from enzyme_mlir.ir import build, llvm, marks, queries
from enzyme_mlir.ir.cloning import attributes_of, replace
from enzyme_mlir.ir.control import CONDITIONALS, LOOPS
from enzyme_mlir.ir.loops import Loop, is_loop
from enzyme_mlir.ir.memrefs import is_view
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.traversal import ancestors, body_of, defining_block, defining_op, find, ops_in, users_of, walk
from enzyme_mlir.raising.functions import parameter_attribute

ASSUMPTION = "assumed of a trusting copy"
"""The message of a `cf.assert` that only the inspector is to test."""
UNTESTED = -1
"""The `GROUP` of a load that has moved past stores which might change it. It must get a true group."""


def hoist_members(function: ir.Operation, accesses: Sequence[Access], stops: Sequence[ir.Operation]) -> None:
    """`accesses` are those to the caller's memory, and `stops` the calls that never return."""
    stores = Stores(accesses)
    steady = (each for each in accesses if is_plain_load(each.op) and not stores.in_class_of(each))
    loads = {each.op.result: not stores.elsewhere(each) for each in steady}
    hoister = _Hoister(function, stops)
    for op in walk(function)[1:]:
        if len(op.results) == 1 and op.result in loads:
            hoister.hoist(op, is_safe=loads[op.result])
        elif op.parent != function and not len(op.regions) and len(op.results) and queries.is_pure(op):
            hoister.lift_if_invariant(op)


class _Hoister:
    def __init__(self, function: ir.Operation, stops: Sequence[ir.Operation]) -> None:
        self._function, self._top = function, body_of(function)
        self._known: dict[tuple[ir.Value, int, ir.Type], ir.Value] = {}
        self._valid: dict[ir.Value, range] = {}
        """For each root, the bytes that are sure to exist by now."""
        for number, argument in enumerate(self._top.arguments):
            if (size := parameter_attribute(function, number, "llvm.dereferenceable")) is not None:
                self._valid[argument] = range(size.value)
        self._checked = [self._outermost(stop) for stop in stops]
        depths = [(len(loops_around(op)), self._outermost(op)) for op in find(function, *LOOPS)]
        self._deepest = [nest for depth, nest in depths if depth == max(each for each, _ in depths)]

    def _outermost(self, op: ir.Operation) -> ir.Operation:
        return next(each for each in (op, *ancestors(op)) if each.parent == self._function)

    def _are_invariant(self, values: Sequence[ir.Value]) -> bool:
        return all(defining_block(value) == self._top for value in values)

    def lift_if_invariant(self, op: ir.Operation) -> None:
        """Floats stay. Where the function skips them they may be infinite, and zero times that is not zero."""
        if self._are_invariant(op.operands) and not any(is_continuous(result.type) for result in op.results):
            op.move_before(self._outermost(op))

    def hoist(self, load: ir.Operation, *, is_safe: bool) -> None:
        spans, type_ = spans_through(load, load.operands[0]) or [], load.result.type
        if len(spans) != 1 or (start := spans[0].start.constant) is None or not self._are_invariant([spans[0].root]):
            return
        (skips, address), root, stop = _without_guards(load), spans[0].root, start + size_of(type_)
        if _base_of(address) != root:
            return
        if (root, start, type_) not in self._known:
            with ir.InsertionPoint(self._outermost(load)), load.location:
                valid = self._valid.get(root, range(0))
                if not (start in valid and stop - 1 in valid) and not self._assume_reached(load, skips):
                    return
                attributes = attributes_of(load) if load.name == "llvm.load" else llvm.unaligned()
                value = self._known[root, start, type_] = llvm.load(llvm.offset(root, start), type_, **attributes)
            ends = [start, stop, *((valid.start, valid.stop) if valid else ()), *_bytes_of_struct(root)]
            self._valid[root] = range(min(ends), max(ends))
        value = self._known[root, start, type_]
        if not is_safe:
            marks.GROUP.put(value.owner, ir.IntegerAttr.get(llvm.integer(), UNTESTED))
        replace(load, [value])

    def _assume_reached(self, load: ir.Operation, skips: Sequence[ir.Value]) -> bool:
        """Build the assumptions under which the function would make this load. Returns False if there are none."""
        path = [load, *takewhile(lambda op: op != self._function, ancestors(load))]
        around = [outer for inner, outer in pairwise(path) if not is_surely_entered(outer, inner.block)]
        if not all(is_loop(op) and self._are_invariant(Loop(op).bounds) for op in around):
            return False
        if not self._are_invariant(skips) or self._outermost(load) in self._checked:
            return False
        is_worth_it = self._outermost(load) in self._deepest or (skips and self._feeds_deepest(load))
        if (around or skips) and not is_worth_it:
            return False
        for condition in (*(Loop(op).runs() for op in around), *(build.integer("xori", each, 1) for each in skips)):
            build.require(condition, ASSUMPTION)
        return True

    def _feeds_deepest(self, load: ir.Operation) -> bool:
        """Whether the next loop is one of the deepest. A load with a guard has been moved out of that."""
        ops = ops_in(self._top)
        following = (op for op in ops[ops.index(self._outermost(load)) :] if op.name in LOOPS)
        return next(following, None) in self._deepest


def _without_guards(load: ir.Operation) -> tuple[list[ir.Value], ir.Value]:
    """The conditions under which `raising/memory/hoisting.py` has it load a zero instead, and its true address."""
    skips, address = [], load.operands[0]
    while (op := defining_op(address)) is not None and (is_view(op) or marks.REPLACES.is_on(op)):
        skips += [] if is_view(op) else [op.operands[0]]
        address = op.operands[-1]
    return skips, address


def _base_of(address: ir.Value) -> ir.Value:
    while (op := defining_op(address)) is not None and op.name == "llvm.getelementptr":
        address = op.operands[0]
    return address


def _bytes_of_struct(root: ir.Value) -> tuple[int, ...]:
    """The ends of the struct that it points to. Under a condition it may be cast down, so that does not count."""
    members = [op for op in users_of(root) if op.name == "llvm.getelementptr" and llvm.indices_of(op)[0] == 0]
    members = [op for op in members if not all(map(_is_conditional, users_of(op.result)))]
    sizes = [size_of(type_) for op in members if llvm.is_struct(type_ := op.attributes["elem_type"].value)]
    return (0, min(sizes)) if sizes else ()


def _is_conditional(op: ir.Operation) -> bool:
    return any(outer.name in CONDITIONALS and not marks.ENTERED.is_on(outer) for outer in ancestors(op))
