"""A program as the user gave it, with the choices that hold for all of its functions."""

from __future__ import annotations

import ctypes
import difflib
import hashlib
import os
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from mlir import ir

from enzyme_mlir.backend.loader import shared_library
from enzyme_mlir.backend.settings import Settings
from enzyme_mlir.support.errors import InputError, position_of
from enzyme_mlir.support.symbols import has_body, name_of
from enzyme_mlir.support.traversal import body_of, ops_in

# MLIR's passes must not run twice at once in one Context, and a child must not inherit a compilation half done.
_compiling = threading.RLock()
os.register_at_fork(before=_compiling.acquire, after_in_parent=_compiling.release, after_in_child=_compiling.release)


class Source:
    """`module` is never changed. `text`, if there is one, is what its locations point into."""

    def __init__(
        self,
        module: ir.Operation,
        text: bytes,
        settings: Settings,
        *,
        plan: bool = True,
        libraries: Sequence[str | os.PathLike[str]] = (),
    ) -> None:
        self.module, self.settings, self.plan = module, settings, plan
        self.library_paths = [os.fspath(path) for path in libraries]
        self.libraries = [shared_library(_open(path)) for path in self.library_paths]
        self.functions = {name_of(op): op for op in ops_in(body_of(module)) if op.name == "func.func" and has_body(op)}
        self._lines = text.split(b"\n")
        self._file = file.file if (file := position_of(module.location)) else None
        printed = module.get_asm(binary=True, enable_debug_info=True, print_generic_op_form=True, assume_verified=True)
        self.key = (hashlib.sha256(printed + text).hexdigest(), settings, plan)

    def function(self, name: str) -> ir.Operation:
        if not isinstance(name, str) or name not in self.functions:
            similar = difflib.get_close_matches(str(name), self.functions, 5, 0)
            hint = f"it has {', '.join(map(repr, similar))}" if similar else None
            raise InputError(None, f"the program has no function {name!r} with a body", hint=hint)
        return self.functions[name]

    def argument_names(self, name: str) -> list[str]:
        """MLIR forgets them, but a location says where each is written. An unknown name is `argN`."""
        names = []
        for number, argument in enumerate(body_of(self.function(name)).arguments):
            at = position_of(argument.location)
            is_ours = at is not None and at.file == self._file and 0 < at.line <= len(self._lines)
            found = re.match(rb"%([\w$.-]+)", self._lines[at.line - 1][at.column - 1 :]) if at and is_ours else None
            names.append(found[1].decode() if found else f"arg{number}")
        return names

    @contextmanager
    def working_copy(self) -> Iterator[ir.Operation]:
        with _compiling, self.module.context, self.module.location:
            yield self.module.clone(False).operation


def _open(path: str) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(os.path.abspath(path) if os.path.exists(path) else path)
    except OSError as error:
        raise InputError(None, f"cannot load a library: {error}") from None
