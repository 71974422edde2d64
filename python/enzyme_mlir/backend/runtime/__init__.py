"""The run-time system: the functions that compiled code calls. `runtime.h` lists them.

It is written in C. A plain install has no C compiler, so `tools/generate-runtime` compiles each file to LLVM IR in
`generated/`, and that is what we load and link. `threads.py` holds the limit on the number of threads.
`contraction/` multiplies matrices and runs convolutions. `xla/` is how XLA calls a compiled function.
"""

from __future__ import annotations

import functools
import os
import threading
from collections.abc import Iterable
from pathlib import Path

from enzyme_mlir.backend.cache import cached
from enzyme_mlir.backend.failures import Failure
from enzyme_mlir.native import addresses, codegen, cpython
from enzyme_mlir.native.loader import Library
from enzyme_mlir.sparse.runtime import UNITS as SPARSE_UNITS

FOR_C_PROGRAMS = ("failure", "stack", "bfloat")
"""Linked into what `enzyme-cc` compiles, which brings an allocator of its own."""
STANDALONE = (*FOR_C_PROGRAMS, "heap", "arrays", "journal", "stand_ins")
"""Linked into an exported function."""
FOR_GPUS = ("cuda",)
"""What a function that launches kernels needs as well."""
_UNITS = {**SPARSE_UNITS, "enzyme.journal_": "journal"}
"""Those of `unit_library`, by how the names of their functions begin."""
_IN_PYTHON = [
    name for name in (*STANDALONE, "python", "interrupts", "tapes", "threads", "blas") if name not in _UNITS.values()
]

CONTRACTIONS = {"f32": "enzyme.contract.f32", "f64": "enzyme.contract.f64"}
"""The function of `contraction/` for each type. These are slow to compile, so only a program that calls one gets it."""

OUT_OF_MEMORY = Failure("memory", None, "cannot allocate the memory for a tape or a working array")
"""The failure whose message is in `heap.c`."""


def sources(names: Iterable[str]) -> list[str]:
    """The LLVM IR of these C files."""
    return [(Path(__file__).with_name("generated") / f"{name}.ll").read_text() for name in names]


def contraction_sources(elements: Iterable[str], machine: codegen.Machine, *, threads: bool) -> list[str]:
    """The LLVM IR of the contractions of these types, with the constants that fit them to a machine."""
    constants = f"""
@enzyme.register_bytes = hidden constant i64 {machine.register_bytes}
@enzyme.has_threads = hidden constant i8 {int(threads)}"""
    return [*sources(f"contract_{element}" for element in elements), constants]


def find(name: str) -> int | None:
    """The run-time system of this process, as a `Resolver`."""
    for unit in (unit for prefix, unit in _UNITS.items() if name.startswith(prefix)):
        return unit_library(unit).find(name)
    element = next((element for element, symbol in CONTRACTIONS.items() if symbol == name), None)
    return (library() if element is None else _contraction(element)).find(name)


@functools.cache
def unit_library(unit: str) -> Library:
    """A C file that few programs need, and that is therefore loaded apart from `library`."""
    code = cached(("runtime", unit), lambda: codegen.compile_ir(sources([unit]), level=1))
    cpython.keep_for_ever(loaded := Library(code, [library().find]))
    return loaded


@functools.cache
def _contraction(element: str) -> Library:
    def compile_() -> bytes:
        text = contraction_sources([element], codegen.host(), threads=True)
        return codegen.compile_ir(text, exports=[CONTRACTIONS[element]])

    return Library(cached(("contraction", element), compile_), [library().find])


@functools.cache
def library() -> Library:
    """The one copy that all compiled functions in this process share."""
    from enzyme_mlir.backend.numpy_symbols import numpy_function  # Object files for C do without NumPy.

    code = cached(("runtime",), lambda: codegen.compile_ir(sources(_IN_PYTHON), level=1))
    loaded = Library(code, [numpy_function])
    # An array may run its destructor, which is in there, at any point of the interpreter's exit.
    cpython.keep_for_ever(loaded)
    set_main_thread = functools.partial(addresses.call, loaded.address("enzyme.set_main_thread"))
    set_main_thread(threading.main_thread().ident or 0)
    os.register_at_fork(after_in_child=lambda: set_main_thread(threading.get_ident()))
    return loaded


@functools.cache
def cuda_library() -> Library:
    """The same for the functions that launch kernels. It opens the driver only when one of them runs."""
    code = cached(("runtime", *FOR_GPUS), lambda: codegen.compile_ir(sources(FOR_GPUS), level=1))
    cpython.keep_for_ever(loaded := Library(code, [library().find]))
    return loaded
