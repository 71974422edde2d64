"""Accesses that must treat each cell of a buffer as the unsigned integer that fills it.

A cell takes a power of two of bytes, but LLVM packs the lanes of a vector: four cells of `i1` are four bytes, and a
`vector<4xi1>` is four bits. And LLVM's atomics know neither such types nor every operation.

    vector.load %m : vector<4xi1>         ->    vector.load %bytes : vector<4xi8>, compared with 0
    memref.atomic_rmw mulf %x, %m : f64   ->    a loop that compares and swaps an i64
"""

from __future__ import annotations

from collections.abc import Callable

from mlir import ir
from mlir.dialects.arith import AtomicRMWKind

from enzyme_mlir.interfaces.values import scalar_of, with_scalar
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import clone_body, create_like, replace
from enzyme_mlir.ir.traversal import body_of, find
from enzyme_mlir.support.errors import CompilationError

# The position of the buffer, and of the operand that holds elements: what is stored, or stands in for what is not read.
_VECTOR_ACCESSES: dict[str, Callable[[ir.Operation], tuple[int, int | None]]] = {
    "vector.load": lambda op: (0, None),
    "vector.store": lambda op: (1, 0),
    "vector.transfer_read": lambda op: (0, 1 + op.operands[0].type.rank),
    "vector.transfer_write": lambda op: (1, 0),
    **{
        f"vector.{name}": lambda op: (0, len(op.operands) - 1)
        for name in ("maskedload", "maskedstore", "expandload", "compressstore", "gather", "scatter")
    },
}
_INTEGER_EXTREMES = {"maxs": "maxsi", "maxu": "maxui", "mins": "minsi", "minu": "minui"}


def access_whole_cells(module: ir.Operation) -> None:
    """Rewrite the vector accesses and atomics that LLVM would get wrong."""
    for op in find(module, *_VECTOR_ACCESSES, "vector.type_cast", "memref.atomic_rmw", "memref.generic_atomic_rmw"):
        with ir.InsertionPoint(op), op.location:
            if op.name == "vector.type_cast":
                _check_type_cast(op)
            elif op.name == "memref.atomic_rmw":
                _rewrite_atomic(op)
            elif op.name == "memref.generic_atomic_rmw":
                _rewrite_generic_atomic(op)
            else:
                _rewrite_vector_access(op)


def widen_narrow_cells(module: ir.Operation) -> None:
    """Load and store an integer of under 8 bits as the byte that it fills. This build of MLIR aborts on an `i1`."""
    for op in find(module, "memref.load", "memref.store"):
        stored = [op.operands[0]] if op.name == "memref.store" else []
        buffer, *indices = list(op.operands)[len(stored) :]
        element = buffer.type.element_type
        if isinstance(element, ir.IntegerType) and element.width < 8:
            with ir.InsertionPoint(op), op.location:
                cells = _cells_of(buffer)
                if stored:
                    build.store(_to_cells(*stored), cells, indices)
                    op.erase()
                else:
                    replace(op, [_from_cells(build.load(cells, indices), element)])


def _cell_type(element: ir.Type) -> ir.Type:
    return ir.IntegerType.get_signless(max(8, 1 << (element.width - 1).bit_length()))


def _is_padded(element: ir.Type) -> bool:
    return isinstance(element, ir.IntegerType | ir.FloatType) and _cell_type(element).width != element.width


def _cells_of(buffer: ir.Value) -> ir.Value:
    type_ = buffer.type
    cells = ir.MemRefType.get(type_.shape, _cell_type(type_.element_type), type_.layout, type_.memory_space)
    return build.value("builtin.unrealized_conversion_cast", [buffer], cells)


def _convert(name: str, value: ir.Value, scalar: ir.Type) -> ir.Value:
    return value if scalar_of(value.type) == scalar else build.value(name, [value], with_scalar(value.type, scalar))


def _to_cells(value: ir.Value) -> ir.Value:
    element = scalar_of(value.type)
    bits = _convert("arith.bitcast", value, ir.IntegerType.get_signless(element.width))
    return _convert("arith.extui", bits, _cell_type(element))


def _from_cells(cells: ir.Value, element: ir.Type) -> ir.Value:
    if element.width == 1:  # To NumPy, any byte but zero is true.
        return build.compare("ne", cells, 0)
    bits = _convert("arith.trunci", cells, ir.IntegerType.get_signless(element.width))
    return _convert("arith.bitcast", bits, element)


def _rewrite_vector_access(op: ir.Operation) -> None:
    (buffer, data), operands = _VECTOR_ACCESSES[op.name](op), list(op.operands)
    element = operands[buffer].type.element_type
    if not _is_padded(element):
        return
    operands[buffer] = _cells_of(operands[buffer])
    if data is not None:
        operands[data] = _to_cells(operands[data])
    access = create_like(op, operands, [with_scalar(result.type, _cell_type(element)) for result in op.results])
    replace(op, [_from_cells(result, element) for result in access.results])


def _check_type_cast(op: ir.Operation) -> None:
    if _is_padded(element := op.operands[0].type.element_type):
        raise CompilationError(
            op.location,
            f"cannot view cells of {element} as a vector, whose lanes lie closer together",
            hint="use vector.transfer_read and vector.transfer_write",
        )


def _rewrite_atomic(op: ir.Operation) -> None:
    operand, buffer, *indices = op.operands
    kind = AtomicRMWKind(op.attributes["kind"].value).name
    if kind not in ("mulf", "muli") and not _is_padded(operand.type):
        return

    def update(old: ir.Value) -> ir.Value:
        name = f"arith.{_INTEGER_EXTREMES.get(kind, kind)}"
        return operand if kind == "assign" else build.value(name, [old, operand], old.type)

    replace(op, [_compare_and_swap(buffer, indices, update)])


def _rewrite_generic_atomic(op: ir.Operation) -> None:
    buffer, *indices = op.operands
    if isinstance(op.result.type, ir.FloatType) or _is_padded(op.result.type):
        replace(op, [_compare_and_swap(buffer, indices, lambda old: clone_body(body_of(op), [old])[0])])


def _compare_and_swap(buffer: ir.Value, indices: list[ir.Value], update: Callable[[ir.Value], ir.Value]) -> ir.Value:
    """Update a cell atomically. Returns what it held before."""
    element, cells = buffer.type.element_type, _cells_of(buffer)
    atomic = build.op("memref.generic_atomic_rmw", [cells, *indices], [cells.type.element_type], 1)
    with ir.InsertionPoint(body := build.add_block(atomic, [cells.type.element_type])):
        build.op("memref.atomic_yield", [_to_cells(update(_from_cells(body.arguments[0], element)))])
    return _from_cells(atomic.result, element)
