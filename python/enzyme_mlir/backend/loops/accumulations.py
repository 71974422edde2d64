"""Finding `buffer[i] += x`, keeping it in a register where `i` is fixed, and spelling it out again.

As a load and a store, such an update seems to tie the iterations to their order. As one op, an *accumulation*, it
commutes with other accumulations, so the steps between finding and expanding may reorder the loop.

    for i: b[k] = b[k] + a[i]      find      for i: b[k] += a[i]      promote      for i: s = s + a[i]
                                                                                   b[k] += s
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, Kind, accesses_in, is_transparent
from enzyme_mlir.analysis.aliases import is_exclusive
from enzyme_mlir.analysis.dependence import is_only, only_commutes, shared_accesses
from enzyme_mlir.analysis.reductions import running_total
from enzyme_mlir.backend.loops.forwarding import REMEMBERED
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.accumulations import ADDF, accumulate, accumulate_if_any
from enzyme_mlir.ir.cloning import create_like, move_regions, replace
from enzyme_mlir.ir.fastmath import add
from enzyme_mlir.ir.loops import Loop, after, between, loop_ops, outermost_loops
from enzyme_mlir.ir.memrefs import is_contiguous
from enzyme_mlir.ir.queries import set_operands
from enzyme_mlir.ir.traversal import ancestors, blocks_in, has_uses, ops_in, terminator_of, walk

_PARALLEL_LOOPS = ("scf.parallel", "scf.forall", "affine.parallel")  # They remain if `normalise` has not run.


def find_accumulations(function: ir.Operation, *, strict: bool) -> None:
    """Under `strict`, only where fast-math flags let the sum be reordered."""
    for loop in outermost_loops(function):
        for block in [block for op in walk(loop.op) for block in blocks_in(op)]:
            _join_loads_and_stores(block, strict)
        _relax_atomics(loop)


def _join_loads_and_stores(block: ir.Block, strict: bool) -> None:
    """The load becomes -0.0, so what was stored is now the term to add. The canonicalizer removes that -0.0."""
    fresh: list[Access] = []  # The loads whose cells still hold what was loaded.
    for op in ops_in(block):
        access = Access.of(op)
        if access is not None and access.kind is Kind.LOAD:
            if isinstance(access.value.type, ir.FloatType):
                fresh = [*fresh[-REMEMBERED:], access]
            continue
        writes = [each for each in accesses_in(op) if each.kind is not Kind.LOAD]
        sources = [load for load in fresh if access is not None and _is_update(load, access, strict)]
        is_known = is_transparent(op, may_fail=True)
        fresh = [load for load in fresh if is_known and not any(load.may_meet(write) for write in writes)]
        if access is not None and sources:
            with op.location, ir.InsertionPoint(sources[0].op):
                nothing = build.constant(access.value.type, -0.0)
            replace(sources[0].op, [nothing])
            with op.location, ir.InsertionPoint(op):
                accumulate(access.value, access.buffer, access.indices)
            op.erase()


def _is_update(load: Access, store: Access, strict: bool) -> bool:
    if store.kind is not Kind.STORE or not load.is_same_cell(store):
        return False
    total = running_total(load.value, store.op, 0)
    return total is not None and total.is_plain_sum and (total.is_reorderable or not strict)


def _relax_atomics(nest: Loop) -> None:
    """Atomic additions are accumulations if each thread can have a copy of the buffer, and nobody else can see it."""
    additions = list(filter(_is_atomic_addition, walk(nest.op)))
    if not additions or any(op.name in _PARALLEL_LOOPS for op in (*ancestors(nest.op), *walk(nest.op))):
        return
    for op in additions:
        marks.ACCUMULATION.put(op)
    shared = shared_accesses(nest)
    if not is_transparent(nest.op, may_fail=True) or not all(
        is_exclusive(buffer)
        and is_contiguous(buffer.type)
        and not nest.defines(buffer)
        and is_only(Kind.ACCUMULATE, buffer, shared)
        for buffer in (op.operands[1] for op in additions)
    ):
        for op in additions:
            marks.ACCUMULATION.remove(op)


def _is_atomic_addition(op: ir.Operation) -> bool:
    is_atomic = op.name == "memref.atomic_rmw" and not marks.ACCUMULATION.is_on(op)
    return is_atomic and op.attributes["kind"].value == ADDF and not has_uses(op.result)


def promote_accumulations(function: ir.Operation) -> None:
    """Sum in a register what the iterations add to one cell, and add it once after the loop."""
    for op in loop_ops(function):
        loop = Loop(op)
        fixed = [access for access in accesses_in(op) if _is_fixed(access, loop)]
        if fixed and is_transparent(op, may_fail=True):
            shared = shared_accesses(loop)
            with op.location:
                _promote(loop, [access for access in fixed if only_commutes(access, loop, shared)])


def _is_fixed(access: Access, loop: Loop) -> bool:
    if access.kind is not Kind.ACCUMULATE or any(op.name != "scf.if" for op in between(access.op, loop.op)):
        return False
    unknowns = [unknown for subscript in access.subscripts for unknown in subscript.unknowns]
    return not any(map(loop.defines, [access.buffer, *unknowns]))


def _promote(loop: Loop, accesses: list[Access]) -> None:
    if not accesses:
        return
    cells = [(access.buffer, access.subscripts, _was_stored(access, loop)) for access in accesses]
    with ir.InsertionPoint(loop.op):
        initial = [build.constant(access.value.type, -0.0) for access in accesses]
    loop = loop.carrying(initial)
    for position, (access, nothing) in enumerate(zip(accesses, initial, strict=True), -len(accesses)):
        term, place = access.op.operands[0], access.op
        while place.parent != loop.op:
            place = _yield_from_branch(place.block, term, nothing)
            term = list(place.results)[-1]
        with ir.InsertionPoint(loop.terminator):
            loop.yield_at(position, add(loop.carried[position], term))
        access.op.erase()
    with after(loop.op):
        for total, (buffer, subscripts, exists) in zip(loop.results[-len(cells) :], cells, strict=True):
            (accumulate if exists else accumulate_if_any)(total, buffer, [each.build() for each in subscripts])


def _was_stored(access: Access, loop: Loop) -> bool:
    """Whether the cell gets its first term just before the loop. Then it exists, even if the loop does not run."""
    ops = ops_in(loop.op.block)
    before = filter(None, map(Access.of, ops[: ops.index(loop.op)][-REMEMBERED:]))
    return any(each.kind is Kind.STORE and each.is_same_cell(access) for each in before)


def _yield_from_branch(arm: ir.Block, value: ir.Value, otherwise: ir.Value) -> ir.Operation:
    """Replace an `scf.if` by one with a further result."""
    old = arm.owner.operation
    if not len(old.regions[1].blocks):
        with ir.InsertionPoint(build.add_block(old, region=1)):
            build.op("scf.yield")
    for block in blocks_in(old):
        terminator = terminator_of(block)
        set_operands(terminator, [*terminator.operands, value if block == arm else otherwise])
    with ir.InsertionPoint(old):
        new = create_like(old, list(old.operands), [*build.types_of(old.results), value.type])
    move_regions(old, new)
    replace(old, list(new.results)[:-1])
    return new


def expand_accumulations(root: ir.Operation) -> None:
    """Turn each back into a load, an addition and a store."""
    for access in accesses_in(root):
        if access.kind is Kind.ACCUMULATE:
            with access.op.location, ir.InsertionPoint(access.op):
                build.store(add(build.load(access.buffer, access.indices), access.value), access.buffer, access.indices)
            access.op.erase()
