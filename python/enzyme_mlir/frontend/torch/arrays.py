"""Tensors of IR, and the few kinds of loop from which every op is made.

elementwise(out, lambda x, y: x * y, a, b)        a linalg.generic that broadcasts its operands
reduced(a, [1], 0, lambda total, x: total + x)    one that keeps axis 1 with a single cell
tabulated(out, lambda i, j: a[j, b[i]])           one that reads any cells
updated(a, shape, step)                           a nest of scf.for that writes any cells
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import torch
from mlir import ir

from enzyme_mlir.dialect import ops
from enzyme_mlir.frontend.torch.scalars import Scalar, element_type, index, number
from enzyme_mlir.ir import build
from enzyme_mlir.rules.linalg.builders import counter, generic

Size = Any
"""An `int`, or a `torch.SymInt` if it is dynamic. Comparing those would bind the program to the example's answer."""
Subscripts = Sequence[ir.AffineExpr | int]


class Shaped(Protocol):
    """A tensor of PyTorch, an `Array` or a `Form`."""

    @property
    def shape(self) -> Sequence[Size]: ...
    @property
    def dtype(self) -> torch.dtype: ...


class Form(NamedTuple):
    shape: Sequence[Size]
    dtype: torch.dtype


def formula(size: Size) -> Any:
    """An `int`, or else an expression of SymPy. These may be compared freely."""
    expression = size.node.expr if isinstance(size, torch.SymInt) else size
    return expression if getattr(expression, "free_symbols", None) else int(expression)


def is_static(size: Size) -> bool:
    return isinstance(formula(size), int)


def tensor_type(form: Shaped) -> ir.Type:
    extents = [formula(size) if is_static(size) else build.DYNAMIC for size in form.shape]
    return ir.RankedTensorType.get(extents, element_type(form.dtype))


def replaced(items: Iterable[Any], axis: int, item: Any) -> list[Any]:
    """A shape or some indices, with one of them changed."""
    changed = list(items)
    changed[axis] = item
    return changed


@dataclass(frozen=True, eq=False)
class Array:
    """A tensor of IR, with what PyTorch knows of its sizes."""

    value: ir.Value
    shape: tuple[Size, ...]
    dtype: torch.dtype

    @staticmethod
    def of(value: ir.Value, form: Shaped) -> Array:
        type_ = tensor_type(form)
        cast = value if value.type == type_ else build.value("tensor.cast", [value], type_)
        return Array(cast, tuple(form.shape), form.dtype)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_continuous(self) -> bool:
        return self.dtype.is_floating_point or self.dtype.is_complex

    def __getitem__(self, indices: Any) -> Scalar:
        each = indices if isinstance(indices, tuple | list) else [indices]
        return Scalar(build.extract(self.value, [index(i).value for i in each]))

    def with_cell(self, indices: Sequence[Any], cell: Any) -> Array:
        element = number(cell, element_type(self.dtype))
        return Array.of(build.insert(element.value, self.value, [index(i).value for i in indices]), self)

    def detached(self) -> Array:
        if not self.is_continuous:
            return self
        return Array.of(ops.create("enzyme.ignore_derivatives", [self.value], [self.value.type]).result, self)


def _dynamic(sizes: Iterable[Size]) -> list[ir.Value]:
    return [index(size).value for size in sizes if not is_static(size)]


def _static(sizes: Iterable[Size]) -> ir.Attribute:
    return ir.DenseI64ArrayAttr.get([formula(size) if is_static(size) else build.DYNAMIC for size in sizes])


def empty(form: Shaped) -> Array:
    return Array.of(build.value("tensor.empty", _dynamic(form.shape), tensor_type(form)), form)


def filled(form: Shaped, cell: Any) -> Array:
    element = number(cell, element_type(form.dtype))
    operands = [element.value, empty(form).value]
    fill = build.op("linalg.fill", operands, [tensor_type(form)], 1, operandSegmentSizes=build.segments(1, 1))
    with ir.InsertionPoint(body := build.add_block(fill, [element.type] * 2)):
        build.op("linalg.yield", [body.arguments[0]])
    return Array.of(fill.result, form)


# Structured loops


