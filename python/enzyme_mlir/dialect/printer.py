"""Prints the dialect in Enzyme's newest syntax, by rewriting the generic form that MLIR prints for IRDL ops."""

from __future__ import annotations

from functools import partial

from mlir import ir

from enzyme_mlir.dialect.op_text import read_generic, starts_generic_op, write_generic
from enzyme_mlir.dialect.scanner import Cursor, Piece, Source, rewrite
from enzyme_mlir.dialect.syntax import write_custom
from enzyme_mlir.dialect.table import OPS


def print_module(op: ir.Operation, *, generic: bool = False, debug_info: bool = False, **flags: object) -> str:
    """The text of a verified op, which `read` reads back. `flags` are those of `ir.Operation.get_asm`."""
    data = op.operation.get_asm(binary=True, print_generic_op_form=generic, enable_debug_info=debug_info, **flags)
    if b"enzyme." in data or b"impulse." in data:
        data = "".join(rewrite(Source(data), partial(_translate, generic=generic)).parts).encode("latin-1")
    return data.decode(errors="replace")


def _translate(cursor: Cursor, generic: bool) -> list[Piece] | None:
    token = cursor.token
    if token in ("#enzyme.activity", "#impulse.symbol"):
        cursor.take()
        return [token, cursor.source[cursor.group("<")].replace('"', "").replace(" : i64", "")]
    name = token.strip('"')
    if name not in OPS or OPS[name].is_plain or not starts_generic_op(cursor):
        return None
    op = read_generic(cursor)
    pieces = write_generic(op, properties=True) if generic or not op.definition.syntax else write_custom(op)
    return [*pieces, *_hide_terminator(cursor)] if op.name == "enzyme.yield" else pieces


def _hide_terminator(cursor: Cursor) -> list[Piece]:
    """Skip the `ub.unreachable` after an `enzyme.yield`, keeping the yield's location."""
    location: list[Piece] = [" loc", cursor.group("(")] if cursor.accept("loc") else []
    if cursor.token.strip('"') == "ub.unreachable":
        cursor.move_to(cursor.source.text.index("\n", cursor.start))
    return location
