"""Copies of a function and its callees that tell the journal what they write, allocate and free.

A store that each iteration of a counted loop makes, at an index that is linear in the counter, is noted once before the
loop. So the loop itself stays as it was, and can be vectorised. It can then have no checkpoints of its own.

A local variable that lives while checkpoints are taken moves to the heap, where it can outlast its function's call.
"""

from __future__ import annotations

from collections import deque

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.analysis.graph import Graph
from enzyme_mlir.interfaces.values import is_reference
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.cloning import ValueMap, clone, replace
from enzyme_mlir.ir.control import SEQUENTIAL_LOOPS
from enzyme_mlir.ir.loops import CountedLoop, counted
from enzyme_mlir.ir.memrefs import has_unit_stride, is_view
from enzyme_mlir.ir.sizes import cell_size_of, size_of
from enzyme_mlir.ir.symbols import Symbols, name_of, users_name_of
from enzyme_mlir.ir.traversal import defining_op, terminator_of, walk
from enzyme_mlir.tape.journal import calls, library
from enzyme_mlir.tape.journal.planning import POINTER_WRITES, Plan, callee_with_body, works_on_copies
from enzyme_mlir.tape.relocation import Extent


def keeping_journal(plan: Plan, name: str, symbols: Symbols) -> str:
    """Add the copies for a plan that has a start. Returns the name of that of the root, which was `name`."""
    return _Rewriter(plan, symbols).rewrite_root(name)


class _Rewriter:
    def __init__(self, plan: Plan, symbols: Symbols) -> None:
        self._plan, self._symbols = plan, symbols
        self._copies: dict[str, ir.Operation] = {}
        self._pending: deque[str] = deque()

    def rewrite_root(self, name: str) -> str:
        plan, root = self._plan, self._plan.root
        assert plan.start is not None
        copy = self._copy(root, name)
        pairs = self._paired(root, copy)[root.spans[plan.start].start - 1 :]
        with ir.InsertionPoint(pairs[0][1]), plan.start.location:
            calls.emit(self._symbols, "begin")
        self._rewrite(root, pairs)
        while self._pending:
            graph = plan.program.graph(callee := self._pending.popleft())
            self._rewrite(graph, self._paired(graph, self._copies[callee]))
        return name_of(copy)

    def _copy(self, graph: Graph, name: str) -> ir.Operation:
        copy = self._symbols.add_copy(graph.function, f"{name}.journaled")
        marks.USERS_NAME.put(copy, ir.StringAttr.get(users_name_of(self._symbols[name])))
        return copy

    def _paired(self, graph: Graph, copy: ir.Operation) -> list[tuple[ir.Operation, ir.Operation]]:
        return list(zip(graph.ops, walk(copy), strict=True))[1:]

    def _rewrite(self, graph: Graph, pairs: list[tuple[ir.Operation, ir.Operation]]) -> None:
        for original, op in pairs:
            with ir.InsertionPoint(op), op.location:
                self._rewrite_op(original, op, graph)

    def _rewrite_op(self, original: ir.Operation, op: ir.Operation, graph: Graph) -> None:
        plan, symbols = self._plan, self._symbols
        callee = libc.called_by(op) if op.name == "llvm.call" else libc.Callee()
        if op.name in SEQUENTIAL_LOOPS:
            marks.JOURNALED.put(op)
        elif name := callee_with_body(original, graph):
            if name not in self._copies:
                self._copies[name] = self._copy(plan.program.graph(name), name)
                self._pending.append(name)
            op.attributes["callee"] = llvm.symbol_reference(self._copies[name])
        elif op.name == "llvm.alloca":
            self._follow_variable(op, outlives_checkpoints=plan.leads_to_loop(original.parent, graph))
        elif callee.allocator is not None:
            self._follow_block(op, callee.allocator)
        elif callee.frees is not None:
            self._free(op.operands[0], llvm.callee_of(op) or "", list(op.operands)[1:])
            op.erase()
        elif callee.is_inactive or callee.is_repeatable:
            library.follow(original, op, symbols, is_in_step=plan.is_in_step(original, graph))
        elif op.name in POINTER_WRITES:
            self._note_pointer_write(op)
        elif op.name == "memref.store" and plan.changed_by(original, graph):
            self._note_store(op, may_hoist=plan.can_forgo_checkpoints(original.parent, graph))
        elif op.name not in ("llvm.load", "memref.dealloc") and not works_on_copies(op):
            for buffer in plan.changed_by(original, graph):
                extent = Extent(op.operands[list(original.operands).index(buffer)])
                calls.emit(symbols, "note", _pointer(extent.start), build.integer("subi", extent.stop, extent.start))

    # Writes.

    def _note_pointer_write(self, op: ir.Operation) -> None:
        """The shadow of a pointer is written in the first sweep too, so a rewind must put that back as well."""
        value = op.operands[0 if op.name == "llvm.store" else -1]
        size = value if op.name.startswith("llvm.intr.") else build.index(size_of(value.type))
        has_shadow = is_reference(value.type) or marks.HIDES_ADDRESS.is_on(op)
        calls.emit(
            self._symbols, "note_both" if has_shadow else "note", op.operands[POINTER_WRITES[op.name]], _word(size)
        )

    def _note_store(self, store: ir.Operation, *, may_hoist: bool) -> None:
        _, buffer, *indices = store.operands
        size = cell_size_of(buffer.type.element_type) or 0
        loop = counted(store.parent) if may_hoist and store.parent.name == "scf.for" else None
        is_row = len(indices) == 1 and has_unit_stride(buffer.type)
        if loop is None or loop.defines(buffer) or not is_row or not _is_linear(indices[0], loop):
            calls.emit(self._symbols, "note", _address(buffer, indices), build.index(size))
            return
        marks.JOURNALED.put(loop.op, ir.BoolAttr.get(False))
        with ir.InsertionPoint(loop.op):
            span = loop.span(loop.bounds)
            with build.when(build.compare("sgt", span.count, 0)):
                iterations = build.index(0), build.integer("subi", span.count, 1)
                ends = [_computed(indices[0], loop, {loop.counter: loop.induction_at(span, n)}) for n in iterations]
                lowest, highest = build.integer("minsi", *ends), build.integer("maxsi", *ends)
                cells = build.integer("addi", build.integer("subi", highest, lowest), 1)
                calls.emit(self._symbols, "note", _address(buffer, [lowest]), build.integer("muli", cells, size))

    # Allocations.

    def _follow_variable(self, alloca: ir.Operation, *, outlives_checkpoints: bool) -> None:
        count = build.cast_index(alloca.operands[0], ir.IndexType.get())
        size = build.integer("muli", count, size_of(alloca.attributes["elem_type"].value))
        if not outlives_checkpoints:
            with ir.InsertionPoint.after(alloca):
                calls.emit(self._symbols, "fresh", alloca.result, size)
            return
        alignment = max(16, alloca.attributes["alignment"].value if "alignment" in alloca.attributes else 0)
        size = build.integer("andi", build.integer("addi", size, alignment), -alignment)
        operands = [_word(build.index(alignment)), _word(size)]
        block = llvm.call_library(self._symbols, "aligned_alloc", operands, [llvm.pointer()]).result
        message = "cannot allocate the memory for the local variables of a checkpointed loop"
        build.require(
            llvm.compare_pointers("ne", block, llvm.zero(block.type)), message, failure=ir.StringAttr.get("memory")
        )
        variable = self._born(block, size, "free", []).result
        with ir.InsertionPoint(terminator_of(alloca.block)):
            self._free(variable, "free", [])
        replace(alloca, [variable])

    def _follow_block(self, call: ir.Operation, allocator: libc.Allocator) -> None:
        block = call.clone().result
        size = build.index(1)
        for position in allocator.size:
            size = build.integer("muli", size, build.cast_index(call.operands[position], size.type, unsigned=True))
        details = [call.operands[position] for position in allocator.passed_back[1:]]
        replace(call, [self._born(block, size, allocator.deallocator, details).result])

    def _born(self, block: ir.Value, size: ir.Value, deallocator: str, details: list[ir.Value]) -> ir.Operation:
        return calls.emit(
            self._symbols, "block", block, size, *self._way_to_free(deallocator, details), result=block.type
        )

    def _free(self, block: ir.Value, deallocator: str, details: list[ir.Value]) -> None:
        calls.emit(self._symbols, "free", block, *self._way_to_free(deallocator, details))

    def _way_to_free(self, deallocator: str, details: list[ir.Value]) -> list[ir.Value]:
        llvm.declare_library(self._symbols, deallocator, [llvm.pointer(), *build.types_of(details)])
        words = [*map(_word, details), build.index(0), build.index(0)]
        return [llvm.address_of(deallocator), *words[:2]]


