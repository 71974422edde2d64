"""A `gpu.launch` with its parts named, and short builders for the ops of the `gpu` dialect."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from mlir import ir
from mlir.dialects import arith

from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.cloning import attributes_of, clone_body
from enzyme_mlir.ir.queries import set_operands
from enzyme_mlir.ir.traversal import ancestors, blocks_in, body_of
from enzyme_mlir.support.errors import CompilationError

LAUNCH = "gpu.launch"
REDUCTIONS = ("gpu.all_reduce", "gpu.subgroup_reduce")
COLLECTIVES = ("gpu.barrier", "gpu.shuffle", *REDUCTIONS)
"""The ops that several threads must run together."""
WARP = 32
"""The threads of a subgroup, on the host as on NVIDIA's devices."""
SHARED_SPACE = 3
"""NVIDIA's and AMD's number for the address space of workgroup memory."""

_IDS_AND_SIZES = 12
_BLOCK = 256


class Launch:
    """Each list of ids or sizes is in the order x, y, z. The sizes are values from outside the kernel."""

    def __init__(self, op: ir.Operation) -> None:
        self.op, self.body = op, body_of(op)
        tokens, *_, has_bytes = op.attributes["operandSegmentSizes"]
        operands, arguments = list(op.operands)[tokens:], list(self.body.arguments)
        self.sizes = operands[:6]
        self.grid, self.block = operands[:3], operands[3:6]
        self.dynamic_bytes = operands[-1] if has_bytes else None
        self.ids = arguments[:6]
        self.block_ids, self.thread_ids = arguments[:3], arguments[3:6]
        self.size_arguments = arguments[6:_IDS_AND_SIZES]
        count = op.attributes["workgroup_attributions"].value if "workgroup_attributions" in op.attributes else 0
        self.workgroup = arguments[_IDS_AND_SIZES : _IDS_AND_SIZES + count]
        self.private = arguments[_IDS_AND_SIZES + count :]

    @staticmethod
    def build(sizes: Sequence[ir.Value], dynamic_bytes: ir.Value | None = None) -> Launch:
        """One with an empty body. `sizes` are those of the grid, and then those of a block."""
        extra = [] if dynamic_bytes is None else [dynamic_bytes]
        op = build.op(LAUNCH, [*sizes, *extra], [], 1, operandSegmentSizes=_segments(len(extra)))
        build.add_block(op, [ir.IndexType.get()] * _IDS_AND_SIZES)
        return Launch(op)

    @staticmethod
    def around(op: ir.Operation) -> Launch | None:
        """The launch whose kernel holds the op."""
        return next((Launch(each) for each in ancestors(op) if each.name == LAUNCH), None)

    @staticmethod
    def being_built() -> Launch:
        """The launch whose kernel holds the insertion point."""
        owner = ir.InsertionPoint.current.block.owner.operation
        return next(Launch(each) for each in (owner, *ancestors(owner)) if each.name == LAUNCH)

    def attribute(self, workgroup: Sequence[ir.Type], private: Sequence[ir.Type] = ()) -> list[ir.Value]:
        """Give memory to a kernel that has none yet."""
        self.op.attributes["workgroup_attributions"] = ir.IntegerAttr.get(
            ir.IntegerType.get_signless(64), len(workgroup)
        )
        return [self.body.add_argument(type_, self.op.location) for type_ in (*workgroup, *private)]

    def set_dynamic_bytes(self, count: ir.Value | None) -> None:
        """For a launch that waits for no token. `count` is an `i32`."""
        extra = [] if count is None else [count]
        set_operands(self.op, [*self.sizes, *extra])
        self.op.attributes["operandSegmentSizes"], self.dynamic_bytes = _segments(len(extra)), count

    def number_in_block(self) -> ir.Value:
        """Build the thread's number among those of its block."""
        return flattened(self.thread_ids, self.block)

    def number_in_grid(self) -> ir.Value:
        """Build the thread's number among all."""
        return flattened([*self.thread_ids, *self.block_ids], [*self.block, *self.grid])


def _segments(dynamic_bytes: int) -> ir.Attribute:
    return build.segments(0, *[1] * 6, 0, 0, 0, dynamic_bytes)


def flattened(ids: Sequence[ir.Value], sizes: Sequence[ir.Value]) -> ir.Value:
    """Build the number of a point in a box. The first axis runs fastest."""
    number = ids[-1]
    for position, size in zip(ids[-2::-1], sizes[-2::-1], strict=True):
        number = build.integer("addi", build.integer("muli", number, size), position)
    return number


def unflattened(number: ir.Value, sizes: Sequence[ir.Value]) -> list[ir.Value]:
    """The inverse of `flattened`."""
    ids = []
    for size in sizes[:-1]:
        ids.append(build.integer("remui", number, size))
        number = build.integer("divui", number, size)
    return [*ids, number] if sizes else []


def number_in_block() -> ir.Value:
    """Build the thread's number among those of its block, where no launch need be in sight."""
    return flattened(_along_each_axis("gpu.thread_id"), _along_each_axis("gpu.block_dim"))


def size_of_block() -> ir.Value:
    """Build the number of those threads."""
    return build.product(_along_each_axis("gpu.block_dim"))


def _along_each_axis(name: str) -> list[ir.Value]:
    axes = [ir.Attribute.parse(f"#gpu<dim {axis}>") for axis in "xyz"]
    return [build.value(name, [], ir.IndexType.get(), dimension=axis) for axis in axes]


