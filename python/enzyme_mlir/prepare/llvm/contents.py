"""What untyped memory holds: floats have derivatives, pointers have shadows, and integers have neither.

Pointers that may be equal are unified, keeping the offsets between them, as in Lattner's Data Structure Analysis.
Every typed use of a pointer then says something about its object. An index into an array moves no pointer: all elements
look alike. To answer a question we take the best evidence there is: the user's hint, then the type of a whole object,
then the type of an array that starts there. Evidence of one rank that disagrees gives no answer.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from mlir import ir

from enzyme_mlir.prepare.llvm import data
from enzyme_mlir.support.symbols import Symbols, has_body
from enzyme_mlir.support.traversal import blocks_in, body_of, terminator_of, walk

HINT = "enzyme.holds"
"""On a call: its first operand points to an array of this type."""

STATIC_TYPE = "static type: "
"""Starts the name of a TBAA tag that carries the C type of the pointers given to a `memcpy`."""

_LONGEST_PIECEWISE = 256


class _Rank(IntEnum):
    HINT = 0
    OBJECT = 1
    ARRAY = 2


@dataclass(frozen=True)
class _Fact:
    offset: int
    type: ir.Type
    rank: _Rank

    @property
    def repeats(self) -> bool:
        return self.rank != _Rank.OBJECT


@dataclass(eq=False)
class _Object:
    facts: dict[_Fact, None] = field(default_factory=dict)
    pointees: dict[int, _Place] = field(default_factory=dict)
    merged_into: _Place | None = None


@dataclass(frozen=True)
class _Place:
    object: _Object = field(default_factory=_Object)
    offset: int = 0

    def __add__(self, offset: int) -> _Place:
        return _Place(self.object, self.offset + offset)

    def resolved(self) -> _Place:
        place = self
        while place.object.merged_into:
            place = place.object.merged_into + place.offset
        return place

    def pointee(self) -> _Place:
        place = self.resolved()
        return place.object.pointees.setdefault(place.offset, _Place())

    def holds(self, type_: ir.Type, rank: _Rank) -> None:
        place = self.resolved()
        if data.size_of(type_) and not _is_bytes(type_):
            place.object.facts[_Fact(place.offset, type_, rank)] = None


def _is_bytes(type_: ir.Type) -> bool:
    """A `char` may be part of anything."""
    return _is_bytes(array[0]) if (array := data.as_array(type_)) else type_ == data.integer(8)


def _unify(first: _Place, second: _Place) -> None:
    pending = [(first, second)]
    while pending:
        kept, gone = (place.resolved() for place in pending.pop())
        if kept.object is gone.object:
            continue
        if len(kept.object.facts) < len(gone.object.facts):
            kept, gone = gone, kept
        shift = kept.offset - gone.offset
        gone.object.merged_into = _Place(kept.object, shift)
        kept.object.facts.update({_Fact(fact.offset + shift, fact.type, fact.rank): None for fact in gone.object.facts})
        for offset, pointee in gone.object.pointees.items():
            pending.append((kept.object.pointees.setdefault(offset + shift, pointee), pointee))


@dataclass(frozen=True)
class Layout:
    """Either these pieces at these offsets, or as many of one element as fit."""

    pieces: tuple[tuple[int, ir.Type], ...] = ()
    element: ir.Type | None = None

    @property
    def types(self) -> list[ir.Type]:
        return [type_ for _, type_ in self.pieces] if self.element is None else [self.element]

    @property
    def is_all_integers(self) -> bool:
        return all(isinstance(kind, ir.IntegerType) for type_ in self.types for kind in data.scalar_kinds(type_))


class Contents:
    """The evidence in some functions, raised but still in `cf`."""

    def __init__(self, functions: Sequence[ir.Operation], symbols: Symbols) -> None:
        self._symbols = symbols
        self._places: dict[ir.Value | tuple[str, int], _Place] = {}
        for function in functions:
            for op in walk(function):
                self._learn(op, function.attributes["sym_name"].value)

    def _place(self, key: ir.Value | tuple[str, int]) -> _Place:
        """Of a pointer, of a global `(name, -1)`, or of a function's result `(name, position)`."""
        return self._places.setdefault(key, _Place())

    def _flow(self, sources: Sequence[ir.Value], targets: Sequence[ir.Value | tuple[str, int]]) -> None:
        for source, target in zip(sources, targets, strict=False):
            if data.is_pointer(source.type) and getattr(source.owner, "name", "") not in _POINTS_NOWHERE:
                _unify(self._place(source), self._place(target))

    def _learn(self, op: ir.Operation, function: str) -> None:
        operands, results = list(op.operands), list(op.results)
        match op.name:
            case "llvm.getelementptr":
                self._learn_address(op)
            case "llvm.alloca":
                self._place(op.result).holds(op.attributes["elem_type"].value, _Rank.ARRAY)
            case "llvm.mlir.addressof":
                symbol = self._symbols.find(name := op.attributes["global_name"].value)
                _unify(self._place(op.result), self._place((name, -1)))
                if symbol is not None and "global_type" in symbol.attributes:
                    self._place(op.result).holds(symbol.attributes["global_type"].value, _Rank.OBJECT)
            case "llvm.load" | "llvm.store":
                value, place = [*results, *operands][0], self._place(operands[-1])
                if not is_untyped_access(op):
                    place.holds(value.type, _Rank.OBJECT)
                if data.is_pointer(value.type) and getattr(value.owner, "name", "") not in _POINTS_NOWHERE:
                    _unify(place.pointee(), self._place(value))
            case "arith.select":
                self._flow(operands[1:], results * 2)
            case "cf.br" | "cf.cond_br" | "cf.switch":
                arguments = [argument for successor in op.successors for argument in successor.arguments]
                self._flow(operands[len(operands) - len(arguments) :], arguments)
            case "func.return":
                self._flow(operands, [(function, position) for position in range(len(operands))])
            case "func.call" if (callee := self._symbols.find(name := data.callee_of(op) or "")) and has_body(callee):
                self._flow(operands, list(body_of(callee).arguments))
                self._flow(results, [(name, position) for position in range(len(results))])
            case "llvm.call" if HINT in op.attributes:
                self._place(operands[0]).holds(op.attributes[HINT].value, _Rank.HINT)
            case "llvm.call" if data.callee_of(op) == "realloc":
                self._flow(operands[:1], results)
            case "scf.for":
                for values in (operands[3:], list(body_of(op).arguments)[1:], terminator_of(body_of(op)).operands):
                    self._flow(list(values), results)
            case "scf.if":
                for block in blocks_in(op):
                    self._flow(list(terminator_of(block).operands), results)

    def _learn_address(self, gep: ir.Operation) -> None:
        type_, place = gep.attributes["elem_type"].value, self._place(gep.operands[0])
        first, *path = data.indices_of(gep) or [0]
        if type_ == data.integer(8):
            if isinstance(first, int):
                _unify(place + first, self._place(gep.result))
            return
        place.holds(type_, _Rank.OBJECT if isinstance(first, int) and first == 0 else _Rank.ARRAY)
        for index in path:
            if array := data.as_array(type_):
                type_ = array[0]
            else:
                offset, type_ = data.members_of(type_)[index]
                place += offset
        _unify(place, self._place(gep.result))

    def layout(self, pointers: Sequence[ir.Value], size: int | None, static: ir.Type | None = None) -> Layout | None:
        """Of `size` bytes that look the same behind each of `pointers`. None if we cannot tell."""
        places = [self._place(pointer).resolved() for pointer in pointers]
        facts = [_Fact(fact.offset - at.offset, fact.type, fact.rank) for at in places for fact in at.object.facts]
        if static is not None and (not data.is_struct(static) or data.size_of(static) == size):
            facts.append(_Fact(0, static, _Rank.OBJECT if data.is_struct(static) else _Rank.ARRAY))
        for rank in _Rank:
            evidence = [fact for fact in facts if fact.rank == rank]
            is_short = size is not None and size <= _LONGEST_PIECEWISE
            found = _piecewise(evidence, size) if size is not None and is_short else _elementwise(evidence, size)
            if found:
                return found[0] if len(found) == 1 else None
        return None

    def overlaps_floats(self, pointer: ir.Value, size: int) -> bool:
        """Whether the best evidence about these bytes puts a float among them."""
        at = self._place(pointer).resolved()
        for rank in _Rank:
            scalars = [
                scalar
                for fact in at.object.facts
                if fact.rank == rank
                for _, scalar in _scalars_between(fact.type, fact.offset - at.offset, size, repeats=fact.repeats)
            ]
            if scalars:
                return any(isinstance(scalar, ir.FloatType) for scalar in scalars)
        return False

    def record(self, pointers: Sequence[ir.Value], layout: Layout) -> None:
        """Bytes of this layout are copied between `pointers`, so each now tells about the others."""
        pieces, rank = (
            (layout.pieces, _Rank.OBJECT) if layout.element is None else (((0, layout.element),), _Rank.ARRAY)
        )
        for offset, type_ in pieces:
            places = [self._place(pointer) + offset for pointer in pointers]
            for place in places:
                place.holds(type_, rank)
                for inner in _pointer_offsets(type_):
                    _unify((places[0] + inner).pointee(), (place + inner).pointee())