def _word(number: ir.Value) -> ir.Value:
    is_narrow = isinstance(number.type, ir.IntegerType) and number.type.width < 64
    return (
        build.value("arith.extui", [number], llvm.integer()) if is_narrow else build.cast_index(number, llvm.integer())
    )


def _pointer(address: ir.Value) -> ir.Value:
    return build.value("llvm.inttoptr", [_word(address)], llvm.pointer())


def _address(buffer: ir.Value, indices: list[ir.Value]) -> ir.Value:
    if (maker := defining_op(buffer)) is not None and is_view(maker):
        return llvm.address(maker.operands[0], buffer.type.element_type, indices[0])
    extent = Extent(buffer)
    address = extent.origin
    for index, stride in zip(indices, extent.strides, strict=True):
        address = build.integer(
            "addi", address, build.integer("muli", build.integer("muli", index, stride), extent.cell_size)
        )
    return _pointer(address)


def _is_linear(index: ir.Value, loop: CountedLoop) -> bool:
    """Whether the index only rises, or only falls, as the loop runs."""
    op = defining_op(index)
    if index == loop.counter or not loop.defines(index):
        return True
    if op is None or op.name not in ("arith.addi", "arith.subi", "arith.muli", "arith.index_cast"):
        return False
    if op.name == "arith.muli" and all(map(loop.defines, op.operands)):
        return False
    return isinstance(index.type, ir.IndexType) and all(_is_linear(operand, loop) for operand in op.operands)


def _computed(index: ir.Value, loop: CountedLoop, known: ValueMap) -> ir.Value:
    if index not in known and loop.defines(index):
        for operand in index.owner.operands:
            _computed(operand, loop, known)
        clone(index.owner.operation, known)
    return known.get(index, index)
