"""Keeping the shadows of the blocks that reverse mode leaves behind an active argument, as when a vector grows.

A shadow is normally freed when its allocation is reversed. But the caller's shadow points to such a one, and will free
it in its turn. Analysis tells which allocations may last, and a table in `runtime/lasting.c` tells which did:

    first sweep      p = malloc(n); dp = malloc(n); note(p, dp)              forget(q); free(q)
    reverse sweep    if (!take(p, dp)) free(dp)

We mark those allocations and add the calls of `forget`. The rule for an allocation makes the other two calls.
"""

from __future__ import annotations

from collections.abc import Iterator

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.analysis.nodes import with_pointees
from enzyme_mlir.analysis.program import Program
from enzyme_mlir.dialect.requests import Request
from enzyme_mlir.ir import llvm, marks
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import body_of, find

FORGET = "enzyme.lasting_forget"
_FIRST_SWEEPS = ("enzyme.autodiff", "enzyme.autodiff_split_mode.primal")


def keep_lasting_shadows(symbols: Symbols) -> None:
    """Do this to the raised functions, before their requests are lowered."""
    program = Program.of(symbols)
    for request in dict.fromkeys(map(Request.of, find(symbols.module, *_FIRST_SWEEPS))):
        if not program.definition(request.function) or not any(each.is_duplicated for each in request.arguments):
            continue
        calls = [call for name in program.callees_first(request.function) for call in find(symbols[name], "llvm.call")]
        lasting = [*_lasting_allocations(request, program)] if any(map(libc.allocator_of, calls)) else []
        for allocation in lasting:
            marks.MAY_LAST.put(allocation)
    if any(map(marks.MAY_LAST.is_on, calls := find(symbols.module, "llvm.call"))):
        llvm.declare_library(symbols, FORGET, [llvm.pointer()])
        for call in calls:
            if (block := libc.freed_by(call)) is not None:
                with ir.InsertionPoint(call), call.location:
                    llvm.call_library(symbols, FORGET, [block])


def _lasting_allocations(request: Request, program: Program) -> Iterator[ir.Operation]:
    """Those that may be stored behind an active argument, in the function and in its callees."""
    outermost = program.graph(request.function)
    pairs = zip(body_of(outermost.function).arguments, request.arguments, strict=True)
    given = [outermost.node(argument) for argument, activity in pairs if activity.is_duplicated]
    pending = [(outermost, frozenset(with_pointees(inner for each in given for inner in each.pointees.values())))]
    for graph, lasting in pending:
        calls = (op for op in graph.ops if op.name == "llvm.call")
        yield from (call for call in calls if libc.allocator_of(call) and graph.node(call.result) in lasting)
        for call, bound in graph.bindings.items():
            callee = program.graph(call.attributes["callee"].value)
            if ports := [port for port, node in zip(callee.ports, bound, strict=False) if node in lasting]:
                pending += {(callee, frozenset(with_pointees(ports)))} - {*pending}
