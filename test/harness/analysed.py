"""Small functions for the tests of the analyses, with their values and ops found by name."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

from mlir import ir

import enzyme_mlir.rules  # noqa: F401 (fills the registry)
from enzyme_mlir.analysis.graph import Graph
from enzyme_mlir.analysis.memory import Memory
from enzyme_mlir.analysis.program import Program
from enzyme_mlir.ir.callgraph import callees_first, named_by
from enzyme_mlir.ir.loops import Loop
from enzyme_mlir.ir.symbols import Symbols, has_body
from enzyme_mlir.ir.traversal import body_of, find, walk
from harness.loop_language import translate

_PARAMETERS = "x: Vector, y: Vector, a: Matrix, at: Integers, n: int, m: int, k: int, s: float"


class Analysed:
    """The function `@f` of a module."""

    def __init__(self, module: ir.Module) -> None:
        self._module, self.symbols = module, Symbols(module.operation)
        self.function = self.symbols["f"]
        self.arguments = list(body_of(self.function).arguments)

    def op(self, tag: str) -> ir.Operation:
        """The op that has the unit attribute `tag`."""
        (found,) = (op for op in walk(self.function) if tag in op.attributes)
        return found

    def __getitem__(self, name: str | int) -> ir.Value:
        """An argument by its number, or the result of a tagged op."""
        return self.arguments[name] if isinstance(name, int) else self.op(name).results[0]

    @property
    def loops(self) -> list[Loop]:
        """Outermost first."""
        return [*map(Loop, find(self.function, "scf.for"))]

    @cached_property
    def graph(self) -> Graph:
        def definition(name):
            symbol = self.symbols[name]
            return symbol if symbol.name == "func.func" and has_body(symbol) else None

        def reached_from(start):
            return callees_first([start], lambda name: [*filter(definition, named_by(self.symbols[name]))])

        return Program(definition, reached_from).graph("f")

    def memory(self, exclusive: Sequence[int] = ()) -> Memory:
        """`exclusive` are the numbers of the arguments that alias nothing."""
        ports = [self.graph.ports.index(self.graph.node(self[number])) for number in exclusive]
        return Memory(self.graph, self.symbols, ports, None)


@contextmanager
def analysed(text: str) -> Iterator[Analysed]:
    with ir.Context(), ir.Location.unknown():
        yield Analysed(ir.Module.parse(text))


def nest(*lines: str, distinct: bool = True):
    """Statements of the loop language, each inside the one before it if that ends in a colon."""
    source, depth = f"def f({_PARAMETERS}):\n", 1
    for line in lines:
        source += "  " * depth + line + "\n"
        depth += line.endswith(":")
    return analysed(translate(source, distinct=distinct))
