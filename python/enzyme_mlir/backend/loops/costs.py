"""Rough prices, in units of one simple instruction. They only choose among legal options."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.backend.loops.indices import Polynomial
from enzyme_mlir.backend.loops.memory import ACCUMULATION
from enzyme_mlir.backend.loops.structure import Loop

UNKNOWN_TRIPS = 32
_FREE = ("arith.constant", "arith.index_cast", "arith.addi", "arith.subi", "memref.dim", "scf.yield")
_SLOW = ("arith.divf", "math.sqrt", "math.rsqrt")
_QUICK_MATH = ("math.fma", "math.absf", "math.copysign", "math.floor", "math.ceil", "math.trunc")


def price(op: ir.Operation) -> float:
    """Of one op, less those it contains."""
    name = op.name
    if name in _FREE:
        return 0
    if name in _SLOW:
        return 8
    if name.startswith("math.") and name not in _QUICK_MATH:
        return 30
    return 3 if name == "memref.atomic_rmw" and ACCUMULATION in op.attributes else 1


def known_trips(loop: Loop) -> int | None:
    span = (Polynomial.of(loop.upper) - Polynomial.of(loop.lower)).constant if loop.is_normal else None
    return None if span is None else max(span, 0)


def likely_trips(loop: Loop) -> int:
    known = known_trips(loop)
    return UNKNOWN_TRIPS if known is None else known
