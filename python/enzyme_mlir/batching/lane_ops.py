"""`enzyme.broadcast`, `enzyme.concat` and `enzyme.extract` in stock ops. Their derivatives are those of these ops."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.batching import slices
from enzyme_mlir.dialect.signatures import refuse
from enzyme_mlir.dialect.types import with_lanes
from enzyme_mlir.interfaces.registry import rewrites
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.memrefs import is_strided
from enzyme_mlir.ir.symbols import Symbols

_UNSTACKABLE = ir.MemRefType | ir.UnrankedMemRefType | ir.UnrankedTensorType


def _refuse_buffers(op: ir.Operation) -> None:
    if isinstance(op.result.type, _UNSTACKABLE):
        hint = "allocate a buffer with a leading dimension, and copy into its subviews"
        raise refuse(op, f"makes ranked tensors, and cannot make a {op.result.type}", hint=hint)


def _broadcast(op: ir.Operation) -> list[ir.Value]:
    value, shape = op.operands[0], list(op.attributes["shape"])
    _refuse_buffers(op)
    if shape and not isinstance(value.type, ir.RankedTensorType):
        return [build.value("tensor.splat", [value], op.result.type)]
    for count in reversed(shape):
        value = _repeated(value, count)
    return [value]


def _repeated(tensor: ir.Value, count: int) -> ir.Value:
    room = slices.empty(tensor.type, count, build.dynamic_sizes(tensor))
    return slices.gather(count, [tensor.type], lambda *_: [tensor], [room])[0]


def _concat(op: ir.Operation) -> list[ir.Value]:
    lanes = list(op.operands)
    _refuse_buffers(op)
    if not isinstance(lanes[0].type, ir.RankedTensorType):
        return [build.value("tensor.from_elements", lanes, op.result.type)]
    whole = slices.empty(lanes[0].type, len(lanes), build.dynamic_sizes(lanes[0]))
    for number, lane in enumerate(lanes):
        slices.require_shape(lane, whole, "the operands of 'enzyme.concat' differ in shape")
        whole = slices.put(lane, whole, build.index(number))
    return [whole]


def _extract(op: ir.Operation) -> list[ir.Value]:
    whole, type_, lane = op.operands[0], op.result.type, build.index(op.attributes["index"].value)
    if isinstance(whole.type, ir.MemRefType):
        if whole.type.rank == 1 and type_ == whole.type.element_type:
            return [build.load(whole, [lane])]
        if is_strided(whole.type) and type_ == slices.with_any_offset(whole.type, 1):
            return [slices.window(whole, lane)]
        if not is_strided(whole.type) or with_lanes(type_, whole.type.shape[:1]) != whole.type:
            raise refuse(op, f"cannot take a lane of type {type_} from {whole.type}")
    return [slices.take(whole, lane, type_)]


LANE_OPS = {"enzyme.broadcast": _broadcast, "enzyme.concat": _concat, "enzyme.extract": _extract}
"""For each op, the function that builds its results from stock ops."""


@rewrites(*LANE_OPS)
def expand(op: ir.Operation, symbols: Symbols) -> None:
    replace(op, LANE_OPS[op.name](op))
