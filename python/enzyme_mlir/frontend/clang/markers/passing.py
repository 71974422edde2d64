"""Converting a struct from the form in which one function passes it to the form in which another does.

On x86-64 a struct of up to 16 bytes goes in one or two registers, which we call its *pieces*. If too few registers are
left, it goes in memory. Markers and shadows use up registers, so a request and its function often disagree. A result is
cut into pieces too, by its declared type. All forms have the same bytes, so `recast` converts by offsets:

    {float, float, float}        <2 x float> at 0, float at 8        or a pointer to a copy
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from mlir import ir

from enzyme_mlir.dialect.signatures import function_type
from enzyme_mlir.frontend.clang.extraction.types import c_types
from enzyme_mlir.frontend.clang.extraction.types.signatures import Signature, Struct
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.sizes import access_size_of, alignment_of, size_of
from enzyme_mlir.ir.symbols import has_body
from enzyme_mlir.raising import aggregates
from enzyme_mlir.raising.functions import parameter_attribute

PIECE = 8
"""In bytes."""

_LARGEST_COMPARED = 4096

Placed = Sequence[tuple[int, ir.Type]]
"""Types, each with its offset."""


@dataclass(frozen=True)
class Passing:
    """How a function takes one argument of C, or gives its result."""

    type: ir.Type
    """As C has it."""
    pieces: Placed
    """What stands for it in the function's signature."""
    position: int = 0
    """Of the first piece among the parameters. The address of a result does not count."""
    is_in_memory: bool = False
    """Then its one piece is the address of a copy."""

    @staticmethod
    def whole(type_: ir.Type, position: int = 0) -> Passing:
        return Passing(type_, [(0, type_)], position)

    @property
    def types(self) -> list[ir.Type]:
        return [type_ for _, type_ in self.pieces]

    @property
    def is_small(self) -> bool:
        """Whether it has a form in registers that its type tells. A complex `long double` counts, being a number."""
        is_complex = llvm.is_struct(self.type) and list(self.type.body) == [ir.Type.parse("f80")] * 2
        return is_complex or (size_of(self.type) <= 2 * PIECE and '"union.' not in str(self.type))

    def by_value(self) -> Passing:
        return replace(self, pieces=[(0, self.type)], is_in_memory=False)

    def apart(self) -> list[Passing]:
        """Treat each of two pieces as an argument of its own."""
        pieces = [Passing.whole(type_, position) for position, type_ in enumerate(self.types, start=self.position)]
        return pieces if len(pieces) > 1 else [self]

    def split(self, value: ir.Value) -> list[ir.Value]:
        """Build the pieces of a value."""
        if not self.is_in_memory:
            return [recast([(0, value)], type_, offset) for offset, type_ in self.pieces]
        aggregates.store_scalars(aggregates.unpack(value), copy := llvm.alloca(self.type), self.type)
        return [copy]

    def join(self, pieces: Sequence[ir.Value]) -> ir.Value:
        """Build the value from its pieces."""
        return recast([(offset, piece) for (offset, _), piece in zip(self.pieces, pieces, strict=True)], self.type)


def aligned(type_: ir.Type, alignment: int) -> ir.Type:
    """The type with at least this alignment. LLVM's types lack `_Alignas`, so we add an empty array of vectors."""
    if alignment <= alignment_of(type_):
        return type_
    return llvm.struct([ir.Type.parse(f"!llvm.array<0 x vector<{alignment}xi8>>"), type_])


def in_memory(function: ir.Operation, position: int, how: str) -> ir.Type | None:
    """The struct behind a parameter that is `llvm.byval` or `llvm.sret`."""
    type_, alignment = (parameter_attribute(function, position, name) for name in (how, "llvm.align"))
    return None if type_ is None else aligned(type_.value, 1 if alignment is None else alignment.value)


def _type_of(struct: Struct) -> ir.Type:
    return aligned(ir.Type.parse(c_types.in_mlir(struct.type)), struct.alignment)


