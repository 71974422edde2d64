"""With all arrays in one place, the host or a GPU, the `gpu` dialect's ops on memory are those of `memref`."""

from __future__ import annotations

from collections.abc import Callable

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.traversal import blocks_in, find, walk

_IDLE = ("gpu.host_register", "gpu.host_unregister", "gpu.set_default_device")


def use_plain_memory(module: ir.Operation, keeps_space: Callable[[ir.MemRefType], bool] = lambda _: False) -> None:
    """Copies and fills become loops, and buffers lose their memory spaces."""
    for op in find(module, "gpu.alloc", "gpu.dealloc", "gpu.memcpy", "gpu.memset", *_IDLE):
        operands, results = list(op.operands), []
        with ir.InsertionPoint(op), op.location:
            if op.name == "gpu.alloc":
                results = [build.alloc(op.result.type, operands)]
            elif op.name == "gpu.dealloc":
                build.dealloc(operands[0])
            elif op.name == "gpu.memcpy":
                build.copy_cells(operands[1], operands[0])
            elif op.name == "gpu.memset":
                with build.each_cell(operands[0]) as indices:
                    build.store(operands[1], operands[0], indices)
        replace(op, results)

    def plain(type_: ir.Type) -> ir.Type:
        if isinstance(type_, ir.FunctionType):
            return ir.FunctionType.get(*([*map(plain, types)] for types in (type_.inputs, type_.results)))
        if isinstance(type_, ir.MemRefType) and not keeps_space(type_):
            return ir.MemRefType.get(type_.shape, plain(type_.element_type), type_.layout)
        return (
            ir.UnrankedMemRefType.get(type_.element_type, None) if isinstance(type_, ir.UnrankedMemRefType) else type_
        )

    for op in walk(module):
        for value in (*op.results, *(argument for block in blocks_in(op) for argument in block.arguments)):
            value.set_type(plain(value.type))
        for name in {"func.func": ["function_type"], "memref.global": ["type"]}.get(op.name, ()):
            op.attributes[name] = ir.TypeAttr.get(plain(op.attributes[name].value))
