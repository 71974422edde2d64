"""One `scf.if` for each result, so that a result can be moved, recomputed or dropped apart from the others."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import clone_body, create_like, replace
from enzyme_mlir.ir.queries import has_no_effects, is_dead
from enzyme_mlir.ir.traversal import blocks_in, ops_in, walk


def split_results(root: ir.Operation) -> None:
    """An `if` with effects stays whole: its copies would repeat them."""
    for op in reversed(walk(root)):
        if op.name == "scf.if" and len(op.results) > 1 and has_no_effects(op):
            with ir.InsertionPoint(op), op.location:
                values = [_slice(op, position) for position in range(len(op.results))]
            replace(op, values)


def _slice(op: ir.Operation, position: int) -> ir.Value:
    single = create_like(op, op.operands, [op.results[position].type])
    for region, branch in enumerate(blocks_in(op)):
        block = build.add_block(single, region=region)
        with ir.InsertionPoint(block):
            build.op("scf.yield", [clone_body(branch, [])[position]])
        for inner in reversed(ops_in(block)):
            if is_dead(inner):
                inner.erase()
    return single.result
