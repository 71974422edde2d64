"""Just enough of MLIR's lexical structure to rewrite our ops in a text and leave the rest alone.

One pass pairs the brackets and finds the landmarks, the tokens that name something of ours. A `Cursor` reads what
follows a landmark, and steps over any bracketed group at once, so all work is linear. `rewrite` assembles the new
text from pieces of the old one and remembers where each came from.

MLIR counts columns in bytes, so the text is held as Latin-1: one character for each byte of its UTF-8.
"""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from enzyme_mlir.support.errors import InputError, SourcePosition

COMMENT = r"//[^\n\r]*+"
STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_STRUCTURE = re.compile(
    rf"""(?=[-/"\#!ei()\[\]{{}}<>])  # Most characters fail here, which halves the time.
    (?: {COMMENT} | -> | <=
    | (?P<open> [(\[{{<] ) | (?P<close> [)\]}}>] )
    | (?P<landmark> "(?:enzyme|impulse)\.[\w$.]++" | "-"
        | (?<![\w$.%@^!\#-]) [\#!]? (?:enzyme|impulse) (?:\.[\w$.]++ | (?=<)) )
    | (?P<alias> [\#!][\w$.]++ ) \s*+ =
    | {STRING} )""",
    re.VERBOSE | re.ASCII,
)
_TOKEN = re.compile(
    rf"(?:\s++|{COMMENT})*+(@?{STRING}|->|%[\w$.-]++(?:\s*+#\d++)?|\^[\w$.-]++|[@#!]?[\w$.]++|.|)",
    re.ASCII | re.DOTALL,
)
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}


class Span(NamedTuple):
    start: int
    end: int


Piece = str | Span
"""New text, or a stretch of the old."""


class Lines:
    """Converts between offsets and (line, column), both of which count from 1."""

    def __init__(self, text: str) -> None:
        self._starts = [0, *(newline.end() for newline in re.finditer("\n", text))]

    def place_of(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._starts, offset)
        return line, offset - self._starts[line - 1] + 1

    def offset_of(self, line: int, column: int) -> int:
        return self._starts[min(line, len(self._starts)) - 1] + max(column, 1) - 1


class Source:
    def __init__(self, data: bytes, filename: str = "", first_line: int = 1, max_nesting: int | None = None) -> None:
        self.text = data.decode("latin-1")
        self.filename = filename
        self.first_line = first_line
        self.landmarks: list[int] = []
        self.group_ends: dict[int, int] = {}
        self.aliases: dict[str, int] = {}  # Where each one's definition starts.
        self._scan(max_nesting)

    def _scan(self, max_nesting: int | None) -> None:
        """Brackets that do not pair up are left for MLIR's parser, or a Cursor, to complain about."""
        unclosed: list[int] = []
        for match in _STRUCTURE.finditer(self.text):
            role = match.lastgroup
            if role == "open":
                unclosed.append(match.start())
                if max_nesting is not None and len(unclosed) > max_nesting:
                    raise InputError(self.position(match.start()), f"brackets nest more than {max_nesting} deep")
            elif role == "close" and unclosed and _CLOSERS[self.text[unclosed[-1]]] == match[0]:
                self.group_ends[unclosed.pop()] = match.end()
            elif role == "landmark":
                self.landmarks.append(match.start())
            elif role == "alias" and not unclosed:
                self.aliases.setdefault(match["alias"], match.end())

    @cached_property
    def _lines(self) -> Lines:
        return Lines(self.text)

    def position(self, offset: int) -> SourcePosition:
        line, column = self._lines.place_of(offset)
        return SourcePosition(self.filename, line + self.first_line - 1, column)

    def __getitem__(self, piece: Piece) -> str:
        return piece if isinstance(piece, str) else self.text[piece.start : piece.end]


