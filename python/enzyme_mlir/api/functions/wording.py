"""Restating what the compiler's core says of MLIR, for someone who wrote Python."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

from enzyme_mlir.support.errors import EnzymeError, Note

PREFIX = "py."
"""Of the function's symbol. Without it, a function called `tanh` would be taken for the C library's."""


def in_python_words(text: str) -> str:
    return re.sub(rf"'{re.escape(PREFIX)}(\w+?)(_(call|value_and_grad|grad|jvp|vjp|hvp|batch))?'", r"'\1'", text)


@contextmanager
def errors_in_python_words() -> Iterator[None]:
    try:
        yield
    except EnzymeError as error:
        error.message = in_python_words(error.message)
        error.notes = [Note(in_python_words(note.message), note.position) for note in error.notes]
        error.hint = error.hint and in_python_words(error.hint)
        error.args = (error.message,)
        raise
