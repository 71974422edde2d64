"""Making the shadow of a map fit its primal, before a derivative runs.

A derivative follows the same links in both. But the shape of a tree and the order of a hash table depend on how they
were filled, so with the same keys a node and its supposed shadow may still differ:

    std::map<int, double> p{{2, 1.0}, {1, 5.0}}, dp;        the root of p is 2
    for (auto [key, value] : p) dp[key] = 0;                the root of dp is 1

So `runtime/pairing.c` links the shadow's nodes as the primal's are linked. It remains a valid container with the same
entries. A shadow of another size is left alone, since the derivative may never look at it.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence

from mlir import ir

from enzyme_mlir.frontend.clang.extraction.containers import Part
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.symbols import Symbols

PAIR = "enzyme.pair_containers"


def pair_containers(symbols: Symbols, primal: ir.Value, shadow: ir.Value, parts: Sequence[Part], what: str) -> None:
    """Build the call for one argument. `what` starts the message for a shadow that cannot be made to fit."""
    records = [*_records(parts)]
    message = f"{what} holds a hash table whose nodes do not match its primal's\nhint: copy the primal, and clear that"
    description, count = llvm.string(symbols, b"".join(records)), build.constant(llvm.integer(), len(records))
    llvm.call_library(symbols, PAIR, [primal, shadow, description, count, llvm.string(symbols, message)])


def _records(parts: Sequence[Part]) -> Iterator[bytes]:
    for part in parts:
        key, value = [*_records(part.key)], [*_records(part.value)]
        yield struct.pack("6q", part.kind, part.offset, part.size, part.count, len(key), len(value))
        yield from (*key, *value)
