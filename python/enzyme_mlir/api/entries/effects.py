"""What a function may do to its buffer arguments."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from mlir import ir

from enzyme_mlir.api.customisation import load_rules
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.ir.traversal import body_of, find, users_of

if TYPE_CHECKING:
    from enzyme_mlir.analysis.summary import Summary

_READERS = ("memref.load", "affine.load", "memref.dim")


@dataclass(frozen=True)
class Effects:
    """The positions of the buffer arguments that a function may write, and may free."""

    written: tuple[int, ...] = ()
    freed: tuple[int, ...] = ()


def effects_of(module: ir.Operation, function: ir.Operation) -> Effects:
    """Runs the points-to analysis only if some buffer argument is used for more than loads."""
    doubtful = [
        position
        for position, argument in enumerate(body_of(function).arguments)
        if isinstance(argument.type, ir.MemRefType) and any(user.name not in _READERS for user in users_of(argument))
    ]
    if not doubtful:
        return Effects()
    # An address that has become an integer can be written through, unseen, unless it is only compared.
    addresses = [op.result for op in find(module, "memref.extract_aligned_pointer_as_index")]
    leaks = any(user.name != "arith.cmpi" for address in addresses for user in users_of(address))
    summary = summary_of(module, name_of(function))
    changed = {*summary.writes, *summary.clobbers}
    return Effects(
        written=tuple(position for position in doubtful if leaks or summary.arguments[position] in changed),
        freed=tuple(position for position in doubtful if summary.arguments[position] in summary.frees),
    )


def summary_of(module: ir.Operation, name: str) -> Summary:
    """The points-to summary of a function. It is made from a copy of the module, with its requests lowered."""
    load_rules()
    from enzyme_mlir.analysis.program import Program
    from enzyme_mlir.passes.differentiate import Options
    from enzyme_mlir.passes.pipeline import lower_requests
    from enzyme_mlir.prepare.copies import PreparedCopies

    copy = module.clone(False).operation
    lower_requests(copy, Options())
    prepared = PreparedCopies(Symbols(copy))
    return Program(prepared.definition, prepared.callees_first).summary(name)
