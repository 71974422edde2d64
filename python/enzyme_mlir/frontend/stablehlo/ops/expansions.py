"""The special functions that MLIR has no op for. jaxlib writes each out as an approximation on scalars.

The slope of an approximation is not that of the function, least of all where its pieces meet. So each is given.
"""

from __future__ import annotations

import functools
import math

from mlir import ir

from enzyme_mlir.frontend.stablehlo.arrays import Array, mapped
from enzyme_mlir.frontend.stablehlo.graph import Block, Graphs, Op
from enzyme_mlir.frontend.stablehlo.jaxlib import written_out
from enzyme_mlir.frontend.stablehlo.lowering import lowers, run_on_cells
from enzyme_mlir.frontend.stablehlo.scalars import ONLY_REAL, apply, defines, held, number, refusing, with_slope


@functools.cache
def _approximation(name: str, dtype: str, count: int) -> tuple[Graphs, Block]:
    graphs = Graphs(written_out(f"chlo.{name}", dtype, count))
    (block,) = graphs.read(graphs.ops[0]).blocks
    for op in block.ops:
        op.position = None  # It takes that of the user's op.
    return graphs, block


def _value(name: str, dtype: str, *operands: ir.Value) -> ir.Value:
    return run_on_cells(_approximation(name, dtype, len(operands))[1], map(held, operands))[0]


def _without_slope(name: str, dtype: str, *operands: ir.Value) -> ir.Value:
    total = functools.reduce(functools.partial(apply, "add", dtype), operands)
    reason = f"'chlo.{name}' on {dtype} has no derivative here; em.from_jax takes JAX's own rule for it"
    return with_slope(_value(name, dtype, *operands), refusing(total, reason), number(dtype, 1))


def _digamma(dtype: str, x: ir.Value) -> ir.Value:
    return with_slope(_value("digamma", dtype, x), x, _without_slope("polygamma", dtype, number(dtype, 1), x))


def _lgamma(dtype: str, x: ir.Value) -> ir.Value:
    return with_slope(_value("lgamma", dtype, x), x, _digamma(dtype, x))


def _erf_inv(dtype: str, x: ir.Value, orders: int = 2) -> ir.Value:
    if not orders:
        return _without_slope("erf_inv", dtype, x)
    growth = apply("exponential", dtype, apply("square", dtype, _erf_inv(dtype, x, orders - 1)))
    return with_slope(_value("erf_inv", dtype, x), x, apply("multiply", dtype, growth, math.sqrt(math.pi) / 2))


_WITH_SLOPES = {"lgamma": _lgamma, "digamma": _digamma, "erf_inv": _erf_inv}
_OTHERS = ("polygamma", "zeta", "bessel_i1e", "next_after")

for _name in ONLY_REAL:
    defines(_name, "c")(functools.partial(_without_slope, _name))


@lowers(*(f"chlo.{name}" for name in (*_WITH_SLOPES, *_OTHERS)), elementwise=True)
def lower_special_function(op: Op, *operands: Array) -> Array:
    name = op.name.removeprefix("chlo.")
    definition = _WITH_SLOPES.get(name, functools.partial(_without_slope, name))
    (result,) = op.results
    if all(user.name == "@enzyme.with_slope" and result not in user.operands[1:] for user in result.users):
        definition = functools.partial(_value, name)  # It has a slope already.
    return mapped(functools.partial(definition, op.dtype), op.dtype, *operands)
