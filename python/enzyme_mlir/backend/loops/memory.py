"""Reads and writes of single cells, and whether two buffers may share any.

While loops are optimised, `buffer[i] += x` is one op, an *accumulation*. Accumulations commute with each other,
which is what lets most adjoint loops be reordered. It is spelled as a marked `memref.atomic_rmw`, which MLIR's
own passes treat correctly, but it is not atomic.
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, auto
from functools import cached_property

from mlir import ir
from mlir.dialects import arith

from enzyme_mlir.backend.loops.indices import Polynomial
from enzyme_mlir.ir import build
from enzyme_mlir.ir.memrefs import is_contiguous
from enzyme_mlir.ir.queries import has_no_effects
from enzyme_mlir.ir.traversal import body_of, defining_block, defining_op, users_of, walk
from enzyme_mlir.raising.memory.arrays import IS_SHADOW, is_view

ACCUMULATION = "enzyme.accumulation"
ALWAYS_VALID = "enzyme.always_valid"  # On an access that may also run in iterations that would have skipped it.
APART = "enzyme.apart"  # On views of pointers. Those with the same mark are never used on the same cell.
ADDF = 0  # The `kind` of a `memref.atomic_rmw`.
ALLOCATIONS = ("memref.alloc", "memref.alloca")
_VIEWS = (
    "memref.assume_alignment",
    "memref.cast",
    "memref.collapse_shape",
    "memref.expand_shape",
    "memref.reinterpret_cast",
    "memref.subview",
    "memref.transpose",
    "memref.view",
)


class Kind(Enum):
    LOAD = auto()
    STORE = auto()
    ACCUMULATE = auto()


class Access:
    """A load, store or accumulation."""

    def __init__(self, op: ir.Operation, kind: Kind) -> None:
        self.op, self.kind = op, kind
        operands = list(op.operands)
        self.value = op.result if kind is Kind.LOAD else operands.pop(0)
        self.buffer, *self.indices = operands

    @staticmethod
    def of(op: ir.Operation) -> Access | None:
        match op.name:
            case "memref.load":
                return Access(op, Kind.LOAD)
            case "memref.store":
                return Access(op, Kind.STORE)
            case "memref.atomic_rmw" if ACCUMULATION in op.attributes:
                return Access(op, Kind.ACCUMULATE)
        return None

    @cached_property
    def subscripts(self) -> list[Polynomial]:
        return [Polynomial.of(index) for index in self.indices]

    def is_same_cell(self, other: Access) -> bool:
        return self.buffer == other.buffer and self.subscripts == other.subscripts

    def may_meet(self, other: Access) -> bool:
        """Whether they may touch one cell in one iteration."""
        if self.buffer == other.buffer and has_distinct_cells(self.buffer):
            return not any((one - two).constant for one, two in zip(self.subscripts, other.subscripts, strict=True))
        return may_alias(self.buffer, other.buffer)

    def commutes_with(self, other: Access) -> bool:
        """Whether their order is immaterial even if they touch one cell."""
        return self.kind is other.kind and self.kind is not Kind.STORE


def accumulate(term: ir.Value, buffer: ir.Value, indices: Sequence[ir.Value]) -> None:
    marks = {"kind": ir.IntegerAttr.get(ir.IntegerType.get_signless(64), ADDF), ACCUMULATION: ir.UnitAttr.get()}
    build.op("memref.atomic_rmw", [term, buffer, *indices], [term.type], **marks)


def accumulate_if_any(total: ir.Value, buffer: ir.Value, indices: Sequence[ir.Value]) -> None:
    """For a total that may have received no term. Its cell then need not exist, or may be another thread's."""
    with build.when(arith.cmpf(arith.CmpFPredicate.UNE, total, build.constant(total.type, 0))):
        accumulate(total, buffer, indices)


def accesses_in(op: ir.Operation) -> list[Access]:
    return [access for nested in walk(op) if (access := Access.of(nested))]


def is_transparent(op: ir.Operation, *, may_fail: bool = False) -> bool:
    """Whether `accesses_in` lists all that `op` does to memory that outlives it.

    `may_fail` allows assertions. It is for a caller that moves no access to before one, which may be its guard.
    """
    inside = walk(op)
    allocated = {nested.result for nested in inside if nested.name in ALLOCATIONS}
    return all(
        nested.name in ("scf.for", "scf.if", "scf.while", "scf.index_switch", *ALLOCATIONS)
        or (nested.name == "memref.dealloc" and nested.operands[0] in allocated)
        or (may_fail and nested.name == "cf.assert")
        or Access.of(nested)
        or has_no_effects(nested)
        for nested in inside
    )


