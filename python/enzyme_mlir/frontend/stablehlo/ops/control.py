"""Loops, branches and calls, and the ops of the dialects that our own MLIR has, such as `enzyme.autodiff`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from mlir import ir

from enzyme_mlir.dialect.registration import is_known
from enzyme_mlir.frontend.stablehlo.arrays import Array, scalar, stored
from enzyme_mlir.frontend.stablehlo.graph import Block, Op, Value
from enzyme_mlir.frontend.stablehlo.indices import Index, Number, choose, less, value_of
from enzyme_mlir.frontend.stablehlo.layout import cast
from enzyme_mlir.frontend.stablehlo.lowering import FOREIGN, Packing, located, lowers, mlir_type, numbers_in, run
from enzyme_mlir.frontend.stablehlo.ops.shapes import as_scalar
from enzyme_mlir.frontend.stablehlo.scalars import apply, compare, kind_of
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.traversal import constant_of

_UNSIGNED = re.compile(r"(?<=[<x])ui(?=\d+>)")
_OF_FRAMEWORKS = ("arg_attrs", "res_attrs", "mhlo.", "jax.", "sdy.", "tf.")


@lowers("while")
def lower_while(op: Op, *initial: Array) -> list[Array]:
    """What the body hands on unchanged is not carried, since JAX passes all that a loop reads in that way.

    If the loop is `while i < n: ...; i += 1`, as a `scan` is, no counter is carried either.
    """
    test, body = op.blocks
    changing = [n for n, value in enumerate(body.end.operands) if value is not body.arguments[n]]
    steps = {n: step for n in changing if (step := _step_of(body, n)) is not None}
    trips = _trips_of(test, steps, changing, initial)
    steps = {} if trips is None else steps
    changing = [n for n in changing if n not in steps]
    carried = Packing([op.results[n] for n in changing])

    def state(packed: Sequence[ir.Value], done: Number = 0) -> list[Array]:
        arrays = dict(enumerate(initial)) | dict(zip(changing, carried.unpack(packed), strict=True))
        for n, step in steps.items():
            dtype, travelled = initial[n].dtype, as_scalar(done * step, initial[n].dtype)
            arrays[n] = scalar(apply("add", dtype, initial[n].at(), travelled.at()), dtype)
        return list(arrays.values())

    def changes(arrays: Sequence[Array]) -> list[ir.Value]:
        return carried.pack([arrays[n] for n in changing])

    def advance(packed: Sequence[ir.Value], done: Number = 0) -> list[ir.Value]:
        return changes(run(body, state(packed, done)))

    if trips is None:
        results = build.repeat(changes(initial), lambda *x: run(test, state(x))[0].at(), lambda *x: advance(x))
    else:
        results = build.fold(build.index(0), value_of(trips), changes(initial), lambda i, x: advance(x, Index(i)))
    for mark in marks.OF_LOOPS:
        if mark in op.attributes and results:
            mark.put(results[0].owner.operation, _attribute(op, mark))
    return state(results, trips or 0)


def _step_of(body: Block, number: int) -> int | None:
    """The constant that each iteration adds to a carried integer, if that is all it does to it."""
    argument, op = body.arguments[number], body.end.operands[number].op
    is_counter = not argument.shape and kind_of(str(argument.dtype)) == "i"
    if not is_counter or op is None or op.name != "stablehlo.add" or op.operands[0] is not argument:
        return None
    return _constant(op.operands[1])


def _trips_of(test: Block, steps: dict[int, int], changing: Sequence[int], initial: Sequence[Array]) -> Number | None:
    """How often a counted loop runs."""
    comparison = test.end.operands[0].op
    if comparison is None or (comparison.name, comparison.word("comparison_direction")) != ("stablehlo.compare", "LT"):
        return None
    counter, limit = comparison.operands
    positions = {argument: number for number, argument in enumerate(test.arguments)}
    if steps.get(positions.get(counter, -1)) != 1 or positions.get(limit) in changing:
        return None
    if any(op.has_effects for op in test.ops) or (limit.op in test.ops and _constant(limit) is None):
        return None
    (start,) = numbers_in(initial[positions[counter]])
    stop: Number | None = _constant(limit)
    if stop is None:
        (stop,) = numbers_in(initial[positions[limit]] if limit in positions else limit.lowered)
    return choose(less(start, stop), stop - start, 0)


def _constant(integer: Value) -> int | None:
    return integer.op.numbers("value")[0] if integer.op and integer.op.name == "stablehlo.constant" else None


def _choose(op: Op, tests: Sequence[ir.Value], blocks: Sequence[Block]) -> list[ir.Value]:
    """The first block whose test holds, or else the last."""
    if not tests:
        return Packing(op.results).pack(run(blocks[0], []))
    arms = lambda: _choose(op, [], blocks), lambda: _choose(op, tests[1:], blocks[1:])
    return build.branch(tests[0], Packing(op.results).types, *arms)


@lowers("if")
def lower_if(op: Op, condition: Array) -> list[Array]:
    return Packing(op.results).unpack(_choose(op, [condition.at()], op.blocks))


@lowers("case")
def lower_case(op: Op, index: Array) -> list[Array]:
    others = range(len(op.blocks) - 1)
    if (known := constant_of(index.at())) is not None:
        return run(op.blocks[int(known) if known in others else -1], [])
    tests = [compare("EQ", index.dtype, index.at(), number) for number in others]
    return Packing(op.results).unpack(_choose(op, tests, op.blocks))


@lowers("@enzyme.call")
def lower_call(op: Op, *operands: Array) -> list[Array]:
    """`from_jax` defines the callee."""
    callee, results = ir.FlatSymbolRefAttr.get(op.get("callee")), Packing(op.results)
    return results.unpack(
        build.op("func.call", Packing(op.operands).pack(operands), results.types, callee=callee).results
    )


@lowers(FOREIGN)
def copy_op(op: Op, *operands: Any) -> list[Any]:
    """The same op in our MLIR. Its regions may hold StableHLO."""
    context = ir.Context.current
    if not (is_known(op.name.partition(".")[0], context) and context.is_registered_operation(op.name)):
        raise op.refuse("is not an op of any known dialect")
    given = [
        each if value.dtype is None else cast(each.tensor(), mlir_type(value))
        for value, each in zip(op.operands, operands, strict=True)
    ]
    attributes = {name: _attribute(op, name) for name in op.attributes if not name.startswith(_OF_FRAMEWORKS)}
    copy = build.op(op.name, given, [*map(mlir_type, op.results)], len(op.regions), **attributes)
    for number, block in enumerate(op.regions):
        if block is not None:
            target = build.add_block(copy, [*map(mlir_type, block.arguments)], number)
            with ir.InsertionPoint(target):
                returned = run(block, _lowered(block.arguments, target.arguments))
                with located(block.end):
                    copy_op(block.end, *returned)
    return _lowered(op.results, copy.results)


def _lowered(values: Sequence[Value], own: Sequence[ir.Value]) -> list[Any]:
    return [each if value.dtype is None else stored(each, value.dtype) for value, each in zip(values, own, strict=True)]


def _attribute(op: Op, name: str) -> ir.Attribute:
    try:
        return ir.Attribute.parse(_UNSIGNED.sub("i", str(op.attributes[name])))
    except ir.MLIRError:
        raise op.refuse(f"has the attribute '{name}', whose kind is not supported") from None
