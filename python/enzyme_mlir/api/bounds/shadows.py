"""What a request for a derivative needs of the shadows, tangents and adjoints that the program gives it.

A derivative does to a shadow what the function does to its primal, with no checks of its own. So the two must have one
shape; and one layout, if the function looks at layouts.
"""

from __future__ import annotations

import math

from mlir import ir

from enzyme_mlir.api.bounds.callers import add_constant_operands, primals_and_shadows, reached_from
from enzyme_mlir.api.bounds.cells import rank_of
from enzyme_mlir.api.bounds.checks import Checks, checks
from enzyme_mlir.api.bounds.numbers import Number
from enzyme_mlir.api.bounds.rooms import pointer_behind
from enzyme_mlir.api.bounds.shapes import layout_of
from enzyme_mlir.api.bounds.sizes import is_ranked
from enzyme_mlir.api.entries.primal import define, require_sizes
from enzyme_mlir.dialect.requests import REQUESTS, Request
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.memrefs import is_contiguous, is_strided
from enzyme_mlir.ir.symbols import Symbols, name_of, users_name_of
from enzyme_mlir.ir.traversal import find


@checks(*REQUESTS, "enzyme.autodiff_split_mode.primal")
def check_shadows(op: ir.Operation, check: Checks) -> None:
    request = Request.of(op)
    lanes = int(request.width > 1)
    for number, (primal, shadow) in enumerate(primals_and_shadows(op)):
        complaint = f"the shadow of argument #{number} must have that argument's"
        if shadow is None or not isinstance(primal.type, ir.ShapedType) or isinstance(primal.type, ir.VectorType):
            continue
        if not is_ranked(primal):
            _check_unranked(primal, shadow, check, f"{complaint} shape")
        elif not pointer_behind(primal):
            check.same_shape(check.sizes.shape(primal), check.sizes.shape(shadow)[lanes:], f"{complaint} shape")
            if _open_numbers(primal.type) and looks_at_layouts(request.function, check.symbols):
                (offset, strides), (its_offset, its_strides) = layout_of(primal, check), layout_of(shadow, check)
                complaint += " offset and strides, since the function depends on them"
                check.same_shape([offset, *strides], [its_offset, *its_strides[lanes:]], complaint)


def _check_unranked(primal: ir.Value, shadow: ir.Value, check: Checks, complaint: str) -> None:
    rank, name = rank_of(primal), "memref.dim" if isinstance(primal.type, ir.UnrankedMemRefType) else "tensor.dim"
    check.that(rank.equals(rank_of(shadow)), complaint)
    with build.loop_nest([rank.value]) as (axis,):
        one, other = (Number(build.value(name, [each, axis], axis.type)) for each in (primal, shadow))
        check.that(one.equals(other), complaint)


def looks_at_layouts(function: str, symbols: Symbols) -> bool:
    """Whether what a function or its callees do depends on the offset or the strides of a buffer."""
    reached = reached_from([function], symbols)
    names = ("memref.reinterpret_cast", "memref.extract_strided_metadata", "memref.collapse_shape", "memref.cast")
    return any(_depends_on_layout(op) for name in reached for op in find(symbols[name], *names))


def _depends_on_layout(op: ir.Operation) -> bool:
    source, result = op.operands[0].type, op.results[0].type
    if op.name == "memref.cast":
        return _open_numbers(result) < _open_numbers(source)
    return op.name != "memref.collapse_shape" or not is_contiguous(source)


def _open_numbers(type_: ir.Type) -> float:
    """How many of its offset and strides a type leaves to each buffer."""
    if isinstance(type_, ir.UnrankedMemRefType):
        return math.inf
    if not isinstance(type_, ir.MemRefType) or is_contiguous(type_) or not is_strided(type_):
        return 0
    strides, offset = type_.get_strides_and_offset()
    return [offset, *strides].count(build.DYNAMIC)


def expect_shapes_of_adjoints(op: ir.Operation, symbols: Symbols) -> None:
    """Make a request differentiate a wrapper that checks each result against the shape of its adjoint.

    The check cannot come earlier, because the shape of a result is known only after the function has run.
    """
    request = Request.of(op)
    active = [position for position, activity in enumerate(request.results) if activity.is_active]
    seeds = dict(zip(active, list(op.operands)[len(op.operands) - len(active) :], strict=True))
    seeds = {position: seed for position, seed in seeds.items() if is_ranked(seed) and not seed.type.has_static_shape}
    function = symbols[request.function]
    if not seeds or function.name != "func.func":
        return
    inputs = function.attributes["function_type"].value.inputs

    def call_and_check(parameters: list[ir.Value]) -> tuple[ir.Value, ...]:
        results, sizes = build.call(function, parameters[: len(inputs)]), iter(parameters[len(inputs) :])
        for position in seeds:
            expected = [next(sizes) for _ in results[position].type.shape]
            require_sizes(
                results[position], expected, f"the adjoint of result #{position} must have that result's shape"
            )
        return tuple(results)

    with ir.InsertionPoint(op), op.location:
        sizes = [build.size(seed, axis) for seed in seeds.values() for axis in range(request.width > 1, seed.type.rank)]
        caller, _ = define(symbols, f"{request.function}_shaped", [*inputs, *build.types_of(sizes)], call_and_check)
    marks.USERS_NAME.put(caller, ir.StringAttr.get(users_name_of(function)))
    add_constant_operands(op, sizes)
    op.attributes["fn"] = ir.FlatSymbolRefAttr.get(name_of(caller))
