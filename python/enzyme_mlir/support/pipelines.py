"""Running MLIR's own passes, which may abort the process on IR that does not verify."""

from __future__ import annotations

from mlir import ir
from mlir.passmanager import PassManager

from enzyme_mlir.support.errors import CompilationError, EnzymeError, InputError, from_mlir


def verify(op: ir.Operation, kind: type[EnzymeError] = InputError) -> None:
    try:
        op.verify()
    except ir.MLIRError as error:
        raise from_mlir(error, kind) from None


def run_passes(op: ir.Operation, pipeline: str, kind: type[EnzymeError] = CompilationError) -> None:
    """Run a textual pipeline on a module or a function. Every handle to something inside it dangles afterwards."""
    verify(op, kind)
    try:
        PassManager.parse(f"{op.name}({pipeline})", op.context).run(op)
    except ir.MLIRError as error:
        raise from_mlir(error, kind) from None
