"""Which values of a function can be computed before it runs, and the *slice* of ops that computes them.

Floats cannot, since a second computation may round otherwise. Nor can a load that follows a store which may change it.

A pure op needs only its operands. A load or a division also needs the conditions and bounds around it, so that it is
repeated only where the function itself would run it.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from mlir import ir

from enzyme_mlir.analysis.graph import Access, Graph
from enzyme_mlir.guards.hazards import loops_around
from enzyme_mlir.guards.overlap.stores import Stores, is_plain_load
from enzyme_mlir.interfaces.values import is_continuous
from enzyme_mlir.ir import marks, queries
from enzyme_mlir.ir.control import CONDITIONALS, control_of, sources_of
from enzyme_mlir.ir.traversal import body_of, defining_block, defining_op, ops_in

Subject: TypeAlias = ir.Value | ir.Operation
"""An op with regions stands for its bounds or its condition."""


class Foresight:
    """`accesses` are those to memory that the function has not allocated."""

    def __init__(self, graph: Graph, accesses: Iterable[Access]) -> None:
        self.graph = graph
        self._stores = Stores(accesses)
        self._needs = functools.cache(self._direct_needs)
        self.slice_of = functools.cache(self._slice_of)

    def _slice_of(self, subject: Subject) -> frozenset[Subject] | None:
        """The subject and all that it needs. None if that cannot be known beforehand."""
        reached, pending = {subject}, [subject]
        while pending:
            if (needs := self._needs(pending.pop())) is None:
                return None
            pending += [need for need in needs if need not in reached]
            reached.update(needs)
        return frozenset(reached)

    def _direct_needs(self, subject: Subject) -> list[Subject] | None:
        if isinstance(subject, ir.Value):
            owner = defining_op(subject) or defining_block(subject).owner.operation
            if is_continuous(subject.type):
                return None
            return [] if owner == self.graph.function else [owner, *sources_of(subject)]
        if len(subject.regions):
            is_assumed = subject.name == "scf.while" and any(
                map(marks.ENTERED.is_on, [subject, *ops_in(body_of(subject))])
            )
            if is_assumed or (control := control_of(subject)) is None:  # Only its first trip is known to be safe.
                return None
            return [*control.deciders, *(() if subject.name in CONDITIONALS else self.deciding(subject))]
        if queries.is_pure(subject) or marks.STEADY.is_on(subject):
            return list(subject.operands)
        if queries.has_no_effects(subject) or self._loads_what_was_given(subject):
            return [*subject.operands, *self.deciding(subject)]
        return None

    def deciding(self, op: ir.Operation) -> Iterator[ir.Operation]:
        """The ops that decide whether this one ever runs."""
        while (outer := op.parent) != self.graph.function:
            if not is_surely_entered(outer, op.block):
                yield outer
            op = outer

    def _loads_what_was_given(self, op: ir.Operation) -> bool:
        if not is_plain_load(op):
            return False
        spans, (load,) = self.graph.spans, self.graph.accesses[op]
        stores = (each.op for each in (*self._stores.in_class_of(load), *self._stores.elsewhere(load)))
        return all(spans[(loops_around(store) or [store])[-1]].start > spans[op].start for store in stores)


def is_surely_entered(op: ir.Operation, block: ir.Block) -> bool:
    """Whether a block of an op runs at least once if the op does, as the test of a `while` loop does."""
    is_first = block == body_of(op)
    return (is_first and op.name == "scf.while") or (marks.ENTERED.is_on(op) and (is_first or op.name == "scf.while"))
