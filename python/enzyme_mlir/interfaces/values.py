"""What the sweeps need of a type: whether it refers to memory, and if not, its zero and its sum."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from mlir import ir

from enzyme_mlir.dialect import types
from enzyme_mlir.ir import build
from enzyme_mlir.ir.traversal import defining_op
from enzyme_mlir.support.errors import DifferentiationError

_VALUE_CLASSES = (ir.FloatType, ir.IndexType, ir.IntegerType, ir.RankedTensorType, ir.VectorType, ir.ComplexType)
_MEMREF_CLASSES = (ir.MemRefType, ir.UnrankedMemRefType)
_CONTINUOUS_CLASSES = (ir.FloatType, ir.ComplexType)
_CONTAINER_CLASSES = (ir.ShapedType, *_MEMREF_CLASSES)

ZERO_BUILDERS: list[Callable[[ir.Type], ir.Value | None]] = []
"""For types of other dialects. A builder gives None for a type that is not its own."""


def is_reference(type_: ir.Type) -> bool:
    """Whether a value of this type refers to memory, a stack or a slot. Its derivative is then a shadow."""
    if isinstance(type_, _VALUE_CLASSES):
        return False
    return types.is_memory(type_) or types.is_tape(type_) or types.is_cache(type_) or types.is_gradient(type_)


def scalar_of(type_: ir.Type) -> ir.Type:
    """The innermost element type."""
    while not isinstance(type_, ir.FloatType) and isinstance(type_, _CONTAINER_CLASSES):
        type_ = type_.element_type
    return type_


def is_continuous(type_: ir.Type) -> bool:
    """Whether a value of this type has a tangent or an adjoint of its own."""
    if isinstance(type_, _CONTINUOUS_CLASSES):
        return True
    return not isinstance(type_, _MEMREF_CLASSES) and isinstance(scalar_of(type_), _CONTINUOUS_CLASSES)


def is_complex(type_: ir.Type) -> bool:
    """Whether the type is complex, or has complex elements."""
    return isinstance(scalar_of(type_), ir.ComplexType)


def with_scalar(type_: ir.Type, scalar: ir.Type) -> ir.Type:
    """The same shape with other elements."""
    if isinstance(type_, ir.RankedTensorType):
        return ir.RankedTensorType.get(type_.shape, scalar)
    if isinstance(type_, ir.VectorType):
        return ir.VectorType.get(type_.shape, scalar, scalable=type_.scalable_dims)
    return scalar


def dynamic_axes(type_: ir.Type) -> list[int]:
    """The axes of a tensor whose extents its type leaves open. Other types have none."""
    if not isinstance(type_, ir.RankedTensorType):
        return []
    return [axis for axis in range(type_.rank) if type_.is_dynamic_dim(axis)]


def filled(type_: ir.Type, number: float, sizes: Sequence[ir.Value] = ()) -> ir.Value:
    """A value with `number` in every element; `sizes` are a tensor's dynamic extents."""
    if isinstance(type_, ir.RankedTensorType):
        element = filled(type_.element_type, number)
        if not isinstance(type_.element_type, ir.FloatType | ir.IntegerType):
            return build.value("tensor.splat", [element, *sizes], type_)
        # Not a constant, which would be a read-only global of the tensor's size.
        fill = build.op(
            "linalg.fill",
            [element, build.value("tensor.empty", sizes, type_)],
            [type_],
            1,
            operandSegmentSizes=build.segments(1, 1),
        )
        body = build.add_block(fill, [element.type] * 2)
        with ir.InsertionPoint(body):
            build.op("linalg.yield", [body.arguments[0]])
        return fill.result
    if isinstance(type_, ir.ComplexType):
        parts = [ir.FloatAttr.get(type_.element_type, part) for part in (number, 0.0)]
        return build.value("complex.constant", [], type_, value=ir.ArrayAttr.get(parts))
    return build.constant(type_, number)


def filled_like(like: ir.Value, number: float) -> ir.Value:
    """A value with the type and shape of `like`, and `number` in every element."""
    return filled(like.type, number, [build.size(like, axis) for axis in dynamic_axes(like.type)])


