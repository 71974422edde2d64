"""Reads MLIR in which the dialect is written in any of Enzyme's five syntaxes, or MLIR bytecode.

IRDL ops have no custom syntax. So each op of ours is rewritten to the generic form, MLIR parses the result, and every
location and diagnostic is mapped back to the text that the user wrote.

    enzyme.fwddiff @f(%x, %dx) {activity = [...]} : (f64, f64) -> f64
    "enzyme.fwddiff"(%x, %dx) {fn = @f, activity = [...], operandSegmentSizes = ...} : (f64, f64) -> f64
"""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from mlir import ir

from enzyme_mlir.dialect import segments
from enzyme_mlir.dialect.activity import Activity
from enzyme_mlir.dialect.crashes import bytecode_as_text, check_survives
from enzyme_mlir.dialect.limits import MAX_BYTES, MAX_NESTING, check_limits
from enzyme_mlir.dialect.op_text import OpText, closest, listed, read_generic, starts_generic_op, write_generic
from enzyme_mlir.dialect.registration import is_known, register
from enzyme_mlir.dialect.scanner import COMMENT, STRING, Cursor, Lines, Piece, Source, rewrite
from enzyme_mlir.dialect.syntax import read_custom
from enzyme_mlir.dialect.table import MANY, OPS
from enzyme_mlir.dialect.verifier import verify_dialect
from enzyme_mlir.ir.traversal import blocks_in, walk
from enzyme_mlir.native.mlir_library import parse_module
from enzyme_mlir.support.errors import InputError, SourcePosition, as_text, filename_of, from_mlir

BYTECODE_MAGIC = b"ML\xefR"
"""The bytes that start a file of MLIR bytecode."""

_PARSED_FILE = "-"  # What the bindings call the text that they parse.
_SYMBOLS = re.compile(rf"{COMMENT}|@(?P<symbol>{STRING})|{STRING}")
_STRINGS = re.compile(rf"{COMMENT}|@{STRING}|(?P<string>{STRING})")
_ESCAPE = re.compile(r"\\(?:([0-9A-Fa-f]{2})|.)")
_ACTIVITIES = {activity.value: activity for activity in Activity} | {"enzyme_out": Activity.ACTIVE}
_TYPES_AND_ATTRIBUTES = ("!enzyme.Cache", "!enzyme.Gradient", "!enzyme.Tape", "#enzyme.activity", "#impulse.symbol")


Parser = Callable[[bytes, ir.Context], ir.Module]


def read(
    text: str | bytes, filename: str, context: ir.Context, *, first_line: int = 1, parse: Parser | None = None
) -> ir.Module:
    """Parse and verify. `first_line` is for a text that is part of a file.

    `parse` takes the place of our MLIR's parser, for a text in dialects that it lacks.
    """
    data = text.encode(errors="surrogatepass") if isinstance(text, str) else text
    filename = as_text(filename)
    start = SourcePosition(filename, first_line, 1)
    if len(data) > MAX_BYTES:
        raise InputError(start, f"the input is larger than {MAX_BYTES >> 20} MiB")
    register(context)
    try:
        if data.startswith(BYTECODE_MAGIC):
            module = _read_bytecode(data, context)
        else:
            source = Source(data.removeprefix(codecs.BOM_UTF8), filename, first_line, MAX_NESTING)
            module = _read_text(source, context, parse)
        verify_dialect(module.operation)
    except InputError as error:
        if error.position is None or error.position.line == 0:
            error.position = start
        raise
    return module


def parse_stock(data: bytes, context: ir.Context) -> ir.Module:
    """Only what MLIR itself reads."""
    errors: list[ir.DiagnosticInfo] = []

    def collect(diagnostic: ir.Diagnostic) -> bool:
        is_error = diagnostic.severity == ir.DiagnosticSeverity.ERROR
        if is_error:
            with suppress(UnicodeDecodeError, RuntimeError):  # The message may quote bytes that are not text.
                errors.append(ir.DiagnosticInfo(diagnostic))
        return is_error

    with context.attach_diagnostic_handler(collect):
        module = parse_module(data, context)
    if module is None or errors:
        raise from_mlir(ir.MLIRError("MLIR cannot read this input", errors))
    return module


