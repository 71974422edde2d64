"""Diagnostics as `mlir-opt` treats them: shown above the line they are about, or checked against comments."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from enzyme_mlir.support.errors import EnzymeError, SourcePosition

_EXPECTATION = re.compile(
    r"expected-(?P<severity>error|warning|remark|note|hint)(?P<regex>-re)? *"
    r"(?:@(?P<where>[+-]\d{1,9}|above|below|unknown))? *\{\{(?P<text>.*)\}\}"
)
_LONGEST_SHOWN = 400


@dataclass(frozen=True)
class Diagnostic:
    position: SourcePosition | None
    severity: str
    message: str


def diagnostics_of(error: EnzymeError) -> list[Diagnostic]:
    notes = [Diagnostic(note.position, "note", note.message) for note in error.notes]
    hints = [Diagnostic(None, "hint", error.hint)] if error.hint else []
    return [Diagnostic(error.position, "error", error.message), *notes, *hints]


@dataclass(frozen=True)
class Chunk:
    """An input file, or the part of one between two split markers."""

    data: bytes
    filename: str
    first_line: int = 1

    def render(self, diagnostic: Diagnostic) -> str:
        position = diagnostic.position
        heading = f"{f'{position}: ' if position else ''}{diagnostic.severity}: {diagnostic.message}\n"
        return heading + (self._quote_line(position) if position and position.file == self.filename else "")

    def _quote_line(self, position: SourcePosition) -> str:
        index, lines = position.line - self.first_line, self.data.split(b"\n")
        if not 0 <= index < len(lines) or len(lines[index]) > _LONGEST_SHOWN:
            return ""
        line = lines[index].decode("utf-8-sig", errors="replace").rstrip()
        if not line.replace("\t", " ").isprintable() or "\ufffd" in line:
            return ""
        before = line.encode()[: max(position.column - 1, 0)].decode(errors="ignore")
        indent = re.sub(r"[^\t]", " ", before)
        return f"{line}\n{indent}^\n"

    def discrepancies(self, produced: Sequence[Diagnostic]) -> Iterator[Diagnostic]:
        """Errors for what was expected and not produced, and the reverse. Notes and hints need not be expected."""
        unexpected = list(produced)
        for position, line, match in self._expectations():
            try:
                pattern = _pattern(match["text"]) if match["regex"] else re.compile(re.escape(match["text"]))
            except re.error as error:
                yield Diagnostic(position, "error", f"invalid regular expression: {error}")
                continue
            found = [each for each in unexpected if _fits(each, match["severity"], line, pattern)]
            if found:
                unexpected.remove(found[0])
            else:
                message = f'expected {match["severity"]} "{match["text"]}" was not produced'
                yield Diagnostic(position, "error", message)
        for each in unexpected:
            if each.severity not in ("note", "hint"):
                yield Diagnostic(each.position, "error", f"unexpected {each.severity}: {each.message}")

    def _expectations(self) -> Iterator[tuple[SourcePosition, int | None, re.Match[str]]]:
        """Where each stands, the line that it is about, and what it says."""
        lines = enumerate(self.data.decode(errors="replace").split("\n"), self.first_line)
        found = {number: match for number, line in lines if (match := _EXPECTATION.search(line))}
        for number, match in found.items():
            where, target = match["where"] or "+0", number
            if where in ("above", "below"):
                while target in found:
                    target += 1 if where == "below" else -1
            elif where != "unknown":
                target += int(where)
            position = SourcePosition(self.filename, number, match.start() + 1)
            yield position, None if where == "unknown" else target, match


def _pattern(text: str) -> re.Pattern[str]:
    """Literal text with regular expressions in {{ }}."""
    parts = re.split(r"\{\{(.*?)\}\}", text)
    return re.compile("".join(f"(?:{part})" if number % 2 else re.escape(part) for number, part in enumerate(parts)))


def _fits(diagnostic: Diagnostic, severity: str, line: int | None, pattern: re.Pattern[str]) -> bool:
    actual_line = diagnostic.position.line if diagnostic.position else None
    return (diagnostic.severity, actual_line) == (severity, line) and pattern.search(diagnostic.message) is not None
