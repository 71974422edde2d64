"""Address spaces are hidden while derivatives are taken, so that no rule need know of them.

Every pointer becomes a generic one. A global keeps the number of its space in a mark, which its shadow inherits.
"""

from __future__ import annotations

import math

from mlir import ir

from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.gpu import SHARED_SPACE
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.ir.traversal import blocks_in, body_of, find, walk


def hide_spaces(module: ir.Operation) -> None:
    """For a module of the `llvm` dialect."""
    for variable in find(module, "llvm.mlir.global"):
        if (space := variable.attributes["addr_space"]).value:
            marks.ADDRESS_SPACE.put(variable, space)
            variable.attributes["addr_space"] = ir.IntegerAttr.get(space.type, 0)
    for op in walk(module):
        for value in (*op.results, *(argument for block in blocks_in(op) for argument in block.arguments)):
            if llvm.is_pointer(value.type):
                value.set_type(llvm.pointer())
    for cast in find(module, "llvm.addrspacecast"):
        replace(cast, list(cast.operands))


def restore_spaces(module: ir.Operation) -> None:
    """The inverse, once the module is back in that dialect."""
    spaces = {}
    for variable in filter(marks.ADDRESS_SPACE.is_on, find(module, "llvm.mlir.global")):
        variable.attributes["addr_space"] = spaces[name_of(variable)] = marks.ADDRESS_SPACE.of(variable)
        marks.ADDRESS_SPACE.remove(variable)
        if marks.SCRATCH.is_on(variable):  # Shared memory is one block's already, and can have no initial value.
            del variable.attributes["thread_local_"]
            blank = find(variable, "llvm.mlir.zero")[0]
            with ir.InsertionPoint.at_block_begin(body_of(variable)), variable.location:
                replace(blank, [build.value("llvm.mlir.undef", [], blank.result.type)])
    for op in find(module, "llvm.mlir.addressof"):
        if (space := spaces.get(op.attributes["global_name"].value)) is not None:
            with ir.InsertionPoint.after(op), op.location:
                op.result.set_type(ir.Type.parse(f"!llvm.ptr<{space.value}>"))
                generic = build.op("llvm.addrspacecast", [op.result], [llvm.pointer()])
            op.result.replace_all_uses_except(generic.result, generic)


def add_shared_global(type_: ir.MemRefType, symbols: Symbols) -> str:
    """A new `__shared__` array for a buffer of this type, with its space hidden. Returns its name."""
    array = ir.Type.parse(f"!llvm.array<{math.prod(type_.shape)} x {type_.element_type}>")
    with ir.InsertionPoint(body_of(symbols.module)):
        linkage = ir.Attribute.parse("#llvm.linkage<internal>")
        variable = build.op("llvm.mlir.global", [], [], 1, global_type=ir.TypeAttr.get(array), linkage=linkage)
    marks.ADDRESS_SPACE.put(variable, ir.IntegerAttr.get(llvm.integer(32), SHARED_SPACE))
    return name_of(symbols.add(variable, "tile_shadow"))
