"""Writing out the loops over a few lanes, in a nest that walks arrays.

The lanes of an array are far apart, and the cells of a lane are adjacent. Once each lane's sum is a carried value,
not a cell of a table, the nest is an ordinary one again, and an optimiser can vectorise it along its own loops.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence

from mlir import ir

from enzyme_mlir.dialect import ops, types
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.cloning import clone_body, replace
from enzyme_mlir.ir.control import SEQUENTIAL_LOOPS
from enzyme_mlir.ir.traversal import ancestors, body_of, constant_of, users_of, walk
from enzyme_mlir.tape.slots import promote_slots

MOST_LANES = 8
_MOST_OPS = 400
"""In the loops over lanes of one nest, before they are written out."""
_ACCESSES = ("memref.load", "memref.store", "affine.load", "affine.store")


def unroll_lanes(function: ir.Operation, lane_loops: Sequence[ir.Operation], tables: Sequence[ir.Value]) -> None:
    nests: list[tuple[ir.Operation, list[ir.Operation]]] = []
    for loop in lane_loops:  # They are in program order.
        around = [outer for outer in ancestors(loop) if outer.name in SEQUENTIAL_LOOPS]
        if around and nests and nests[-1][0] == around[-1]:
            nests[-1][1].append(loop)
        elif around:
            nests.append((around[-1], [loop]))
    chosen = [(nest, loops) for nest, loops in nests if _is_worth_it(nest, loops, set(tables))]
    for nest, loops in chosen:
        for loop in loops:
            with ir.InsertionPoint(loop), loop.location:
                for lane in range(int(constant_of(loop.operands[1]) or 0)):
                    clone_body(body_of(loop), [build.index(lane)])
            loop.erase()
        for table in tables:
            _keep_in_slots(table, nest)
    if chosen:
        promote_slots(function)


def _is_worth_it(nest: ir.Operation, loops: Sequence[ir.Operation], tables: Collection[ir.Value]) -> bool:
    work = [op for loop in loops for op in walk(loop)[1:]]
    if any(marks.PARALLEL.is_on(op) for op in walk(nest)) or any(len(loop.results) for loop in loops):
        return False
    on_arrays = any(op.name in _ACCESSES and not any(each in tables for each in op.operands) for op in work)
    return on_arrays and len(work) <= _MOST_OPS and not any(len(op.regions) for op in work)


def _keep_in_slots(table: ir.Value, nest: ir.Operation) -> None:
    """While the nest runs, unless it hands the table to a callee."""
    users = users_of(table)
    inside = [user for user in users if any(outer == nest for outer in ancestors(user))]
    lanes = [constant_of(user.operands[-1]) if user.name in _ACCESSES else None for user in inside]
    if not inside or None in lanes or isinstance(table.type.element_type, ir.MemRefType | ir.UnrankedMemRefType):
        return
    with ir.InsertionPoint(nest), nest.location:
        slots = [ops.init(types.gradient(table.type.element_type)) for _ in range(table.type.shape[0])]
        for lane, slot in enumerate(slots if len(inside) < len(users) else ()):
            ops.set_(slot, build.load(table, [build.index(lane)]))
    with ir.InsertionPoint.after(nest), nest.location:
        for lane, slot in enumerate(slots if len(inside) < len(users) else ()):
            build.store(ops.get(slot), table, [build.index(lane)])
    for user, number in zip(inside, lanes, strict=True):
        slot = slots[int(number or 0)]
        with ir.InsertionPoint(user), user.location:
            if not len(user.results):
                ops.set_(slot, user.operands[0])
            values = [ops.get(slot) for _ in user.results]
        replace(user, values)
