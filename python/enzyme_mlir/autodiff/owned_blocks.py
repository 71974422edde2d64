"""Shadows for the heap blocks that a global owns, as a module of Fortran owns its allocatable arrays.

The front end marks the pointers that are either null or the only way to a block. The allocator knows that block's size:

    on entry     shadow.base = global.base ? calloc(malloc_usable_size(global.base)) : null
    on return    free that block; in forward mode, whichever block the shadow holds by then
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mlir import ir

from enzyme_mlir.analysis.nodes import Node, with_pointees
from enzyme_mlir.autodiff.task import Task
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.symbols import name_of


def _active_blocks(variable: ir.Operation, task: Task) -> dict[int, list[Node]]:
    """The active memory that each marked pointer may lead to, if any, by the pointer's offset."""
    memory, found = task.graph.globals[name_of(variable)], {}
    for offset in marks.OWNS.of(variable) if marks.OWNS.is_on(variable) else ():
        # In a class with other memory, the global's own offsets are no longer known.
        blocks = [memory.known_pointee(offset)] if len(memory.roots) == 1 else map(Node.find, memory.pointees.values())
        if active := [block for block in blocks if block and block in task.active.nodes]:
            found[offset] = active
    return found


def can_shadow_blocks(variable: ir.Operation, task: Task) -> bool:
    """Whether all active memory that a global leads to on entry is blocks of numbers, which never go to the caller."""
    if not marks.OWNS.is_on(variable):
        return False
    graph, blocks = task.graph, [block for each in _active_blocks(variable, task).values() for block in each]
    held = (inner for each in task.body.arguments for inner in graph.node(each).pointees.values())
    deeper = with_pointees(inner for block in blocks for inner in block.pointees.values())
    return task.active.nodes.isdisjoint(deeper) and set(blocks).isdisjoint(with_pointees([*held, *graph.results]))


def _cells(task: Task) -> Iterator[tuple[ir.Value, ir.Value]]:
    """Build the address of each such pointer, and of its shadow."""
    for name, shadow in task.shadow_globals.items():
        for offset in _active_blocks(task.symbols[name], task) if shadow != name else ():
            yield llvm.offset(llvm.address_of(name), offset), llvm.offset(llvm.address_of(shadow), offset)


def make_shadows(task: Task) -> list[ir.Value]:
    """Build the shadows of the blocks, after those of the globals. Returns them."""
    pointer, shadows = llvm.pointer(), []
    for cell, shadow_cell in _cells(task):
        block = llvm.load(cell, pointer)

        def allocate(block: ir.Value = block) -> list[ir.Value]:
            size = llvm.call_library(task.symbols, "malloc_usable_size", [block], [llvm.integer()]).result
            shadow = llvm.call_library(task.symbols, "calloc", [size, build.constant(size.type, 1)], [pointer]).result
            message = "cannot allocate the memory for the derivative of an allocatable global"
            build.require(_exists(shadow), message, failure=ir.StringAttr.get("memory"))
            return [shadow]

        shadows += build.branch(_exists(block), [pointer], allocate, lambda: [llvm.zero(pointer)])
        llvm.store(shadows[-1], shadow_cell)
    return shadows


def restore_shadows(task: Task, shadows: Sequence[ir.Value]) -> None:
    """Put them back in the shadows of the globals, which have been cleared."""
    for (_, shadow_cell), shadow in zip(_cells(task), shadows, strict=True):
        llvm.store(shadow, shadow_cell)


def free_shadows(task: Task, shadows: Sequence[ir.Value]) -> None:
    """Forward mode has freed and allocated shadows along with their blocks. Reverse mode has undone that."""
    for (cell, shadow_cell), first in zip(_cells(task), shadows, strict=True):
        shadow = first if task.request.reverse else llvm.load(shadow_cell, first.type)
        with build.when(llvm.compare_pointers("ne", shadow, llvm.load(cell, first.type))):
            llvm.call_library(task.symbols, "free", [shadow])
        llvm.store(llvm.zero(first.type), shadow_cell)


def _exists(pointer: ir.Value) -> ir.Value:
    return llvm.compare_pointers("ne", pointer, llvm.zero(pointer.type))
