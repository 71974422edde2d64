"""Graphs and summaries of the functions that a derivative reaches, to a fixed point over recursive calls."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from mlir import ir

from enzyme_mlir.analysis.graph import Graph
from enzyme_mlir.analysis.summary import Summary
from enzyme_mlir.ir import callgraph
from enzyme_mlir.ir.symbols import Symbols, has_body
from enzyme_mlir.ir.traversal import find

_ROUNDS_WITH_OFFSETS = 8
"""A function that calls itself on `p + 1` would gain a pointee in every round. After so many, its ports are folded."""


class Program:
    """Analyses functions on demand, callees first. When a summary changes, its callers are analysed again.

    `callees_first` lists a function and all that it reaches. `definition` gives None for a mere declaration.
    """

    def __init__(
        self, definition: Callable[[str], ir.Operation | None], callees_first: Callable[[str], Sequence[str]]
    ) -> None:
        self.definition = definition
        self.callees_first = callees_first
        self._graphs: dict[str, Graph] = {}
        self._summaries: dict[str, Summary] = {}

    @staticmethod
    def of(symbols: Symbols) -> Program:
        """The `func.func`s of a module, as they are."""

        def definition(name: str) -> ir.Operation | None:
            return symbols[name] if symbols[name].name == "func.func" and has_body(symbols[name]) else None

        def callees(caller: str) -> list[str]:
            return [*filter(definition, (op.attributes["callee"].value for op in find(symbols[caller], "func.call")))]

        return Program(definition, lambda name: callgraph.callees_first([name], callees))

    def graph(self, name: str) -> Graph:
        if name not in self._graphs:
            self._analyse([each for each in self.callees_first(name) if each not in self._graphs])
        return self._graphs[name]

    def graph_of(self, function: ir.Operation) -> Graph:
        """That of a function which nothing calls, and which may still change. It is not remembered."""
        return Graph(function, lambda callee: None if self.definition(callee) is None else self.summary(callee))

    def summary(self, name: str) -> Summary:
        self.graph(name)
        return self._summaries[name]

    def _analyse(self, names: list[str]) -> None:
        callers: dict[str, dict[str, None]] = defaultdict(dict)

        def summary_of(callee: str) -> Summary | None:
            callers[callee][name] = None
            return None if self.definition(callee) is None else self._summaries.get(callee, Summary())

        pending, rounds = dict.fromkeys(names), Counter[str]()
        while pending:
            name = next(iter(pending))
            del pending[name]
            rounds[name] += 1
            folds_ports = rounds[name] > _ROUNDS_WITH_OFFSETS
            graph = self._graphs[name] = Graph(self.definition(name), summary_of, folds_ports=folds_ports)
            summary = graph.summary()
            if summary != self._summaries.get(name):
                self._summaries[name] = summary
                pending.update(callers[name])
