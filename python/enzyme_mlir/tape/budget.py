"""Keeping a reverse-mode derivative within `max_tape` bytes.

Sizes are known only at run time, so the Tape has a meter: `enzyme.meter` adds to a count of the bytes that the
derivative has allocated. A loop gives a share of the room that is left to checkpoints and the rest to the tape of one
segment. If all its steps need the same tape, its first segment is a single step, which it measures. Otherwise no step
says anything about the next, and every segment is a single step.

    %a = memref.alloc(%n)           %a = memref.alloc(%n);  meter(%tape, +8 n)
    memref.dealloc %a               memref.dealloc %a;      meter(%tape, -8 n)
    return                          assert peak(%tape) <= max_tape;  return

The meter also keeps its highest reading, and a call in which that passes the budget fails. To learn what budget would
do, such a call goes on to the end of its segment, unless an allocation would take it far over.
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum

from mlir import ir

from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.gpu import Launch
from enzyme_mlir.ir.sizes import cell_size_of
from enzyme_mlir.ir.symbols import Symbols, has_body
from enzyme_mlir.ir.traversal import body_of, defining_op, find
from enzyme_mlir.support.errors import DifferentiationError, as_text
from enzyme_mlir.tape.schedules import Schedule, square_root

_TOO_SMALL = "max_tape is too small"
_FIT = "__enzyme_fit_in_"
_FEWEST_STATES = 2
"""With one, the time would be quadratic."""
_CACHED_BYTES = 4 << 20
"""A longer segment falls out of cache, which costs more than running its steps once again."""
_MARGIN = 4
"""A segment leaves one part in this many of its room unused."""
_ROUND_SIZES = [step * 10**power for power in range(1, 12) for step in (10, 13, 16, 20, 25, 32, 40, 50, 64, 80)]
_LEAST_BUDGET = 1000
"""An empty Tape and its shadow take most of this."""
_ALLOCATIONS, _FREES = ("memref.alloc", "gpu.alloc"), ("memref.dealloc", "memref.realloc", "gpu.dealloc")
_GRACE = 16 << 20
"""How far a call may pass its budget while it learns what budget would do."""


class Reading(Enum):
    """What `enzyme.meter` returns, beside the count."""

    PLANNED = None
    """Three times what is on the stack, which is what doubling that takes. Differences of these mean something."""
    HELD = "held"
    """What the stack has taken, which stays when it is popped."""
    PEAK = "peak"
    """The highest `HELD` since the last reading of this kind."""


def budget_of(function: ir.Operation) -> int | None:
    """The budget that a function's mark gives its derivatives."""
    if not marks.MAX_TAPE.is_on(function):
        return None
    limit = marks.MAX_TAPE.of(function)
    if not isinstance(limit, ir.IntegerAttr) or limit.value < 1:
        raise DifferentiationError(function.location, f"'{marks.MAX_TAPE}' must be a positive integer, not {limit}")
    return limit.value


def meter(tape: ir.Value, change: ir.Value | None = None, reading: Reading = Reading.PLANNED) -> ir.Value:
    """Add `change` bytes to the meter of a Tape, and read it."""
    attributes = {"reading": ir.StringAttr.get(reading.value)} if reading.value else {}
    operands = [tape, build.index(0) if change is None else change]
    return build.value("enzyme.meter", operands, ir.IndexType.get(), **attributes)


def peak(tape: ir.Value) -> ir.Value:
    """The most bytes that were held since the last such reading."""
    return meter(tape, reading=Reading.PEAK)


def meter_allocations(
    function: ir.Operation, tape: ir.Value, budget: int | None = None, symbols: Symbols | None = None
) -> None:
    """Count the function's allocations on the meter. A parallel loop that allocates must then run in order."""

    def charge(change: ir.Value | None) -> None:
        held = meter(tape, change, Reading.HELD)
        if budget is not None and (limit := budget + _GRACE) < 2**63:
            _require(build.compare("sle", held, limit), f"more than {limit} bytes")

    counted = find(function, *_ALLOCATIONS, *_FREES, "enzyme.push", "func.call")
    for op in [op for op in counted if not Launch.around(op)]:  # A kernel's threads could not share the meter.
        with op.location:
            with ir.InsertionPoint(op):
                if op.name in _ALLOCATIONS:
                    charge(_bytes_of(op.result.type, list(op.operands)))
                elif op.name in _FREES and isinstance(op.operands[0].type, ir.MemRefType):
                    meter(tape, build.integer("subi", build.index(0), _bytes_in(op.operands[0])))
            with ir.InsertionPoint.after(op):
                if op.name == "enzyme.push" and op.operands[0] == tape:
                    charge(None)
                elif op.name == "memref.realloc" or (op.name == "func.call" and tape not in list(op.operands)):
                    for result in op.results:
                        if symbols is not None and _is_new_buffer(result, symbols, ()):
                            charge(_bytes_in(result))


