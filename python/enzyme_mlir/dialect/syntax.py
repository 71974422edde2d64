"""The words that the table's custom syntaxes are written in. Each reads its part of an op, and writes it back.

Anything else in a syntax stands for itself. Writing a word removes what it wrote from the op, so `attributes` and
`dictionary` get whatever the words before them have left.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from enzyme_mlir.dialect import op_text
from enzyme_mlir.dialect.op_text import BARE_NAME, OpText, listed, read_operand
from enzyme_mlir.dialect.scanner import Cursor, Piece, Span
from enzyme_mlir.dialect.table import ATOMIC_KINDS, ORDERINGS, Kind
from enzyme_mlir.ir.build import DYNAMIC

_PARTS = re.compile(r"[a-z-]+|.")
_DIMENSIONS = re.compile(r"(?:\s*+(?:\d++|\?)\s*+x)*+")
_DEFAULTS = {"width": "1", "strong_zero": "false", "atomic_add": "false"}


class Word(NamedTuple):
    read: Callable[[Cursor, OpText], None]
    write: Callable[[OpText], list[Piece]]


def read_custom(cursor: Cursor) -> OpText:
    op = OpText(cursor.source, cursor.source[cursor.take()])
    for part in _PARTS.findall(op.definition.syntax):
        if part in WORDS:
            WORDS[part].read(cursor, op)
        elif part != " ":
            cursor.expect(part)
    return op


def write_custom(op: OpText) -> list[Piece]:
    pieces: list[Piece] = [op.name]
    for part in _PARTS.findall(op.definition.syntax):
        written = WORDS[part].write(op) if part in WORDS else [part]
        if not written and pieces[-1] == " ":
            pieces.pop()
        pieces += written
    return pieces


# Operands.


def _read_operands(cursor: Cursor, op: OpText) -> None:
    if cursor.token.startswith("%"):
        op.operands.append(read_operand(cursor))
        while cursor.accept(","):
            op.operands.append(read_operand(cursor))


def _write_operands(op: OpText, leaving: int = 0) -> list[Piece]:
    count = len(op.operands) - leaving
    written, op.operands = op.operands[:count], op.operands[count:]
    return listed(written)


def _read_sizes(cursor: Cursor, op: OpText) -> None:
    sizes: list[Piece] = []
    while cursor.token != "]" and (not sizes or cursor.accept(",")):
        if cursor.token.startswith("%"):
            op.operands.append(read_operand(cursor))
            sizes.append(str(DYNAMIC))
        else:
            sizes.append(cursor.take_matching(r"\d", "a size"))
    op.attributes["static_sizes"] = op_text.shape(sizes)


def _numbers_in(shape: str) -> list[str]:
    return re.findall(r"-?\d+", shape.partition(":")[2])


def _write_indices(op: OpText) -> list[Piece]:
    return _write_operands(op, leaving=_numbers_in(op.text_of("static_sizes")).count(str(DYNAMIC)))


def _write_sizes(op: OpText) -> list[Piece]:
    sizes = _numbers_in(_take_text(op, "static_sizes"))
    return listed([op.operands.pop(0) if size == str(DYNAMIC) else size for size in sizes])


# Attributes that have a place of their own.


def _take_text(op: OpText, key: str) -> str:
    text = op.text_of(key)
    del op.attributes[key]
    return text


def _take_integer(op: OpText, key: str) -> str:
    return _take_text(op, key).partition(" :")[0]


def _attribute(key: str, read: Callable[[Cursor], Span]) -> Word:
    return Word(lambda cursor, op: op.attributes.update({key: [read(cursor)]}), lambda op: op.attributes.pop(key))


def _keyword(key: str, numbers: Mapping[str, int], type_: str) -> Word:
    def read(cursor: Cursor, op: OpText) -> None:
        if cursor.token not in numbers:
            raise cursor.expected(f"one of {', '.join(numbers)}")
        op.attributes[key] = [f"{numbers[cursor.source[cursor.take()]]} : {type_}"]

    keywords = {str(number): keyword for keyword, number in numbers.items()}
    return Word(read, lambda op: [keywords[_take_integer(op, key)]])


def _read_symbol(cursor: Cursor) -> Span:
    return cursor.take_matching("@.", "a symbol such as @f")


def _read_name(cursor: Cursor, op: OpText) -> None:
    name = cursor.source[_read_symbol(cursor)][1:]
    op.attributes["sym_name"] = [name if name.startswith('"') else f'"{name}"']


def _write_name(op: OpText) -> list[Piece]:
    quoted = _take_text(op, "sym_name")
    return ["@", quoted[1:-1] if BARE_NAME.fullmatch(quoted[1:-1]) else quoted]


def _read_index(cursor: Cursor, op: OpText) -> None:
    op.attributes["index"] = [cursor.entry("a lane's number")]


def _read_fastmath(cursor: Cursor, op: OpText) -> None:
    if cursor.accept("fastmath"):
        op.attributes["fastmath"] = ["#arith.fastmath", cursor.group("<")]


def _write_fastmath(op: OpText) -> list[Piece]:
    return [_take_text(op, "fastmath").removeprefix("#arith.")] if "fastmath" in op.attributes else []


# All other attributes.


def _write_attributes(op: OpText) -> list[Piece]:
    kinds = op.definition.attributes
    for key, kind in kinds.items():
        if key not in op.attributes:
            continue
        if kind is Kind.INTEGER:
            op.attributes[key] = [_take_integer(op, key)]
        elif kind is Kind.SHAPE:
            op.attributes[key] = ["[", *listed(_numbers_in(op.text_of(key))), "]"]
        elif kind is Kind.CHOICE:
            op.attributes[key] = [op.text_of(key).removeprefix("#impulse.symbol").replace(" : i64", "")]
        if key in _DEFAULTS and op.text_of(key) == _DEFAULTS[key]:
            del op.attributes[key]
    inherent = op_text.write_entries(op.take_inherent(), "<", ">")
    others = _write_keyword_dictionary(op) if op.definition.regions else _write_dictionary(op)
    return [*inherent, " ", *others] if inherent and others else inherent or others


def _write_dictionary(op: OpText) -> list[Piece]:
    return op_text.write_entries(op.attributes, "{", "}")


def _write_keyword_dictionary(op: OpText) -> list[Piece]:
    return op_text.write_entries(op.attributes, "attributes {", "}")


# Regions.


def _read_function(cursor: Cursor, op: OpText) -> None:
    """`(%x: f64) -> f64 { ... }`: the arguments move into the region, as its entry block's."""
    start, inputs = cursor.start, []
    for _ in cursor.each("("):
        read_operand(cursor)
        cursor.expect(":")
        inputs.append(cursor.type())
        if cursor.accept("loc"):
            cursor.group("(")
    arguments = Span(start, cursor.end)
    results = op_text.read_result_types(cursor) if cursor.accept("->") else []
    op.attributes["function_type"] = ["(", *listed(inputs), ") -> (", *listed(results), ")"]
    if cursor.token == "attributes":
        op_text.read_attributes(cursor, op)
    body = cursor.group("{")
    op.regions.append(["{ ^entry.block", arguments, ":", Span(body.start + 1, body.end)] if inputs else [body])


