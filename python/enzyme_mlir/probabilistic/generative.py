"""Which functions make random choices, and at which addresses.

Operand 0 and result 0 of an `impulse.sample` are the random state. One with a `logpdf` is a *choice*. One without runs
another generative function, whose addresses then start with that of the op.
A plain call adds nothing to an address: it counts as if its callee were inlined.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.ir.control import CONDITIONALS, SEQUENTIAL_LOOPS
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.ir.traversal import blocks_in, body_of, ops_in, walk
from enzyme_mlir.prepare.marked_loops import keeping_marks
from enzyme_mlir.prepare.structure import lift_control_flow
from enzyme_mlir.prepare.ties import keeping_ties
from enzyme_mlir.support.errors import InputError, Note, position_of

SAMPLE = "impulse.sample"

Address = tuple[Hashable, ...]
Key = Callable[[ir.Operation], Hashable]
"""The part of an address that one `impulse.sample` adds."""


def is_choice(op: ir.Operation) -> bool:
    return op.name == SAMPLE and "logpdf" in op.attributes


def callee_of(op: ir.Operation) -> str | None:
    """The function that an op runs as part of the same model, or as a model inside it."""
    if op.name == "func.call":
        return op.attributes["callee"].value
    return op.attributes["fn"].value if op.name == SAMPLE and not is_choice(op) else None


def value_types(sample: ir.Operation) -> list[ir.Type]:
    return build.types_of(sample.results)[1:]


@dataclass(frozen=True)
class Visits:
    """Of one address, in one run."""

    choice: ir.Operation
    repeats: bool = False


class GenerativeFunctions:
    """Making one restructures the control flow of the models, so handles to ops inside them dangle afterwards."""

    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        callers: dict[str | None, list[str]] = {}
        names = []
        for function in (op for op in ops_in(body_of(symbols.module)) if op.name == "func.func"):
            inside = walk(function)
            names += [name_of(function)] if any(op.name == SAMPLE for op in inside) else []
            for op in inside:
                callers.setdefault(callee_of(op), []).append(name_of(function))
        for name in names:
            names += [caller for caller in dict.fromkeys(callers.get(name, ())) if caller not in names]
        self._names = set(names)
        for name in names:
            function = symbols[name]
            with keeping_marks(function), keeping_ties(function):
                lift_control_flow(function)

    def __contains__(self, name: str | None) -> bool:
        return name in self._names

    def addresses(self, name: str, key: Key, depth: int) -> dict[Address, Visits]:
        """Those with at most `depth` parts, in the order of the text."""
        return self._in_function(name, key, depth, {})

    def _in_function(self, name: str, key: Key, depth: int, callers: dict[str, bool]) -> dict[Address, Visits]:
        """`callers` are the plain calls under way, and whether each has turned out to be recursive."""
        if name in callers:
            callers[name] = True
            return {}
        if name not in self or not depth:
            return {}
        callers[name] = False
        found = self._inside(self.symbols[name], key, depth, callers)
        return _repeated(found) if callers.pop(name) else found

    def _inside(self, holder: ir.Operation, key: Key, depth: int, callers: dict[str, bool]) -> dict[Address, Visits]:
        found: dict[Address, Visits] = {}
        for block in blocks_in(holder):
            in_block: dict[Address, Visits] = {}
            for op in ops_in(block):
                _merge(in_block, self._of(op, key, depth, callers), are_alternatives=False)
            _merge(found, in_block, are_alternatives=holder.name in CONDITIONALS)
        return _repeated(found) if holder.name in SEQUENTIAL_LOOPS else found

    def _of(self, op: ir.Operation, key: Key, depth: int, callers: dict[str, bool]) -> dict[Address, Visits]:
        if (callee := callee_of(op)) is not None and op.name != SAMPLE:
            return self._in_function(callee, key, depth, callers)
        if op.name != SAMPLE:
            return self._inside(op, key, depth, callers)
        if (part := key(op)) is None:
            return {}
        if callee is None:
            return {(part,): Visits(op)}
        return {(part, *address): visits for address, visits in self.addresses(callee, key, depth - 1).items()}


def _repeated(found: dict[Address, Visits]) -> dict[Address, Visits]:
    return {address: replace(visits, repeats=True) for address, visits in found.items()}


def _merge(found: dict[Address, Visits], more: dict[Address, Visits], *, are_alternatives: bool) -> None:
    for address, visits in more.items():
        earlier = found.setdefault(address, visits)
        if earlier is visits:
            continue
        if value_types(earlier.choice) != value_types(visits.choice):
            note = Note("this is the other", position_of(earlier.choice.location))
            raise InputError(visits.choice.location, "two choices at one address have different types", notes=[note])
        found[address] = Visits(earlier.choice, earlier.repeats or visits.repeats or not are_alternatives)
