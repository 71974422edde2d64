"""A loop that steps whole arrays is put on buffers before it is differentiated.

On tensors, each step would push copies of its arrays, and its adjoint would make a pass for each slice. On buffers the
planner tapes single cells, and the loop optimiser fuses the passes. MLIR's bufferization decides which updates are in
place. Then each carried array keeps the buffer that it starts in:

    u = while (u) { yield step(u) }        ->        b = copy of u
                                                     while { t = alloc;  step(b) into t;  copy t to b;  free t }
                                                     u = copy of b
"""

from __future__ import annotations

from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.backend.lowering.structured import filler_of
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import ValueMap, attributes_of, clone, clone_body, replace
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.ir.traversal import (
    blocks_in,
    body_of,
    captured_by,
    defining_op,
    find,
    is_defined_in,
    ops_in,
    terminator_of,
    users_of,
    walk,
)
from enzyme_mlir.ir.views import root_of
from enzyme_mlir.passes.lowering.tensor_copies import insert_tensor_copies

_LOOPS = ("scf.while", "scf.for")
_CONTROL = (*_LOOPS, "scf.if")
_ON_TENSORS = (*_CONTROL, "scf.yield", "scf.condition", "arith.constant", "bufferization.alloc_tensor")
_BUFFERIZE = (
    "empty-tensor-to-alloc-tensor,one-shot-bufferize{bufferize-function-boundaries "
    "allow-return-allocs-from-loops function-boundary-type-conversion=identity-layout-map}"
)


def put_loops_on_buffers(module: ir.Operation) -> None:
    """Only outermost loops, since their arrays are copied on the way in and out."""
    for function in find(module, "func.func"):
        for loop in [op for block in blocks_in(function) for op in ops_in(block) if op.name in _LOOPS]:
            if find(loop, "linalg.generic") and all(map(_can_go_on_buffers, walk(loop))):
                with ir.InsertionPoint(loop), loop.location:
                    replace(loop, _on_buffers(loop, Symbols(module)))


def _is_tensor(value: ir.Value) -> bool:
    return isinstance(value.type, ir.RankedTensorType)


def _is_buffer(value: ir.Value) -> bool:
    return isinstance(value.type, ir.MemRefType)


def _can_go_on_buffers(op: ir.Operation) -> bool:
    values = [*op.operands, *op.results]
    tensors = [*filter(_is_tensor, values)]
    if op.name == "func.call" or "fn" in op.attributes or any(map(_is_buffer, values)):
        return False
    if op.name == "scf.condition" and list(op.operands)[1:] != list(op.block.arguments):
        return False
    is_known = op.name in _ON_TENSORS or op.name.startswith(("tensor.", "linalg."))
    return not tensors or (is_known and all(each.type.has_static_shape for each in tensors))


def _on_buffers(loop: ir.Operation, symbols: Symbols) -> list[ir.Value]:
    """Build the loop again, and give its results."""
    captured = [*dict.fromkeys(captured_by(loop))]
    inputs = [*loop.operands, *captured]
    scratch = ir.Module.create()
    function = Symbols(scratch.operation).add_function("loop", build.types_of(inputs), build.types_of(loop.results))
    with ir.InsertionPoint(body := body_of(function)):
        arguments, count = list(body.arguments), len(loop.operands)
        copy = clone(loop, dict(zip(captured, arguments[count:], strict=True)))
        for position in range(count):
            copy.operands[position] = arguments[position]
        build.op("func.return", list(copy.results))
    insert_tensor_copies(scratch.operation)
    run_passes(scratch.operation, _BUFFERIZE)

    (function,) = find(scratch.operation, "func.func")
    _adopt_constants(scratch.operation, symbols)
    for old, new in zip(find(loop, "scf.while"), find(function, "scf.while"), strict=True):
        for name, attribute in attributes_of(old).items():  # Bufferization drops their marks.
            new.attributes[name] = attribute
    for op in reversed(find(function, *_CONTROL)):
        (_carry_in_place if op.name in _LOOPS else _join_branches)(op)
    for allocation in find(function, "memref.alloc"):
        if allocation.parent != function:
            with ir.InsertionPoint(terminator_of(allocation.block)):
                build.dealloc(allocation.result)
    given = [_as_buffer(each) if _is_tensor(each) else each for each in inputs]
    copies: ValueMap = {}
    results = [
        build.read_tensor(each) if _is_buffer(each) else each for each in clone_body(body_of(function), given, copies)
    ]
    own = [copies[op.result] for op in ops_in(body_of(function)) if op.name == "memref.alloc"]
    for buffer in filter(_is_buffer, [*given, *own]):
        build.dealloc(buffer)
    return results


