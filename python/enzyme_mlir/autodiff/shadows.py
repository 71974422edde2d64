"""Private shadows, for memory that receives active data although the user gave no shadow for it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from mlir import ir

from enzyme_mlir.analysis.graph import Effect
from enzyme_mlir.analysis.nodes import Node, with_pointees
from enzyme_mlir.autodiff import owned_blocks
from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.autodiff.task import Task
from enzyme_mlir.dialect import ops
from enzyme_mlir.interfaces.registry import model_of
from enzyme_mlir.interfaces.values import is_reference
from enzyme_mlir.ir import build, gpu, llvm, marks
from enzyme_mlir.ir.memrefs import is_contiguous, is_strided
from enzyme_mlir.ir.sizes import WORD, size_of
from enzyme_mlir.ir.symbols import argument_label, name_of
from enzyme_mlir.support.errors import DifferentiationError


def make_private_shadows(sweep: ForwardSweep) -> list[ir.Value]:
    """Give a zero shadow to each active global and `const` buffer. Returns what `free_private_shadows` takes.

    The memory behind a `const` pointer is its own shadow.
    """
    task = sweep.task
    for name, memory in task.graph.globals.items():
        if memory in task.active.nodes:
            symbol = task.symbols[name]
            builder = model_of(symbol).shadow
            hint = "pass the memory as an enzyme_dup argument"
            if builder is None:
                raise _no_shadow(task, memory, f"the global '{name}'", hint)
            if symbol.name == "memref.global" and memory.pointees and not _is_set_first(task, memory, symbol):
                raise _no_shadow(task, memory, f"the buffers that the global '{name}' holds on entry", hint)
            builder(symbol, task)
    allocations = task.private_shadows = owned_blocks.make_shadows(task)
    for number, argument in enumerate(task.body.arguments):
        if argument in task.mixed.doubtful and sweep.tangent(argument) is None:
            sweep.tangents[argument] = _as_own_shadow(sweep.primal(argument))
        elif is_reference(argument.type) and task.active.has(argument) and sweep.tangent(argument) is None:
            _check_shadowable(task, argument, number)
            allocation, sweep.tangents[argument] = zeros_with_layout_of(sweep.primal(argument))
            allocations.append(allocation)
    return allocations


def free_private_shadows(task: Task, private: Sequence[ir.Value]) -> None:
    blocks = [each for each in private if llvm.is_pointer(each.type)]
    if blocks:
        owned_blocks.free_shadows(task, blocks)
    for allocation in private[len(blocks) :]:
        build.dealloc(allocation)


def _as_own_shadow(pointer: ir.Value) -> ir.Value:
    """The same address. Nothing is ever written there, so an analysis of the derivative need not link the two."""
    return build.value("llvm.inttoptr", [build.value("llvm.ptrtoint", [pointer], llvm.integer())], pointer.type)


def clear_shadow_global(shadow: ir.Operation) -> ir.Value:
    """Build a fill with zeros, unless the global holds references. Returns its buffer."""
    buffer = build.get_global(name_of(shadow), shadow.attributes["type"].value)
    if gpu.is_workgroup(buffer.type):
        message = f"'{name_of(shadow).removesuffix('_shadow')}' needs a shadow, which all the threads of a block share"
        raise DifferentiationError(shadow.location, message, hint="pass the memory as an enzyme_dup argument")
    if not is_reference(buffer.type.element_type):
        ops.fill_zero(buffer)
    return buffer


def clear_adjoints_of_globals(task: Task, recall: Callable[[ir.Value], ir.Value]) -> None:
    """Between the two sweeps of one call, another call's reverse sweep may have used them."""
    for name in task.shadow_globals.values():
        if (shadow := task.symbols[name]).name == "memref.global":
            clear_shadow_global(shadow)
        elif marks.SCRATCH.is_on(shadow):
            clear_global(shadow)
    if blocks := [recall(each) for each in task.private_shadows if llvm.is_pointer(each.type)]:
        owned_blocks.restore_shadows(task, blocks)


