"""Where each virtual function lies in the tables of its classes. A virtual call can only go to those at its position.

    @_ZTV5Plate = { [offset, type_info, ~Plate, ~Plate, area] }          `area` is at position 2

Without this, every destructor could be every other method that takes no arguments, and each would seem recursive.
"""

from __future__ import annotations

from collections import defaultdict

from mlir import ir

from enzyme_mlir.ir import marks
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Module, llvm

_TABLES, _TYPE_INFO = ("_ZTV", "_ZTC"), "_ZTI"


def virtual_positions(module: Module) -> dict[str, set[int]]:
    """By the name of the function. It is empty if a table has no `type_info`, from which the positions count."""
    positions = defaultdict(set)
    for group in module.variables():
        if not llvm_ir.name_of(group).startswith(_TABLES) or llvm.IsDeclaration(group):
            continue
        for table in llvm_ir.operands_of(llvm.GetInitializer(group)):
            names = [*map(llvm_ir.name_of, llvm_ir.operands_of(table))]
            start = next((at + 1 for at, name in enumerate(names) if name.startswith(_TYPE_INFO)), None)
            if start is None:
                return {}
            for position, name in enumerate(names[start:]):
                positions[name].add(position)
    return positions


def mark_positions(imported: Symbols, positions: dict[str, set[int]]) -> None:
    """Put the mark `VIRTUAL` on those of the functions that were imported."""
    for name, own in positions.items():
        if name and (function := imported.find(name)) is not None:
            marks.VIRTUAL.put(function, ir.DenseI64ArrayAttr.get(sorted(own)))
