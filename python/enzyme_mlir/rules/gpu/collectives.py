"""Ops that threads run together. The adjoint of each is one of the same kind, which the same threads run.

barrier             a barrier
shuffle             the shuffle that sends each adjoint back
reduction           the sum of the threads' adjoints, which each thread scales by its own partial
"""

from __future__ import annotations

from collections.abc import Callable

from mlir import ir
from mlir.dialects import arith

from enzyme_mlir.analysis.divergence import divergence_in
from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.interfaces.facts import Facts
from enzyme_mlir.interfaces.registry import covered, describes, forward, register, reverse
from enzyme_mlir.interfaces.values import filled, zero
from enzyme_mlir.ir import build, gpu
from enzyme_mlir.ir.cloning import clone
from enzyme_mlir.ir.gpu import WARP, Launch
from enzyme_mlir.ir.traversal import constant_of
from enzyme_mlir.support.errors import DifferentiationError

register(
    "gpu.barrier",
    "libc:sync_warp",
    describe=lambda op, facts: facts.waits(),
    forward=lambda op, sweep: sweep.copy(op),
    augment=lambda op, sweep: sweep.copy(op),
    reverse=lambda op, sweep: clone(op, {}),
)
covered("as a gpu.shuffle", "gpu.rotate", "gpu.subgroup_broadcast")


@describes("gpu.shuffle", *gpu.REDUCTIONS)
def describe_exchange(op: ir.Operation, facts: Facts) -> None:
    facts.flows([op.operands[0]], [op.results[0]])


@forward("gpu.shuffle")
def forward_shuffle(op: ir.Operation, sweep: ForwardSweep) -> None:
    sweep.copy(op)
    sweep.mirror(op, [op.operands[0]])


@reverse("gpu.shuffle")
def reverse_shuffle(op: ir.Operation, sweep: ReverseSweep) -> None:
    """A lane that has no source gets its own value."""
    value, offset, width = op.operands
    if (adjoint := sweep.take_adjoint(op.results[0])) is None:
        return
    mode, nothing, is_valid = gpu.word_of(op, "mode"), zero(value.type), sweep.primal(op.results[1])
    sent = build.select(is_valid, adjoint, nothing)
    if mode != "idx" and _is_uniform(offset, op):
        back = {"xor": "xor", "up": "down", "down": "up"}[mode]
        term, has_sender = gpu.shuffle(back, sent, sweep.primal(offset), sweep.primal(width))
        received = build.select(has_sender, term, nothing)
    else:
        received = _from_any_lane(sent, mode, sweep.primal(offset), sweep.primal(width), sweep)
    sweep.accumulate(value, build.select(is_valid, received, sweep.arithmetic.add(received, adjoint)))


def _is_uniform(value: ir.Value, user: ir.Operation) -> bool:
    launch = Launch.around(user)
    return constant_of(value) is not None or (launch is not None and not divergence_in(launch).varies(value))


def _from_any_lane(sent: ir.Value, mode: str, offset: ir.Value, width: ir.Value, sweep: ReverseSweep) -> ir.Value:
    """Any number of lanes may have read this one, so ask each."""
    lane = build.cast_index(build.value("gpu.lane_id", [], ir.IndexType.get()), offset.type)
    source = gpu.source_lane(mode, lane, offset)

    def ask(other: ir.Value, so_far: list[ir.Value]) -> list[ir.Value]:
        its_source, exists = gpu.shuffle("idx", source, other, width)
        term, _ = gpu.shuffle("idx", sent, other, width)
        is_ours = build.integer("andi", exists, build.compare("eq", its_source, lane))
        return [sweep.arithmetic.add(so_far[0], build.select(is_ours, term, zero(sent.type)))]

    return build.fold(build.constant(width.type, 0), build.integer("minui", width, WARP), [zero(sent.type)], ask)[0]


@forward(*gpu.REDUCTIONS)
def forward_reduction(op: ir.Operation, sweep: ForwardSweep) -> None:
    sweep.copy(op)
    term = _partial(op, sweep)(sweep.tangent_or_zero(op.operands[0]))
    sweep.set_tangent(op.result, gpu.reduction("add", term, like=op))


@reverse(*gpu.REDUCTIONS)
def reverse_reduction(op: ir.Operation, sweep: ReverseSweep) -> None:
    if (adjoint := sweep.take_adjoint(op.result)) is not None:
        sweep.accumulate(op.operands[0], _partial(op, sweep)(gpu.reduction("add", adjoint, like=op)))


def _partial(op: ir.Operation, sweep: ForwardSweep | ReverseSweep) -> Callable[[ir.Value], ir.Value]:
    """What scales a derivative by the partial of the result, with respect to this thread's value."""
    kind, type_ = gpu.word_of(op, "op") if "op" in op.attributes else "", op.result.type
    if kind == "add":
        return lambda d: d
    if not kind or not isinstance(type_, ir.FloatType):
        message = f"cannot differentiate this '{op.name}', which is no plain sum, product, maximum or minimum of floats"
        raise DifferentiationError(op.location, message, hint="write the reduction out, with workgroup memory")
    value = sweep.primal(op.operands[0])
    if kind == "mul":
        return lambda d: sweep.arithmetic.apply("arith.mulf", [d, _product_of_others(value, op)])
    return lambda d: build.select(_is_first_winner(value, sweep.primal(op.result), op), d, zero(type_))


def _product_of_others(value: ir.Value, op: ir.Operation) -> ir.Value:
    """Zeros are counted apart, since they cannot be divided out."""
    is_zero = arith.cmpf(arith.CmpFPredicate.OEQ, value, zero(value.type))
    factor = build.select(is_zero, filled(value.type, 1.0), value)
    own = build.value("arith.extui", [is_zero], ir.IntegerType.get_signless(32))
    quotient = build.value("arith.divf", [gpu.reduction("mul", factor, like=op), factor], value.type)
    return build.select(build.compare("eq", gpu.reduction("add", own, like=op), own), quotient, zero(value.type))


def _is_first_winner(value: ir.Value, extreme: ir.Value, op: ir.Operation) -> ir.Value:
    """A tie goes to the thread with the lowest number."""
    thread = build.cast_index(gpu.number_in_block(), ir.IntegerType.get_signless(32))
    bid = build.select(gpu.are_same(value, extreme), thread, build.constant(thread.type, -1))
    return build.compare("eq", gpu.reduction("minui", bid, like=op), thread)
