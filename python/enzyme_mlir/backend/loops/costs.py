"""Rough prices, in units of one simple instruction. They only choose among legal options."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.ir import marks
from enzyme_mlir.ir.control import LOOPS
from enzyme_mlir.ir.loops import Loop, is_loop, loop_ops
from enzyme_mlir.ir.traversal import ancestors, defining_op, walk

RAGGED_TRIPS = 8
_TRIPS_BY_DEPTH = (256, 64, 24)
_HEAVY_BODY = 100
TRANSCENDENTAL = 30
_FREE = ("arith.constant", "arith.index_cast", "arith.addi", "arith.subi", "memref.dim", "scf.yield")
_SLOW = ("arith.divf", "math.sqrt", "math.rsqrt")
_QUICK_MATH = ("math.fma", "math.absf", "math.copysign", "math.floor", "math.ceil", "math.trunc")


def price(op: ir.Operation) -> float:
    """The price of one op, without the ops inside it."""
    name = op.name
    if name in _FREE:
        return 0
    if name in _SLOW:
        return 8
    if name.startswith("math.") and name not in _QUICK_MATH:
        return TRANSCENDENTAL
    return 3 if name == "memref.atomic_rmw" and marks.ACCUMULATION.is_on(op) else 1


def only_moves_data(loop: Loop) -> bool:
    """Whether the loop is a fill or a copy. It waits for memory, and LLVM makes a `memset` or a `memcpy` of it."""
    is_idle = (op.name in ("memref.load", "memref.store", "scf.for") or not price(op) for op in walk(loop.op))
    return not loop.carried and all(is_idle)


def span_of(loop: Loop) -> Polynomial:
    """The upper bound less the lower one."""
    return Polynomial.of(loop.upper) - Polynomial.of(loop.lower)


def known_trips(loop: Loop) -> int | None:
    """The trip count, if it is a constant."""
    span = span_of(loop).constant if loop.is_normal else None
    return None if span is None else max(span, 0)


def is_ragged(loop: Loop) -> bool:
    """Whether its length is read from memory, as that of a sparse row is: short, and not to be predicted.

    A length that is read once for the whole nest is no such length. Nor does it count in a loop with a heavy body,
    which more likely runs over a part of a mesh.
    """
    sources = (op for op in map(defining_op, span_of(loop).unknowns) if op is not None and _reads(op, 4))
    is_read_often = any(outer.name in LOOPS for op in sources for outer in ancestors(op))
    return is_read_often and (len(loop_ops(loop.op)) > 1 or sum(map(price, walk(loop.op))) < _HEAVY_BODY)


def _reads(op: ir.Operation | None, depth: int) -> bool:
    if op is None or not depth:
        return False
    return op.name == "memref.load" or any(_reads(defining_op(operand), depth - 1) for operand in op.operands)


def is_triangular(loop: Loop, outer: Loop) -> bool:
    """Whether its length depends on the counter of `outer`."""
    return outer.counter in span_of(loop).unknowns


def likely_trips(loop: Loop) -> int:
    """The trip count, or a guess: an outermost loop runs over the data, and inner ones over its shorter dimensions."""
    if (known := known_trips(loop)) is not None:
        return known
    around = [Loop(op) for op in ancestors(loop.op) if is_loop(op)]
    if around and is_ragged(loop):
        return RAGGED_TRIPS
    usual = _TRIPS_BY_DEPTH[min(len(around), len(_TRIPS_BY_DEPTH) - 1)]
    return usual // 2 if any(is_triangular(loop, outer) for outer in around) else usual
