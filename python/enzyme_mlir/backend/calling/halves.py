"""Cutting a derivative in two where it waits for its adjoints, so that each half is an entry of its own.

    entry(arguments):                       entry(arguments):
        first sweep                             first sweep
        adjoints = suspend(outputs)             return outputs, tape      the values that cross the cut
        reverse sweep                       second(adjoints, tape):
        return gradients                        reverse sweep
                                                return gradients

1. Move stack allocations to the heap, and the ops after `suspend` to a function of their own.
2. Make fewer values cross the cut: compute cheap ones again, and clear shadows in the second half.
3. Write the values that still cross to the tape, and add an entry that reads them back.

Up to here the derivative was one function, so the planner and bufferization have treated it like any other gradient.
Buffers cross by reference, and `runtime/tapes.c` keeps them alive. It must back up each buffer that the second half
may write, so we seal those that it only reads.
"""

from __future__ import annotations

import functools

from mlir import ir

from enzyme_mlir.analysis.aliases import escapes, is_exclusive, may_alias
from enzyme_mlir.backend.abi import ENTRY, SECOND_ENTRY
from enzyme_mlir.backend.calling.mallocs import allocate_like
from enzyme_mlir.backend.failures import require
from enzyme_mlir.backend.lowering import memory
from enzyme_mlir.ir import build, marks, queries
from enzyme_mlir.ir.cloning import attributes_of, clone_with, replace
from enzyme_mlir.ir.memrefs import is_buffer, is_view
from enzyme_mlir.ir.symbols import Symbols, retype
from enzyme_mlir.ir.traversal import (
    ancestors,
    body_of,
    captured_by,
    defining_op,
    find,
    has_uses,
    ops_in,
    terminator_of,
    users_of,
    walk,
)
from enzyme_mlir.ir.views import root_of
from enzyme_mlir.rules.instrumentation.pause import SUSPEND
from enzyme_mlir.tape import encoding

_READERS = ("memref.load", "memref.dim", "memref.dealloc", "affine.load", "vector.load", "vector.transfer_read")
_ARITHMETIC = ("arith.addi", "arith.subi", "arith.muli", "arith.index_cast", "arith.maxsi", "affine.apply")
_DEEPEST = 6
"""Of the integer arithmetic that is done again, so that the optimiser still knows how bounds and sizes are related."""


def cut(module: ir.Operation) -> None:
    """Cut the module's entry at its one call of `SUSPEND`, and add `SECOND_ENTRY`."""
    symbols = Symbols(module)
    first = symbols[ENTRY]
    (suspend,) = (op for op in find(first, "func.call") if op.attributes["callee"].value == SUSPEND)
    with suspend.location:
        _leave_the_stack(suspend)
        sweep = _move_sweep(symbols, suspend)
        with ir.InsertionPoint(suspend):
            outputs = [*map(_copy, suspend.operands)]
            _require_shapes(sweep, [each for each in outputs if _is_float(each.type)])
            end = build.op("func.return", outputs)
        suspend.erase()
        _repeat_in(sweep)
        _sink_fills(sweep)
        _repeat_in(sweep)
        crossing = captured_by(sweep)
        sealed = [value for value in crossing if _is_only_read(value, sweep)]
        _take_as_arguments(sweep, crossing)
        with ir.InsertionPoint(end):
            for buffer in sealed:
                symbols.call("enzyme.seal", [_address(buffer)])
            queries.set_operands(end, [*outputs, _write_tape(crossing)])
        retype(first, build.types_of(end.operands))
        _add_second_entry(symbols, sweep, build.types_of(crossing))
    for symbol in ops_in(body_of(module)):
        if marks.SCRATCH.is_on(symbol) and "thread_local_" in symbol.attributes:
            del symbol.attributes["thread_local_"]  # The halves may run on different threads.


def _is_float(type_: ir.Type) -> bool:
    return isinstance(type_.element_type if isinstance(type_, ir.MemRefType) else type_, ir.FloatType | ir.ComplexType)


def _address(buffer: ir.Value) -> ir.Value:
    return build.value("memref.extract_aligned_pointer_as_index", [buffer], ir.IndexType.get())