def placed(pieces: Sequence[ir.Type], struct: ir.Type) -> Placed:
    """Give each piece its offset. A single float may be the second piece, if the member before it is empty."""
    floats = [offset for offset, type_ in aggregates.scalars_in(struct) if _is_float(type_)]
    start = PIECE if len(pieces) == 1 and _is_float(pieces[0]) and min(floats, default=0) >= PIECE else 0
    return [(start + PIECE * number, type_) for number, type_ in enumerate(pieces)]


def count_pieces(struct: ir.Type, first: ir.Type) -> int:
    """How many pieces the struct has, given the type of the first.

    The padding of an over-aligned struct is not passed, and one vector may fill both halves.
    """
    later = {type_ for offset, type_ in aggregates.scalars_in(struct) if offset + size_of(type_) > PIECE}
    is_padding = later == {llvm.integer(8)} and alignment_of(struct) > PIECE
    return 2 if later and not is_padding and size_of(first) <= PIECE else 1


def parameters(function: ir.Operation, signature: Signature) -> Iterator[Passing]:
    """How a function takes each argument. It may also be the unpacked twin of the one that has this signature."""
    first = returned_in_memory(function) is not None
    types, position, original = list(function_type(function).inputs)[first:], 0, 0
    while position < len(types):
        struct, copied = signature.structs.get(original), in_memory(function, position + first, "llvm.byval")
        if copied is not None:
            passing = Passing(copied, [(0, types[position])], position, is_in_memory=True)
        elif struct is None:
            passing = Passing.whole(types[position], position)
        elif llvm.is_struct(types[position]):
            passing = Passing(_type_of(struct), [(0, types[position])], position)
        else:
            passing = Passing(
                type_ := _type_of(struct), placed(types[position:][: len(struct.pieces)], type_), position
            )
        yield passing
        position, original = position + len(passing.pieces), original + (len(struct.pieces) if struct else 1)


def is_loose_piece(function: ir.Operation, parameter: Passing) -> bool:
    """Whether this is a piece of a struct that we know nothing else of, because the function has no body."""
    position = parameter.position + (returned_in_memory(function) is not None)
    is_piece = not parameter.is_in_memory and parameter_attribute(function, position, "llvm.noundef") is None
    return is_piece and not has_body(function)


def gather(struct: ir.Type, first: Passing, following: Iterator[Passing]) -> Passing:
    """Join as many loose pieces as the struct has into one argument."""
    pieces = [first, *itertools.islice(following, count_pieces(struct, first.type) - 1)]
    return Passing(struct, placed([each.type for each in pieces], struct), first.position)


def returned_in_memory(function: ir.Operation) -> ir.Type | None:
    """The struct that the function returns through a pointer, if it does."""
    return in_memory(function, 0, "llvm.sret") if function_type(function).inputs else None


def result(returned: ir.Type, signature: Signature) -> Passing:
    """How a function with this result type and signature returns its value."""
    if signature.result is None:
        return Passing.whole(returned)
    type_ = _type_of(signature.result)
    return Passing(type_, placed([returned], type_))


# The bytes.


def _is_float(type_: ir.Type) -> bool:
    return isinstance(llvm.scalar_kinds(type_)[0], ir.FloatType) and not llvm.is_struct(type_)


def _span(offset: int, type_: ir.Type) -> range:
    return range(offset, offset + (access_size_of(type_) if isinstance(type_, ir.IntegerType) else size_of(type_)))


def _overlap(one: range, other: range) -> bool:
    return one.start < other.stop and other.start < one.stop


def scalars_of(pieces: Placed) -> Placed:
    return [scalar for offset, type_ in pieces for scalar in aggregates.scalars_in(type_, offset)]


