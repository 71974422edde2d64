"""`memcpy`, `memmove`, `memset` and `realloc` become loads and stores of what the memory holds.

    memcpy(to, from, 16)           {f64, ptr}        to[0] = from[0] : f64;  to[8] = from[8] : ptr
    memcpy(to, from, bytes)        f64, f64, ...     for i in [0, bytes / 8): to[i] = from[i] : f64

An integer that is loaded only to be stored is such a copy too. `byte_types.py` infers the layouts. If it finds none,
the op stays, and that is an error only if a derivative turns out to flow through it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.control import passed_by
from enzyme_mlir.ir.sizes import access_size_of, members_of, size_of
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import (
    body_of,
    constant_of,
    defining_block,
    defining_op,
    find,
    terminator_of,
    users_of,
    walk,
)
from enzyme_mlir.raising.memory.blocks import from_library
from enzyme_mlir.raising.memory.byte_types import STATIC_TYPE, Contents, Layout, access_type, is_untyped_access

INTRINSICS = ("llvm.intr.memcpy", "llvm.intr.memmove", "llvm.intr.memset")
"""The intrinsics that copy or fill bytes."""


Transfer = Callable[[ir.Type, Sequence[ir.Value]], None]
"""Copies or fills one scalar, given its type and its address in the destination, then in the source."""


def expand_copies(functions: Sequence[ir.Operation], symbols: Symbols) -> None:
    """Expand every copy in these functions whose layout can be inferred from all of them together."""
    for op in [op for function in functions for op in walk(function) if _is_realloc(op)]:
        with ir.InsertionPoint(op), op.location:
            moved = _reallocate(*op.operands, symbols=symbols)
        replace(op, [moved])

    for op in [op for function in functions for op in find(function, *INTRINSICS) if _size(op) == 0]:
        op.erase()

    everything = [op for function in functions for op in walk(function)]
    accesses = [op for op in everything if op.name in llvm.ACCESSES and is_untyped_access(op)]
    copies = [op for op in everything if op.name in INTRINSICS] + [op for op in accesses if is_only_stored(op)]
    contents = Contents(functions, symbols)
    layouts = _infer(copies, contents)

    for op, layout in layouts.items():
        with ir.InsertionPoint(op), op.location:
            if layout.limit is not None:
                _require(build.compare("ule", op.operands[2], layout.limit), "runs past the array that it starts in")
            if layout.is_all_integers:
                if op.name in INTRINSICS:
                    marks.ONLY_INTEGERS.put(op)
            elif op.name == "llvm.load":
                _expand_access(op, layout)
            elif op.name != "llvm.intr.memset" or constant_of(op.operands[1]) is not None:
                _expand_intrinsic(op, layout)
                op.erase()


def _is_realloc(op: ir.Operation) -> bool:
    return op.name == "llvm.call" and libc.called_by(op).reallocates


def _reallocate(old: ir.Value, size: ir.Value, *, symbols: Symbols) -> ir.Value:
    """Build a `realloc` that always moves the block, since the reverse sweep may need both.

    If there is no room, the old block stays as it is.
    """
    null = llvm.zero(old.type)
    # The C library frees a block that is to have no bytes, and returns null.
    is_emptied = build.integer("andi", build.compare("eq", size, 0), llvm.compare_pointers("ne", old, null))
    (new,) = build.branch(
        is_emptied, [old.type], lambda: [null], lambda: llvm.call_library(symbols, "malloc", [size], [old.type]).results
    )
    with build.when(build.integer("ori", is_emptied, llvm.compare_pointers("ne", new, null))):
        old_size = llvm.call_library(symbols, "malloc_usable_size", [old], [size.type]).result
        copy = llvm.memory_intrinsic("memcpy", new, old, build.integer("minui", size, old_size))
        marks.WHOLE_ELEMENTS.put(copy)
        llvm.call_library(symbols, "free", [old])
    return new


def is_only_stored(load: ir.Operation) -> bool:
    """Whether this is a load whose value goes to stores and nowhere else."""
    users = users_of(load.result) if load.name == "llvm.load" else []
    return bool(users) and all(user.name == "llvm.store" for user in users)


def _pointers(copy: ir.Operation) -> list[ir.Value]:
    if copy.name == "llvm.load":
        return [*(store.operands[1] for store in users_of(copy.result)), copy.operands[0]]
    return list(copy.operands)[: 1 if copy.name == "llvm.intr.memset" else 2]


def _size(op: ir.Operation) -> int | None:
    if op.name in INTRINSICS:
        return None if (size := constant_of(op.operands[2])) is None else int(size)
    return access_size_of(llvm.moved_by(op).type)


def _unit(copy: ir.Operation) -> int:
    """A number that divides the size of the copy. For a `realloc` it is 0, which any element fits."""
    if marks.WHOLE_ELEMENTS.is_on(copy):
        return 0
    product = defining_op(copy.operands[2]) if copy.name in INTRINSICS else None
    factors = product.operands if product is not None and product.name == "arith.muli" else ()
    return math.prod(int(constant_of(factor) or 1) for factor in factors)


def _infer(copies: Sequence[ir.Operation], contents: Contents) -> dict[ir.Operation, Layout]:
    """Find layouts until there are no new ones, since one copy may tell us what another moves."""
    layouts: dict[ir.Operation, Layout] = {}
    known = -1
    while known < len(layouts):
        known = len(layouts)
        for copy in (copy for copy in copies if copy not in layouts):
            name = access_type(copy) or ""
            static = ir.Type.parse(name.removeprefix(STATIC_TYPE)) if name.startswith(STATIC_TYPE) else None
            layout = contents.layout(_pointers(copy), _size(copy), _unit(copy), static)
            # A `realloc` would pass the limit, and a `memset` can do without a layout.
            may_have_limit = copy.name != "llvm.intr.memset" and not marks.WHOLE_ELEMENTS.is_on(copy)
            if layout and (layout.limit is None or may_have_limit):
                layouts[copy] = layout
                contents.record(_pointers(copy), layout)
    return layouts


def _of_layout() -> dict[str, ir.Attribute]:
    return llvm.unaligned() | {marks.OF_LAYOUT: ir.UnitAttr.get()}


def _expand_access(load: ir.Operation, layout: Layout) -> None:
    values = [
        llvm.load(llvm.offset(load.operands[0], offset), type_, **_of_layout()) for offset, type_ in layout.pieces
    ]
    for store in users_of(load.result):
        with ir.InsertionPoint(store), store.location:
            for (offset, _), value in zip(layout.pieces, values, strict=True):
                llvm.store(value, llvm.offset(store.operands[1], offset), **_of_layout())
        store.erase()
    load.erase()


def _expand_intrinsic(op: ir.Operation, layout: Layout) -> None:
    pointers, size = _pointers(op), op.operands[2]
    byte = constant_of(op.operands[1])  # Of a memset.

    def read(type_: ir.Type, source: ir.Value) -> ir.Value:
        return llvm.load(source, type_, **_of_layout()) if byte is None else _filled(type_, int(byte))

    if layout.element is None:  # All loads come first, for `memmove`.
        values = [read(type_, llvm.offset(pointers[-1], offset)) for offset, type_ in layout.pieces]
        for (offset, _), value in zip(layout.pieces, values, strict=True):
            llvm.store(value, llvm.offset(pointers[0], offset), **_of_layout())
        return

    def transfer(type_: ir.Type, addresses: Sequence[ir.Value]) -> None:
        llvm.store(read(type_, addresses[-1]), addresses[0], **_of_layout())

    stride = size_of(layout.element)
    count = build.cast_index(build.integer("divui", size, stride), ir.IndexType.get(), unsigned=True)
    if not marks.WHOLE_ELEMENTS.is_on(op):
        _require(build.compare("eq", build.integer("remui", size, stride), 0), "ends in the middle of an element")
    may_overlap = op.name == "llvm.intr.memmove" and not (_is_new(pointers[0]) and _is_parameter(pointers[1]))
    ascends = llvm.compare_pointers("ule", *pointers) if may_overlap else None
    _transfer_array(layout.element, count, pointers, transfer, ascends)


def _is_parameter(pointer: ir.Value) -> bool:
    holder = defining_block(pointer).owner.operation
    return holder.name == "func.func" and pointer in list(body_of(holder).arguments)


def _is_new(pointer: ir.Value) -> bool:
    """Whether the function has allocated it, or it is null. So it is in the copy constructor of a `std::vector`."""
    candidates = [pointer]
    if defining_op(pointer) is None:
        block, position = pointer.owner, ir.BlockArgument(pointer).arg_number
        edges = [
            pair
            for end in map(terminator_of, block.predecessors)
            for pair in zip(end.successors, passed_by(end), strict=True)
        ]
        candidates = [values[position] for target, values in edges if target == block]
    makers = [*map(defining_op, candidates)]
    return bool(makers) and all(
        op is not None and (op.name == "llvm.mlir.zero" or from_library(op).allocator) for op in makers
    )


def _require(condition: ir.Value, otherwise: str) -> None:
    build.require(condition, f"enzyme: a differentiated copy of memory {otherwise}")


def _transfer_array(
    element: ir.Type, count: ir.Value, pointers: Sequence[ir.Value], transfer: Transfer, ascends: ir.Value | None = None
) -> None:
    with build.loop_nest([count]) as [position]:
        if ascends is not None:
            position = build.select(ascends, position, build.integer("subi", build.integer("subi", count, 1), position))
        # A step by a plain byte would lose sight of the array.
        step = ir.Type.parse("!llvm.array<1 x i8>") if element == llvm.integer(8) else element
        _transfer(element, [llvm.address(pointer, step, position) for pointer in pointers], transfer)


def _transfer(type_: ir.Type, pointers: Sequence[ir.Value], transfer: Transfer) -> None:
    if llvm.is_struct(type_):
        for offset, member in members_of(type_):
            _transfer(member, [llvm.offset(pointer, offset) for pointer in pointers], transfer)
    elif array := llvm.as_array(type_):
        _transfer_array(array[0], build.index(array[1]), pointers, transfer)
    else:
        transfer(type_, pointers)


def _filled(type_: ir.Type, byte: int) -> ir.Value:
    """The scalar whose every byte is `byte`."""
    if byte == 0:
        return llvm.zero(type_)
    bits = llvm.integer(getattr(type_, "width", 64))
    number = int.from_bytes([byte % 256] * size_of(type_)) % 2**bits.width
    pattern = build.value("arith.constant", [], bits, value=ir.Attribute.parse(f"{number} : {bits}"))
    return build.value("llvm.inttoptr" if llvm.is_pointer(type_) else "arith.bitcast", [pattern], type_)
