"""The models of the two calls that an implicit function is expanded into.

The call `residual(x, r, p) {enzyme.root}` is differentiated like any other, with x held constant. That takes care of
the parameters, wherever they are. Around it we solve with the Jacobian J in x:

    forward      dx = 0;  dr = (∂r/∂p) dp;  dx = -J⁻¹ dr
    reverse      dr = -J⁻ᵀ dx;  dp += (∂r/∂p)ᵀ dr;  dx = 0
"""

from __future__ import annotations

from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.autodiff.augment import FirstSweep
from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.autodiff.task import Task
from enzyme_mlir.dialect import ops
from enzyme_mlir.interfaces.facts import Facts
from enzyme_mlir.interfaces.registry import augment, describes, forward, reverse
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.symbols import argument_label, name_of, users_name_of
from enzyme_mlir.rules import func
from enzyme_mlir.rules.implicit.fixed_points import PREFIX, SUBJECT
from enzyme_mlir.rules.implicit.numbers import Array, new_array
from enzyme_mlir.rules.implicit.playback import Snapshot, take_snapshot
from enzyme_mlir.rules.implicit.settings import Settings
from enzyme_mlir.rules.implicit.systems import System
from enzyme_mlir.support.errors import DifferentiationError

_FOR_LOOPS = "it may write only its own variables and arrays, and in C or Fortran only the arrays that it names"


@describes(marks.SOLVER)
def describe_solver(call: ir.Operation, facts: Facts) -> None:
    facts.solves(call.attributes["callee"].value, list(call.operands), list(marks.SOLVER.of(call)))


@forward(marks.SOLVER, augments=True)
def run_solver(call: ir.Operation, sweep: ForwardSweep) -> None:
    """No equation gives a derivative to anything else that it leaves behind, so none of that may be active."""
    task, name = sweep.task, call.attributes["callee"].value
    is_loop = name.startswith(PREFIX)
    subject = SUBJECT if is_loop else f"'{users_name_of(task.symbols[name])}'"
    if any(map(task.active.has, call.results)):
        raise DifferentiationError(
            call.location,
            f"a result of {subject} is not one of its unknowns, and the derivative depends on it",
            hint="leave the loop first, and then compute it" if is_loop else "compute it from the unknowns afterwards",
        )
    if call in task.graph.bindings:
        summary, ports = task.derivatives.program.summary(name), task.graph.bindings[call]
        for port in sorted({*summary.writes, *summary.frees} - summary.hidden_by(marks.SOLVER.of(call))):
            if ports[port] in task.active.nodes:
                what = _memory_at(port, name, task)
                raise DifferentiationError(
                    call.location,
                    f"{subject} writes {what}, which holds derivatives and is not its unknown",
                    hint=_FOR_LOOPS
                    if is_loop
                    else "let it allocate its own scratch space, and compute other outputs after it",
                )
    sweep.copy(call)


@describes(marks.ROOT)
def describe_root(call: ir.Operation, facts: Facts) -> None:
    x, r, *_ = call.operands
    facts.calls(call.attributes["callee"].value, list(call.operands))
    facts.copies(r, x)
    facts.copies(x, r)


@forward(marks.ROOT)
def forward_root(call: ir.Operation, sweep: ForwardSweep) -> None:
    x, r, *parameters = map(sweep.primal, call.operands)
    dx, dr = (Array(sweep.tangents[each]) for each in call.operands[:2])
    _run_primal(call, sweep)
    ops.fill_zero(dx.value)
    func.forward_call(call, sweep)
    _system(call, sweep.task.symbols[call.attributes["callee"].value], sweep.task).solve(dx, dr, r, [x, *parameters])


@dataclass
class _Kept:
    r: ir.Value
    snapshot: Snapshot


@augment(marks.ROOT)
def augment_root(call: ir.Operation, sweep: FirstSweep) -> None:
    _run_primal(call, sweep)
    r = Array(sweep.primal(call.operands[1]))
    (copy := new_array(r.size)).assign(lambda i: r[i])
    kept = _Kept(copy.value, take_snapshot(call, sweep))
    func.augment_call(call, sweep)
    sweep.notes[call] = kept, sweep.notes[call]


@reverse(marks.ROOT)
def reverse_root(call: ir.Operation, sweep: ReverseSweep) -> None:
    kept, second_half = sweep.first.notes[call]
    dx, dr = (Array(sweep.shadow(each)) for each in call.operands[:2])
    point = [*map(sweep.recall, kept.snapshot.point)]
    _system(call, kept.snapshot.residual, sweep.task).solve(dr, dx, sweep.recall(kept.r), point)
    for allocation in (kept.r, *kept.snapshot.allocations):
        build.dealloc(sweep.recall(allocation))
    func.call_second_half(call, sweep, second_half)
    ops.fill_zero(dx.value)


def _run_primal(call: ir.Operation, sweep: ForwardSweep) -> None:
    """The copy keeps its mark, for the sake of a later derivative."""
    _refuse_writes(call, sweep.task)
    sweep.copy(call)


def _refuse_writes(call: ir.Operation, task: Task) -> None:
    name = call.attributes["callee"].value
    summary = task.derivatives.program.summary(name)
    if written := sorted({*summary.writes, *summary.frees} - {summary.arguments[1], summary.world}):
        subject = Settings.of(marks.ROOT.of(call), call.location).subject
        what = "the unknowns" if written[0] == summary.arguments[0] else _memory_at(written[0], name, task)
        raise DifferentiationError(
            call.location,
            f"the residual of {subject} writes {what}, but the derivative must run it many times",
            hint=_FOR_LOOPS if subject == SUBJECT else "let it allocate its own scratch space",
        )


def _memory_at(port: int, function: str, task: Task) -> str:
    summary = task.derivatives.program.summary(function)
    for name in (name for name, each in summary.globals if each == port):
        return f"the global '{name}'"
    if port in summary.arguments and (label := argument_label(task.symbols[function], summary.arguments.index(port))):
        return "memory of its caller" if label.startswith("#") else f"its argument {label}"
    return "memory of its caller"


def _system(call: ir.Operation, residual: ir.Operation, task: Task) -> System:
    settings = Settings.of(marks.ROOT.of(call), call.location)
    key = System, name_of(residual), settings, task.request.reverse, task.request.strong_zero
    if key not in task.derivatives.helpers:
        task.derivatives.helpers[key] = System(residual, settings, task)
    return task.derivatives.helpers[key]