def is_buffer(value: ir.Value) -> bool:
    return isinstance(value.type, ir.MemRefType | ir.UnrankedMemRefType)


def root_of(buffer: ir.Value) -> ir.Value:
    """What `buffer` is a view of."""
    while (op := defining_op(buffer)) is not None and op.name in _VIEWS:
        buffer = op.operands[0]
    return buffer


def allocation_of(buffer: ir.Value) -> ir.Operation | None:
    op = defining_op(root_of(buffer))
    return op if op is not None and op.name in ALLOCATIONS else None


def has_distinct_cells(buffer: ir.Value) -> bool:
    """Whether different indices name different cells, as they do not along a stride of zero."""
    view = defining_op(buffer)
    if view is not None and view.name in ("memref.cast", "memref.subview", "memref.transpose"):
        may_stand_still = view.name == "memref.subview" and {0, build.DYNAMIC} & {*view.attributes["static_strides"]}
        source = view.operands[0]
        return not may_stand_still and isinstance(source.type, ir.MemRefType) and has_distinct_cells(source)
    return is_contiguous(buffer.type) or (buffer.type.rank == 1 and has_unit_stride(buffer.type))


def has_unit_stride(type_: ir.MemRefType) -> bool:
    """Whether neighbours along the last axis are neighbours in memory."""
    layout = type_.layout
    return type_.rank > 0 and (
        is_contiguous(type_) or (isinstance(layout, ir.StridedLayoutAttr) and layout.strides[-1] == 1)
    )


def is_exclusive(buffer: ir.Value) -> bool:
    """Whether all that reaches this memory while the function runs is derived from one value."""
    root = root_of(buffer)
    pointer = _pointer_behind(root)
    if pointer is not None:
        return len(users_of(pointer)) == 1 and "llvm.noalias" in _promises(pointer)
    return allocation_of(root) is not None or "llvm.noalias" in _promises(root)


def _pointer_behind(root: ir.Value) -> ir.Value | None:
    """C's arrays are views of pointers."""
    source = defining_op(root)
    return source.operands[0] if source is not None and is_view(source) else None


def has_extent(buffer: ir.Value) -> bool:
    """Whether `memref.dim` tells which cells exist."""
    return _pointer_behind(root_of(buffer)) is None


def _promises(value: ir.Value | None) -> ir.DictAttr | dict[str, ir.Attribute]:
    """The attributes of a function's argument."""
    function = None if value is None else _function_taking(value)
    if function is None or "arg_attrs" not in function.attributes:
        return {}
    return function.attributes["arg_attrs"][ir.BlockArgument(value).arg_number]


def _are_primal_and_shadow(first: ir.Value, second: ir.Value) -> bool:
    marks = [_promises(_pointer_behind(root)) for root in (first, second)]
    return all(IS_SHADOW in each for each in marks) and marks[0][IS_SHADOW] != marks[1][IS_SHADOW]


def _are_marked_apart(first: ir.Value, second: ir.Value) -> bool:
    marks = [op.attributes[APART] for op in map(defining_op, (first, second)) if op and APART in op.attributes]
    return len(marks) == 2 and marks[0] == marks[1]


def may_alias(first: ir.Value, second: ir.Value) -> bool:
    first, second = root_of(first), root_of(second)
    is_promised = _are_primal_and_shadow(first, second) or _are_marked_apart(first, second)
    return first == second or not (is_promised or _excludes(first, second) or _excludes(second, first))


def _excludes(root: ir.Value, other: ir.Value) -> bool:
    if not is_exclusive(root):
        return False
    source = defining_op(other)
    is_original = _function_taking(other) is not None or (
        source is not None and source.name in (*ALLOCATIONS, "memref.get_global")
    )
    return is_original or not escapes(root)


def _function_taking(value: ir.Value) -> ir.Operation | None:
    if defining_op(value) is not None:
        return None
    block = defining_block(value)
    owner = block.owner.operation
    return owner if owner.name == "func.func" and block == body_of(owner) else None


def escapes(buffer: ir.Value) -> bool:
    """Whether a value that `root_of` cannot trace to `buffer` may be derived from it."""
    for user in users_of(buffer):
        if user.name in _VIEWS:
            if escapes(user.result):
                return True
        elif access := Access.of(user):
            if access.value == buffer:
                return True
        elif user.name not in ("memref.dim", "memref.dealloc", "func.return") and not user.name.startswith("vector."):
            return True
    return False
