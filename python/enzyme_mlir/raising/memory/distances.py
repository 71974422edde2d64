"""The distance between two pointers into one block, as arithmetic on their indices.

This is how a `std::vector` knows its size. Once it is arithmetic, the loops over the vector have plain bounds, and
nothing looks at the block's address.

    end = p + n;  size = (ptrtoint end - ptrtoint p) >> 3          size = n
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.traversal import constant_of, defining_op, find, users_of
from enzyme_mlir.raising.memory.arrays import terms_of


def fold_distances(function: ir.Operation) -> None:
    """Rewrite each difference of two such pointers, its division by their unit, and each test of equality."""
    for cast in find(function, "llvm.ptrtoint"):
        differences = [user for user in users_of(cast.result) if user.name == "arith.subi"]
        for difference in dict.fromkeys(differences) if cast.result.type == llvm.integer() else ():
            end, begin = map(_pointer_in, difference.operands)
            if end is not None and begin is not None:
                for user in [*dict.fromkeys(users_of(difference.result))]:
                    _fold(user, end, begin, _divisor_of(user))
                _fold(difference, end, begin, 1)
    for test in find(function, "llvm.icmp"):
        if (predicate := test.attributes["predicate"].value) < 2 and llvm.is_pointer(test.operands[0].type):
            with ir.InsertionPoint(test), test.location:
                if (bytes_ := distance(test.operands[0], test.operands[1], 1)) is not None:
                    replace(test, [build.compare(("eq", "ne")[predicate], bytes_, 0)])


def distance(end: ir.Value, begin: ir.Value, unit: int) -> ir.Value | None:
    """Build `end - begin`, in units of so many bytes. None unless their offsets show it to be a whole number."""
    (one, ahead), (other, behind) = base_and_offset(end), base_and_offset(begin)
    count = (ahead - behind).divided_by(unit) if one == other else None
    return None if count is None else build.cast_index(count.build(), llvm.integer())


def _fold(op: ir.Operation, end: ir.Value, begin: ir.Value, unit: int) -> None:
    with ir.InsertionPoint(op), op.location:
        count = distance(end, begin, unit) if unit > 0 else None
    if count is not None:
        replace(op, [count])


def _divisor_of(op: ir.Operation) -> int:
    """0 unless the op divides by a constant."""
    amount = constant_of(op.operands[1]) if op.name in ("arith.divsi", "arith.shrsi") else None
    if amount is None or not 0 < amount < 2**16:
        return 0
    return int(amount) if op.name == "arith.divsi" else 1 << int(amount)


def _pointer_in(integer: ir.Value) -> ir.Value | None:
    cast = defining_op(integer)
    return cast.operands[0] if cast is not None and cast.name == "llvm.ptrtoint" else None


def base_and_offset(pointer: ir.Value) -> tuple[ir.Value, Polynomial]:
    """The pointer that this one is an offset from, and that offset in bytes."""
    offset = Polynomial()
    while (terms := terms_of(defining_op(pointer), 1)) is not None:
        offset = sum((Polynomial.of(index) * scale for index, scale in terms), offset)
        pointer = pointer.owner.operands[0]
    return pointer, offset
