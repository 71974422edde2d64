"""The dialect's types, and the type of a derivative. Python reaches an IRDL type's parameter only through text."""

from __future__ import annotations

from functools import lru_cache

from mlir import ir

from enzyme_mlir.ir.build import DYNAMIC

# Printing a type costs more than creating twenty ops. The memory is bounded because a type keeps its Context alive.
_remembered = lru_cache(maxsize=256)


@_remembered
def _spelling(type_: ir.Type) -> str:
    return str(type_)


@_remembered
def cache(element: ir.Type) -> ir.Type:
    """A stack of values of one type."""
    return ir.Type.parse(f"!enzyme.Cache<{element}>", element.context)


@_remembered
def gradient(element: ir.Type) -> ir.Type:
    """A slot: one mutable cell."""
    return ir.Type.parse(f"!enzyme.Gradient<{element}>", element.context)


def tape() -> ir.Type:
    """A stack of values of any types."""
    return ir.Type.parse("!enzyme.Tape")


def is_cache(type_: ir.Type) -> bool:
    """Whether the type is that of a stack of values of one type."""
    return _spelling(type_).startswith("!enzyme.Cache<")


def is_gradient(type_: ir.Type) -> bool:
    """Whether the type is that of a slot."""
    return _spelling(type_).startswith("!enzyme.Gradient<")


def is_tape(type_: ir.Type) -> bool:
    """Whether the type is that of a stack of values of any types."""
    return _spelling(type_) == "!enzyme.Tape"


@_remembered
def element_type(type_: ir.Type) -> ir.Type:
    """What a Cache or a Gradient holds."""
    return ir.Type.parse(_spelling(type_).partition("<")[2][:-1], type_.context)


def is_memory(type_: ir.Type) -> bool:
    """Whether a value of this type refers to memory, so that its derivative lives in a shadow."""
    return isinstance(type_, ir.MemRefType | ir.UnrankedMemRefType) or _spelling(type_).startswith("!llvm.ptr")


def with_lanes(type_: ir.Type, lanes: list[int]) -> ir.Type:
    """The type of an array of such values: tensors and buffers gain leading dimensions, all else becomes a tensor."""
    if not lanes or isinstance(type_, ir.UnrankedTensorType | ir.UnrankedMemRefType):
        return type_
    where = ir.Location.unknown(type_.context)
    if isinstance(type_, ir.RankedTensorType):
        return ir.RankedTensorType.get([*lanes, *type_.shape], type_.element_type, loc=where)
    if not isinstance(type_, ir.MemRefType):
        return ir.RankedTensorType.get(lanes, type_, loc=where)
    layout = None
    if isinstance(type_.layout, ir.StridedLayoutAttr):
        strides = [DYNAMIC] * len(lanes) + type_.layout.strides
        layout = ir.StridedLayoutAttr.get(type_.layout.offset, strides, type_.context)
    return ir.MemRefType.get([*lanes, *type_.shape], type_.element_type, layout, type_.memory_space, loc=where)


def shadow_type(primal: ir.Type, width: int) -> ir.Type:
    """The type of a tangent, adjoint or shadow with `width` lanes."""
    return with_lanes(primal, [width] if width > 1 else [])
