"""Any structured op as loops, indexing maps and a body; and how that body updates each output."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto

from mlir import ir
from mlir._mlir_libs._mlirDialectsLinalg import get_indexing_maps  # `mlir.dialects.linalg` takes 0.2 s to import.

from enzyme_mlir.analysis.reductions import ADDENDS
from enzyme_mlir.interfaces.values import is_continuous
from enzyme_mlir.ir.traversal import body_of, defining_op, ops_in
from enzyme_mlir.rules.arith import SECOND_WINS

_NAMES = """
    abs add batch_matmul batch_matvec batch_mmt4d batch_reduce_matmul batch_vecmat broadcast ceil contract conv_1d
    conv_1d_ncw_fcw conv_1d_nwc_wcf conv_2d conv_2d_nchw_fchw conv_2d_nchw_fchw_q conv_2d_ngchw_fgchw
    conv_2d_ngchw_gfchw conv_2d_ngchw_gfchw_q conv_2d_nhwc_fhwc conv_2d_nhwc_fhwc_q conv_2d_nhwc_hwcf
    conv_2d_nhwc_hwcf_q conv_2d_nhwgc_gfhwc conv_2d_nhwgc_gfhwc_q conv_3d conv_3d_ncdhw_fcdhw conv_3d_ndhwc_dhwcf
    conv_3d_ndhwc_dhwcf_q copy depthwise_conv_1d_ncw_cw depthwise_conv_1d_nwc_wc depthwise_conv_1d_nwc_wcm
    depthwise_conv_2d_nchw_chw depthwise_conv_2d_nhwc_hwc depthwise_conv_2d_nhwc_hwc_q depthwise_conv_2d_nhwc_hwcm
    depthwise_conv_2d_nhwc_hwcm_q depthwise_conv_3d_ncdhw_cdhw depthwise_conv_3d_ndhwc_dhwc
    depthwise_conv_3d_ndhwc_dhwcm div div_unsigned dot elementwise erf exp fill fill_rng_2d floor generic log map
    matmul matvec max min mmt4d mul negf pooling_nchw_max pooling_nchw_sum pooling_ncw_max pooling_ncw_sum
    pooling_ndhwc_max pooling_ndhwc_min pooling_ndhwc_sum pooling_nhwc_max pooling_nhwc_max_unsigned
    pooling_nhwc_min pooling_nhwc_min_unsigned pooling_nhwc_sum pooling_nwc_max pooling_nwc_max_unsigned
    pooling_nwc_min pooling_nwc_min_unsigned pooling_nwc_sum powf quantized_batch_matmul quantized_matmul reciprocal
    reduce round rsqrt select sqrt square sub tanh transpose vecmat
"""
STRUCTURED = tuple(f"linalg.{name}" for name in _NAMES.split())

Size = Callable[[ir.Value, int], ir.Value]
"""Gives the extent of one of the op's operands along an axis."""


class Update(Enum):
    """What the iterations do to a cell of an output."""

    PASSIVE = auto()
    """It holds no floats."""
    ASSIGN = auto()
    """Exactly one iteration writes it."""
    SUM = auto()
    EXTREME = auto()
    RECURRENCE = auto()
    """Anything else: its adjoint needs the iterations in reverse order."""


def plain_loops(indexing: ir.AffineMap) -> list[int | None]:
    """For each axis, the loop that runs along it; None where the index is more than a loop's counter."""
    return [index.position if isinstance(index, ir.AffineDimExpr) else None for index in indexing.results]


@dataclass
class Operand:
    value: ir.Value
    indexing: ir.AffineMap
    element: ir.Value
    """The body's argument."""

    @property
    def is_array(self) -> bool:
        return isinstance(self.value.type, ir.RankedTensorType | ir.MemRefType)

    @property
    def is_covered(self) -> bool:
        """Each cell meets exactly one iteration."""
        return self.is_array and self.indexing.is_permutation


@dataclass
class Output(Operand):
    yielded: ir.Value
    result: ir.Value | None
    """None for a buffer."""


class Structured:
    """A `linalg.generic`, or a named op that stands for one. `steps` are the ops of its body."""

    def __init__(self, op: ir.Operation) -> None:
        self.op, self.body = op, body_of(op)
        *self.steps, end = ops_in(self.body)
        maps = [each.value for each in get_indexing_maps(op)]
        rows = list(zip(op.operands, maps, self.body.arguments, strict=True))
        split, results = len(rows) - len(end.operands), list(op.results) or [None] * len(end.operands)
        self.inputs = [Operand(*row) for row in rows[:split]]
        self.outputs = [Output(*row, *ends) for row, *ends in zip(rows[split:], end.operands, results, strict=True)]
        self.operands = [*self.inputs, *self.outputs]
        self.loop_count = maps[0].n_dims if maps else 0

    def extent(self, loop: int, size: Size) -> ir.Value:
        """How often a loop runs."""
        axes = [(each.value, plain_loops(each.indexing)) for each in self.operands]
        sources = [(value, loops.index(loop)) for value, loops in axes if loop in loops]
        return size(*min(sources, key=lambda source: source[0].type.is_dynamic_dim(source[1])))

    @property
    def is_product(self) -> bool:
        """It is `C += A * B` on real floats."""
        if len(self.inputs) != 2 or len(self.outputs) != 1 or not all(each.is_array for each in self.inputs):
            return False
        if [step.name for step in self.steps] != ["arith.mulf", "arith.addf"]:
            return False
        (product, total), (output,) = self.steps, self.outputs
        return (
            {*product.operands} == {each.element for each in self.inputs}
            and {*total.operands} == {output.element, product.result}
            and output.yielded == total.result
        )

    def update_of(self, output: Output) -> Update:
        if not is_continuous(output.element.type):
            return Update.PASSIVE
        running = self._computed_from(each.element for each in self.outputs if not each.is_covered)
        if output.is_covered:
            return Update.RECURRENCE if output.yielded in running else Update.ASSIGN
        value = output.yielded
        while value != output.element:
            step = defining_op(value)
            if step is None or value not in running:
                return Update.RECURRENCE
            position, *others = [n for n, operand in enumerate(step.operands) if operand in running]
            source = step.operands[position]
            if not others and step.name in SECOND_WINS and (source, value) == (output.element, output.yielded):
                return Update.EXTREME
            if others or position not in ADDENDS.get(step.name, ()):
                return Update.RECURRENCE
            value = source
        return Update.SUM

    def _computed_from(self, sources: Iterable[ir.Value]) -> set[ir.Value]:
        found = set(sources)
        for step in self.steps:
            if any(operand in found for operand in step.operands):
                found.update(step.results)
        return found