def count_copies(function: ir.Operation, copies: int) -> None:
    """For metered code that has been transformed again, so that each buffer may have shadows or lanes."""
    for op in find(function, "enzyme.meter") if copies > 1 else ():
        with ir.InsertionPoint.after(op), op.location:
            scaled = build.value("arith.muli", [op.result, build.index(copies)], op.result.type)
        op.result.replace_all_uses_except(scaled, scaled.owner.operation)


def _bytes_of(type_: ir.ShapedType, dynamic_sizes: list[ir.Value]) -> ir.Value:
    size, dynamic = build.index(cell_size_of(type_.element_type) or 0), iter(dynamic_sizes)
    for extent in type_.shape:
        size = build.integer("muli", size, next(dynamic) if extent == build.DYNAMIC else extent)
    return size


def _bytes_in(buffer: ir.Value) -> ir.Value:
    return _bytes_of(buffer.type, build.dynamic_sizes(buffer))


def _is_new_buffer(value: ir.Value, symbols: Symbols, callers: tuple[str, ...]) -> bool:
    """Whoever frees a buffer takes it off the meter, so one from a callee that has no meter must go on it."""
    op = defining_op(value)
    if op is None or not isinstance(value.type, ir.MemRefType):
        return False
    if op.name == "memref.cast":
        return _is_new_buffer(op.operands[0], symbols, callers)
    if op.name != "func.call":
        return op.name in (*_ALLOCATIONS, "memref.realloc")
    name = op.attributes["callee"].value
    if name in callers or not has_body(callee := symbols[name]):
        return False
    returned = [end.operands[ir.OpResult(value).result_number] for end in find(callee, "func.return")]
    return bool(returned) and all(_is_new_buffer(each, symbols, (*callers, name)) for each in returned)


def _require(fits: ir.Value, least: str) -> None:
    build.require(fits, f"{_TOO_SMALL}: the least possible is {least}", failure=ir.StringAttr.get("memory"))


def blame(refusal: DifferentiationError, function: ir.Operation, symbols: Symbols) -> None:
    """Make a call of the function that does not fit also say which loop has been taped whole, and why."""
    note = refusal.notes[0]
    reason = f"; the loop at {refusal.position} cannot be checkpointed: at {note.position}, {note.message}"
    for call in find(function, "func.call"):
        if (name := call.attributes["callee"].value).startswith(_FIT):  # Other derivatives share the original.
            call.attributes["callee"] = llvm.symbol_reference(check := symbols.add_copy(symbols[name], name))
            blame(refusal, check, symbols)
    for check in find(function, "cf.assert"):
        if (message := check.attributes["msg"].value).startswith(_TOO_SMALL):
            check.attributes["msg"] = ir.StringAttr.get(message + as_text(reason))


def require_room(used: ir.Value, budget: int, symbols: Symbols, *, enough: ir.Value | None = None) -> None:
    """Stop unless `used` bytes fit. An assertion's message is fixed, so there is one for each round size."""
    budget = max(budget, _LEAST_BUDGET)
    name = f"{_FIT}{budget}"
    if (check := symbols.find(name)) is None:
        check = symbols.add_function(name, [used.type], [])
        check.attributes["no_inline"] = ir.UnitAttr.get()
        with ir.InsertionPoint(body_of(check)):
            sizes = [size for size in _ROUND_SIZES if size > budget]
            answers = [*(f"{size} bytes, rounded up" for size in sizes), "more than any machine has"]
            for below, answer in reversed(list(zip([budget, *sizes], answers, strict=True))):
                _require(build.compare("sle", body_of(check).arguments[0], below), answer)
            build.op("func.return")
    with build.when(build.compare("sgt", used, budget)):
        build.call(check, [used if enough is None else build.integer("maxsi", used, enough)])


