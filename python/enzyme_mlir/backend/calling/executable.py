"""An entry function compiled for calls from Python: first as data that a cache can hold, then loaded."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from mlir import ir

from enzyme_mlir.backend import runtime
from enzyme_mlir.backend.abi import ENTRY, Signature, Value
from enzyme_mlir.backend.calling import builtin
from enzyme_mlir.backend.calling.c_interface import Extent, result_shapes
from enzyme_mlir.backend.calling.globals import Globals, Shared, share
from enzyme_mlir.backend.calling.thread_locals import emulate_thread_locals
from enzyme_mlir.backend.failures import Failure
from enzyme_mlir.backend.numpy_symbols import numpy_function
from enzyme_mlir.backend.settings import Settings
from enzyme_mlir.ir import marks
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.native import addresses, codegen
from enzyme_mlir.native.loader import Resolver
from enzyme_mlir.support.errors import MissingPackageError
from enzyme_mlir.support.garbage import collector_paused


@dataclass(frozen=True)
class Contract:
    """What the back end must know of a module, beyond its IR."""

    signature: Signature
    shared: tuple[Shared, ...]
    outputs: tuple[Value, ...] | None
    """If the entry is a derivative that stops between its sweeps: what it hands out there."""
    is_transient: bool
    """No buffer that it makes outlives the call."""
    owns_mallocs: bool


@dataclass(frozen=True)
class Binary:
    """A compiled entry, before it is loaded. It can be pickled."""

    code: bytes
    signatures: tuple[Signature, ...]
    failures: list[Failure]
    shared: list[Shared]
    result_shapes: list[list[Extent]] | None = None
    """What is known of those of the first entry."""


def compile_entry(module: ir.Operation, contract: Contract, settings: Settings, *, assembly: bool = False) -> Binary:
    """Compile, and consume, a module of stock MLIR whose only public function is called `ENTRY`."""
    # A hit in the cache does without the compiler.
    from enzyme_mlir.backend.calling import halves, interrupts, mallocs
    from enzyme_mlir.backend.lowering import memory, pipeline
    from enzyme_mlir.backend.lowering.inlining import keep_from_llvm_inliner
    from enzyme_mlir.backend.lowering.target import Target

    target = Target(is_this_process=True)
    signatures = (contract.signature,) if contract.outputs is None else contract.signature.halves(contract.outputs)
    with collector_paused():
        shared = share(module, contract.shared)
        if contract.is_transient:
            marks.TRANSIENT.put(module)
            mallocs.take_over_mallocs(module, only_shadows=not contract.owns_mallocs)
        pipeline.to_loops(module, settings, target)
        if contract.outputs is not None:
            halves.cut(module)
        for entry in (Symbols(module)[signature.entry] for signature in signatures):
            keep_from_llvm_inliner(entry)
        memory.own_results(Symbols(module)[ENTRY])
        shapes = result_shapes(Symbols(module)[ENTRY])
        target.schedule_loops(module, settings)
        emulate_thread_locals(module)
        interrupts.add_polls(module)
        lowered = pipeline.lower(module, settings, target)
    code = codegen.compile_ir(
        [*lowered.sources, interrupts.SOURCE, *map(builtin.wrapper_source, signatures)],
        exports=[builtin.PEAK_BYTES, *map(builtin.symbol_of, signatures), *map(builtin.task_of, signatures)],
        weak=[each.symbol for each in shared],
        level=settings.level,
        assembly=assembly,
    )
    return Binary(code, signatures, [*lowered.failures, runtime.OUT_OF_MEMORY], shared, shapes)


def dtype_of(value: Value) -> np.dtype:
    """The NumPy type of a scalar, or of the cells of an array."""
    try:
        return np.dtype(value.element.dtype)
    except TypeError:
        hint = "pip install ml_dtypes, and import it first"
        raise MissingPackageError(None, f"NumPy alone has no {value.element.dtype}", hint=hint) from None


class Executable:
    """A loaded `Binary`. `calls` has a builtin for each entry; `builtin.py` says what they return."""

    def __init__(self, binary: Binary, globals_: Globals, libraries: Sequence[Resolver]) -> None:
        self._globals, self.signatures, self.result_shapes = globals_, binary.signatures, binary.result_shapes
        self._library = globals_.load(binary.code, binary.shared, [*libraries, runtime.find, numpy_function])
        self.calls = [*map(self._builtin, binary.signatures)]
        self.failures = globals_.failures
        self.failures |= {str(each).encode(errors="replace").split(b"\0")[0]: each for each in binary.failures}

    def _builtin(self, signature: Signature) -> Callable[..., Any]:
        kinds = [dtype_of(each).type if each.shape is None else dtype_of(each) for each in signature.parameters]
        return builtin.make_builtin(self._library, signature, (np.ndarray, *kinds, *map(dtype_of, signature.results)))

    def task_of(self, signature: Signature) -> int:
        """The address of the function that runs an entry on a frame."""
        return self._library.address(builtin.task_of(signature))

    @property
    def peak_bytes(self) -> int:
        return max(0, addresses.read_word(self._library.address(builtin.PEAK_BYTES)))
