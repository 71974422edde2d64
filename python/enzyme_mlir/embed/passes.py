"""Our passes, in the user's PassManager. An exception that left a pass would poison the Context, so none does."""

from __future__ import annotations

import threading
from typing import Any, Unpack

from mlir import ir
from mlir.passmanager import PassManager

import enzyme_mlir.backend.loops.passes  # noqa: F401 (adds to the table of passes)
from enzyme_mlir.dialect.verifier import verify
from enzyme_mlir.embed.builders import register
from enzyme_mlir.embed.derivatives import Keywords, Module, as_module, copy_of, lower_with, options_of
from enzyme_mlir.passes.pipeline import MODULE, run_pipeline, schedule, steps_for
from enzyme_mlir.support.errors import ArgumentError, CompilationError, EnzymeError, InputError, from_mlir

_failure = threading.local()


def add_passes(manager: PassManager, pipeline: str | None = None, **keywords: Unpack[Keywords]) -> None:
    """Append a pass that does what `lower` does, or else one that runs a pipeline as `enzyme-opt` would."""
    if not isinstance(manager, PassManager) or not str(manager).startswith((f"{MODULE}(", "any(")):
        raise ArgumentError(None, f"add_passes takes a PassManager for '{MODULE}'")
    if pipeline is not None and (keywords or not isinstance(pipeline, str)):
        raise ArgumentError(None, "a pipeline is text, and holds its own options", hint="write enzyme{fast-math=false}")
    options = options_of(keywords)
    with ir.Context():
        for step in steps_for(MODULE, pipeline) if pipeline else ():
            schedule(step, MODULE)

    def work(module: ir.Operation) -> None:
        if not module.context.is_registered_operation("enzyme.init"):
            raise InputError(module.location, "this Context lacks the dialect", hint="first call embed.register")
        if pipeline is None:
            lower_with(module, options)
            return
        with copy_of(module) as rehearsal:
            run_pipeline(rehearsal, pipeline)
            run_pipeline(module, pipeline)

    def enzyme(op: ir.Operation, pass_: Any) -> None:
        try:
            work(as_module(op))
        except BaseException as error:
            _failure.error = error
            _report(op, error)
            pass_.signal_pass_failure()

    manager.add(enzyme, name="Enzyme", argument="enzyme")


def _report(op: ir.Operation, error: BaseException) -> None:
    """The bindings can emit nothing but errors, so notes and hints go into the message."""
    location, message = op.location, f"{type(error).__name__}: {error}"
    if isinstance(error, EnzymeError):
        message = str(error).partition("error: ")[2]
        if at := error.position:
            location = ir.Location.file(at.file, at.line, at.column, context=op.context)
    location.emit_error(message)


def run_passes(manager: PassManager, module: Module) -> None:
    """As `manager.run`, but the module is verified first, and a failure is an `EnzymeError` and not an `MLIRError`."""
    op = as_module(module)
    register(op.context)
    verify(op)
    _failure.error = None
    try:
        manager.run(op)
    except ir.MLIRError as error:
        raise _failure.error or from_mlir(error, CompilationError) from None
    finally:
        _failure.error = None
