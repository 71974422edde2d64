"""Running MLIR's own passes, which may abort the process on IR that does not verify."""

from __future__ import annotations

import re

from mlir import ir
from mlir.passmanager import PassManager

from enzyme_mlir.support.errors import CompilationError, EnzymeError, InputError, from_mlir
from enzyme_mlir.support.traversal import find

# If `canonicalize` cuts off a loop of blocks and then merges them, an op becomes its own operand, and folds for ever.
# So the patterns that merge blocks, which have no name, take turns with the rest. Each turn drops what was cut off.
_WITHOUT_MERGING = 'canonicalize{disable-patterns={""}}'
_MERGING = 'canonicalize{enable-patterns={""} top-down=false}'  # Bottom up, since these also fold a `cf.switch`.
_IN_TURNS = f"composite-fixed-point-pass{{pipeline={{{_WITHOUT_MERGING},{_MERGING}}}}}"
_FOR_GRAPHS = {"canonicalize": _IN_TURNS, "inline": f"inline{{default-pipeline={{{_WITHOUT_MERGING}}}}},{_IN_TURNS}"}
_CANONICALIZING = re.compile(r"(?<![^,(])(canonicalize|inline)(?![^,)])")


def verify(op: ir.Operation, kind: type[EnzymeError] = InputError) -> None:
    try:
        op.verify()
    except ir.MLIRError as error:
        raise from_mlir(error, kind) from None


def run_passes(op: ir.Operation, pipeline: str, kind: type[EnzymeError] = CompilationError) -> None:
    """Run a textual pipeline on a module or a function. Every handle to something inside it dangles afterwards."""
    verify(op, kind)
    if _CANONICALIZING.search(pipeline) and find(op, "cf.br", "cf.cond_br", "cf.switch"):
        pipeline = _CANONICALIZING.sub(lambda match: _FOR_GRAPHS[match[0]], pipeline)
    try:
        with op.context.attach_diagnostic_handler(_is_about_turns):
            PassManager.parse(f"{op.name}({pipeline})", op.context).run(op)
    except ir.MLIRError as error:
        raise from_mlir(error, kind) from None


def _is_about_turns(diagnostic: ir.Diagnostic) -> bool:
    """They stop after ten, as the rounds of `canonicalize` do, and that needs no warning."""
    return diagnostic.severity == ir.DiagnosticSeverity.WARNING and "CompositeFixedPointPass" in diagnostic.message
