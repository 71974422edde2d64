"""Loads, stores and accumulations of single cells, as the loop optimiser sees memory."""

from __future__ import annotations

from enum import Enum, auto
from functools import cached_property

from mlir import ir

from enzyme_mlir.analysis.aliases import ALLOCATIONS, has_distinct_cells, may_alias
from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.analysis.instances import Touch, differ_by_counters, may_coincide
from enzyme_mlir.ir import marks
from enzyme_mlir.ir.queries import has_no_effects
from enzyme_mlir.ir.traversal import walk

_OF_VECTORS = {"vector.load": 0, "vector.store": 1}
"""Where each of these ops has its buffer."""


class Kind(Enum):
    """What an access does to its cell. `ir/accumulations.py` describes the third kind."""

    LOAD = auto()
    STORE = auto()
    ACCUMULATE = auto()


class Access:
    """A load, store or accumulation."""

    def __init__(self, op: ir.Operation, kind: Kind) -> None:
        self.op, self.kind = op, kind
        operands = list(op.operands)
        self.value = op.result if kind is Kind.LOAD else operands.pop(0)
        self.buffer, *self.indices = operands

    @staticmethod
    def of(op: ir.Operation) -> Access | None:
        """None for any other op."""
        match op.name:
            case "memref.load":
                return Access(op, Kind.LOAD)
            case "memref.store":
                return Access(op, Kind.STORE)
            case "memref.atomic_rmw" if marks.ACCUMULATION.is_on(op):
                return Access(op, Kind.ACCUMULATE)
        return None

    @cached_property
    def subscripts(self) -> list[Polynomial]:
        """The indices, as polynomials."""
        return [Polynomial.of(index) for index in self.indices]

    @property
    def touch(self) -> Touch:
        """The access, as `instances.py` takes it."""
        return Touch(self.op, self.subscripts)

    def is_same_cell(self, other: Access) -> bool:
        """Whether they surely touch one cell in one iteration."""
        return self.buffer == other.buffer and self.subscripts == other.subscripts

    def may_meet(self, other: Access) -> bool:
        """Whether they may touch one cell in one iteration."""
        if self.buffer == other.buffer and has_distinct_cells(self.buffer):
            if any((one - two).constant for one, two in zip(self.subscripts, other.subscripts, strict=True)):
                return False
            return not differ_by_counters(self.touch, other.touch) or may_coincide(self.touch, other.touch)
        return may_alias(self.buffer, other.buffer)

    def commutes_with(self, other: Access) -> bool:
        """Whether their order is immaterial even if they touch one cell."""
        return self.kind is other.kind and self.kind is not Kind.STORE


def accesses_in(op: ir.Operation) -> list[Access]:
    """Those of the op and of all that is in it, in program order."""
    return [access for nested in walk(op) if (access := Access.of(nested))]


def is_transparent(op: ir.Operation, *, may_fail: bool = False, to: ir.Value | None = None) -> bool:
    """Whether `accesses_in` lists all that `op` does to memory that outlives it, or just `to` one buffer.

    `may_fail` allows assertions. An assertion may guard an access, so the caller must then move no access above one.
    """
    inside = walk(op)
    allocated = {nested.result for nested in inside if nested.name in ALLOCATIONS}
    return all(
        nested.name in ("scf.for", "scf.if", "scf.while", "scf.index_switch", *ALLOCATIONS)
        or (nested.name == "memref.dealloc" and nested.operands[0] in allocated)
        or (may_fail and nested.name == "cf.assert")
        or (
            to is not None
            and nested.name in _OF_VECTORS
            and not may_alias(to, nested.operands[_OF_VECTORS[nested.name]])
        )
        or Access.of(nested)
        or has_no_effects(nested)
        for nested in inside
    )