def _write_function(op: OpText) -> list[Piece]:
    (body,), (function_type,) = op.regions[0], op.attributes.pop("function_type")
    assert isinstance(body, Span) and isinstance(function_type, Span)
    op_text.read_signature(Cursor(op.source, function_type.start), op)
    results = [" -> ", *op_text.write_result_types(op.source, op.result_types)] if op.result_types else []
    arguments: Piece = "()"
    cursor = Cursor(op.source, body.start + 1)
    if op.operand_types:
        cursor.take()
        arguments = cursor.group("(")
        cursor.expect(":")
    attributes = op_text.write_entries(op.attributes, " attributes {", "}")
    return [arguments, *results, *attributes, " {", Span(cursor.end, body.end)]


# Types.


def _read_typed_operands(cursor: Cursor, op: OpText) -> None:
    _read_operands(cursor, op)
    for position in range(len(op.operands)):
        cursor.expect("," if position else ":")
        op.operand_types.append(cursor.type())


def _write_typed_operands(op: OpText) -> list[Piece]:
    return [*listed(op.operands), " : ", *listed(op.operand_types)] if op.operands else []


def _read_unindexed_signature(cursor: Cursor, op: OpText) -> None:
    """The types of an atomic update leave out those of its indices."""
    op_text.read_signature(cursor, op)
    op.operand_types += ["index"] * (len(op.operands) - 2)


