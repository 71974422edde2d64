"""The key of a plan: the shapes of the arguments, and the integers among the arguments and the global variables."""

from __future__ import annotations

from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.memrefs import VIEW
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.symbols import name_of
from enzyme_mlir.ir.traversal import body_of, ops_in
from enzyme_mlir.sparse.plans import element_of, number_of, sizes_of, total

_WORD_BITS = 64


def is_in_key(symbol: ir.Operation) -> bool:
    """Whether it is a global variable with integers of one type, and nothing else."""
    if symbol.name not in ("memref.global", "llvm.mlir.global") or "constant" in symbol.attributes:
        return False
    if symbol.name == "memref.global":
        kinds = [symbol.attributes["type"].value.element_type]
    else:
        kinds = llvm.scalar_kinds(symbol.attributes["global_type"].value)
    is_integer = len({*kinds}) == 1 and _is_integer(kinds[0]) and getattr(kinds[0], "width", 0) <= _WORD_BITS
    return is_integer and "thread_local_" not in symbol.attributes and _has_known_size(symbol)


def key_of(arguments: Sequence[ir.Value], module: ir.Operation) -> ir.Value:
    """Build a new buffer that holds the key."""
    word = llvm.integer(_WORD_BITS)
    extents = [size for argument in arguments for size in sizes_of(argument)]
    integers = [each for each in arguments if _is_integer(element_of(each))]
    integers += [_contents(symbol) for symbol in ops_in(body_of(module)) if is_in_key(symbol)]
    counts = [build.index(len(extents)), *(build.product(sizes_of(each)) for each in integers)]
    key = build.alloc(ir.MemRefType.get([build.DYNAMIC], word), [total(counts)])
    for position, extent in enumerate(extents):
        build.store(build.cast_index(extent, word), key, [build.index(position)])
    for number, array in enumerate(integers):
        start, sizes = total(counts[: number + 1]), sizes_of(array)
        with build.loop_nest(sizes) as indices:
            build.store(_as_word(_cell(array, indices)), key, [number_of(indices, sizes, start)])
    return key


def _has_known_size(variable: ir.Operation) -> bool:
    """C's `extern int table[]` is declared with none."""
    return variable.name == "memref.global" or size_of(variable.attributes["global_type"].value) > 0


def _contents(variable: ir.Operation) -> ir.Value:
    if variable.name == "memref.global":
        return build.get_global(name_of(variable), variable.attributes["type"].value)
    whole = variable.attributes["global_type"].value
    element = llvm.scalar_kinds(whole)[0]
    type_ = ir.MemRefType.get([size_of(whole) // size_of(element)], element)
    return build.value(VIEW, [llvm.address_of(name_of(variable))], type_)


def _is_integer(type_: ir.Type) -> bool:
    return isinstance(type_, ir.IntegerType | ir.IndexType)


def _cell(value: ir.Value, indices: Sequence[ir.Value]) -> ir.Value:
    if isinstance(value.type, ir.MemRefType):
        return build.load(value, indices)
    return build.extract(value, indices) if isinstance(value.type, ir.RankedTensorType) else value


def _as_word(integer: ir.Value) -> ir.Value:
    word = llvm.integer(_WORD_BITS)
    if isinstance(integer.type, ir.IndexType) or integer.type == word:
        return build.cast_index(integer, word)
    return build.value("arith.extsi", [integer], word)
