"""Keeping a working array until the reverse sweep is done with it, instead of taping what is loaded from it.

    t = alloc(n); fill t                        t = alloc(n); fill t
    for i: tape[i] = t[i]; ...        ->        for i: ...
    dealloc t                                   ...
    ...                                         for i: ... t[i]
    for i: ... tape[i]                          dealloc t

The frees in the outermost block of a combined derivative are always put off. This is for the others: those of a callee,
or under a branch. The first sweep takes such an array to last, and the planner keeps it if the reverse sweep uses it.
It must be one that a loop reads from end to end, so that it is no larger than its tape would be.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, Kind
from enzyme_mlir.analysis.coverage import extents_of
from enzyme_mlir.analysis.graph import Graph
from enzyme_mlir.analysis.nodes import Node
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.control import CHOICES
from enzyme_mlir.ir.loops import Loop, between, is_loop
from enzyme_mlir.ir.memrefs import VIEW, is_view
from enzyme_mlir.ir.traversal import ancestors, defining_block, defining_op, find, terminator_of, users_of


def keepable_arrays(graph: Graph) -> dict[Node, int]:
    """For each, the position in the graph from which nothing writes it."""
    found = {}
    for free in find(graph.function, "memref.dealloc"):
        array = free.operands[0]
        if not is_plain_array(array) or defining_block(array) != free.block:
            continue
        accesses = [*filter(None, map(Access.of, users_of(array)))]
        loads = (access for access in accesses if access.kind is Kind.LOAD)
        runs_once = all(op.name in CHOICES for op in between(free, graph.function))
        if runs_once and any(_reaches_end(load, array.owner.operation, graph.function) for load in loads):
            writes = [graph.spans[access.op].stop for access in accesses if access.kind is not Kind.LOAD]
            found[graph.node(array)] = max(writes, default=0)
    return found


def is_plain_array(value: ir.Value) -> bool:
    """Whether it is an allocation that is only loaded from, stored to and freed, as a tape is."""
    op = defining_op(value)
    if op is None or op.name != "memref.alloc":
        return False
    return all(user.name == "memref.dealloc" or _is_access_to(value, user) for user in users_of(value))


def _is_access_to(buffer: ir.Value, op: ir.Operation) -> bool:
    access = Access.of(op)
    return access is not None and access.buffer == buffer


def hand_over(array: ir.Value, again: ir.Value, entry: ir.Operation) -> ir.Value:
    """A tape or a kept array is `again` in its reverse block, which starts at `entry`. Returns what to use there.

    A stack or a slot hides from the back end what it is. Marks say that it is none of C's, so that loops vectorise.
    """
    for free in users_of(array):
        if free.name == "memref.dealloc" and free.block == defining_block(array):
            free.operands[0] = again
            free.move_before(terminator_of(entry.block))
    if again.owner.name not in ("enzyme.pop", "enzyme.get") or not _has_c_arrays(array.owner.operation):
        return again
    marks.NO_POINTERS.put(array.owner.operation)
    with ir.InsertionPoint(entry), array.location:
        view = build.op(
            "memref.assume_alignment", [again], [again.type], alignment=ir.IntegerAttr.get(llvm.integer(32), 1)
        )
    marks.NO_POINTERS.put(view)
    return view.result


def _has_c_arrays(op: ir.Operation) -> bool:
    function = next(outer for outer in ancestors(op) if outer.name == "func.func")
    return any(map(is_view, find(function, VIEW)))


def _reaches_end(load: Access, allocation: ir.Operation, function: ir.Operation) -> bool:
    loops = [Loop(op) for op in between(load.op, function) if is_loop(op)]
    return bool(loops) and all(
        (bounds := at.bounds(loops)) is not None and bounds[0].constant is not None and bounds[1] == extent - 1
        for at, extent in zip(load.subscripts, extents_of(allocation), strict=True)
    )
