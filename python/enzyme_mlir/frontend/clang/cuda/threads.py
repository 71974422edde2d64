"""What threads do together becomes `gpu` ops, which have rules, and afterwards calls of `runtime/cuda.cu`."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.ir import build, gpu, llvm
from enzyme_mlir.ir.callgraph import callees_first, named_by
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.gpu import WARP
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import blocks_in, body_of, defining_op, find, has_uses, terminator_of
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Module
from enzyme_mlir.support.errors import DifferentiationError

SHUFFLE = "enzyme_cuda_shuffle_"
_SYNC_WARP = "enzyme_cuda_sync_warp"
_BARRIER = "llvm.nvvm.barrier.cta.sync.aligned.all"
_MODES = ("xor", "up", "down", "idx")


def inline_cooperation(module: Module) -> None:
    """Have every function that waits for other threads inlined, so that no analysis meets a barrier out of sight."""
    found = [each for each in module.functions() if llvm_ir.name_of(each).startswith((_BARRIER, SHUFFLE, _SYNC_WARP))]
    for function in found:
        for caller in dict.fromkeys(map(llvm_ir.function_of, llvm_ir.calls_of(function))):
            if caller not in found:
                llvm_ir.set_attribute(caller, "alwaysinline", replacing=["noinline", "optnone"])
                found.append(caller)


def raise_cooperation(module: ir.Operation) -> None:
    """A shuffle stays a call unless the whole warp takes part, and so has no derivative."""
    for op in find(module, "nvvm.barrier0", "llvm.call_intrinsic"):
        if op.name == "nvvm.barrier0" or op.attributes["intrin"].value == _BARRIER:
            with ir.InsertionPoint(op), op.location:
                gpu.barrier()
            op.erase()
    for op in find(module, "llvm.call"):
        if (llvm.callee_of(op) or "").startswith(SHUFFLE):
            value, mode, offset, mask = op.operands
            if _number_in(mask) == -1 and (known := _number_in(mode)) is not None:
                with ir.InsertionPoint(op), op.location:
                    replace(op, gpu.shuffle(_MODES[known], value, offset, build.constant(offset.type, WARP))[:1])
    for op in find(module, "llvm.atomicrmw"):
        if op.attributes["bin_op"].value == llvm.FSUB and not has_uses(op.result):
            with ir.InsertionPoint(op), op.location:
                llvm.add_atomically(build.value("llvm.fneg", [op.operands[1]], op.result.type), op.operands[0])
            op.erase()


def _number_in(value: ir.Value) -> int | None:
    op = defining_op(value)
    return op.attributes["value"].value if op is not None and op.name == "llvm.mlir.constant" else None


def keep_threads_together(thunk: ir.Operation, symbols: Symbols) -> None:
    """A primal may get away with a barrier that some threads skip. Its adjoint would not, so that stops the kernel.

    An adjoint also reads again what its primal read before a barrier, which the caller must not overwrite too early.
    """
    names = callees_first(named_by(thunk), lambda name: named_by(symbols[name]))
    functions = [thunk, *map(symbols.__getitem__, names)]
    waits = any(find(function, "gpu.barrier") for function in functions)
    for branch in [op for function in functions for op in find(function, "scf.if") if find(op, "gpu.barrier")]:
        with ir.InsertionPoint(branch), branch.location:
            _require_agreement(
                branch.operands[0], "only some threads of a block reach a __syncthreads in this branch", symbols
            )
    with ir.InsertionPoint.at_block_begin(body_of(thunk)), thunk.location:
        if waits:
            _require_agreement(
                build.constant(llvm.integer(1), 1), "only some threads of a block ask for this derivative", symbols
            )
    for end in [end for end in map(terminator_of, blocks_in(thunk)) if end.name == "func.return"]:
        with ir.InsertionPoint(end), end.location:
            if waits:
                gpu.barrier()
            elif _SYNC_WARP in names:
                llvm.call(_SYNC_WARP, [])


def _require_agreement(condition: ir.Value, complaint: str, symbols: Symbols) -> None:
    word = llvm.integer(32)
    count = llvm.call_library(
        symbols, "enzyme_cuda_count", [build.value("arith.extui", [condition], word)], [word]
    ).result
    wanted = build.select(condition, build.cast_index(gpu.size_of_block(), word), build.constant(word, 0))
    build.require(
        build.compare("eq", count, wanted), f"{complaint}; let all come, and guard only their loads and stores"
    )


def lower_cooperation(module: ir.Operation) -> None:
    """Leave no op of the `gpu` dialect."""
    symbols, word = Symbols(module), llvm.integer(32)
    for op in find(module, "gpu.lane_id", "gpu.shuffle", "gpu.barrier"):
        with ir.InsertionPoint(op), op.location:
            if op.name == "gpu.barrier":
                replace(op, llvm.call_library(symbols, "enzyme_cuda_barrier", []).results)
            elif op.name == "gpu.lane_id":
                replace(op, [build.integer("remui", gpu.number_in_block(), WARP)])
            else:
                replace(op, _shuffle(op, symbols))
    for op in find(module, "gpu.thread_id", "gpu.block_dim"):
        with ir.InsertionPoint(op), op.location:
            which = build.constant(word, "xyz".index(gpu.word_of(op, "dimension")) + 3 * (op.name == "gpu.block_dim"))
            number = llvm.call_library(symbols, "enzyme_cuda_id", [which], [llvm.integer()]).result
            replace(op, [build.cast_index(number, op.result.type)])


def _shuffle(op: ir.Operation, symbols: Symbols) -> list[ir.Value]:
    """The last warp of a block may lack some lanes, whose adjoints must not be read."""
    value, offset, _ = op.operands
    mode, thread = gpu.word_of(op, "mode"), build.cast_index(gpu.number_in_block(), offset.type)
    lane = build.integer("remui", thread, WARP)
    rest = build.integer(
        "subi", build.cast_index(gpu.size_of_block(), offset.type), build.integer("subi", thread, lane)
    )
    is_valid = build.compare("ult", gpu.source_lane(mode, lane, offset), build.integer("minui", rest, WARP))
    operands = [value, build.constant(offset.type, _MODES.index(mode)), offset, build.constant(offset.type, -1)]
    shuffled = llvm.call_library(symbols, f"{SHUFFLE}{value.type}", operands, [value.type]).result
    return [build.select(is_valid, shuffled, value), is_valid]


def lower_atomic_sums(module: ir.Operation) -> None:
    """A shadow may be on its thread's stack, where an atomic would fault. Only the running code can tell."""
    symbols = Symbols(module)
    for op in [op for op in find(module, "llvm.atomicrmw") if llvm.is_atomic_sum(op) and not has_uses(op.result)]:
        if not isinstance(type_ := op.result.type, ir.F32Type | ir.F64Type):
            message = f"cannot add to a shadow of '{type_}' from many threads"
            raise DifferentiationError(op.location, message, hint="keep active data in float or double")
        with ir.InsertionPoint(op), op.location:
            llvm.call_library(symbols, f"enzyme_cuda_add_{type_}", list(op.operands))
        op.erase()
