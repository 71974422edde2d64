"""Telling before a call that it would be stopped, so that it can take another way.

A pointer has no extent, so this sees only the usual case: that both names start at the same address.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from itertools import product

from mlir import ir

from enzyme_mlir.analysis.graph import Graph
from enzyme_mlir.analysis.nodes import Node, with_pointees
from enzyme_mlir.analysis.program import Program
from enzyme_mlir.dialect.requests import Request
from enzyme_mlir.guards import globals as named
from enzyme_mlir.guards.footprints import reads_before_writing
from enzyme_mlir.guards.hazards import Hazard, Kind, Names, loops_around
from enzyme_mlir.guards.members import lacks_shadow
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.ir.traversal import body_of, defining_op, find
from enzyme_mlir.raising.memory.spans import members_in


def names_meet(request: Request, operands: Sequence[ir.Value], program: Program, symbols: Symbols) -> ir.Value | None:
    """Build the test that an active pointer is memory that the function uses under a name with no shadow too.

    So is an array in an active struct, if it is its own shadow. None if neither could do harm.
    """
    given, graph = iter(operands), program.graph(request.function)
    structs: list[tuple[ir.Value, ir.Value, ir.Value]] = []
    active: list[tuple[Node, ir.Value]] = []
    constant: list[tuple[Node, ir.Value]] = []
    for parameter, activity in zip(body_of(graph.function).arguments, request.arguments, strict=True):
        primal, *shadows = (next(given) for _ in range(1 + activity.is_duplicated))
        if llvm.is_pointer(primal.type) and activity.is_duplicated:
            active.append((graph.node(parameter), primal))
            structs += [(parameter, primal, shadows[0])] if request.width == 1 else []
        elif llvm.is_pointer(primal.type):
            constant.append((graph.node(parameter), primal))
    if not active or any(marks.RUNTIME_ACTIVITY.is_on(op) for op in graph.ops if op.name in llvm.ACCESSES):
        return None
    names, tests = Names(graph, request), []
    for hazard in filter(_is_met_in_place, names.hazards()):
        touched = {access.memory for access in (*hazard.writes, *hazard.reads)}
        others = _leading_to(touched, constant)
        if not touched.isdisjoint(names.behind_globals):
            others += _pointers_in_globals(graph, symbols)
        pairs = product(_leading_to(touched, active), others)
        tests += [_are_one_array(*pair) for pair in pairs if not _are_known_apart(*pair, symbols)]
    ranges = named.ranges_of_globals(names, symbols)
    tests += [each.holds(pointer) for each, (_, pointer) in product(ranges, active)]
    tests += [test for each in structs if (test := lacks_shadow(*each, graph, program)) is not None]
    return functools.reduce(functools.partial(build.integer, "ori"), tests) if tests else None


def _leading_to(memory: set[Node], arguments: Sequence[tuple[Node, ir.Value]]) -> list[ir.Value]:
    return [pointer for node, pointer in arguments if not memory.isdisjoint(with_pointees([node]))]


def _are_one_array(one: ir.Value, other: ir.Value) -> ir.Value:
    exists = llvm.compare_pointers("ne", one, llvm.zero(one.type))
    return build.integer("andi", exists, llvm.compare_pointers("eq", one, other))


def _are_known_apart(one: ir.Value, other: ir.Value, symbols: Symbols) -> bool:
    """Whether every call site shows two objects. That saves building the other way, which takes time and room."""
    function = one.owner.owner.operation if defining_op(one) is None else None
    parameters = list(body_of(function).arguments) if function is not None and function.name == "func.func" else []
    if function is None or one not in parameters or other not in parameters:
        return False
    first, second = parameters.index(one), parameters.index(other)
    if marks.OBJECTS.is_on(function):
        objects = {marks.OBJECTS.of(function)[at] for at in (first, second)}
        return len(objects) == 2 and 0 not in objects
    # Sites with the same request share a function, which only their thunks call.
    calls = [op for op in find(symbols.module, "func.call") if llvm.callee_of(op) == name_of(function)]
    return bool(calls) and all(_are_known_apart(call.operands[first], call.operands[second], symbols) for call in calls)


def _is_met_in_place(hazard: Hazard) -> bool:
    """An elementwise loop works in place as it is."""
    pairs = product(hazard.reads, hazard.writes)
    return hazard.kind is Kind.GLOBAL_READ or not all(
        reads_before_writing(read.op, write.op, loops_around(read.op)) for read, write in pairs
    )


def _pointers_in_globals(graph: Graph, symbols: Symbols) -> Iterator[ir.Value]:
    for name, memory in graph.globals.items():
        if memory.pointees and symbols[name].name == "llvm.mlir.global":
            for offset, member in members_in(symbols[name].attributes["global_type"].value):
                if llvm.is_pointer(member):
                    yield llvm.load(llvm.offset(llvm.address_of(name), offset), member, **llvm.unaligned())
