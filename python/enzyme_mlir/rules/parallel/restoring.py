"""Marked loops become `scf.parallel`, once no further derivative will be taken."""

from __future__ import annotations

from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.analysis.reductions import is_sum
from enzyme_mlir.interfaces.values import Arithmetic, filled, is_continuous
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.cloning import clone_body, replace
from enzyme_mlir.ir.loops import Loop, phases_of
from enzyme_mlir.ir.traversal import captured_by, find
from enzyme_mlir.rules.parallel.marking import fits_in_buffer
from enzyme_mlir.tape.slots import promote_slots


def restore_parallel_loops(function: ir.Operation) -> None:
    """A marked loop stays in order if it has come to use a stack, or to carry anything but sums."""
    if not any(map(phases_of, find(function, "scf.for"))):
        return
    promote_slots(function)
    marked = [op for op in find(function, "scf.for") if phases_of(op)]
    # Decided before any is rewritten, while the sums of inner loops can still be followed.
    verdicts = [may_run_at_once(Loop(op)) for op in marked]
    for op, is_parallel in reversed(list(zip(marked, verdicts, strict=True))):
        phases = phases_of(op)
        marks.PARALLEL.remove(op)
        if is_parallel:
            with ir.InsertionPoint(op), op.location:
                replace(op, _in_phases(Loop(op), phases))


def may_run_at_once(loop: Loop) -> bool:
    if any(str(value.type).startswith("!enzyme.") for value in captured_by(loop.op)):
        return False
    return all(_is_number(value.type) and is_sum(loop, n) for n, value in enumerate(loop.carried))


def _is_number(type_: ir.Type) -> bool:
    return is_continuous(type_) and fits_in_buffer(type_)


def _in_phases(loop: Loop, phases: int) -> list[ir.Value]:
    lower, upper, step = loop.bounds
    if phases == 1:
        return as_parallel(loop, (lower, upper, step), loop.initial)

    def run_phase(phase: ir.Value, sums: list[ir.Value]) -> list[ir.Value]:
        start = build.integer("addi", lower, build.integer("muli", phase, step))
        return as_parallel(loop, (start, upper, build.integer("muli", step, phases)), sums)

    return build.fold(build.index(0), build.index(phases), loop.initial, run_phase)


def as_parallel(loop: Loop, bounds: Sequence[ir.Value], initial: Sequence[ir.Value]) -> list[ir.Value]:
    """Build an `scf.parallel` with the body of a loop that carries only sums."""
    sums = build.types_of(initial)
    op = build.op("scf.parallel", [*bounds, *initial], sums, 1, operandSegmentSizes=build.segments(1, 1, 1, len(sums)))
    with ir.InsertionPoint(body := build.add_block(op, [loop.counter.type])):
        reduction = build.op("scf.reduce", clone_body(loop.body, [*body.arguments, *no_terms(loop)]), [], len(sums))
    for region, type_ in enumerate(sums):
        with ir.InsertionPoint(combiner := build.add_block(reduction, [type_, type_], region)):
            build.op("scf.reduce.return", [add(*combiner.arguments)])
    return list(op.results)


def no_terms(loop: Loop) -> list[ir.Value]:
    return [no_term(each.type) for each in loop.initial]


def no_term(type_: ir.Type) -> ir.Value:
    """What changes no sum. Adding +0.0 would change a -0.0."""
    return filled(type_, -0.0) if is_continuous(type_) else build.constant(type_, 0)


def add(left: ir.Value, right: ir.Value) -> ir.Value:
    if not is_continuous(left.type):
        return build.integer("addi", left, right)
    return Arithmetic(fast_math=False).apply("arith.addf", [left, right])
