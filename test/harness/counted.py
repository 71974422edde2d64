"""Runs stock MLIR, lowered by stock passes alone, on a heap that notices leaks and double frees."""

import ctypes
from pathlib import Path

from mlir import ir
from mlir.dialects.llvm import translate_module_to_llvmir
from mlir.passmanager import PassManager

from enzyme_mlir.ir.passes.pipelines import verify
from enzyme_mlir.ir.traversal import body_of, ops_in
from enzyme_mlir.native.codegen import compile_ir
from enzyme_mlir.native.loader import Library, shared_library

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

_RUNTIME = shared_library(str(Path(ir.__file__).parent / "lib" / "libmlir_c_runner_utils.so"))

_libc = ctypes.CDLL(None)
_libc.malloc.restype, _libc.malloc.argtypes = ctypes.c_void_p, [ctypes.c_size_t]
_libc.free.argtypes = [ctypes.c_void_p]


class CountedProgram:
    """Calls public functions that take floats, integers and pointers to descriptors, and return one f64."""

    def __init__(self, module: ir.Module) -> None:
        self.live: dict[int, int] = {}
        self.bad_frees = self.peak = 0
        lowering = PassManager.parse(f"builtin.module({BUFFERIZE * ('tensor<' in str(module))}{LOWER})", module.context)
        for op in ops_in(body_of(module.operation)):
            if op.name == "func.func" and "sym_visibility" not in op.attributes:
                op.attributes["llvm.emit_c_interface"] = ir.UnitAttr.get()
        lowering.enable_verifier(False)  # After every pass, it would take as long as they do.
        lowering.run(module.operation)
        verify(module.operation)
        self._hooks = {
            "_mlir_memref_to_llvm_alloc": ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t)(self._allocate),
            "_mlir_memref_to_llvm_free": ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self._free),
        }
        hooks = {name: ctypes.cast(hook, ctypes.c_void_p).value for name, hook in self._hooks.items()}
        # MLIR's ExecutionEngine would optimise the machine code whatever its `opt_level`, which takes most of the time.
        code = compile_ir([translate_module_to_llvmir(module.operation)], level=0)
        self._library = Library(code, [hooks.get, _RUNTIME])

    def __call__(self, name: str, *arguments: float, leaks: int | None = 0) -> float:
        """`leaks` is how many allocations must remain, if it matters. `peak` is left at the most bytes held."""
        self.live, self.peak, self._held = {}, 0, 0
        scalars = {float: ctypes.c_double, int: ctypes.c_int64}
        cells = [scalars[type(each)](each) if type(each) in scalars else each for each in arguments]
        result = ctypes.CFUNCTYPE(ctypes.c_double)(self._library.address(f"_mlir_ciface_{name}"))(*cells)
        assert not self.bad_frees, f"@{name} freed what it did not hold"
        assert leaks in (None, len(self.live)), f"@{name} left {len(self.live)} allocations"
        return result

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
