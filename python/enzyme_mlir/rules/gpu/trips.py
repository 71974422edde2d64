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
from enzyme_mlir.ir.traversal import is_defined_in


def most_trips(loop: CountedLoop, sweep: FirstSweep) -> ir.Value | None:
    """Built before the launch that is being emitted. None for a loop outside kernels, or if we cannot tell."""
    launch = Launch.around(loop.op)
    if launch is None or not isinstance(loop, Loop) or loop.is_unsigned:
        return None

    def is_inside(value: ir.Value) -> bool:
        return is_defined_in(value, launch.op)

    spans = (Polynomial.of(loop.upper) - Polynomial.of(loop.lower)).upper_bounds(
        is_inside, natural_in_launch(launch.op)
    )
    step = Polynomial.of(loop.step)
    step = Polynomial.of(1) if any(map(is_inside, step.unknowns)) else step
    if not spans or not all(each in sweep.primals for each in (*spans[0].unknowns, *step.unknowns)):
        return None
    with ir.InsertionPoint(Launch.being_built().op):
        span = build.integer("maxsi", spans[0].build(sweep.primals), 0)
        return build.integer("ceildivui", span, build.integer("maxsi", step.build(sweep.primals), 1))
