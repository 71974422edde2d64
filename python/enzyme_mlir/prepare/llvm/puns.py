"""Integer loads and stores that move the bits of floats.

Activity analysis does not follow integers through memory. It must follow these, to refuse the derivative that would
otherwise get lost in them.
"""

from __future__ import annotations

from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.prepare.llvm.contents import access_type, is_untyped_access
from enzyme_mlir.support.traversal import defining_op, users_of

ACCESSES = ("llvm.load", "llvm.store")


def moved_by(access: ir.Operation) -> ir.Value:
    return access.result if access.name == "llvm.load" else access.operands[0]


def find_puns(ops: Sequence[ir.Operation]) -> list[ir.Operation]:
    accesses = [op for op in ops if op.name in ACCESSES and isinstance(moved_by(op).type, ir.IntegerType)]
    stores = [op for op in accesses if op.name == "llvm.store" and _meets_float(op.operands[0], forwards=False)]
    # A typed integer that becomes a float, as the state of a random generator does, was none unless one is stored so.
    suspects = [op for op in accesses if op.name == "llvm.load" and (stores or is_untyped_access(op))]
    loads = [op for op in suspects if _meets_float(op.result, forwards=True)]
    return [*stores, *loads, *filter(_is_at_a_float, accesses)]


def _is_at_a_float(access: ir.Operation) -> bool:
    """As `*(long *)&x` is, which C forbids and programs do."""
    pointer = access.operands[-1]
    types = [moved_by(user).type for user in users_of(pointer) if user.name in ACCESSES]
    if (source := defining_op(pointer)) is not None and "elem_type" in source.attributes:
        types.append(source.attributes["elem_type"].value)
    return access_type(access) in ("float", "double") or any(isinstance(type_, ir.FloatType) for type_ in types)


def _meets_float(start: ir.Value, *, forwards: bool) -> bool:
    """Whether integer arithmetic leads from `start` to a bit cast, or back to one."""
    values, seen = [start], {start}
    for value in values:
        for op in users_of(value) if forwards else filter(None, [defining_op(value)]):
            if op.name in ("arith.bitcast", "llvm.bitcast"):
                return True
            if op.name.startswith("arith.") and op.name != "arith.cmpi":
                ends = (end for end in (op.results if forwards else op.operands) if end not in seen)
                fresh = [end for end in ends if isinstance(end.type, ir.IntegerType)]
                seen.update(fresh)
                values += fresh
    return False
