"""What untyped memory holds: floats, pointers or integers.

    p->count = n;  q = &p->sum;  *q += x;          one object, with an i32 at offset 0 and an f64 at offset 8
    memcpy(r, p, 16);                              so this copies an i32 and an f64, and `r` has them too

The analysis unifies pointers that may be equal, and keeps the offsets between them, as Lattner's Data Structure
Analysis does. Each pointer then has a `Place`, which is an offset in an `Object`. All elements of an array have the
place of the first. Every typed use of a pointer adds a `Fact` to its object.

To say what some bytes hold, `Contents.layout` takes the facts of the best `Rank` that cover them. It gives no answer if
those facts disagree, or if the layout would miss a float or a pointer that another fact puts there.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.ir import llvm, marks
from enzyme_mlir.ir.cloning import attributes_of
from enzyme_mlir.ir.sizes import access_size_of, members_of, size_of
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.ir.traversal import body_of, users_of, walk
from enzyme_mlir.raising.memory.value_flow import Holder, moves_of

STATIC_TYPE = "static type: "
"""Starts the name of a TBAA tag that carries the C type of the pointers given to a `memcpy`."""

PAYLOAD = "enzyme.payload."
"""Starts the name of an empty struct. A step over it leads to the value in a container's node.

The links of a container also point to its header, so we take the header and the nodes for one object. The values would
then seem to lie where the size does. So they are an object of their own, one for each such name.
"""

ELEMENT = "enzyme.element."
"""Starts the name of a struct of bytes that has the size of an array's elements, and says nothing of what they hold."""

_FLOAT_POINTERS = {"p1 double": "f64", "p1 float": "f32"}
_LONGEST_PIECEWISE = 256


class Rank(IntEnum):
    """How far we trust a fact. The best comes first."""

    HINT = 0
    """The user has said so."""
    OBJECT = 1
    """The type of one whole value that lies there."""
    ARRAY = 2
    """The type of the elements of an array that starts there."""
    DECLARED = 3
    """What a pointer is declared to point to. A program may cast it, and use the memory otherwise."""


@dataclass(frozen=True)
class Fact:
    """Evidence that an object has a value of this type at this offset, or an array of them from there on."""

    offset: int
    type: ir.Type
    rank: Rank

    @property
    def repeats(self) -> bool:
        return self.rank != Rank.OBJECT


@dataclass(eq=False)
class Object:
    """A class of memory. It is a node of a union-find structure whose links carry offsets."""

    facts: dict[Fact, None] = field(default_factory=dict)
    pointees: dict[int, Place] = field(default_factory=dict)
    strides: dict[int, set[ir.Type]] = field(default_factory=dict)
    """A pointer to one of these offsets may have stepped on from it, by any number of these scalars."""
    merged_into: Place | None = None


@dataclass(frozen=True)
class Place:
    """Where a pointer points."""

    object: Object = field(default_factory=Object)
    offset: int = 0

    def __add__(self, offset: int) -> Place:
        return Place(self.object, self.offset + offset)

    def resolved(self) -> Place:
        place = self
        while place.object.merged_into:
            place = place.object.merged_into + place.offset
        return place

    def pointee(self) -> Place:
        place = self.resolved()
        return place.object.pointees.setdefault(place.offset, Place())

    def steps_by(self, scalar: ir.Type) -> None:
        place = self.resolved()
        place.object.strides.setdefault(place.offset, set()).add(scalar)

    def holds(self, type_: ir.Type, rank: Rank) -> None:
        place = self.resolved()
        if size_of(type_) and not _is_bytes(type_):
            place.object.facts[Fact(place.offset, type_, rank)] = None


def _is_bytes(type_: ir.Type) -> bool:
    """A `char` may be part of anything."""
    return _is_bytes(array[0]) if (array := llvm.as_array(type_)) else type_ == llvm.integer(8)


def _unify(first: Place, second: Place) -> None:
    pending = [(first, second)]
    while pending:
        kept, gone = (place.resolved() for place in pending.pop())
        if kept.object is gone.object:
            for place in (kept, gone) if kept.offset != gone.offset else ():  # A cursor, such as `p++` on a `char *`.
                place.steps_by(llvm.integer(8))
            continue
        if len(kept.object.facts) < len(gone.object.facts):
            kept, gone = gone, kept
        shift = kept.offset - gone.offset
        gone.object.merged_into = Place(kept.object, shift)
        kept.object.facts.update({Fact(fact.offset + shift, fact.type, fact.rank): None for fact in gone.object.facts})
        for offset, scalars in gone.object.strides.items():
            kept.object.strides.setdefault(offset + shift, set()).update(scalars)
        for offset, pointee in gone.object.pointees.items():
            pending.append((kept.object.pointees.setdefault(offset + shift, pointee), pointee))