class Cursor:
    """Reads tokens. `token` is the next one, empty at the end of the text; `end` is where the last one read ends."""

    def __init__(self, source: Source, offset: int) -> None:
        self.source = source
        self.move_to(offset)

    def move_to(self, offset: int) -> None:
        match = _TOKEN.match(self.source.text, offset)
        assert match is not None
        self.end, self.start, self.token = offset, match.start(1), match[1]

    def after(self) -> Cursor:
        """Another cursor, one token ahead."""
        return Cursor(self.source, self.start + len(self.token))

    def error(self, message: str, hint: str | None = None) -> InputError:
        return InputError(self.source.position(self.start), message, hint=hint)

    def expected(self, what: str) -> InputError:
        shown = self.token[:40].encode("latin-1").decode(errors="replace")
        return self.error(f"expected {what}, found {f'{shown!r}' if shown else 'the end of the input'}")

    def take(self) -> Span:
        span = Span(self.start, self.start + len(self.token))
        self.move_to(span.end)
        return span

    def accept(self, token: str) -> bool:
        found = self.token == token
        if found:
            self.take()
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.expected(f"'{token}'")

    def take_matching(self, pattern: str, what: str) -> Span:
        if not re.match(pattern, self.token, re.ASCII):
            raise self.expected(what)
        return self.take()

    def group(self, opener: str) -> Span:
        """A bracket, its partner and all between them."""
        if self.token != opener:
            raise self.expected(f"'{opener}'")
        if self.start not in self.source.group_ends:
            raise self.error(f"this '{opener}' is never closed, or brackets inside it do not pair up")
        span = Span(self.start, self.source.group_ends[self.start])
        self.move_to(span.end)
        return span

    def each(self, opener: str) -> Iterator[None]:
        """Stop at each entry of a bracketed list, which the caller reads."""
        self.expect(opener)
        if self.token != _CLOSERS[opener]:
            yield
            while self.accept(","):
                yield
        self.expect(_CLOSERS[opener])

    def entry(self, what: str) -> Span:
        """Everything up to the comma or the bracket that ends an entry of a list."""
        start = self.start
        while self.token not in ("", ",", *_CLOSERS.values()):
            self.group(self.token) if self.token in _CLOSERS else self.take()
        if self.start == start:
            raise self.expected(what)
        return Span(start, self.end)

    def type(self) -> Span:
        start = self.start
        if self.token == "(":
            self.group("(")
            self.expect("->")
            if self.token == "(":
                return Span(start, self.group("(").end)
        self.take_matching(r"!?[A-Za-z_]", "a type")
        if self.token == "<":
            self.group("<")
        return Span(start, self.end)

    def through_aliases(self) -> Cursor:
        """A cursor at the definition of the type that comes next."""
        aliases, cursor = self.source.aliases, Cursor(self.source, self.start)
        while aliases.get(cursor.token, cursor.start) < cursor.start:
            cursor.move_to(aliases[cursor.token])
        return cursor


@dataclass
class Rewritten:
    """A new text that knows where in the old one each part of it came from."""

    parts: list[str] = field(default_factory=list)
    _starts: list[int] = field(default_factory=lambda: [0])
    _origins: list[Span] = field(default_factory=list)

    def append(self, text: str, origin: Span) -> None:
        self.parts.append(text)
        self._starts.append(self._starts[-1] + len(text))
        self._origins.append(origin)

    def origin_of(self, offset: int) -> int:
        part = min(bisect_right(self._starts, offset), len(self.parts)) - 1
        origin = self._origins[part]
        return min(origin.start + offset - self._starts[part], origin.end)


def rewrite(source: Source, translate: Callable[[Cursor], list[Piece] | None]) -> Rewritten:
    """Replace what `translate` reads at each landmark by the pieces it returns, which are rewritten in their turn."""
    result = Rewritten()
    pending: list[tuple[Piece, int]] = [(Span(0, len(source.text)), 0)]
    while pending:
        piece, origin = pending.pop()
        if isinstance(piece, str):
            result.append(piece, Span(origin, origin))
            continue
        for number in range(bisect_left(source.landmarks, piece.start), bisect_left(source.landmarks, piece.end)):
            landmark = source.landmarks[number]
            cursor = Cursor(source, landmark)
            pieces = translate(cursor)
            if pieces is not None:
                pending.append((Span(min(cursor.end, piece.end), piece.end), landmark))
                pending += _last_first(pieces, landmark)
                piece = Span(piece.start, landmark)
                break
        result.append(source[piece], piece)
    return result


def _last_first(pieces: list[Piece], landmark: int) -> Iterator[tuple[Piece, int]]:
    """Each piece with the offset that it stands for.

    The first is the landmark. Other new text stands for the old text that it leads up to, because MLIR reports an
    unexpected token at the end of the one before it.
    """
    origin = landmark
    for piece in reversed(pieces[1:]):
        origin = piece.start if isinstance(piece, Span) else origin
        yield piece, origin
    yield pieces[0], landmark
