"""A chain of loops that hand their results on in working arrays becomes one loop, which hands them on as values.

    for i:  a[i] = f(x[node[i]])                for i:
    if c:                                           a = f(x[node[i]])
        for i:  if a[i] < 0: a[i] = 0               if c and a < 0: a = 0
    for i:  b[i] = g(a[i])                          b[i] = g(a)

Each loop would tape its own inputs. The one loop tapes those of the first, and computes the rest again.

The loops must have the same bounds, and write only local arrays. They touch those only at their counter, so that the
iterations for one cell see each other, and no others. The one loop stands where the last one did.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, Kind, accesses_in
from enzyme_mlir.analysis.coverage import extents_of, is_at_most
from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.dialect import ops, types
from enzyme_mlir.ir import build, llvm, marks, queries
from enzyme_mlir.ir.cloning import clone_body, replace
from enzyme_mlir.ir.loops import Loop, count, is_loop
from enzyme_mlir.ir.traversal import blocks_in, find, ops_in, walk
from enzyme_mlir.prepare.local_arrays.uses import local_arrays, through_slot
from enzyme_mlir.tape.slots import promote_slots

_SHORTEST_CHAIN = 3
_LARGEST_BODY = 600
"""In ops. The vectoriser must still take the loop, and its larger adjoint."""


@dataclass(frozen=True)
class _Link:
    """A loop, and the op that it is or that guards it."""

    op: ir.Operation
    loop: Loop
    written: set[ir.Value]
    read: set[ir.Value]
    roamed: set[ir.Value]
    """What it touches elsewhere than at its counter."""


@dataclass
class _Chain:
    links: list[_Link] = field(default_factory=list)
    size: int = 0

    def admits(self, link: _Link) -> bool:
        if not self.links:
            return True
        first = self.links[0].loop
        is_in_step = (first.lower, first.upper) == (link.loop.lower, link.loop.upper)
        meets = any(each.written & link.roamed or each.roamed & link.written for each in self.links)
        return is_in_step and not meets and self.size + len(walk(link.op)) <= _LARGEST_BODY

    def lets_pass(self, op: ir.Operation) -> bool:
        """Whether the loops so far could as well run after the op."""
        if op.name == "memref.load":
            return not any(op.operands[0] in link.written for link in self.links)
        return op.name == "memref.alloc" or _only_reads(op)

    @property
    def pays(self) -> bool:
        are_linked = any(one.written & other.read for n, one in enumerate(self.links) for other in self.links[n + 1 :])
        return len(self.links) >= _SHORTEST_CHAIN and are_linked


def fuse_chains(function: ir.Operation) -> bool:
    """Returns whether there were any. If so, handles to anything in the function dangle."""
    local = {array.buffer for array in local_arrays(function)}
    holders = [function, *find(function, "scf.")] if local else []
    blocks = [block for op in holders for block in blocks_in(op)]
    chains = [chain for block in blocks for chain in _chains_in(block, local) if chain.pays]
    for chain in chains:
        with chain.links[0].op.location:
            fused = _fuse(chain.links)
            _keep_cells_in_slots(fused)
            _merge_loads(fused.body, {})
    if chains:
        promote_slots(function)
    return bool(chains)


def _chains_in(block: ir.Block, local: set[ir.Value]) -> Iterator[_Chain]:
    chain = _Chain()
    for op in ops_in(block):
        link = _as_link(op, local)
        if chain.links and not (chain.admits(link) if link else chain.lets_pass(op)):
            yield chain
            chain = _Chain()
        if link:
            chain.links.append(link)
            chain.size += len(walk(op))
    yield chain


def _only_reads(op: ir.Operation) -> bool:
    return op.name == "memref.load" or (op.name == "llvm.load" and llvm.is_plain(op)) or queries.has_no_effects(op)


def _as_link(op: ir.Operation, local: set[ir.Value]) -> _Link | None:
    arms = [ops_in(arm) for arm in blocks_in(op)] if op.name == "scf.if" else []
    inner = arms[0][0] if len(arms) == 1 and len(arms[0]) == 2 else op
    if not is_loop(inner) or len(inner.results) or not (loop := Loop(inner)).is_normal:
        return None
    is_plain = all(each.name in ("scf.if", "memref.store") or _only_reads(each) for each in walk(inner)[1:])
    if not is_plain or any(mark.is_on(inner) for mark in (*marks.OF_LOOPS, marks.PARALLEL)):
        return None
    accesses = accesses_in(inner)
    written, read = ({each.buffer for each in accesses if each.kind is kind} for kind in (Kind.STORE, Kind.LOAD))
    roamed = {each.buffer for each in accesses if each.indices != [loop.counter]}
    if not written or not written <= local or not written.isdisjoint(roamed):
        return None
    has_cells = all(_has_cells(each, loop, is_guarded=inner != op) for each in written)
    return _Link(op, loop, written, read, roamed) if has_cells else None


def _has_cells(buffer: ir.Value, loop: Loop, *, is_guarded: bool) -> bool:
    """Whether there is one for every iteration, also for those that do not store."""
    (extent,), lower, upper = extents_of(buffer.owner.operation), Polynomial.of(loop.lower), Polynomial.of(loop.upper)
    is_always_touched = not is_guarded and any(each.buffer == buffer for each in map(Access.of, loop.ops) if each)
    return is_always_touched or (is_at_most(Polynomial(), lower, loop.op) and is_at_most(upper, extent, loop.op))


def _fuse(links: list[_Link]) -> Loop:
    def run_all(counter: ir.Value, _: list[ir.Value]) -> list[ir.Value]:
        for link in links:
            with nullcontext() if is_loop(link.op) else build.when(link.op.operands[0]):
                clone_body(link.loop.body, [counter])
        return []

    first = links[0].loop
    with ir.InsertionPoint(links[-1].op):
        fused = count(first.lower, first.upper, first.step, [], run_all)
    for link in links:
        link.op.erase()
    return Loop(fused)


def _keep_cells_in_slots(loop: Loop) -> None:
    """Each cell is loaded first and stored last. Most of those loads are then unused, and many stores never read."""
    accesses = accesses_in(loop.op)
    for buffer in dict.fromkeys(access.buffer for access in accesses if access.kind is Kind.STORE):
        with ir.InsertionPoint.at_block_begin(loop.body):
            slot = ops.init(types.gradient(buffer.type.element_type))
            ops.set_(slot, build.load(buffer, [loop.counter]))
        for access in (each for each in accesses if each.buffer == buffer):
            through_slot(access, slot)
        with ir.InsertionPoint(loop.terminator):
            build.store(ops.get(slot), buffer, [loop.counter])


def _merge_loads(block: ir.Block, known: dict[tuple[ir.Value | Polynomial, ...], ir.Value]) -> None:
    """All the stores come last by now, so one load of a cell serves every link, and is taped once."""
    for op in ops_in(block):
        for arm in blocks_in(op):
            _merge_loads(arm, dict(known))
        if op.name == "memref.load":
            load = Access(op, Kind.LOAD)
            if (earlier := known.setdefault((load.buffer, *load.subscripts), op.result)) != op.result:
                replace(op, [earlier])
