"""What a replayed step does about a call of a function that we cannot see into.

A function that only looks at its arguments is called again. Any other is called once, in the first run. Its result is
kept, and so is the memory that it fills, if we know how much that is: from the table, from the arguments of `fread`, or
because it is a small local variable. So a replay prints nothing, reads the same input and draws the same random
numbers.

The journal does not see what else such a call writes. That does no harm if only the library uses that memory, as with a
stream or the name of a file. If the program's own code uses it, the loop cannot be checkpointed.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.analysis.graph import Effect, Graph
from enzyme_mlir.analysis.nodes import Node
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import constant_of, defining_op, has_uses
from enzyme_mlir.tape.journal import calls

_SMALL = 4096
"""The most bytes of a variable that are kept for each call that may write a part of it."""


def own_memory(graph: Graph, symbols: Symbols) -> set[Node]:
    """The memory that a function, or its caller, may read or write other than through the library. No constant is."""
    accesses = graph.accesses_in(graph.function)
    found = {access.memory for access in accesses if access.effect in (Effect.READ, Effect.WRITE)}
    for op in reversed(graph.ops):
        if op.name == "llvm.call" and libc.returns_its_stream(op) and graph.node(op.result) in found:
            found.add(graph.node(op.operands[0]))
    constants = [memory for name, memory in graph.globals.items() if "constant" in symbols[name].attributes]
    return found.union(graph.ports).difference(memory for memory in constants if len(memory.roots) == 1)


def objection_to(call: ir.Operation, graph: Graph, own: set[Node], *, is_in_step: bool) -> str | None:
    """Why the journal cannot follow this call of an inactive library function, if it cannot."""
    callee = libc.called_by(call)
    if _is_called_again(callee):
        return None
    unseen = set(_written_unseen(call, callee)).difference(_variables_filled(call, callee))
    if any(graph.node(call.operands[position]) in own for position in unseen):
        return "may write memory that the program uses, and there is no telling how much"
    if not is_in_step:
        return None
    if callee.catches_exceptions:
        return "catches exceptions, which a replay might not throw"
    for result in filter(has_uses, call.results):
        if not _kept_as(result.type):
            return "must be made only once, and its result cannot be kept"
        if llvm.is_pointer(result.type) and not libc.returns_its_stream(call) and graph.node(result) in own:
            return "must be made only once, and the memory that it returns may be gone by the time of a replay"
    return None


def _is_called_again(callee: libc.Callee) -> bool:
    return callee.only_reads or callee.is_repeatable or callee.stops_program


def _written_unseen(call: ir.Operation, callee: libc.Callee) -> list[int]:
    """The positions of the pointers through which the call may write any number of bytes."""
    text, known = callee.text, set[int | None]()
    if callee.spares_arguments or callee.only_prints or callee.is_string_member:
        return []
    if text is not None and text.direction is libc.Direction.OUT:
        known.update(position for position in range(len(call.operands)) if position != text.medium)
    if text is not None and (text.handle is not None or text.direction is libc.Direction.IN):
        known.add(text.medium)
    if libc.returns_its_stream(call):
        known.add(0)
    if callee.fills is not None:
        known.add(callee.fills.pointer)
    if text is not None and _reads_records(text):
        known.add(text.raw)
    return [at for at, each in enumerate(call.operands) if llvm.is_pointer(each.type) and at not in known]


def _variables_filled(call: ir.Operation, callee: libc.Callee) -> dict[int, int]:
    """The size of each small variable of numbers among those, by its position."""
    sizes = {}
    for position in () if callee.text is None or callee.text.raw is not None else _written_unseen(call, callee):
        maker = defining_op(call.operands[position])
        if maker is not None and maker.name == "llvm.alloca" and constant_of(maker.operands[0]) == 1:
            type_ = maker.attributes["elem_type"].value
            if size_of(type_) <= _SMALL and not any(map(llvm.is_pointer, llvm.scalar_kinds(type_))):
                sizes[position] = size_of(type_)
    return sizes


def _reads_records(text: libc.Text) -> bool:
    """As `fread` does. The size of a record and their number come just before the file."""
    return text.direction is libc.Direction.IN and text.raw is not None and text.handle is libc.Handle.FILE


def _kept_as(type_: ir.Type) -> tuple[str, ir.Type] | None:
    """The function that keeps a result of this type, and the type that it takes."""
    if llvm.is_pointer(type_):
        return "pointer", type_
    if isinstance(type_, ir.IntegerType) and type_.width <= 64:
        return "integer", llvm.integer()
    return ("double", ir.F64Type.get()) if isinstance(type_, ir.FloatType) and type_.width <= 64 else None


def follow(original: ir.Operation, call: ir.Operation, symbols: Symbols, *, is_in_step: bool) -> None:
    """Rewrite the copy of a call to which there is no objection."""
    callee, operands = libc.called_by(call), list(call.operands)
    filled = [(operands[at], build.index(size)) for at, size in _variables_filled(original, callee).items()]
    if callee.fills is not None:
        filled.append((operands[callee.fills.pointer], _size_filled(call, callee.fills)))
    for pointer, size in filled:
        with build.when(llvm.compare_pointers("ne", pointer, llvm.zero(pointer.type))):
            calls.emit(symbols, "note", pointer, size)
    records = None
    if (text := callee.text) is not None and _reads_records(text):
        records, record_size, count = operands[text.raw or 0], *operands[: text.medium][-2:]
        calls.emit(symbols, "note", records, build.integer("muli", record_size, count))
    if _is_called_again(callee) or not is_in_step:
        return
    is_replaying = calls.emit(symbols, "is_replaying", result=llvm.integer(1)).result
    results = _made_once(call, is_replaying, symbols, keeps_result=records is not None)
    if records is not None:
        filled.append((records, build.integer("muli", record_size, results[0])))
        with build.when(is_replaying):  # What has been read is a constant, as the derivative of this will say.
            llvm.clear(*filled[-1])
    for pointer, size in filled:
        calls.emit(symbols, "outcome", pointer, size)
    call.erase()


def _made_once(call: ir.Operation, is_replaying: ir.Value, symbols: Symbols, *, keeps_result: bool) -> list[ir.Value]:
    """Build what takes the place of the call. Returns its result, if that is used or asked for."""
    used = [result for result in call.results if keeps_result or has_uses(result)]
    results = build.branch(
        is_replaying,
        build.types_of(used),
        lambda: [llvm.zero(result.type) for result in used],
        lambda: list(call.clone().results)[: len(used)],
    )
    results = [call.operands[0] if libc.returns_its_stream(call) else _kept(result, symbols) for result in results]
    for old, new in zip(used, results, strict=True):
        old.replace_all_uses_with(new)
    return results


def _size_filled(call: ir.Operation, fills: libc.Filled) -> ir.Value:
    return build.index(fills.size) if fills.size_argument is None else call.operands[fills.size_argument]


def _kept(result: ir.Value, symbols: Symbols) -> ir.Value:
    name, wide = _kept_as(result.type) or ("", result.type)
    if wide == result.type:
        return calls.emit(symbols, name, result, result=wide).result
    widen, narrow = ("arith.extui", "arith.trunci") if name == "integer" else ("arith.extf", "arith.truncf")
    kept = calls.emit(symbols, name, build.value(widen, [result], wide), result=wide).result
    return build.value(narrow, [kept], result.type)
