"""Writing small functions of LLVM IR as text."""

from __future__ import annotations

import itertools


class Writer:
    """The body of one function."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._numbers = itertools.count()
        self.block = "start"

    def do(self, instruction: str) -> None:
        self._lines.append(f"  {instruction}")

    def let(self, instruction: str) -> str:
        """Write an instruction, and return the name of its result."""
        name = f"%v{next(self._numbers)}"
        self.do(f"{name} = {instruction}")
        return name

    def label(self) -> str:
        return f"b{next(self._numbers)}"

    def begin(self, label: str) -> None:
        self._lines.append(f"{label}:")
        self.block = label

    def require(self, condition: str, otherwise: str) -> None:
        """Go on if `condition` holds, else jump."""
        onward = self.label()
        self.do(f"br i1 {condition}, label %{onward}, label %{otherwise}")
        self.begin(onward)

    def define(self, head: str) -> str:
        return "\n".join([f"define {head} {{", "start:", *self._lines, "}", ""])


def string_constant(name: str, text: str) -> str:
    """A global that holds any text, as a C string."""
    content = text.encode(errors="replace") + b"\0"
    escaped = "".join(f"\\{byte:02X}" for byte in content)
    return f'{name} = private constant [{len(content)} x i8] c"{escaped}"\n'
