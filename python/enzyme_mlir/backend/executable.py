"""An entry function compiled for calls from Python: first as data that a cache can hold, then loaded."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from mlir import ir

from enzyme_mlir.backend import builtin, llvm, runtime
from enzyme_mlir.backend.abi import ENTRY, Signature, Value
from enzyme_mlir.backend.failures import Failure
from enzyme_mlir.backend.globals import Globals, Shared, share
from enzyme_mlir.backend.loader import Resolver
from enzyme_mlir.backend.numpy_symbols import numpy_function
from enzyme_mlir.backend.settings import Settings
from enzyme_mlir.backend.thread_locals import emulate_thread_locals
from enzyme_mlir.support.errors import MissingPackageError
from enzyme_mlir.support.garbage import collector_paused
from enzyme_mlir.support.symbols import Symbols


@dataclass(frozen=True)
class Binary:
    code: bytes
    signature: Signature
    failures: list[Failure]
    shared: list[Shared]


def compile_entry(
    module: ir.Operation, signature: Signature, shared: Sequence[Shared], settings: Settings, *, assembly: bool = False
) -> Binary:
    """Compile, and consume, a module of stock MLIR whose only public function is called `ENTRY`."""
    # A hit in the cache does without the compiler.
    from enzyme_mlir.backend.inlining import keep_from_llvm_inliner
    from enzyme_mlir.backend.lowering import lower, optimise

    keep_from_llvm_inliner(Symbols(module)[ENTRY])
    with collector_paused():
        shared = share(module, shared)
        optimise(module, settings, ENTRY)
        emulate_thread_locals(module)
        lowered = lower(module, settings, llvm.host())
    sources = [*lowered.sources, builtin.wrapper_source(signature)]
    code = llvm.compile_ir(
        sources, exports=builtin.EXPORTS, weak=[each.symbol for each in shared], level=settings.level, assembly=assembly
    )
    return Binary(code, signature, [*lowered.failures, runtime.OUT_OF_MEMORY], shared)


def dtype_of(value: Value) -> np.dtype:
    try:
        return np.dtype(value.element.dtype)
    except TypeError:
        hint = "pip install ml_dtypes, and import it first"
        raise MissingPackageError(None, f"NumPy alone has no {value.element.dtype}", hint=hint) from None


class Executable:
    """`call` is the builtin; its module says what it returns."""

    def __init__(self, binary: Binary, globals_: Globals, libraries: Sequence[Resolver]) -> None:
        signature = binary.signature
        self._library = globals_.load(binary.code, binary.shared, [*libraries, runtime.library().find, numpy_function])
        kinds = [dtype_of(each).type if each.shape is None else dtype_of(each) for each in signature.parameters]
        self.call = builtin.make_builtin(self._library, (np.ndarray, *kinds, *map(dtype_of, signature.results)))
        self.failures = globals_.failures
        self.failures |= {str(failure).encode(errors="replace").split(b"\0")[0]: failure for failure in binary.failures}

    @property
    def peak_bytes(self) -> int:
        return max(0, ctypes.c_int64.from_address(self._library.address("enzyme.peak_bytes")).value)
