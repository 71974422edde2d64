"""jaxlib's parser and passes. Run as a program, this prints the bytecode on its input as text."""

from __future__ import annotations

import functools
import sys
from typing import Any

from jaxlib.mlir import ir
from jaxlib.mlir._mlir_libs import _jax_mlir_ext
from jaxlib.mlir.dialects import chlo, sdy, stablehlo
from jaxlib.mlir.passmanager import PassManager

from enzyme_mlir.frontend.stablehlo.graph import position_in
from enzyme_mlir.support.errors import InputError, Note


def _new_context() -> Any:
    context, stock = ir.Context(), ir.DialectRegistry()
    context.enable_multithreading(False)  # A pool of threads would not survive a fork.
    context.allow_unregistered_dialects = True  # Ours.
    _jax_mlir_ext.register_dialects(stock)
    context.append_dialect_registry(stock)
    for dialect in (stablehlo, chlo, sdy):
        dialect.register_dialect(context)
    context.load_all_available_dialects()
    return context


def parse(text: bytes) -> Any:
    """A verified module of jaxlib's. If it is in VHLO, the versioned form, it is brought up to date."""
    try:
        module = ir.Module.parse(text, _new_context())
        if any(op.operation.name.startswith("vhlo.") for op in module.body.operations):
            _run(module, f"vhlo-to-version{{target={stablehlo.get_current_version()}}},vhlo-legalize-to-stablehlo")
    except ir.MLIRError as error:
        if not error.error_diagnostics:
            raise InputError(None, "jaxlib cannot read this input") from None
        first, *others = error.error_diagnostics
        notes = [Note(each.message, position_in(each.location)) for each in others]
        raise InputError(position_in(first.location), first.message, notes=notes) from None
    return module


def written_out(name: str, dtype: str, count: int) -> Any:
    """A module whose one function does what an op of CHLO does to `count` scalars, in StableHLO."""
    type_ = f"tensor<{dtype}>"
    names, types = ", ".join(f"%{n}" for n in range(count)), ", ".join([type_] * count)
    parameters = ", ".join(f"%{n}: {type_}" for n in range(count))
    body = f'%r = "{name}"({names}) : ({types}) -> {type_}\nreturn %r : {type_}'
    module = parse(f"func.func @f({parameters}) -> {type_} {{ {body} }}".encode())
    _run(module, "func.func(chlo-legalize-to-stablehlo,canonicalize)")
    return module


_register_passes = functools.cache(stablehlo.register_stablehlo_passes)


def _run(module: Any, pipeline: str) -> None:
    _register_passes()
    PassManager.parse(f"builtin.module({pipeline})", module.context).run(module.operation)


if __name__ == "__main__":
    try:
        read = parse(sys.stdin.buffer.read())
    except InputError as failure:
        sys.exit(failure.message)
    sys.stdout.write(read.operation.get_asm(enable_debug_info=True))
