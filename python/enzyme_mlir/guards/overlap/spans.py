"""The bytes that an access touches: offsets from a *root*, which is an argument, a global or a loaded pointer.

    load view(s->rows[i])[j + 1]        root s->rows[i], from 8 j + 8 to 8 j + 16

A pointer that is chosen among others, as when two buffers are swapped in each step, counts as all of them.
"""

from __future__ import annotations

from typing import NamedTuple

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.ir import llvm, marks
from enzyme_mlir.ir.control import sources_of
from enzyme_mlir.ir.memrefs import is_view
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.traversal import defining_block, defining_op, is_defined_in
from enzyme_mlir.raising.memory.arrays import terms_of
from enzyme_mlir.raising.memory.copies import INTRINSICS

_IN_NO_ARRAY_OF_THE_CALLER = ("llvm.alloca", "llvm.mlir.zero", "ub.poison")
_SELECTS = ("arith.select", "llvm.select")


class Place(NamedTuple):
    root: ir.Value
    offset: Polynomial


class Span(NamedTuple):
    root: ir.Value
    start: Polynomial
    stop: Polynomial


def spans_through(op: ir.Operation, reference: ir.Value) -> list[Span] | None:
    """An op's access stays within these, or within memory that the function allocates. None if we cannot tell."""
    start = Polynomial()
    if op.name in ("memref.load", "memref.store"):
        if (view := defining_op(reference)) is None or not is_view(view) or reference.type.rank != 1:
            return None
        length = Polynomial.of(size_of(reference.type.element_type))
        reference, start = view.operands[0], Polynomial.of(op.operands[-1]) * length
    elif op.name in llvm.ACCESSES:
        length = Polynomial.of(size_of(llvm.moved_by(op).type))
    elif op.name in INTRINSICS and op.operands[2].type == llvm.integer():
        length = Polynomial.of(op.operands[2])
    else:
        return None
    places = places_of(reference)
    return None if places is None else [Span(root, at + start, at + start + length) for root, at in places]


def places_of(pointer: ir.Value) -> list[Place] | None:
    """Where the pointer may point. None if we cannot tell."""
    op = defining_op(pointer)
    if op is not None and (terms := terms_of(op, 1)) is not None:
        offset = sum((Polynomial.of(index) * scale for index, scale in terms), Polynomial())
        places = places_of(op.operands[0])
        return None if places is None else [Place(root, at + offset) for root, at in places]
    if op is not None and (op.name in _IN_NO_ARRAY_OF_THE_CALLER or _is_allocation(op)):
        return []
    if op is not None and op.name == "llvm.load":  # Its shadow is found through its holder, so it may have only one.
        return [Place(pointer, Polynomial())] if len(places_of(op.operands[0]) or ()) == 1 else None
    if op.name == "llvm.mlir.addressof" if op is not None else _owner_of(pointer).name == "func.func":
        return [Place(pointer, Polynomial())]
    return _places_of_choice(pointer)


def _is_allocation(op: ir.Operation) -> bool:
    return op.name == "llvm.call" and libc.lookup(llvm.callee_of(op) or "").is_like_malloc


def _owner_of(value: ir.Value) -> ir.Operation:
    return defining_op(value) or defining_block(value).owner.operation


def _candidates(pointer: ir.Value) -> list[ir.Value]:
    owner = _owner_of(pointer)
    if owner.name in _SELECTS:
        return list(owner.operands)[2 if marks.REPLACES.is_on(owner) else 1 :]
    return sources_of(pointer)


def _places_of_choice(pointer: ir.Value) -> list[Place] | None:
    """Each candidate must exist before the loops and branches that choose, so that it is the same every time."""
    reached, owners, ends = [pointer], [], []
    for value in reached:
        if candidates := _candidates(value):
            owners.append(_owner_of(value))
            reached += [each for each in dict.fromkeys(candidates) if each not in reached]
        else:
            ends.append(value)
    if not owners or any(is_defined_in(end, owner) for end in ends for owner in owners):
        return None
    found = [*map(places_of, ends)]
    return None if None in found else [place for places in found for place in places or ()]
