"""Structs and arrays in registers become their scalars, so that each scalar has an activity of its own.

    %s = llvm.load %p : struct<(f64, i32)>          %a = llvm.load %p : f64
                                                    %b = llvm.load %p + 8 : i32
                                                    %s = pack(%a, %b)

An op that made an aggregate now packs one, and an op that took one unpacks it. Canonicalisation cancels the two.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from mlir import ir

from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.sizes import parts_of


def _parts(type_: ir.Type) -> list[tuple[int, ir.Type]] | None:
    # The C calling convention passes two floats of a struct as a vector. Other vectors are meant as such.
    if isinstance(type_, ir.VectorType) and (type_.shape, type_.element_type) != ([2], ir.F32Type.get()):
        return None
    parts = parts_of(type_)
    return None if parts is None else list(parts)


def is_aggregate(type_: ir.Type) -> bool:
    """Whether raising splits a value of this type into scalars."""
    return _parts(type_) is not None


def scalars_in(type_: ir.Type, start: int = 0) -> list[tuple[int, ir.Type]]:
    """The offset and type of each scalar in a value that lies at `start`."""
    parts = _parts(type_)
    if parts is None:
        return [(start, type_)]
    return [scalar for offset, part in parts for scalar in scalars_in(part, start + offset)]


def flattened(types: Iterable[ir.Type]) -> list[ir.Type]:
    """The types of the scalars in values of these types, in order."""
    return [scalar for type_ in types for _, scalar in scalars_in(type_)]


def unpack(*values: ir.Value) -> list[ir.Value]:
    """Build the scalars of these values, in order."""
    scalars = []
    for value in values:
        parts = _parts(value.type)
        if parts is None:
            scalars.append(value)
        for position, (_, part) in enumerate(parts or ()):
            path = ir.DenseI64ArrayAttr.get([position])
            if isinstance(value.type, ir.VectorType):
                scalars.append(build.value("vector.extract", [value], part, static_position=path))
            else:
                scalars += unpack(build.value("llvm.extractvalue", [value], part, position=path))
    return scalars


def pack(type_: ir.Type, scalars: Iterator[ir.Value]) -> ir.Value:
    """Make a value from as many of `scalars` as it takes."""
    parts = _parts(type_)
    if parts is None:
        return next(scalars)
    if isinstance(type_, ir.VectorType):
        return build.value("vector.from_elements", [next(scalars) for _ in parts], type_)
    whole = build.value("llvm.mlir.poison", [], type_)
    for position, (_, part) in enumerate(parts):
        path = ir.DenseI64ArrayAttr.get([position])
        whole = build.value("llvm.insertvalue", [whole, pack(part, scalars)], type_, position=path)
    return whole


def pack_all(types: Iterable[ir.Type], scalars: Iterable[ir.Value]) -> list[ir.Value]:
    """Make one value of each type from the scalars. It undoes `unpack`."""
    remaining = iter(scalars)
    return [pack(type_, remaining) for type_ in types]


def flatten_arguments(block: ir.Block) -> None:
    """Give the block scalar arguments. The caller must see to it that its predecessors pass scalars."""
    old = list(block.arguments)
    if not any(is_aggregate(argument.type) for argument in old):
        return
    new = [block.add_argument(type_, ir.Location.current) for type_ in flattened(build.types_of(old))]
    with ir.InsertionPoint.at_block_begin(block):
        for argument, value in zip(old, pack_all(build.types_of(old), new), strict=True):
            argument.replace_all_uses_with(value)
    for _ in old:
        block.erase_argument(0)


def load_scalars(source: ir.Value, type_: ir.Type, **attributes: ir.Attribute) -> list[ir.Value]:
    """Load a value of this type, one scalar at a time."""
    return [llvm.load(llvm.offset(source, offset), scalar, **attributes) for offset, scalar in scalars_in(type_)]


def load(source: ir.Value, type_: ir.Type, **attributes: ir.Attribute) -> ir.Value:
    """Load a value one scalar at a time, and pack it."""
    return pack(type_, iter(load_scalars(source, type_, **attributes)))


def store_scalars(
    scalars: Iterable[ir.Value], destination: ir.Value, type_: ir.Type, **attributes: ir.Attribute
) -> None:
    """Store the scalars of a value of this type, each at its offset."""
    for (offset, _), scalar in zip(scalars_in(type_), scalars, strict=True):
        llvm.store(scalar, llvm.offset(destination, offset), **attributes)


def raise_aggregate(op: ir.Operation) -> list[ir.Value] | None:
    """Build what stands for a load, store or select of an aggregate. None for any other op."""
    if op.name not in ("llvm.load", "llvm.store", "llvm.select"):
        return None
    type_ = op.operands[0].type if op.name == "llvm.store" else op.result.type
    if not is_aggregate(type_):
        return None
    if op.name == "llvm.select":
        condition, *choices = op.operands
        if isinstance(condition.type, ir.VectorType):
            return None
        pairs = zip(*map(unpack, choices), strict=True)
        return pack_all([type_], [build.select(condition, *pair) for pair in pairs])
    if op.name == "llvm.load":
        return [load(op.operands[0], type_, **llvm.unaligned())]
    value, destination = op.operands
    store_scalars(unpack(value), destination, type_, **llvm.unaligned())
    return []