def _copy(output: ir.Value) -> ir.Value:
    """Hand out a copy of a buffer, since the caller may change it and the reverse sweep may still need it."""
    if not is_buffer(output):
        return output
    copy = build.alloc(ir.MemRefType.get(output.type.shape, output.type.element_type), build.dynamic_sizes(output))
    build.copy_cells(output, copy)
    return copy


def _leave_the_stack(suspend: ir.Operation) -> None:
    """Move the first half's stack allocations to the heap, since its frame will be gone when the second runs."""
    function = suspend.parent
    for op in find(function, "memref.alloca", "llvm.alloca"):
        if op.parent != function or (op.block == suspend.block and suspend.is_before_in_block(op)):
            continue
        for marker in [user for user in users_of(op.result) if user.name.startswith("llvm.intr.lifetime.")]:
            marker.erase()
        with ir.InsertionPoint(op):
            if op.name == "llvm.alloca":
                replace(op, [allocate_like(op, Symbols(function.parent))])
            else:
                replace(op, [build.value("memref.alloc", list(op.operands), op.result.type, **attributes_of(op))])


def _move_sweep(symbols: Symbols, suspend: ir.Operation) -> ir.Operation:
    """Move all that follows `suspend` to a new function of its results. That still uses values of the entry."""
    results = suspend.parent.attributes["function_type"].value.results
    sweep = symbols.add_function("reverse_sweep", build.types_of(suspend.results), results)
    ops, blocks = ops_in(suspend.block), list(terminator_of(suspend.block).successors)
    for op in ops[ops.index(suspend) + 1 :]:
        body_of(sweep).append(op)
    for block in blocks:
        blocks += [each for each in dict.fromkeys(terminator_of(block).successors) if each not in blocks]
    for block in dict.fromkeys(blocks):
        block.append_to(sweep.regions[0])
    for result, argument in zip(suspend.results, body_of(sweep).arguments, strict=True):
        result.replace_all_uses_with(argument)
    return sweep


def _require_shapes(sweep: ir.Operation, outputs: list[ir.Value]) -> None:
    for number, (output, adjoint) in enumerate(zip(outputs, body_of(sweep).arguments, strict=False)):
        sizes = list(output.owner.operands) if is_buffer(output) else []
        with ir.InsertionPoint.at_block_begin(body_of(sweep)):
            for size, given in zip(sizes, build.dynamic_sizes(adjoint) if sizes else [], strict=True):
                require(build.compare("eq", size, given), "argument", f"adjoint {number} must have its output's shape")


def _is_in(op: ir.Operation, function: ir.Operation) -> bool:
    return any(outer == function for outer in ancestors(op))


def _substitute(function: ir.Operation, value: ir.Value, replacement: ir.Value) -> None:
    for user, position in [(use.owner.operation, use.operand_number) for use in value.uses]:
        if _is_in(user, function):
            user.operands[position] = replacement


def _repeat_in(sweep: ir.Operation) -> None:
    """Compute constants, views and sizes again in the sweep.

    The optimiser can see through those, but not through a tape.
    """
    start, repeated = ops_in(body_of(sweep))[0], dict[ir.Operation, ir.Operation]()

    def again(value: ir.Value, depth: int = 0) -> ir.Value:
        op = defining_op(value)
        if op is None or len(op.regions) or not queries.is_pure(op):
            return value
        is_free = not len(op.operands) or op.name.startswith("memref.") or is_view(op)
        if op not in repeated and (is_free or (op.name in _ARITHMETIC and depth < _DEEPEST)):
            operands = {operand: again(operand, depth + (not is_free)) for operand in op.operands}
            with ir.InsertionPoint(start):
                repeated[op] = clone_with(op, operands.get)
        return repeated[op].results[list(op.results).index(value)] if op in repeated else value

    for value in captured_by(sweep):
        _substitute(sweep, value, again(value))
    for op in reversed(repeated):
        if not any(map(has_uses, op.results)):
            op.erase()


