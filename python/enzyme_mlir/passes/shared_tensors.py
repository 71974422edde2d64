"""No iteration of a parallel loop may update a tensor from outside in place.

MLIR's bufferization does not know that the body of `scf.parallel` runs more than once. It takes a use in there for the
tensor's last, and the next iteration then finds it changed. So whatever might write to such a tensor gets a copy.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.support import build
from enzyme_mlir.support.traversal import ancestors, captured_by, find

VIEWS = ("tensor.cast", "tensor.collapse_shape", "tensor.expand_shape", "tensor.extract_slice", "tensor.reshape")
_READERS = ("tensor.extract", "tensor.dim", "vector.transfer_read", "bufferization.alloc_tensor")


def protect_shared_tensors(root: ir.Operation) -> None:
    for loop in reversed(find(root, "scf.parallel", "affine.parallel")):
        shared = [value for value in captured_by(loop) if isinstance(value.type, ir.RankedTensorType)]
        for tensor in shared:
            for user, position in [(use.owner.operation, use.operand_number) for use in tensor.uses]:
                if _only_reads(user, position) or loop not in ancestors(user):
                    continue
                if user.name in VIEWS:
                    shared.append(user.result)
                else:
                    with ir.InsertionPoint(user), user.location:
                        user.operands[position] = build.copy_tensor(tensor)


def _only_reads(op: ir.Operation, position: int) -> bool:
    if op.name.startswith("linalg.") and "operandSegmentSizes" in op.attributes:
        return position < op.attributes["operandSegmentSizes"][0]
    return op.name in _READERS or (op.name == "tensor.insert_slice" and position == 0)
