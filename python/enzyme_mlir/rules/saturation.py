"""A quotient whose divisor holds an exponential, as a sigmoid's does, stays smooth where the exponential overflows.

Its derivative would be 0 times infinity there. So from that point on the exponential is a constant, at every order:

    a / (b + exp(u))    ->    a / (b + (u > limit ? infinity : exp(u > limit ? 0 : u)))
"""

from __future__ import annotations

from collections.abc import Iterator
from math import inf

from mlir import ir

from enzyme_mlir.interfaces.registry import rewrites
from enzyme_mlir.interfaces.terms import Evaluator, Term, where
from enzyme_mlir.interfaces.values import Arithmetic, scalar_of
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import defining_op

_SUMS = ("arith.addf", "arith.subf")
_LIMITS = {"f64": 709.782712893384, "f32": 88.72283172607422, "bf16": 88.5, "f16": 11.0859375}
"""The largest number of each type whose exponential is finite."""


@rewrites("arith.divf")
def saturate_divisor(op: ir.Operation, symbols: Symbols) -> None:
    if (limit := _LIMITS.get(str(scalar_of(op.result.type)))) is not None:
        for exponential in _exponentials_in(op.operands[1]):
            _saturate(exponential, limit, symbols)


def _exponentials_in(divisor: ir.Value, depth: int = 4) -> Iterator[ir.Operation]:
    """Those among the terms of a sum that serve for nothing but to divide by."""
    source = defining_op(divisor)
    uses = [(use.owner.operation.name, use.operand_number) for use in divisor.uses]
    if source is None or not all(use == ("arith.divf", 1) or (len(uses) == 1 and use[0] in _SUMS) for use in uses):
        return
    if source.name in ("math.exp", "math.expm1"):
        yield source
    elif source.name in _SUMS and depth:
        for term in list(source.operands):
            yield from _exponentials_in(term, depth - 1)


def _saturate(exponential: ir.Operation, limit: float, symbols: Symbols) -> None:
    u, out = Term("u"), Term("out")
    values = {u: exponential.operands[0], out: exponential.result}
    uses = [(use.owner, use.operand_number) for use in exponential.result.uses]
    evaluator = Evaluator(Arithmetic(fast_math=False), values.__getitem__, symbols)
    with ir.InsertionPoint(exponential), exponential.location:
        exponential.operands[0] = evaluator.shaped(where(overflows := u > limit, 0, u), like=values[u])
    with ir.InsertionPoint.after(exponential), exponential.location:
        saturated = evaluator.shaped(where(overflows, inf, out), like=values[u])
    for user, position in uses:
        user.operands[position] = saturated
