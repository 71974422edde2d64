"""Reductions, scans and products of vectors.

A sum is linear, and the adjoints of a contraction are contractions. Every other kind of reduction is rewritten as a
chain of `arith` ops, first lane first, whose rules settle zeros in a product and ties in a maximum.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from itertools import product
from math import inf, nan

from mlir import ir

from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.interfaces.registry import forward, register, reverse, rewrites
from enzyme_mlir.interfaces.terms import compare
from enzyme_mlir.interfaces.values import is_continuous, scalar_of, with_scalar, zero
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.rules.families import linear
from enzyme_mlir.rules.linalg.builders import along
from enzyme_mlir.rules.vector.builders import (
    add_along,
    broadcast,
    extract,
    fixed_shape,
    insert,
    spread,
    transpose,
    untranspose,
)

_NEUTRAL = {"add": -0.0, "mul": 1.0, "maximumf": -inf, "minimumf": inf, "maxnumf": nan, "minnumf": nan}

Laid = tuple[ir.Value, list[int]]
"""A vector or a scalar, and the loop of a contraction that runs along each of its axes."""


def _kind_of(op: ir.Operation) -> str:
    return str(op.attributes["kind"]).removeprefix("#vector.kind<").removesuffix(">")


def _combine(kind: str, left: ir.Value, right: ir.Value) -> ir.Value:
    return build.value(f"arith.{kind.removesuffix('f')}f", [left, right], left.type)


def _reduce(
    kind: str, vector: ir.Value, axes: Sequence[int], start: ir.Value | None, mask: ir.Value | None
) -> ir.Value:
    if mask is not None:
        vector = build.select(mask, vector, build.constant(vector.type, _NEUTRAL[kind]))
    if kind == "add" and axes:
        return add_along(vector, axes, start)
    leading = transpose(vector, [*axes, *(axis for axis in range(vector.type.rank) if axis not in axes)])
    slices = [extract(leading, at) for at in product(*map(range, fixed_shape(leading.type)[: len(axes)]))]
    return reduce(partial(_combine, kind), slices if start is None else [start, *slices])


def _reduced_axes(op: ir.Operation) -> list[int]:
    is_whole = op.name == "vector.reduction"
    return [*range(op.operands[0].type.rank)] if is_whole else sorted(op.attributes["reduction_dims"])


def _expand_reduction(op: ir.Operation, mask: ir.Value | None) -> ir.Value:
    vector, *start = op.operands
    return _reduce(_kind_of(op), vector, _reduced_axes(op), start[0] if start else None, mask)


def _transpose_sum(op: ir.Operation, d: ir.Value, sweep: ReverseSweep) -> list[ir.Value]:
    source, *start = build.types_of(op.operands)
    kept = [axis for axis in range(source.rank) if axis not in _reduced_axes(op)]
    return [spread(d, kept, source), *[d] * len(start)]


linear("vector.reduction", _transpose_sum)
linear("vector.multi_reduction", _transpose_sum)


@rewrites("vector.scan")
def expand_scan(op: ir.Operation, symbols: Symbols) -> None:
    source, running = op.operands
    if not is_continuous(source.type):
        return
    axis, is_inclusive = op.attributes["reduction_dim"].value, op.attributes["inclusive"].value
    order = [axis, *(other for other in range(source.type.rank) if other != axis)]
    leading = scanned = transpose(source, order)
    slices = [extract(leading, [position]) for position in range(fixed_shape(leading.type)[0])]
    for position, each in enumerate(slices if is_inclusive else [extract(running, []), *slices[:-1]]):
        running = _combine(_kind_of(op), running, each) if position else each
        scanned = insert(running, scanned, [position])
    replace(op, [untranspose(scanned, order), broadcast(running, op.results[1].type)])


# Products.


def _factors_and_total(op: ir.Operation) -> list[Laid]:
    maps = op.attributes["indexing_maps"]
    return [
        (value, [index.position for index in each.value.results]) for value, each in zip(op.operands, maps, strict=True)
    ]


def _over_all_loops(factors: Sequence[Laid], element: ir.Type) -> list[ir.Value]:
    """The factors as vectors with an axis for each loop, and with these elements."""
    axes = {loop: (value.type, axis) for value, loops in factors for axis, loop in enumerate(loops)}
    shape, scalable = zip(
        *((t.shape[axis], t.scalable_dims[axis]) for _, (t, axis) in sorted(axes.items())), strict=True
    )
    whole = ir.VectorType.get(list(shape), element, scalable=list(scalable))
    return [spread(_widened(value, element), loops, whole) for value, loops in factors]


def _widened(value: ir.Value, element: ir.Type) -> ir.Value:
    if scalar_of(value.type) == element:
        return value
    return build.value("arith.extf", [value], with_scalar(value.type, element))


def _reduce_into(kind: str, terms: ir.Value, total: Laid, mask: ir.Value | None = None) -> ir.Value:
    start, kept = total
    order = [*(loop for loop in range(terms.type.rank) if loop not in kept), *kept]
    axes = range(len(order) - len(kept))
    return _reduce(kind, transpose(terms, order), axes, start, None if mask is None else transpose(mask, order))


def _multiply(factors: Sequence[ir.Value], mask: ir.Value | None) -> ir.Value:
    """A lane that is masked off may hold a NaN, which even a zero adjoint would carry to the other factor."""
    return _combine("mul", *(each if mask is None else build.select(mask, each, zero(each.type)) for each in factors))


def _expand_contraction(op: ir.Operation, mask: ir.Value | None) -> ir.Value:
    *factors, total = _factors_and_total(op)
    terms = _multiply(_over_all_loops(factors, scalar_of(op.result.type)), mask)
    return _reduce_into(_kind_of(op), terms, total, mask)


def _expand_outer_product(op: ir.Operation, mask: ir.Value | None) -> ir.Value:
    (left, right, *start), type_ = op.operands, op.result.type
    terms = _multiply([spread(left, [0], type_), broadcast(right, type_)], mask)
    if not start:
        return terms
    combined = _combine(_kind_of(op), start[0], terms)
    return combined if mask is None else build.select(mask, combined, start[0])


EXPANSIONS = {
    "vector.reduction": _expand_reduction,
    "vector.multi_reduction": _expand_reduction,
    "vector.contract": _expand_contraction,
    "vector.outerproduct": _expand_outer_product,
}
"""Each computes its op's result in simpler ops, under a mask or not."""


