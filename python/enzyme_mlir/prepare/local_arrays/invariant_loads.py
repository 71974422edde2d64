"""Loading a cell of a scratch array before an inner loop that does not write the array.

    for j in i..d:  y[j] += a[k + j] * t[i]          v = t[i];  for j in i..d:  y[j] += a[k + j] * v

The array does not last until the reverse sweep, so the value is taped: now once, and not in every iteration. The loop
may not run at all, so the cell must be seen to exist.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, Kind
from enzyme_mlir.analysis.coverage import extents_of, is_at_most
from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.ir.loops import Loop, is_loop
from enzyme_mlir.ir.traversal import ancestors, defining_op
from enzyme_mlir.prepare.local_arrays.uses import local_arrays


def hoist_scratch_loads(function: ir.Operation) -> None:
    """For the arrays that loops allocate."""
    for array in local_arrays(function):
        if not any(map(is_loop, ancestors(array.allocation))):
            continue
        stores = [access.op for access in array.accesses if access.kind is Kind.STORE]
        writers = {op for store in stores for op in ancestors(store)}
        extents = [*map(_at_least, extents_of(array.allocation))]
        for load in (access for access in array.accesses if access.kind is Kind.LOAD):
            while (op := load.op.parent) not in writers and is_loop(op) and _may_leave(load, Loop(op), extents):
                load.op.move_before(op)


def _at_least(extent: Polynomial) -> Polynomial:
    """A private array that was cut down has `max(n, 1)` rows."""
    op = defining_op(extent.unknowns[0]) if extent.unknowns else None
    is_maximum = op is not None and op.name == "arith.maxsi" and extent == Polynomial.opaque(op.result)
    return Polynomial.of(op.operands[0]) if op is not None and is_maximum else extent


def _may_leave(load: Access, loop: Loop, extents: list[Polynomial]) -> bool:
    return not any(map(loop.defines, load.op.operands)) and all(
        is_at_most(Polynomial(), at, loop.op) and is_at_most(at + 1, extent, loop.op)
        for at, extent in zip(load.subscripts, extents, strict=True)
    )
