"""Telling before a call that an array which the function writes has no shadow in an active struct.

    struct context { double *parameters, *scratch; } context = {x, work}, shadow = {dx, work};

A compiled derivative would stop at its first store to `work` (`autodiff/constant_members.py`), so the call takes
another way. So it does if a constant member is an array that is written through another member. Only the struct that an
argument points to is looked at.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.analysis.graph import Effect, Graph
from enzyme_mlir.analysis.nodes import Node
from enzyme_mlir.analysis.program import Program
from enzyme_mlir.interfaces.values import scalar_of
from enzyme_mlir.ir import build, llvm

_OWNERS = ("_ZTSNSt12_Vector_base", "_ZTSN5Eigen12DenseStorage")
"""The TBAA names of containers whose copies never share their cells."""


def lacks_shadow(
    parameter: ir.Value, primal: ir.Value, shadow: ir.Value, graph: Graph, program: Program
) -> ir.Value | None:
    """Build the test for one `enzyme_dup` pointer. None unless it leads to several arrays, and writes a plain one."""
    members = graph.members_behind(parameter)
    uses = {offset: _uses_of(memory, graph, program) for offset, memory in members.items()}
    arrays = {offset: ops for offset, ops in uses.items() if any(map(_moves_float, ops))}
    written = {access.memory for access in graph.accesses_in(graph.function) if access.effect is Effect.WRITE}
    offsets = [at for at, ops in arrays.items() if members[at] in written and not any(map(_loads_from_owner, ops))]
    if not offsets or len(arrays) < 2:
        return None
    null, no = llvm.zero(primal.type), build.constant(llvm.integer(1), 0)

    def member_at(struct: ir.Value, offset: int) -> ir.Value:
        return llvm.load(llvm.offset(struct, offset), null.type, **llvm.unaligned())

    def test(offset: int) -> ir.Value:
        member, twin = member_at(primal, offset), member_at(shadow, offset)
        is_missing = _any([llvm.compare_pointers("eq", twin, other) for other in (member, null)])
        is_written = _any([llvm.compare_pointers("eq", member, member_at(primal, each)) for each in offsets])
        is_there = llvm.compare_pointers("ne", member, null)
        return build.integer("andi", is_there, build.integer("andi", is_missing, is_written))

    is_absent = _any([llvm.compare_pointers("eq", each, null) for each in (primal, shadow)])
    return build.branch(is_absent, [no.type], lambda: [no], lambda: [_any([*map(test, arrays)])])[0]


def _any(tests: Sequence[ir.Value]) -> ir.Value:
    return functools.reduce(functools.partial(build.integer, "ori"), tests)


def _moves_float(op: ir.Operation) -> bool:
    """Integers need no shadow, so an array of indices may well be in both structs."""
    return any(isinstance(scalar_of(value.type), ir.FloatType) for value in (*op.operands, *op.results))


def _loads_from_owner(op: ir.Operation) -> bool:
    return "tbaa" in op.attributes and any(
        f'base_type = <id = "{each}' in str(op.attributes["tbaa"]) for each in _OWNERS
    )


def _uses_of(memory: Node, graph: Graph, program: Program) -> list[ir.Operation]:
    """The ops that touch this memory or load a pointer to it, in the function and in its callees."""
    pending, uses = [(graph, memory)], []
    for inner, node in pending:
        for op, accesses in inner.accesses.items():
            is_touched = any(each.memory is node and each.reference is not None for each in accesses)
            uses += [op] if is_touched or (op.name == "llvm.load" and inner.node(op.result) is node) else []
        for call, ports in inner.bindings.items():
            if node in ports:
                callee = program.graph(call.attributes["callee"].value)
                pending += {(callee, callee.ports[ports.index(node)])} - {*pending}
    return uses
