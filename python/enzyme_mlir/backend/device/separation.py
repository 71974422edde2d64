"""Moving all kernels to one module of their own, and calling a stub in place of each launch.

    gpu.launch_func @m::@k blocks(...) threads(...) args(%x)        call @enzyme.launch.0(the seven sizes, %x)

The stub is only declared here. Lowering expands its buffers into scalars just as it does those of the kernel, and
`define_stubs` then writes a body that hands the address of each scalar to the driver.
"""

from __future__ import annotations

from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.cloning import attributes_of, move_regions
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.symbols import Symbols, has_body, name_of
from enzyme_mlir.ir.traversal import body_of, find, ops_in
from enzyme_mlir.support.errors import CompilationError, position_of

KNOWN_BLOCK = "gpu.known_block_size"
"""MLIR's attribute for the size of the blocks that run a function."""
_SIZES = 7
"""Three of the grid, three of a block, and the bytes of dynamic workgroup memory."""


@dataclass(frozen=True)
class Stub:
    """One launch in the host code."""

    symbol: str
    kernel: str
    doing: str
    """It completes "cannot ...", if the driver refuses."""


def outline_launches(module: ir.Operation) -> None:
    """Make the body of each `gpu.launch` a `gpu.func`, which no pass on the host's functions sees."""
    if find(module, "gpu.launch"):
        run_passes(module, "gpu-launch-sink-index-computations,gpu-kernel-outlining")


def separate(module: ir.Operation, kernels: ir.Operation) -> list[Stub]:
    """Move the contents of every `gpu.module` to `kernels`, an empty module. Its public functions are the kernels."""
    outline_launches(module)
    new_names: dict[tuple[str, ...], str] = {}
    for holder in find(module, "gpu.module"):
        new_names |= {(name_of(holder), old): new for old, new in _move_symbols(holder, kernels).items()}
    stubs, symbols = [], Symbols(module)
    for number, op in enumerate(find(module, "gpu.launch_func")):
        kernel = new_names[tuple(op.attributes["kernel"].value)]
        stubs.append(Stub(f"enzyme.launch.{number}", kernel, f"launch the kernel at {position_of(op.location)}"))
        with ir.InsertionPoint(op), op.location:
            symbols.call(stubs[-1].symbol, _arguments_of(op))
        op.erase()
    for holder in find(module, "gpu.module"):
        holder.erase()
    for op in find(module, "memref.global"):
        if op.attributes["type"].value.memory_space is not None:  # A block's memory, of which its kernel has a copy.
            op.erase()
    for op in find(kernels, "gpu.func"):
        with ir.InsertionPoint(op), op.location:
            _as_plain_function(op, Symbols(kernels))
    return stubs


def _as_plain_function(kernel: ir.Operation, symbols: Symbols) -> None:
    """Several stock passes run only on a `func.func`."""
    attributes, body = attributes_of(kernel), body_of(kernel)
    count = len(attributes["function_type"].value.inputs)
    shared = attributes["workgroup_attributions"].value if "workgroup_attributions" in attributes else 0
    for position, argument in reversed([*enumerate(body.arguments)][count:]):
        with ir.InsertionPoint.at_block_begin(body):
            is_shared = position < count + shared
            memory = (
                workgroup_memory(argument.type, symbols) if is_shared else build.alloc(argument.type, on_stack=True)
            )
        argument.replace_all_uses_with(memory)
        body.erase_argument(position)
    for end in find(kernel, "gpu.return"):
        with ir.InsertionPoint(end):
            build.op("func.return", list(end.operands))
        end.erase()
    kept = {name: attributes[name] for name in ("sym_name", "function_type")}
    if "known_block_size" in attributes:
        kept[KNOWN_BLOCK] = attributes["known_block_size"]
    move_regions(kernel, build.op("func.func", [], [], 1, **kept))
    kernel.erase()


def workgroup_memory(type_: ir.MemRefType, symbols: Symbols) -> ir.Value:
    """Build the use of a new array of which each block has its own."""
    with ir.InsertionPoint(body_of(symbols.module)):
        variable = build.op("memref.global", type=ir.TypeAttr.get(type_), initial_value=ir.UnitAttr.get())
    return build.get_global(name_of(symbols.add(variable, "enzyme_workgroup")), type_)


def _move_symbols(source: ir.Operation, target: ir.Operation) -> dict[str, str]:
    """Returns the new name of each definition. It is a name in PTX too, whatever the user wrote."""
    symbols = [op for op in ops_in(body_of(source)) if "sym_name" in op.attributes]
    first = len(body_of(target).operations)
    defined = [op for op in symbols if not op.name.endswith(".func") or has_body(op)]
    names = {name_of(op): f"enzyme_{op.name.rpartition('.')[2]}_{first + n}" for n, op in enumerate(defined)}
    for op in defined:
        ir.SymbolTable.replace_all_symbol_uses(name_of(op), names[name_of(op)], source)
        ir.SymbolTable.set_symbol_name(op, names[name_of(op)])
        if op.name in ("func.func", "llvm.func"):
            op.attributes["sym_visibility"] = ir.StringAttr.get("private")
    declared = Symbols(target)
    for op in symbols:
        if declared.find(name_of(op)) is None:
            body_of(target).append(op)
    return names


def _arguments_of(launch: ir.Operation) -> list[ir.Value]:
    view = launch.opview
    for operand in view.kernelOperands:
        if isinstance(operand.type, ir.UnrankedMemRefType):
            message = "cannot pass a buffer of unknown rank to a kernel"
            raise CompilationError(launch.location, message, hint="cast it to a ranked type before the loop or launch")
    grid, block = (view.gridSizeX, view.gridSizeY, view.gridSizeZ), (view.blockSizeX, view.blockSizeY, view.blockSizeZ)
    workgroup = build.index(0) if view.dynamicSharedMemorySize is None else view.dynamicSharedMemorySize
    return [*(build.cast_index(size, ir.IndexType.get()) for size in (*grid, *block, workgroup)), *view.kernelOperands]


def define_stubs(module: ir.Operation, stubs: list[Stub]) -> None:
    """The module is in the `llvm` dialect by now."""
    symbols = Symbols(module)
    types = {llvm.callee_of(call): build.types_of(call.operands) for call in find(module, "llvm.call")}
    for stub in stubs:
        function = symbols[stub.symbol]
        body = build.add_block(function, types[stub.symbol])
        function.attributes["linkage"] = ir.Attribute.parse("#llvm.linkage<internal>")
        with ir.InsertionPoint(body), function.location:
            arguments = list(body.arguments)
            addresses = [_on_stack([argument]) for argument in arguments[_SIZES:]]
            texts = [llvm.string(symbols, text) for text in (stub.kernel, stub.doing)]
            parameters = _on_stack(addresses) if addresses else llvm.zero(llvm.pointer())
            llvm.call_library(symbols, "enzyme.cuda_launch", [*texts, _on_stack(arguments[:_SIZES]), parameters])
            build.op("llvm.return")


def _on_stack(values: list[ir.Value]) -> ir.Value:
    """The address of an array of these values."""
    type_, count = values[0].type, ir.IntegerAttr.get(llvm.integer(), len(values))
    length = build.value("llvm.mlir.constant", [], llvm.integer(), value=count)
    array = build.value("llvm.alloca", [length], llvm.pointer(), elem_type=ir.TypeAttr.get(type_))
    for position, value in enumerate(values):
        llvm.store(value, llvm.address(array, type_, position))
    return array
