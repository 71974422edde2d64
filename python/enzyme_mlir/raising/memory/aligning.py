"""A pointer that is moved or aligned through an integer becomes an offset from the pointer that it started as.

    %i = ptrtoint %p                            %i = ptrtoint %p
    %j = (%i + 63) & ~63               ->       %j = (%i + 63) & ~63
    %q = inttoptr %j                            %q = getelementptr %p[%j - %i] : i8

The shadow of `%q` then lies at the same offset in the shadow of `%p`, aligned or not. This is right only if `%q` stays
in the object of `%p`. So what is added must be plainly an offset, and not, say, the distance to another object.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.traversal import constant_of, defining_op, find

_ROUNDINGS = {"arith.muli": ("arith.divui", "arith.divsi"), "arith.shli": ("arith.shrui", "arith.shrsi")}
_DEEPEST = 8


def restore_addresses(function: ir.Operation) -> None:
    """Replace each `inttoptr` whose integer is an address plus an offset."""
    for cast in find(function, "llvm.inttoptr"):
        address = cast.operands[0]
        start = _start_of(address, _DEEPEST) if address.type == llvm.integer() else None
        if start is not None and start.operands[0].type == cast.result.type:
            with ir.InsertionPoint(cast), cast.location:
                moved = llvm.offset(start.operands[0], build.integer("subi", address, start.result))
            replace(cast, [moved])


def _start_of(address: ir.Value, depth: int, alignment: ir.Value | None = None) -> ir.Operation | None:
    """The `ptrtoint` that this integer is an offset from. If it is about to be rounded, `alignment` says to what."""
    op = defining_op(address)
    if op is None or not depth:
        return None
    if op.name == "llvm.ptrtoint":
        return op
    if len(op.operands) != 2:
        return None
    left, right = op.operands
    for moved, other in [(left, right)] if op.name in ("arith.subi", "arith.shli") else [(left, right), (right, left)]:
        start, inner = None, defining_op(moved)
        if op.name in ("arith.addi", "arith.subi", "arith.ori") and _is_offset(other, depth, alignment):
            start = _start_of(moved, depth - 1, alignment)
        elif op.name == "arith.andi" and (boundary := _alignment_of(other)) is not None:
            start = _start_of(moved, depth - 1, boundary)
        elif inner is not None and inner.name in _ROUNDINGS.get(op.name, ()) and inner.operands[1] == other:
            start = _start_of(inner.operands[0], depth - 1, other)
        if start is not None:
            return start
    return None


def _alignment_of(mask: ir.Value) -> ir.Value | None:
    """For `~(a - 1)` and `-a` this is `a`, for `~m` it is `m`, and a negative constant stands for itself."""
    op = defining_op(mask)
    if (constant_of(mask) or 0) < 0:
        return mask
    if op is not None and op.name == "arith.subi" and constant_of(op.operands[0]) == 0:
        return op.operands[1]
    if op is None or op.name != "arith.xori" or constant_of(op.operands[1]) != -1:
        return None
    less = defining_op(op.operands[0])
    is_less = less is not None and less.name in ("arith.addi", "arith.subi") and constant_of(less.operands[1])
    return less.operands[0] if less is not None and is_less else op.operands[0]


def _is_offset(number: ir.Value, depth: int, alignment: ir.Value | None) -> bool:
    """Whether it is a constant, a narrow integer, a scaled count or a remainder, or a sum of such."""
    op = defining_op(number)
    if constant_of(number) is not None or (alignment is not None and number == alignment):
        return True
    if op is None or not depth:
        return False
    inner = [_is_offset(each, depth - 1, alignment) for each in list(op.operands)[-2:]] if len(op.operands) > 1 else []
    match op.name:
        case "arith.extsi" | "arith.extui" | "arith.remui" | "arith.remsi":
            return True
        case "arith.muli" | "arith.shli":  # A quotient that is scaled up again may be an address, or a distance.
            return not any(getattr(each.owner, "name", "") in _ROUNDINGS[op.name] for each in op.operands)
        case "arith.andi":
            return any(
                is_small and (constant_of(each) or 0) >= 0 for each, is_small in zip(op.operands, inner, strict=True)
            )
        case "arith.addi" | "arith.subi" | "arith.select":
            return all(inner)
    return False
