"""Copies, stack frames and allocations, made safe for code that runs inside someone's Python process."""

from __future__ import annotations

from collections import Counter

from mlir import ir

from enzyme_mlir.backend import failures
from enzyme_mlir.backend.calling.globals import holds_addresses, is_variable
from enzyme_mlir.ir import build, cloning, marks
from enzyme_mlir.ir.control import CONDITIONALS, FOR_LOOPS, PARALLEL_LOOPS
from enzyme_mlir.ir.memrefs import is_contiguous
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.traversal import ancestors, blocks_in, body_of, defining_op, find, ops_in, terminator_of, walk
from enzyme_mlir.support.errors import CompilationError

ALIGNMENT = 64
"""What the run-time system's allocator gives every block."""


_LARGEST_ALLOCA, _LARGEST_FRAME = 4 << 10, 96 << 10
_FUNCTIONS = ("func.func", "llvm.func")
_SCOPES = (*_FUNCTIONS, *FOR_LOOPS, *PARALLEL_LOOPS, "memref.alloca_scope")
_CASTS = ("memref.cast", "memref.expand_shape", "memref.collapse_shape")


def expand_copies(module: ir.Operation) -> None:
    """Turn each `memref.copy` into loops, which can be vectorised and fused, and need no library for strides."""
    for op in find(module, "memref.copy"):
        with ir.InsertionPoint(op), op.location:
            build.copy_cells(*(_ranked(buffer, op) for buffer in op.operands))
        op.erase()


def _ranked(buffer: ir.Value, copy: ir.Operation) -> ir.Value:
    while not isinstance(buffer.type, ir.MemRefType):
        source = defining_op(buffer)
        if source is None or source.name != "memref.cast":
            hint = "cast both buffers to ranked types first"
            raise CompilationError(copy.location, "cannot compile a 'memref.copy' of unknown rank", hint=hint)
        buffer = source.operands[0]
    return buffer


def unalign_vector_cells(module: ir.Operation) -> None:
    """Promise no alignment for a cell that is a vector.

    LLVM assumes the vector's own, which a view of bytes may lack.
    """
    for op in find(module, "memref.load", "memref.store"):
        if isinstance(op.operands[op.name == "memref.store"].type.element_type, ir.VectorType):
            op.attributes["alignment"] = ir.IntegerAttr.get(ir.IntegerType.get_signless(64), 1)


def own_results(entry: ir.Operation) -> None:
    """Make each returned buffer a whole allocation of its own, which the caller can take over."""
    for block in blocks_in(entry):
        terminator = terminator_of(block)
        if terminator.name != "func.return":
            continue
        taken: list[ir.Operation] = []
        for position, result in enumerate(terminator.operands):
            if not isinstance(result.type, ir.MemRefType):
                continue
            source = defining_op(result)
            while source is not None and source.name in _CASTS:
                source = defining_op(source.operands[0])
            if source is not None and source.name == "memref.alloc" and source not in taken:
                taken.append(source)
                continue
            with ir.InsertionPoint(terminator), terminator.location:
                copy = build.alloc(result.type, build.dynamic_sizes(result))
                build.copy_cells(result, copy)
            terminator.operands[position] = copy


def place_allocas(module: ir.Operation, largest: int = _LARGEST_ALLOCA) -> None:
    """Move small allocas to their function's entry, where a loop cannot repeat them, and the others to the heap."""
    frames: Counter[ir.Operation] = Counter()
    for op in find(module, "memref.alloca"):
        function = next((each for each in ancestors(op) if each.name in _FUNCTIONS), None)
        if function is None:
            continue
        ends = _ends_of_life(op)
        size = static_bytes(op.result.type) if not op.operands else None
        fits = size is not None and size <= largest and frames[function] + size <= _LARGEST_FRAME
        if size is not None and fits and (ends or _runs_once_per_scope(op)):
            frames[function] += size
            first = next(iter(body_of(function).operations)).operation
            if first != op:
                op.move_before(first)
            continue
        with ir.InsertionPoint(op), op.location:
            buffer = build.value("memref.alloc", list(op.operands), op.result.type, **cloning.attributes_of(op))
            for end in ends:  # With no known end, the sweep after the call frees it.
                with ir.InsertionPoint(end):
                    build.dealloc(buffer)
        cloning.replace(op, [buffer])


