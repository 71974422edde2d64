"""How a value of any type is laid out in a byte buffer.

Records are packed without padding, and are read from their end, since a stack knows only where its top is. A tensor is
its elements followed by its dynamic extents. A memref is its descriptor, never its contents. An unranked value is the
ranked one followed by its rank: its own descriptor lives in the frame of the function that made it.

    f64                   | the value |
    tensor<?x2xf32>       | 2n floats | n |
    tensor<*xf32>         | the floats | each extent | the rank |
                                                                ^ the top of the stack
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.ir.llvm import is_llvm
from enzyme_mlir.ir.sizes import WORD, cell_size_of

MAX_RANK = 8  # Of an unranked value, as far as a stack is concerned.
UNRANKED = ir.UnrankedMemRefType | ir.UnrankedTensorType


def is_encodable(type_: ir.Type) -> bool:
    if isinstance(type_, ir.RankedTensorType | ir.UnrankedTensorType):
        return cell_size_of(type_.element_type) is not None
    return cell_size_of(type_) is not None or isinstance(type_, ir.UnrankedMemRefType) or _is_llvm_data(type_)


def _is_llvm_data(type_: ir.Type) -> bool:
    return is_llvm(type_.element_type if isinstance(type_, ir.VectorType) else type_)


def cell_type(type_: ir.Type) -> ir.Type:
    """Lowering a `memref.store` of less than a byte aborts the process, so such integers are kept in bytes."""
    return ir.IntegerType.get_signless(8) if isinstance(type_, ir.IntegerType) and type_.width < 8 else type_


def widened(value: ir.Value) -> ir.Value:
    """The value as its `cell_type`."""
    cell = cell_type(value.type)
    return value if cell == value.type else build.value("arith.extui", [value], cell)


def narrowed(value: ir.Value, type_: ir.Type) -> ir.Value:
    """The inverse of `widened`."""
    return value if value.type == type_ else build.value("arith.trunci", [value], type_)


def view(data: ir.Value, at: ir.Value, element: ir.Type) -> ir.Value:
    """The one cell of type `element` that starts at byte `at` of a byte buffer."""
    return build.value("memref.view", [data, at], ir.MemRefType.get([], element))


def record_size(value: ir.Value) -> ir.Value:
    """The bytes that `write` takes for a value."""
    type_ = value.type
    if isinstance(type_, UNRANKED):
        [size] = _for_each_rank(_rank(value), type_, [_index()], lambda ranked: [record_size(_cast(value, ranked))])
        return build.integer("addi", size, WORD)
    if isinstance(type_, ir.RankedTensorType):
        elements = _bytes_of_elements(type_, build.dynamic_sizes(value))
        return build.integer("addi", elements, WORD * type_.shape.count(build.DYNAMIC))
    return _fixed_size(type_)


def write(value: ir.Value, data: ir.Value, start: ir.Value) -> ir.Value:
    """Store `value` from `start` on, and return where it ends."""
    type_ = value.type
    if isinstance(type_, UNRANKED):
        rank = _rank(value)
        [end] = _for_each_rank(rank, type_, [_index()], lambda ranked: [write(_cast(value, ranked), data, start)])
        return write(rank, data, end)
    if isinstance(type_, ir.RankedTensorType):

        def write_element(indices: list[ir.Value], carried: list[ir.Value]) -> list[ir.Value]:
            return [write(build.value("tensor.extract", [value, *indices], type_.element_type), data, carried[0])]

        [end] = _fold_cells([build.size(value, axis) for axis in range(type_.rank)], [], [start], write_element)
        for extent in build.dynamic_sizes(value):
            end = write(extent, data, end)
        return end
    if _is_llvm_data(type_):
        build.op("llvm.store", [value, address(data, start)], alignment=_unaligned())
    else:
        build.op("memref.store", [widened(value), view(data, start, cell_type(type_))], alignment=_unaligned())
    return build.integer("addi", start, _fixed_size(type_))


def read_back(type_: ir.Type, data: ir.Value, end: ir.Value) -> list[ir.Value]:
    """The value whose record ends at `end`, and where that record starts."""
    if isinstance(type_, UNRANKED):
        rank, ranked_end = read_back(_index(), data, end)

        def read_ranked(ranked: ir.Type) -> list[ir.Value]:
            value, start = read_back(ranked, data, ranked_end)
            return [_cast(value, type_), start]

        return _for_each_rank(rank, type_, [type_, _index()], read_ranked)
    if isinstance(type_, ir.RankedTensorType):
        return _read_tensor(type_, data, end)
    start = build.integer("subi", end, _fixed_size(type_))
    return [_read(type_, data, start), start]


def _read(type_: ir.Type, data: ir.Value, start: ir.Value) -> ir.Value:
    if _is_llvm_data(type_):
        return build.value("llvm.load", [address(data, start)], type_, alignment=_unaligned())
    cell = cell_type(type_)
    return narrowed(build.value("memref.load", [view(data, start, cell)], cell, alignment=_unaligned()), type_)


def _read_tensor(type_: ir.RankedTensorType, data: ir.Value, end: ir.Value) -> list[ir.Value]:
    dynamic: list[ir.Value] = []
    for _ in range(type_.shape.count(build.DYNAMIC)):
        extent, end = read_back(_index(), data, end)
        dynamic.insert(0, extent)
    start = build.integer("subi", end, _bytes_of_elements(type_, dynamic))
    empty = build.value("tensor.empty", dynamic, type_)

    def read_element(indices: list[ir.Value], carried: list[ir.Value]) -> list[ir.Value]:
        tensor, at = carried
        filled = build.value("tensor.insert", [_read(type_.element_type, data, at), tensor, *indices], type_)
        return [filled, build.integer("addi", at, _fixed_size(type_.element_type))]

    tensor, _ = _fold_cells([build.size(empty, axis) for axis in range(type_.rank)], [], [empty, start], read_element)
    return [tensor, start]


def _fold_cells(
    extents: Sequence[ir.Value],
    indices: list[ir.Value],
    carried: list[ir.Value],
    step: Callable[[list[ir.Value], list[ir.Value]], list[ir.Value]],
) -> list[ir.Value]:
    if not extents:
        return step(indices, carried)
    return build.fold(
        build.index(0), extents[0], carried, lambda i, inner: _fold_cells(extents[1:], [*indices, i], inner, step)
    )


def _bytes_of_elements(type_: ir.RankedTensorType, dynamic: Sequence[ir.Value]) -> ir.Value:
    size = build.index(math.prod(extent for extent in type_.shape if extent != build.DYNAMIC))
    for factor in (_fixed_size(type_.element_type), *dynamic):
        size = build.integer("muli", size, factor)
    return size


def _fixed_size(type_: ir.Type) -> ir.Value:
    if (size := cell_size_of(type_)) is not None:
        return build.index(size)
    # LLVM knows its own layouts: the size is the address of the second element of an array at null.
    pointer = ir.Type.parse("!llvm.ptr")
    null = build.value("llvm.mlir.zero", [], pointer)
    second = build.value(
        "llvm.getelementptr", [null], pointer, elem_type=ir.TypeAttr.get(type_), rawConstantIndices=build.segments(1)
    )
    return build.cast_index(build.value("llvm.ptrtoint", [second], ir.IntegerType.get_signless(64)), _index())


def address(data: ir.Value, offset: ir.Value) -> ir.Value:
    """A pointer to a byte of a buffer."""
    base = build.value("memref.extract_aligned_pointer_as_index", [data], _index())
    number = build.cast_index(build.integer("addi", base, offset), ir.IntegerType.get_signless(64))
    return build.value("llvm.inttoptr", [number], ir.Type.parse("!llvm.ptr"))


def _for_each_rank(
    rank: ir.Value, unranked: ir.Type, results: list[ir.Type], case: Callable[[ir.Type], list[ir.Value]]
) -> list[ir.Value]:
    """Switch on `rank`, giving each case the most general type of its rank."""
    message = ir.StringAttr.get(f"an unranked value on an Enzyme stack has more than {MAX_RANK} dimensions")
    build.op("cf.assert", [build.compare("ule", rank, MAX_RANK)], msg=message)
    switch = build.op(
        "scf.index_switch", [rank], results, MAX_RANK + 1, cases=ir.DenseI64ArrayAttr.get(list(range(1, MAX_RANK + 1)))
    )
    for number in range(MAX_RANK + 1):  # Region 0, the default, takes rank 0.
        shape = [build.DYNAMIC] * number
        if isinstance(unranked, ir.UnrankedTensorType):
            ranked = ir.RankedTensorType.get(shape, unranked.element_type)
        else:
            layout = ir.StridedLayoutAttr.get(build.DYNAMIC, shape)
            ranked = ir.MemRefType.get(shape, unranked.element_type, layout, unranked.memory_space)
        with ir.InsertionPoint(build.add_block(switch, [], number)):
            build.op("scf.yield", case(ranked))
    return list(switch.results)


def _dialect_of(shaped: ir.Value) -> str:
    return "tensor" if isinstance(shaped.type, ir.RankedTensorType | ir.UnrankedTensorType) else "memref"


def _rank(shaped: ir.Value) -> ir.Value:
    return build.value(f"{_dialect_of(shaped)}.rank", [shaped], _index())


def _cast(shaped: ir.Value, type_: ir.Type) -> ir.Value:
    return build.value(f"{_dialect_of(shaped)}.cast", [shaped], type_)


def _index() -> ir.Type:
    return ir.IndexType.get()


def _unaligned() -> ir.Attribute:
    return ir.IntegerAttr.get(ir.IntegerType.get_signless(64), 1)
