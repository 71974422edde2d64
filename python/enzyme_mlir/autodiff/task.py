"""One derivative to build: what is asked for, and what the analyses say of it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from mlir import ir

from enzyme_mlir.analysis.activity import ActiveSet
from enzyme_mlir.analysis.graph import Access, Effect
from enzyme_mlir.analysis.memory import Memory
from enzyme_mlir.analysis.mixed import Mixed
from enzyme_mlir.dialect.activity import Activity
from enzyme_mlir.dialect.requests import Request
from enzyme_mlir.interfaces.values import Arithmetic
from enzyme_mlir.ir import marks
from enzyme_mlir.ir.control import CHOICES
from enzyme_mlir.ir.loops import between
from enzyme_mlir.ir.symbols import users_name_of
from enzyme_mlir.ir.traversal import body_of
from enzyme_mlir.tape.budget import budget_of
from enzyme_mlir.tape.keeping import keepable_arrays

if TYPE_CHECKING:
    from enzyme_mlir.autodiff.derivatives import Derivatives


@dataclass(frozen=True)
class CallContext:
    """What a caller knows of its callee's ports."""

    active: frozenset[int]
    exclusive: frozenset[int]
    overwritten: frozenset[int]
    shadow_globals: tuple[tuple[str, str], ...]
    is_budgeted: bool = False
    """The call is in a loop that keeps to `max_tape`, so the callee's loops need not."""
    mixed: frozenset[int] = frozenset()
    """The active ports at which memory may be its own shadow."""
    members: frozenset[int] = frozenset()
    """Those at which it may have a stand-in for a shadow."""


@dataclass(frozen=True)
class Signature:
    """All that a derivative depends on, and so its key in the cache. Only a user's own request has no `context`."""

    request: Request
    split: bool = False
    context: CallContext | None = None


class Task:
    """What a handler may consult: the `request`, and the function's `graph`, `active` set and `memory`."""

    def __init__(self, derivatives: Derivatives, signature: Signature) -> None:
        self.derivatives = derivatives
        self.signature = signature
        self.request = request = signature.request
        self.options = derivatives.options
        self.symbols = derivatives.symbols
        self.arithmetic = Arithmetic(fast_math=self.options.fast_math)
        self.graph = graph = derivatives.program.graph(request.function)
        if limit := budget_of(graph.function):
            self.options = replace(self.options, max_tape=limit)
        self.body = body_of(graph.function)
        self.name = users_name_of(self.symbols.find(request.function))

        context = signature.context
        self.shadow_globals = dict(context.shadow_globals) if context else {}
        self.private_shadows: list[ir.Value] = []
        """What the derivative allocates on entry: see `shadows.py`."""
        if context is None:
            self.active = ActiveSet.for_request(graph, request.arguments, request.results)
            self.mixed = Mixed.for_request(graph, self.active, request.arguments)
            has_runtime = marks.MAY_JOURNAL.is_on(self.symbols.module)
            self.members = Mixed.for_members(graph, request.arguments) if has_runtime else Mixed(graph, (), ())
        else:
            self.active = ActiveSet.for_call(graph, context.active)
            self.mixed = Mixed.for_call(graph, context.mixed)
            self.members = Mixed.for_call(graph, context.members)
        exclusive = {*self._promised_exclusive(), *(context.exclusive if context else ())}
        overwritten = context.overwritten if context else range(len(graph.ports))
        self.memory = Memory(graph, self.symbols, exclusive, overwritten if signature.split else None)
        self._unneeded = self._unneeded_memory()
        for store in self._stores_left_out():
            self.memory.forget_write(store.op, store.memory)
        self.keepable = keepable_arrays(graph) if request.reverse and self.options.max_tape is None else {}

    def _promised_exclusive(self) -> list[int]:
        graph = self.graph
        if "arg_attrs" not in graph.function.attributes:
            return []
        marks = graph.function.attributes["arg_attrs"]
        promised = [graph.node(a) for a, mark in zip(self.body.arguments, marks, strict=True) if "llvm.noalias" in mark]
        # A class that has merged with other memory is as shared as that memory.
        plain = [
            graph.node(a) for a, mark in zip(self.body.arguments, marks, strict=True) if "llvm.noalias" not in mark
        ]
        return [
            graph.ports.index(node)
            for node in promised
            if node not in plain and node not in graph.globals.values() and not self._is_pointee(node)
        ]

    def _is_pointee(self, node: object) -> bool:
        return any(inner.find() is node for port in self.graph.ports for inner in port.pointees.values())

    def _unneeded_memory(self) -> set[object]:
        """The `dupnoneed` arguments that the function never reads and never hands on."""
        graph = self.graph
        arguments = zip(self.body.arguments, self.request.arguments, strict=True)
        marked = {graph.node(argument) for argument, activity in arguments if activity is Activity.DUPNONEED}
        if not marked:
            return set()
        read = {access.memory for access in graph.accesses_in(graph.function) if access.effect is not Effect.WRITE}
        return {node for node in marked - read if not node.travels}

    def _stores_left_out(self) -> list[Access]:
        """Such as the final `*loss = sum`, which would seem to overwrite every input. A loop may be copied whole."""
        graph = self.graph
        return [
            access
            for access in (graph.accesses_in(graph.function) if self._unneeded else ())
            if access.op.name == "memref.store"
            and all(op.name in CHOICES for op in between(access.op, graph.function))
            and self.active.has_op(access.op)
            and self.is_unneeded_store(access.op, access.op.operands[1])
        ]

    def is_unneeded_store(self, op: ir.Operation, buffer: ir.Value) -> bool:
        """Whether the user has no use for what `op` writes, and nothing may read it under another name."""
        memory = self.graph.node(buffer)
        if memory not in self._unneeded:
            return False
        loops = [outer for outer in between(op, self.graph.function) if outer.name not in CHOICES]
        start = self.graph.spans[loops[-1]].start if loops else self.graph.spans[op].start + 1
        return not self.memory.is_read(memory, start)
