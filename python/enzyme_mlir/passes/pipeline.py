"""Runs pipelines that mix our passes with MLIR's, and defines the standard one.

Our passes are plain functions called between runs of MLIR's pass manager: an exception that left a Python pass
inside it would poison the Context. The IR is verified after each, because MLIR's passes abort on invalid input.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from mlir import ir
from mlir.passmanager import PassManager

from enzyme_mlir.dialect.op_text import closest
from enzyme_mlir.dialect.table import OPS
from enzyme_mlir.dialect.verifier import verify, verify_dialect
from enzyme_mlir.ir import seldom_run
from enzyme_mlir.ir.passes.canonicalizer import canonicalizes
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.traversal import blocks_in, find, ops_in, walk
from enzyme_mlir.passes.impulse import expand_impulse
from enzyme_mlir.passes.registry import PASSES, REPLACED, Option, Scope, Setting
from enzyme_mlir.prepare.marked_loops import keeping_marks
from enzyme_mlir.prepare.ties import keeping_ties
from enzyme_mlir.prepare.trip_counts import pin_trip_counts
from enzyme_mlir.support.errors import CompilationError, InputError, Note
from enzyme_mlir.support.garbage import collector_paused
from enzyme_mlir.support.pipeline_text import Step, parse_options, parse_pipeline

if TYPE_CHECKING:
    from enzyme_mlir.passes.differentiate import Options
    from enzyme_mlir.tape.planner import Decision

MODULE, FUNCTION = "builtin.module", "func.func"

_REQUESTS = [name for name, definition in OPS.items() if "activity" in definition.attributes]
_TRUTH = {None: True, "": True, "true": True, "1": True, "false": False, "0": False}
_SPACES = str.maketrans("\t\r\n", "   ")
CLEAN_UP = "canonicalize,remove-unnecessary-enzyme-ops,enzyme-simplify-math{signed-zeros},canonicalize,cse"
"""The pipeline that simplifies a derivative once it is built."""


def run_pipeline(op: ir.Operation, text: str) -> None:
    """Run a textual pipeline on a module or a function. Every handle to something inside it dangles afterwards."""
    with op.context:
        for stage in schedule_all(steps_for(op.name, text), op.name):
            stage.run(op)


def run_own_pass(op: ir.Operation, name: str, settings: Mapping[str, Setting]) -> None:
    """Run one of our passes, with no check of the IR before or after. The caller sets the context and location."""
    visits_functions = PASSES[name].scope is Scope.FUNCTION and op.name != FUNCTION
    function = PASSES[name].function
    for each in _anchored(op, (FUNCTION,)) if visits_functions else [op]:
        function(each, **settings)


def to_stock(module: ir.Operation, options: Options) -> None:
    """Take every derivative, and leave no op of ours."""
    lower_requests(module, options)
    with module.context, module.location, seldom_run.set_aside(module):
        verify(module)  # Users' rules have built ops. Our own passes need no check but the one before each stock pass.
        pin_trip_counts(module)
        for step in parse_pipeline(f"{CLEAN_UP},lower-custom-ops,convert-enzyme-to-memref,canonicalize"):
            if step.name in PASSES:
                run_own_pass(module, step.name, settings_of(step, {}))
            else:
                run_passes(module, str(step))
    refuse_leftovers(module)


def refuse_leftovers(module: ir.Operation) -> None:
    """Raise an error at the first op of ours that remains."""
    for op in find(module, *OPS):
        raise CompilationError(op.location, f"'{op.name}' cannot be lowered to stock MLIR here")


def lower_requests(module: ir.Operation, options: Options) -> list[Decision]:
    """Turn each request for a derivative into a call. Returns what the tape planner decided."""
    from enzyme_mlir.passes.differentiate import differentiate

    def run_postpasses(function: ir.Operation) -> None:
        if options.postpasses:
            run_pipeline(function, options.postpasses)

    expand_impulse(module)
    with module.context, module.location, collector_paused():
        return differentiate(module, options, run_postpasses)


def run_enzyme(module: ir.Operation, **options: Any) -> None:
    """`--enzyme`."""
    from enzyme_mlir.passes.lowering.tensor_copies import insert_tensor_copies

    lower_requests(module, _options_from(options))
    insert_tensor_copies(module)  # No clean-up need follow.


def run_to_stock(module: ir.Operation, **options: Any) -> None:
    """`--enzyme-pipeline`."""
    to_stock(module, _options_from(options))


def _options_from(settings: Mapping[str, Any]) -> Options:
    from enzyme_mlir.passes.differentiate import Options

    return Options(**settings)


def steps_for(root: str, text: str) -> list[Step]:
    """The steps of a pipeline, which may or may not be wrapped in the name of the op that it runs on."""
    steps = parse_pipeline(text)
    if all(step.anchors[:1] == (root,) for step in steps):
        return [replace(step, anchors=step.anchors[1:]) for step in steps]
    return steps


@dataclass(frozen=True)
class Stage:
    """A step that has been checked. `settings` are the arguments of one of our passes, and None for a stock one."""

    step: Step
    settings: dict[str, Setting] | None = None
    precedes_wrap: bool = False

    def run(self, root: ir.Operation) -> None:
        """Run the pass on `root`, and verify what it leaves."""
        with root.context, root.location:
            if self.settings is None:
                _refuse_known_abort(self.step.name, root)
                with self._keeping_what_derivatives_read(root):
                    run_passes(root, _spelled_out(self.step, root))
            else:
                for op in _anchored(root, self.step.anchors):
                    run_own_pass(op, self.step.name, self.settings)
            try:
                verify_dialect(root) if self.settings is None else verify(root)
            except InputError as error:
                error.notes.append(Note(f"the IR is like this after the pass '{self.step.name}'"))
                raise

    @contextmanager
    def _keeping_what_derivatives_read(self, root: ir.Operation) -> Iterator[None]:
        """To MLIR neither the order of a maximum's operands nor the marks on a loop mean anything."""
        with ExitStack() as kept:
            if self.precedes_wrap or find(root, *_REQUESTS):
                simplifies = canonicalizes(self.step) or self.step.name in ("cse", "sccp")
                kept.enter_context(keeping_ties(root, against_constants_only=not simplifies))
                if simplifies:
                    kept.enter_context(keeping_marks(root))
            yield


