"""Reading any MLIR that a user gives. jaxlib is needed, and imported, only if that is StableHLO."""

from __future__ import annotations

import importlib
import re
import subprocess
import sys

from mlir import ir

from enzyme_mlir.dialect import reader
from enzyme_mlir.dialect.scanner import COMMENT, STRING
from enzyme_mlir.frontend.torch import tm_tensor
from enzyme_mlir.support import extras
from enzyme_mlir.support.errors import InputError, MissingPackageError, SourcePosition

_DIALECTS = r"(?:stablehlo|chlo|vhlo)"
_OPS = re.compile(rf'{COMMENT}|(?P<op>"{_DIALECTS}\.\w+"\s*\(|(?<![\w$.%@#!^]){_DIALECTS}\.\w)|{STRING}'.encode())
_DIALECT_NAMES = re.compile(rf"{_DIALECTS}\0".encode())


def read(text: str | bytes, filename: str, context: ir.Context, *, first_line: int = 1) -> ir.Module:
    """As `dialect.reader.read`. StableHLO is lowered on the way, and the ops of other dialects among it are kept."""
    data = text.encode(errors="surrogatepass") if isinstance(text, str) else text
    if not _is_stablehlo(data):
        parse = tm_tensor.parse if tm_tensor.has_tm_tensor_ops(data) else None
        return reader.read(data, filename, context, first_line=first_line, parse=parse)
    start = SourcePosition(filename, first_line, 1)
    try:
        jaxlib = importlib.import_module("jaxlib")
    except ImportError:
        hint = extras.how_to_install("jax")
        raise MissingPackageError(start, "this is StableHLO, and reading that needs jaxlib", hint=hint) from None
    extras.check_version(jaxlib)
    if data.startswith(reader.BYTECODE_MAGIC):
        data = _bytecode_as_text(data, start)
    return reader.read(data, filename, context, first_line=first_line, parse=_parse)


def _is_stablehlo(data: bytes) -> bool:
    if b"hlo" not in data:
        return False
    if data.startswith(reader.BYTECODE_MAGIC):
        return _DIALECT_NAMES.search(data) is not None
    return any(match["op"] for match in _OPS.finditer(data))


def _parse(text: bytes, context: ir.Context) -> ir.Module:
    from enzyme_mlir.frontend.stablehlo.functions import translate
    from enzyme_mlir.frontend.stablehlo.jaxlib import parse

    with context, ir.Location.unknown():
        return translate(parse(text))


def _bytecode_as_text(data: bytes, start: SourcePosition) -> bytes:
    """MLIR's reader of bytecode trusts its input, and may crash. So it runs in another process."""
    command = [sys.executable, "-m", "enzyme_mlir.frontend.stablehlo.jaxlib"]
    child = subprocess.run(command, input=data, capture_output=True, check=False)
    if child.returncode:
        notes = child.stderr.decode(errors="replace").strip().splitlines()[-1:]
        hint = "it is damaged, or of a later version than this jaxlib"
        raise InputError(start, "jaxlib cannot read this bytecode", notes=notes, hint=hint)
    return child.stdout
