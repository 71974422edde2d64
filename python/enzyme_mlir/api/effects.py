"""Which of its buffer arguments a function may write."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.support.traversal import body_of, users_of

_READERS = ("memref.load", "affine.load", "memref.dim")


def written_arguments(module: ir.Operation, function: ir.Operation) -> tuple[int, ...]:
    return tuple(
        position
        for position, argument in enumerate(body_of(function).arguments)
        if isinstance(argument.type, ir.MemRefType) and any(user.name not in _READERS for user in users_of(argument))
    )