def _spelled_out(step: Step, root: ir.Operation) -> str:
    """One of MLIR's named pipelines as its passes, so that `run_passes` sees any `canonicalize` among them."""
    if canonicalizes(step):
        return str(step)
    text = str(PassManager.parse(f"{root.name}({step})"))
    if "sparsification-and-bufferization" in text:  # It has settings that are not printed, and a pipeline inside.
        return f"canonicalize,{step}" if find(root, "cf.cond_br", "cf.switch") else str(step)
    steps = steps_for(root.name, text)
    return ",".join(map(str, steps)) if any(map(canonicalizes, steps)) else str(step)


def schedule_all(
    steps: Sequence[Step], root: str, defaults: Mapping[str, Setting] = {}, *, nest: bool = False
) -> list[Stage]:
    """Check every step before any runs."""
    last_wrap = max((number for number, step in enumerate(steps) if step.name == "enzyme-wrap"), default=0)
    stages = [schedule(step, root, defaults, nest=nest) for step in steps]
    return [replace(stage, precedes_wrap=number < last_wrap) for number, stage in enumerate(stages)]


def schedule(step: Step, root: str, defaults: Mapping[str, Setting] = {}, *, nest: bool = False) -> Stage:
    """Check a step before anything runs. With `nest`, a stock pass goes to the kind of op that it is made for."""
    if not step.name or not str(step).translate(_SPACES).isprintable():
        raise InputError(None, f"expected the name of a pass and its options, found {str(step)!r}")
    if step.name in REPLACED:
        raise InputError(None, f"the pass '{step.name}' is not part of this Enzyme", hint=REPLACED[step.name])
    if step.name not in PASSES:
        return Stage(_checked_stock_step(step, root, nest))
    anchor = (root, *step.anchors)[-1]
    if PASSES[step.name].scope is Scope.MODULE and anchor != MODULE:
        raise InputError(None, f"the pass '{step.name}' runs on '{MODULE}', not on '{anchor}'")
    settings = settings_of(step, defaults)
    if "postpasses" in settings:
        parse_pipeline(str(settings["postpasses"]))
    return Stage(step, settings)


def settings_of(step: Step, defaults: Mapping[str, Setting]) -> dict[str, Setting]:
    """The keyword arguments of one of our passes. The step's options override `defaults`, and those the table's."""
    options = {option.name: option for option in PASSES[step.name].options}
    values = {name: defaults.get(name, option.default) for name, option in options.items()}
    for name, text in parse_options(step.options).items():
        if name not in options:
            hint = closest(name, options) or f"its options are: {', '.join(options) or 'none'}"
            raise InputError(None, f"the pass '{step.name}' has no option '{name}'", hint=hint)
        values[name] = _value(options[name], text)
    return {option.keyword: values[name] for name, option in options.items() if option.keyword}


def _value(option: Option, text: str | None) -> Setting:
    if isinstance(option.default, str):
        return text or ""
    if option.choices:
        numbers = {str(choice): choice for choice in option.choices}
        if (text := text or "") not in numbers:
            raise InputError(None, f"the option '{option.name}' must be {' or '.join(numbers)}, not '{text}'")
        return numbers[text]
    truth = _TRUTH.get(text and text.lower())
    if truth is None:
        raise InputError(None, f"the option '{option.name}' must be true or false, not '{text}'")
    return truth


def _checked_stock_step(step: Step, root: str, nest: bool) -> Step:
    try:
        PassManager.parse(f"{root}({step})")
    except ValueError as error:
        complaint = str(error).strip().partition("\n")[0].removeprefix("<Pass-Options-Parser>: ")
    else:
        return step
    if "does not refer to a registered pass" in complaint and f"'{step.name}'" in complaint:
        raise InputError(None, f"unknown pass or option '{step.name}'", hint=closest(step.name, PASSES))
    if restriction := re.search(r"restricted to '([\w.]+)'", complaint):
        nested = replace(step, anchors=(*step.anchors, restriction[1]))
        if nest:
            return _checked_stock_step(nested, root, nest=False)
        raise InputError(None, f"the pass '{step.name}' runs on '{restriction[1]}'", hint=f"write {nested}")
    raise InputError(None, f"cannot set up the pass '{step.name}': {complaint}")


def _anchored(root: ir.Operation, anchors: tuple[str, ...]) -> list[ir.Operation]:
    found = [root]
    for anchor in anchors:
        children = [child for op in found for block in blocks_in(op) for child in ops_in(block)]
        found = [child for child in children if child.name == anchor or (anchor == "any" and blocks_in(child))]
    return found


def _refuse_known_abort(name: str, root: ir.Operation) -> None:
    """`remove-dead-values` asserts that only calls refer to functions."""
    if name != "remove-dead-values":
        return
    for op in walk(root):
        if op.name in OPS and "fn" in OPS[op.name].required:
            raise InputError(op.location, f"'{name}' cannot run while there is an '{op.name}'", hint="lower it first")