def zero(type_: ir.Type, sizes: Sequence[ir.Value] = ()) -> ir.Value:
    """The zero of a type, or poison if it has none. `sizes` are a tensor's dynamic extents."""
    if isinstance(type_, _VALUE_CLASSES):
        return filled(type_, 0, sizes)
    if isinstance(type_, ir.UnrankedTensorType):
        message = f"cannot make the zero of '{type_}', which has no rank"
        raise DifferentiationError(ir.Location.current, message, hint="cast it to a ranked type")
    made = next((made for builder in ZERO_BUILDERS if (made := builder(type_)) is not None), None)
    return build.value("ub.poison", [], type_) if made is None else made


def zero_like(like: ir.Value) -> ir.Value:
    """A zero with the type and shape of `like`."""
    return zero(like.type, [build.size(like, axis) for axis in dynamic_axes(like.type)])


def is_zero(value: ir.Value) -> bool:
    """Whether it is plainly zero, of either sign: a constant, or a tensor filled with one."""
    op = defining_op(value)
    if op is not None and op.name in ("linalg.fill", "tensor.splat"):
        return is_zero(op.operands[0])
    if op is None or op.name not in ("arith.constant", "complex.constant"):
        return False
    constant = op.attributes["value"]
    if isinstance(constant, ir.DenseFPElementsAttr) and constant.is_splat:
        constant = constant.get_splat_value()
    parts = constant if isinstance(constant, ir.ArrayAttr) else [constant]
    return all(isinstance(part, ir.FloatAttr) and part.value == 0 for part in parts)


class Arithmetic:
    """Emits the ops of derivatives, with their fast-math flags."""

    def __init__(self, *, fast_math: bool) -> None:
        # Never nnan, ninf or afn: they would make guards undefined, and answers depend on the optimisation level.
        flags = "reassoc,nsz,arcp,contract" if fast_math else "none"
        self._flags = {"fastmath": ir.Attribute.parse(f"#arith.fastmath<{flags}>")}

    def apply(self, name: str, operands: Sequence[ir.Value], result: ir.Type | None = None) -> ir.Value:
        """An elementwise op of `arith` or `math`, or its twin in `complex` if that is what the operands are."""
        type_ = operands[0].type
        if not isinstance(type_, ir.FloatType) and is_complex(type_):
            return _apply_complex(name, operands, type_ if result is None else result)
        return ir.Operation.create(name, [type_ if result is None else result], list(operands), self._flags).result

    def add(self, left: ir.Value | None, right: ir.Value | None) -> ir.Value | None:
        """A zero derivative is an absence."""
        if left is None or right is None:
            return right if left is None else left
        return self.apply("arith.addf", [left, right])


_COMPLEX_TWINS = {"addf": "add", "subf": "sub", "mulf": "mul", "divf": "div", "negf": "neg", "powf": "pow"}


def _apply_complex(name: str, operands: Sequence[ir.Value], result: ir.Type) -> ir.Value:
    function = name.partition(".")[2]
    name = f"complex.{_COMPLEX_TWINS.get(function, function)}"
    if not isinstance(result, ir.RankedTensorType):
        return build.value(name, operands, result)
    # The ops of `complex` take only scalars.
    return map_elements(operands, result, lambda elements: build.value(name, elements, result.element_type))


def map_elements(
    tensors: Sequence[ir.Value], result: ir.Type, function: Callable[[list[ir.Value]], ir.Value]
) -> ir.Value:
    """A `linalg.map`."""
    empty = build.value("tensor.empty", [build.size(tensors[0], axis) for axis in dynamic_axes(result)], result)
    mapped = build.op("linalg.map", [*tensors, empty], [result], 1)
    body = build.add_block(mapped, [value.type.element_type for value in (*tensors, empty)])
    with ir.InsertionPoint(body):
        build.op("linalg.yield", [function(list(body.arguments)[:-1])])
    return mapped.result