def _adopt_constants(scratch: ir.Operation, symbols: Symbols) -> None:
    """Bufferization has made globals of them."""
    names = {name_of(op): name_of(symbols.add_copy(op, "constant")) for op in find(scratch, "memref.global")}
    for op in find(scratch, "memref.get_global"):
        op.attributes["name"] = ir.FlatSymbolRefAttr.get(names[op.attributes["name"].value])


def _like(array: ir.Value) -> ir.Value:
    return build.alloc(ir.MemRefType.get(array.type.shape, array.type.element_type))


def _as_buffer(tensor: ir.Value) -> ir.Value:
    buffer, filler = _like(tensor), filler_of(defining_op(tensor))
    if filler is None or is_defined_in(filler, tensor.owner.operation):
        build.write_tensor(tensor, buffer)
    else:
        with build.each_cell(buffer) as cell:
            build.store(filler, buffer, cell)
    return buffer


def _uncast(buffer: ir.Value) -> ir.Value:
    return root_of(buffer, ("memref.cast",))


def _stand_in(buffer: ir.Value, others: Sequence[ir.Value], before: ir.Operation) -> None:
    """Use `buffer` for each of the others."""
    for other in others:
        with ir.InsertionPoint(before):
            same = buffer if buffer.type == other.type else build.value("memref.cast", [buffer], other.type)
        other.replace_all_uses_with(same)


def _carry_in_place(loop: ir.Operation) -> None:
    """The loop goes on handing each buffer to the next iteration, which the canonicalizer then drops."""
    blocks = blocks_in(loop)
    end, first = terminator_of(blocks[-1]), -len(loop.results)
    _undo_last_copies(end)
    homes = {n: list(loop.operands)[first + n] for n, result in enumerate(loop.results) if _is_buffer(result)}
    for n, home in homes.items():
        _stand_in(home, [loop.results[n], *(list(block.arguments)[first + n] for block in blocks)], loop)
    with ir.InsertionPoint(end):
        _move_at_once(
            [(end.operands[n], home) for n, home in homes.items() if _uncast(end.operands[n]) != _uncast(home)]
        )
    for n, home in homes.items():
        end.operands[n] = home


def _undo_last_copies(end: ir.Operation) -> None:
    """Bufferization copies an array that one carried value hands to another. Ours is the only copy needed."""
    for op in reversed(ops_in(end.block)[:-1]):
        if op.name == "memref.alloc":
            continue
        spare = defining_op(op.operands[1]) if op.name == "memref.copy" else None
        if (
            spare is None
            or spare.name != "memref.alloc"
            or any(user not in (op, end) for user in users_of(spare.result))
        ):
            return
        source = op.operands[0]
        op.erase()
        spare.result.replace_all_uses_with(source)


def _move_at_once(moves: list[tuple[ir.Value, ir.Value]]) -> None:
    """Copy each source to its target. A target is written only once nothing is left to read from it."""
    while moves:
        sources = [root_of(source) for source, _ in moves]
        ready = next((n for n, (_, target) in enumerate(moves) if root_of(target) not in sources), None)
        if ready is not None:
            build.op("memref.copy", moves.pop(ready))
            continue
        blocked = sources.index(root_of(moves[0][1]))
        source, target = moves[blocked]
        build.op("memref.copy", [source, spare := _like(source)])
        moves[blocked] = spare, target


def _join_branches(choice: ir.Operation) -> None:
    """A result is the buffer that both branches give, or else a new one that each fills."""
    ends = [*map(terminator_of, blocks_in(choice))]
    for number, result in enumerate(choice.results):
        if not _is_buffer(result):
            continue
        home, other = (_uncast(end.operands[number]) for end in ends)
        if home != other:
            with ir.InsertionPoint(choice):
                home = _like(result)
            for end in ends:
                with ir.InsertionPoint(end):
                    build.op("memref.copy", [end.operands[number], home])
        _stand_in(home, [result], choice)
