"""The run-time system: a few files of LLVM IR that compiled code calls."""

from __future__ import annotations

import ctypes
import functools
import os
import threading
from pathlib import Path

from enzyme_mlir.backend.cache import cached
from enzyme_mlir.backend.failures import Failure
from enzyme_mlir.native import codegen
from enzyme_mlir.native.loader import Library

SOURCES = ["failure.ll", "heap.ll", "stack.ll", "bfloat.ll"]
"""Loaded once into a Python process, and linked into every object file that must stand alone."""

OUT_OF_MEMORY = Failure("memory", None, "cannot allocate the memory for a tape or a working array")
"""The message is in `heap.ll`."""


def sources(*extra: str, leaving_out: str = "") -> list[str]:
    return [(Path(__file__).parent / name).read_text() for name in (*SOURCES, *extra) if name != leaving_out]


@functools.cache
def library() -> Library:
    """The copy in this process."""
    from enzyme_mlir.backend.numpy_symbols import numpy_function  # Object files for C do without NumPy.

    code = cached(
        ("runtime",),
        lambda: codegen.compile_ir(sources("python.ll", "interrupts.ll", "tapes.ll", "threads.ll", "blas.ll"), level=1),
    )
    loaded = Library(code, [numpy_function])
    # An array may run its destructor, which is in there, at any point of the interpreter's exit.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(loaded))
    set_main_thread = ctypes.CFUNCTYPE(None, ctypes.c_ulong)(loaded.address("enzyme.set_main_thread"))
    set_main_thread(threading.main_thread().ident)
    os.register_at_fork(after_in_child=lambda: set_main_thread(threading.get_ident()))
    return loaded
