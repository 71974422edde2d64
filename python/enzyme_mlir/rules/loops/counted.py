"""One face for the loops that know their trip count before they start."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import create_like
from enzyme_mlir.ir.traversal import body_of, constant_of, terminator_of


@dataclass(frozen=True)
class Span:
    """The induction variable is `lower + iteration * step`, for `count` iterations, or none if that is negative."""

    lower: ir.Value
    step: ir.Value
    count: ir.Value


class CountedLoop(ABC):
    def __init__(self, op: ir.Operation) -> None:
        self.op = op
        self.body = body_of(op)
        self.induction, *self.carried = self.body.arguments
        operands = list(op.operands)
        self.bounds = operands[: len(operands) - len(self.carried)]
        self.initial = operands[len(self.bounds) :]
        self.results = list(op.results)
        self.terminator = terminator_of(self.body)
        self.yielded = list(self.terminator.operands)

    def rebuild(self, bounds: Sequence[ir.Value], initial: Sequence[ir.Value]) -> ir.Block:
        """The empty body of a loop like this one, that carries other values."""
        loop = create_like(self.op, [*bounds, *initial], build.types_of(initial), **self._segments(len(initial)))
        return build.add_block(loop, [self.induction.type, *build.types_of(initial)])

    def end(self, values: Sequence[ir.Value]) -> None:
        build.op(self.terminator.name, values)

    def _segments(self, carried: int) -> dict[str, ir.Attribute]:
        return {}

    @abstractmethod
    def span(self, bounds: Sequence[ir.Value]) -> Span: ...

    @abstractmethod
    def count_to(self, count: ir.Value, initial: Sequence[ir.Value]) -> ir.Block:
        """The empty body of a loop of the same dialect, from 0 to `count`."""

    @abstractmethod
    def induction_at(self, span: Span, iteration: ir.Value) -> ir.Value: ...

    @abstractmethod
    def from_the_end(self, span: Span, counter: ir.Value) -> ir.Value:
        """The iteration that is `counter` before the last."""

    def iteration_of(self, span: Span, induction: ir.Value) -> ir.Value:
        return build.integer("divui", build.integer("subi", self._as_index(induction), span.lower), span.step)

    def _as_index(self, number: ir.Value) -> ir.Value:
        return build.cast_index(number, ir.IndexType.get(), unsigned="unsignedCmp" in self.op.attributes)


class ScfLoop(CountedLoop):
    @cached_property
    def _counts_iterations(self) -> bool:
        """As most loops do. Then there is no arithmetic to build, only for MLIR to fold it away."""
        lower, _, step = self.bounds
        is_signed_index = isinstance(lower.type, ir.IndexType) and "unsignedCmp" not in self.op.attributes
        return is_signed_index and constant_of(lower) == 0 and constant_of(step) == 1

    def iteration_of(self, span: Span, induction: ir.Value) -> ir.Value:
        return induction if self._counts_iterations else super().iteration_of(span, induction)

    def span(self, bounds: Sequence[ir.Value]) -> Span:
        if self._counts_iterations:
            lower, upper, step = bounds
            return Span(lower, step, build.integer("maxsi", upper, lower))
        lower, upper, step = map(self._as_index, bounds)
        upper = build.integer("maxui" if "unsignedCmp" in self.op.attributes else "maxsi", upper, lower)
        return Span(lower, step, build.integer("ceildivui", build.integer("subi", upper, lower), step))

    def count_to(self, count: ir.Value, initial: Sequence[ir.Value]) -> ir.Block:
        loop = build.op("scf.for", [build.index(0), count, build.index(1), *initial], build.types_of(initial), 1)
        return build.add_block(loop, build.types_of([count, *initial]))

    def induction_at(self, span: Span, iteration: ir.Value) -> ir.Value:
        if self._counts_iterations:
            return iteration
        position = build.integer("addi", span.lower, build.integer("muli", iteration, span.step))
        return build.cast_index(position, self.induction.type)

    def from_the_end(self, span: Span, counter: ir.Value) -> ir.Value:
        return build.integer("subi", build.integer("subi", span.count, 1), counter)


class AffineLoop(CountedLoop):
    """All its arithmetic is in affine maps, so that the reverse body may hold affine loads and stores."""

    def _segments(self, carried: int) -> dict[str, ir.Attribute]:
        lower, upper, _ = self.op.attributes["operandSegmentSizes"]
        return {"operandSegmentSizes": build.segments(lower, upper, carried)}

    def span(self, bounds: Sequence[ir.Value]) -> Span:
        attributes = self.op.attributes
        split, step = attributes["operandSegmentSizes"][0], attributes["step"].value
        lower = _bound("affine.max", attributes["lowerBoundMap"], bounds[:split])
        upper = _bound("affine.min", attributes["upperBoundMap"], bounds[split:])
        count = _apply(ir.AffineExpr.get_ceil_div(_dim(1) - _dim(0), step), lower, upper)
        return Span(lower, build.index(step), count)

    def count_to(self, count: ir.Value, initial: Sequence[ir.Value]) -> ir.Block:
        loop = build.op(
            "affine.for",
            [count, *initial],
            build.types_of(initial),
            1,
            lowerBoundMap=ir.AffineMapAttr.get(ir.AffineMap.get_constant(0)),
            upperBoundMap=ir.AffineMapAttr.get(ir.AffineMap.get_identity(1)),
            step=ir.IntegerAttr.get(count.type, 1),
            operandSegmentSizes=build.segments(0, 1, len(initial)),
        )
        return build.add_block(loop, build.types_of([count, *initial]))

    def induction_at(self, span: Span, iteration: ir.Value) -> ir.Value:
        return _apply(_dim(0) + _dim(1) * self.op.attributes["step"].value, span.lower, iteration)

    def from_the_end(self, span: Span, counter: ir.Value) -> ir.Value:
        return _apply(_dim(0) - _dim(1) - 1, span.count, counter)


COUNTED_LOOPS: dict[str, type[CountedLoop]] = {"scf.for": ScfLoop, "affine.for": AffineLoop}


def counted(op: ir.Operation) -> CountedLoop:
    return COUNTED_LOOPS[op.name](op)


def _dim(position: int) -> ir.AffineExpr:
    return ir.AffineDimExpr.get(position)


def _apply(formula: ir.AffineExpr, *operands: ir.Value) -> ir.Value:
    return _bound("affine.apply", ir.AffineMapAttr.get(ir.AffineMap.get(len(operands), 0, [formula])), operands)


def _bound(extreme: str, formulas: ir.AffineMapAttr, operands: Sequence[ir.Value]) -> ir.Value:
    name = "affine.apply" if len(formulas.value.results) == 1 else extreme
    return build.value(name, operands, ir.IndexType.get(), map=formulas)
