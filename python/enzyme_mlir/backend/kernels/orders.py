"""Running the threads of a kernel in orders that a device might choose, so that a race changes the result.

    shuffled    from one barrier to the next, the threads run one by one in a new order, and so do the blocks.
                This shows a missing barrier.
    lockstep    all the threads of the grid also wait for each other before each store. Two that add to one cell
                then both load the old value, which shows a missing atomic.

In both, workgroup memory starts out as NaNs.
"""

from __future__ import annotations

import math
import random
from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.ir import build, gpu
from enzyme_mlir.ir.cloning import clone_body
from enzyme_mlir.ir.control import control_of
from enzyme_mlir.ir.loops import between
from enzyme_mlir.ir.traversal import body_of, find, is_defined_in
from enzyme_mlir.ir.views import root_of
from enzyme_mlir.prepare.kernels.settling import bytes_of

ORDERS = ("plain", "shuffled", "lockstep")

_PRIMES = (1_000_000_007, 1_000_000_009, 1_234_567_891, 1_610_612_741, 2_038_074_743, 2_147_483_629, 2_147_483_647)


def shuffle_iterations(loop: ir.Operation, chance: random.Random) -> None:
    """Replace an `scf.parallel` with a plain loop. Its k-th iteration is number `a k + b`, modulo their count."""
    rank = len(body_of(loop).arguments)
    if len(loop.results):
        return
    with ir.InsertionPoint(loop), loop.location:
        lowers, uppers, steps = (list(loop.operands)[part * rank : (part + 1) * rank] for part in range(3))
        extents = [
            build.integer("ceildivui", build.integer("subi", build.integer("maxsi", upper, lower), lower), step)
            for lower, upper, step in zip(lowers, uppers, steps, strict=True)
        ]
        count = build.product(extents)
        with build.loop_nest([count]) as (turn,):
            spread = build.integer("addi", build.integer("muli", turn, chance.choice(_PRIMES)), chance.randrange(2**20))
            positions = gpu.unflattened(build.integer("remui", spread, count), extents)
            places = zip(lowers, positions, steps, strict=True)
            clone_body(body_of(loop), [build.integer("addi", a, build.integer("muli", n, b)) for a, n, b in places])
    loop.erase()


def wait_before_stores(team: ir.Operation) -> None:
    """Before those to memory that the threads may share."""
    for store in find(team, "memref.store"):
        buffer = root_of(store.operands[1])
        is_private = is_defined_in(buffer, team) and getattr(buffer.owner, "name", "").startswith("memref.alloc")
        if not is_private and all(map(control_of, between(store, team))):
            with ir.InsertionPoint(store), store.location:
                gpu.barrier()


def part_for_each_block(
    allocation: ir.Operation, block_ids: Sequence[ir.Value], grid: Sequence[ir.Value]
) -> tuple[ir.Value, ir.Value]:
    """Build the bytes of all the blocks' workgroup memory. Returns them, and the part that stands for `allocation`."""
    type_, sizes = allocation.result.type, list(allocation.operands)
    length = build.integer("andi", build.integer("addi", bytes_of(allocation), 63), -64)
    bytes_ = ir.MemRefType.get([build.DYNAMIC], ir.IntegerType.get_signless(8), memory_space=type_.memory_space)
    whole = build.alloc(bytes_, [build.product([length, *grid])])
    with ir.InsertionPoint(allocation):
        start = build.integer("muli", gpu.flattened(block_ids, grid), length)
        return whole, build.value("memref.view", [whole, start, *sizes], type_)


def spoil(buffer: ir.Value) -> None:
    """Fill a buffer of floats or bytes with NaNs."""
    element = buffer.type.element_type
    if isinstance(element, ir.FloatType | ir.IntegerType):
        with build.each_cell(buffer) as at:
            build.store(build.constant(element, math.nan if isinstance(element, ir.FloatType) else -1), buffer, at)
