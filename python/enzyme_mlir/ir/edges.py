"""Editing the edges between blocks."""

from __future__ import annotations

from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.ir import build, queries
from enzyme_mlir.ir.traversal import terminator_of


def split_edge(branch: ir.Operation, successor: int, arity: int | None = None) -> ir.Block:
    """Put a block that only branches on an edge, which passes `arity` values if that is not all its target takes."""
    target = branch.successors[successor]
    types = build.types_of(target.arguments)[:arity]
    middle = branch.block.create_after(*types, arg_locs=[branch.location] * len(types))
    ir.Operation.create(
        "llvm.br" if branch.name.startswith("llvm.") else "cf.br",
        operands=list(middle.arguments),
        successors=[target],
        loc=branch.location,
        ip=ir.InsertionPoint(middle),
    )
    branch.successors[successor] = middle
    return middle


def pass_along(branch: ir.Operation, successor: int, values: Sequence[ir.Value]) -> None:
    """Make an edge pass `values` too, for as many arguments that its target has just gained."""
    operands = list(branch.operands)
    if branch.name in ("cf.br", "llvm.br"):
        queries.set_operands(branch, [*operands, *values])
    elif branch.name in ("cf.cond_br", "llvm.cond_br"):
        sizes = list(branch.attributes["operandSegmentSizes"])
        end = sum(sizes[: successor + 2])
        sizes[successor + 1] += len(values)
        queries.set_operands(branch, [*operands[:end], *values, *operands[end:]])
        branch.attributes["operandSegmentSizes"] = build.segments(*sizes)
    else:
        arity = len(branch.successors[successor].arguments) - len(values)
        pass_along(terminator_of(split_edge(branch, successor, arity)), 0, values)