def _read_bytecode(data: bytes, context: ir.Context) -> ir.Module:
    text = bytecode_as_text(data, context)
    if text is None:
        return parse_stock(data, context)
    try:
        check_survives(text, context, lambda offset: None)
        return parse_stock(text, context)
    except InputError as error:
        if error.position and error.position.file == _PARSED_FILE:  # The user has never seen this text.
            error.position, error.notes = None, []
        raise


def _check_encoding(source: Source) -> None:
    """Data may hold any bytes, but the bindings fail on a symbol that is not UTF-8."""
    try:
        source.text.encode("latin-1").decode()
    except UnicodeDecodeError as error:
        raise InputError(source.position(error.start), "this is neither UTF-8 text nor MLIR bytecode") from None
    for match in _SYMBOLS.finditer(source.text):
        if name := match["symbol"]:
            try:
                _unescaped(name).encode("latin-1").decode()
            except UnicodeDecodeError:
                raise InputError(source.position(match.start()), "these escapes do not spell UTF-8 text") from None


def _check_op_names(source: Source, context: ir.Context) -> None:
    """MLIR aborts on a generic op that has the name of a dialect, and no more."""
    for match in _STRINGS.finditer(source.text):
        dialect, _, rest = _unescaped(match["string"] or "").strip('"').partition(".")
        is_bare = dialect.isascii() and dialect.isidentifier() and not rest
        if is_bare and starts_generic_op(Cursor(source, match.start())) and is_known(dialect, context):
            raise InputError(source.position(match.start()), f"'{dialect}' is a dialect, and not the name of an op")


def _unescaped(string: str) -> str:
    return _ESCAPE.sub(lambda escape: chr(int(escape[1] or "20", 16)), string)


def _read_text(source: Source, context: ir.Context, parse: Parser | None) -> ir.Module:
    _check_encoding(source)
    _check_op_names(source, context)
    check_limits(source)
    generic = rewrite(source, _translate)
    text = "".join(generic.parts)
    lines = Lines(text)

    def original(line: int, column: int) -> SourcePosition:
        return source.position(generic.origin_of(lines.offset_of(line, column)))

    def in_users_text(position: SourcePosition | None) -> SourcePosition | None:
        return original(position.line, position.column) if position and position.file == _PARSED_FILE else position

    def relocated(location: ir.Location) -> ir.Location:
        if not location.is_a_file() or filename_of(location) != _PARSED_FILE:
            return location
        if location.start_line == 0:  # The module that MLIR puts around a file's ops.
            return ir.Location.file(source.filename, 0, 0, context)
        position = original(location.start_line, location.start_col)
        return ir.Location.file(position.file, position.line, position.column, context)

    try:
        if parse is None:
            check_survives(text.encode("latin-1"), context, lambda offset: source.position(generic.origin_of(offset)))
        module = (parse or parse_stock)(text.encode("latin-1"), context)
    except InputError as error:
        error.position = in_users_text(error.position)
        error.notes = [replace(note, position=in_users_text(note.position)) for note in error.notes]
        raise
    for op in walk(module.operation):
        op.location = relocated(op.location)
        for block in blocks_in(op):
            for argument in block.arguments:
                argument.set_location(relocated(argument.location))
    return module


