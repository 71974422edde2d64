"""A carried integer that counts is computed from the loop's counter. It then needs no tape, and subscripts show it.

    k = 0                                       for i in 0..n:
    for i in 0..n:                                  for j in 0..i:
        for j in 0..i:  use(k);  k += 1                 use(i * (i - 1) / 2 + j)

Inner loops come first. What one adds in all is what an iteration of the next adds, and that may grow with its counter.
"""

from __future__ import annotations

from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.analysis.indices import Polynomial, width_of
from enzyme_mlir.ir import build
from enzyme_mlir.ir.loops import Loop, is_loop, loop_ops
from enzyme_mlir.ir.traversal import ancestors, defining_op
from enzyme_mlir.prepare.hoisting import hoist_pure_ops
from enzyme_mlir.prepare.trip_counts import narrow_losslessly


@dataclass(frozen=True)
class _Growth:
    """Each iteration adds `slope * counter + rest`."""

    slope: Polynomial
    rest: Polynomial
    may_wrap: bool = False


def solve_all_inductions(function: ir.Operation) -> bool:
    """Returns whether there were any. They stay carried, but unused."""
    has_solved = False
    for op in loop_ops(function):
        if any(width_of(result) > 1 for result in op.results) and Loop(op).is_normal:
            with op.location:
                hoist_pure_ops(op)
                has_solved |= solve_inductions(Loop(op))
    return has_solved


def solve_inductions(loop: Loop) -> bool:
    """The same for one normal loop."""
    growths = {position: growth for position in range(len(loop.carried)) if (growth := _growth_of(loop, position))}
    for position, growth in growths.items():
        initial = loop.op.operands[len(loop.bounds) + position]
        with ir.InsertionPoint.at_block_begin(loop.body):
            passed = build.integer("subi", loop.counter, loop.lower)
            loop.carried[position].replace_all_uses_with(_advance(initial, growth, loop, passed))
        with ir.InsertionPoint(loop.op):
            loop.results[position].replace_all_uses_with(_advance(initial, growth, loop, _trips(loop)))
    return bool(growths)


def _growth_of(loop: Loop, position: int) -> _Growth | None:
    carried, yielded = loop.carried[position], loop.yielded[position]
    if not 1 < width_of(carried) <= 64 or carried == yielded:
        return None
    slope, rest = (Polynomial.of(yielded) - Polynomial.opaque(carried)).split(loop.counter)
    if not any(map(loop.defines, (*slope.unknowns, *rest.unknowns))):
        return _Growth(slope, rest)
    update = defining_op(yielded)
    if update is None or update.name != "arith.addi" or carried not in list(update.operands):
        return None
    amount = update.operands[update.operands[0] == carried]
    return None if loop.defines(amount) else _Growth(Polynomial(), Polynomial.of(amount), may_wrap=True)


def _trips(loop: Loop) -> ir.Value:
    """Without the usual maximum if the loops around show it to be idle, so that the number stays a polynomial."""
    span = Polynomial.of(loop.upper) - Polynomial.of(loop.lower)
    bounds = span.bounds([Loop(op) for op in ancestors(loop.op) if is_loop(op)])
    return span.build() if bounds is not None and bounds[0].is_never_negative() else loop.trips()


def _advance(initial: ir.Value, growth: _Growth, loop: Loop, iterations: ir.Value) -> ir.Value:
    first = growth.slope * Polynomial.of(loop.lower) + growth.rest
    total = build.integer("muli", iterations, first.build())
    if growth.slope.terms:  # Halving the even one of t and t - 1 first keeps their product from overflowing.
        odd = build.integer("ori", build.integer("subi", iterations, 1), 1)
        pairs = build.integer("muli", build.integer("shrui", iterations, 1), odd)
        total = build.integer("addi", total, build.integer("muli", pairs, growth.slope.build()))
    if growth.may_wrap or width_of(initial) == width_of(total):
        return build.integer("addi", initial, build.cast_index(total, initial.type))
    return narrow_losslessly(build.integer("addi", build.cast_index(initial, total.type), total), initial.type)
