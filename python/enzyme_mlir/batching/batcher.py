"""Requests with lanes.

A derivative of width W is the derivative of width 1, batched over its tangents, adjoints and shadows. The primal does
not depend on those, so it runs once. `enzyme.batch` means one call per lane, in order; the lanes run in lockstep
wherever nobody could tell.

    diffef(x, dy):                  diffef(x, dy[W]):
      c = cos(x)                      c = cos(x)                       no lanes, so once
      return dy * c                   return dy[w] * c for each w
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from mlir import ir

from enzyme_mlir.analysis.graph import Effect, Graph
from enzyme_mlir.analysis.nodes import Origin, with_pointees
from enzyme_mlir.analysis.program import Program
from enzyme_mlir.autodiff.derivatives import Derivatives
from enzyme_mlir.autodiff.task import Signature
from enzyme_mlir.batching.boundary import (
    Boundary,
    build_in_lockstep,
    build_in_turn,
    call_plainly,
    check_returned_buffer,
)
from enzyme_mlir.batching.functions import Family, SeparatedCopies
from enzyme_mlir.batching.variation import Entangled, Variant, Variation
from enzyme_mlir.dialect.requests import Request, derivative_type
from enzyme_mlir.dialect.signatures import function_type
from enzyme_mlir.dialect.types import with_lanes
from enzyme_mlir.interfaces.values import is_reference
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.callgraph import callees_first, named_by
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.symbols import name_of, users_name_of
from enzyme_mlir.ir.traversal import body_of, ops_in
from enzyme_mlir.prepare.inlining import has_own_rule
from enzyme_mlir.prepare.marked_loops import keeping_marks
from enzyme_mlir.prepare.structure import legalise_affine
from enzyme_mlir.prepare.ties import keeping_ties
from enzyme_mlir.support.errors import DifferentiationError, InputError, Note, position_of
from enzyme_mlir.tape.budget import count_copies
from enzyme_mlir.tape.journal.calls import is_journal_call

_MOST_IN_LOCKSTEP = 256
"""A larger batch runs lane after lane: its tables would outgrow the cache, and then the stack."""
_MOST_WIDTH = 4096


class Batcher:
    """Builds the wide derivatives and batched functions of one module, each once, and the calls of them."""

    def __init__(self, derivatives: Derivatives) -> None:
        self.derivatives, self.symbols = derivatives, derivatives.symbols
        self._functions: list[ir.Operation] = []
        self.prepared = SeparatedCopies(self.symbols)
        self._program = Program(self.prepared.definition, self.prepared.callees_first)
        self._variation = Variation(self._program)
        self._made: dict[tuple[str, Boundary, bool], ir.Operation] = {}

    def call_derivative(self, request: Request, operands: Sequence[ir.Value]) -> list[ir.Value]:
        """Of any width."""
        derivative = self.derivative(request)
        if request.width == 1:
            return build.call(derivative, operands)
        return boundary_of(request, function_type(self.symbols[request.function])).call(derivative, operands)

    def derivative(self, request: Request) -> ir.Operation:
        """The function that `call_derivative` calls."""
        location, narrow = ir.Location.current, replace(request, width=1)
        (derivative,) = self.derivatives.declare(Signature(narrow), location)
        self.derivatives.build()
        if request.width == 1:
            return derivative
        if request.width > _MOST_WIDTH:
            raise InputError(location, f"the 'width' can be at most {_MOST_WIDTH}", hint="make several requests")
        boundary = boundary_of(request, function_type(self.symbols[request.function]))
        key = (name_of(derivative), boundary, True)
        if key not in self._made:
            try:
                variant = self._variation.of(name_of(derivative), boundary.arguments)
                _refuse_exchanges(variant.graph, self._program)
                self._made[key] = self._in_lockstep(derivative, variant, boundary, request)
            except Entangled as error:
                error.notes.append(Note(f"a width of {request.width} is asked for here", position_of(location)))
                error.hint = "make one request for each lane"
                raise
        return self._made[key]

    def call_batch(self, op: ir.Operation) -> list[ir.Value]:
        """The last dimension is batched, and each of the others is a loop around that."""
        function = self.symbols[op.attributes["fn"].value]
        type_, shape = function_type(function), list(op.attributes["batch_shape"])
        if not shape:
            return call_plainly(function, list(op.operands))
        arguments, results = (
            tuple(n for n, (value, own) in enumerate(zip(values, types, strict=True)) if value.type != own)
            for values, types in ((op.operands, type_.inputs), (op.results, type_.results))
        )
        boundary = Boundary(type_, shape[-1], arguments, results)
        batched = self._batch(function, boundary)
        for width in reversed(shape[:-1]):
            inner, boundary = boundary, _around(boundary, width)
            self._check_buffers(function, boundary)
            key = (name_of(batched), boundary, False)
            if key not in self._made:
                self._made[key] = self._in_turn(function, boundary, partial(inner.call, batched))
            batched = self._made[key]
        return boundary.call(batched, list(op.operands))

    def _batch(self, function: ir.Operation, boundary: Boundary) -> ir.Operation:
        key = (name_of(function), boundary, False)
        if key in self._made:
            return self._made[key]
        graph = self.graph_of(function)
        is_repeatable = graph is not None and not (
            graph.unrepeatable or self.changes_shared_memory(graph, boundary.arguments)
        )
        variant = self._variation.of(name_of(function), boundary.arguments) if is_repeatable else None
        _check_shared_results(function, variant, boundary)
        try:
            if variant is None or has_own_rule(function) or not 0 < boundary.width <= _MOST_IN_LOCKSTEP:
                raise Entangled(function.location, "the lanes must take turns")
            self._made[key] = self._in_lockstep(function, variant, boundary, None)
        except Entangled:
            self._check_buffers(function, boundary)
            self._made[key] = self._in_turn(function, boundary, partial(call_plainly, function))
        return self._made[key]

    def graph_of(self, function: ir.Operation) -> Graph | None:
        """None for a function that we cannot look into, which can still be called."""
        try:
            name = name_of(function)
            return None if self.prepared.definition(name) is None else self._program.graph(name)
        except DifferentiationError:
            return None

    def changes_shared_memory(self, graph: Graph, with_lanes_at: Sequence[int] = ()) -> bool:
        """Whether one call could tell that there was another."""
        arguments = [graph.node(argument) for argument in body_of(graph.function).arguments]
        shared = [node for position, node in enumerate(arguments) if position not in with_lanes_at]
        shared += [node for name, node in graph.globals.items() if not marks.SCRATCH.is_on(self.symbols[name])]
        shared += [inner for node in arguments for inner in node.pointees.values()]
        shared += [node for node in graph.classes() if any(root.origin is Origin.UNKNOWN for root in node.roots)]
        changed = {access.memory for access in graph.accesses_in(graph.function) if access.effect is not Effect.READ}
        return bool(changed.intersection(with_pointees(shared)))

    def _check_buffers(self, function: ir.Operation, boundary: Boundary) -> None:
        for position, type_ in enumerate(boundary.type.results):
            if isinstance(type_, ir.MemRefType):
                check_returned_buffer(self.graph_of(function), position, type_)

    def _in_lockstep(
        self, original: ir.Operation, variant: Variant, boundary: Boundary, request: Request | None
    ) -> ir.Operation:
        family = Family(self.symbols, boundary.width, request)
        family.check_apart(variant, boundary.arguments)
        # `copies` scales the meter of `max_tape`. A forward derivative counts its tape twice already, and the lanes of
        # a reverse one share theirs.
        if request is None:
            name, copies = users_name_of(original), boundary.width
        elif request.reverse:
            name, copies = f"diffe{users_name_of(self.symbols[request.function])}", 1
        else:
            name, copies = f"fwddiffe{users_name_of(self.symbols[request.function])}", boundary.width // 2 + 1
        function = family.add_function(name, original, boundary.signature())
        try:
            with ir.InsertionPoint(body_of(function)):
                build_in_lockstep(boundary, variant, body_of(function), family)
            family.build_callees()
        except DifferentiationError:
            family.erase()
            raise
        for each in family.functions:
            count_copies(each, copies)
        self._finish(family.functions)
        return function

    def _in_turn(self, original: ir.Operation, boundary: Boundary, call: partial[list[ir.Value]]) -> ir.Operation:
        function = self.symbols.add_function(f"batched_{users_name_of(original)}", *boundary.signature())
        with ir.InsertionPoint(body_of(function)):
            build_in_turn(boundary, body_of(function), call)
        self._finish([function])
        return function

    def _finish(self, functions: Sequence[ir.Operation]) -> None:
        for function in functions:
            with keeping_marks(function), keeping_ties(function):
                legalise_affine(function)
                run_passes(function, "canonicalize")
        self._functions += functions

    def erase_unused(self, derivatives: Sequence[ir.Operation]) -> list[ir.Operation]:
        """A derivative of width 1 may have served only as a pattern. Returns those that are left, and our functions."""
        if not self._made:
            return list(derivatives)
        ours = {name_of(function): function for function in (*derivatives, *self._functions)}
        everything = ops_in(body_of(self.symbols.module))
        others = [op for op in everything if op.name != "func.func" or name_of(op) not in ours]
        roots = [name for op in others for name in named_by(op)]
        used = set(callees_first(roots, lambda name: named_by(ours[name]) if name in ours else ()))
        for name, function in ours.items():
            if name not in used:
                self.symbols.erase(function)
        return [function for name, function in ours.items() if name in used]


def boundary_of(request: Request, primal: ir.FunctionType) -> Boundary:
    """The lanes are on whatever the request adds to the primal's own arguments and results."""
    arguments = []  # For each argument of the derivative, whether it has lanes. So for `results`.
    for each in request.arguments:
        arguments += [False, True] if each.is_duplicated else [False]
    results = []
    for each in request.results:
        results += [False] * each.needs_primal + [True] * (each.is_duplicated and not request.reverse)
    narrow = derivative_type(replace(request, width=1), primal)
    positions = (
        tuple(n for n in range(len(types)) if n >= len(wanted) or wanted[n])
        for types, wanted in ((narrow.inputs, arguments), (narrow.results, results))
    )
    return Boundary(narrow, request.width, *positions)


