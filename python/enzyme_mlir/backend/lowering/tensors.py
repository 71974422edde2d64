"""From tensors to buffers, around MLIR's one-shot bufferization.

1. Fuse ops, as `backend/fusion/` does it.
2. Choose where each result goes: over an input that dies there, or else into a fresh tensor.
3. Bufferize, and let MLIR free what it allocated. Buffers that the program manages itself are left alone.
4. Move each free up to its buffer's last use.

    %a = exp(%x)  : tensor                  %a = alloc
    %b = sum(%a)                            %a[i] = exp(%x[i]);  %b = sum(%a)
    %c = %a / %b                            %a[i] = %a[i] / %b          %c takes the place of %a
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from mlir import ir

from enzyme_mlir.backend.abi import is_plain_buffer
from enzyme_mlir.backend.fusion.nests import RESHAPES, fill
from enzyme_mlir.backend.fusion.steps import fuse
from enzyme_mlir.backend.lowering import structured
from enzyme_mlir.backend.settings import Settings
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import attributes_of, replace
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.queries import has_no_effects
from enzyme_mlir.ir.symbols import name_of
from enzyme_mlir.ir.traversal import (
    ancestors,
    blocks_in,
    body_of,
    constant_of,
    defining_op,
    find,
    has_uses,
    ops_in,
    terminator_of,
    users_of,
    walk,
)
from enzyme_mlir.passes.lowering.tensor_copies import insert_tensor_copies
from enzyme_mlir.tape.blanks import replace_poison_tensors

_BUFFERIZE = (
    "empty-tensor-to-alloc-tensor,one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops "
    "function-boundary-type-conversion=identity-layout-map},canonicalize,cse,canonicalize"
)
_PLACE_FREES = (
    "expand-realloc{emit-deallocs=false},canonicalize,"
    "ownership-based-buffer-deallocation{private-function-dynamic-ownership},canonicalize,"
    "buffer-deallocation-simplification"
)
_LOWER_FREES = "bufferization-lower-deallocations,cse,canonicalize,convert-bufferization-to-memref"
_PLAIN_USERS = ("linalg.generic", "memref.load", "memref.store", "memref.copy", "memref.dim", "memref.dealloc")
_HIDDEN = "enzyme.hidden"
_DECLARED_EFFECTS = ("llvm.load", "llvm.store", "llvm.alloca", "llvm.call")


def bufferize(module: ir.Operation, settings: Settings) -> None:
    """Leave no tensor in the module. The first two steps are for tuned code."""
    if not _has_tensors(module):
        return
    run_passes(module, "lift-cf-to-scf,lower-affine,canonicalize,cse")
    replace_poison_tensors(module)
    if settings.tuned:
        fuse(module, settings)
        _choose_destinations(module)
        run_passes(module, "canonicalize,eliminate-empty-tensors")
    insert_tensor_copies(module)
    for op in walk(module):
        if op.name == "memref.dealloc" or (op.name == "memref.alloc" and not _is_handed_over(op)):
            op.attributes["bufferization.manual_deallocation"] = ir.UnitAttr.get()
    run_passes(module, _BUFFERIZE)
    _replace_poison_buffers(module)
    with _llvm_ops_as_calls(module):
        run_passes(module, _PLACE_FREES)
        _hide_unowned_buffers(module)
        run_passes(module, _LOWER_FREES)
    _free_early(module)


@contextmanager
def _llvm_ops_as_calls(module: ir.Operation) -> Iterator[None]:
    """Deallocation refuses an op that declares no effects, such as `llvm.intr.stacksave`, but accepts any call."""
    hidden: dict[str, tuple[str, dict[str, ir.Attribute]]] = {}
    for op in [op for function in find(module, "func.func") for op in find(function, "llvm.")]:
        is_terminator = op == terminator_of(op.block)
        if len(op.regions) or is_terminator or op.name in _DECLARED_EFFECTS or has_no_effects(op):
            continue
        with ir.InsertionPoint(body_of(module)), op.location:
            name = f"{_HIDDEN}.{len(hidden)}"
            stand_in = build.declare(name, build.types_of(op.operands), build.types_of(op.results))
        hidden[name] = op.name, attributes_of(op)
        with ir.InsertionPoint(op), op.location:
            replace(op, build.call(stand_in, list(op.operands)))
    yield
    for op in find(module, "func.call"):
        if (callee := op.attributes["callee"].value) in hidden:
            name, attributes = hidden[callee]
            with ir.InsertionPoint(op), op.location:
                replace(op, list(build.op(name, list(op.operands), build.types_of(op.results), **attributes).results))
    for op in ops_in(body_of(module)):
        if op.name == "func.func" and name_of(op) in hidden:
            op.erase()


def _replace_poison_buffers(module: ir.Operation) -> None:
    """Deallocation branches on whether two buffers have one address, so even a buffer that is never used needs one."""
    for op in find(module, "ub.poison"):
        if isinstance(op.result.type, ir.MemRefType) and is_plain_buffer(op.result.type):
            replace(op, [_unused_buffer(op.result.type, op)])


def _hide_unowned_buffers(module: ir.Operation) -> None:
    """Of a block's buffers with one address, MLIR frees the first or none, even if the block owns only a later one.

    That happens when the program frees a buffer itself, and a tensor then gets its address.
    """
    for op in find(module, "bufferization.dealloc"):
        count = op.attributes["operandSegmentSizes"][0]
        for position in range(count - 1):
            buffer, is_owned = op.operands[position], op.operands[count + position]
            if constant_of(is_owned) is None:
                with ir.InsertionPoint(op), op.location:
                    op.operands[position] = build.select(is_owned, buffer, _unused_buffer(buffer.type, op))


def _unused_buffer(type_: ir.MemRefType, user: ir.Operation) -> ir.Value:
    """A buffer that has an address of its own, and no cells."""
    function = next(outer for outer in ancestors(user) if outer.name == "func.func")
    strides, offset = type_.get_strides_and_offset()
    groups = {"static_offsets": [offset], "static_sizes": type_.shape, "static_strides": strides}
    counts = [numbers.count(build.DYNAMIC) for numbers in groups.values()]
    with ir.InsertionPoint.at_block_begin(body_of(function)), user.location:
        cell = build.alloc(ir.MemRefType.get([], type_.element_type, None, type_.memory_space), on_stack=True)
        attributes = {name: ir.DenseI64ArrayAttr.get(numbers) for name, numbers in groups.items()}
        attributes["operandSegmentSizes"] = build.segments(1, *counts)
        return build.value("memref.reinterpret_cast", [cell, *[build.index(0)] * sum(counts)], type_, **attributes)


def _is_handed_over(alloc: ir.Operation) -> bool:
    """Whether a public function returns this allocation. Unless MLIR may manage the buffer, it would return a copy."""
    function, users = alloc.parent, {user.name for user in users_of(alloc.result)}
    is_public = function.name == "func.func" and "sym_visibility" not in function.attributes
    return is_public and "func.return" in users and "memref.dealloc" not in users


def _free_early(module: ir.Operation) -> None:
    """Free a buffer after its last use, if no other value or memory can come to refer to it.

    MLIR's `optimize-allocation-liveness` lacks that condition, and frees a shadow that a tape still holds.
    """
    for op in walk(module):
        source = defining_op(op.operands[0]) if op.name == "memref.dealloc" else None
        if source is None or source.name != "memref.alloc" or source.block != op.block:
            continue
        last = source
        for use in source.result.uses:
            user = use.owner.operation
            if user.name not in _PLAIN_USERS or (user.name == "memref.store" and use.operand_number == 0):
                break
            holder = next((each for each in (user, *ancestors(user)) if each.parent == op.parent), None)
            if holder is None or holder.block != op.block:
                break
            if user != op and last.is_before_in_block(holder):
                last = holder
        else:
            op.move_after(last)


def _has_tensors(module: ir.Operation) -> bool:
    for op in walk(module):
        types = [result.type for result in op.results]
        types += [argument.type for block in blocks_in(op) for argument in block.arguments] if op.regions else []
        if any(isinstance(type_, ir.RankedTensorType | ir.UnrankedTensorType) for type_ in types):
            return True
    return False


def _choose_destinations(module: ir.Operation) -> None:
    """Bufferization writes a result into its `outs`, and copies an `outs` that something else still needs."""
    for op in structured.generics(module):
        inputs, loops = structured.inputs_of(op), structured.loops_of(op)
        for position in range(len(inputs), len(inputs) + len(op.results)):
            destination, is_read = op.operands[position], has_uses(body_of(op).arguments[position])
            covers_all = None not in loops[position] and len({*loops[position]}) == len(op.attributes["iterator_types"])
            dying = [
                each
                for each, its_loops in zip(inputs, loops, strict=False)
                if its_loops == loops[position] and each.type == destination.type and _dies_at(each, op)
            ]
            if dying and covers_all and not is_read and len(op.results) == 1:
                op.operands[position] = dying[0]
            else:
                with ir.InsertionPoint(op):
                    op.operands[position] = _made_afresh(destination)


def _dies_at(tensor: ir.Value, op: ir.Operation) -> bool:
    producer = defining_op(tensor)
    if producer is None or producer.name != op.name or producer.block != op.block:
        return False
    return all(user == op or (user.block == op.block and user.is_before_in_block(op)) for user in users_of(tensor))


def _made_afresh(tensor: ir.Value) -> ir.Value:
    """A blank or filled tensor is cheaper to make again, just in time, than to copy or keep."""
    producer = defining_op(tensor)
    if producer is None or len(producer.results) != 1:
        return tensor
    if producer.name in ("tensor.empty", "tensor.splat"):
        return producer.clone().result
    source = defining_op(producer.operands[0]) if producer.name in RESHAPES else None
    if tensor.type.has_static_shape and (filler := structured.filler_of(source)) is not None:
        return fill(build.value("tensor.empty", [], tensor.type), filler)
    if producer.name == "linalg.generic" and structured.only_moves_data(producer):
        is_fill = not any(isinstance(each.type, ir.ShapedType) for each in structured.inputs_of(producer))
        if is_fill and not has_uses(body_of(producer).arguments[-1]):
            destination = _made_afresh(producer.operands[-1])
            copy = producer.clone().operation
            copy.operands[len(copy.operands) - 1] = destination
            return copy.result
    return tensor
