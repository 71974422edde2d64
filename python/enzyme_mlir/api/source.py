"""A program as the user gave it, with the choices that hold for all of its functions.

Setting up an MLIR Context takes longer than loading compiled code. So the outline of each function is cached too, and
the text is parsed again only when something has to be compiled.
"""

from __future__ import annotations

import codecs
import difflib
import hashlib
import os
import pickle
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Literal

from mlir import ir

from enzyme_mlir import dialect
from enzyme_mlir.api.entries.values import is_differentiable
from enzyme_mlir.backend.cache import cached
from enzyme_mlir.backend.numpy_symbols import numpy_blas
from enzyme_mlir.backend.settings import Settings
from enzyme_mlir.dialect.reader import parse_stock
from enzyme_mlir.frontend.flang.names import is_of_library
from enzyme_mlir.frontend.python.wording import errors_in_python_words, is_python
from enzyme_mlir.frontend.stablehlo.reading import read
from enzyme_mlir.ir import marks
from enzyme_mlir.ir.symbols import has_body, name_of, parameter_name
from enzyme_mlir.ir.traversal import body_of, find, ops_in
from enzyme_mlir.native.loader import shared_library
from enzyme_mlir.passes.extensions import load_installed
from enzyme_mlir.passes.implicit import expand_implicit
from enzyme_mlir.support.errors import InputError, SourcePosition, as_text, position_of

Language = Literal["mlir", "c", "python"]
"""Whose words the messages about a function are in. Those of C become Fortran's where the file is Fortran."""

# MLIR's passes must not run twice at once in one Context, and a child must not inherit a compilation half done.
compiling = threading.RLock()
os.register_at_fork(before=compiling.acquire, after_in_parent=compiling.release, after_in_child=compiling.release)


@dataclass(frozen=True)
class Choices:
    """The `LoadOptions`, with their defaults filled in."""

    settings: Settings
    plan: bool
    libraries: tuple[str, ...]
    checks_bounds: bool = True
    """False for a front end that has checked every access itself."""


@dataclass(frozen=True)
class Outline:
    """What can be asked of one function without parsing the program."""

    position: SourcePosition | None
    argument_names: list[str]
    buffers: list[int]
    floats: list[int]
    result_count: int
    language: Language


def in_own_words(argument_names: Sequence[str], language: Language) -> AbstractContextManager[None]:
    """Restate the errors about one function in the words of its language."""
    if language == "python":
        return errors_in_python_words(argument_names)
    if language == "mlir":
        return nullcontext()
    from enzyme_mlir.frontend.clang.wording.phrases import errors_in_c_words

    return errors_in_c_words(argument_names)


def _fortran_symbol(name: str) -> int | None:
    if not is_of_library(name):
        return None
    from enzyme_mlir.frontend.flang.library import loaded_library

    return loaded_library()(name)


@dataclass(frozen=True)
class _Text:
    """A file as the user gave it: MLIR text or bytecode."""

    data: bytes
    filename: str

    @property
    def digest(self) -> str:
        return hashlib.sha256(os.fsencode(self.filename) + b"\0" + self.data).hexdigest()

    def parse(self) -> ir.Operation:
        return read(self.data, self.filename, dialect.new_context()).operation.clone(False).operation


@dataclass(frozen=True)
class _Printed(_Text):
    """What MLIR printed of a verified module, which the limits on a user's text do not bind."""

    def parse(self) -> ir.Operation:
        context = dialect.new_context()
        context.allow_unregistered_dialects = True  # The module's own Context may have.
        return parse_stock(self.data, context).operation.clone(False).operation


