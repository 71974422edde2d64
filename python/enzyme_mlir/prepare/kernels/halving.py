"""A loop that halves or doubles its counter, as a tree reduction does, becomes a counted loop.

    s = first                               count = how often the loop would run
    while s > 0:                ->          for k in 0..count:
        use(s);  s = s / 2                      use(first / 2^k)

The adjoint of a while loop needs a stack, which would have to be on the heap of a device. This one needs no tape for s.
"""

from __future__ import annotations

from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import ValueMap, clone, clone_body, replace
from enzyme_mlir.ir.gpu import Launch
from enzyme_mlir.ir.queries import is_pure
from enzyme_mlir.ir.sizes import bits_of
from enzyme_mlir.ir.traversal import blocks_in, constant_of, defining_op, find, is_defined_in, terminator_of

_SHIFTS = ("arith.shli", "arith.shrui", "arith.shrsi")
_SCALINGS = ("arith.muli", "arith.divui", "arith.divsi")


def count_halving_loops(function: ir.Operation) -> None:
    """For a function that holds kernels, or that their threads call."""
    for loop in reversed(find(function, "scf.while")):
        for position in range(len(loop.operands)):
            if (step := _step_of(loop, position)) is not None and (test := _test_of(loop, position)) is not None:
                with ir.InsertionPoint(loop), loop.location:
                    replace(loop, _counted(loop, position, step, test))
                break


def _step_of(loop: ir.Operation, position: int) -> ir.Operation | None:
    """The one op by which a carried value changes, if that halves or doubles it."""
    before, after = blocks_in(loop)
    passed = dict(zip(after.arguments, list(terminator_of(before).operands)[1:], strict=True))
    yielded = terminator_of(after).operands[position]
    step = defining_op(passed.get(yielded, yielded))
    if (
        step is None
        or step.name not in (*_SHIFTS, *_SCALINGS)
        or constant_of(step.operands[1]) != 1 + (step.name in _SCALINGS)
    ):
        return None
    return step if passed.get(step.operands[0], step.operands[0]) == before.arguments[position] else None


def _test_of(loop: ir.Operation, position: int) -> list[ir.Operation] | None:
    """The ops that decide whether the loop goes on, in order. None unless they look only at that carried value."""
    before = blocks_in(loop)[0]
    pending, test = [terminator_of(before).operands[0]], []
    for value in pending:
        if is_defined_in(value, loop) and value != before.arguments[position]:
            if (op := defining_op(value)) is None or len(op.regions) or not is_pure(op):
                return None
            test.append(op)
            pending += op.operands
    return list(dict.fromkeys(reversed(test)))


def _counted(loop: ir.Operation, position: int, step: ir.Operation, test: Sequence[ir.Operation]) -> list[ir.Value]:
    before, after = blocks_in(loop)
    first, launch, bits = loop.operands[position], Launch.around(loop), bits_of(step.result.type)

    def goes_on(counter: ir.Value, count: ir.Value) -> ir.Value:
        values: ValueMap = {before.arguments[position]: counter}
        for op in test:
            clone(op, values)
        condition = terminator_of(before).operands[0]
        return build.integer("andi", values.get(condition, condition), build.compare("ult", count, bits))

    def stepped(counter: ir.Value, times: ir.Value) -> ir.Value:
        amount = build.cast_index(times, counter.type)
        if step.name in _SCALINGS:
            amount = build.integer("shli", build.constant(counter.type, 1), amount)
        return build.value(step.name, [counter, amount], counter.type)

    def with_counter(carried: Sequence[ir.Value], counter: ir.Value) -> list[ir.Value]:
        return clone_body(before, [*carried[:position], counter, *carried[position + 1 :]])[1:]

    inputs = [first, *(each for op in test for each in op.operands if not is_defined_in(each, loop))]
    is_for_host = launch is not None and not any(is_defined_in(each, launch.op) for each in inputs)
    with ir.InsertionPoint(launch.op if launch and is_for_host else loop):
        last, count = build.repeat(
            [first, build.index(0)], goes_on, lambda s, n: [stepped(s, build.index(1)), build.integer("addi", n, 1)]
        )
        count = build.integer("minsi", count, bits)  # Which shows that it is small.
    carried = build.fold(
        build.index(0),
        count,
        list(loop.operands),
        lambda k, values: clone_body(after, with_counter(values, stepped(first, k))),
    )
    return with_counter(carried, last)
