"""Where a function may choose its way, or its cells, by something that is not in a plan's key.

An integer that does not follow from the key must come from a float, from memory behind a global pointer, or from a
function that we cannot see. Most comparisons of floats only choose between two floats, and a trace joins both.
"""

from __future__ import annotations

from collections.abc import Sequence

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.dialect import algebra
from enzyme_mlir.ir import llvm
from enzyme_mlir.ir.memrefs import VIEW, is_buffer
from enzyme_mlir.ir.queries import has_no_effects
from enzyme_mlir.ir.symbols import Symbols, has_body
from enzyme_mlir.ir.traversal import defining_op, users_of, walk
from enzyme_mlir.ir.views import MEMREF_VIEWS, root_of
from enzyme_mlir.sparse.keys import is_in_key

_SAME_MEMORY = (*MEMREF_VIEWS, VIEW, "llvm.getelementptr")
_GLOBALS = {"memref.get_global": "name", "llvm.mlir.addressof": "global_name"}
_COPIES = ("llvm.intr.memcpy", "llvm.intr.memmove", "llvm.intr.memcpy.inline")
_PACKING = ("complex.create", "llvm.insertvalue")
_LOADS = ("llvm.load", "llvm.atomicrmw", "llvm.cmpxchg", "llvm.intr.masked.")


def is_real(value: ir.Value) -> bool:
    """Whether it is a float, or a vector of them."""
    type_ = value.type
    return isinstance(type_.element_type if isinstance(type_, ir.VectorType) else type_, ir.FloatType)


def is_computation(op: ir.Operation) -> bool:
    """Whether the op makes values of its operands, and does nothing else."""
    return bool(len(op.results)) and not len(op.regions) and has_no_effects(op)


def unseen_callee(op: ir.Operation, symbols: Symbols) -> str | None:
    """The name of what a call runs, unless we have its body or know that it only keeps house. A pointer's is ""."""
    if op.name not in ("func.call", "func.call_indirect", "llvm.call", "llvm.invoke"):
        return None
    name = llvm.callee_of(op) or ""
    is_housekeeping = name.startswith("enzyme.") and not name.startswith((algebra.LAPACK, algebra.FFT))
    if name and (has_body(symbols[name]) or is_housekeeping):
        return None
    known = libc.lookup(name)
    return None if known.manages_memory or known.reallocates or known.only_prints or known.stops_program else name


def steers(op: ir.Operation) -> bool:
    """Whether an integer that the op makes may decide more than which of two floats is taken."""
    pending = [result for result in op.results if not is_real(result)]
    seen = set(pending)
    while pending:
        for user in users_of(pending.pop()):
            if user.name == "cf.assert":
                continue
            if not is_computation(user) or (user.name.startswith("vector.") and user.name != "vector.broadcast"):
                return True
            fresh = [result for result in user.results if not is_real(result) and result not in seen]
            seen.update(fresh)
            pending += fresh
    return False


def steering_ops(functions: Sequence[ir.Operation], symbols: Symbols) -> list[ir.Operation]:
    """Those ops of the functions whose running means that the key does not decide the pattern."""
    ops = [op for function in functions for op in walk(function)]
    written = [op.operands[1] for op in ops if op.name.endswith(".store") and _is_of_floats(op.operands[0].type)]
    written += [op.operands[0] for op in ops if op.name in _COPIES]
    may_hold_floats = {root_of(each, _SAME_MEMORY) for each in written}

    def is_trusted(reference: ir.Value) -> bool:
        """Whether the integers in this memory come from the key, or from ops that we test in their own right."""
        root = root_of(reference, _SAME_MEMORY)
        source = defining_op(root)
        if source is not None and source.name in _GLOBALS:
            symbol = symbols[source.attributes[_GLOBALS[source.name]].value]
            return "constant" in symbol.attributes or is_in_key(symbol)
        if root in may_hold_floats:
            return False
        if not llvm.is_pointer(root.type):
            return not _is_of_floats(root.type.element_type)
        return source is not None and _allocates(source) and _stays_here(root)

    def is_source(op: ir.Operation) -> bool:
        if unseen_callee(op, symbols) is not None:
            return any(map(_is_reference, op.operands)) or steers(op)
        if is_computation(op) and any(_is_of_floats(each.type) for each in op.operands):
            return op.name not in _PACKING and steers(op)
        return not all(map(is_trusted, _read_as_integers(op)))

    return [op for op in ops if is_source(op)]


def _read_as_integers(op: ir.Operation) -> list[ir.Value]:
    """Whoever is handed a buffer of integers trusts it, so to pass one on counts as reading it."""
    if op.name.startswith(_LOADS):
        return [op.operands[0]] if steers(op) else []
    if op.name in _SAME_MEMORY or op.name == "memref.dealloc":
        return []
    operands = list(op.operands)[:1] if op.name.endswith(".store") else op.operands
    buffers = [each for each in operands if is_buffer(each)]
    return [each for each in buffers if not _is_of_floats(each.type.element_type)]


def _is_of_floats(type_: ir.Type) -> bool:
    return any(isinstance(kind, ir.FloatType | ir.ComplexType) for kind in llvm.scalar_kinds(type_))


def _is_reference(value: ir.Value) -> bool:
    return is_buffer(value) or llvm.is_pointer(value.type)


def _allocates(op: ir.Operation) -> bool:
    if op.name != "llvm.call":
        return op.name == "llvm.alloca"
    return libc.allocator_of(op) is not None or llvm.callee_of(op) == "enzyme.allocate"


def _stays_here(root: ir.Value) -> bool:
    """Whether every access to a block is in sight, so that no float can have been stored in it elsewhere."""
    pending = [root]
    while pending:
        for use in pending.pop().uses:
            user = use.owner.operation
            if user.name in _SAME_MEMORY:
                pending.append(user.results[0])
            elif not _only_accesses(user, use.operand_number):
                return False
    return True


def _only_accesses(user: ir.Operation, position: int) -> bool:
    if user.name.endswith(".store"):
        return position > 0
    is_free = user.name == "llvm.call" and (libc.freed_by(user) is not None or llvm.callee_of(user) == "enzyme.free")
    return is_free or user.name.endswith((".load", ".icmp")) or user.name.startswith("llvm.intr.")
