"""Computing a value again, if at run time its tape would be long. The planner had to choose without knowing that.

    t = alloc(n)                           is_short = n <= limit;  t = alloc(is_short ? n : 0)
    for i: t[i] = exp(x[i])                for i: if is_short: t[i] = exp(x[i])
    for i: ... t[i] ...                    for i: ... (is_short ? t[i] : exp(x[i])) ...

A tape that has left the nearer caches saves little time, and then costs as much memory as the input.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, Kind, accesses_in, is_transparent
from enzyme_mlir.analysis.aliases import may_alias
from enzyme_mlir.backend.loops.costs import TRANSCENDENTAL, price
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import clone, replace
from enzyme_mlir.ir.loops import Loop, is_loop
from enzyme_mlir.ir.queries import is_pure
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.traversal import ancestors, find, ops_in, users_of

_LONG_BYTES = 4 << 20
_DEAREST = TRANSCENDENTAL + 8


def recompute_long_tapes(function: ir.Operation) -> None:
    """For a row that one outermost loop fills and one other loop reads."""
    for allocation in find(function, "memref.alloc"):
        tape = allocation.result
        users = [Access.of(op) for op in users_of(tape) if op.name != "memref.dealloc"]
        by_kind = {access.kind: access for access in users if access and access.buffer == tape}
        if tape.type.shape != [build.DYNAMIC] or len(users) != 2 or by_kind.keys() != {Kind.LOAD, Kind.STORE}:
            continue
        store, load = by_kind[Kind.STORE], by_kind[Kind.LOAD]
        if (recipe := _recipe_for(store)) and _can_repeat(recipe, store.op.parent, load.op.parent):
            with allocation.location:
                _keep_only_if_short(allocation, store, load, recipe)


def _recipe_for(store: Access) -> list[ir.Operation]:
    """The ops of the loop that make the value from its counter. Empty if it takes anything else, or too long."""
    holder = store.op.parent
    if not is_loop(holder) or any(map(is_loop, ancestors(holder))) or store.indices != [Loop(holder).counter]:
        return []
    loop, needed, recipe = Loop(holder), {store.value}, list[ir.Operation]()
    for op in reversed(loop.ops):
        if not needed.isdisjoint(op.results):
            recipe.insert(0, op)
            needed.update(op.operands)
    is_plain = all(op.name == "memref.load" or (is_pure(op) and not len(op.regions)) for op in recipe)
    is_cheap = TRANSCENDENTAL <= sum(map(price, recipe)) <= _DEAREST
    return recipe if is_plain and is_cheap and needed.isdisjoint(loop.carried) else []


def _can_repeat(recipe: list[ir.Operation], writer: ir.Operation, reader: ir.Operation) -> bool:
    """Whether the recipe's arrays stay as they are from the first loop to the end of the second."""
    if not is_loop(reader) or reader.block != writer.block:
        return False
    ops = ops_in(writer.block)
    stretch = ops[ops.index(writer) : ops.index(reader) + 1]
    inputs = [access.buffer for access in map(Access.of, recipe) if access]
    writes = (access for op in stretch for access in accesses_in(op) if access.kind is not Kind.LOAD)
    is_seen = len(stretch) > 1 and all(map(is_transparent, stretch))
    return is_seen and not any(may_alias(write.buffer, each) for write in writes for each in inputs)


def _keep_only_if_short(allocation: ir.Operation, store: Access, load: Access, recipe: list[ir.Operation]) -> None:
    (length,) = allocation.operands
    with ir.InsertionPoint(allocation):
        is_short = build.compare("sle", length, _LONG_BYTES // size_of(store.value.type))
        allocation.operands[0] = build.select(is_short, length, build.index(0))

    def again() -> list[ir.Value]:
        values = {store.indices[0]: load.indices[0]}
        for op in recipe:
            clone(op, values)
        return [values[store.value]]

    with ir.InsertionPoint(load.op):
        value = build.branch(is_short, [load.value.type], lambda: list(load.op.clone().results), again)
    with ir.InsertionPoint(store.op), build.when(is_short):
        store.op.clone()
    store.op.erase()
    replace(load.op, value)
