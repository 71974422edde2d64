"""Which bytes an access may touch, and whether floats or pointers may lie in them.

`byte_types.py` lets the first element of an array stand for all of them. That is right for an access of the element's
own type, but not for one that looks at memory as something else:

    struct { int count; double sum; } s;
    ((char *)&s)[i] = 0;        its place is offset 0, where `count` is, but it may clear `sum`

So if a pointer may have stepped on from its place, its span is the array that is declared there, or else the whole
object.
"""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.ir import llvm, marks
from enzyme_mlir.ir.sizes import members_of, size_of
from enzyme_mlir.ir.traversal import defining_op
from enzyme_mlir.raising.memory.byte_types import Contents, Fact, Object, Rank, is_untyped_access, scalars_between

Kind = Callable[[ir.Type], bool]


@dataclass(frozen=True)
class Span:
    """A range of bytes in an object. By default it is all of them."""

    object: Object
    start: float = -math.inf
    stop: float = math.inf
    is_untyped: bool = True
    """Plain bytes may be those of any piece that is carved from the same memory."""

    def overlaps(self, other: Span) -> bool:
        """Whether two spans of one family may have a byte in common."""
        if self.object is other.object:
            return self.start < other.stop and other.start < self.stop
        return self.is_untyped or other.is_untyped


def is_float(scalar: ir.Type) -> bool:
    """Whether the type is a float, and no vector or struct of them."""
    return isinstance(scalar, ir.FloatType)


class Spans:
    """Finds the spans of accesses, and what they may hold, from the facts in a `Contents`."""

    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._families: dict[Object, list[Object]] = {}
        for whole, piece in contents.carved:
            kept, merged = sorted((self.family(each.resolved().object) for each in (whole, piece)), key=len)[::-1]
            if kept is not merged:
                kept += merged
                self._families.update(dict.fromkeys(merged, kept))
        self._answers: dict[Kind, dict[Span, bool]] = defaultdict(dict)

    def family(self, object_: Object) -> list[Object]:
        """The objects that are carved from the same memory. The first stands for them all."""
        return self._families.setdefault(object_, [object_])

    def of_access(self, op: ir.Operation) -> Span:
        """The span of a load, a store or an atomic update."""
        is_atomic = op.name not in llvm.ACCESSES
        pointer, value = (op.operands[0], op.operands[-1]) if is_atomic else (op.operands[-1], llvm.moved_by(op))
        is_untyped = not is_atomic and is_untyped_access(op)
        return self.of_bytes(pointer, size_of(value.type), is_untyped=is_untyped, in_member=is_member(op))

    def of_bytes(
        self, pointer: ir.Value, size: int | None, *, is_untyped: bool = True, in_member: bool = False
    ) -> Span:
        """The span of `size` bytes behind a pointer. With no `size`, it is that of the array that starts there."""
        place = self._contents.place(pointer).resolved()
        if size is not None and place.offset not in place.object.strides:
            return Span(place.object, place.offset, place.offset + size, is_untyped)
        start, stop = _declared_array(place.object, place.offset, in_member) or (-math.inf, math.inf)
        return Span(place.object, start, max(stop, place.offset + (size or 0)), is_untyped)

    def everything_behind(self, pointer: ir.Value) -> list[Span]:
        """The whole object, and all that it leads to."""
        objects = {self._contents.place(pointer).resolved().object: None}
        for each in (pending := list(objects)):
            inner = dict.fromkeys(place.resolved().object for place in each.pointees.values())
            pending += [object_ for object_ in inner if object_ not in objects]
            objects |= inner
        return [Span(each) for each in objects]

    def is_unknown(self, span: Span) -> bool:
        """Whether these are plain bytes, of memory that is never used or declared as anything else."""
        return span.is_untyped and not any(each.facts for each in self.family(span.object))

    def may_hold(self, span: Span, kind: Kind) -> bool:
        """Whether any evidence puts a scalar of this kind in these bytes, unless the user's hint says otherwise."""
        answers = self._answers[kind]
        if span not in answers:
            relatives = [Span(each) for each in self.family(span.object) if each is not span.object and span.is_untyped]
            answers[span] = any(_holds(each, kind) for each in (span, *relatives))
        return answers[span]


