"""Putting small blocks on the machine stack. They cost no call there, and LLVM can keep their cells in registers.

A block qualifies if its size is a constant and it is freed in the block of ops that allocates it. Then no two of its
instances are live at once, and one place in the frame serves them all. Frames in a recursion do not grow, since that
would lower the depth that it can reach.

    for ... { t = alloc(24); ...; dealloc(t) }          t = alloca(24); for ... { ... }
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.backend.lowering.memory import ALIGNMENT, static_bytes
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.callgraph import callees_first, closing_cycles, named_by
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.symbols import name_of
from enzyme_mlir.ir.traversal import body_of, constant_of, find, ops_in, users_of

_LARGEST_BLOCK, _LARGEST_GROWTH = 1 << 10, 8 << 10


def promote_small_blocks(module: ir.Operation) -> None:
    """Do this to tapes, to working arrays, and to the shadows of C's local variables."""
    functions = {name_of(op): op for op in ops_in(body_of(module)) if op.name == "func.func"}
    recursive = map(name_of, closing_cycles(functions.values()))
    left_alone = callees_first(recursive, lambda name: filter(functions.__contains__, named_by(functions[name])))
    for name in functions.keys() - left_alone:
        room = _LARGEST_GROWTH
        sized = [(op, size) for op in find(functions[name], "memref.alloc", "llvm.call") if (size := _size_of(op))]
        for allocation, size in sized:
            if size <= min(room, _LARGEST_BLOCK) and (free := _free_beside(allocation)):
                room -= size + -size % ALIGNMENT
                _promote(allocation, free, size, functions[name])


def _size_of(op: ir.Operation) -> int | None:
    """The bytes of an allocation that is ours to move, if they are known."""
    if op.name == "memref.alloc":
        alignment = op.attributes["alignment"].value if "alignment" in op.attributes else ALIGNMENT
        size = None if op.operands else static_bytes(op.result.type)
    elif marks.SHADOW_MEMORY.is_on(op) and llvm.callee_of(op) == "aligned_alloc":
        alignment, size = (int(constant_of(each) or 0) for each in op.operands)
    else:
        return None
    return size if size and size > 0 and 0 < alignment <= ALIGNMENT else None


def _free_beside(allocation: ir.Operation) -> ir.Operation | None:
    frees = [
        user
        for user in users_of(allocation.result)
        if user.name == "memref.dealloc" or (user.name == "llvm.call" and libc.freed_by(user) is not None)
    ]
    return frees[0] if len(frees) == 1 and frees[0].block == allocation.block else None


def _promote(allocation: ir.Operation, free: ir.Operation, size: int, function: ir.Operation) -> None:
    type_ = allocation.result.type
    with ir.InsertionPoint.at_block_begin(body_of(function)), allocation.location:
        if llvm.is_pointer(type_):
            place = llvm.alloca(ir.Type.parse(f"!llvm.array<{size} x i8>"))
        else:
            place = build.alloc(type_, on_stack=True)
    place.owner.attributes["alignment"] = ir.IntegerAttr.get(llvm.integer(), ALIGNMENT)
    free.erase()
    replace(allocation, [place])