@dataclass(frozen=True)
class Layout:
    """What some bytes hold: either these `pieces` at these offsets, or as many of one `element` as fit."""

    pieces: tuple[tuple[int, ir.Type], ...] = ()
    element: ir.Type | None = None
    limit: int | None = None
    """Past this many bytes, the memory holds something else."""

    def has(self, offset: int, scalar: ir.Type) -> bool:
        if self.element is None:
            return (offset, scalar) in self.pieces
        return (0, scalar) in scalars_between(self.element, -offset, 1, repeats=True)

    @property
    def types(self) -> list[ir.Type]:
        return [type_ for _, type_ in self.pieces] if self.element is None else [self.element]

    @property
    def is_all_integers(self) -> bool:
        return all(isinstance(kind, ir.IntegerType) for type_ in self.types for kind in llvm.scalar_kinds(type_))


class Contents:
    """The objects and facts of some functions that are raised, but are still control-flow graphs."""

    def __init__(self, functions: Sequence[ir.Operation], symbols: Symbols) -> None:
        self._symbols = symbols
        self._places: dict[Holder, Place] = {}
        self.carved: list[tuple[Place, Place]] = []
        """Pairs of a place and a piece at an unknown offset from it. Each piece is an object, as in an arena."""
        for function in functions:
            attributes = attributes_of(function).get("arg_attrs", ())
            for position, mark in enumerate(attributes):
                if marks.POINTEE in mark:
                    self.place(body_of(function).arguments[position]).holds(mark[marks.POINTEE].value, Rank.DECLARED)
            for op in walk(function):
                self._learn(op)
                for source, target in moves_of(op, name_of(function), symbols):
                    if _may_point(source) and _may_point(target):
                        _unify(self.place(source), self.place(target))

    def place(self, holder: Holder) -> Place:
        """Where a value points. The address of a global goes by `(name, -1)`."""
        return self._places.setdefault(holder, Place())

    def _learn(self, op: ir.Operation) -> None:
        match op.name:
            case "llvm.getelementptr":
                self._learn_address(op)
            case "llvm.alloca":
                self.place(op.result).holds(op.attributes["elem_type"].value, Rank.ARRAY)
            case "llvm.mlir.addressof":
                symbol = self._symbols.find(name := op.attributes["global_name"].value)
                _unify(self.place(op.result), self.place((name, -1)))
                if symbol is not None and "global_type" in symbol.attributes:
                    self.place(op.result).holds(symbol.attributes["global_type"].value, Rank.OBJECT)
            case "llvm.load" | "llvm.store":
                value, place = llvm.moved_by(op), self.place(op.operands[-1])
                if not is_untyped_access(op):
                    place.holds(value.type, Rank.OBJECT)
                if _may_point(value):
                    _unify(place.pointee(), self.place(value))
                    if declared := _FLOAT_POINTERS.get(access_type(op) or ""):
                        self.place(value).holds(ir.Type.parse(declared), Rank.DECLARED)
            case "llvm.call" if marks.HOLDS.is_on(op):
                self.place(op.operands[0]).holds(marks.HOLDS.of(op).value, Rank.HINT)
            case "llvm.call" if libc.returns_its_stream(op):
                _unify(self.place(op.operands[0]), self.place(op.result))
            case "llvm.call" if (depth := libc.called_by(op).starts_statement) is not None:
                given = self.place(op.operands[0])
                _unify(given.pointee() if depth else given, self.place(op.result))

    def _learn_address(self, gep: ir.Operation) -> None:
        type_, place = gep.attributes["elem_type"].value, self.place(gep.operands[0])
        first, *path = llvm.indices_of(gep) or [0]
        if llvm.is_struct(type_) and (type_.name or "").startswith((PAYLOAD, ELEMENT)):
            _unify(place if type_.name.startswith(ELEMENT) else self.place((type_.name, -1)), self.place(gep.result))
            return
        if type_ == llvm.integer(8):
            if isinstance(first, int):
                _unify(place + first, self.place(gep.result))
            else:
                self.carved.append((place, self.place(gep.result)))
            return
        has_stepped = not (isinstance(first, int) and first == 0)
        accesses = [user for user in users_of(gep.result) if user.name in llvm.ACCESSES]
        if isinstance(type_, ir.IntegerType) and accesses and all(map(is_untyped_access, accesses)):
            place.holds(type_, Rank.DECLARED)  # Words that may alias anything, as in a `memset` written by hand.
        else:
            place.holds(type_, Rank.ARRAY if has_stepped else Rank.OBJECT)
        for index in path:
            if array := llvm.as_array(type_):
                type_, has_stepped = array[0], has_stepped or not (isinstance(index, int) and index == 0)
            else:
                offset, type_ = members_of(type_)[index]
                place, has_stepped = place + offset, False
        if has_stepped and len(kinds := set(llvm.scalar_kinds(type_))) == 1 and not llvm.is_struct(type_):
            place.steps_by(*kinds)
        _unify(place, self.place(gep.result))

    def layout(
        self, pointers: Sequence[ir.Value], size: int | None, unit: int, static: ir.Type | None
    ) -> Layout | None:
        """What the bytes behind all of `pointers` hold, which must be the same for each. None if we cannot tell.

        There are `size` bytes, or else an unknown multiple of `unit`. `static` is the type that C gives them, if any.
        """
        places = [self.place(pointer).resolved() for pointer in pointers]
        facts = [Fact(fact.offset - at.offset, fact.type, fact.rank) for at in places for fact in at.object.facts]
        is_assigned = static is not None and llvm.is_struct(static) and size_of(static) == size
        if static is not None and (is_assigned or not llvm.is_struct(static)):
            facts.append(Fact(0, static, Rank.OBJECT if is_assigned else Rank.ARRAY))
        for rank in Rank:
            evidence = [fact for fact in facts if fact.rank == rank]
            is_short = size is not None and size <= _LONGEST_PIECEWISE
            found = _piecewise(evidence, size) if size is not None and is_short else _elementwise(evidence, size)
            if len(found) > 1:
                return None
            if found:
                return found[0] if rank is Rank.HINT or is_assigned else _checked(found[0], facts, size, unit)
        return None

    def overlaps_floats(self, pointer: ir.Value, size: int) -> bool:
        """Whether the best evidence about these bytes puts a float among them."""
        at = self.place(pointer).resolved()
        for rank in Rank:
            scalars = [
                scalar
                for fact in at.object.facts
                if fact.rank == rank
                for _, scalar in scalars_between(fact.type, fact.offset - at.offset, size, repeats=fact.repeats)
            ]
            if scalars:
                return any(isinstance(scalar, ir.FloatType) for scalar in scalars)
        return False

    def record(self, pointers: Sequence[ir.Value], layout: Layout) -> None:
        """Learn from a copy of this layout between `pointers`. What we know of one of them then holds for all."""
        pieces, rank = (layout.pieces, Rank.OBJECT) if layout.element is None else (((0, layout.element),), Rank.ARRAY)
        for offset, type_ in pieces:
            places = [self.place(pointer) + offset for pointer in pointers]
            for place in places:
                place.holds(type_, rank)
                for inner in _pointer_offsets(type_):
                    _unify((places[0] + inner).pointee(), (place + inner).pointee())


