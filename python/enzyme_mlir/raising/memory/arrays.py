"""Arrays of numbers behind pointers become memrefs, which the planner and the loop optimiser understand.

    %p = llvm.getelementptr %x[%sext_of_i_plus_1] : f64        %view = cast %x : !llvm.ptr to memref<?xf64>
    %v = llvm.load %p                                          %v = memref.load %view[%i + 1]

For each load or store we walk back through its `getelementptr`s, and sum their offsets into one index. The view of the
pointer that we arrive at is an unrealized cast. It has no extent, and its indices may be negative. If the function
allocates the memory itself and only ever uses it through one view, the allocation becomes a `memref.alloc`.
An access to an array in a struct gets a mark with that array's bounds, which the one index no longer shows.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from mlir import ir
from mlir.dialects import memref

from enzyme_mlir import libc
from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.memrefs import VIEW, is_view
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.queries import promises
from enzyme_mlir.ir.sizes import members_of, size_of
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import ancestors, defining_op, find, users_of, walk
from enzyme_mlir.prepare.hoisting import hoist_pure_ops
from enzyme_mlir.raising import aggregates
from enzyme_mlir.raising.memory.blocks import drop_null_tests, from_library, is_null_check
from enzyme_mlir.support.errors import DifferentiationError

SIZE_HINT = "enzyme.size_hint"
"""A call of this, with a pointer and a number of bytes, gives the views of that pointer an extent from there on."""

_HUGE = 2**30
_LINEAR = ("arith.addi", "arith.subi", "arith.muli")


def view(pointer: ir.Value, element: ir.Type) -> ir.Value:
    """Build a memref that aliases the elements behind a pointer."""
    return build.value(VIEW, [pointer], ir.MemRefType.get([build.DYNAMIC], element))


def raise_views(function: ir.Operation, symbols: Symbols) -> None:
    """Raise the accesses and allocations of one function. Handles to anything inside it dangle afterwards."""
    hints: dict[ir.Value, ir.Operation] = {}
    for op in walk(function):
        with op.location:
            if op.name in llvm.ACCESSES:
                _raise_access(op, hints)
            elif _is_hint(op):
                hints[op.operands[0]] = op
            elif _makes_index(op):  # A bound of a loop.
                with ir.InsertionPoint(op):
                    op.result.replace_all_uses_with(_as_index(op.operands[0]))
    for hint in filter(_is_hint, walk(function)):
        hint.erase()
    run_passes(function, "canonicalize,cse")
    if drop_null_tests(function):
        run_passes(function, "canonicalize,cse")
    for op in [op for op in walk(function) if op.name == "llvm.alloca" or from_library(op).allocator]:
        with ir.InsertionPoint(op), op.location:
            _raise_allocation(op, symbols)
    run_passes(function, "canonicalize,cse")
    hoist_pure_ops(function)


@contextmanager
def _after(value: ir.Value) -> Iterator[None]:
    op = defining_op(value)
    with ir.InsertionPoint.at_block_begin(value.owner) if op is None else ir.InsertionPoint.after(op):
        yield


def _makes_index(op: ir.Operation) -> bool:
    keeps_sign = op.name == "arith.index_cast" or (
        op.name == "arith.index_castui" and op.operands[0].type == llvm.integer()
    )
    return keeps_sign and isinstance(op.result.type, ir.IndexType)


def _is_hint(op: ir.Operation) -> bool:
    return op.name == "llvm.call" and llvm.callee_of(op) == SIZE_HINT


def _sized(buffer: ir.Value, size: ir.Value) -> ir.Value:
    extent = _elements(_as_index(size), size_of(buffer.type.element_type))
    return memref.reinterpret_cast(buffer.type, buffer, [], [extent], [], [0], [build.DYNAMIC], [1])


def _raise_access(op: ir.Operation, hints: Mapping[ir.Value, ir.Operation]) -> None:
    value, pointer = llvm.moved_by(op), op.operands[-1]
    element, attributes = value.type, op.attributes
    is_plain = "volatile_" not in attributes and attributes["ordering"].value == 0 and not marks.HIDES_FLOATS.is_on(op)
    is_number = isinstance(element, ir.IntegerType | ir.FloatType) and 8 < element.width == 8 * size_of(element)
    if not is_plain or not is_number or pointer.type != llvm.pointer():
        return
    with ir.InsertionPoint(op):
        index, path = build.index(0), list[ir.Operation]()
        while (terms := terms_of(defining_op(pointer), size_of(element))) is not None:
            for position, scale in terms:
                index = build.integer("addi", index, build.integer("muli", _as_index(position), scale))
            path.insert(0, pointer.owner.operation)
            pointer = pointer.owner.operands[0]
        with _after(pointer):
            buffer = view(pointer, element)
        hint = hints.get(pointer) if isinstance(element, ir.FloatType) else None
        if hint is not None and any(outer.block == hint.block for outer in (op, *ancestors(op))[:-1]):
            with ir.InsertionPoint(hint):
                buffer = _sized(buffer, hint.operands[1])
        if op.name == "llvm.load":
            raised = build.op("memref.load", [buffer, index], [element])
            op.result.replace_all_uses_with(raised.result)
        else:
            raised = build.op("memref.store", [value, buffer, index])
        if (array := _array_indexed(path)) is not None:
            marks.WITHIN.put(raised, ir.DenseI64ArrayAttr.get([array.start, array.stop]))
    op.erase()


def _array_indexed(path: Sequence[ir.Operation]) -> range | None:
    """The bytes of the outermost array that these `getelementptr`s enter, if they then move by an unknown amount.

    C lets no index leave its array. One of a single element may end a struct, though, and stand for any number.
    """
    offset, entered, has_moved = 0, None, False
    for gep in path:
        type_ = gep.attributes["elem_type"].value
        for depth, index in enumerate(llvm.indices_of(gep)):
            if not depth and entered and not (isinstance(index, int) and index == 0) and size_of(type_) >= len(entered):
                return None  # LLVM has put the step from row to row after that within a row.
            if depth and isinstance(index, int) and llvm.is_struct(type_):
                start, type_ = members_of(type_)[index]
                offset += start
                entered = entered or (None if has_moved else _bytes_of_array(type_, offset))
                continue
            if depth and (array := llvm.as_array(type_)):
                entered = entered or (None if has_moved else _bytes_of_array(type_, offset))
                type_ = array[0]
            offset += index * size_of(type_) if isinstance(index, int) else 0
            has_moved |= not isinstance(index, int)
    return entered if has_moved and entered and offset in entered else None


def _bytes_of_array(type_: ir.Type, start: int) -> range | None:
    array = llvm.as_array(type_)
    return range(start, start + size_of(type_)) if array and array[1] > 1 else None


def terms_of(gep: ir.Operation | None, unit: int) -> list[tuple[ir.Value | int, int]] | None:
    """How far a `getelementptr` moves, in units of `unit` bytes, as pairs of an index and its scale.

    None if the op is no `getelementptr`, or if it may move by part of a unit.
    """
    if gep is None or gep.name != "llvm.getelementptr":
        return None
    type_, terms = gep.attributes["elem_type"].value, list[tuple[ir.Value | int, int]]()
    for depth, index in enumerate(llvm.indices_of(gep)):
        if depth and isinstance(index, int) and llvm.is_struct(type_):
            offset, type_ = members_of(type_)[index]
            terms.append((1, offset))
            continue
        if depth and (array := llvm.as_array(type_)):
            type_ = array[0]
        terms.append((1, index * size_of(type_)) if isinstance(index, int) else (index, size_of(type_)))
    return None if any(scale % unit for _, scale in terms) else [(index, scale // unit) for index, scale in terms]


def _as_index(number: ir.Value | int, *, unsigned: bool = False) -> ir.Value:
    """Extend an integer to an index. Arithmetic that cannot wrap is redone on indices, so that it stays affine."""
    if isinstance(number, int):
        return build.index(number)
    op = defining_op(number)
    if op is not None:
        operands, is_full = list(op.operands), number.type == llvm.integer()
        is_exact = is_full or promises(op, "nuw" if unsigned else "nsw")
        if op.name in _LINEAR and is_exact:
            return build.value(op.name, [_as_index(each, unsigned=unsigned) for each in operands], ir.IndexType.get())
        if op.name == "arith.extui" or (op.name == "arith.extsi" and (is_full or not unsigned)):
            return _as_index(operands[0], unsigned=op.name == "arith.extui")
        if op.name == "arith.trunci" and is_exact and operands[0].type == llvm.integer():
            return _as_index(operands[0])
        if op.name in ("arith.index_cast", "arith.index_castui") and is_full:
            return operands[0]
    return build.cast_index(number, ir.IndexType.get(), unsigned=unsigned)


def _raise_allocation(op: ir.Operation, symbols: Symbols) -> None:
    users = users_of(op.result)
    views = [user for user in users if is_view(user)]
    frees = [user for user in users if from_library(user).frees is not None]
    checks = [user for user in users if is_null_check(user)]
    if len(views) != 1 or len(users) != 1 + len(frees) + len(checks):
        return
    element = views[0].result.type.element_type
    count = _elements(size_of_allocation(op), size_of(element))
    fails = _would_fail(op, symbols) if checks else None
    count = count if fails is None else build.select(fails, build.index(0), count)
    buffer = build.alloc(views[0].result.type, [count], on_stack=op.name == "llvm.alloca")
    if (allocator := from_library(op).allocator) and allocator.clears:
        with build.loop_nest([count]) as cell:
            build.store(llvm.zero(element), buffer, cell)
    for check in checks:
        is_unequal = build.constant(llvm.integer(1), check.attributes["predicate"].value)  # eq is 0, ne is 1.
        replace(check, [is_unequal if fails is None else build.integer("xori", fails, is_unequal)])
    for free in frees:
        with ir.InsertionPoint(free):
            build.dealloc(buffer)
        free.erase()
    replace(views[0], [buffer])
    op.erase()


def _would_fail(allocation: ir.Operation, symbols: Symbols) -> ir.Value | None:
    """Build the test of whether the C allocation would return null. None if it never does.

    A `memref.alloc` that fails ends the program. So before it asks for a huge block, we let the C library try.
    """
    if not from_library(allocation).is_like_malloc:
        return None

    def attempt() -> list[ir.Value]:
        block = allocation.clone().result
        # LLVM would take it for granted that a block which nobody looks at exists.
        size = llvm.call_library(symbols, "malloc_usable_size", [block], [llvm.integer()]).result
        llvm.call_library(symbols, "free", [block])
        return [build.compare("eq", size, 0)]

    is_huge = build.compare("ugt", size_of_allocation(allocation), _HUGE)
    return build.branch(is_huge, [is_huge.type], attempt, lambda: [build.constant(is_huge.type, 0)])[0]


def size_of_allocation(op: ir.Operation) -> ir.Value:
    """Build the size in bytes, as an index, of an `llvm.alloca` or a call of an allocator."""
    if op.name == "llvm.alloca":
        return build.integer("muli", _as_index(op.operands[0]), size_of(op.attributes["elem_type"].value))
    allocator = libc.allocator_of(op)
    assert allocator is not None
    first, *others = (_as_index(op.operands[position]) for position in allocator.size)
    return build.integer("muli", first, others[0]) if others else first


def _elements(size: ir.Value, unit: int) -> ir.Value:
    count = Polynomial.of(size).divided_by(unit)
    return build.integer("divui", size, unit) if count is None else count.build()


def lower_views(module: ir.Operation) -> bool:
    """Give each cast between a pointer and a memref the descriptor that MLIR expects. Return whether there were any."""
    casts = [op for op in find(module, VIEW) if len(op.operands) == len(op.results) == 1]
    for op in casts:
        with ir.InsertionPoint(op), op.location:
            if is_view(op) and isinstance(op.result.type, ir.MemRefType):
                op.operands[0] = _descriptor(op.operands[0], op.result.type)
            elif isinstance(op.operands[0].type, ir.MemRefType) and llvm.is_pointer(op.result.type):
                start = build.value("memref.extract_aligned_pointer_as_index", [op.operands[0]], ir.IndexType.get())
                replace(op, [build.value("llvm.inttoptr", [build.cast_index(start, llvm.integer())], llvm.pointer())])
    return bool(casts)


def _descriptor(pointer: ir.Value, buffer: ir.MemRefType) -> ir.Value:
    type_ = ir.Type.parse("!llvm.struct<(ptr, ptr, i64, array<1 x i64>, array<1 x i64>)>")
    size = buffer.shape[0] if buffer.has_static_shape else 2**56
    offset, extent, stride = (build.constant(llvm.integer(), number) for number in (0, size, 1))
    return aggregates.pack(type_, iter([pointer, pointer, offset, extent, stride]))


def refuse_extents(module: ir.Operation) -> None:
    """Refuse a derivative that needs the size of an array behind a plain pointer."""
    for op in walk(module):
        source = defining_op(op.operands[0]) if op.name in ("memref.dim", "memref.copy", "enzyme.fill_zero") else None
        if source is not None and is_view(source):
            message = "the derivative needs a copy of an array whose size is not known"
            hint = "call __enzyme_ptr_size_hint(pointer, bytes, 0) before the loop, in the same function"
            raise DifferentiationError(op.location, message, hint=hint)