def _ends_of_life(alloca: ir.Operation) -> list[ir.Operation]:
    """The terminators by which the buffer is surely dead, if we know them."""
    block, parent = alloca.block, alloca.parent
    if parent.name in _FUNCTIONS and block == body_of(parent):
        return [end for end in map(terminator_of, blocks_in(parent)) if end.name in ("func.return", "llvm.return")]
    is_whole_scope = parent.name in _SCOPES and len(blocks_in(parent)) == 1
    return [terminator_of(block)] if is_whole_scope or not _escapes(alloca) else []


def _escapes(alloca: ir.Operation) -> bool:
    """Whether something may reach the buffer after control leaves the block that makes it."""
    inside = {op for outer in ops_in(alloca.block)[:-1] for op in walk(outer)}
    pending, seen = [alloca.result], set()
    while pending:
        for use in pending.pop().uses:
            user = use.owner.operation
            if user not in inside or (user.name.endswith(".store") and use.operand_number == 0):
                return True
            if user.name in ("memref.extract_aligned_pointer_as_index", "builtin.unrealized_conversion_cast"):
                return True
            holder = user.parent if user == terminator_of(user.block) else user
            arguments = [argument for block in blocks_in(holder) for argument in block.arguments]
            for value in (*holder.results, *arguments):
                if isinstance(value.type, ir.MemRefType | ir.UnrankedMemRefType) and value not in seen:
                    seen.add(value)
                    pending.append(value)
    return False


def _runs_once_per_scope(op: ir.Operation) -> bool:
    while op.parent.name in CONDITIONALS:
        op = op.parent
    return op.parent.name in _SCOPES and op.block == body_of(op.parent)


def static_bytes(type_: ir.ShapedType) -> int | None:
    """The size if every dynamic extent were 1. None unless the cells are contiguous."""
    if isinstance(type_, ir.MemRefType) and not is_contiguous(type_):
        return None
    size = size_of(type_.element_type)
    for extent in type_.shape:
        size *= 1 if type_.is_dynamic_size(extent) else extent
    return size


def guard_allocations(module: ir.Operation) -> None:
    """Assert that no allocation's size wraps around. The size is computed in floats, which do not wrap."""
    real, integer = ir.F64Type.get(), ir.IntegerType.get_signless(64)
    for op in find(module, "memref.alloc"):
        # Aligning by hand would hide from LLVM that the buffer is the fresh allocation.
        if "alignment" in op.attributes and op.attributes["alignment"].value <= ALIGNMENT:
            del op.attributes["alignment"]
        fixed = static_bytes(op.result.type)
        if fixed is None or (not op.operands and fixed < 2**56):
            continue
        with ir.InsertionPoint(op), op.location:
            size = build.constant(real, float(fixed))
            for extent in op.operands:
                factor = build.value("arith.sitofp", [build.cast_index(extent, integer)], real)
                size = build.value("arith.mulf", [size, factor], real)
            is_less = ir.IntegerAttr.get(integer, 4)
            operands = [build.value("math.absf", [size], real), build.constant(real, 2.0**56)]
            fits = build.value("arith.cmpf", operands, ir.IntegerType.get_signless(1), predicate=is_less)
            failures.require(fits, "memory", "cannot allocate a tape or a working array this large")


def allocator_source(module: ir.Operation) -> str:
    """The LLVM IR that joins MLIR's lowering of `alloc` and `dealloc` to the run-time system."""
    # An allocation may outlive the call that made it only through a global.
    can_keep = any(is_variable(symbol) and holds_addresses(symbol) for symbol in ops_in(body_of(module)))
    is_lasting = can_keep and not marks.TRANSIENT.is_on(module)
    return allocator_of("enzyme.allocate_lasting" if is_lasting else "enzyme.allocate", "enzyme.free")


def allocator_of(allocate: str, free: str) -> str:
    """The same, for any two functions of the run-time system."""
    traits = 'nounwind memory(argmem: readwrite, inaccessiblemem: readwrite) "alloc-family"="enzyme"'
    return f"""
declare noalias nonnull align {ALIGNMENT} ptr @{allocate}(i64) allockind("alloc,uninitialized") allocsize(0) {traits}
declare void @{free}(ptr allocptr captures(none)) allockind("free") willreturn {traits}
define ptr @_mlir_memref_to_llvm_alloc(i64 %size) alwaysinline {{
  %data = call ptr @{allocate}(i64 %size)
  ret ptr %data
}}
define void @_mlir_memref_to_llvm_free(ptr %data) alwaysinline {{
  call void @{free}(ptr %data)
  ret void
}}"""
