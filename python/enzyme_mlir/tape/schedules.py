"""Every checkpointing schedule is two numbers: how many states may be kept, and how many steps are taped at a time.

    periodic    K states, segments of n / K steps: each segment starts at a checkpoint
    binomial    K states, segments of one step
    budget      as many of each as fit; see `budget`

Where there are more segments than states, the binomial rule says where the next checkpoint goes.
"""

from __future__ import annotations

from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.tape import binomial
from enzyme_mlir.tape.checkpoints import Checkpointing


@dataclass(frozen=True)
class Schedule:
    """The most checkpoints to hold at once, and the number of steps in a segment. Both are known at run time."""

    states: ir.Value
    segment: ir.Value

    @staticmethod
    def of(asked: Checkpointing | None, steps: ir.Value) -> Schedule:
        """The schedule that a loop's marks ask for, or else one of about the square root of its steps."""
        steps = build.integer("maxsi", steps, 1)
        if asked is None or asked.states is None:
            # A step's tape tends to outweigh its state, and short segments stay in cache.
            segment = build.integer("ceildivui", square_root(steps), 2)
            return Schedule(build.integer("ceildivui", steps, segment), segment)
        states = build.index(asked.states)
        return Schedule(states, build.index(1) if asked.is_binomial else build.integer("ceildivui", steps, states))

    def is_too_long(self, start: ir.Value, stop: ir.Value) -> ir.Value:
        """Whether these steps are more than one segment."""
        return build.compare("sgt", build.integer("subi", stop, start), self.segment)

    def next_stop(self, start: ir.Value, stop: ir.Value, held: ir.Value) -> ir.Value:
        """How far to run on from a checkpoint at `start`, under which `held` others lie."""
        segments = build.integer("ceildivui", build.integer("subi", stop, start), self.segment)
        ahead = binomial.progress(segments, build.integer("subi", self.states, held))
        ahead = build.integer("minsi", ahead, build.integer("subi", segments, 1))
        return build.integer("addi", start, build.integer("muli", ahead, self.segment))


def square_root(number: ir.Value) -> ir.Value:
    """Rounded down."""
    real, integer = ir.F64Type.get(), ir.IntegerType.get_signless(64)
    root = build.value("math.sqrt", [build.value("arith.sitofp", [build.cast_index(number, integer)], real)], real)
    return build.cast_index(build.value("arith.fptosi", [root], integer), number.type)
