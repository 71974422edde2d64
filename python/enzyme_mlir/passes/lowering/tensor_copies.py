"""Copies that MLIR's bufferization needs and does not make. Without them it silently miscompiles three kinds of loop.

Given `scf.yield %t, %t`, it lets both carried values be one buffer, and still updates each in place. Derivatives yield
such pairs all the time: a sum hands one adjoint to both its terms, and all zeros are alike.

It takes the contents of a `tensor.empty` for undefined wherever they go. So if a loop carries one, and `cse` has given
the same one to an op in its body, that op overwrites what the earlier iterations have made.

And it does not know that the body of `scf.parallel` runs more than once. It takes a use in there for the last of a
tensor from outside, and the next iteration then finds that tensor changed.
"""

from __future__ import annotations

from collections.abc import Hashable

from mlir import ir

from enzyme_mlir.interfaces.values import is_zero
from enzyme_mlir.ir import build
from enzyme_mlir.ir.control import CONDITIONALS, sources_of
from enzyme_mlir.ir.traversal import (
    ancestors,
    blocks_in,
    captured_by,
    defining_op,
    find,
    is_defined_in,
    terminator_of,
    users_of,
)
from enzyme_mlir.ir.views import TENSOR_VIEWS

_CARRYING, _PARALLEL = ("scf.for", "scf.while"), ("scf.parallel", "affine.parallel")
_READERS = ("tensor.extract", "tensor.dim", "vector.transfer_read", "bufferization.alloc_tensor")


def insert_tensor_copies(root: ir.Operation) -> None:
    """Copy each tensor that a loop yields twice, or that the body of a parallel loop may update in place."""
    loops = find(root, *_CARRYING, *_PARALLEL)[::-1]
    _own_blanks([loop for loop in loops if loop.name in _CARRYING])
    _separate_carried([loop for loop in loops if loop.name in _CARRYING])
    _protect_shared([loop for loop in loops if loop.name in _PARALLEL])


def _own_blanks(loops: list[ir.Operation]) -> None:
    for loop in loops:
        for position, value in enumerate(list(loop.operands)):
            if (blank := defining_op(value)) is None or blank.name != "tensor.empty":
                continue
            if any(user.name in TENSOR_VIEWS or loop in ancestors(user) for user in users_of(value)):
                with ir.InsertionPoint(loop), loop.location:
                    sizes, segments = list(blank.operands), build.segments(len(blank.operands), 0, 0)
                    own = build.value("bufferization.alloc_tensor", sizes, value.type, operandSegmentSizes=segments)
                loop.operands[position] = own


def _separate_carried(loops: list[ir.Operation]) -> None:
    for loop in loops:
        end = terminator_of(blocks_in(loop)[-1])
        taken: set[Hashable] = set()
        for position, value in enumerate(end.operands):
            if not isinstance(value.type, ir.RankedTensorType):
                continue
            sources = _sources(value, loop)
            if taken.isdisjoint(sources):
                taken |= sources
            else:
                with ir.InsertionPoint(end), end.location:
                    end.operands[position] = build.copy_tensor(value)


def _sources(tensor: ir.Value, loop: ir.Operation) -> set[Hashable]:
    """What in the loop a tensor may be a view of. Bufferization itself copies what comes from outside."""
    found: set[ir.Value] = set()
    pending = [tensor]
    while pending:
        value = pending.pop()
        if value in found or not isinstance(value.type, ir.RankedTensorType) or not is_defined_in(value, loop):
            continue
        found.add(value)
        if (op := defining_op(value)) is not None:
            pending += _passed_on(op, ir.OpResult(value).result_number)
    # Zeros of one type count as one, since a later `cse` would merge them.
    return {str(value.type) if is_zero(value) else value for value in found}


def _passed_on(op: ir.Operation, result: int) -> list[ir.Value]:
    """The values that one of the op's results may be, unchanged."""
    operands = list(op.operands)
    if op.name in CONDITIONALS:
        return sources_of(op.results[result])
    if op.name == "scf.for":
        return [operands[result - len(op.results)]]
    if op.name in ("func.call", "scf.while"):
        return [*operands, *op.results]
    return operands if op.name in TENSOR_VIEWS or op.name == "arith.select" else []


def _protect_shared(loops: list[ir.Operation]) -> None:
    for loop in loops:
        shared = [value for value in captured_by(loop) if isinstance(value.type, ir.RankedTensorType)]
        for tensor in shared:
            for user, position in [(use.owner.operation, use.operand_number) for use in tensor.uses]:
                if _only_reads(user, position) or loop not in ancestors(user):
                    continue
                if user.name in TENSOR_VIEWS:
                    shared.append(user.result)
                else:
                    with ir.InsertionPoint(user), user.location:
                        user.operands[position] = build.copy_tensor(tensor)


def _only_reads(op: ir.Operation, position: int) -> bool:
    if op.name.startswith("linalg.") and "operandSegmentSizes" in op.attributes:
        return position < op.attributes["operandSegmentSizes"][0]
    return op.name in _READERS or (op.name == "tensor.insert_slice" and position == 0)
