"""Jacobians and Hessians.

`enzyme.jacobian` picks the mode and the width. It takes tensors, so it gets a wrapper on those.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from mlir import ir

from enzyme_mlir.api.entries import values
from enzyme_mlir.api.entries.primal import Primal, define, mark_distinct
from enzyme_mlir.api.entries.transformations import Derivative, Gradient, Transformation, VariedOutputs
from enzyme_mlir.api.entries.values import Tree, element_of, is_buffer, one_or_all, shape_of
from enzyme_mlir.backend.failures import require
from enzyme_mlir.dialect import ops
from enzyme_mlir.dialect.activity import Activity
from enzyme_mlir.dialect.requests import Request
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.symbols import name_of
from enzyme_mlir.support.errors import InputError

_LANES = 8


def as_tensor(value: ir.Value) -> ir.Value:
    """A copy of a buffer's contents. Any other value is returned as it is."""
    if not is_buffer(value.type):
        return value
    type_ = ir.RankedTensorType.get(value.type.shape, value.type.element_type)
    blank = build.value("tensor.empty", build.dynamic_sizes(value), type_)
    return build.fold_nest(
        values.sizes(value), [blank], lambda at, carried: [build.insert(build.load(value, at), carried[0], at)]
    )[0]


def _block_type(output: ir.Type, input_: ir.Type) -> ir.Type:
    first, second = element_of(output), element_of(input_)
    element = first if first == second else ir.F64Type.get() if 64 in (first.width, second.width) else ir.F32Type.get()
    return ir.RankedTensorType.get(shape_of(output) + shape_of(input_), element)


def refuse_complex(primal: Primal, wrt: Sequence[int]) -> None:
    """Raise an error unless the inputs and outputs are real."""
    types = [*primal.float_outputs, *(primal.inputs[position] for position in wrt)]
    if any(isinstance(element_of(type_), ir.ComplexType) for type_ in types):
        raise InputError(
            primal.function.location,
            f"no single matrix holds the derivative of '{primal.name}', which is over complex numbers",
            hint="use jvp or vjp, or pass the real and imaginary parts apart",
        )


def _blocks(
    primal: Primal, inner: Transformation, arguments: list[ir.Value], wrt: Sequence[int], mode: str | None
) -> list[list[ir.Value]]:
    """The blocks of a Jacobian: a row for each result of `inner`, and a column for each of `wrt`.

    Each block has the axes of its output, and then those of its input.
    """
    refuse_complex(primal, wrt)

    def body(parameters: list[ir.Value]) -> Tree:
        copies = {
            position: values.duplicate(parameters[position]) for position in wrt if is_buffer(primal.inputs[position])
        }
        outputs = values.leaves(inner.emit(primal, [copies.get(i, each) for i, each in enumerate(parameters)]))
        tensors = tuple(map(as_tensor, outputs))
        values.release([*copies.values(), *outputs])
        return tensors

    operands = [as_tensor(argument) if i in wrt else argument for i, argument in enumerate(arguments)]
    function, outputs = define(primal.symbols, f"{primal.name}_on_tensors", build.types_of(operands), body)
    mark_distinct(function)
    marks.USERS_NAME.put(function, ir.StringAttr.get(primal.name))
    activities = tuple(Activity.ACTIVE if i in wrt else Activity.CONST for i in range(len(operands)))
    request = Request("", True, activities, (Activity.ACTIVE,) * len(outputs), strong_zero=primal.strong_zero)
    request = replace(request, width=_LANES) if primal.footprint.varies else request
    attributes = request.attributes() | {"fn": ir.FlatSymbolRefAttr.get(name_of(function))}
    attributes |= {"mode": ir.StringAttr.get(mode)} if mode else {}
    columns = sorted(wrt)
    block_types = [_block_type(output.type, operands[position].type) for output in outputs for position in columns]
    results = ops.create("enzyme.jacobian", operands, block_types, attributes).results
    if primal.footprint.varies:
        _require_one_run(primal, [operands[position] for position in columns], list(results)[:: len(wrt)], mode)
    blocks = [block if block.type.rank else values.cell(block, []) for block in results]
    return [[blocks[row * len(wrt) + columns.index(position)] for position in wrt] for row in range(len(outputs))]


def _require_one_run(primal: Primal, inputs: list[ir.Value], blocks: list[ir.Value], mode: str | None) -> None:
    """Assert that one run covers the whole Jacobian, for a function whose outputs may vary from run to run.

    Lanes from different runs would be derivatives of different functions. `blocks` are those of the first input.
    """

    def cells(shapes: Iterable[list[ir.Value]]) -> ir.Value:
        return functools.reduce(functools.partial(build.integer, "addi"), map(build.product, shapes))

    rank = len(shape_of(inputs[0].type))
    rows = cells(values.sizes(block)[: block.type.rank - rank] for block in blocks)
    few_columns, few_rows = (build.compare("ule", count, _LANES) for count in (cells(map(values.sizes, inputs)), rows))
    either = build.integer("ori", few_columns, build.compare("eq", rows, 1))
    message = (
        f"this runs '{primal.name}' several times, and that calls a function which may give other results each time;"
        " use vjp, or declare that function __attribute__((const)) in C or llvm.readnone in MLIR"
    )
    require({"forward": few_columns, "reverse": few_rows, None: either}[mode], "assertion", message)


@dataclass(frozen=True)
class Jacobian(Derivative):
    """`Program.jacobian`."""

    label = "jacobian"
    allows_overlap = False
    mode: str | None = None

    def emit(self, primal: Primal, arguments: list[ir.Value]) -> Tree:
        rows = _blocks(primal, VariedOutputs(), arguments, self.positions(primal), self.mode)
        return one_or_all([self.like_wrt(row) for row in rows])


@dataclass(frozen=True)
class Hessian(Derivative):
    """Forward mode over reverse mode."""

    label = "hessian"
    allows_overlap = False

    def emit(self, primal: Primal, arguments: list[ir.Value]) -> Tree:
        rows = _blocks(primal, Gradient(self.wrt), arguments, self.positions(primal), "forward")
        return self.like_wrt([self.like_wrt(row) for row in rows])