_POINTS_NOWHERE = ("llvm.mlir.zero", "llvm.mlir.undef", "llvm.mlir.poison")


def access_type(op: ir.Operation) -> str | None:
    """The name of the C type that a TBAA tag says is read or written."""
    found = "tbaa" in op.attributes and re.search(r'access_type = <id = "([^"]*)"', str(op.attributes["tbaa"]))
    return found[1] if found else None


def is_untyped_access(op: ir.Operation) -> bool:
    """An integer load or store that may be a piece of a `memcpy`, or of a struct on its way to a register."""
    value = op.result if op.name == "llvm.load" else op.operands[0]
    name = access_type(op)
    return isinstance(value.type, ir.IntegerType) and (not name or name.startswith(("omnipotent", STATIC_TYPE)))


def _pointer_offsets(type_: ir.Type) -> list[int]:
    if data.is_struct(type_):
        return [offset + inner for offset, member in data.members_of(type_) for inner in _pointer_offsets(member)]
    return _pointer_offsets(array[0]) if (array := data.as_array(type_)) else [0] * data.is_pointer(type_)


def _scalars_between(type_: ir.Type, start: int, size: int, *, repeats: bool = False) -> Iterator[tuple[int, ir.Type]]:
    """The scalars of a value at offset `start` that overlap the bytes from 0 to `size`."""
    if start >= size or (not repeats and start + data.size_of(type_) <= 0):
        return
    if array := (type_, size - start) if repeats else data.as_array(type_):
        element, length = array
        stride = data.size_of(element) or size
        for position in range(max(0, -start // stride), min(length, -((start - size) // stride))):
            yield from _scalars_between(element, start + position * stride, size)
    elif data.is_struct(type_):
        for offset, member in data.members_of(type_):
            yield from _scalars_between(member, start + offset, size)
    else:
        yield start, type_


def _piecewise(facts: Sequence[_Fact], size: int) -> list[Layout]:
    """No layout if a byte is not accounted for, and two if the facts disagree."""
    covered, meanings = [False] * size, dict[int, tuple[int, ir.Type] | None]()
    for fact in facts:
        end = size if fact.repeats else min(size, fact.offset + data.size_of(fact.type))
        for byte in range(max(0, fact.offset), end):
            covered[byte] = True
        for offset, scalar in _scalars_between(fact.type, fact.offset, size, repeats=fact.repeats):
            meaning = None if isinstance(scalar, ir.IntegerType) else (offset, scalar)
            is_cut = offset < 0 or offset + data.size_of(scalar) > size
            for byte in range(max(0, offset), min(size, offset + data.size_of(scalar))):
                if (meaning and is_cut) or meanings.setdefault(byte, meaning) != meaning:
                    return [Layout(), Layout()]
    if not all(covered):
        return []
    pieces, byte = [], 0
    while byte < size:  # Integers and padding go in the widest pieces that fit.
        is_free = [
            byte + width <= size and not any(map(meanings.get, range(byte, byte + width))) for width in (8, 4, 2)
        ]
        pieces.append(meanings.get(byte) or (byte, data.integer(8 * (8, 4, 2, 1)[[*is_free, True].index(True)])))
        byte += data.size_of(pieces[-1][1])
    return [Layout(pieces=tuple(pieces))]


def _arrays_at(type_: ir.Type, offset: int, size: int | None) -> Iterator[ir.Type]:
    """The element of each array, outermost first, that has room for `size` bytes from `offset` in a value."""
    if not 0 <= offset <= data.size_of(type_) - (size or 1):
        return
    if array := data.as_array(type_):
        yield from _elements_at(array[0], offset, size)
    elif data.is_struct(type_):
        if offset == 0 and size == data.size_of(type_):
            yield type_
        for start, member in data.members_of(type_):
            yield from _arrays_at(member, offset - start, size)


def _elements_at(element: ir.Type, offset: int, size: int | None) -> Iterator[ir.Type]:
    while array := data.as_array(element):
        element = array[0]
    stride = data.size_of(element)
    if stride and offset % stride == 0 and (size or 0) % stride == 0:
        yield element
    if stride:
        yield from _arrays_at(element, offset % stride, size)


def _simplest(element: ir.Type) -> ir.Type:
    """An array of structs of doubles is an array of doubles."""
    first, *others = data.scalar_kinds(element) or [element]
    if all(isinstance(kind, ir.IntegerType) for kind in (first, *others)):
        return data.integer(8)
    return first if all(other == first for other in others) else element


def _elementwise(facts: Sequence[_Fact], size: int | None) -> list[Layout]:
    found = []
    for fact in facts:
        if fact.offset <= 0:
            search = _elements_at if fact.repeats else _arrays_at
            found += [_simplest(element) for element in search(fact.type, -fact.offset, size)][:1]
    return [Layout(element=element) for element in dict.fromkeys(found)]
