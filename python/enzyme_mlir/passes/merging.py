"""`--enzyme-diff-batch`: requests that differ only in their seeds become one with a width, and share one primal.

    a = fwddiff @f(x, u)      becomes      lanes = fwddiff @f(x, concat(u, v)) with width 2
    b = fwddiff @f(x, v)                   a, b = lanes[0], lanes[1]

Requests of one block are grouped in order, for as long as there is a place where one request can stand for the group.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace as changed

from mlir import ir

from enzyme_mlir.analysis.graph import Graph
from enzyme_mlir.autodiff.derivatives import Derivatives
from enzyme_mlir.autodiff.options import Options
from enzyme_mlir.batching.batcher import Batcher, boundary_of
from enzyme_mlir.batching.boundary import Boundary
from enzyme_mlir.dialect import ops
from enzyme_mlir.dialect.requests import REQUESTS, Request, derivative_type
from enzyme_mlir.dialect.signatures import function_type
from enzyme_mlir.interfaces.values import is_reference
from enzyme_mlir.ir import build, llvm, queries
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import ancestors, blocks_in, body_of, defining_op, ops_in, users_of, walk


def merge_requests(module: ir.Operation) -> None:
    """Merge the requests of this module, and of the modules in it."""
    holders = ops_in(body_of(module))
    batcher = Batcher(Derivatives(Symbols(module), Options()))
    try:
        for holder in holders:
            if holder.name == "builtin.module":
                merge_requests(holder)
                continue
            for block in [block for op in walk(holder) for block in blocks_in(op)]:
                _merge_in(block, batcher)
    finally:
        batcher.prepared.discard()


def _merge_in(block: ir.Block, batcher: Batcher) -> None:
    alike: dict[tuple[Request, Boundary, tuple[ir.Value, ...]], list[ir.Operation]] = defaultdict(list)
    for op in ops_in(block):
        if op.name in REQUESTS and (boundary := _boundary_if_mergeable(op, batcher)) is not None:
            primals = tuple(value for n, value in enumerate(op.operands) if n not in boundary.arguments)
            alike[Request.of(op), boundary, primals].append(op)
    for (request, boundary, _), candidates in list(alike.items()):
        graph = batcher.graph_of(batcher.symbols[request.function])
        is_reader = graph is None or reads_memory(graph)
        for group, place in groups_of(candidates, is_reader, len(candidates)):
            with ir.InsertionPoint(place), ir.Location.fused([op.location for op in group]):
                values = emit_merged(group, changed(request, width=len(group)), boundary, batcher.symbols)
            replace_group(group, values)


def reads_memory(graph: Graph) -> bool:
    """Whether the function touches any memory of its caller's."""
    return any(access.memory in graph.ports for access in graph.accesses_in(graph.function))


def groups_of(
    alike: Sequence[ir.Operation], is_reader: bool, most: int
) -> Iterator[tuple[list[ir.Operation], ir.Operation]]:
    """The runs of two or more of these requests, each with its place. The caller may merge each as it comes."""
    groups: list[list[ir.Operation]] = []
    for op in alike:
        if groups and len(groups[-1]) < most and _place_for([*groups[-1], op], is_reader) is not None:
            groups[-1].append(op)
        else:
            groups.append([op])
    for group in groups:
        if len(group) > 1 and (place := _place_for(group, is_reader)) is not None:
            yield group, place


def _boundary_if_mergeable(op: ir.Operation, batcher: Batcher) -> Boundary | None:
    """The primal must be free to run once for all, and the seeds must be values that can be stacked."""
    request = Request.of(op)
    primal = batcher.symbols[request.function]
    if request.width > 1 or (graph := batcher.graph_of(primal)) is None:
        return None
    boundary = boundary_of(request, function_type(primal))
    stacked = [*(boundary.type.inputs[n] for n in boundary.arguments), *boundary.type.results]
    if any(is_reference(type_) or isinstance(type_, ir.UnrankedTensorType) for type_ in stacked):
        return None
    return None if graph.unrepeatable or batcher.changes_shared_memory(graph) else boundary


def _place_for(group: Sequence[ir.Operation], is_reader: bool) -> ir.Operation | None:
    """The op before which one request can stand for these: after all their operands, and before any of their users."""
    block = ops_in(group[0].block)
    position = {op: number for number, op in enumerate(block)}
    sources = [source for op in group for value in op.operands if (source := defining_op(value)) is not None]
    users = [outer for op in group for r in op.results for user in users_of(r) for outer in (user, *ancestors(user))]
    earliest = max(position[group[0]], *(position.get(source, -1) + 1 for source in sources), 0)
    if any(source in group for source in sources) or any(position.get(user, earliest) < earliest for user in users):
        return None
    between = block[position[group[0]] : position[group[-1]]]
    if is_reader and not all(op in group or queries.has_no_effects(op) for op in between):
        return None
    return block[earliest]


def emit_merged(group: Sequence[ir.Operation], wide: Request, boundary: Boundary, symbols: Symbols) -> list[ir.Value]:
    """Build the wide request. Returns the results of the group's first request, then of its second, and so on."""
    type_ = derivative_type(wide, function_type(symbols[wide.function]))
    operands = [
        _stack(lanes, type_.inputs[n]) if n in boundary.arguments else lanes[0]
        for n, lanes in enumerate(zip(*(op.operands for op in group), strict=True))
    ]
    results = list(wide.emit(operands, type_.results).results)
    return [
        _extract(result, lane, boundary.type.results[n]) if n in boundary.results else result
        for lane in range(len(group))
        for n, result in enumerate(results)
    ]


def replace_group(group: Sequence[ir.Operation], values: Sequence[ir.Value]) -> None:
    """`values` are in the order of `emit_merged`."""
    remaining = iter(values)
    for op in group:
        replace(op, [next(remaining) for _ in op.results])


def _stack(lanes: Sequence[ir.Value], type_: ir.Type) -> ir.Value:
    if llvm.is_pointer(lanes[0].type):
        return build.value("tensor.from_elements", lanes, type_)
    return ops.create("enzyme.concat", lanes, [type_]).result


def _extract(whole: ir.Value, lane: int, type_: ir.Type) -> ir.Value:
    return build.value(
        "enzyme.extract", [whole], type_, index=ir.IntegerAttr.get(ir.IntegerType.get_signless(64), lane)
    )
