"""`--enzyme`: each request for a derivative becomes a call of a new private function.

Requests inside a function are lowered before any request for that function. That is all that higher derivatives need,
since what we emit is valid input.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

from mlir import ir

from enzyme_mlir.autodiff.derivatives import Derivatives
from enzyme_mlir.autodiff.options import Options
from enzyme_mlir.batching import lane_ops  # noqa: F401 (registers their rules)
from enzyme_mlir.batching.batcher import Batcher
from enzyme_mlir.batching.jacobian import build_jacobian
from enzyme_mlir.dialect.attributes import admit_attributes
from enzyme_mlir.dialect.requests import Request
from enzyme_mlir.ir import build
from enzyme_mlir.ir.callgraph import callees_first, needed_by
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.ir.traversal import body_of, find, ops_in
from enzyme_mlir.passes import split_mode
from enzyme_mlir.passes.binding import bind_operands
from enzyme_mlir.passes.custom_ops import routed_through_rules
from enzyme_mlir.passes.fallback import call_or_fall_back
from enzyme_mlir.passes.implicit import expand_implicit
from enzyme_mlir.passes.regions import outline_regions
from enzyme_mlir.passes.repeats import Repeats
from enzyme_mlir.passes.requests_in_kernels import share_shadows_in_kernels
from enzyme_mlir.prepare.kernels.settling import settle_kernels
from enzyme_mlir.prepare.single_lanes import legalise_single_lanes
from enzyme_mlir.raising.requests import raised_requests
from enzyme_mlir.rules.parallel import restore_parallel_loops
from enzyme_mlir.tape.planner import Decision

__all__ = ["Options", "differentiate"]

_MODULES = ("builtin.module", "gpu.module")

Lowering = Callable[[ir.Operation, Batcher], list[ir.Value]]
Finish = Callable[[ir.Operation], None]
"""Runs the postpasses on a new function."""


def _call_derivative(op: ir.Operation, batcher: Batcher) -> list[ir.Value]:
    derivatives = batcher.derivatives
    request, operands = bind_operands(Request.of(op), list(op.operands), derivatives.symbols, derivatives.program)
    return call_or_fall_back(request, operands, batcher)


def _call_jacobian(op: ir.Operation, batcher: Batcher) -> list[ir.Value]:
    function = build_jacobian(op, batcher)
    _lower_in(function, batcher, LOWERINGS)
    return build.call(function, list(op.operands))


LOWERINGS: dict[str, Lowering] = {
    "enzyme.autodiff": _call_derivative,
    "enzyme.fwddiff": _call_derivative,
    "enzyme.autodiff_split_mode.primal": lambda op, batcher: split_mode.call_first_sweep(op, batcher.derivatives),
    "enzyme.autodiff_split_mode.reverse": lambda op, batcher: split_mode.call_reverse_sweep(op, batcher.derivatives),
    "enzyme.jacobian": _call_jacobian,
    "enzyme.batch": lambda op, batcher: batcher.call_batch(op),
}
"""For each kind of request: emit what replaces it, and return the new results."""


def differentiate(module: ir.Operation, options: Options, finish: Finish) -> list[Decision]:
    """Lower every request, and return what the tape planner decided. After an error the module must be dropped."""
    decisions = []
    admit_attributes(module)
    expand_implicit(module)
    legalise_single_lanes(module)
    outline_regions(module)
    for inner in ops_in(body_of(module)):
        if inner.name in _MODULES:
            decisions += differentiate(inner, options, finish)
    share_shadows_in_kernels(module)
    with routed_through_rules(module, LOWERINGS), raised_requests(module):
        return decisions + _lower_requests(module, options, LOWERINGS, finish)


def lower_batches(module: ir.Operation) -> None:
    """`--enzyme-batch`, which leaves every other request."""
    admit_attributes(module)
    expand_implicit(module)
    for table in find(module, "builtin.module"):
        with routed_through_rules(table, ["enzyme.batch"]):
            _lower_requests(table, Options(), {"enzyme.batch": LOWERINGS["enzyme.batch"]}, lambda function: None)


def _lower_in(holder: ir.Operation, batcher: Batcher, lowerings: Mapping[str, Lowering]) -> None:
    for op in find(holder, *lowerings):
        with ir.InsertionPoint(op), op.location:
            results = lowerings[op.name](op, batcher)
        replace(op, results)
    if fallback := batcher.derivatives.options.fallback:
        for function in fallback.take_new_requests():
            _lower_in(function, batcher, lowerings)


def _lower_requests(
    module: ir.Operation, options: Options, lowerings: Mapping[str, Lowering], finish: Finish
) -> list[Decision]:
    derivatives = Derivatives(Symbols(module), options)
    batcher = Batcher(derivatives)
    try:
        repeats = Repeats(batcher) if options.shares_primals else None
        for holder in _callees_first(module):
            if repeats:
                repeats.share_in(holder)
            _lower_in(holder, batcher, lowerings)
    finally:
        derivatives.prepared.discard()
        batcher.prepared.discard()
    made = batcher.erase_unused([function for functions in derivatives.functions.values() for function in functions])
    for function in made:
        restore_parallel_loops(function)
        settle_kernels(function)
    # Only now: a clean-up in between would erase the `ignore_derivatives` that an outer derivative has yet to see.
    for function in made:
        finish(function)
    return derivatives.decisions


def _callees_first(module: ir.Operation) -> list[ir.Operation]:
    holders = [op for op in ops_in(body_of(module)) if op.name not in _MODULES]
    named = {name_of(op): op for op in holders if "sym_name" in op.attributes}
    order = callees_first(named, lambda name: [callee for callee in needed_by(named[name]) if callee in named])
    return [named[name] for name in order] + [op for op in holders if "sym_name" not in op.attributes]
