"""A kernel's ids become the arguments of its launch, and its memory becomes ops.

gpu.launch ... workgroup(%s) private(%p) {          gpu.launch ... threads(%tx, %ty, %tz) {
    %t = gpu.thread_id x                    ->          %s = gpu.alloc;  %p = memref.alloca
    %s[%t] = ...                                        %s[%tx] = ...
"""

from __future__ import annotations

from collections.abc import Callable

from mlir import ir

from enzyme_mlir.ir import build, gpu
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.gpu import WARP, Launch
from enzyme_mlir.ir.traversal import blocks_in, find, ops_in
from enzyme_mlir.support.errors import InputError

_BY_AXIS: dict[str, Callable[[Launch, int], ir.Value]] = {
    "gpu.thread_id": lambda launch, n: launch.thread_ids[n],
    "gpu.block_id": lambda launch, n: launch.block_ids[n],
    "gpu.block_dim": lambda launch, n: launch.block[n],
    "gpu.grid_dim": lambda launch, n: launch.grid[n],
    "gpu.global_id": lambda launch, n: gpu.flattened(launch.ids[3 + n :: -3], launch.sizes[3 + n :: -3]),
}
_OF_SUBGROUPS: dict[str, Callable[[Launch], ir.Value]] = {
    "gpu.lane_id": lambda launch: build.integer("remui", launch.number_in_block(), WARP),
    "gpu.subgroup_id": lambda launch: build.integer("divui", launch.number_in_block(), WARP),
    "gpu.subgroup_size": lambda launch: build.index(WARP),
    "gpu.num_subgroups": lambda launch: build.integer("ceildivui", build.product(launch.block), WARP),
}
IDS = (*_BY_AXIS, *_OF_SUBGROUPS)
"""The ops that tell a thread where it is."""

_KINDS = {"addf": "add", "addi": "add", "mulf": "mul", "muli": "mul"} | {
    kind: kind for kind in ("maximumf", "minimumf", "maxnumf", "minnumf")
}


def replace_ids(launch: Launch) -> None:
    """Afterwards a thread knows where it is only from the first six arguments of its launch."""
    for argument, size in zip(launch.size_arguments, launch.sizes, strict=True):
        argument.replace_all_uses_with(size)
    for op in find(launch.op, *IDS):
        with ir.InsertionPoint(op), op.location:
            if op.name in _BY_AXIS:
                replace(op, [_BY_AXIS[op.name](launch, "xyz".index(gpu.word_of(op, "dimension")))])
            else:
                replace(op, [_OF_SUBGROUPS[op.name](launch)])


def simplify_bodies(function: ir.Operation) -> None:
    """For kernels that `inline_kernels` has seen."""
    for op in find(function, "gpu.rotate", "gpu.subgroup_broadcast"):
        with ir.InsertionPoint(op), op.location:
            replace(op, _as_shuffle(op))
    for launch in map(Launch, find(function, gpu.LAUNCH)):
        replace_ids(launch)
        with launch.op.location:
            _memory_as_ops(launch)
    for op in find(function, "gpu.all_reduce"):
        _name_reduction(op)


def _memory_as_ops(launch: Launch) -> None:
    start = ir.InsertionPoint.at_block_begin(launch.body)
    for argument in reversed([*launch.workgroup, *launch.private]):
        if not argument.type.has_static_shape:
            message = f"the memory of a kernel needs a fixed size, which '{argument.type}' has not"
            raise InputError(launch.op.location, message, hint="use gpu.dynamic_shared_memory")
        with start:
            is_private = argument in launch.private
            argument.replace_all_uses_with(
                build.alloc(argument.type, on_stack=True) if is_private else gpu.alloc(argument.type)
            )
    for _ in (*launch.workgroup, *launch.private):
        launch.body.erase_argument(len(launch.body.arguments) - 1)
    launch.attribute([])

    made: dict[str, ir.Value] = {}
    for op in find(launch.op, "gpu.dynamic_shared_memory", "memref.get_global"):
        name, sizes = op.attributes["name"].value if op.name == "memref.get_global" else "", []
        if name and not gpu.is_workgroup(op.result.type):
            continue
        if name not in made:
            if not name:
                with ir.InsertionPoint(launch.op):
                    count = launch.dynamic_bytes
                    sizes = [build.index(0) if count is None else build.cast_index(count, ir.IndexType.get())]
            with ir.InsertionPoint.at_block_begin(launch.body):
                made[name] = gpu.alloc(op.result.type, sizes)
        replace(op, [made[name]])
    launch.set_dynamic_bytes(None)


def _name_reduction(op: ir.Operation) -> None:
    """A region that only adds, multiplies or takes an extreme becomes the attribute that says so."""
    for block in blocks_in(op)[:1]:
        first, *rest = ops_in(block)
        kind = _KINDS.get(first.name.removeprefix("arith."))
        if (
            kind
            and len(rest) == 1
            and {*first.operands} == {*block.arguments}
            and first.result in list(rest[0].operands)
        ):
            with ir.InsertionPoint(op), op.location:
                replace(op, [gpu.reduction(kind, op.operands[0], like=op)])


def _as_shuffle(op: ir.Operation) -> list[ir.Value]:
    value, i32 = op.operands[0], ir.IntegerType.get_signless(32)
    width = op.attributes["width"].value if op.name == "gpu.rotate" else WARP
    if op.name == "gpu.subgroup_broadcast" and len(op.operands) == 2:
        source = op.operands[1]
    else:
        source = build.cast_index(build.value("gpu.lane_id", [], ir.IndexType.get()), i32)
        if op.name == "gpu.rotate":
            source = build.integer("remui", build.integer("addi", source, op.attributes["offset"].value), width)
        else:
            kind = ir.Attribute.parse("#gpu<all_reduce_op minui>")
            source = build.value("gpu.subgroup_reduce", [source], i32, op=kind)
    return gpu.shuffle("idx", value, source, build.constant(i32, width))[: len(op.results)]