def _holds(span: Span, kind: Kind) -> bool:
    facts = list(span.object.facts)
    hints = [fact for fact in facts if fact.rank is Rank.HINT and _puts(fact, span, lambda scalar: True)]
    return any(_puts(fact, span, kind) for fact in hints or facts)


def _puts(fact: Fact, span: Span, kind: Kind) -> bool:
    """Whether this fact puts a scalar of this kind in the span."""
    kinds = llvm.scalar_kinds(fact.type)
    if not any(map(kind, kinds)):
        return False
    if math.isinf(span.start):
        return True
    if fact.repeats and fact.rank is not Rank.HINT and not llvm.is_struct(fact.type):
        end = _end_of_run(span.object, fact.offset, kinds[0])
        if end is not None and end <= span.start:
            return False
    start, size = int(span.start), int(span.stop - span.start)
    repeats = fact.repeats and fact.rank is not Rank.HINT
    return any(kind(scalar) for _, scalar in scalars_between(fact.type, fact.offset - start, size, repeats=repeats))


def members_in(type_: ir.Type, start: int = 0) -> Iterator[tuple[int, ir.Type]]:
    """The scalars and the arrays of scalars in a value. The first element stands for an array of structs."""
    if llvm.is_struct(type_):
        for offset, member in members_of(type_):
            yield from members_in(member, start + offset)
    elif (array := llvm.as_array(type_)) and len(set(llvm.scalar_kinds(type_))) > 1:
        yield from members_in(array[0], start)
    else:
        yield start, type_


def _structs(object_: Object) -> list[Fact]:
    return [fact for fact in object_.facts if llvm.is_struct(fact.type)]


def _declared_array(object_: Object, offset: int, in_member: bool) -> tuple[int, int] | None:
    """The bytes of the array member that contains this offset.

    A pointer to a first member may be a pointer to the whole struct, so it counts only if the access is `in_member`.
    """
    first = -math.inf if in_member else min((fact.offset for fact in _structs(object_)), default=0)
    arrays = [
        (start, start + size_of(member))
        for fact in _structs(object_)
        for start, member in members_in(fact.type, fact.offset)
        if llvm.as_array(member) and first < start <= offset < start + size_of(member)
    ]
    return max(arrays, key=lambda array: array[1], default=None)


def _end_of_run(object_: Object, offset: int, scalar: ir.Type) -> int | None:
    """Where an array of `scalar` that starts at a member of a struct must end: at the first member of another type."""
    for fact in _structs(object_):
        later = [
            (start, llvm.scalar_kinds(member)[:1] == [scalar])
            for start, member in members_in(fact.type, fact.offset)
            if start + size_of(member) > offset
        ]
        if later and later[0][0] <= offset and later[0][1]:
            return next((start for start, is_alike in later if not is_alike), None)
    return None


def is_member(access: ir.Operation) -> bool:
    """Whether a load or store names a member of a struct, and so has the type that the struct declares there.

    `Contents` merges the objects that one pointer may point to, such as those of two classes with one base. What other
    structs declare at that offset says nothing about such an access.
    """
    if access.name not in llvm.ACCESSES:
        return False
    if marks.OF_LAYOUT.is_on(access):
        return True
    tag = str(access.attributes["tbaa"]) if "tbaa" in access.attributes else ""
    if len(set(re.findall(r'(?:base|access)_type = <id = "([^"]*)"', tag))) == 2:
        return True
    address = defining_op(access.operands[-1])
    if address is None or address.name != "llvm.getelementptr":
        return False
    type_ = address.attributes["elem_type"].value
    if not llvm.is_struct(type_):
        return False
    for index in llvm.indices_of(address)[1:]:
        type_ = array[0] if (array := llvm.as_array(type_)) else members_of(type_)[index][1]
    return type_ == llvm.moved_by(access).type