def loops(count: int) -> list[ir.AffineExpr]:
    """The counters of a structured op, from which its subscripts are made."""
    return [ir.AffineDimExpr.get(loop) for loop in range(count)]


def structured(
    count: int, inputs: Sequence[tuple[Array, Subscripts]], output: tuple[Array, Subscripts], body: Callable[..., Any]
) -> Array:
    """A `linalg.generic` of `count` loops. `body` takes the output's cell and those of the inputs."""

    def indexed(array: Array, subscripts: Subscripts) -> tuple[ir.Value, ir.AffineMap]:
        expressions = [ir.AffineConstantExpr.get(each) if isinstance(each, int) else each for each in subscripts]
        return array.value, ir.AffineMap.get(count, 0, expressions)

    def step(read: list[ir.Value], written: list[ir.Value]) -> list[ir.Value]:
        return [number(body(*map(Scalar, [*written, *read])), written[0].type).value]

    return Array.of(generic([indexed(*each) for each in inputs], [indexed(*output)], step).result, output[0])


def _broadcast(operand: Array, shape: Sequence[Size], counters: Sequence[Any]) -> list[Any]:
    """The subscripts of an operand in a nest over `shape`."""
    aligned = zip(operand.shape, shape[len(shape) - operand.rank :], counters[len(shape) - operand.rank :], strict=True)
    return [0 if formula(own) == 1 and formula(whole) != 1 else i for own, whole, i in aligned]


def broadcast_cell(operand: Array, shape: Sequence[Size], indices: Sequence[Scalar]) -> Scalar:
    return operand[_broadcast(operand, shape, indices)]


def elementwise(form: Shaped, body: Callable[..., Any], *operands: Any) -> Array:
    """`body` gets a cell of each operand that is an array, and the other operands as they are."""
    counters = loops(len(form.shape))
    inputs = [(each, _broadcast(each, form.shape, counters)) for each in operands if isinstance(each, Array)]

    def step(_: Scalar, *cells: Scalar) -> Any:
        remaining = iter(cells)
        return body(*(next(remaining) if isinstance(each, Array) else each for each in operands))

    return structured(len(counters), inputs, (empty(form), counters), step)


def tabulated(form: Shaped, cell: Callable[..., Any]) -> Array:
    """`cell` gets the indices."""
    return elementwise(form, lambda: cell(*map(position, range(len(form.shape)))))


def position(axis: int) -> Scalar:
    """Inside the body of a structured loop: how far it is along an axis."""
    return Scalar(counter(axis))


def reduced(
    x: Array, axes: Sequence[int], start: Any, body: Callable[..., Any], *others: Array, dtype: Any = None
) -> Array:
    """`body` gets the running result, and the cells of `x` and `others`. Each of `axes` is left with one cell."""
    counters = loops(x.rank)
    shape = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
    output = filled(Form(shape, dtype or x.dtype), start), [0 if a in axes else i for a, i in enumerate(counters)]
    return structured(x.rank, [(each, _broadcast(each, x.shape, counters)) for each in (x, *others)], output, body)


def converted(x: Array, form: Shaped) -> Array:
    """Broadcast, and of that dtype."""
    is_same = x.dtype == form.dtype and [*map(formula, x.shape)] == [*map(formula, form.shape)]
    return x if is_same else elementwise(form, lambda cell: cell, x)


def permuted(x: Array, order: Sequence[int]) -> Array:
    order, counters = [axis % x.rank for axis in order], loops(x.rank)
    if order == sorted(order):
        return x
    output = empty(Form([x.shape[axis] for axis in order], x.dtype))
    subscripts = [counters[order.index(axis)] for axis in range(x.rank)]
    return structured(x.rank, [(x, subscripts)], (output, counters), lambda _, cell: cell)


# Loops that write where they like


def updated(x: Array, shape: Sequence[Size], step: Callable[[Array, list[Scalar]], Array]) -> Array:
    """Pass `x` through `step` once for each index of `shape`, in order."""

    def body(counters: list[ir.Value], carried: list[ir.Value]) -> list[ir.Value]:
        return [step(Array.of(carried[0], x), [*map(Scalar, counters)]).value]

    return Array.of(build.fold_nest([index(size).value for size in shape], [x.value], body)[0], x)


