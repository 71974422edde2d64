"""Runs stock MLIR, lowered by stock passes alone, on a heap that notices leaks and double frees."""

import ctypes
from pathlib import Path

from mlir import ir
from mlir.execution_engine import ExecutionEngine

from enzyme_mlir.support.pipelines import run_passes
from enzyme_mlir.support.symbols import Symbols
from enzyme_mlir.support.traversal import body_of, ops_in

BUFFERIZE = (
    "convert-elementwise-to-linalg,convert-tensor-to-linalg,empty-tensor-to-alloc-tensor,"
    "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops "
    "function-boundary-type-conversion=identity-layout-map},convert-bufferization-to-memref,"
)
LOWER = (
    "convert-linalg-to-loops,scf-forall-to-for,expand-realloc,func.func(lower-vector-multi-reduction),"
    "convert-vector-to-scf,expand-strided-metadata,lower-affine,"
    "convert-complex-to-standard,convert-scf-to-cf,memref-expand,convert-math-to-llvm,convert-math-to-libm,"
    "convert-vector-to-llvm,arith-expand,finalize-memref-to-llvm{use-generic-functions},convert-to-llvm,"
    "reconcile-unrealized-casts"
)

_RUNTIME = str(Path(ir.__file__).parent / "lib" / "libmlir_c_runner_utils.so")

_libc = ctypes.CDLL(None)
_libc.malloc.restype, _libc.malloc.argtypes = ctypes.c_void_p, [ctypes.c_size_t]
_libc.free.argtypes = [ctypes.c_void_p]


class CountedProgram:
    """Calls public functions that take floats, integers and pointers to descriptors, and return one f64."""

    def __init__(self, module: ir.Module) -> None:
        self.live: dict[int, int] = {}
        self.bad_frees = self.peak = 0
        for op in ops_in(body_of(module.operation)):
            if op.name == "func.func" and "sym_visibility" not in op.attributes:
                op.attributes["llvm.emit_c_interface"] = ir.UnitAttr.get()
        run_passes(module.operation, BUFFERIZE * ("tensor<" in str(module)) + LOWER)
        copies = Symbols(module.operation).find("memrefCopy") is not None
        self._engine = ExecutionEngine(module, opt_level=0, shared_libs=[_RUNTIME] * copies)
        self._hooks = {
            "_mlir_memref_to_llvm_alloc": ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t)(self._allocate),
            "_mlir_memref_to_llvm_free": ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self._free),
        }
        for name, hook in self._hooks.items():
            # A bare address: the engine keeps what it is given, in a cycle that the collector cannot see.
            self._engine.raw_register_runtime(name, ctypes.c_void_p(ctypes.cast(hook, ctypes.c_void_p).value))

    def __call__(self, name: str, *arguments: float, leaks: int | None = 0) -> float:
        """`leaks` is how many allocations must remain, if it matters. `peak` is left at the most bytes held."""
        self.live, self.peak, self._held = {}, 0, 0
        scalars = {float: ctypes.c_double, int: ctypes.c_int64}
        cells = [scalars[type(each)](each) if type(each) in scalars else each for each in arguments]
        result = ctypes.c_double()
        self._engine.invoke(name, *map(ctypes.pointer, [*cells, result]))
        assert not self.bad_frees, f"@{name} freed what it did not hold"
        assert leaks in (None, len(self.live)), f"@{name} left {len(self.live)} allocations"
        return result.value

    def _allocate(self, size: int) -> int:
        address = _libc.malloc(size)
        ctypes.memset(address, 0xFF, size)  # NaNs, for whoever reads before writing.
        self.live[address] = size
        self._held += size
        self.peak = max(self.peak, self._held)
        return address

    def _free(self, address: int) -> None:
        if address not in self.live:
            self.bad_frees += 1
            return
        size = self.live.pop(address)
        self._held -= size
        ctypes.memset(address, 0xFF, size)
        _libc.free(address)
