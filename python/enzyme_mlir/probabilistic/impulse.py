"""`--expand-impulse`: `simulate` and `generate` become calls of traced copies, and any other `sample` just draws.

A trace is one row of floats: the cells of the selected choices, in the order of the selection. The tensor that
`generate` is given has the same form, for its `constrained_addresses`.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.dialect import ops
from enzyme_mlir.dialect.signatures import function_type
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import body_of, ops_in, walk
from enzyme_mlir.probabilistic.generative import SAMPLE, Address, GenerativeFunctions, value_types
from enzyme_mlir.probabilistic.tracing import Frame, Recorder, Run, Tracer, as_float, check_state, draw, is_score
from enzyme_mlir.support.errors import InputError, Note, position_of

_RUNS = ("impulse.simulate", "impulse.generate")

Columns = tuple[tuple[Address, int], ...]
"""The column at which each address starts."""


def symbol_of(sample: ir.Operation) -> int | None:
    return _number(sample.attributes["symbol"]) if "symbol" in sample.attributes else None


def _number(symbol: ir.Attribute) -> int:
    return int(str(symbol).removeprefix("#impulse.symbol<").removesuffix(">").partition(":")[0])


def expand(module: ir.Operation) -> None:
    """Replace every op of the `impulse` dialect, in this module and in those inside it."""
    for inner in ops_in(body_of(module)):
        if inner.name == "builtin.module":
            expand(inner)
    tracer = Tracer(Symbols(module))
    # A copy of a model holds the runs that the model held when it was copied. They come in the next round.
    while runs := [op for op in walk(module) if op.name in _RUNS]:
        for op in runs:
            with ir.InsertionPoint(op), op.location:
                results = _call_run(op, tracer)
            replace(op, results)
    for op in [op for op in walk(module) if op.name == SAMPLE]:
        with ir.InsertionPoint(op), op.location:
            results = draw(op, tracer.symbols)
        replace(op, results)


def _call_run(op: ir.Operation, tracer: Tracer) -> list[ir.Value]:
    model, results = op.attributes["fn"].value, build.types_of(op.results)
    signature = function_type(tracer.symbols[model])
    count = len(signature.inputs)
    arguments, given = list(op.operands)[:count], list(op.operands)[count:]
    check_state(op, signature.inputs, signature.results)
    if tracer.symbols[model].name != "func.func":
        raise InputError(op.location, f"the model of '{op.name}' must be a 'func.func'")
    if results[2:] != list(signature.results) or not is_score(results[1]):
        raise InputError(op.location, f"'{op.name}' must give a trace, a float weight, and the results of '{model}'")
    selected = _columns(op, "selection", results[0], tracer.generative)
    constrained = _columns(op, "constrained_addresses", given[0].type, tracer.generative) if given else ()

    name = f"{model}.{op.name.removeprefix('impulse.')}"
    function = tracer.symbols.add_function(name, build.types_of([*given, *arguments]), results)
    parameters = list(body_of(function).arguments)
    with ir.InsertionPoint(body_of(function)):
        recorder, blank = _Rows(selected, constrained), build.constant(results[0], 0)
        total, (trace,), returned = tracer.run(model, recorder, parameters[: len(given)], [blank], parameters[-count:])
        build.op("func.return", [trace, as_float(total, results[1]), *returned])
    return build.call(function, [*given, *arguments])


def _columns(op: ir.Operation, attribute: str, row: ir.Type, generative: GenerativeFunctions) -> Columns:
    if not isinstance(row, ir.RankedTensorType) or not isinstance(row.element_type, ir.FloatType):
        raise InputError(op.location, f"the choices of '{attribute}' go in a tensor of floats, not in {row}")
    addresses = [tuple(map(_number, address)) for address in op.attributes[attribute]]
    found = generative.addresses(op.attributes["fn"].value, symbol_of, max(map(len, addresses), default=0))
    columns: dict[Address, int] = {}
    width = 0
    for address in addresses:
        what = f"'{attribute}' names the address {list(address)}"
        if address in columns or address not in found:
            raise InputError(op.location, f"{what}{' twice' if address in columns else ', where there is no choice'}")
        choice = found[address].choice
        here = [Note("the choice is here", position_of(choice.location))]
        if found[address].repeats:
            hint = "draw all of its values at once, as a tensor"
            raise InputError(op.location, f"{what}, which one run may visit several times", notes=here, hint=hint)
        if not all(_fits(type_, row.element_type) for type_ in value_types(choice)):
            message = f"{what}, whose value is not {row.element_type} or a tensor of it with a static shape"
            raise InputError(op.location, message, notes=here)
        columns[address], width = width, width + sum(map(_cells, value_types(choice)))
    if row.shape != [1, width]:
        raise InputError(op.location, f"'{attribute}' needs a tensor<1x{width}x{row.element_type}>, not {row}")
    return tuple(columns.items())


def _fits(type_: ir.Type, element: ir.Type) -> bool:
    is_static = isinstance(type_, ir.RankedTensorType) and type_.has_static_shape
    return (type_.element_type if is_static else type_) == element


def _cells(type_: ir.Type) -> int:
    return math.prod(type_.shape) if isinstance(type_, ir.RankedTensorType) else 1


@dataclass(frozen=True)
class _Rows(Recorder):
    """Its context is the given tensor, if any, and its state the trace. Addresses start from the current model."""

    selected: Columns
    constrained: Columns

    def choose(self, choice: ir.Operation, frame: Frame) -> list[ir.Value]:
        given = [_read(frame.context[0], column, type_) for column, type_ in _values_in(self.constrained, choice)]
        return [choice.operands[0], *given] if given else draw(choice, frame.symbols)

    def record(self, choice: ir.Operation, frame: Frame, values: Sequence[ir.Value], score: ir.Value) -> ir.Value:
        (trace,) = frame.state
        for (column, _), value in zip(_values_in(self.selected, choice), values, strict=False):
            ops.set_(trace, _write(ops.get(trace), column, value))
        return score

    def enter(self, sample: ir.Operation, frame: Frame, run: Run) -> list[ir.Value]:
        def inside(columns: Columns) -> Columns:
            return tuple((address[1:], column) for address, column in columns if address[:1] == (symbol_of(sample),))

        return run(_Rows(inside(self.selected), inside(self.constrained)), frame.context, list(sample.operands))


def _values_in(columns: Columns, choice: ir.Operation) -> Iterator[tuple[int, ir.Type]]:
    """Where each value of a choice starts, if it has a column."""
    if (column := dict(columns).get((symbol_of(choice),))) is not None:
        for type_ in value_types(choice):
            yield column, type_
            column += _cells(type_)


def _read(row: ir.Value, column: int, type_: ir.Type) -> ir.Value:
    element = row.type.element_type
    if is_score(type_):
        return as_float(build.extract(row, [build.index(0), build.index(column)]), type_)
    flat = ir.RankedTensorType.get([_cells(type_)], element)
    cells = build.value("tensor.extract_slice", [row], flat, **_window(column, type_, 1))
    if type_.rank == 1:
        return cells
    shape = ir.DenseI64ArrayAttr.get(type_.shape)
    return build.value(
        "tensor.expand_shape", [cells], type_, reassociation=_one_group(type_), static_output_shape=shape
    )


def _write(row: ir.Value, column: int, value: ir.Value) -> ir.Value:
    element, type_ = row.type.element_type, value.type
    if is_score(type_):
        return build.insert(as_float(value, element), row, [build.index(0), build.index(column)])
    if type_.rank > 1:
        flat = ir.RankedTensorType.get([_cells(type_)], element)
        value = build.value("tensor.collapse_shape", [value], flat, reassociation=_one_group(type_))
    return build.value("tensor.insert_slice", [value, row], row.type, **_window(column, type_, 2))


def _window(column: int, type_: ir.Type, tensors: int) -> dict[str, ir.Attribute]:
    return {
        "static_offsets": ir.DenseI64ArrayAttr.get([0, column]),
        "static_sizes": ir.DenseI64ArrayAttr.get([1, _cells(type_)]),
        "static_strides": ir.DenseI64ArrayAttr.get([1, 1]),
        "operandSegmentSizes": build.segments(*[1] * tensors, 0, 0, 0),
    }


def _one_group(type_: ir.Type) -> ir.Attribute:
    return ir.Attribute.parse(str([list(range(type_.rank))]))
