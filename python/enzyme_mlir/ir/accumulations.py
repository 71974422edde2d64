"""`buffer[i] += x` as one op, an *accumulation*, which exists only while loops are optimised.

Accumulations commute with each other, which is what lets most adjoint loops be reordered. One is spelled as a marked
`memref.atomic_rmw`, which MLIR's own passes treat correctly, but it is not atomic.
"""

from __future__ import annotations

from collections.abc import Sequence

from mlir import ir
from mlir.dialects import arith

from enzyme_mlir.ir import build, marks

ADDF = 0
"""The `kind` of a `memref.atomic_rmw` that adds floats."""


def accumulate(term: ir.Value, buffer: ir.Value, indices: Sequence[ir.Value]) -> None:
    """Build `buffer[indices] += term`."""
    kind = ir.IntegerAttr.get(ir.IntegerType.get_signless(64), ADDF)
    marks.ACCUMULATION.put(build.op("memref.atomic_rmw", [term, buffer, *indices], [term.type], kind=kind))


def accumulate_if_any(total: ir.Value, buffer: ir.Value, indices: Sequence[ir.Value]) -> None:
    """For a total that may have received no term. Its cell then need not exist, or may be another thread's."""
    with build.when(arith.cmpf(arith.CmpFPredicate.UNE, total, build.constant(total.type, 0))):
        accumulate(total, buffer, indices)
