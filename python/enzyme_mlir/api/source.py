"""A program as the user gave it, with the choices that hold for all of its functions.

Setting up an MLIR Context takes longer than loading compiled code. So what a request needs to know of a text is
cached too, and the text is parsed again only when something has to be compiled.
"""

from __future__ import annotations

import codecs
import ctypes
import difflib
import functools
import hashlib
import os
import pickle
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir import dialect
from enzyme_mlir.backend.cache import cached
from enzyme_mlir.backend.loader import shared_library
from enzyme_mlir.backend.settings import Settings
from enzyme_mlir.dialect.reader import read
from enzyme_mlir.support.errors import InputError, SourcePosition, position_of
from enzyme_mlir.support.symbols import has_body, name_of
from enzyme_mlir.support.traversal import body_of, ops_in

# MLIR's passes must not run twice at once in one Context, and a child must not inherit a compilation half done.
compiling = threading.RLock()
os.register_at_fork(before=compiling.acquire, after_in_parent=compiling.release, after_in_child=compiling.release)


@dataclass(frozen=True)
class Choices:
    settings: Settings
    plan: bool
    libraries: tuple[str, ...]


@dataclass(frozen=True)
class Outline:
    """Of one function."""

    position: SourcePosition | None
    argument_names: list[str]
    buffers: list[int]


class Source:
    """`content` tells this program from any other. `module` is never changed."""

    def __init__(
        self, content: bytes, make_module: Callable[[], ir.Operation], outlines: dict[str, Outline], choices: Choices
    ) -> None:
        self._make_module, self.outlines, self.choices = make_module, outlines, choices
        self.key = (hashlib.sha256(content).hexdigest(), choices.settings, choices.plan)
        self._content = content
        self.libraries = [shared_library(_open(path)) for path in choices.libraries]

    @staticmethod
    def of_text(text: bytes, filename: str, choices: Choices) -> Source:
        text = text.removeprefix(codecs.BOM_UTF8)  # Columns count from after it.

        @functools.cache
        def parse() -> ir.Operation:
            return read(text, filename, dialect.new_context()).operation.clone(False).operation

        content = os.fsencode(filename) + b"\0" + text
        key = ("outlines", hashlib.sha256(content).hexdigest())
        outlines = pickle.loads(cached(key, lambda: pickle.dumps(_outlines(parse(), text, filename))))
        return Source(content, parse, outlines, choices)

    @staticmethod
    def of_module(module: ir.Operation, choices: Choices) -> Source:
        """Takes a verified module over."""
        content = module.get_asm(binary=True, enable_debug_info=True, print_generic_op_form=True)
        return Source(content, lambda: module, _outlines(module, b"", ""), choices)

    @property
    def module(self) -> ir.Operation:
        return self._make_module()

    def outline(self, name: str) -> Outline:
        if not isinstance(name, str) or name not in self.outlines:
            similar = difflib.get_close_matches(str(name), self.outlines, 5, 0)
            hint = f"it has {', '.join(map(repr, similar))}" if similar else None
            raise InputError(None, f"the program has no function {name!r} with a body", hint=hint)
        return self.outlines[name]

    def line(self, position: SourcePosition) -> str:
        """The line of the text that was read; "" for a position anywhere else."""
        filename, _, text = self._content.partition(b"\0")
        lines = text.split(b"\n", position.line) if filename == os.fsencode(position.file) else []
        return lines[position.line - 1].decode(errors="replace") if 0 < position.line <= len(lines) else ""

    @contextmanager
    def working_copy(self) -> Iterator[ir.Operation]:
        with compiling, self.module.context, self.module.location:
            yield self.module.clone(False).operation


def _outlines(module: ir.Operation, text: bytes, filename: str) -> dict[str, Outline]:
    lines, outlines = text.split(b"\n"), {}

    def spelling(argument: ir.BlockArgument) -> str:
        """MLIR forgets the names of values, but a location says where each is written."""
        at = position_of(argument.location)
        is_here = at is not None and at.file == filename and 0 < at.line <= len(lines)
        found = re.match(rb"%([\w$.-]+)", lines[at.line - 1][at.column - 1 :]) if at and is_here else None
        return found[1].decode() if found else f"arg{argument.arg_number}"

    for op in ops_in(body_of(module)):
        if op.name == "func.func" and has_body(op):
            arguments = list(body_of(op).arguments)
            buffers = [argument.arg_number for argument in arguments if isinstance(argument.type, ir.MemRefType)]
            outlines[name_of(op)] = Outline(position_of(op.location), [*map(spelling, arguments)], buffers)
    return outlines


def _open(path: str) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(os.path.abspath(path) if os.path.exists(path) else path)
    except OSError as error:
        raise InputError(None, f"cannot load a library: {error}") from None
