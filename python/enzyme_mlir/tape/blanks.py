"""What a slot holds before its first write: zero, or poison for a type that has none."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.llvm import is_llvm
from enzyme_mlir.ir.traversal import find


def _zero_attribute(type_: ir.Type) -> ir.Attribute | None:
    if isinstance(type_, ir.FloatType):
        return ir.FloatAttr.get(type_, 0.0)
    if isinstance(type_, ir.IndexType) or (isinstance(type_, ir.IntegerType) and type_.is_signless):
        return ir.IntegerAttr.get(type_, 0)
    if isinstance(type_, ir.VectorType | ir.RankedTensorType) and type_.has_static_shape:
        element = _zero_attribute(type_.element_type)
        return None if element is None else ir.DenseElementsAttr.get_splat(type_, element)
    return None


def blank(type_: ir.Type) -> ir.Value:
    """Build the value that an empty slot or stack of this type gives."""
    if (zero := _zero_attribute(type_)) is not None:
        return build.value("arith.constant", [], type_, value=zero)
    if isinstance(type_, ir.IntegerType):  # `arith` has no signed or unsigned constants.
        signless = blank(ir.IntegerType.get_signless(type_.width))
        return build.value("builtin.unrealized_conversion_cast", [signless], type_)
    if isinstance(type_, ir.ComplexType) and (part := _zero_attribute(type_.element_type)) is not None:
        return build.value("complex.constant", [], type_, value=ir.ArrayAttr.get([part, part]))
    if isinstance(type_, ir.RankedTensorType):
        return _blank_tensor(type_)
    if isinstance(type_, ir.UnrankedTensorType):
        empty = _blank_tensor(ir.RankedTensorType.get([0], type_.element_type))
        return build.value("tensor.cast", [empty], type_)
    if isinstance(type_, ir.UnrankedMemRefType):  # Pushing one reads its rank, which so cannot be poison.
        ranked = ir.MemRefType.get([], type_.element_type, memory_space=type_.memory_space)
        return build.value("memref.cast", [blank(ranked)], type_)
    return build.value("llvm.mlir.zero" if is_llvm(type_) else "ub.poison", [], type_)


def _blank_tensor(type_: ir.RankedTensorType) -> ir.Value:
    """Never poison, which does not bufferize. A tensor of unknown size has no elements."""
    if not type_.has_static_shape:
        return _empty_tensor(type_)
    return build.value("tensor.splat", [blank(type_.element_type)], type_)


def _empty_tensor(type_: ir.RankedTensorType) -> ir.Value:
    """A size that MLIR could fold would become static, and then spread to a loop that carries the tensor."""
    zero = build.integer("shrui", build.value("index.sizeof", [], ir.IndexType.get()), 8)
    return build.value("tensor.empty", [zero] * type_.shape.count(build.DYNAMIC), type_)


def replace_poison_tensors(root: ir.Operation) -> None:
    """Lifting branches makes poison tensors, which bufferization does not know. Any tensor will do for one."""
    for op in find(root, "ub.poison"):
        if isinstance(type_ := op.result.type, ir.RankedTensorType):
            with ir.InsertionPoint(op), op.location:
                replace(op, [_empty_tensor(type_)])
