"""`vector.mask`: a transfer or a gather takes the mask as an operand, and a reduction sees neutral lanes."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.interfaces.registry import rewrites, terminators, unsupported
from enzyme_mlir.interfaces.values import is_continuous
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import create_like, replace
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import body_of, ops_in
from enzyme_mlir.rules.vector.memory import without_broadcast
from enzyme_mlir.rules.vector.reductions import EXPANSIONS

unsupported("only reductions, products, transfers and gathers may be masked; use arith.select", "vector.mask")
terminators("vector.yield")


@rewrites("vector.mask")
def fold_mask(op: ir.Operation, symbols: Symbols) -> None:
    (mask, *passed), (*held, end) = op.operands, ops_in(body_of(op))
    results = _masked(held[0], mask) if held else list(end.operands)
    if results is not None:
        replace(op, [build.select(mask, *results, *passed)] if passed else results)


def _masked(op: ir.Operation, mask: ir.Value) -> list[ir.Value] | None:
    operands, results = list(op.operands), build.types_of(op.results)
    if op.name in EXPANSIONS and is_continuous(op.result.type):
        return [EXPANSIONS[op.name](op, mask)]
    if op.name == "vector.gather":
        operands[-2] = build.integer("andi", operands[-2], mask)
        return list(create_like(op, operands, results).results)
    if op.name in ("vector.transfer_read", "vector.transfer_write"):
        groups = build.segments(*list(op.attributes["operandSegmentSizes"])[:-1], 1)
        transfer = create_like(op, [*operands, mask], results, operandSegmentSizes=groups)
        return [without_broadcast(transfer)] if op.name == "vector.transfer_read" else list(transfer.results)
    return None
