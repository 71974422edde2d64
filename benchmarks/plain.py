"""Kernels built by MLIR's stock pipeline and LLVM's -O3 for the host, with nothing of our back end."""

import ctypes
import math
import re

from kernels import Kernel
from mlir import execution_engine, ir, passmanager, runtime

BUFFERIZE = (
    "convert-elementwise-to-linalg,convert-tensor-to-linalg,empty-tensor-to-alloc-tensor,"
    "one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map},"
    "convert-bufferization-to-memref,buffer-deallocation-pipeline,convert-bufferization-to-memref,"
)
LOWER = (
    "convert-linalg-to-loops,expand-realloc,expand-strided-metadata,lower-affine,convert-scf-to-cf,"
    "convert-math-to-llvm{approximate-log1p=false},convert-math-to-libm,arith-expand,"
    "finalize-memref-to-llvm{use-generic-functions=%s},convert-to-llvm,reconcile-unrealized-casts"
)


def with_entry(kernel: Kernel, wrt: tuple[int, ...]) -> str:
    """The kernel, free to reassociate, and an `@entry` that calls it, or differentiates it if `wrt` names arguments."""
    text = re.sub(r"(arith\.(?:addf|mulf) %[^:\n]+):", r"\1 fastmath<reassoc,contract> :", kernel.path.read_text())
    primal_types = re.findall(r"%\w+: ([^,]+)", re.search(rf"@{kernel.name}\((.*?)\) -> f64", text, re.S)[1])
    types = [type_ for position, type_ in enumerate(primal_types) for _ in range(1 + (position in wrt))]
    operands, signature = ", ".join(f"%a{i}" for i in range(len(types))), ", ".join(types)
    body = f"%r = call @{kernel.name}({operands}) : ({signature}) -> f64"
    if wrt:
        kinds = ["dup" if position in wrt else "const" for position in range(len(primal_types))]
        activity = ", ".join(f"#enzyme.activity<enzyme_{kind}>" for kind in kinds)
        body = f"""%r = arith.constant 1.0 : f64
            enzyme.autodiff @{kernel.name}({operands}, %r)
              <activity = [{activity}], ret_activity = [#enzyme.activity<enzyme_activenoneed>]>
              : ({signature}, f64) -> ()"""
    parameters = ", ".join(f"%a{i}: {type_}" for i, type_ in enumerate(types))
    return f"""{text}
        func.func @entry({parameters}) -> f64 attributes {{llvm.emit_c_interface}} {{
            {body}
            return %r : f64
        }}"""


class Heap:
    """Stands in for `malloc` and `free`, to find the most bytes that compiled code holds at once."""

    def __init__(self) -> None:
        self.blocks: dict[int, ctypes.Array] = {}
        self.held = self.peak = 0
        self.hooks = {
            "_mlir_memref_to_llvm_alloc": ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t)(self._allocate),
            "_mlir_memref_to_llvm_free": ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self._free),
        }

    def _allocate(self, size: int) -> int:
        block = ctypes.create_string_buffer(size)
        self.blocks[ctypes.addressof(block)] = block
        self.held += size
        self.peak = max(self.peak, self.held)
        return ctypes.addressof(block)

    def _free(self, address: int) -> None:
        self.held -= len(self.blocks.pop(address, b""))


def fixed_stack_bytes(text: str) -> int:
    """A differentiator may keep a shadow on the stack or on the heap, so both must count."""
    shapes = re.findall(r"memref\.alloca\(\)[^:]*: memref<((?:\d+x)+)f64>", text)
    return sum(8 * math.prod(map(int, shape.split("x")[:-1])) for shape in shapes)


def compile_entry(text: str, arguments: list, heap: Heap | None = None):
    """Compile `@entry`, whose arrays are promised distinct, and bind it to `arguments`."""
    with ir.Context():
        module = ir.Module.parse(text)
        passes = "inline," + BUFFERIZE * ("tensor<" in text) + LOWER % str(heap is not None).lower()
        passmanager.PassManager.parse(f"builtin.module({passes})").run(module.operation)
        entry = ir.SymbolTable(module.operation)["entry"]
        types = [str(argument.type) for argument in entry.regions[0].blocks[0].arguments]
        # Of a descriptor's two pointers, accesses go through the second.
        marks = ["{llvm.noalias}" if i and types[i - 1] == types[i] == "!llvm.ptr" else "{}" for i in range(len(types))]
        entry.attributes["arg_attrs"] = ir.Attribute.parse(f"[{', '.join(marks)}]")
        engine = execution_engine.ExecutionEngine(module, opt_level=3)
    for name, hook in heap.hooks.items() if heap else ():
        engine.raw_register_runtime(name, ctypes.cast(hook, ctypes.c_void_p))
    cells = [
        ctypes.c_int64(each) if isinstance(each, int) else ctypes.pointer(runtime.get_ranked_memref_descriptor(each))
        for each in arguments
    ] + [ctypes.c_double()]
    function, packed = engine.lookup("entry"), (ctypes.c_void_p * len(cells))(*map(ctypes.addressof, cells))
    return lambda alive=(engine, cells, arguments): function(packed)
