"""`--gpu-to-host`: a launch becomes a parallel loop over blocks, around one over threads that is split at its barriers.

    gpu.launch grid, block:             parallel b in grid:
        s = workgroup memory                s = alloc
        s[t] = x[b, t]          ->          parallel t in block:  s[t] = x[b, t]
        gpu.barrier                         parallel t in block:  y[b, t] = s[t + 1]
        y[b, t] = s[t + 1]

The device's memory is the host's, so `gpu.alloc` and `gpu.memcpy` become the ops of `memref`.
"""

from __future__ import annotations

import random
from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.backend.kernels import orders
from enzyme_mlir.backend.kernels.collectives import Exchange
from enzyme_mlir.backend.kernels.memory import use_plain_memory
from enzyme_mlir.ir import build, gpu, llvm
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.gpu import Launch
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import body_of, constant_of, find, ops_in, terminator_of, walk
from enzyme_mlir.prepare.barriers import split_at_barriers
from enzyme_mlir.prepare.kernels.bodies import simplify_bodies
from enzyme_mlir.prepare.kernels.launches import inline_all_kernels
from enzyme_mlir.prepare.structure import lift_control_flow
from enzyme_mlir.prepare.uplift import uplift_loops
from enzyme_mlir.support.errors import CompilationError, InputError


def run_kernels_on_host(module: ir.Operation, *, order: str = "plain", seed: int | str = 0) -> None:
    """Leave no op of the `gpu` dialect. `orders.py` says what an `order` other than "plain" is for."""
    if order not in orders.ORDERS:
        raise InputError(None, f"there is no order '{order}'", hint=f"choose from {', '.join(orders.ORDERS)}")
    if not find(module, "gpu."):
        return
    chance = random.Random(str(seed))
    with module.context, module.location:
        inline_all_kernels(module)
        for function in [op for op in ops_in(body_of(module)) if op.name == "func.func" and find(op, "gpu.")]:
            _simplify(function)
            for op in find(function, gpu.LAUNCH):
                with ir.InsertionPoint(op), op.location:
                    _as_loops(Launch(op), order, chance)
        use_plain_memory(module)
        for op in find(module, "gpu.printf"):
            with ir.InsertionPoint(op), op.location:
                _print(op.attributes["format"].value, list(op.operands), Symbols(module))
            op.erase()
    run_passes(module, "canonicalize,symbol-dce")
    for op in find(module, "gpu."):
        raise CompilationError(op.location, f"cannot run '{op.name}' on the host")


def _simplify(function: ir.Operation) -> None:
    simplify_bodies(function)
    if kernels := find(function, gpu.LAUNCH):
        has_branches = any(len(op.successors) for kernel in kernels for op in walk(kernel))
        run_passes(function, "lower-affine,canonicalize")
        if has_branches:
            lift_control_flow(function)
            uplift_loops(function)


def _as_loops(launch: Launch, order: str, chance: random.Random) -> None:
    """In lockstep all the threads of the grid are one team. Otherwise each block is a team."""
    is_one_team = order == "lockstep"
    blocks = _Box([] if is_one_team else launch.grid)
    with ir.InsertionPoint(terminator_of(body_of(blocks.loop))):
        threads = _Box([*launch.block, *launch.grid] if is_one_team else launch.block)
        team = threads.loop
    counters = [*threads.ids[3:], *threads.ids[:3]] if is_one_team else [*blocks.ids, *threads.ids]
    for op in ops_in(launch.body)[:-1]:
        op.move_before(terminator_of(body_of(team)))
    for old, new in zip(launch.ids, counters, strict=True):
        old.replace_all_uses_with(new)

    buffers = _allocate_workgroup_memory(team, counters[:3], launch.grid if is_one_team else None, order)
    exchange = Exchange(team, threads.ids, [*launch.block, *launch.grid][: len(threads.ids)])
    for op in find(team, "gpu.shuffle", *gpu.REDUCTIONS):
        with ir.InsertionPoint(op), op.location:
            replace(op, exchange.lower(op))
    with ir.InsertionPoint(terminator_of(body_of(blocks.loop))):
        for buffer in (*buffers, *exchange.buffers):
            build.dealloc(buffer)
    launch.op.erase()
    if is_one_team:
        orders.wait_before_stores(team)
    split_at_barriers(team, lambda op: op.name == "gpu.barrier")
    if order != "plain":
        for loop in reversed(find(blocks.loop, "scf.parallel")):
            orders.shuffle_iterations(loop, chance)


class _Box:
    """An empty `scf.parallel` over a box, with no axis of extent 1. The first of `ids` runs fastest."""

    def __init__(self, extents: Sequence[ir.Value]) -> None:
        axes = [axis for axis in reversed(range(len(extents))) if constant_of(extents[axis]) != 1]
        zero, one, rank = build.index(0), build.index(1), max(len(axes), 1)
        bounds = [*[zero] * rank, *([extents[axis] for axis in axes] or [one]), *[one] * rank]
        self.loop = build.op("scf.parallel", bounds, [], 1, operandSegmentSizes=build.segments(rank, rank, rank, 0))
        body = build.add_block(self.loop, [zero.type] * rank)
        with ir.InsertionPoint(body):
            build.op("scf.reduce")
        self.ids = [body.arguments[axes.index(axis)] if axis in axes else zero for axis in range(len(extents))]


def _allocate_workgroup_memory(
    team: ir.Operation, block_ids: Sequence[ir.Value], grid: Sequence[ir.Value] | None, order: str
) -> list[ir.Value]:
    """Before the team's loop. If the team is a whole `grid`, each block gets a part of one buffer."""
    buffers = []
    for op in find(team, "gpu.alloc"):
        with ir.InsertionPoint(team), op.location:
            if grid is None:
                own = whole = build.alloc(op.result.type, list(op.operands))
            else:
                whole, own = orders.part_for_each_block(op, block_ids, grid)
            if order != "plain":
                orders.spoil(whole)
        buffers.append(whole)
        replace(op, [own])
    return buffers


def _print(text: str, values: Sequence[ir.Value], symbols: Symbols) -> None:
    def promoted(value: ir.Value) -> ir.Value:
        if isinstance(value.type, ir.FloatType) and value.type.width < 64:
            return build.value("arith.extf", [value], ir.F64Type.get())
        return build.cast_index(value, llvm.integer()) if isinstance(value.type, ir.IndexType) else value

    signature = ir.TypeAttr.get(ir.Type.parse("!llvm.func<i32 (ptr, ...)>"))
    if symbols.find("printf") is None:
        with ir.InsertionPoint(body_of(symbols.module)):
            symbols.add(build.op("llvm.func", [], [], 1, function_type=signature), "printf")
    call = llvm.call("printf", [llvm.string(symbols, text), *map(promoted, values)], [llvm.integer(32)])
    call.attributes["var_callee_type"] = signature