def _translate(cursor: Cursor) -> list[Piece] | None:
    token = cursor.token
    if token == '"-"':  # As the file of a location, this must not be taken for the text that we parse.
        cursor.take()
        return ['"<stdin>"'] if cursor.token == ":" and cursor.after().token.isdigit() else None
    if token in ("#enzyme", "#enzyme.activity"):
        return [_read_activity(cursor).spelling]
    if token[0] in "#!":
        if "." in token and token not in _TYPES_AND_ATTRIBUTES:
            kind = "attribute" if token[0] == "#" else "type"
            raise cursor.error(f"unknown {kind} '{token}'", closest(token, _TYPES_AND_ATTRIBUTES))
        return None
    if not _starts_op(cursor):
        return None
    name = token.strip('"')
    if name not in OPS:
        raise _unknown_op(cursor, name)
    if token == name and not OPS[name].syntax:
        raise cursor.error(f"'{name}' has no custom syntax", f'write it as "{name}"(operands) : (types) -> types')
    if OPS[name].is_plain:
        return None
    start = cursor.start
    op = read_custom(cursor) if token == name else read_generic(cursor)
    _add_result_activities(op)
    _add_segment_sizes(op, start)
    pieces = write_generic(op, properties=False)
    return [*pieces, *_terminate(cursor)] if name == "enzyme.yield" else pieces


def _starts_op(cursor: Cursor) -> bool:
    """Such a word can also be an attribute's name, as `enzyme.inactive` is."""
    token = cursor.token
    if token.startswith('"'):
        return starts_generic_op(cursor)
    return token == "enzyme.yield" or ("." in token and cursor.after().token not in ("=", ",", "}", ">", ")", "]"))


def _unknown_op(cursor: Cursor, name: str) -> InputError:
    dialect, _, rest = name.partition(".")
    if dialect == "impulse":
        supported = ", ".join(known for known in OPS if known.startswith("impulse."))
        return cursor.error(f"'{name}' is not supported", f"the supported ops of this dialect are {supported}")
    renamed = f"impulse.{rest}"
    return cursor.error(f"unknown op '{name}'", f"it is now '{renamed}'" if renamed in OPS else closest(name, OPS))


def _read_activity(cursor: Cursor) -> Activity:
    """`#enzyme.activity<K>`, `#enzyme<activity K>` or `#enzyme<activity<K>>`."""
    is_opaque = cursor.source[cursor.take()] == "#enzyme"
    cursor.expect("<")
    if is_opaque:
        cursor.expect("activity")
    is_nested = is_opaque and cursor.accept("<")
    activity = _ACTIVITIES.get(cursor.token.strip('"'))
    if activity is None:
        raise cursor.expected(f"one of {', '.join(each.value for each in Activity)}")
    cursor.take()
    for _ in range(1 + is_nested):
        cursor.expect(">")
    return activity


def _add_result_activities(op: OpText) -> None:
    """The oldest syntax has none: `fwddiff` returns only tangents, and `autodiff` takes exactly one adjoint."""
    implied = {
        "enzyme.fwddiff": [Activity.DUPNONEED.spelling] * len(op.result_types),
        "enzyme.autodiff": [Activity.ACTIVENONEED.spelling],
    }
    if op.name in implied:
        op.attributes.setdefault("ret_activity", ["[", *listed(implied[op.name]), "]"])


def _add_segment_sizes(op: OpText, start: int) -> None:
    """Types that are spelled alike are equal, and it does no harm if equal types fall into separate groups."""
    for key, count, types in (
        (segments.OPERAND_SIZES, op.definition.operands, op.operand_types),
        (segments.RESULT_SIZES, op.definition.results, op.result_types),
    ):
        if count is MANY:
            sizes = segments.sizes_for(op.source[type_] for type_ in types)
            if sizes is None:
                raise InputError(op.source.position(start), segments.TOO_MANY)
            op.attributes[key] = [f"array<i32: {','.join(map(str, sizes))}>"]


def _terminate(cursor: Cursor) -> list[Piece]:
    """Follow an `enzyme.yield` with a real terminator at the same location, unless the text has one."""
    location: list[Piece] = [" loc", cursor.group("(")] if cursor.accept("loc") else []
    return location if cursor.token.strip('"') == "ub.unreachable" else [*location, " ub.unreachable", *location, " "]
