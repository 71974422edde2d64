"""Whether two buffers may share a cell, judged by where each comes from.

This needs no `Graph`, so it serves code that is rewriting the function. It follows each buffer back through its views
to a *root*. Two different roots are apart if a mark promises it, or if one of them is *exclusive* (an allocation, or a
`llvm.noalias` argument) and the other cannot have been derived from it:

    %a = memref.alloc                       apart from every argument, global and other allocation
    %b = call @g()                          apart from %a, unless %a escapes: is stored, passed on or selected
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.memrefs import VIEW, is_view, keeps_cells_apart
from enzyme_mlir.ir.traversal import body_of, defining_block, defining_op, users_of
from enzyme_mlir.ir.views import MEMREF_VIEWS, PLAIN_VIEWS, SELECTIONS, root_of

ALLOCATIONS = ("memref.alloc", "memref.alloca")
"""The ops whose result is a new buffer."""
_KEEP_NO_REFERENCE = ("memref.load", "memref.atomic_rmw", "memref.dim", "memref.dealloc", "func.return")


def allocation_of(buffer: ir.Value) -> ir.Operation | None:
    """The op that allocates the root of `buffer`, if there is one."""
    op = defining_op(root_of(buffer))
    return op if op is not None and op.name in ALLOCATIONS else None


def has_distinct_cells(buffer: ir.Value) -> bool:
    """Whether different indices name different cells, as they do not along a stride of zero."""
    type_, view = buffer.type, defining_op(buffer)
    if isinstance(type_, ir.MemRefType) and keeps_cells_apart(type_):
        return True
    if view is None or view.name not in SELECTIONS:
        return False
    may_stand_still = view.name == "memref.subview" and {0, build.DYNAMIC} & {*view.attributes["static_strides"]}
    return not may_stand_still and has_distinct_cells(view.operands[0])


def is_exclusive(buffer: ir.Value) -> bool:
    """Whether all that reaches this memory while the function runs is derived from one value."""
    root = root_of(buffer)
    pointer = _pointer_behind(root)
    if pointer is not None:
        return sum(not _only_borrows(user) for user in users_of(pointer)) == 1 and "llvm.noalias" in promises_of(
            pointer
        )
    return allocation_of(root) is not None or "llvm.noalias" in promises_of(root)


def _pointer_behind(root: ir.Value) -> ir.Value | None:
    """The pointer that `root` is a view of, as C's arrays are."""
    source = defining_op(root)
    return source.operands[0] if source is not None and is_view(source) else None


def has_extent(buffer: ir.Value) -> bool:
    """Whether `memref.dim` tells which cells exist."""
    return _pointer_behind(root_of(buffer)) is None


def promises_of(value: ir.Value | None) -> ir.DictAttr | dict[str, ir.Attribute]:
    """The attributes of a function's argument."""
    function = None if value is None else _function_taking(value)
    if function is None or "arg_attrs" not in function.attributes:
        return {}
    return function.attributes["arg_attrs"][ir.BlockArgument(value).arg_number]


def _are_primal_and_shadow(first: ir.Value, second: ir.Value) -> bool:
    one, other = (promises_of(_pointer_behind(root)) for root in (first, second))
    return marks.IS_SHADOW in one and marks.IS_SHADOW in other and one[marks.IS_SHADOW] != other[marks.IS_SHADOW]


def _are_marked_apart(first: ir.Value, second: ir.Value) -> bool:
    ops = [op for op in map(defining_op, (first, second)) if op]
    tests, groups = ([mark.of(op) for op in ops if mark.is_on(op)] for mark in (marks.APART, marks.GROUP))
    return (len(tests) == 2 and tests[0] == tests[1]) or (len(groups) == 2 and groups[0] != groups[1])


def _is_beyond_pointers(tape: ir.Value, other: ir.Value) -> bool:
    op = defining_op(tape)
    return op is not None and marks.NO_POINTERS.is_on(op) and not has_extent(other)


def may_alias(first: ir.Value, second: ir.Value) -> bool:
    """False only if the two are sure to share no cell."""
    if _is_beyond_pointers(first, second) or _is_beyond_pointers(second, first):
        return False
    first, second = root_of(first, MEMREF_VIEWS), root_of(second, MEMREF_VIEWS)
    is_promised = _are_primal_and_shadow(first, second) or _are_marked_apart(first, second)
    return first == second or not (is_promised or _excludes(first, second) or _excludes(second, first))


def _excludes(root: ir.Value, other: ir.Value) -> bool:
    """Whether `root` is exclusive, and `other` cannot be derived from it."""
    if not is_exclusive(root):
        return False
    source = defining_op(other)
    is_original = _function_taking(other) is not None or (
        source is not None and source.name in (*ALLOCATIONS, "memref.get_global")
    )
    return is_original or _is_older(source, allocation_of(root)) or not escapes(root)


def _is_older(source: ir.Operation | None, allocation: ir.Operation | None) -> bool:
    """Whether an op runs just once in a call of its function, and before the allocation."""
    if source is None or allocation is None or source.block != allocation.block or source.parent.name != "func.func":
        return False
    return source.block == body_of(source.parent) and source.is_before_in_block(allocation)


def _function_taking(value: ir.Value) -> ir.Operation | None:
    """The function of which `value` is an argument."""
    if defining_op(value) is not None:
        return None
    block = defining_block(value)
    owner = block.owner.operation
    return owner if owner.name == "func.func" and block == body_of(owner) else None


def escapes(buffer: ir.Value) -> bool:
    """Whether a value that `root_of` cannot trace to `buffer` may be derived from it."""
    for user in users_of(buffer):
        if user.name in PLAIN_VIEWS:
            if escapes(user.result):
                return True
        elif user.name == "memref.store":
            if user.operands[0] == buffer:
                return True
        elif user.name not in _KEEP_NO_REFERENCE and not user.name.startswith("vector.") and not _only_borrows(user):
            return True
    return False


def _only_borrows(user: ir.Operation) -> bool:
    """It is a call that says so, or it makes a pointer of a buffer for such calls."""
    calls = users_of(user.results[0]) if user.name == VIEW and not is_view(user) else [user]
    return all(map(marks.BORROWS.is_on, calls))