def _may_point(holder: Holder) -> bool:
    nowhere = ("llvm.mlir.zero", "llvm.mlir.undef", "llvm.mlir.poison")
    return isinstance(holder, tuple) or (
        llvm.is_pointer(holder.type) and getattr(holder.owner, "name", "") not in nowhere
    )


def access_type(op: ir.Operation) -> str | None:
    """The name of the C type that a TBAA tag says is read or written."""
    found = "tbaa" in op.attributes and re.search(r'access_type = <id = "([^"]*)"', str(op.attributes["tbaa"]))
    return found[1] if found else None


def is_untyped_access(op: ir.Operation) -> bool:
    """An integer load or store that may be a piece of a `memcpy`, or of a struct on its way to a register."""
    value, name = llvm.moved_by(op), access_type(op)
    return isinstance(value.type, ir.IntegerType) and (not name or name.startswith(("omnipotent", STATIC_TYPE)))


def _pointer_offsets(type_: ir.Type) -> list[int]:
    if llvm.is_struct(type_):
        return [offset + inner for offset, member in members_of(type_) for inner in _pointer_offsets(member)]
    if array := llvm.as_array(type_):
        return _pointer_offsets(array[0])
    return [0] if llvm.is_pointer(type_) else []


def scalars_between(type_: ir.Type, start: int, size: int, *, repeats: bool = False) -> Iterator[tuple[int, ir.Type]]:
    """The scalars of a value at offset `start` that overlap the bytes from 0 to `size`."""
    if start >= size or (not repeats and start + size_of(type_) <= 0):
        return
    if array := (type_, size - start) if repeats else llvm.as_array(type_):
        element, length = array
        stride = size_of(element) or size
        for position in range(max(0, -start // stride), min(length, -((start - size) // stride))):
            yield from scalars_between(element, start + position * stride, size)
    elif llvm.is_struct(type_):
        for offset, member in members_of(type_):
            yield from scalars_between(member, start + offset, size)
    elif start + access_size_of(type_) > 0:  # A `long double` ends in padding.
        yield start, type_


def _piecewise(facts: Sequence[Fact], size: int) -> list[Layout]:
    """Lay out `size` bytes scalar by scalar. Gives no layout if the facts miss a byte, and two if they disagree."""
    covered, meanings = [False] * size, dict[int, tuple[int, ir.Type] | None]()
    for fact in facts:
        end = size if fact.repeats else min(size, fact.offset + size_of(fact.type))
        for byte in range(max(0, fact.offset), end):
            covered[byte] = True
        for offset, scalar in scalars_between(fact.type, fact.offset, size, repeats=fact.repeats):
            meaning = None if isinstance(scalar, ir.IntegerType) else (offset, scalar)
            is_cut = offset < 0 or offset + size_of(scalar) > size
            for byte in range(max(0, offset), min(size, offset + access_size_of(scalar))):
                if (meaning and is_cut) or meanings.setdefault(byte, meaning) != meaning:
                    return [Layout(), Layout()]
    if not all(covered):
        return []
    pieces, byte = [], 0
    while byte < size:  # Integers and padding go in the widest pieces that fit.
        fitting = (n for n in (8, 4, 2) if byte + n <= size and not any(map(meanings.get, range(byte, byte + n))))
        pieces.append(meanings.get(byte) or (byte, llvm.integer(8 * next(fitting, 1))))
        byte += size_of(pieces[-1][1])
    return [Layout(pieces=tuple(pieces))]


def _arrays_at(type_: ir.Type, offset: int, size: int | None) -> Iterator[ir.Type]:
    """The element of each array, outermost first, that has room for `size` bytes from `offset` in a value."""
    if not 0 <= offset <= size_of(type_) - (size or 1):
        return
    if array := llvm.as_array(type_):
        yield from _elements_at(array[0], offset, size)
    elif llvm.is_struct(type_):
        if offset == 0 and size == size_of(type_):
            yield type_
        for start, member in members_of(type_):
            yield from _arrays_at(member, offset - start, size)


def _elements_at(element: ir.Type, offset: int, size: int | None) -> Iterator[ir.Type]:
    while array := llvm.as_array(element):
        element = array[0]
    stride = size_of(element)
    if stride and offset % stride == 0 and (size or 0) % stride == 0:
        yield element
    if stride:
        yield from _arrays_at(element, offset % stride, size)


def _simplest(element: ir.Type) -> ir.Type:
    """An array of structs of doubles is an array of doubles."""
    first, *others = llvm.scalar_kinds(element) or [element]
    if all(isinstance(kind, ir.IntegerType) for kind in (first, *others)):
        return llvm.integer(8)
    return first if all(other == first for other in others) else element


def _elementwise(facts: Sequence[Fact], size: int | None) -> list[Layout]:
    """Lay out the bytes as an array. Gives one layout for each type of element that the facts allow."""
    found = []
    for fact in facts:
        if fact.offset <= 0:
            search = _elements_at if fact.repeats else _arrays_at
            found += [_simplest(element) for element in search(fact.type, -fact.offset, size)][:1]
    return [Layout(element=element) for element in dict.fromkeys(found)]


def _landmarks(type_: ir.Type, start: int) -> Iterator[tuple[int, ir.Type]]:
    """The floats and pointers, from offset 0 on, of a value at `start`. Two elements stand for a whole array."""
    if array := llvm.as_array(type_):
        element, length = array
        stride = size_of(element) or 1
        first = max(0, -start // stride)
        for position in range(first, min(first + 2, length or 1)):  # The last member of a struct may have no length.
            yield from _landmarks(element, start + position * stride)
    elif llvm.is_struct(type_):
        for offset, member in members_of(type_):
            yield from _landmarks(member, start + offset)
    elif start >= 0 and not isinstance(type_, ir.IntegerType):
        yield start, type_


def _checked(layout: Layout, facts: Sequence[Fact], size: int | None, unit: int) -> Layout | None:
    """Test a layout against every float and pointer that the facts know of, and mend it if that is possible.

    A copy of unknown size that starts at an array in a struct either takes whole structs, or must stay in the array.
    """
    landmarks = {landmark for fact in facts for landmark in _landmarks(fact.type, fact.offset)}

    def first_miss(layout: Layout) -> int | None:
        misses = (offset for offset, scalar in landmarks if not layout.has(offset, scalar))
        return min((offset for offset in misses if size is None or offset < size), default=None)

    if (limit := first_miss(layout)) is None:
        return layout
    if size is not None:
        return None
    structs = (fact.type for fact in facts if fact.offset == 0 and llvm.is_struct(fact.type))
    wholes = (Layout(element=_simplest(type_)) for type_ in structs if unit % size_of(type_) == 0)
    whole = next((each for each in wholes if first_miss(each) is None), None)
    return whole or (replace(layout, limit=limit) if limit else None)
