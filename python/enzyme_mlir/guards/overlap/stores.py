"""Which stores may change an integer or a pointer that a function loads from its caller's memory.

By C's rules of aliasing a store of a float does not. Any other store to the same class of memory does, unless it is to
another member of the same struct. A store to another class does only if the two overlap, which the inspector finds out.
"""

from __future__ import annotations

from collections.abc import Iterable

from mlir import ir

from enzyme_mlir.analysis.graph import Access, Effect
from enzyme_mlir.guards.overlap.spans import spans_through
from enzyme_mlir.interfaces.values import is_continuous
from enzyme_mlir.ir import llvm, marks
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.traversal import defining_block


class Stores:
    """Those among some accesses that may write more than floats."""

    def __init__(self, accesses: Iterable[Access]) -> None:
        writes = ((each, _type_stored(each.op)) for each in accesses if each.effect is not Effect.READ)
        self._stores = [
            (each, type_, _member_of(each)) for each, type_ in writes if not (type_ and is_continuous(type_))
        ]

    def in_class_of(self, load: Access) -> list[Access]:
        """Those that may change it even if all arrays are apart."""
        alike = [(each, member) for each, _, member in self._stores if each.memory is load.memory]
        own = _member_of(load) if alike else None
        return [each for each, member in alike if not (own and member and _are_apart(own, member))]

    def elsewhere(self, load: Access) -> list[Access]:
        """Those that may change it if they are not."""
        size = size_of(load.op.result.type)
        others = ((each, type_) for each, type_, _ in self._stores if each.memory is not load.memory)
        return [each for each, type_ in others if type_ is None or size_of(type_) in (1, size)]


def is_plain_load(op: ir.Operation) -> bool:
    """Whether it is a load of an integer or a pointer, which may be repeated or merged."""
    is_load = op.name == "memref.load" or (op.name == "llvm.load" and llvm.is_plain(op))
    is_disguised = marks.HIDES_FLOATS.is_on(op) or marks.HIDES_ADDRESS.is_on(op)
    return is_load and not is_disguised and not is_continuous(op.result.type)


def _type_stored(op: ir.Operation) -> ir.Type | None:
    """None if it may be any."""
    is_store = op.name in ("memref.store", "llvm.store") and not marks.HIDES_FLOATS.is_on(op)
    return op.operands[0].type if is_store else None


def _member_of(access: Access) -> tuple[ir.Value, range] | None:
    """A pointer and the bytes behind it, if the access touches the same ones throughout the function."""
    spans = None if access.reference is None else spans_through(access.op, access.reference)
    if not spans or len(spans) > 1 or defining_block(spans[0].root).owner.operation.name != "func.func":
        return None
    start, stop = spans[0].start.constant, spans[0].stop.constant
    return None if start is None or stop is None else (spans[0].root, range(start, stop))


def _are_apart(one: tuple[ir.Value, range], other: tuple[ir.Value, range]) -> bool:
    return one[0] == other[0] and (one[1].stop <= other[1].start or other[1].stop <= one[1].start)