class Source:
    """`key` tells this program from any other. `module` is never changed. A pickle holds the text."""

    def __init__(
        self, text: _Text, outlines: dict[str, Outline], choices: Choices, module: ir.Operation | None = None
    ) -> None:
        # The working directory may change before an export, or differ where a pickle is opened.
        paths = tuple(os.path.abspath(path) if os.path.exists(path) else path for path in choices.libraries)
        self._text, self._module, self.outlines = text, module, outlines
        self.choices = replace(choices, libraries=paths)
        names = [each.argument_names for each in outlines.values()]
        self.key = (text.digest, choices.settings, choices.plan, choices.checks_bounds, names)
        self.libraries = [*map(shared_library, paths), _fortran_symbol]

    @staticmethod
    def of_text(data: bytes, filename: str, choices: Choices) -> Source:
        text = _Text(data.removeprefix(codecs.BOM_UTF8), filename)  # Columns count from after it.
        module = None

        def outline() -> bytes:
            nonlocal module
            module = text.parse()
            return pickle.dumps(_outlines(module, text.data, as_text(filename)))

        outlines = pickle.loads(cached(("outlines", text.digest), outline))
        return Source(text, outlines, choices, module)

    @staticmethod
    def of_module(module: ir.Operation, choices: Choices) -> Source:
        """Take a verified module over."""
        text = _Printed(module.get_asm(binary=True, enable_debug_info=True, print_generic_op_form=True), "")
        return Source(text, _outlines(module, b"", ""), choices, module)

    def edited(self, module: ir.Operation) -> Source:
        """The program of a changed copy of the module, whose functions have the same parameters."""
        return Source(Source.of_module(module, self.choices)._text, self.outlines, self.choices, module)

    def with_names(self, function: str, names: list[str]) -> Source:
        """The same program, with other names for the arguments of one function."""
        outlines = self.outlines | {function: replace(self.outline(function), argument_names=names)}
        return Source(self._text, outlines, self.choices, self._module)

    def __reduce__(self) -> tuple[object, ...]:
        return _unpickled, (self._text, self.outlines, self.choices)

    @property
    def module(self) -> ir.Operation:
        with compiling:
            if self._module is None:
                self._module = self._text.parse()
            return self._module

    def outline(self, name: str) -> Outline:
        if not isinstance(name, str) or name not in self.outlines:
            similar = difflib.get_close_matches(str(name), self.outlines, 5, 0)
            hint = f"it has {', '.join(map(repr, similar))}" if similar else None
            raise InputError(None, f"the program has no function {name!r} with a body", hint=hint)
        return self.outlines[name]

    def in_own_words(self, name: str) -> AbstractContextManager[None]:
        outline = self.outline(name)
        return in_own_words(outline.argument_names, outline.language)

    def line(self, position: SourcePosition) -> str:
        """The line of the text that was read; "" for a position anywhere else."""
        lines = self._text.data.split(b"\n", position.line) if position.file == as_text(self._text.filename) else []
        return lines[position.line - 1].decode(errors="replace") if 0 < position.line <= len(lines) else ""

    @contextmanager
    def working_copy(self) -> Iterator[ir.Operation]:
        """A copy of the module to change, with its Context entered and the compiler's lock held.

        It has parallel loops for the directives of OpenMP, and its implicit functions are expanded.
        """
        with compiling, self.module.context, self.module.location:
            copy = self.module.clone(False).operation
            if find(copy, "omp."):
                from enzyme_mlir.prepare.openmp.directives import rewrite_module

                rewrite_module(copy)
            expand_implicit(copy)
            yield copy


def _unpickled(text: _Text, outlines: dict[str, Outline], choices: Choices) -> Source:
    """This process may not have loaded a program yet, and its NumPy may have another BLAS."""
    load_installed()
    return Source(text, outlines, replace(choices, settings=replace(choices.settings, blas=numpy_blas())))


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
            names = [parameter_name(op, each.arg_number) or spelling(each) for each in arguments]
            floats = [argument.arg_number for argument in arguments if is_differentiable(argument.type)]
            count, position = len(op.attributes["function_type"].value.results), position_of(op.location)
            language: Language = "c" if marks.FROM_C.is_on(op) else "python" if is_python(name_of(op)) else "mlir"
            outlines[name_of(op)] = Outline(position, names, buffers, floats, count, language)
    return outlines
