"""Two facts that only a request knows: which function a function-typed operand is, and which operands are one buffer.

The first lets an indirect call be followed. The second matters for `const` scratch memory, whose private shadows must
alias as the buffers do. Either way we differentiate a caller that has the fact built in:

    autodiff @f(@g, %m, %m, %x)      becomes      autodiff @f_bound(%m, %x),  where  f_bound(m, x) = f(@g, m, m, x)
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import permutations

from mlir import ir

from enzyme_mlir.analysis.program import Program
from enzyme_mlir.dialect.requests import Request
from enzyme_mlir.guards.hazards import is_written
from enzyme_mlir.guards.requests import guard_operands
from enzyme_mlir.interfaces.values import is_continuous
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import clone
from enzyme_mlir.ir.symbols import Symbols, has_body, name_of
from enzyme_mlir.ir.traversal import body_of, defining_op
from enzyme_mlir.support.errors import DifferentiationError


def bind_operands(
    request: Request, operands: list[ir.Value], symbols: Symbols, program: Program
) -> tuple[Request, list[ir.Value]]:
    """Returns an equivalent request with such facts built in, and its operands."""
    positions = _positions(request)
    passed = [operands[position] for position in positions]
    constant = [n for n, activity in enumerate(request.arguments) if activity.is_constant]
    primal = symbols[request.function]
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
    refuse_overlap(request, operands, program, settled=twins)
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


def refuse_overlap(
    request: Request, operands: Sequence[ir.Value], program: Program, settled: Collection[int] = ()
) -> None:
    """Refuse a written `const` buffer that is also another argument. The writes would miss that argument's shadow."""
    passed = [operands[position] for position in _positions(request)]
    buffers = [n for n, value in enumerate(passed) if isinstance(value.type, ir.MemRefType)]
    for one, other in permutations(buffers, 2):
        is_settled = request.arguments[other].is_constant and (one in settled or other in settled)
        is_second_name = passed[one] == passed[other] and request.arguments[one].is_constant and not is_settled
        has_floats = is_continuous(passed[one].type.element_type)
        if is_second_name and has_floats and is_written(program.graph(request.function), one):
            raise DifferentiationError(
                ir.Location.current,
                f"constant argument #{one} is written, and is the same buffer as argument #{other}",
                hint="pass both as enzyme_dup, with the same shadow",
            )
    guard_operands(request, operands, program.graph(request.function))


def _positions(request: Request) -> list[int]:
    """Where the primal's arguments are among the request's operands."""
    return [n + sum(each.is_duplicated for each in request.arguments[:n]) for n in range(len(request.arguments))]
