"""Enzyme's own syntax, which MLIR's parser and printer do not know."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.dialect.printer import print_module
from enzyme_mlir.dialect.verifier import verify
from enzyme_mlir.embed.builders import register
from enzyme_mlir.embed.derivatives import Module, as_module
from enzyme_mlir.frontend.stablehlo.reading import read
from enzyme_mlir.support.errors import ArgumentError


def parse(text: str | bytes, context: ir.Context | None = None, *, filename: str = "<text>") -> ir.Module:
    """As `ir.Module.parse`, for text in which there may be `enzyme` ops."""
    if not isinstance(text, str | bytes):
        raise ArgumentError(None, f"parse takes text, not a {type(text).__name__}")
    register(context)
    return read(text, filename, ir.Context.current if context is None else context)


def to_text(module: Module) -> str:
    """As `str(module)`, with `enzyme` ops in their own syntax."""
    op = as_module(module)
    verify(op)
    return print_module(op)
