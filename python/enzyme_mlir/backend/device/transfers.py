"""What host code may still do with memory once the kernels are out: use globals, and fetch scalars."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.backend.calling.globals import holds_addresses, is_variable
from enzyme_mlir.backend.lowering.memory import static_bytes
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.memrefs import VIEW, is_buffer
from enzyme_mlir.ir.queries import has_no_effects
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.symbols import Symbols, has_body
from enzyme_mlir.ir.traversal import ancestors, body_of, find, ops_in
from enzyme_mlir.raising.memory.arrays import lower_views
from enzyme_mlir.support.errors import CompilationError

ON_THE_HOST = 'load the program with device="cpu"'
"""The hint for what a GPU cannot do."""


def host_functions(module: ir.Operation) -> list[ir.Operation]:
    """Those with bodies, and outside every `gpu.module`."""
    return [op for op in ops_in(body_of(module)) if op.name == "func.func" and has_body(op)]


def hoist_globals(module: ir.Operation) -> None:
    """Take the address of each global at the start of its function, so that kernels get it as an argument."""
    for function in host_functions(module):
        for op in find(function, "memref.get_global"):
            if op.result.type.memory_space is None and (first := ops_in(body_of(function))[0]) != op:
                op.move_before(first)


def refuse_host_accesses(module: ir.Operation) -> None:
    """Raise an error at the first op that could reach an array and that no kernel can hold."""
    symbols = Symbols(module)
    for function in (op for op in ops_in(body_of(module)) if op.name != "gpu.module"):
        for op in find(function, "llvm.", "func.call", "memref.reshape"):
            if not any(is_buffer(each) or llvm.is_pointer(each.type) for each in op.operands):
                continue
            if op.name.endswith(".call") and "callee" in op.attributes:
                if not has_body(symbols[name := op.attributes["callee"].value]):
                    message = f"cannot pass an array on the GPU to '{name}', which runs on the host"
                    raise CompilationError(op.location, message, hint=ON_THE_HOST)
            elif op.name == "memref.reshape" or not (has_no_effects(op) or op.name == "llvm.intr.assume"):
                message = f"cannot run '{op.name}' on a GPU: it reaches memory that is not a plain array"
                raise CompilationError(op.location, message, hint=ON_THE_HOST)


def mirror_globals(module: ir.Operation) -> None:
    """Use a copy of each global on the device. It is made once in a call, and copied back if it may have changed."""
    symbols = Symbols(module)
    for op in find(module, "memref.get_global"):
        variable, type_ = symbols[op.attributes["name"].value], op.result.type
        if holds_addresses(variable):
            raise CompilationError(op.location, "cannot use a global that holds buffers on a GPU", hint=ON_THE_HOST)
        with ir.InsertionPoint(op), op.location:
            size = build.constant(llvm.integer(), static_bytes(type_) or 0)
            arguments = [_address(op.clone().result), size, build.constant(llvm.integer(1), is_variable(variable))]
            address = llvm.call_library(symbols, "enzyme.cuda_mirror", arguments, [llvm.pointer()]).result
            cells = build.value(VIEW, [address], ir.MemRefType.get([build.DYNAMIC], type_.element_type))
            unused = [build.index(0)] * type_.rank
            op.result.replace_all_uses_with(build.reinterpret(cells, type_, size, unused, unused))
        op.erase()
    lower_views(module)


def fetch_cells(module: ir.Operation) -> None:
    """Copy each cell that host code loads to the host's stack first."""
    symbols = Symbols(module)
    for op in find(module, "memref.load"):
        (cell,), function = op.operands, next(each for each in ancestors(op) if each.name == "func.func")
        with ir.InsertionPoint.at_block_begin(body_of(function)), op.location:
            copy = build.alloc(cell.type, on_stack=True)
        with ir.InsertionPoint(op), op.location:
            size = build.constant(llvm.integer(), size_of(op.result.type))
            llvm.call_library(symbols, "enzyme.cuda_fetch", [_address(copy), _address(cell), size])
        op.operands[0] = copy


def _address(buffer: ir.Value) -> ir.Value:
    start = build.value("memref.extract_aligned_pointer_as_index", [buffer], ir.IndexType.get())
    return build.value("llvm.inttoptr", [build.cast_index(start, llvm.integer())], llvm.pointer())
