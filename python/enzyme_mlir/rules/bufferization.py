"""The `bufferization` dialect. Each crossing between a tensor and a buffer is restated as the copy that it means.

The ops themselves let the two share memory, on a promise about what the program does afterwards. The reverse sweep
reads both long after the program is done with them, and could not keep that promise.
"""

from __future__ import annotations

from functools import partial, reduce

from mlir import ir

from enzyme_mlir.interfaces.registry import rewrites
from enzyme_mlir.interfaces.values import is_reference
from enzyme_mlir.rules.families import linear
from enzyme_mlir.support import build
from enzyme_mlir.support.cloning import replace
from enzyme_mlir.support.errors import DifferentiationError
from enzyme_mlir.support.symbols import Symbols
from enzyme_mlir.support.traversal import ancestors, defining_op, terminator_of


def read_tensor(buffer: ir.Value) -> ir.Value:
    """What a buffer holds now."""
    type_ = ir.RankedTensorType.get(buffer.type.shape, buffer.type.element_type)
    extents = [build.size(buffer, axis) for axis in range(type_.rank)]
    blank = build.value("tensor.empty", build.dynamic_sizes(buffer), type_)
    return build.fold_nest(extents, [blank], lambda at, done: [build.insert(build.load(buffer, at), done[0], at)])[0]


def write_tensor(tensor: ir.Value, buffer: ir.Value) -> None:
    with build.each_cell(buffer) as indices:
        build.store(build.extract(tensor, indices), buffer, indices)


def _require_ranks(op: ir.Operation) -> None:
    if any(isinstance(v.type, ir.UnrankedTensorType | ir.UnrankedMemRefType) for v in (*op.operands, *op.results)):
        raise DifferentiationError(
            op.location, f"cannot follow '{op.name}' without a rank", hint="cast to a ranked type"
        )


def _allocate(op: ir.Operation) -> tuple[ir.Value, ir.Value]:
    """A contiguous buffer of the shape of the op's operand, and that buffer as the op's result."""
    _require_ranks(op)
    (source,), type_ = op.operands, op.result.type
    contiguous = ir.MemRefType.get(source.type.shape, type_.element_type, None, type_.memory_space)
    buffer = build.alloc(contiguous, build.dynamic_sizes(source))
    cast = build.op("memref.cast", [buffer], [type_])
    try:
        cast.verify()
    except ir.MLIRError:
        raise DifferentiationError(
            op.location,
            f"cannot allocate the '{type_}' of this '{op.name}'",
            hint="give it a contiguous or a dynamic layout",
        ) from None
    return buffer, cast.result


@rewrites("bufferization.to_tensor")
def expand_to_tensor(op: ir.Operation, symbols: Symbols) -> None:
    _require_ranks(op)
    replace(op, [build.value("tensor.cast", [read_tensor(op.operands[0])], op.result.type)])


@rewrites("bufferization.to_buffer")
def expand_to_buffer(op: ir.Operation, symbols: Symbols) -> None:
    buffer, result = _allocate(op)
    write_tensor(op.operands[0], buffer)
    if not _escapes(op.result, op.block):
        with ir.InsertionPoint(terminator_of(op.block)):
            build.dealloc(buffer)
    replace(op, [result])


def _escapes(buffer: ir.Value, block: ir.Block) -> bool:
    """Whether a buffer may be in use after `block`. It is then for its last user to free."""
    aliases = [buffer]
    for alias in aliases:
        for use in alias.uses:
            user = use.owner.operation
            holder = next((op for op in (user, *ancestors(user)) if op.parent is not None and op.block == block), None)
            is_stored = user.name in ("memref.store", "affine.store") and use.operand_number == 0
            if holder is None or holder == terminator_of(block) or is_stored or user.name == "memref.dealloc":
                return True
            aliases += [result for result in holder.results if is_reference(result.type) and result not in aliases]
    return False


@rewrites("bufferization.materialize_in_destination")
def expand_materialization(op: ir.Operation, symbols: Symbols) -> None:
    _require_ranks(op)
    source, target = op.operands
    if not op.results:
        write_tensor(source, target)
    elif _may_live_in_buffer(target):
        raise DifferentiationError(
            op.location,
            f"cannot tell whether this '{op.name}' changes the buffer that its destination was made from",
            hint="give that buffer as the destination",
        )
    replace(op, [build.value("tensor.cast", [source], result.type) for result in op.results])


def _may_live_in_buffer(tensor: ir.Value) -> bool:
    """Whether it may be, or be a part or an update of, what a `writable` `to_tensor` gave."""
    sources, seen = [tensor], {tensor}
    for source in sources:
        op = defining_op(source) or source.owner.owner.operation
        if op.name == "bufferization.to_tensor" and "writable" in op.attributes:
            return True
        if op.name != "bufferization.alloc_tensor":
            sources += [each for each in op.operands if isinstance(each.type, ir.RankedTensorType) and each not in seen]
            seen.update(op.operands)
    return False


@rewrites("bufferization.clone")
def expand_clone(op: ir.Operation, symbols: Symbols) -> None:
    buffer, result = _allocate(op)
    build.copy_cells(op.operands[0], buffer)
    replace(op, [result])


@rewrites("bufferization.alloc_tensor")
def expand_alloc_tensor(op: ir.Operation, symbols: Symbols) -> None:
    sizes, is_copy, _ = op.attributes["operandSegmentSizes"]
    if not is_copy:
        replace(op, [build.value("tensor.empty", list(op.operands)[:sizes], op.result.type)])


linear("bufferization.alloc_tensor", lambda op, d, sweep: [d], slice(1))


@rewrites("bufferization.dealloc_tensor")
def drop_dealloc_tensor(op: ir.Operation, symbols: Symbols) -> None:
    op.erase()


@rewrites("bufferization.dealloc")
def expand_dealloc(op: ir.Operation, symbols: Symbols) -> None:
    """Free each owned buffer once, unless it is retained. The results say which of the retained ones were owned."""
    count, operands = op.attributes["operandSegmentSizes"][0], list(op.operands)
    buffers, conditions, retained = operands[:count], operands[count : 2 * count], operands[2 * count :]
    false, true = (build.constant(ir.IntegerType.get_signless(1), truth) for truth in (0, 1))

    def is_among(buffer: ir.Value, others: list[ir.Value], flags: list[ir.Value]) -> ir.Value:
        matches = (build.is_same_allocation(buffer, other) for other in others)
        return reduce(partial(build.integer, "ori"), map(partial(build.integer, "andi"), matches, flags), false)

    for position, (buffer, is_owned) in enumerate(zip(buffers, conditions, strict=True)):
        is_spared = is_among(buffer, [*retained, *buffers[:position]], [true] * len(retained) + conditions[:position])
        with build.when(build.select(is_spared, false, is_owned)):
            build.dealloc(buffer)
    replace(op, [is_among(buffer, buffers, conditions) for buffer in retained])
