"""The bodies of derivative functions: the calling convention around the sweeps.

forward     (arguments and tangents) -> (results and tangents)
combined    (arguments and shadows, adjoints) -> (results, gradients)
split       (arguments and shadows, tape) -> (results and shadows),  then  (adjoints, tape) -> gradients
"""

from __future__ import annotations

from collections.abc import Iterator

from mlir import ir

from enzyme_mlir.autodiff.augment import FirstSweep
from enzyme_mlir.autodiff.constant_members import shadow_to_keep
from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.autodiff.own_shadows import check_own_shadows
from enzyme_mlir.autodiff.results import free_unwanted_results, free_unwanted_shadows
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.autodiff.shadows import clear_adjoints_of_globals, free_private_shadows, make_private_shadows
from enzyme_mlir.autodiff.task import Task
from enzyme_mlir.dialect import ops, types
from enzyme_mlir.interfaces.values import is_continuous
from enzyme_mlir.ir import build
from enzyme_mlir.ir.traversal import body_of, users_of
from enzyme_mlir.tape import budget
from enzyme_mlir.tape.planner import Decision, fill_placeholders
from enzyme_mlir.tape.scopes import Scope, Scopes


def build_forward(task: Task, function: ir.Operation) -> None:
    sweep = ForwardSweep(task)
    with ir.InsertionPoint(body_of(function)):
        private = _run_primal(sweep, iter(body_of(function).arguments))
        results = _results_with_tangents(sweep)
        free_unwanted_results(sweep)
        free_unwanted_shadows(sweep)
        free_private_shadows(task, private)
        build.op("func.return", results)
    budget.count_copies(function, 2)


def build_combined(task: Task, function: ir.Operation) -> list[Decision]:
    body, scopes = body_of(function), Scopes()
    parameters, limit = iter(body.arguments), task.options.max_tape
    with ir.InsertionPoint(body):
        tape = ops.init(types.tape())
        first = FirstSweep(task, scopes, task.body, Scope(body, None, (tape, tape), is_shared=True))
        private = _run_primal(first, parameters)
        gradients = _run_reverse(first, parameters)
        if limit is not None:
            budget.require_room(budget.peak(tape), limit, task.symbols)
        first.free_postponed()
        free_unwanted_results(first)
        free_private_shadows(task, private)
        ops.release(tape)
        returned = zip(task.graph.returned, task.request.results, strict=True)
        build.op("func.return", [*(first.primal(v) for v, activity in returned if activity.needs_primal), *gradients])
    decisions = fill_placeholders(scopes, plan=task.options.plan, reports=task.options.reports)
    if limit is not None:
        budget.meter_allocations(function, tape, limit, task.symbols)
    if len(users := users_of(tape)) == 1:
        users[0].erase()
        tape.owner.erase()
    return decisions


def build_split(task: Task, augmented: ir.Operation, reverse: ir.Operation) -> list[Decision]:
    going, returning, scopes = body_of(augmented), body_of(reverse), Scopes()
    stack = (list(going.arguments)[-1], list(returning.arguments)[-1])
    first = FirstSweep(task, scopes, task.body, Scope(going, None, stack))
    with ir.InsertionPoint(going):
        private = _run_primal(first, iter(going.arguments))
        results = _results_with_tangents(first)
        free_unwanted_results(first)
        build.op("func.return", results)
    with ir.InsertionPoint(returning):
        if task.signature.context is None:
            clear_adjoints_of_globals(task, scopes.recall)
        gradients = _run_reverse(first, iter(returning.arguments))
        free_private_shadows(task, [*map(scopes.recall, private)])
        build.op("func.return", gradients)
    decisions = fill_placeholders(scopes, plan=task.options.plan, reports=task.options.reports)
    if task.options.max_tape is not None:
        for function, tape in zip((augmented, reverse), stack, strict=True):
            budget.meter_allocations(function, tape, task.options.max_tape, task.symbols)
    return decisions


def _run_primal(sweep: ForwardSweep, parameters: Iterator[ir.Value]) -> list[ir.Value]:
    """Returns the private shadows."""
    task = sweep.task
    check_own_shadows(task)
    for argument, activity in zip(task.body.arguments, task.request.arguments, strict=True):
        sweep.primals[argument] = next(parameters)
        if activity.is_duplicated:
            sweep.set_tangent(argument, next(parameters))
    private = make_private_shadows(sweep) if task.signature.context is None else []
    sweep.run(task.body)
    return private


def _run_reverse(first: FirstSweep, parameters: Iterator[ir.Value]) -> list[ir.Value]:
    """Returns the gradients."""
    task, sweep = first.task, ReverseSweep(first)
    returned = zip(task.graph.returned, task.request.results, strict=True)
    adjoints = sweep.reverse_block(task.body, [(v, next(parameters)) for v, activity in returned if activity.is_active])
    arguments = zip(task.body.arguments, task.request.arguments, adjoints, strict=True)
    return [sweep.or_zero(argument, adjoint) for argument, activity, adjoint in arguments if activity.is_active]


def _results_with_tangents(sweep: ForwardSweep) -> list[ir.Value]:
    results = []
    for value, activity in zip(sweep.task.graph.returned, sweep.task.request.results, strict=True):
        if activity.needs_primal:
            results.append(sweep.primal(value))
        if activity.is_duplicated and not (sweep.task.request.reverse and is_continuous(value.type)):
            is_for_user = sweep.task.signature.context is None
            results.append(shadow_to_keep(value, sweep) if is_for_user else sweep.tangent_or_zero(value))
    return results
