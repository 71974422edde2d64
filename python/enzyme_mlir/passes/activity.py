"""`--print-activity-analysis` and `--enzyme-activity-opt`.

The first looks at functions as the user wrote them. The second must see what the differentiator will see.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import TypeVar

from mlir import ir

import enzyme_mlir.rules  # noqa: F401 (fills the handler tables)
from enzyme_mlir.analysis.activity import ActiveSet
from enzyme_mlir.analysis.program import Program
from enzyme_mlir.dialect.activity import Activity
from enzyme_mlir.dialect.requests import REQUESTS, Request, derivative_type
from enzyme_mlir.dialect.signatures import function_type
from enzyme_mlir.interfaces.registry import model_of
from enzyme_mlir.interfaces.values import dynamic_axes, is_continuous, is_reference, zero
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.callgraph import callees_first, named_by
from enzyme_mlir.ir.symbols import Symbols, has_body, name_of
from enzyme_mlir.ir.traversal import body_of, find, has_uses, ops_in, walk
from enzyme_mlir.prepare.copies import PreparedCopies
from enzyme_mlir.prepare.inlining import has_own_rule
from enzyme_mlir.raising import aggregates
from enzyme_mlir.raising.functions import Raiser

_T = TypeVar("_T")


class _Raiser(Raiser):
    """Leaves an op at the location of each that it replaces, even if that only hands on an older value."""

    def raise_op(self, op: ir.Operation, variant: Hashable) -> list[ir.Value] | None:
        results = super().raise_op(op, variant)
        return results and [
            each if each.location == op.location else build.value("llvm.freeze", [each], each.type) for each in results
        ]


def print_activity(
    module: ir.Operation, *, functions: str, annotate: bool, infer: bool, inactive_arguments: bool
) -> None:
    """All that can have a derivative is taken as active, unless `infer` finds a request that says otherwise.

    The analysis runs on a copy of the module, where the `llvm` dialect can be raised. Each op of the copy gets a
    location of its own, which tells afterwards what became of it.
    """
    copy = module.clone(False).operation
    for number, op in enumerate(walk(copy)):
        op.location = ir.Location.name(str(number), op.location)
    locations = {op: str(twin.location) for op, twin in zip(walk(module), walk(copy), strict=True)}
    wanted = [op for op in _definitions(module) if not functions or name_of(op) in functions.split(",")]
    program, analysed_names = _program(copy, [name_of(function) for function in wanted])
    requests = {each.function: each for each in map(Request.of, find(module, *REQUESTS)) if infer}
    default = Activity.CONST if inactive_arguments else Activity.DUP
    for function, name in zip(wanted, analysed_names, strict=True):
        graph, signature = program.graph(name), function_type(function)
        request = requests.get(name_of(function))
        arguments = request.arguments if request else [default] * len(signature.inputs)
        results = request.results if request else [Activity.DUP] * len(signature.results)
        returned = _per_scalar(results, signature.results) if graph.returned else []
        active = ActiveSet.for_request(graph, _per_scalar(arguments, signature.inputs), returned)
        print(f"@{name_of(function)}:")
        positions = _per_scalar(range(len(signature.inputs)), signature.inputs)
        live = {n for n, each in zip(positions, body_of(graph.function).arguments, strict=True) if active.has(each)}
        for position, attributes in enumerate(function.attributes.get("arg_attrs") or []):
            if marks.TAG in attributes:
                _print_verdict(attributes[marks.TAG], position in live)
        active_ops = {str(op.location) for op in graph.ops if active.has_op(op)}
        active_values = {str(op.location) for op in graph.ops if any(map(active.has, op.results))}
        for op, location in [(op, locations[op]) for op in walk(function)[1:]]:
            if "tag" in op.attributes:
                _print_verdict(op.attributes["tag"], location in (active_values if len(op.results) else active_ops))
            if annotate:
                marks.CONSTANT_VALUE.put(op, ir.BoolAttr.get(location not in active_values))
                marks.CONSTANT_OP.put(op, ir.BoolAttr.get(location not in active_ops))


def _definitions(module: ir.Operation) -> list[ir.Operation]:
    return [op for op in ops_in(body_of(module)) if op.name in ("func.func", "llvm.func") and has_body(op)]


def _program(module: ir.Operation, names: list[str]) -> tuple[Program, list[str]]:
    """Raise these functions. Returns the analyses, and the name by which they know each."""
    symbols = Symbols(module)
    raiser = _Raiser(symbols)
    analysed = [raiser.raised(symbols[name]) for name in names]
    raiser.raise_bodies()
    defined = {name_of(op): op for op in _definitions(module) if op.name == "func.func"}

    def reached_from(start: str) -> list[str]:
        return callees_first([start], lambda name: [callee for callee in named_by(defined[name]) if callee in defined])

    return Program(defined.get, reached_from), [name_of(op) for op in analysed]


def _per_scalar(items: Iterable[_T], types: Iterable[ir.Type]) -> list[_T]:
    """Raising takes a struct apart. Repeat each item for every scalar of its type."""
    return [item for item, type_ in zip(items, types, strict=True) for _ in aggregates.flattened([type_])]


def _print_verdict(tag: ir.Attribute, is_active: bool) -> None:
    print(f"  {tag}: {'Active' if is_active else 'Constant'}")


def weaken_activities(module: ir.Operation) -> None:
    """Ask for no primal or derivative that is unused, and for no derivative that is known to be zero."""
    requests = []
    for inner in ops_in(body_of(module)):
        if inner.name == "builtin.module":
            weaken_activities(inner)
        else:
            requests += find(inner, *REQUESTS)
    symbols = Symbols(module)
    prepared = PreparedCopies(symbols)
    program = Program(prepared.definition, prepared.callees_first)
    try:
        requests = [op for op in requests if prepared.definition(Request.of(op).function) is not None]
        analysed = [_needless(op, program, prepared, symbols) for op in requests]
    finally:
        prepared.discard()
    for op, (useless, unvaried) in zip(requests, analysed, strict=True):
        with ir.InsertionPoint(op), op.location:
            _weaken(op, symbols[Request.of(op).function].attributes["function_type"].value, useless, unvaried)


def _needless(
    op: ir.Operation, program: Program, prepared: PreparedCopies, symbols: Symbols
) -> tuple[list[bool], list[bool]]:
    """For each argument and each result, whether its derivative plays no part. A shadow always does."""
    request = Request.of(op)
    graph = program.graph(request.function)
    reached = [inner for name in prepared.callees_first(request.function) for inner in program.graph(name).ops[1:]]
    buffers = [operand for operand in op.operands if is_reference(operand.type)]
    # The graph shows neither what unknown code and requests yet to be lowered do, nor which arguments are one buffer.
    if (
        graph.opaque
        or any(len(inner.regions) and model_of(inner).describe is None for inner in reached)
        or has_own_rule(symbols[request.function])
        or len(set(buffers)) < len(buffers)
    ):
        return [False] * len(request.arguments), [False] * len(request.results)
    active = ActiveSet.for_request(graph, request.arguments, request.results)

    def is_plain(value: ir.Value) -> bool:
        return is_continuous(value.type) and not dynamic_axes(value.type)

    return (
        [is_plain(argument) and not active.has(argument) for argument in body_of(graph.function).arguments],
        [is_plain(v) and port not in active.nodes for v, port in zip(graph.returned, graph.results, strict=True)],
    )


def _weaken(op: ir.Operation, primal: ir.FunctionType, useless: list[bool], unvaried: list[bool]) -> None:
    request = Request.of(op)
    operands, results = _roles(request)
    used = {role for role, result in zip(results, op.results, strict=True) if has_uses(result)}
    arguments = tuple(
        Activity.CONST if useless[n] or (activity.is_active and ("gradient", n) not in used) else activity
        for n, activity in enumerate(request.arguments)
    )
    returned = []
    for n, activity in enumerate(request.results):
        is_unused = not request.reverse and ("tangent", n) not in used and not is_reference(primal.results[n])
        kind = (
            "const" if activity.is_constant or unvaried[n] or is_unused else "active" if activity.is_active else "dup"
        )
        returned.append(Activity(f"enzyme_{kind}{'' if ('result', n) in used else 'noneed'}"))
    weaker = replace(request, arguments=arguments, results=tuple(returned))
    if weaker != request:
        given = dict(zip(operands, op.operands, strict=True))
        fewer_operands, fewer_results = _roles(weaker)
        emitted = weaker.emit([given[role] for role in fewer_operands], derivative_type(weaker, primal).results)
        kept = dict(zip(fewer_results, emitted.results, strict=True))
        for role, result in zip(results, op.results, strict=True):
            if role in used:
                result.replace_all_uses_with(kept[role] if role in kept else zero(result.type))
        op.erase()


def _roles(request: Request) -> tuple[list[tuple[str, int]], list[tuple[str, int]]]:
    """What each operand and each result of a request is, and of which argument or result of the primal."""
    operands, results = [], []
    for n, activity in enumerate(request.arguments):
        operands += [("argument", n), ("shadow", n)][: 1 + activity.is_duplicated]
    for n, activity in enumerate(request.results):
        results += [("result", n)] * activity.needs_primal
        results += [("tangent", n)] * (activity.is_duplicated and not request.reverse)
    if request.reverse:
        operands += [("adjoint", n) for n, activity in enumerate(request.results) if activity.is_active]
        results += [("gradient", n) for n, activity in enumerate(request.arguments) if activity.is_active]
    return operands, results
