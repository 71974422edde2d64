"""Keeping a reverse-mode derivative within `max_tape` bytes.

Sizes are known only at run time, so the Tape has a meter: `enzyme.meter` adds to a count of the bytes that the
derivative has allocated, and returns that count plus what the Tape itself needs. A loop gives half of the room that is
left to checkpoints and the rest to the tape of one segment. Its first segment is a single step, which it measures.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.support import build
from enzyme_mlir.support.symbols import Symbols
from enzyme_mlir.support.traversal import body_of, find
from enzyme_mlir.tape.encoding import size_of
from enzyme_mlir.tape.schedules import Schedule, square_root

_FEWEST_SLOTS = 2
"""With one, the time would be quadratic."""
_CACHED_BYTES = 4 << 20
"""A longer segment falls out of cache, which costs more than running its steps once again."""
_MARGIN = 4
"""A quarter."""
_ROUND_SIZES = [step * 10**power for power in range(1, 12) for step in (10, 13, 16, 20, 25, 32, 40, 50, 64, 80)]


def meter(tape: ir.Value, change: ir.Value | None = None) -> ir.Value:
    return build.value("enzyme.meter", [tape, build.index(0) if change is None else change], ir.IndexType.get())


def meter_allocations(function: ir.Operation, tape: ir.Value) -> None:
    """A parallel loop that allocates thereby comes to use the Tape, and so runs in order."""
    for op in find(function, "memref.alloc", "memref.dealloc"):
        allocates = op.name == "memref.alloc"
        buffer = op.result if allocates else op.operands[0]
        if isinstance(buffer.type, ir.MemRefType):
            with ir.InsertionPoint.after(op) if allocates else ir.InsertionPoint(op), op.location:
                change = build.index((size_of(buffer.type.element_type) or 0) * (1 if allocates else -1))
                for axis in range(buffer.type.rank):
                    change = build.integer("muli", change, build.size(buffer, axis))
                meter(tape, change)


def require_room(least: ir.Value, budget: int, symbols: Symbols) -> None:
    """Stop unless `least` bytes fit. An assertion's message is fixed, so there is one for each round size."""
    name = f"__enzyme_fit_in_{budget}"
    if (check := symbols.find(name)) is None:
        check = symbols.add_function(name, [least.type], [])
        check.attributes["no_inline"] = ir.UnitAttr.get()
        with ir.InsertionPoint(body_of(check)):
            sizes = [size for size in _ROUND_SIZES if size > budget]
            answers = [*(f"{size} bytes, rounded up" for size in sizes), "more than any machine has"]
            for below, answer in reversed(list(zip([budget, *sizes], answers, strict=True))):
                message = ir.StringAttr.get(f"max_tape is too small: the least possible is {answer}")
                fits = build.compare("sle", body_of(check).arguments[0], below)
                build.op("cf.assert", [fits], msg=message, failure=ir.StringAttr.get("memory"))
            build.op("func.return")
    with build.when(build.compare("sgt", least, budget)):
        build.call(check, [least])


def per_step(used: ir.Value, start: ir.Value, stop: ir.Value, so_far: ir.Value) -> ir.Value:
    """The most bytes per step that any segment has used."""
    steps = build.integer("maxsi", build.integer("subi", stop, start), 1)
    return build.integer("maxsi", build.integer("ceildivui", build.integer("maxsi", used, 0), steps), so_far)


class Allowance:
    """What one loop may use, from the moment its reverse starts. Its first checkpoint, of `state` bytes, is held."""

    def __init__(self, budget: int, tape: ir.Value, state: ir.Value, steps: ir.Value) -> None:
        self._held, self._state, self._steps = meter(tape), build.integer("maxsi", state, 1), steps
        self._room = build.integer("maxsi", build.integer("subi", build.index(budget), self._held), 0)
        affordable = build.integer("divui", self._room, build.integer("muli", self._state, 2))
        # With this many, no step is run more than twice more; further ones would cost copies and save nothing.
        useful = build.integer("muli", square_root(steps), 2)
        self._has_plenty = build.compare("sge", affordable, useful)
        self._slots = build.integer("maxsi", build.integer("minsi", affordable, useful), _FEWEST_SLOTS)

    def schedule(self, step: ir.Value, stop: ir.Value) -> Schedule:
        """`step` is the most bytes per step that a segment has needed. The steps from `stop` on are reversed.

        Earlier steps may cost more than those. So a segment leaves a margin, and is short beside what has been seen.
        """
        left = build.integer("subi", self._room, build.integer("muli", self._slots, self._state))
        left = build.integer("subi", left, build.integer("divsi", left, _MARGIN))
        left = build.select(self._has_plenty, build.integer("minsi", left, _CACHED_BYTES), left)
        fitting = build.integer("divsi", left, build.integer("maxsi", step, 1))
        trusted = build.integer("divui", build.integer("subi", self._steps, stop), _MARGIN)
        return Schedule(self._slots, build.integer("maxsi", build.integer("minsi", fitting, trusted), 1))

    def least(self, step: ir.Value) -> ir.Value:
        """The smallest budget in which the fewest checkpoints fit, and one step's tape fits in its half."""
        checkpoints = build.integer("maxsi", build.integer("muli", self._state, _FEWEST_SLOTS), step)
        return build.integer("addi", self._held, build.integer("addi", checkpoints, step))
