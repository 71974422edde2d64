"""Where a value goes on under another name: through a select, a branch, a call or a return."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeAlias

from mlir import ir

from enzyme_mlir.ir import llvm
from enzyme_mlir.ir.control import flows_of
from enzyme_mlir.ir.symbols import Symbols, has_body
from enzyme_mlir.ir.traversal import body_of

Holder: TypeAlias = ir.Value | tuple[str, int]
"""A value, or a function's result as `(name, position)`."""


def moves_of(op: ir.Operation, function: str, symbols: Symbols) -> Iterable[tuple[Holder, Holder]]:
    """The pairs of a source and a target, for an op of `function`."""
    operands, results = list(op.operands), list(op.results)
    match op.name:
        case "arith.select":
            return [(choice, op.result) for choice in operands[1:]]
        case "func.return":
            return [(operand, (function, position)) for position, operand in enumerate(operands)]
        case "func.call" if has_body(callee := symbols[name := llvm.callee_of(op) or ""]):
            returned = [((name, position), result) for position, result in enumerate(results)]
            return [*zip(operands, body_of(callee).arguments, strict=False), *returned]
    return flows_of(op)