def _write_unindexed_signature(op: OpText) -> list[Piece]:
    del op.operand_types[2:]
    return op_text.write_signature(op)


def _read_conversion(cursor: Cursor, op: OpText) -> None:
    op.operand_types = [cursor.type()]
    cursor.expect("->")
    op.result_types = [cursor.type()]


def _read_common_type(cursor: Cursor, op: OpText) -> None:
    op.result_types = [cursor.type()]
    op.operand_types = op.result_types * len(op.operands)


def _read_buffer_type(cursor: Cursor) -> tuple[Span, Span]:
    """A memref type, and the type of its elements."""
    inside = cursor.through_aliases()
    inside.expect("memref")
    inside.expect("<")
    dimensions = _DIMENSIONS.match(cursor.source.text, inside.start)
    assert dimensions is not None
    inside.move_to(dimensions.end())
    return cursor.type(), inside.type()


def _read_loaded_type(cursor: Cursor, op: OpText) -> None:
    buffer, element = _read_buffer_type(cursor)
    op.operand_types, op.result_types = [buffer, *["index"] * (len(op.operands) - 1)], [element]


def _read_stored_type(cursor: Cursor, op: OpText) -> None:
    buffer, element = _read_buffer_type(cursor)
    op.operand_types = [element, buffer, *["index"] * (len(op.operands) - 2)]


WORDS = {
    "operand": Word(lambda cursor, op: op.operands.append(read_operand(cursor)), lambda op: [op.operands.pop(0)]),
    "operands": Word(_read_operands, _write_operands),
    "leading-operands": Word(_read_operands, lambda op: _write_operands(op, leaving=1)),
    "indices": Word(_read_operands, _write_indices),
    "sizes": Word(_read_sizes, _write_sizes),
    "callee": _attribute("fn", _read_symbol),
    "map": _attribute("map", lambda cursor: cursor.entry("an affine map")),
    "name": Word(_read_name, _write_name),
    "index": Word(_read_index, lambda op: [_take_integer(op, "index")]),
    "kind": _keyword("kind", {kind: number for number, kind in enumerate(ATOMIC_KINDS)}, "i64"),
    "ordering": _keyword("ordering", ORDERINGS, "i32"),
    "fastmath": Word(_read_fastmath, _write_fastmath),
    "attributes": Word(op_text.read_attributes, _write_attributes),
    "dictionary": Word(op_text.read_attributes, _write_dictionary),
    "keyword-dictionary": Word(op_text.read_attributes, _write_keyword_dictionary),
    "region": Word(lambda cursor, op: op.regions.append([cursor.group("{")]), lambda op: op.regions[0]),
    "function": Word(_read_function, _write_function),
    "signature": Word(op_text.read_signature, op_text.write_signature),
    "unindexed-signature": Word(_read_unindexed_signature, _write_unindexed_signature),
    "typed-operands": Word(_read_typed_operands, _write_typed_operands),
    "operand-type": Word(lambda cursor, op: op.operand_types.append(cursor.type()), lambda op: op.operand_types),
    "conversion": Word(_read_conversion, lambda op: [*op.operand_types, " -> ", *op.result_types]),
    "common-type": Word(_read_common_type, lambda op: op.result_types),
    "loaded-type": Word(_read_loaded_type, lambda op: op.operand_types[:1]),
    "stored-type": Word(_read_stored_type, lambda op: op.operand_types[1:2]),
}
