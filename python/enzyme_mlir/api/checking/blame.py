"""Finds the op that is responsible for a failed trial: one whose inputs are sound and whose outputs are not.

The search depends on how the trial failed:

    a NaN or an infinity        follow the sweep that has it, to the op that makes it out of finite numbers
    tangent against slope       take the first result that differs, then go back through operands that differ
    reverse against forward     an op conserves the sum of adjoint times tangent; find one that does not
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from enzyme_mlir.api.checking import traces
from enzyme_mlir.api.checking.comparison import Trial, describe_slopes
from enzyme_mlir.api.checking.probing import Role
from enzyme_mlir.api.checking.subject import Subject
from enzyme_mlir.api.checking.traces import Tracer, Window
from enzyme_mlir.api.compiled import Compiled
from enzyme_mlir.api.instance import Instance
from enzyme_mlir.support.errors import CheckError, Note

_MOST_SHOWN = 4
_MOST_HOPS = 200
_AWAY = "check at a point nearby; a derivative here is a convention, and finite differences cannot confirm it"

Search = Callable[[Window], CheckError | None]


def blame(instance: Instance, subject: Subject, trial: Trial) -> CheckError:
    """The error for a failed trial."""
    tracer = Tracer(instance, subject, trial)
    found = next(filter(None, _findings(instance, subject, tracer)), None) or _unexplained(subject, tracer)
    found.notes.append(Note(f"'{subject.recipe.function}' {trial}"))
    return found


def _findings(instance: Instance, subject: Subject, tracer: Tracer) -> Iterable[CheckError | None]:
    """What each search finds, the likelier first. A `strict` search skips what seems not to bear on the outputs."""
    trial = tracer.trial
    searches: list[Search]
    backwards = False
    if not np.isfinite(trial.value):
        searches = [functools.partial(_bad_value, strict=strict) for strict in (True, False)]
    elif not trial.is_finite:
        backwards = not np.isfinite(trial.reverse or 0)
        search = functools.partial(_bad_adjoint if backwards else _bad_tangent, trial, _cure(instance, subject, trial))
        searches = [functools.partial(search, strict=strict) for strict in (True, False)]
    elif trial.is_refuted and trial.forward is not None:
        quick = [functools.partial(_wrong_tangent, trial, strict=True)] if tracer.length > traces.WINDOW else []
        thorough = functools.partial(_wrong_tangent, trial, strict=False)
        searches = [*quick, thorough, functools.partial(_close_decision, trial)]
    else:
        searches = [functools.partial(_wrong_adjoint, trial, strict=strict) for strict in (True, False)]
        searches += [functools.partial(_close_decision, trial)] if trial.is_refuted else []
    return (search(window) for search in searches for window in tracer.windows(backwards=backwards))


def _error(window: Window, event: int, message: str, hint: str, *notes: str) -> CheckError:
    op, ordinal = window.op(event), window.ordinal(event)
    operands = window.values[window.entries(event, window.is_operand)]
    when = f"on its run number {ordinal}, " if ordinal and ordinal > 1 else ""
    given = f"it is given {', '.join(f'{each:.9g}' for each in operands)}" if 0 < len(operands) <= _MOST_SHOWN else ""
    remarks = [Note(text) for text in (f"{when}{given}".removesuffix(", "), *notes) if text]
    remarks += [Note("its rule is here", op.rule_position)] if op.rule_position else []
    remarks += [Note("called from here", position) for position in window.callers(event)]
    return CheckError(op.position, message.replace("{}", op.name), notes=remarks, hint=hint)


def _spelled(numbers: np.ndarray) -> str:
    return "a NaN" if np.isnan(numbers).any() else "an infinity"


def _births(window: Window, numbers: np.ndarray, inputs: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """The events whose `inputs` are finite and whose `outputs` are not."""
    is_bad = ~np.isfinite(numbers)
    is_computed = window.any(window.is_operand)
    return np.flatnonzero(window.any(is_bad & outputs) & ~window.any(is_bad & inputs) & window.is_whole & is_computed)


def _bad_value(window: Window, *, strict: bool) -> CheckError | None:
    results = window.is_result & (window.may_matter | (not strict))
    births = _births(window, window.values, window.is_operand, results)
    if not len(births) and not strict:  # An infinity may have been given, and become a NaN.
        births = _births(window, np.where(np.isinf(window.values), 0, window.values), window.is_operand, results)
    if not len(births):
        return None
    made = _spelled(window.values[window.entries(births[0], results)])
    hint = "the function itself is not finite here: keep this op inside its domain and range, or check at another point"
    return _error(window, births[0], f"{{}} gives {made}", hint)


def _cure(instance: Instance, subject: Subject, trial: Trial) -> str:
    """The hint for a derivative that is not finite. It advises `strong_zero` only after trying it."""
    if not subject.recipe.strong_zero:
        recipe = replace(subject.recipe, strong_zero=True)
        strong = Subject(functools.partial(Compiled, instance), recipe, subject.wrt, subject.point)
        if np.isfinite(trial.reverse or 0):
            numbers = strong.forward(trial.direction)
        else:
            numbers = strong.reverse(trial.weights)[trial.direction.position]
        if np.isfinite(numbers).all():
            return "pass strong_zero=True, which keeps a zero derivative zero; with it this derivative is finite"
    return "keep the operand away from this point, for instance by clamping it before the op rather than after"


def _bad_adjoint(trial: Trial, cure: str, window: Window, *, strict: bool) -> CheckError | None:
    operands = window.is_operand
    if strict:  # What goes to an operand that the arguments cannot move, behind a clamp say, is dropped on the way.
        operands = operands & (window.after(trial.precision.steps[2]) != window.values)
    births = _births(window, window.adjoints, window.is_result, operands)
    if not len(births):
        return None
    made = _spelled(window.adjoints[window.entries(births[-1], operands)])
    is_zero = not window.adjoints[window.entries(births[-1], window.is_result)].all()
    return _bad_derivative(window, births[-1], f"{made} is born in the reverse of {{}}", is_zero, cure)


def _bad_tangent(trial: Trial, cure: str, window: Window, *, strict: bool) -> CheckError | None:
    results = window.is_result & (window.may_matter | (not strict))
    births = _births(window, window.tangents, window.is_operand, results)
    if not len(births):
        return None
    made = _spelled(window.tangents[window.entries(births[0], results)])
    is_zero = not window.tangents[window.entries(births[0], window.is_operand & window.has_tangent)].all()
    return _bad_derivative(window, births[0], f"{made} is born in the tangent of {{}}", is_zero, cure)


def _bad_derivative(window: Window, event: int, message: str, meets_zero: bool, cure: str) -> CheckError:
    cause = "its partial derivative is not finite there" + (", and is multiplied by zero" if meets_zero else "")
    return _error(window, event, message, cure, cause)


def _wrong_tangent(trial: Trial, window: Window, *, strict: bool) -> CheckError | None:
    """Find the op at which tangents start to differ from finite differences."""
    if strict and _is_plainly_sound(trial, window):
        return None
    slopes = window.slopes
    is_wrong = slopes.refutes(window.tangents) & (window.roles != Role.DECISION)
    suspects = is_wrong & window.is_result & window.has_tangent & window.may_matter
    # Rounding, and kinks that do no harm, are told by how little of the trial's miss their site could explain.
    shares = np.nan_to_num(np.where(suspects, np.abs(window.adjoints) * slopes.miss(window.tangents), 0))
    is_weighty = np.bincount(window.sites, shares)[window.sites] > 0.01 * trial.differences.miss(trial.derivative)
    is_weighty |= slopes.is_unbounded | (window.roles == Role.OUTPUT) | (window.adjoints == 0)
    for candidates in (suspects & is_weighty, suspects):
        if candidates.any():
            entry = _source_of(window, is_wrong, int(candidates.argmax()), trial)
            return None if window.roles[entry] == Role.OUTPUT else _diagnosis(window, entry, trial)
    return None


def _is_plainly_sound(trial: Trial, window: Window) -> bool:
    """Whether one step to each side confirms every tangent. That takes two runs, where all steps take two dozen.

    Only in f64 can a single step be trusted that far.
    """
    is_sum = window.marks(lambda op: op.name == "'arith.addf'")[window.events]  # A long one gathers rounding.
    precision, watched = trial.precision, window.is_result & window.has_tangent & ~is_sum
    step = precision.steps[-3]
    noise = 40 * precision.epsilon / step
    allowed = precision.tolerance * np.abs(window.tangents) + noise * window.sizes
    misses = (np.abs((window.after(each) - window.values) / each - window.tangents) for each in (step, -step))
    return noise < precision.tolerance and all((miss <= allowed)[watched].all() for miss in misses)


def _source_of(window: Window, is_wrong: np.ndarray, entry: int, trial: Trial) -> int:
    """Go back from a wrong number through operands that are wrong too, to the first wrong result.

    A number may have passed through memory and calls, so we recognise it by its values at three points.
    """
    step = trial.precision.steps[len(trial.precision.steps) // 2]
    prints = np.stack([window.values, window.after(step), window.after(-step)]).view(np.int64)
    for _ in range(_MOST_HOPS):
        event = window.events[entry]
        is_output = window.roles[entry] == Role.OUTPUT
        wrong = [entry] if is_output else window.entries(event, is_wrong & (window.roles == Role.OPERAND))
        if not len(wrong):
            break
        is_same = (prints == prints[:, wrong[0], None]).all(axis=0)
        makers = np.flatnonzero(is_same & is_wrong & (window.roles == Role.RESULT) & (window.events < event))
        if not len(makers):
            break
        entry = makers[-1]
    return entry


def _diagnosis(window: Window, entry: int, trial: Trial) -> CheckError:
    """Say why the tangent of this result differs from its finite differences."""
    slopes, event = window.slopes, window.events[entry]
    tangent = window.tangents[entry] / trial.unit + 0
    found = f"its tangent is {tangent:.9g}, and finite differences give {describe_slopes(slopes, entry, trial.unit)}"
    if slopes.jumps[entry]:
        return _error(window, event, "the result of {} jumps at this point", _AWAY)
    if slopes.is_unbounded[entry]:
        return _error(window, event, "{} has an infinite slope at this point", _AWAY, f"its tangent is {tangent:.9g}")
    if slopes.is_kinked[entry]:
        return _error(window, event, "{} has a kink at this point", _AWAY, found)
    if len(window.entries(event, slopes.moves & (window.roles == Role.IGNORED))):
        hint = "if that is meant, finite differences cannot agree; if not, remove the mark or complete the rule"
        return _error(window, event, "{} stops a derivative on which the output depends", hint, found)
    flips = np.flatnonzero((window.roles == Role.DECISION) & slopes.moves & (window.events < event))
    if len(flips) and not window.op(event).has_custom_rule:
        return _decision(trial, window, window.events[flips[-1]])
    return _wrong_rule(window, event, "", found)


def _wrong_rule(window: Window, event: int, mode: str, found: str) -> CheckError:
    if window.op(event).has_custom_rule:
        hint = "correct the rule; one that assumes an exact solution also needs the solver to converge"
        return _error(window, event, f"the custom {mode}rule for {{}} is wrong", hint, found)
    hint = "unless a comparison or rounding inside it is on the edge here, that is a bug of ours: please report it"
    return _error(window, event, f"the {mode}derivative of {{}} disagrees with its values", hint, found)


def _close_decision(trial: Trial, window: Window) -> CheckError | None:
    """Find a comparison or a rounding whose outcome changes after the smallest step."""
    least = trial.precision.steps[-1]
    changes = np.fmax(*(np.abs(window.after(step) - window.values) for step in (least, -least))) > 0
    flips = np.flatnonzero((window.roles == Role.DECISION) & changes)
    return _decision(trial, window, window.events[flips[0]]) if len(flips) else None


def _decision(trial: Trial, window: Window, event: int) -> CheckError:
    note = "the program goes another way after a tiny step, and the derivative is that of one way only"
    is_edge = trial.differences.is_kinked[0] or trial.differences.is_unbounded[0]
    hint = "give a special case the slope of the general one, or name the residual of a search such as bisection"
    return _error(window, event, "the outcome of {} changes at this very point", _AWAY if is_edge else hint, note)


def _wrong_adjoint(trial: Trial, window: Window, *, strict: bool) -> CheckError | None:
    """Find an op for which the sum of adjoint times tangent differs between its results and its operands."""
    has_tangents = trial.forward is not None
    tangents = window.tangents if has_tangents else window.slopes.estimate
    terms = np.nan_to_num(window.adjoints * tangents)
    given, taken = (window.per_event(np.add, terms * part) for part in (window.is_result, window.is_operand))
    tolerance = trial.precision.rounding if has_tangents else 10 * trial.precision.tolerance
    is_unbalanced = np.abs(given - taken) > tolerance * window.per_event(np.add, np.abs(terms))
    is_suspect = window.marks(lambda op: op.is_closed and (op.has_custom_rule or not strict))
    events = np.flatnonzero(is_unbalanced & is_suspect & window.is_whole)
    if not len(events):
        return None
    event, judge = events[0], "forward mode" if has_tangents else "finite differences"
    found = f"it passes on {taken[event] / trial.unit:.9g} of the derivative; by {judge} it should pass on "
    return _wrong_rule(window, event, "reverse ", f"{found}{given[event] / trial.unit:.9g}")


def _unexplained(subject: Subject, tracer: Tracer) -> CheckError:
    trial, name = tracer.trial, subject.recipe.function
    hint = "if this passes with load(..., strict=True), it is rounding; if only with tuned=False or plan=False, our bug"
    if tracer.is_too_long:
        hint = "the run is too long to search to its end: check on smaller arguments"
    elif not np.isfinite(trial.value):
        hint = "look for a NaN or an infinity among the arguments and constants, or for memory that is never written"
    message = (
        f"the derivatives of '{name}' disagree" if trial.is_finite else f"'{name}' or its derivative is not finite"
    )
    return CheckError(subject.interface.position, f"{message}, and no one op is responsible", hint=hint)