class Allowance:
    """What one loop may use, from the moment its reverse starts. Its first checkpoint, of `state` bytes, is held."""

    def __init__(
        self,
        budget: int,
        tape: ir.Value,
        state: ir.Value,
        steps: ir.Value,
        adjoints: Sequence[ir.Value],
        *,
        is_steady: bool,
    ) -> None:
        self.budget, self.tape, self._is_steady = budget, tape, is_steady
        # The tensors that the loop carries, and their adjoints, have no buffers yet for the meter to see.
        self._tensors = [_bytes_in(each) for each in adjoints if isinstance(each.type, ir.RankedTensorType)]
        for size in self._tensors:
            meter(tape, build.integer("muli", size, 2))
        self._held = build.integer("maxsi", meter(tape), meter(tape, reading=Reading.HELD))
        self._state = build.integer("maxsi", state, 1)
        self._room = build.integer("maxsi", build.integer("subi", build.index(budget), self._held), 0)
        # Checkpoints take at most one part in so many. A step of unknown cost is left more.
        self._parts = 2 if is_steady else 4
        affordable = build.integer("divui", self._room, build.integer("muli", self._state, self._parts))
        # With this many, no step is run more than twice more; further ones would cost copies and save nothing.
        self._useful = build.integer("muli", square_root(steps), 2)
        self._has_plenty = build.compare("sge", affordable, self._useful)
        self._states = build.integer("maxsi", build.integer("minsi", affordable, self._useful), _FEWEST_STATES)

    def end(self) -> None:
        """Take the loop's tensors off the meter, once its reverse is done."""
        for size in self._tensors:
            meter(self.tape, build.integer("muli", size, -2))

    def schedule(self, step: ir.Value) -> Schedule:
        """`step` is the most bytes per step that a segment has needed, or 0 before the first."""
        if not self._is_steady:
            return Schedule(self._states, build.index(1))
        left = build.integer("subi", self._room, build.integer("muli", self._states, self._state))
        left = build.integer("subi", left, build.integer("divsi", left, _MARGIN))
        left = build.select(self._has_plenty, build.integer("minsi", left, _CACHED_BYTES), left)
        fitting = build.integer("maxsi", build.integer("divsi", left, build.integer("maxsi", step, 1)), 1)
        return Schedule(self._states, build.select(build.compare("eq", step, 0), build.index(1), fitting))

    def least(self, step: ir.Value) -> ir.Value:
        """The smallest budget that leaves room for one step's tape beside the checkpoints that it would choose."""
        share = build.integer("ceildivui", step, self._parts - 1)
        checkpoints = build.integer("minsi", share, build.integer("muli", self._state, self._useful))
        checkpoints = build.integer("maxsi", build.integer("muli", self._state, _FEWEST_STATES), checkpoints)
        return build.integer("addi", self._held, build.integer("addi", checkpoints, step))


class Measurement:
    """Of one segment. Making one starts it."""

    def __init__(self, allowance: Allowance) -> None:
        self._allowance, tape = allowance, allowance.tape
        self._earlier_peak = peak(tape)
        self._planned, self._held = meter(tape), meter(tape, reading=Reading.HELD)

    def note_tape(self) -> None:
        """The steps are taped. The stack may have had room to spare, which a longer segment would use up."""
        self._taped = build.integer("subi", meter(self._allowance.tape), self._planned)

    def finish(self, steps: ir.Value, step: ir.Value, symbols: Symbols) -> ir.Value:
        """The steps are reversed. Returns the most bytes per step of this segment, and of those before: `step`."""
        highest = peak(self._allowance.tape)
        used = build.integer("maxsi", self._taped, build.integer("subi", highest, self._held))
        each = build.integer("ceildivui", build.integer("maxsi", used, 1), build.integer("maxsi", steps, 1))
        step = build.integer("maxsi", each, step)
        highest = build.integer("maxsi", highest, self._earlier_peak)
        require_room(highest, self._allowance.budget, symbols, enough=self._allowance.least(step))
        return step
