"""The ops that several threads run together, in forms that MLIR lowers correctly. A reduction becomes:

    for distance in 1, 2, 4, 8, 16:  x += shuffle down x, distance      lane 0 now has the total of its warp
    if lane == 0: cells[warp] = x
    barrier;  total = cells[0] + cells[1] + ...;  barrier

MLIR's own lowering will not do. Its lanes all store their totals to one cell, and those differ unless the number of
warps is a power of two. In a loop, it also overwrites that cell while threads still read it. And it gives a
shuffle upwards the wrong limit, unless the width is a whole warp.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.backend.device.separation import workgroup_memory
from enzyme_mlir.ir import build, gpu, llvm
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.gpu import WARP
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import find
from enzyme_mlir.support.errors import CompilationError

_MOST_WARPS = 32


def expand_collectives(kernels: ir.Operation) -> None:
    """Those of a module that holds only kernels and what they call."""
    symbols = Symbols(kernels)
    for op in find(kernels, "gpu.shuffle"):
        with ir.InsertionPoint(op), op.location:
            replace(op, _shuffle(op, _Place()))
    for op in find(kernels, *gpu.REDUCTIONS):
        if not isinstance(op.result.type, ir.IntegerType | ir.FloatType):
            raise CompilationError(op.location, f"cannot reduce a {op.result.type} on a GPU", hint="reduce each lane")
        with ir.InsertionPoint(op), op.location:
            place = _Place()
            replace(op, [_over_block(op, place, symbols) if op.name == "gpu.all_reduce" else _over_cluster(op, place)])


class _Place:
    """Where the running thread is in its block. The last warp may have fewer `lanes` than the others."""

    def __init__(self) -> None:
        ids, sizes = ([gpu.coordinate(name, axis) for axis in "xyz"] for name in ("thread_id", "block_dim"))
        number, threads = gpu.flattened(ids, sizes), build.product(sizes)
        self.lane, self.warp = build.integer("remui", number, WARP), build.integer("divui", number, WARP)
        self.warps = build.integer("ceildivui", threads, WARP)
        from_warp_on = build.integer("subi", threads, build.integer("muli", self.warp, WARP))
        self.lanes = build.integer("minui", from_warp_on, WARP)

    def shuffle(self, mode: str, value: ir.Value, offset: ir.Value) -> list[ir.Value]:
        """A shuffle moves 32 or 64 bits."""
        type_, word = value.type, llvm.integer(32)
        offset, width = build.cast_index(offset, word), build.cast_index(self.lanes, word)
        if type_.width >= word.width:
            return gpu.shuffle(mode, value, offset, width)
        bits = build.value("arith.bitcast", [value], llvm.integer(type_.width))
        moved, is_valid = gpu.shuffle(mode, build.value("arith.extui", [bits], word), offset, width)
        return [build.value("arith.bitcast", [build.value("arith.trunci", [moved], bits.type)], type_), is_valid]


def _shuffle(op: ir.Operation, place: _Place) -> list[ir.Value]:
    """As on the host, a lane beyond the end of the block is no valid source."""
    (value, offset, width), mode = op.operands, gpu.word_of(op, "mode")
    width = build.integer("minui", width, build.cast_index(place.lanes, width.type))
    if mode != "up":
        return gpu.shuffle(mode, value, offset, width)
    lane = build.cast_index(place.lane, offset.type)
    is_valid = build.compare("uge", lane, offset)
    source = build.select(is_valid, gpu.source_lane(mode, lane, offset), lane)
    return [gpu.shuffle("idx", value, source, width)[0], is_valid]


def _towards_first_lane(op: ir.Operation, place: _Place, members: int = WARP, stride: int = 1) -> ir.Value:
    total = op.operands[0]
    for step in range(members.bit_length() - 1):
        other, is_valid = place.shuffle("down", total, build.index(stride << step))
        total = build.select(is_valid, gpu.combine(op, total, other), total)
    return total


def _over_cluster(op: ir.Operation, place: _Place) -> ir.Value:
    stride = op.attributes["cluster_stride"].value
    members = op.attributes["cluster_size"].value if "cluster_size" in op.attributes else WARP
    first = build.integer("andi", place.lane, ~((members - 1) * stride))
    return place.shuffle("idx", _towards_first_lane(op, place, members, stride), first)[0]


def _over_block(op: ir.Operation, place: _Place, symbols: Symbols) -> ir.Value:
    workgroup, of_warp = ir.Attribute.parse("#gpu.address_space<workgroup>"), _towards_first_lane(op, place)
    cells = workgroup_memory(ir.MemRefType.get([_MOST_WARPS], op.result.type, memory_space=workgroup), symbols)
    with build.when(build.compare("eq", place.lane, 0)):
        build.store(of_warp, cells, [place.warp])
    gpu.barrier()
    first = build.load(cells, [build.index(0)])
    (total,) = build.fold(
        build.index(1), place.warps, [first], lambda at, so_far: [gpu.combine(op, so_far[0], build.load(cells, [at]))]
    )
    gpu.barrier()
    return total