@rewrites(*EXPANSIONS)
def expand_unless_sum(op: ir.Operation, symbols: Symbols) -> None:
    if not is_continuous(op.result.type) or op.parent.name == "vector.mask":
        return
    is_uniform = len({scalar_of(operand.type) for operand in op.operands}) == 1
    if op.name == "vector.outerproduct" or _kind_of(op) != "add" or not is_uniform:
        replace(op, [EXPANSIONS[op.name](op, None)])


def _add_product(sweep: ForwardSweep | ReverseSweep, d: Laid, factor: Laid, total: Laid) -> ir.Value:
    """`total + d * factor`: a contraction, if that op can say it."""
    operands = d, factor, total
    loops = sorted({loop for _, each in operands for loop in each})
    is_shared = all(sum(loop in each for _, each in operands) > 1 for loop in loops)
    if is_shared and d[1] and len(total[1]) < len(loops) and not sweep.task.request.strong_zero:
        kinds = ["parallel" if loop in total[1] else "reduction" for loop in loops]
        return build.value(
            "vector.contract",
            [value for value, _ in operands],
            total[0].type,
            indexing_maps=ir.ArrayAttr.get([ir.AffineMapAttr.get(along(each, len(loops))) for _, each in operands]),
            iterator_types=ir.ArrayAttr.get([ir.Attribute.parse(f"#vector.iterator_type<{kind}>") for kind in kinds]),
        )
    ds, factors, _ = _over_all_loops(operands, scalar_of(total[0].type))
    terms = sweep.arithmetic.apply("arith.mulf", [ds, factors])
    if sweep.task.request.strong_zero:
        is_spoilt = build.integer("andi", compare("OEQ", ds, zero(ds.type)), compare("UNO", terms, terms))
        terms = build.select(is_spoilt, zero(ds.type), terms)
    return _reduce_into("add", terms, total)


@forward("vector.contract")
def forward_contraction(op: ir.Operation, sweep: ForwardSweep) -> None:
    sweep.copy(op)
    left, right, (start, kept) = _factors_and_total(op)
    total = sweep.tangent_or_zero(start)
    for (varied, its_loops), (other, loops) in ((left, right), (right, left)):
        if (tangent := sweep.tangent(varied)) is not None:
            total = _add_product(sweep, (tangent, its_loops), (sweep.primal(other), loops), (total, kept))
    sweep.set_tangent(op.result, total)


@reverse("vector.contract")
def reverse_contraction(op: ir.Operation, sweep: ReverseSweep) -> None:
    if (adjoint := sweep.take_adjoint(op.result)) is None:
        return
    left, right, (start, kept) = _factors_and_total(op)
    for (varied, its_loops), (other, loops) in ((left, right), (right, left)):
        if sweep.has_adjoint(varied):
            blank = zero(varied.type), its_loops
            sweep.accumulate(varied, _add_product(sweep, (adjoint, kept), (sweep.primal(other), loops), blank))
    sweep.accumulate(start, adjoint)


register("vector.contract", describe=lambda op, facts: facts.flows(op.operands, op.results), cost=64)
