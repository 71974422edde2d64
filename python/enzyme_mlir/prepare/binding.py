"""Two things that only a request knows: which function a function-typed operand is, and which buffers are one.

The first lets an indirect call be followed. The second matters for `const` scratch memory, whose private shadows must
alias as the buffers do. Either way we differentiate a caller that has the fact built in.
"""

from __future__ import annotations

from dataclasses import replace

from mlir import ir

from enzyme_mlir.analysis.program import Program
from enzyme_mlir.dialect.requests import Request
from enzyme_mlir.support import build
from enzyme_mlir.support.cloning import clone
from enzyme_mlir.support.symbols import Symbols, has_body, name_of
from enzyme_mlir.support.traversal import body_of, defining_op


def bind_operands(
    request: Request, operands: list[ir.Value], symbols: Symbols, program: Program
) -> tuple[Request, list[ir.Value]]:
    """An equivalent request and its operands."""
    positions = [n + sum(each.is_duplicated for each in request.arguments[:n]) for n in range(len(request.arguments))]
    passed = [operands[position] for position in positions]
    constant = [n for n, activity in enumerate(request.arguments) if activity.is_constant]
    primal = symbols.find(request.function)
    if not has_body(primal):
        return request, operands
    functions = {n: op for n in constant if (op := defining_op(passed[n])) is not None and op.name == "func.constant"}
    first: dict[ir.Value, int] = {}
    twins = {n: first.setdefault(passed[n], n) for n in constant if isinstance(passed[n].type, ir.MemRefType)}
    twins = {n: original for n, original in twins.items() if n != original}
    if twins:
        summary = program.summary(request.function)
        if not any(summary.arguments[n] in summary.writes for pair in twins.items() for n in pair):
            twins = {}
    if not functions and not twins:
        return request, operands

    kept = [n for n in range(len(passed)) if n not in functions and n not in twins]
    results = primal.attributes["function_type"].value.results
    caller = symbols.add_function(f"{request.function}_bound", [passed[n].type for n in kept], results)
    with ir.InsertionPoint(body_of(caller)):
        values = dict(zip(kept, body_of(caller).arguments, strict=True))
        values |= {n: values[original] for n, original in twins.items()}
        values |= {n: clone(op, {}).result for n, op in functions.items()}
        build.op("func.return", build.call(primal, [values[n] for n in range(len(passed))]))
    dropped = {positions[n] for n in (*functions, *twins)}
    bound = replace(request, function=name_of(caller), arguments=tuple(request.arguments[n] for n in kept))
    return bound, [operand for position, operand in enumerate(operands) if position not in dropped]
