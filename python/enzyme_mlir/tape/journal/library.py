"""What a replayed step does about a call of a function that we cannot see into.

A function that only looks at its arguments is called again. Any other is called once, in the first run. Its result is
kept, and so is the memory that it fills, if the table knows how much that is. So a replay prints nothing, and draws the
same random numbers.

The journal does not see what else such a call writes. That does no harm if only the library uses that memory, as with a
stream or the name of a file. If the program's own code uses it, the loop cannot be checkpointed.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.analysis.graph import Effect, Graph
from enzyme_mlir.analysis.nodes import Node
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import has_uses
from enzyme_mlir.tape.journal import calls


def own_memory(graph: Graph) -> set[Node]:
    """The memory that a function, or its caller, may read or write other than through the library."""
    accesses = graph.accesses_in(graph.function)
    found = {access.memory for access in accesses if access.effect in (Effect.READ, Effect.WRITE)}
    for op in reversed(graph.ops):
        if op.name == "llvm.call" and libc.returns_its_stream(op) and graph.node(op.result) in found:
            found.add(graph.node(op.operands[0]))
    return found.union(graph.ports)


def objection_to(call: ir.Operation, graph: Graph, own: set[Node], *, is_in_step: bool) -> str | None:
    """Why the journal cannot follow this call of an inactive library function, if it cannot."""
    callee = libc.called_by(call)
    if _is_called_again(callee):
        return None
    if any(graph.node(pointer) in own for pointer in _written_unseen(call, callee)):
        return "may write memory that the program uses, and there is no telling how much"
    if not is_in_step:
        return None
    if callee.catches_exceptions:
        return "catches exceptions, which a replay might not throw"
    if marks.ON_TEXT_PATH.is_on(call):
        return "moves numbers as text that the function may read back"
    for result in filter(has_uses, call.results):
        if not _kept_as(result.type):
            return "must be made only once, and its result cannot be kept"
        if llvm.is_pointer(result.type) and not libc.returns_its_stream(call) and graph.node(result) in own:
            return "must be made only once, and the memory that it returns may be gone by the time of a replay"
    return None


def _is_called_again(callee: libc.Callee) -> bool:
    return callee.only_reads or callee.is_repeatable or callee.stops_program


def _written_unseen(call: ir.Operation, callee: libc.Callee) -> list[ir.Value]:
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
    return [each for position, each in enumerate(call.operands) if llvm.is_pointer(each.type) and position not in known]


def _kept_as(type_: ir.Type) -> tuple[str, ir.Type] | None:
    """The function that keeps a result of this type, and the type that it takes."""
    if llvm.is_pointer(type_):
        return "pointer", type_
    if isinstance(type_, ir.IntegerType) and type_.width <= 64:
        return "integer", llvm.integer()
    return ("double", ir.F64Type.get()) if isinstance(type_, ir.FloatType) and type_.width <= 64 else None


def follow(call: ir.Operation, symbols: Symbols, *, is_in_step: bool) -> None:
    """Rewrite a call to which there is no objection."""
    callee = libc.called_by(call)
    filled = [] if callee.fills is None else [call.operands[callee.fills.pointer], _size_filled(call, callee.fills)]
    if filled:
        with build.when(llvm.compare_pointers("ne", filled[0], llvm.zero(filled[0].type))):
            calls.emit(symbols, "note", *filled)
    if _is_called_again(callee) or not is_in_step:
        return
    used = [result for result in call.results if has_uses(result)]
    is_chained = libc.returns_its_stream(call)
    results = build.branch(
        calls.emit(symbols, "is_replaying", result=llvm.integer(1)).result,
        build.types_of(used),
        lambda: [call.operands[0] if is_chained else llvm.zero(result.type) for result in used],
        lambda: list(call.clone().results)[: len(used)],
    )
    if filled:
        calls.emit(symbols, "outcome", *filled)
    for old, new in zip(used, results, strict=True):
        old.replace_all_uses_with(call.operands[0] if is_chained else _kept(new, symbols))
    call.erase()


def _size_filled(call: ir.Operation, fills: libc.Filled) -> ir.Value:
    return build.index(fills.size) if fills.size_argument is None else call.operands[fills.size_argument]


def _kept(result: ir.Value, symbols: Symbols) -> ir.Value:
    name, wide = _kept_as(result.type) or ("", result.type)
    if wide == result.type:
        return calls.emit(symbols, name, result, result=wide).result
    widen, narrow = ("arith.extui", "arith.trunci") if name == "integer" else ("arith.extf", "arith.truncf")
    kept = calls.emit(symbols, name, build.value(widen, [result], wide), result=wide).result
    return build.value(narrow, [kept], result.type)
