"""Dropping an axis along which a buffer only repeats itself.

A recurrent network reads its state once for each row of weights, and its tape notes every reading:

    for t: for r: for j: tape[t, r, j] = state[j]      becomes      for t: for j: tape[t, j] = state[j]
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, Kind, is_transparent
from enzyme_mlir.analysis.dependence import is_only, nest_indexing, shared_accesses
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import ValueMap, clone, replace
from enzyme_mlir.ir.loops import Loop, count
from enzyme_mlir.ir.memrefs import is_contiguous
from enzyme_mlir.ir.queries import is_pure, set_operands
from enzyme_mlir.ir.traversal import ancestors, defining_op, find, users_of


def drop_repeating_axes(function: ir.Operation) -> None:
    for buffer in [op.result for op in find(function, "memref.alloc") if is_contiguous(op.result.type)]:
        if buffer.type.rank > 1 and (filling := _filling(buffer)) is not None:
            store, nest = filling
            for axis in range(len(nest) - 1):
                if (needed := _same_in_every_iteration(store, nest[axis:])) is not None:
                    with store.op.location:
                        _drop(store, nest[axis:], axis, needed)
                    break


def _filling(buffer: ir.Value) -> tuple[Access, list[Loop]] | None:
    """The one store and the loops around it, one per axis, if they write each cell once before any is loaded."""
    users = [user for user in users_of(buffer) if user.name != "memref.dealloc"]
    stores = [user for user in users if user.name != "memref.load"]
    if len(stores) != 1 or (store := Access.of(stores[0])) is None or store.kind is not Kind.STORE:
        return None
    if store.buffer != buffer or (nest := nest_indexing(store)) is None:
        return None
    is_read_meanwhile = any(nest[0].op in ancestors(user) for user in users if user != store.op)
    return None if is_read_meanwhile else (store, nest)


def _same_in_every_iteration(store: Access, nest: list[Loop]) -> set[ir.Operation] | None:
    """The ops that the store needs, if none of them depends on the iteration of `nest[0]`."""
    outer, *inner = nest
    if not is_transparent(outer.op):
        return None
    shared, counters = shared_accesses(outer), [loop.counter for loop in inner]
    needed: set[ir.Operation] = set()
    pending = [store.value, *(bound for loop in inner for bound in (loop.lower, loop.upper, loop.step))]
    while pending:
        value = pending.pop()
        op = defining_op(value)
        if value in counters or not outer.defines(value) or op in needed:
            continue
        if op is None or len(op.regions):
            return None
        if not (is_only(Kind.LOAD, op.operands[0], shared) if op.name == "memref.load" else is_pure(op)):
            return None
        needed.add(op)
        pending += op.operands
    return needed


def _drop(store: Access, nest: list[Loop], axis: int, needed: set[ir.Operation]) -> None:
    old, mapping = store.buffer, ValueMap()

    def without_axis(values: list[ir.Value]) -> list[ir.Value]:
        return [mapping.get(value, value) for position, value in enumerate(values) if position != axis]

    def fill(depth: int) -> None:
        for op in nest[depth].ops:
            if op in needed:
                clone(op, mapping)
        if depth + 1 == len(nest):
            build.store(mapping.get(store.value, store.value), new, without_axis(store.indices))
            return
        inner = nest[depth + 1]

        def body(counter: ir.Value, _: list[ir.Value]) -> list[ir.Value]:
            mapping[inner.counter] = counter
            fill(depth + 1)
            return []

        lower, upper, step = (mapping.get(bound, bound) for bound in (inner.lower, inner.upper, inner.step))
        count(lower, upper, step, [], body)

    type_, allocation = old.type, old.owner.operation
    shape = [extent for position, extent in enumerate(type_.shape) if position != axis]
    dynamic = [position for position in range(type_.rank) if type_.is_dynamic_dim(position)]
    sizes = [size for position, size in zip(dynamic, allocation.operands, strict=True) if position != axis]
    with ir.InsertionPoint(allocation):
        new = build.alloc(ir.MemRefType.get(shape, type_.element_type, memory_space=type_.memory_space), sizes)
    with ir.InsertionPoint(nest[0].op), build.when(nest[0].runs()):
        fill(0)
    store.op.erase()
    mapping.clear()
    for load in [user for user in users_of(old) if user.name == "memref.load"]:
        set_operands(load, [new, *without_axis(list(load.operands)[1:])])
    replace(allocation, [new])
