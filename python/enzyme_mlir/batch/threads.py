"""How values pass through structured control flow.

A *thread* is one carried variable: the operands that set it, and the block arguments and results that read it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.ir.traversal import blocks_in, terminator_of
from enzyme_mlir.tape.slots import CHOICES

LOOPS = ("scf.for", "affine.for")

Use = tuple[ir.Operation, int]


@dataclass
class Thread:
    sources: Sequence[Use]
    targets: Sequence[ir.Value]


@dataclass
class Control:
    """`deciders` are the values that choose which blocks run, and how often."""

    deciders: list[ir.Value]
    threads: list[Thread]


def control_of(op: ir.Operation) -> Control | None:
    """None for an op whose regions we cannot follow."""
    if op.name not in (*LOOPS, *CHOICES, "scf.while") or any(len(region.blocks) > 1 for region in op.regions):
        return None
    blocks, operands, results = blocks_in(op), list(op.operands), list(op.results)
    exits = [terminator_of(block) for block in blocks]
    if op.name in CHOICES:
        return Control(operands, [Thread([(last, n) for last in exits], [each]) for n, each in enumerate(results)])
    if op.name in LOOPS:
        bounds, carried = len(operands) - len(results), list(blocks[0].arguments)[1:]
        threads = [Thread([(op, bounds + n), (exits[0], n)], [carried[n], each]) for n, each in enumerate(results)]
        return Control(operands[:bounds], threads)
    (before, after), (condition, yield_) = blocks, exits
    entering = [Thread([(op, n), (yield_, n)], [each]) for n, each in enumerate(before.arguments)]
    leaving = [Thread([(condition, n + 1)], [each, results[n]]) for n, each in enumerate(after.arguments)]
    return Control([condition.operands[0]], entering + leaving)
