"""The `bufferization` dialect. Each crossing between a tensor and a buffer is rewritten as copies.

The ops themselves let the two share memory. The reverse sweep reads both long after the program is done with them, and
MLIR's own passes move reads of a tensor across writes to its buffer. So the tensor of a buffer is read where it is
made, and again wherever it is used after a write:

    %t = to_tensor %m                 %t = what %m holds
    store %x, %m[%i]          ->      store %x, %m[%i];  %again = what %m holds
    use %t                            use %again

The buffer of a tensor is a new one, unless that tensor came straight from a buffer.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce

from mlir import ir

from enzyme_mlir.analysis.sharers import Sharers
from enzyme_mlir.dialect import ops, types
from enzyme_mlir.interfaces.registry import model_of, rewrites
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import clone_with, replace
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import ancestors, defining_op, find, terminator_of
from enzyme_mlir.ir.views import TENSOR_SELECTIONS
from enzyme_mlir.rules.families import linear
from enzyme_mlir.support.errors import DifferentiationError

_CROSSINGS = tuple(f"bufferization.{name}" for name in ("to_tensor", "to_buffer", "materialize_in_destination"))


def expand_crossings(module: ir.Operation) -> None:
    """Rewrite the crossings as a derivative would, so that a function means the same alone as inside its derivatives.

    A function that a derivative would refuse is left to MLIR's bufferization.
    """
    symbols = Symbols(module)
    for function in find(module, "func.func"):
        crossings = find(function, *_CROSSINGS)
        if all(_has_ranks(op) and not _may_change_a_buffer(op) for op in crossings):
            for op in reversed(crossings):
                with ir.InsertionPoint(op), op.location:
                    if rewrite := model_of(op).rewrite:
                        rewrite(op, symbols)


def _has_ranks(op: ir.Operation) -> bool:
    values = *op.operands, *op.results
    return not any(isinstance(value.type, ir.UnrankedTensorType | ir.UnrankedMemRefType) for value in values)


def _require_ranks(op: ir.Operation) -> None:
    if not _has_ranks(op):
        raise DifferentiationError(
            op.location, f"cannot follow '{op.name}' without a rank", hint="cast to a ranked type"
        )


def _allocate(op: ir.Operation) -> tuple[ir.Value, ir.Value]:
    """A contiguous buffer of the shape of the op's operand, and that buffer as the op's result."""
    _require_ranks(op)
    (source,), type_ = op.operands, op.result.type
    contiguous = ir.MemRefType.get(source.type.shape, type_.element_type, None, type_.memory_space)
    buffer = build.alloc(contiguous, build.dynamic_sizes(source))
    if (cast := _cast(buffer, type_)) is None:
        raise DifferentiationError(
            op.location,
            f"cannot allocate the '{type_}' of this '{op.name}'",
            hint="give it a contiguous or a dynamic layout",
        )
    return buffer, cast


def _cast(buffer: ir.Value, type_: ir.Type) -> ir.Value | None:
    """None if the types contradict each other."""
    cast = build.op("memref.cast", [buffer], [type_])
    try:
        cast.verify()
    except ir.MLIRError:
        cast.erase()
        return None
    return cast.result


@rewrites("bufferization.to_tensor")
def expand_to_tensor(op: ir.Operation, symbols: Symbols) -> None:
    _require_ranks(op)
    (buffer,), type_ = op.operands, op.result.type
    sharers = Sharers(buffer)

    def read() -> ir.Value:
        return build.value("tensor.cast", [build.read_tensor(buffer)], type_)

    for user in [use.owner.operation for use in op.result.uses]:
        if user.name == "tensor.extract" and (not sharers.is_freed or sharers.last_change(op, user) is not None):
            with ir.InsertionPoint(user), user.location:
                replace(user, [build.load(buffer, list(user.operands)[1:])])
    _read_again_after_changes(op, read, sharers)
    replace(op, [read()])


def _read_again_after_changes(source: ir.Operation, read: Callable[[], ir.Value], sharers: Sharers) -> None:
    """`source` gives the tensor of a buffer, or a view of that; `read` builds the same from what the buffer holds."""
    fresh: dict[ir.Operation, ir.Value] = {}
    for user, position in [(use.owner.operation, use.operand_number) for use in source.result.uses]:
        if user.name in TENSOR_SELECTIONS:
            _read_again_after_changes(user, partial(_view_again, user, read), sharers)
        if (place := sharers.last_change(source, user)) is not None:
            if place not in fresh:
                with ir.InsertionPoint(place):
                    fresh[place] = read()
            user.operands[position] = fresh[place]


def _view_again(view: ir.Operation, read: Callable[[], ir.Value]) -> ir.Value:
    return clone_with(view, {view.operands[0]: read()}.get).result


def _buffer_behind(tensor: ir.Value) -> ir.Operation | None:
    source = defining_op(tensor)
    return source if source is not None and source.name == "bufferization.to_tensor" else None


@rewrites("bufferization.to_buffer")
def expand_to_buffer(op: ir.Operation, symbols: Symbols) -> None:
    source = _buffer_behind(op.operands[0])
    if source is None or (result := _cast(source.operands[0], op.result.type)) is None:
        buffer, result = _allocate(op)
        build.write_tensor(op.operands[0], buffer)
        _free_when_out_of_reach(buffer, op, Sharers(op.result))
    replace(op, [result])


def _free_when_out_of_reach(buffer: ir.Value, op: ir.Operation, sharers: Sharers) -> None:
    """At the end of the nearest block that it cannot leave. With none, it is for the program or its caller to free."""
    if sharers.is_freed:
        return
    if sharers.stays_in(op.block):
        with ir.InsertionPoint(terminator_of(op.block)):
            build.dealloc(buffer)
        return
    blocks = [outer.block for outer in ancestors(op) if outer.parent is not None and outer.name != "func.func"]
    if (block := next(filter(sharers.stays_in, blocks), None)) is None:
        return
    # Any number may be made on the way there, so they wait on a stack.
    with ir.InsertionPoint.at_block_begin(block):
        stack, count = ops.init(types.cache(buffer.type)), ops.init(types.gradient(ir.IndexType.get()))
        ops.set_(count, build.index(0))
    ops.push(stack, buffer)
    ops.set_(count, build.integer("addi", ops.get(count), 1))
    with ir.InsertionPoint(terminator_of(block)):
        with build.loop_nest([ops.get(count)]):
            build.dealloc(ops.pop(stack, buffer.type))
        ops.release(stack)


@rewrites("bufferization.materialize_in_destination")
def expand_materialization(op: ir.Operation, symbols: Symbols) -> None:
    _require_ranks(op)
    source, target = op.operands
    if _may_change_a_buffer(op):
        raise DifferentiationError(
            op.location,
            f"cannot tell whether this '{op.name}' changes the buffer that its destination was made from",
            hint="give that buffer as the destination",
        )
    if not op.results:
        build.write_tensor(source, target)
    elif (crossing := _buffer_behind(target)) is not None and "writable" in crossing.attributes:
        build.write_tensor(source, crossing.operands[0])
    replace(op, [build.value("tensor.cast", [source], result.type) for result in op.results])


def _may_change_a_buffer(op: ir.Operation) -> bool:
    """Whether it materializes in a tensor, and we cannot tell if that is a buffer's."""
    if op.name != "bufferization.materialize_in_destination" or not op.results:
        return False
    return _buffer_behind(op.operands[1]) is None and _may_live_in_buffer(op.operands[1])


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