def is_workgroup(type_: ir.MemRefType) -> bool:
    """Whether the type says that a block shares the memory."""
    return str(type_.memory_space) in (
        "#gpu.address_space<workgroup>",
        f"{SHARED_SPACE} : i64",
        f"{SHARED_SPACE} : i32",
    )


def is_in_kernel(block: ir.Block) -> bool:
    """Whether the threads of a GPU run the block."""
    owner = block.owner.operation
    return any(op.name in (LAUNCH, "gpu.module") or marks.FOR_THREADS.is_on(op) for op in (owner, *ancestors(owner)))


def start_of_kernel() -> ir.InsertionPoint:
    """That of the kernel which is being built, or of the function if no launch is in sight."""
    owner = ir.InsertionPoint.current.block.owner.operation
    kernel = next(op for op in (owner, *ancestors(owner)) if op.name in (LAUNCH, "func.func"))
    return ir.InsertionPoint.at_block_begin(body_of(kernel))


def coordinate(name: str, axis: str = "x") -> ir.Value:
    """Build an op such as `gpu.thread_id`, given `"thread_id"`."""
    return build.value(f"gpu.{name}", [], ir.IndexType.get(), dimension=ir.Attribute.parse(f"#gpu<dim {axis}>"))


def barrier() -> None:
    """A `gpu.barrier`."""
    build.op("gpu.barrier")


def alloc(type_: ir.Type, sizes: Sequence[ir.Value] = ()) -> ir.Value:
    """A new buffer on the device; `sizes` are its dynamic extents."""
    return build.value("gpu.alloc", sizes, type_, operandSegmentSizes=build.segments(0, len(sizes), 0))


def dealloc(buffer: ir.Value) -> None:
    """A `gpu.dealloc`."""
    build.op("gpu.dealloc", [buffer])


def memcpy(target: ir.Value, source: ir.Value) -> None:
    """A `gpu.memcpy`."""
    build.op("gpu.memcpy", [target, source])


def shuffle(mode: str, value: ir.Value, offset: ir.Value, width: ir.Value) -> list[ir.Value]:
    """The value from another lane, and whether there is such a lane."""
    types = [value.type, ir.IntegerType.get_signless(1)]
    attribute = ir.Attribute.parse(f"#gpu<shuffle_mode {mode}>")
    return list(build.op("gpu.shuffle", [value, offset, width], types, mode=attribute).results)


def reduction(kind: str, value: ir.Value, like: ir.Operation | None = None) -> ir.Value:
    """Combine a value over the threads of the block, or over those of another reduction."""
    attributes = {"uniform": ir.UnitAttr.get()} if like is None else attributes_of(like)
    attributes["op"] = ir.Attribute.parse(f"#gpu<all_reduce_op {kind}>")
    name = "gpu.all_reduce" if like is None else like.name
    return build.op(name, [value], [value.type], int(name == "gpu.all_reduce"), **attributes).result


def combine(op: ir.Operation, left: ir.Value, right: ir.Value) -> ir.Value:
    """Build one step of a reduction."""
    if "op" not in op.attributes:
        if len(blocks := blocks_in(op)) > 1:
            raise CompilationError(op.location, "cannot run a reduction that branches", hint="use scf.if")
        return clone_body(blocks[0], [left, right])[0]
    kind, scalar = word_of(op, "op"), getattr(left.type, "element_type", left.type)
    if kind in ("add", "mul", "and", "or", "xor"):
        kind += "f" if isinstance(scalar, ir.FloatType) else "i"
    return build.value(f"arith.{kind}", [left, right], left.type)


def word_of(op: ir.Operation, name: str) -> str:
    """What one of the dialect's enums says: the `x` of `#gpu<dim x>`."""
    return str(op.attributes[name]).removesuffix(">").rpartition(" ")[2]


def source_lane(mode: str, lane: ir.Value, offset: ir.Value) -> ir.Value:
    """Build the lane from which a shuffle takes its value. It may be out of range."""
    return offset if mode == "idx" else build.integer({"xor": "xori", "up": "subi", "down": "addi"}[mode], lane, offset)


@contextmanager
def each_cell(buffer: ir.Value) -> Iterator[list[ir.Value]]:
    """Build inside a kernel that has a thread for each cell of a buffer; gives the indices."""
    extents = [build.size(buffer, axis) for axis in reversed(range(buffer.type.rank))]
    cells, one = build.product(extents), build.index(1)
    blocks = build.integer("maxui", build.integer("ceildivui", cells, _BLOCK), 1)
    launch = Launch.build([blocks, one, one, build.index(_BLOCK), one, one])
    with ir.InsertionPoint(launch.body):
        number = launch.number_in_grid()
        with build.when(build.compare("ult", number, cells)):
            yield unflattened(number, extents)[::-1]
        build.op("gpu.terminator")


def are_same(one: ir.Value, other: ir.Value) -> ir.Value:
    """Build the test by which a thread knows its float in an extreme: they are equal, or both are NaN."""
    both_nan = build.integer("andi", *(arith.cmpf(arith.CmpFPredicate.UNO, each, each) for each in (one, other)))
    return build.integer("ori", arith.cmpf(arith.CmpFPredicate.OEQ, one, other), both_nan)
