"""Finding the integers that are, or may be, the bytes of floats or of pointers.

Activity analysis does not follow plain integers through memory, so a count that lies beside active floats is not
active. But C may read a float as an integer. This is a taint analysis on the graph of `byte_flow.py`. It marks the ops
that activity analysis must follow all the same:

    a read of bytes where a float may lie, or a cast of a float    taints the integer, and all that it reaches
    a write of bytes where a float may lie                         overwrites the float's derivative too
    an address that becomes an integer, and then an address        leads to memory that we can no longer track
"""

from __future__ import annotations

from collections.abc import Callable, Hashable

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.ir import llvm, marks
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.ir.traversal import constant_of, defining_op, walk
from enzyme_mlir.raising.memory.byte_flow import (
    ATOMICS,
    COPIES,
    ByteFlow,
    Edge,
    Written,
    in_registers,
    is_bits,
    leading_to,
    reached,
)
from enzyme_mlir.raising.memory.byte_types import Contents, is_untyped_access
from enzyme_mlir.raising.memory.copies import is_only_stored
from enzyme_mlir.raising.memory.spans import Kind, Span, is_float, is_member

_CASTS = ("arith.bitcast", "llvm.bitcast")
_WORD_ACCESSES = (*llvm.ACCESSES, *ATOMICS)
_LARGEST_ALIGNMENT = 4096


def mark_reinterpretations(flow: ByteFlow) -> set[Hashable]:
    """Put `HIDES_FLOATS`, `OVERWRITES_FLOATS` and `HIDES_ADDRESS` on ops. Return the nodes that floats taint."""
    is_at_floats = _lying_where(is_float, flow)
    casts = [op.result for op in flow.ops if op.name in _CASTS and is_bits(op.result) and not is_bits(op.operands[0])]
    seeds = [read for op, read in flow.reads if is_at_floats(op, read.span)]
    bits = reached([*casts, *seeds, *_unknown_bytes(flow)], flow.edges())
    for op, node in flow.ends:
        is_over_unknown = op.name == "llvm.store" and flow.spans.is_unknown(node.span)
        if op.name in COPIES and isinstance(node, Written):
            if is_at_floats(op, node.span):
                marks.OVERWRITES_FLOATS.put(op)
        elif is_at_floats(op, node.span) or is_over_unknown or _moved(op, node) in bits:
            marks.HIDES_FLOATS.put(op)
    _mark_addresses(flow)
    return bits


def _unknown_bytes(flow: ByteFlow) -> list[Hashable]:
    """The reads of unknown memory that we take for floats: those that are only copied, or that end up in a float.

    We take any other for text.
    """
    unknown = [(op, read) for op, read in flow.reads if op.name == "llvm.load" and flow.spans.is_unknown(read.span)]
    casts = [op.operands[0] for op in flow.ops if op.name in _CASTS and not is_bits(op.result)]
    to_floats = leading_to(casts, flow.edges()) if unknown and casts else ()
    return [read for op, read in unknown if read in to_floats or is_only_stored(op)]


def _moved(op: ir.Operation, node: Hashable) -> Hashable:
    """The node that says whether this op moves tainted bytes. For a store it is the value, as others share the span."""
    return op.operands[0] if op.name == "llvm.store" else node


def _lying_where(kind: Kind, flow: ByteFlow) -> Callable[[ir.Operation, Span], bool]:
    """A test for whether an op that moves integers may find a scalar of this kind in a span."""
    accesses = [op for op in flow.ops if op.name in llvm.ACCESSES]
    alike = [op for op in accesses if any(map(kind, llvm.scalar_kinds(llvm.moved_by(op).type)))]
    is_used_so = flow.overlapping(flow.spans.of_access(op) for op in alike if not is_member(op))
    return lambda op, span: (
        flow.spans.may_hold(span, kind) and (not is_member(op) or is_used_so(span)) and not _is_reference_count(op)
    )


def _is_reference_count(op: ir.Operation) -> bool:
    """Virtual calls make the counts of a `std::shared_ptr` seem to share their place with the members of any class."""
    address = defining_op(op.operands[0 if op.name in ATOMICS else -1]) if op.name in _WORD_ACCESSES else None
    if address is None or address.name != "llvm.getelementptr":
        return False
    return libc.counts_owners(address.attributes["elem_type"].value)


def _mark_addresses(flow: ByteFlow) -> None:
    is_at_pointers = _lying_where(llvm.is_pointer, flow)
    # A copy that stays has its own rule, which follows the pointers that it moves.
    loads = [(op, read) for op, read in flow.reads if op.name == "llvm.load" and is_at_pointers(op, read.span)]
    sources = [(op, op.result) for op, _ in loads]
    sources += [(op, op.result) for op in flow.ops if op.name == "llvm.ptrtoint"]
    if not sources:
        return
    stores = [op for op, written in flow.writes if op.name == "llvm.store" and is_at_pointers(op, written.span)]
    sinks = [(op, op.operands[0]) for op in (*stores, *(op for op in flow.ops if op.name == "llvm.inttoptr"))]
    sinks += [(op, operand) for op in flow.ops if libc.is_unknown_call(op) for operand in op.operands]
    edges = [edge for edge in flow.edges() if _keeps_address(edge)]
    from_addresses = reached((value for _, value in sources), edges)
    to_addresses = leading_to((value for _, value in sinks), edges)
    for op, value in (*sources, *sinks):
        if value in from_addresses and value in to_addresses and op.name != "llvm.call":
            marks.HIDES_ADDRESS.put(op)
    for op, node in flow.ends:
        moved = op.result if op.name == "llvm.load" else _moved(op, node)
        if moved in from_addresses and moved in to_addresses:
            marks.HIDES_FLOATS.put(op)


def _keeps_address(edge: Edge) -> bool:
    """Whether an address is still one after this edge. A difference of two is not, and nor are the low bits of one."""
    source, target = edge
    op = defining_op(target) if isinstance(target, ir.Value) and isinstance(source, ir.Value) else None
    if op is None:
        return True
    if op.name == "arith.subi":
        subtracted = defining_op(op.operands[1])
        return source != op.operands[1] and (subtracted is None or subtracted.name != "llvm.ptrtoint")
    if op.name == "arith.andi" and (mask := constant_of(op.operands[1])) is not None:
        return not 0 <= mask < _LARGEST_ALIGNMENT
    return op.name not in ("arith.remui", "arith.remsi")


def packed_floats(function: ir.Operation, symbols: Symbols) -> set[Hashable]:
    """The wide integers of an `llvm.func` that hold a float. A struct of a float and an int is passed in one."""
    ops, contents = walk(function), Contents([function], symbols)
    untyped = [op for op in ops if op.name in llvm.ACCESSES and is_untyped_access(op)]
    bits = [llvm.moved_by(op) for op in untyped if contents.overlaps_floats(op.operands[-1], 8)]
    bits += [value for op in ops if op.name in _CASTS for value in (op.operands[0], op.result) if is_bits(value)]
    edges = [edge for op in ops for edge in in_registers(op, name_of(function), symbols)]
    found = reached(bits, edges) | leading_to(bits, edges)
    return {each for each in found if isinstance(each, ir.Value) and size_of(each.type) > 4}