def _check_shadowable(task: Task, argument: ir.Value, number: int) -> None:
    memory, *inner = with_pointees([task.graph.node(argument)])
    label = argument_label(task.graph.function, number)
    hint = f"pass argument {label} as enzyme_dup, with a shadow"
    if not isinstance(argument.type, ir.MemRefType) or any(node in task.active.nodes for node in inner):
        held = next((node for node in inner if node in task.active.nodes), memory)
        raise _no_shadow(task, held, f"the memory of constant argument {label}, whose size is unknown", hint)
    if not is_strided(argument.type):
        raise _no_shadow(task, memory, f"constant argument {label}, whose layout is not strided", hint)
    if any(a.effect is Effect.FREE and a.memory is memory for a in task.graph.seen_from_outside()):
        raise _no_shadow(task, memory, f"constant argument {label}, which the function may free", hint)
    if _outlives_call(task, memory):
        raise _no_shadow(task, memory, f"constant argument {label}, which the function hands to its caller", hint)


def _outlives_call(task: Task, memory: Node) -> bool:
    """Whether forward mode may return the shadow of this memory, or leave it in the shadow of an argument."""
    graph, request = task.graph, task.request
    results = [port for port, activity in zip(graph.results, request.results, strict=True) if activity.is_duplicated]
    holders = [
        graph.node(a) for a, kind in zip(task.body.arguments, request.arguments, strict=True) if kind.is_duplicated
    ]
    held = [inner for holder in holders for inner in holder.pointees.values()]
    return not request.reverse and memory in with_pointees([*results, *held])


def _is_set_first(task: Task, memory: Node, symbol: ir.Operation) -> bool:
    """Whether the function surely overwrites all of a global before it looks at it."""
    accesses = (access for access in task.graph.accesses_in(task.graph.function) if access.memory is memory)
    first = next(accesses, None)
    is_one_cell = all(extent == 1 for extent in symbol.attributes["type"].value.shape)
    return first is None or (
        is_one_cell and first.effect is Effect.WRITE and first.cell is not None and first.op.block == task.body
    )


def _no_shadow(task: Task, memory: Node, what: str, hint: str) -> DifferentiationError:
    graph = task.graph
    accesses = [access for access in graph.accesses_in(graph.function) if access.memory is memory]
    culprits = [access.op for access in accesses if access.effect is Effect.WRITE] + [access.op for access in accesses]
    op = culprits[0] if culprits else graph.function
    return DifferentiationError(op.location, f"'{op.name}' needs a shadow for {what}", hint=hint)


def zeros_with_layout_of(buffer: ir.Value) -> tuple[ir.Value, ir.Value]:
    """An allocation, and a view of it that has the type, sizes and strides of `buffer`."""
    type_ = buffer.type
    if is_contiguous(type_):
        allocation = build.alloc(type_, build.dynamic_sizes(buffer))
        ops.fill_zero(allocation)
        return allocation, allocation
    flat = ir.MemRefType.get([build.DYNAMIC], type_.element_type, None, type_.memory_space)
    offset, sizes, strides = build.layout_of(buffer)
    below = above = build.index(0)
    for size, stride in zip(sizes, strides, strict=True):
        reach = build.integer("muli", build.integer("maxsi", build.integer("subi", size, 1), 0), stride)
        below = build.integer("subi", below, build.integer("minsi", reach, 0))
        above = build.integer("addi", above, build.integer("maxsi", reach, 0))
    if type_.get_strides_and_offset()[1] == build.DYNAMIC:
        offset = build.integer("maxsi", offset, below)  # Negative strides reach backwards.
    allocation = build.alloc(flat, [build.integer("addi", build.integer("addi", offset, above), 1)])
    ops.fill_zero(allocation)
    return allocation, build.reinterpret(allocation, type_, offset, sizes, strides)


def clear_global(variable: ir.Operation) -> ir.Value:
    """Set an `llvm.mlir.global` to zero, and give its address."""
    start = llvm.address_of(name_of(variable))
    size = build.constant(llvm.integer(), size_of(variable.attributes["global_type"].value))
    (_clear_together if marks.ADDRESS_SPACE.is_on(variable) else llvm.clear)(start, size)
    return start


def _clear_together(start: ir.Value, size: ir.Value) -> None:
    """Each thread of a GPU's block clears its share of their memory."""
    thread, threads = (build.cast_index(each, size.type) for each in (gpu.number_in_block(), gpu.size_of_block()))
    share = build.integer("muli", build.integer("ceildivui", size, build.integer("muli", threads, WORD)), WORD)
    first = build.integer("minui", build.integer("muli", thread, share), size)
    gpu.barrier()
    llvm.clear(llvm.offset(start, first), build.integer("minui", share, build.integer("subi", size, first)))
    gpu.barrier()
