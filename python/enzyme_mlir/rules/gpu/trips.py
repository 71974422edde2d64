"""How often a thread's loop can run, in terms that the host knows. The host can then allocate its tape.

for i = thread to n step threads        at most ceil(n / threads) times
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.analysis.indices import Polynomial, natural_in_launch
from enzyme_mlir.autodiff.augment import FirstSweep
from enzyme_mlir.ir import build
from enzyme_mlir.ir.gpu import Launch
from enzyme_mlir.ir.loops import CountedLoop, Loop
from enzyme_mlir.ir.traversal import constant_of, defining_op
from enzyme_mlir.tape.layouts import is_predictable, predict


def most_trips(loop: CountedLoop, sweep: FirstSweep) -> ir.Value | None:
    """Built before the launch that is being emitted. None for a loop outside kernels, or if we cannot tell."""
    launch = Launch.around(loop.op)
    if launch is None or not isinstance(loop, Loop) or loop.is_unsigned:
        return None

    def is_unknown(value: ir.Value) -> bool:
        return not is_predictable([value], launch.op)

    lower, upper, step = map(Polynomial.of, _as_written(loop))
    spans = (upper - lower).upper_bounds(is_unknown, natural_in_launch(launch.op))
    step = Polynomial.of(1) if any(map(is_unknown, step.unknowns)) else step
    unknowns = [*step.unknowns, *(unknown for span in spans[:1] for unknown in span.unknowns)]
    if not spans or not all(each in sweep.primals for each in unknowns):
        return None
    with ir.InsertionPoint(emitted := Launch.being_built().op):
        known = {each: predict(sweep.primal(each), emitted, {}) for each in unknowns}
        span = build.integer("maxsi", spans[0].build(known), 0)
        return build.integer("ceildivui", span, build.integer("maxsi", step.build(known), 1))


def _as_written(loop: Loop) -> list[ir.Value]:
    """The bounds, of which `prepare/trip_counts.py` may have made `0 to ceil((max(upper, lower) - lower) / step)`."""
    if constant_of(loop.lower) == 0 and loop.is_normal and (parts := _operands(loop.upper, "arith.ceildivui")):
        span = _operands(parts[0], "arith.subi")
        ends = _operands(span[0], "arith.maxsi") if span else []
        if ends and span[1] in ends:
            return [span[1], ends[ends[0] == span[1]], parts[1]]
    return loop.bounds


def _operands(value: ir.Value, name: str) -> list[ir.Value]:
    op = defining_op(value)
    return list(op.operands) if op is not None and op.name == name else []