def can_carry(pieces: Placed, struct: ir.Type) -> bool:
    """Whether these may be the pieces of such a struct: a float stays one, unless it shares an integer."""
    carriers, members, size = scalars_of(pieces), aggregates.scalars_in(struct), size_of(struct)
    spans = [_span(*each) for each in carriers if isinstance(each[1], ir.IntegerType)]
    integers = [_span(*each) for each in members if isinstance(each[1], ir.IntegerType)]
    shared = [span for span in spans if any(_overlap(span, each) for each in integers)]

    def is_carried(offset: int, type_: ir.Type) -> bool:
        is_in_integer = any(offset in span and _span(offset, type_)[-1] in span for span in shared)
        return (offset, type_) in carriers or is_in_integer or type_ == llvm.integer(8)  # A byte may be padding.

    are_members = all(each in members for each in carriers if not isinstance(each[1], ir.IntegerType))
    return (
        are_members
        and all(span in shared and span.stop <= size for span in spans)
        and all(is_carried(*each) for each in members)
    )


def begins_with(struct: ir.Type, first: ir.Type) -> bool:
    """Whether its first members are those of the other struct. Bytes do not count, as they may be padding."""
    end = max((offset + size_of(type_) for offset, type_ in aggregates.scalars_in(first)), default=0)
    given, members = (
        [(offset, type_) for offset, type_ in aggregates.scalars_in(each) if offset < end and type_ != llvm.integer(8)]
        for each in (first, struct)
    )
    return end <= size_of(struct) and (given == members or can_carry(given, struct))


def agree(primal: ir.Type, shadow: ir.Type) -> bool:
    """Whether a shadow has floats wherever its primal does. Only the bytes that both have are compared."""
    sizes = [size_of(primal), size_of(shadow)]
    if max(sizes) > _LARGEST_COMPARED:
        return True
    members, places = dict(aggregates.scalars_in(shadow)), aggregates.scalars_in(primal)
    floats = [(offset, type_) for offset, type_ in places if offset < min(sizes) and isinstance(type_, ir.FloatType)]
    return all(members.get(offset) in (type_, llvm.integer(8)) for offset, type_ in floats)


def recast(values: Iterable[tuple[int, ir.Value]], type_: ir.Type, start: int = 0) -> ir.Value:
    """What a load of `type_` from offset `start` would give, if the values were stored at their offsets among zeros."""
    values = list(values)
    if same := [value for offset, value in values if (offset, value.type) == (start, type_)]:
        return same[0]
    scalars = {
        place: scalar
        for offset, value in values
        for place, scalar in zip(aggregates.scalars_in(value.type, offset), aggregates.unpack(value), strict=True)
    }
    wanted = aggregates.scalars_in(type_, start)
    return aggregates.pack(type_, (scalars[each] if each in scalars else _from_bits(scalars, *each) for each in wanted))


def _from_bits(scalars: dict[tuple[int, ir.Type], ir.Value], offset: int, type_: ir.Type) -> ir.Value:
    span = _span(offset, type_)
    sources = {_span(*place): scalar for place, scalar in scalars.items() if _overlap(span, _span(*place))}
    if not sources:
        return llvm.zero(type_)
    low, high = min(each.start for each in (span, *sources)), max(each.stop for each in (span, *sources))
    wide = llvm.integer(8 * (high - low))
    parts = [build.integer("shli", _resized(_bits(each), wide), 8 * (at.start - low)) for at, each in sources.items()]
    bits = build.integer("shrui", functools.reduce(functools.partial(build.integer, "ori"), parts), 8 * (offset - low))
    if isinstance(type_, ir.IntegerType):
        return _resized(bits, type_)
    cast = "llvm.inttoptr" if llvm.is_pointer(type_) else "llvm.bitcast"
    return build.value(cast, [_resized(bits, _integer_like(type_))], type_)


def _integer_like(type_: ir.Type) -> ir.Type:
    return llvm.integer(type_.width if isinstance(type_, ir.FloatType) else 8 * size_of(type_))


def _bits(scalar: ir.Value) -> ir.Value:
    if isinstance(scalar.type, ir.IntegerType):
        return scalar
    cast = "llvm.ptrtoint" if llvm.is_pointer(scalar.type) else "llvm.bitcast"
    return build.value(cast, [scalar], _integer_like(scalar.type))


def _resized(number: ir.Value, to: ir.Type) -> ir.Value:
    if number.type == to:
        return number
    return build.value("arith.extui" if to.width > number.type.width else "arith.trunci", [number], to)
