"""Running functions through the loop optimiser, many to a compilation, and against Python's run of the same source."""

from __future__ import annotations

import ctypes
import inspect
import mmap
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

import numpy as np
from mlir import ir

from enzyme_mlir.backend import runtime
from enzyme_mlir.backend.loops.pipeline import optimise_loops
from enzyme_mlir.backend.lowering.pipeline import lower
from enzyme_mlir.backend.lowering.target import Target
from enzyme_mlir.backend.runtime.threads import set_threads
from enzyme_mlir.backend.settings import Settings
from enzyme_mlir.ir.symbols import name_of
from enzyme_mlir.ir.traversal import body_of, ops_in
from enzyme_mlir.native import codegen
from enzyme_mlir.native.loader import Library
from harness.loop_language import translate

# Around every vector width, tail length and interleaving.
LENGTHS = (0, 1, 2, 3, 4, 7, 8, 15, 16, 17, 33, 70)


class Optimised:
    """A module of functions that return an `f64`."""

    def __init__(self, text: str, *, register_bytes: int = 32, strict: bool = False, threads: bool = False) -> None:
        with ir.Context(), ir.Location.unknown():
            module = ir.Module.parse(text)
            optimise_loops(module.operation, strict=strict, threads=threads, register_bytes=register_bytes)
            self.text = {name_of(function): str(function) for function in ops_in(body_of(module.operation))}
            self._sources = lower(module.operation, Settings(strict=strict), Target()).sources

    @staticmethod
    def of(functions: Sequence[Callable], *, distinct: bool = True, **options) -> Optimised:
        sources = (textwrap.dedent(inspect.getsource(function)) for function in functions)
        return Optimised("\n".join(translate(source, distinct=distinct) for source in sources), **options)

    @cached_property
    def _library(self) -> Library:
        return Library(codegen.compile_ir(self._sources), [runtime.library().find])

    def run(self, name: str, *arguments: np.ndarray | int | float) -> float:
        flat: list = []
        for each in arguments:
            if isinstance(each, np.ndarray):
                strides = [stride // each.itemsize for stride in each.strides]
                if each.flags.c_contiguous:  # NumPy's strides are arbitrary along an axis of one cell or none.
                    strides = [int(np.prod(each.shape[axis + 1 :])) for axis in range(each.ndim)]
                flat += map(ctypes.c_int64, [0, each.ctypes.data, 0, *each.shape, *strides])
            else:
                flat.append(ctypes.c_double(each) if isinstance(each, float) else ctypes.c_int64(each))
        return ctypes.CFUNCTYPE(ctypes.c_double, *map(type, flat))(self._library.address(name))(*flat)

    def check(self, function: Callable, *arguments: np.ndarray | int | float) -> None:
        """The result and every array must end as they do in Python."""
        ours, theirs = ([fenced(a) if isinstance(a, np.ndarray) else a for a in arguments] for _ in range(2))
        with np.errstate(all="ignore"):
            expected = function(*theirs) or 0.0
        for got, wanted in zip([self.run(function.__name__, *ours), *ours], [expected, *theirs], strict=True):
            np.testing.assert_allclose(got, wanted, rtol=1e-10, atol=1e-10)

    def check_lengths(self, function: Callable, lengths: Sequence[int] = LENGTHS) -> None:
        for length in lengths:
            self.check(function, *sample(function, length))

    def assembly(self, target: codegen.Machine) -> str:
        return codegen.compile_ir(self._sources, machine=target, assembly=True).decode()

    def is_vectorised(self, function: Callable) -> bool:
        return "vector<" in self.text[function.__name__]


def sample(function: Callable, length: int) -> list:
    """Arguments in which every extent and integer is `length`, and every index is below it."""
    rng = np.random.default_rng(length)
    makers = {
        "Vector": lambda: rng.normal(size=length),
        "Matrix": lambda: rng.normal(size=(length, length)),
        "Points": lambda: rng.normal(size=(length, 3)),
        "Integers": lambda: rng.integers(0, max(length, 1), length),
        "int": lambda: length,
        "float": lambda: float(rng.normal()),
    }
    return [makers[kind]() for name, kind in function.__annotations__.items() if name != "return"]


def fenced(array: np.ndarray) -> np.ndarray:
    """A copy that ends where memory does, so that a read past its end is fatal and not just unnoticed."""
    size = -(-array.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), np.uint8)
    assert (
        ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + size), ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    )
    copy = memory[size - array.nbytes : size].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


@contextmanager
def thread_count(count: int) -> Iterator[None]:
    set_threads(count)
    try:
        yield
    finally:
        set_threads(None)