def _sink_fills(sweep: ir.Operation) -> None:
    """Move to the second half each shadow that the first half only allocates and clears."""
    for buffer in captured_by(sweep):
        allocation = defining_op(buffer)
        if allocation is None or allocation.name != "memref.alloc":
            continue
        users = [user for user in users_of(buffer) if not _is_in(user, sweep)]
        fills = {next(op for op in (user, *ancestors(user)) if op.parent == allocation.parent) for user in users}
        if len(fills) <= 1 and all(fill.block == allocation.block and _only_fills(fill, buffer) for fill in fills):
            for op in (*fills, allocation):
                op.move_before(ops_in(body_of(sweep))[0])


def _only_fills(nest: ir.Operation, buffer: ir.Value) -> bool:
    return not len(nest.results) and all(
        op.operands[1] == buffer if op.name == "memref.store" else op.name == "scf.for" or queries.has_no_effects(op)
        for op in walk(nest)
    )


def _is_only_read(value: ir.Value, sweep: ir.Operation) -> bool:
    """Whether this is a block of the heap that the sweep cannot change."""
    allocation = defining_op(value)
    if allocation is None or allocation.name != "memref.alloc" or escapes(value):
        return False
    if "alignment" in allocation.attributes and allocation.attributes["alignment"].value > memory.ALIGNMENT:
        return False  # Its data does not start where its block does.
    views = [value]
    for view in views:
        for user in (user for user in users_of(view) if _is_in(user, sweep)):
            if len(user.results) == 1 and is_buffer(user.result) and root_of(user.result) == value:
                views.append(user.result)
            elif user.name not in _READERS:
                return False
    return True


def _take_as_arguments(sweep: ir.Operation, crossing: list[ir.Value]) -> None:
    """Make the values that cross the cut parameters of the sweep, marked `noalias` where that is known."""

    def attributes_for(value: ir.Value) -> ir.Attribute:
        is_distinct = is_buffer(value) and is_exclusive(value) and not escapes(root_of(value))
        is_distinct = is_distinct and not any(other != value and may_alias(value, other) for other in buffers)
        return ir.DictAttr.get({"llvm.noalias": ir.UnitAttr.get()} if is_distinct else {})

    body, buffers = body_of(sweep), [*filter(is_buffer, crossing)]
    # Nothing writes the adjoints.
    given = [ir.DictAttr.get({"llvm.noalias": ir.UnitAttr.get()} if is_buffer(it) else {}) for it in body.arguments]
    sweep.attributes["arg_attrs"] = ir.ArrayAttr.get([*given, *map(attributes_for, crossing)])
    for value in crossing:
        _substitute(sweep, value, body.add_argument(value.type, sweep.location))
    retype(sweep)
    memory.own_results(sweep)


def _tape_type() -> ir.Type:
    return ir.MemRefType.get([build.DYNAMIC], ir.IntegerType.get_signless(8))


def _write_tape(values: list[ir.Value]) -> ir.Value:
    end = build.index(0)
    size = functools.reduce(functools.partial(build.integer, "addi"), map(encoding.record_size, values), end)
    # Never empty: a call may copy an empty array, and the run-time system finds the tape's block by its address.
    tape = build.alloc(_tape_type(), [size if values else build.index(1)])
    for value in values:
        end = encoding.write(value, tape, end)
    return tape


def _add_second_entry(symbols: Symbols, sweep: ir.Operation, crossing: list[ir.Type]) -> None:
    """It takes the adjoints, the tape, and whether this is the tape's last run."""
    type_ = sweep.attributes["function_type"].value
    inputs = [*type_.inputs[: -1 - len(crossing)], _tape_type(), ir.IntegerType.get_signless(1)]
    entry = symbols.add_function(SECOND_ENTRY, inputs, type_.results)
    del entry.attributes["sym_visibility"]
    *adjoints, tape, is_last = body_of(entry).arguments
    with ir.InsertionPoint(body_of(entry)):
        end, values = build.size(tape, 0), list[ir.Value]()
        for each in reversed(crossing):
            value, end = encoding.read_back(each, tape, end)
            values.insert(0, value)
        held = symbols.call("enzyme.resume", [_address(tape), is_last], [ir.IndexType.get()])
        build.op("func.return", build.call(sweep, [*adjoints, *held, *values]))
