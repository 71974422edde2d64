"""An op as pieces of text: what the custom and the generic form are both read into and written from."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from enzyme_mlir.dialect.scanner import Cursor, Piece, Source, Span
from enzyme_mlir.dialect.segments import OPERAND_SIZES, RESULT_SIZES
from enzyme_mlir.dialect.table import OPS, Definition, Kind

BARE_NAME = re.compile(r"[A-Za-z_][\w$.]*", re.ASCII)
Attributes = dict[str, list[Piece]]
"""A unit attribute has no pieces."""


@dataclass
class OpText:
    source: Source
    name: str
    operands: list[Piece] = field(default_factory=list)
    regions: list[list[Piece]] = field(default_factory=list)
    attributes: Attributes = field(default_factory=dict)
    operand_types: list[Piece] = field(default_factory=list)
    result_types: list[Piece] = field(default_factory=list)

    @property
    def definition(self) -> Definition:
        return OPS[self.name]

    def text_of(self, attribute: str) -> str:
        return "".join(self.source[piece] for piece in self.attributes[attribute])

    def take_inherent(self) -> Attributes:
        """Remove the attributes that the op defines, and return them in the table's order."""
        return {key: self.attributes.pop(key) for key in self.definition.attributes if key in self.attributes}


def closest(word: str, known: Iterable[str]) -> str | None:
    """A hint for a misspelling."""
    return next((f"did you mean '{match}'?" for match in difflib.get_close_matches(word[:80], known, 1, 0.75)), None)


# Reading.


def read_operand(cursor: Cursor) -> Span:
    return cursor.take_matching("%.", "an operand such as %x")


def read_types(cursor: Cursor) -> list[Piece]:
    return [cursor.type() for _ in cursor.each("(")]


def read_result_types(cursor: Cursor) -> list[Piece]:
    return read_types(cursor) if cursor.token == "(" else [cursor.type()]


def read_signature(cursor: Cursor, op: OpText) -> None:
    if cursor.token in cursor.source.aliases:
        definition = cursor.through_aliases()
        cursor.take()
        cursor = definition
    op.operand_types = read_types(cursor)
    cursor.expect("->")
    op.result_types = read_result_types(cursor)


def read_attributes(cursor: Cursor, op: OpText) -> None:
    """`<a = 1>` or `<{a = 1}>`, then `{b = 2}` or `attributes {b = 2}`; either part may be missing."""
    if cursor.token == "<":
        if cursor.after().token == "{":
            cursor.take()
            _read_entries(cursor, op, "{", inherent=True)
            cursor.expect(">")
        else:
            _read_entries(cursor, op, "<", inherent=True)
    if cursor.accept("attributes") or cursor.token == "{":
        _read_entries(cursor, op, "{", inherent=False)


def _read_entries(cursor: Cursor, op: OpText, opener: str, *, inherent: bool) -> None:
    kinds = op.definition.attributes
    for _ in cursor.each(opener):
        key = cursor.token
        if key.startswith('"') and BARE_NAME.fullmatch(key[1:-1]):
            key = key[1:-1]
        if key in op.attributes:
            raise cursor.error("this attribute is given twice")
        is_hidden = key in (OPERAND_SIZES, RESULT_SIZES)
        if inherent and BARE_NAME.fullmatch(key) and key not in kinds and not is_hidden:
            raise cursor.error(f"'{op.name}' has no attribute '{key}'", closest(key, kinds))
        cursor.take_matching('[A-Za-z_"]', "the name of an attribute")
        value = _read_value(cursor, kinds.get(key)) if cursor.accept("=") else []
        if not is_hidden:
            op.attributes[key] = value


def _read_value(cursor: Cursor, kind: Kind | None) -> list[Piece]:
    """The newest syntax leaves out what the attribute's name implies."""
    if kind is Kind.SHAPE and cursor.token == "[":
        return shape([cursor.entry("a size") for _ in cursor.each("[")])
    if kind is Kind.CHOICE and cursor.token == "<":
        return ["#impulse.symbol", cursor.group("<")]
    return [cursor.entry("an attribute's value")]


def starts_generic_op(cursor: Cursor) -> bool:
    """A string can also be an attribute, or the name in `loc("name"("file":1:2))`."""
    following = cursor.after()
    return following.accept("(") and following.token[:1] in ("%", ")")


def read_generic(cursor: Cursor) -> OpText:
    op = OpText(cursor.source, cursor.source[cursor.take()].strip('"'))
    op.operands = [read_operand(cursor) for _ in cursor.each("(")]
    if cursor.token == "<":
        read_attributes(cursor, op)
    if cursor.token == "(":
        op.regions = [[cursor.group("{")] for _ in cursor.each("(")]
    read_attributes(cursor, op)
    cursor.expect(":")
    read_signature(cursor, op)
    return op


# Writing.


def joined(entries: Iterable[Sequence[Piece]]) -> list[Piece]:
    return [piece for entry in entries for piece in (", ", *entry)][1:]


def listed(entries: Iterable[Piece]) -> list[Piece]:
    return joined([entry] for entry in entries)


def shape(sizes: Sequence[Piece]) -> list[Piece]:
    return ["array<i64: ", *listed(sizes), ">"] if sizes else ["array<i64>"]


def write_entries(attributes: Attributes, opener: str, closer: str) -> list[Piece]:
    entries = joined([key, " = ", *value] if value else [key] for key, value in attributes.items())
    return [opener, *entries, closer] if entries else []


def write_result_types(source: Source, types: Sequence[Piece]) -> list[Piece]:
    return list(types) if len(types) == 1 and not source[types[0]].startswith("(") else ["(", *listed(types), ")"]


def write_signature(op: OpText) -> list[Piece]:
    return ["(", *listed(op.operand_types), ") -> ", *write_result_types(op.source, op.result_types)]


def write_generic(op: OpText, *, properties: bool) -> list[Piece]:
    inherent = write_entries(op.take_inherent(), " <{", "}>") if properties else []
    regions = [" (", *joined(op.regions), ")"] if op.regions else []
    others = write_entries(op.attributes, " {", "}")
    return [f'"{op.name}"(', *listed(op.operands), ")", *inherent, *regions, *others, " : ", *write_signature(op)]