def scanned(form: Shaped, axis: int, start: Sequence[Any], step: Callable[..., Sequence[Scalar]]) -> Array:
    """Along each row, `step(indices, *state)` gives the next state. The first value of that is the row's next cell."""

    def row(result: Array, first: list[Scalar]) -> Array:
        def body(i: ir.Value, carried: list[ir.Value]) -> list[ir.Value]:
            indices = replaced(first, axis, Scalar(i))
            state = step(indices, *map(Scalar, carried[1:]))
            return [Array.of(carried[0], form).with_cell(indices, state[0]).value, *(each.value for each in state)]

        initial = [result.value, *(each.value for each in start)]
        return Array.of(build.fold(index(0).value, index(form.shape[axis]).value, initial, body)[0], form)

    return updated(empty(form), replaced(form.shape, axis, 1), row)


# Changes of shape


class Box(NamedTuple):
    """Evenly spaced cells of an array."""

    offsets: Sequence[Size]
    sizes: Sequence[Size]
    strides: Sequence[Size]

    @staticmethod
    def along(shape: Sequence[Size], axis: int, start: Size, length: Size, step: Size = 1) -> Box:
        zeros, ones = [0] * len(shape), [1] * len(shape)
        return Box(replaced(zeros, axis, start), replaced(shape, axis, length), replaced(ones, axis, step))

    def read(self, x: Array) -> Array:
        return self._slice("tensor.extract_slice", [x.value], Form(self.sizes, x.dtype))

    def write(self, x: Array, part: Array) -> Array:
        return self._slice("tensor.insert_slice", [reshaped(part, self.sizes).value, x.value], x)

    def _slice(self, name: str, tensors: list[ir.Value], form: Shaped) -> Array:
        if 0 in map(formula, self.sizes):
            return Array.of(tensors[1], form) if tensors[1:] else empty(form)
        dynamic = [*map(_dynamic, self)]
        attributes = {f"static_{field}": _static(sizes) for field, sizes in self._asdict().items()}
        attributes["operandSegmentSizes"] = build.segments(*[1] * len(tensors), *map(len, dynamic))
        return Array.of(
            build.value(name, [*tensors, *itertools.chain(*dynamic)], tensor_type(form), **attributes), form
        )


def reshaped(x: Array, shape: Sequence[Size]) -> Array:
    """Merge axes as little as possible, and then split them: MLIR sees through those, and not through a reshape."""
    form, old, new = Form(shape, x.dtype), [*map(formula, x.shape)], [*map(formula, shape)]
    if old == new:
        return x
    if 0 in old:
        return empty(form)
    if not old or not new:
        name, attributes = ("expand", {"static_output_shape": _static(shape)}) if new else ("collapse", {})
        return _regrouped(name, x.value, [], form, **attributes)
    merged, split = _groups(old, new)
    value = x.value
    if len(merged) < len(old):
        value = _regrouped("collapse", value, merged, Form(_products(x.shape, merged), x.dtype)).value
    middle = Array.of(value, Form(_products(shape, split), x.dtype))
    if len(split) == len(new):
        return Array.of(middle.value, form)
    return _regrouped("expand", middle.value, split, form, _dynamic(shape), static_output_shape=_static(shape))


def _groups(*shapes: list[Any]) -> list[list[range]]:
    """Cut each shape into runs of axes, wherever both have counted the same number of cells."""
    counted = [[*itertools.accumulate(shape, operator.mul)] for shape in shapes]
    old, new = counted
    common = [count for count in dict.fromkeys(old) if count in new and count not in (1, old[-1], new[-1])]
    cuts = [[0, *(each.index(count) + 1 for count in common), len(each)] for each in counted]
    return [[*itertools.starmap(range, itertools.pairwise(each))] for each in cuts]


def _products(shape: Sequence[Size], groups: list[range]) -> list[Size]:
    return [math.prod(shape[axis] for axis in group) for group in groups]


def _regrouped(
    name: str, x: ir.Value, groups: list[range], form: Form, sizes: Sequence[ir.Value] = (), **attributes: ir.Attribute
) -> Array:
    attributes["reassociation"] = ir.Attribute.parse(str([*map(list, groups)]))
    return Array.of(build.value(f"tensor.{name}_shape", [x, *sizes], tensor_type(form), **attributes), form)
