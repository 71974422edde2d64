"""The output of torch-mlir has ops of its own for scans, scatters, sorts and attention. It can turn them into loops."""

from __future__ import annotations

import importlib
import re

from mlir import ir

from enzyme_mlir.dialect.reader import parse_stock
from enzyme_mlir.dialect.scanner import COMMENT, STRING
from enzyme_mlir.support.errors import InputError, MissingPackageError

_OPS = re.compile(rf'{COMMENT}|(?P<op>"tm_tensor\.\w+"\s*\(|(?<![\w$.%@#!^])tm_tensor\.\w)|{STRING}'.encode())
_TO_LOOPS = "builtin.module(func.func(tm-tensor-bufferize, tm-tensor-to-loops))"


def has_tm_tensor_ops(text: bytes) -> bool:
    """Whether MLIR text needs `parse`."""
    return b"tm_tensor." in text and any(match["op"] for match in _OPS.finditer(text))


def parse(text: bytes, context: ir.Context) -> ir.Module:
    """The module with loops for those ops. It crosses from torch-mlir's own MLIR as text."""
    try:
        theirs, passes = (importlib.import_module(f"torch_mlir.{name}") for name in ("ir", "passmanager"))
    except ImportError as error:
        hint = "install it with: pip install torch-mlir. Or use from_torch, which does without"
        raise MissingPackageError(None, f"reading tm_tensor ops needs torch-mlir: {error}", hint=hint) from None
    with theirs.Context() as own:
        importlib.import_module("torch_mlir.dialects.torch").register_dialect(own)
        to_loops = passes.PassManager.parse(_TO_LOOPS)
        nothing = theirs.Module.parse("")
        to_loops.run(nothing.operation)  # Only this loads the dialect.
        own.allow_unregistered_dialects = True  # For ours.
        try:
            module = theirs.Module.parse(text)
            to_loops.run(module.operation)
        except theirs.MLIRError as error:
            raise InputError(None, "torch-mlir cannot turn the tm_tensor ops into loops", notes=[str(error)]) from None
        return parse_stock(module.operation.get_asm(enable_debug_info=True).encode(), context)
