"""Calls that print, parse or move text. `raising/text.py` has found those through which a number may come back.

What such a call reads in is a constant. So its only effect on shadows is to clear the bytes that it overwrites.
"""

from __future__ import annotations

from collections.abc import Callable

from mlir import ir

from enzyme_mlir.analysis.nodes import with_pointees
from enzyme_mlir.autodiff.augment import FirstSweep
from enzyme_mlir.autodiff.checks import why_active
from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.interfaces.facts import Facts
from enzyme_mlir.interfaces.registry import register
from enzyme_mlir.interfaces.values import is_reference
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.libc import Direction, Handle, Text, called_by, text_of
from enzyme_mlir.raising.text import payload
from enzyme_mlir.support.errors import DifferentiationError

_COUNT_READ = 8
"""Where a `std::istream` keeps what `gcount` returns."""


def _call(op: ir.Operation) -> Text:
    call = text_of(op)
    assert call is not None
    return call


def filled_by(op: ir.Operation) -> ir.Value | None:
    """The memory that the call reads bytes of any kind into."""
    call = _call(op)
    return op.operands[call.raw] if call.direction is Direction.IN and call.raw is not None else None


def _describe(op: ir.Operation, facts: Facts) -> None:
    call, pointers = _call(op), [operand for operand in op.operands if is_reference(operand.type)]
    facts.calls(llvm.callee_of(op) or "", list(op.operands), inactive=True)
    if call.direction is Direction.ANY:  # Its result may point into any of them, as that of `strchr` does.
        for pointer in pointers:
            facts.keeps(pointer)
    if (filled := filled_by(op)) is not None:
        facts.writes(filled)
    described = called_by(op).takes_descriptors
    if marks.WATCHES_FILE.is_on(op):
        facts.leaks([])
    if marks.ON_TEXT_PATH.is_on(op) and call.direction is not Direction.IN:
        facts.leaks(payload(op, call), described=described)
    if marks.ON_TEXT_PATH.is_on(op) and call.direction is not Direction.OUT:
        targets = [pointer for pointer in pointers if call.medium is None or pointer != op.operands[call.medium]]
        facts.brings_in([*op.results, *targets], described=described)


def _refuse_losses(op: ir.Operation, sweep: ForwardSweep) -> None:
    task = sweep.task
    may_come_back = marks.READ_BACK.is_on(op) and task.graph.world in task.active.nodes
    written = payload(op, _call(op))
    behind = with_pointees(map(task.graph.node, written)) if called_by(op).takes_descriptors else []
    if may_come_back and (any(map(task.active.has, written)) or not task.active.nodes.isdisjoint(behind)):
        raise DifferentiationError(
            op.location,
            "this writes out active data that may be read back, and no derivative follows a number that way",
            notes=[why_active(op, task)],
            hint="keep the number in a variable, or write out __enzyme_ignore_derivatives(number)",
        )


def _watch_file(op: ir.Operation, sweep: ForwardSweep) -> None:
    call, symbols = _call(op), sweep.task.symbols
    assert call.medium is not None and call.handle is not None
    medium = sweep.primal(op.operands[call.medium])
    if call.direction is Direction.OUT:
        llvm.call_library(symbols, f"enzyme.file_note_{call.handle.value}", [medium])
        return
    is_noted = llvm.call_library(symbols, f"enzyme.file_is_noted_{call.handle.value}", [medium], [llvm.integer(32)])
    message = "this reads a file that the function has written active data to, and no derivative follows it that way"
    build.require(build.compare("eq", is_noted.result, 0), message)


def bytes_read(op: ir.Operation, primal: Callable[[ir.Value], ir.Value]) -> ir.Value:
    """Build, after the call, how many bytes it has put in the memory that it fills. `primal` maps its values."""
    handle, medium = _call(op).handle, _call(op).medium
    if handle is Handle.INPUT_STREAM:
        return llvm.load(llvm.offset(primal(op.operands[0]), _COUNT_READ), llvm.integer())
    count = build.cast_index(build.cast_index(primal(op.result), ir.IndexType.get()), llvm.integer())
    if handle is Handle.FILE and medium is not None:  # The size and the number of the items come before the file.
        return build.integer("muli", count, primal(op.operands[medium - 2]))
    return build.integer("maxsi", count, 0)


def run_guarded(op: ir.Operation, sweep: ForwardSweep) -> ir.Value | None:
    """Emit the call and its tests. Return how many bytes of active memory it overwrites, if any."""
    _refuse_losses(op, sweep)
    if marks.WATCHES_FILE.is_on(op):
        _watch_file(op, sweep)
    sweep.copy(op)
    for result in op.results:
        if is_reference(result.type):  # Text is its own shadow.
            sweep.set_tangent(result, sweep.primal(result))
    filled = filled_by(op)
    return bytes_read(op, sweep.primal) if filled is not None and sweep.task.active.has(filled) else None


def _forward(op: ir.Operation, sweep: ForwardSweep) -> None:
    if (size := run_guarded(op, sweep)) is not None:
        llvm.clear(sweep.tangent(filled_by(op)), size)


def _augment(op: ir.Operation, sweep: FirstSweep) -> None:
    sweep.notes[op] = run_guarded(op, sweep)


def _reverse(op: ir.Operation, sweep: ReverseSweep) -> None:
    for result in filter(sweep.has_adjoint, op.results):
        sweep.take_adjoint(result)
    if (size := sweep.first.notes[op]) is not None:
        llvm.clear(sweep.shadow(filled_by(op)), sweep.recall(size))


register("libc:text", describe=_describe, forward=_forward, augment=_augment, reverse=_reverse)
