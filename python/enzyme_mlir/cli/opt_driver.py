"""The work of `enzyme-opt`: read, run the passes, report, write."""

from __future__ import annotations

import io
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from mlir import ir

from enzyme_mlir import dialect
from enzyme_mlir.api.files import read_program, write
from enzyme_mlir.cli.diagnostics import Chunk, Diagnostic, diagnostics_of
from enzyme_mlir.cli.opt_flags import Flags
from enzyme_mlir.cli.supervisor import Announce
from enzyme_mlir.dialect import reader
from enzyme_mlir.dialect.limits import MAX_BYTES
from enzyme_mlir.dialect.printer import print_module
from enzyme_mlir.frontend.stablehlo import reading
from enzyme_mlir.native.mlir_library import print_registered_passes
from enzyme_mlir.passes import extensions
from enzyme_mlir.passes.pipeline import MODULE, Stage, schedule_all, steps_for
from enzyme_mlir.support import progress
from enzyme_mlir.support.errors import EnzymeError, as_text, position_of
from enzyme_mlir.support.pipeline_text import Step

_SPLIT_MARKER = re.compile(rb"^[ \t]*// -----(?!-)", re.MULTILINE)


def drive(flags: Flags, announce: Announce) -> int:
    if flags.list_passes:
        print_registered_passes()
        return 0
    extensions.load_installed()
    for path in flags.load:
        extensions.load_file(path)
    with ir.Context():
        stages = _stages(flags)
    whole = _read(flags.inputs[0] if flags.inputs else "-")
    chunks = _split(whole) if flags.split_input_file else [whole]
    outputs, successes = zip(*(_process(chunk, stages, flags, announce) for chunk in chunks), strict=True)
    if all(successes) or flags.o == "-":
        _write(b"// -----\n".join(outputs), flags.o)
    return 0 if all(successes) else 1


def _stages(flags: Flags) -> list[Stage]:
    defaults = {"fast-math": flags.enzyme_mlir_fast_math}
    if flags.pass_pipeline is not None:
        return schedule_all(steps_for(MODULE, flags.pass_pipeline), MODULE, defaults)
    return schedule_all([Step(*each) for each in flags.passes], MODULE, defaults, nest=True)


def _read(path: str) -> Chunk:
    if path == "-":
        return Chunk(sys.stdin.buffer.read(MAX_BYTES + 1), "<stdin>")
    return Chunk(read_program(path), as_text(path))


def _write(data: bytes, path: str) -> None:
    if path == "-":
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
    else:
        write({Path(path): data})


def _split(whole: Chunk) -> list[Chunk]:
    if whole.data.startswith(reader.BYTECODE_MAGIC) or len(whole.data) > MAX_BYTES:
        return [whole]
    chunks, line = [], 1
    for number, data in enumerate(_SPLIT_MARKER.split(whole.data)):
        chunks.append(Chunk(b"//" + data if number else data, whole.filename, line))
        line += data.count(b"\n")
    return chunks


def _process(chunk: Chunk, stages: Sequence[Stage], flags: Flags, announce: Announce) -> tuple[bytes, bool]:
    """Returns a chunk's output, and whether it succeeded or gave just the expected diagnostics."""
    produced: list[Diagnostic] = []

    def collect(diagnostic: ir.Diagnostic) -> bool:
        """Errors arrive as exceptions; this gets the warnings and remarks."""
        produced.append(
            Diagnostic(position_of(diagnostic.location), diagnostic.severity.name.lower(), diagnostic.message)
        )
        return True

    context = dialect.new_context()
    context.allow_unregistered_dialects = flags.allow_unregistered_dialect
    output, succeeded = b"", True
    with context.attach_diagnostic_handler(collect), progress.of(chunk.filename):
        try:
            output = _transform(chunk, context, stages, flags, announce)
        except EnzymeError as error:
            produced += diagnostics_of(error)
            succeeded = False
    if flags.verify_diagnostics:
        produced = list(chunk.discrepancies(produced))
        succeeded = not produced
    sys.stderr.write("".join(map(chunk.render, produced)))
    return output, succeeded


def _transform(chunk: Chunk, context: ir.Context, stages: Sequence[Stage], flags: Flags, announce: Announce) -> bytes:
    crashed = f"{chunk.filename}:{chunk.first_line}:1: error: MLIR crashed"
    announce(f"{crashed} while reading this input")
    module = reading.read(chunk.data, chunk.filename, context, first_line=chunk.first_line)
    for stage in stages:
        announce(f"{crashed} in the pass '{stage.step.name}'")
        progress.begin(f"the pass '{stage.step.name}'")
        if flags.mlir_print_ir_before_all:
            print(f"// -----// IR Dump Before {stage.step.name} //----- //\n{_text(module, flags)}", file=sys.stderr)
        stage.run(module.operation)
        if flags.mlir_print_ir_after_all:
            print(f"// -----// IR Dump After {stage.step.name} //----- //\n{_text(module, flags)}", file=sys.stderr)
    announce(f"{crashed} while writing the result")
    if not flags.emit_bytecode:
        return _text(module, flags).encode()
    bytecode = io.BytesIO()
    module.operation.write_bytecode(bytecode)
    return bytecode.getvalue()


def _text(module: ir.Module, flags: Flags) -> str:
    text = print_module(
        module.operation,
        generic=flags.mlir_print_op_generic,
        debug_info=flags.mlir_print_debuginfo,
        use_local_scope=flags.mlir_print_local_scope,
    )
    return text.rstrip("\n") + "\n"
