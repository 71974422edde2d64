"""Calls of functions that have an `enzyme.custom_reverse_rule`. A rule becomes two functions:

    RULE_primal(arguments and shadows) -> (results, what it pushes)
    RULE_reverse(adjoints, what was pushed) -> gradients

What is pushed reaches the reverse sweep like any other primal value. Forward mode differentiates the callee's body.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.autodiff.augment import FirstSweep
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.autodiff.shadows import zeros_with_layout_of
from enzyme_mlir.dialect import types
from enzyme_mlir.dialect.requests import Request
from enzyme_mlir.dialect.signatures import HALVES
from enzyme_mlir.interfaces.facts import Facts
from enzyme_mlir.interfaces.registry import augment, describes, register, reverse, rewrites
from enzyme_mlir.interfaces.values import is_continuous
from enzyme_mlir.ir import build, marks, queries
from enzyme_mlir.ir.cloning import ValueMap, clone
from enzyme_mlir.ir.symbols import Symbols, has_body, name_of
from enzyme_mlir.ir.traversal import body_of, captured_by, defining_op, ops_in, users_of
from enzyme_mlir.rules.func import forward_call
from enzyme_mlir.support.errors import DifferentiationError, InputError, Note, position_of


def _rules_of(call: ir.Operation, symbols: Symbols) -> list[ir.Operation]:
    named = marks.CUSTOM_RULE.of(call)
    return [symbols.find(name.value) for name in (named if isinstance(named, ir.ArrayAttr) else [named])]


@rewrites(marks.CUSTOM_RULE)
def note_rules(call: ir.Operation, symbols: Symbols) -> None:
    """An op describes itself without looking at other symbols."""
    requests = [Request.of(rule) for rule in _rules_of(call, symbols)]
    shadowed = {n for request in requests for n, activity in enumerate(request.arguments) if activity.is_duplicated}
    marks.SHADOWED_ARGUMENTS.put(call, ir.DenseI64ArrayAttr.get(sorted(shadowed)))
    marks.ONLY_DECLARED.put(call, ir.BoolAttr.get(not has_body(symbols.find(call.attributes["callee"].value))))


@describes(marks.CUSTOM_RULE)
def describe_call(call: ir.Operation, facts: Facts) -> None:
    """A rule may give a derivative where the body has none, as a straight-through estimator does."""
    is_declared = marks.ONLY_DECLARED.is_on(call) and marks.ONLY_DECLARED.of(call).value
    facts.calls(call.attributes["callee"].value, list(call.operands), inactive=is_declared)
    shadowed = (
        [call.operands[n] for n in marks.SHADOWED_ARGUMENTS.of(call)] if marks.SHADOWED_ARGUMENTS.is_on(call) else []
    )
    facts.flows(call.operands, [*(result for result in call.results if is_continuous(result.type)), *shadowed])
    for buffer in shadowed:
        facts.forwards([buffer], [buffer])
        if is_declared:
            facts.writes(buffer)


register(marks.CUSTOM_RULE, forward=forward_call)


@dataclass
class _Applied:
    request: Request
    reverse: ir.Operation
    pushed: list[ir.Value]
    spare_shadows: list[ir.Value]


@augment(marks.CUSTOM_RULE)
def augment_call(call: ir.Operation, sweep: FirstSweep) -> None:
    task = sweep.task
    rule = _narrowest_rule(call, sweep)
    if name_of(rule) not in task.derivatives.rule_halves:
        task.derivatives.rule_halves[name_of(rule)] = outline_rule(rule, task.symbols)
    primal_half, reverse_half = task.derivatives.rule_halves[name_of(rule)]
    request, operands, spare_shadows = Request.of(rule), [], []
    for operand, activity in zip(call.operands, request.arguments, strict=True):
        operands.append(sweep.primal(operand))
        if activity.is_duplicated:
            shadow = sweep.tangent(operand)
            if shadow is None:
                allocation, shadow = zeros_with_layout_of(operands[-1])
                spare_shadows.append(allocation)
            operands.append(shadow)
    returned = build.call(primal_half, operands)
    sweep.primals.update(zip(call.results, returned, strict=False))
    sweep.notes[call] = _Applied(request, reverse_half, returned[len(call.results) :], spare_shadows)


@reverse(marks.CUSTOM_RULE)
def reverse_call(call: ir.Operation, sweep: ReverseSweep) -> None:
    applied: _Applied = sweep.first.notes[call]
    results = [
        result for result, activity in zip(call.results, applied.request.results, strict=True) if activity.is_active
    ]
    adjoints = [sweep.or_zero(result, sweep.take_adjoint(result)) for result in results]
    gradients = iter(build.call(applied.reverse, [*adjoints, *map(sweep.recall, applied.pushed)]))
    for operand, activity in zip(call.operands, applied.request.arguments, strict=True):
        if activity.is_active:
            sweep.accumulate(operand, next(gradients))
    for allocation in applied.spare_shadows:
        build.dealloc(sweep.recall(allocation))


def _narrowest_rule(call: ir.Operation, sweep: FirstSweep) -> ir.Operation:
    """Of the rules that cover all that is active, the one with the fewest active arguments."""
    is_active = sweep.task.active.has

    def covers(rule: ir.Operation) -> bool:
        request = Request.of(rule)
        pairs = zip((*call.operands, *call.results), (*request.arguments, *request.results), strict=True)
        return all(
            not activity.is_constant
            if is_active(value)
            else not activity.is_duplicated or isinstance(value.type, ir.MemRefType)
            for value, activity in pairs
        )

    rules = _rules_of(call, sweep.task.symbols)
    covering = [rule for rule in rules if covers(rule)]
    if not covering:
        active = ", ".join(f"#{n}" for n, operand in enumerate(call.operands) if is_active(operand))
        raise DifferentiationError(
            call.location,
            f"no custom rule of '{call.attributes['callee'].value}' covers this 'func.call', where {active} are active",
            notes=[Note(f"'{name_of(rule)}' does not", position_of(rule.location)) for rule in rules],
            hint="add a rule for these activities",
        )
    return min(covering, key=lambda rule: sum(not activity.is_constant for activity in Request.of(rule).arguments))


def outline_rule(rule: ir.Operation, symbols: Symbols) -> tuple[ir.Operation, ir.Operation]:
    """Make a function of each half of a custom rule: the primal half, then the reverse half."""
    primal_half, reverse_half = (_half(rule, name) for name in HALVES)
    caches = [op.result for op in ops_in(body_of(rule)) if op.name == "enzyme.init" and types.is_cache(op.result.type)]
    for op in ops_in(body_of(rule))[:-2]:
        if op.name not in HALVES and not queries.has_no_effects(op) and not any(each in caches for each in op.results):
            raise InputError(
                op.location,
                f"'{op.name}' may have effects, so the halves of a rule cannot share it",
                hint="move it into the primal half, and push what the other needs",
            )
    for cache in caches:
        uses = {user.name: user.parent for user in users_of(cache)}
        if len(users_of(cache)) != 2 or uses != {"enzyme.push": primal_half, "enzyme.pop": reverse_half}:
            raise InputError(
                cache.location,
                "a rule's cache needs one push, directly in the primal half, and one pop, directly in the other",
            )
    kept = [types.element_type(cache.type) for cache in caches]
    going, returning = (half.attributes["function_type"].value for half in (primal_half, reverse_half))
    with rule.location:
        first = symbols.add_function(f"{name_of(rule)}_primal", going.inputs, [*going.results, *kept])
        second = symbols.add_function(f"{name_of(rule)}_reverse", [*returning.inputs, *kept], returning.results)
        _fill(first, primal_half, dict.fromkeys(caches))
        _fill(
            second,
            reverse_half,
            dict(zip(caches, list(body_of(second).arguments)[len(returning.inputs) :], strict=True)),
        )
    return first, second


def _half(rule: ir.Operation, name: str) -> ir.Operation:
    (half,) = (op for op in ops_in(body_of(rule)) if op.name == name)
    if len(half.regions[0].blocks) != 1:
        raise InputError(half.location, f"'{name}' must be one block", hint="call a function that holds the branches")
    return half


def _fill(function: ir.Operation, half: ir.Operation, cached: dict[ir.Value, ir.Value | None]) -> None:
    """Copy a half, and the ops around it that it uses. The primal half's pushes become results."""
    body = body_of(half)
    mapping: ValueMap = dict(zip(body.arguments, body_of(function).arguments, strict=False))
    pushed: ValueMap = {}

    def import_shared(values: Sequence[ir.Value]) -> None:
        for value in values:
            if value not in mapping and value not in cached and (op := defining_op(value)) is not None:
                import_shared([*op.operands, *captured_by(op)])
                clone(op, mapping)

    with ir.InsertionPoint(body_of(function)):
        import_shared(captured_by(half))
        *inner, yielded, _ = ops_in(body)
        for op in inner:
            if op.name == "enzyme.push" and op.operands[0] in cached:
                pushed[op.operands[0]] = mapping[op.operands[1]]
            elif op.name == "enzyme.pop" and op.operands[0] in cached:
                mapping[op.result] = cached[op.operands[0]]
            else:
                clone(op, mapping)
        build.op("func.return", [*(mapping[v] for v in yielded.operands), *(pushed[c] for c in cached if c in pushed)])
