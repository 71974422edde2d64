"""Compiles the `.mlir` files of this folder: small functions in the `llvm` dialect, for what Python cannot do."""

from __future__ import annotations

import ctypes
import functools
import re
from ctypes import c_char_p, c_size_t, c_void_p
from pathlib import Path

from mlir import ir
from mlir.execution_engine import ExecutionEngine

from enzyme_mlir.native.cpython import keep_for_ever, unwrap
from enzyme_mlir.native.isolation import mlir_library
from enzyme_mlir.native.mlir_library import exported

_look_up = exported("mlirExecutionEngineLookup", c_void_p, c_void_p, c_char_p, c_size_t)


@functools.cache
def address_of(file: str, function: str) -> int:
    """The code of a function, which may call the C interfaces of MLIR and Python, and the C library."""
    text = Path(__file__).with_name(file).read_text()
    context = ir.Context(load_on_create_dialects=[])
    context.enable_multithreading(False)
    keep_for_ever(engine := ExecutionEngine(ir.Module.parse(text, context), opt_level=0))
    for prefix, library in (("mlir", mlir_library()), ("Py", ctypes.pythonapi)):
        for name in re.findall(rf"llvm.func @({prefix}\w+)", text):
            engine.raw_register_runtime(name, ctypes.cast(library[name], c_void_p))
    pointer = unwrap(engine._CAPIPtr, b"mlir.execution_engine.ExecutionEngine._CAPIPtr")
    return _look_up(pointer, function.encode(), len(function))  # The bindings only give a wrapper's.