def _refuse_exchanges(graph: Graph, program: Program) -> None:
    """One call carries the primal and its derivative, and cannot be run again for another lane."""
    for access in graph.accesses_in(graph.function):
        if access.memory is graph.peers and not is_journal_call(access.op) and not _only_waits(access.op, program):
            raise Entangled(access.op.location, "communication carries the derivative of only one lane")


def _only_waits(op: ir.Operation, program: Program) -> bool:
    """Whether it is a barrier, or a call in which nothing else meets other threads or processes."""
    if op.name == "func.call":
        return not program.summary(op.attributes["callee"].value).unrepeatable
    return op.name == "gpu.barrier"


def _around(inner: Boundary, width: int) -> Boundary:
    inputs, results = (
        [with_lanes(type_, [inner.width] * (n in positions)) for n, type_ in enumerate(types)]
        for types, positions in ((inner.type.inputs, inner.arguments), (inner.type.results, inner.results))
    )
    return replace(inner, type=ir.FunctionType.get(inputs, results), width=width)


def _check_shared_results(function: ir.Operation, variant: Variant | None, boundary: Boundary) -> None:
    for position, type_ in enumerate(boundary.type.results):
        if position in boundary.results:
            continue
        if variant is None or is_reference(type_) or variant.varies(variant.graph.returned[position]):
            raise InputError(
                ir.Location.current,
                f"result #{position} of '{users_name_of(function)}' may differ from lane to lane",
                hint="give its type the dimensions of 'batch_shape'",
            )
