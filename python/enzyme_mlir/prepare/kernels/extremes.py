"""An atomic maximum or minimum keeps the value of one thread, and which that is shows only when the kernel has ended.

So the threads compete on a copy, which has no derivative, and a second kernel lets the winner store:

    launch:                             launch:  bids[t] = x;  led[t] = x beats (atomic max best[i], x)
        atomic max m[i], x      ->      launch:  if led[t] and bids[t] == best[i]:  m[i] = bids[t]

Each thread that led raised the cell, so only the last of them equals it. A thread has room for one bid, so an atomic in
a loop is left as it is.
"""

from __future__ import annotations

from mlir import ir
from mlir.dialects import arith

from enzyme_mlir.analysis.aliases import may_alias
from enzyme_mlir.ir import build, gpu
from enzyme_mlir.ir.control import LOOPS
from enzyme_mlir.ir.gpu import Launch
from enzyme_mlir.ir.loops import between
from enzyme_mlir.ir.memrefs import is_buffer, is_contiguous
from enzyme_mlir.ir.queries import has_no_effects
from enzyme_mlir.ir.traversal import ancestors, find, has_uses, is_defined_in, users_of, walk
from enzyme_mlir.ir.views import root_of

_ATOMIC = "memref.atomic_rmw"
_EXTREMES = ("maximumf", "minimumf", "maxnumf", "minnumf")


def let_winners_store(launch: Launch) -> None:
    """For each buffer from outside, if the kernel does nothing else with it."""
    for buffer in dict.fromkeys(op.operands[1] for op in find(launch.op, _ATOMIC)):
        atomics = [op for op in users_of(buffer) if launch.op in ancestors(op) and op.name != "memref.dim"]
        if is_defined_in(buffer, launch.op) or not is_contiguous(buffer.type):
            continue
        are_bids = all(_is_one_bid(op, launch) for op in atomics) and len({*map(_kind_of, atomics)}) == 1
        if are_bids and not _may_be_met(atomics, launch):
            with ir.InsertionPoint(launch.op), launch.op.location:
                gpu.memcpy(best := gpu.alloc(buffer.type, build.dynamic_sizes(buffer)), buffer)
            with ir.InsertionPoint.after(launch.op), launch.op.location:
                gpu.dealloc(best)
            for op in atomics:
                with op.location:
                    _compete(op, best, launch)


def _kind_of(atomic: ir.Operation) -> str:
    return arith.AtomicRMWKind(atomic.attributes["kind"].value).name


def _is_one_bid(op: ir.Operation, launch: Launch) -> bool:
    if op.name != _ATOMIC or _kind_of(op) not in _EXTREMES or has_uses(op.result):
        return False
    return not any(each.name in LOOPS for each in between(op, launch.op))


def _may_be_met(atomics: list[ir.Operation], launch: Launch) -> bool:
    """Whether the kernel may write their buffer under another name, or read what they have left there."""
    ops, buffer = walk(launch.op), atomics[0].operands[1]
    first = min(map(ops.index, atomics))
    return any(
        is_buffer(operand)
        and may_alias(operand, buffer)
        and (find(launch.op, "gpu.barrier") or root_of(operand) == root_of(buffer))
        for position, op in enumerate(ops)
        if op not in atomics and not has_no_effects(op) and (op.name != "memref.load" or position > first)
        for operand in op.operands
        if not is_defined_in(root_of(operand), launch.op)
    )


def _compete(op: ir.Operation, best: ir.Value, launch: Launch) -> None:
    value, buffer, *indices = op.operands
    byte = ir.IntegerType.get_signless(8)
    with ir.InsertionPoint(launch.op):
        threads, types = build.product(launch.sizes), build.types_of([value, *indices])
        led, bids, *places = logs = [
            gpu.alloc(ir.MemRefType.get([build.DYNAMIC], each), [threads]) for each in (byte, *types)
        ]
        build.op("gpu.memset", [led, build.constant(byte, 0)])
    op.operands[1] = best
    with ir.InsertionPoint.after(op):
        new = build.value(f"arith.{_kind_of(op)}", [op.result, value], value.type)
        leads = build.select(gpu.are_same(op.result, new), build.constant(byte, 0), build.constant(byte, 1))
        for entry, log in zip((leads, value, *indices), logs, strict=True):
            build.store(entry, log, [launch.number_in_grid()])
    with ir.InsertionPoint.after(launch.op):
        with gpu.each_cell(led) as thread, build.when(build.compare("ne", build.load(led, thread), 0)):
            bid, place = build.load(bids, thread), [build.load(each, thread) for each in places]
            with build.when(gpu.are_same(bid, build.load(best, place))):
                build.store(bid, buffer, place)
        for log in logs:
            gpu.dealloc(log)
