"""Running MLIR's own passes, which may abort the process on IR that does not verify."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import groupby

from mlir import ir
from mlir.passmanager import PassManager

from enzyme_mlir.ir import marks
from enzyme_mlir.ir.control import CF_BRANCHES
from enzyme_mlir.ir.passes.canonicalizer import canonicalizes, in_turns, one_rewrite_at_a_time
from enzyme_mlir.ir.passes.hidden_operands import first_operands_hidden
from enzyme_mlir.ir.traversal import find
from enzyme_mlir.support.errors import CompilationError, EnzymeError, InputError, from_mlir
from enzyme_mlir.support.pipeline_text import Step, parse_pipeline


def verify(op: ir.Operation, kind: type[EnzymeError] = InputError) -> None:
    """Run MLIR's verifier, and raise its complaint as an error of this kind."""
    try:
        op.verify()
    except ir.MLIRError as error:
        raise from_mlir(error, kind) from None


def run_passes(op: ir.Operation, pipeline: str, kind: type[EnzymeError] = CompilationError) -> None:
    """Run a textual pipeline on a module or a function. Every handle to something inside it dangles afterwards."""
    verify(op, kind)
    try:
        for needs_care, steps in groupby(parse_pipeline(pipeline), canonicalizes):
            if not needs_care:
                _run(op, steps)
                continue
            for step in steps:
                _canonicalize(op, step)
    except ir.MLIRError as error:
        raise from_mlir(error, kind) from None


def _canonicalize(op: ir.Operation, step: Step) -> None:
    branches = find(op, *CF_BRANCHES)
    if not branches and step.name != "composite-fixed-point-pass":  # Which may make some.
        _run(op, [step])
        return
    switches = [branch for branch in branches if branch.name == "cf.switch"]
    with first_operands_hidden(op, switches, marks.HIDDEN_FLAG), op.context.attach_diagnostic_handler(_is_about_turns):
        _run(op, in_turns(step))
    if switches and (step.name == "inline" or "canonicalize" in str(step)):
        _run(op, [one_rewrite_at_a_time(step)])


def _run(op: ir.Operation, steps: Iterable[Step]) -> None:
    PassManager.parse(f"{op.name}({','.join(map(str, steps))})", op.context).run(op)


def _is_about_turns(diagnostic: ir.Diagnostic) -> bool:
    """They stop after ten, as the rounds of `canonicalize` do, and that needs no warning."""
    return diagnostic.severity == ir.DiagnosticSeverity.WARNING and "CompositeFixedPointPass" in diagnostic.message
