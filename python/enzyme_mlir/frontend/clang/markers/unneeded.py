"""Memory for an `enzyme_dupnoneed` pointer that has none.

A caller that wants only the shadow often passes null for the primal, as for the gradient in a Hessian-vector product.
But the derivative may still add to the primal, read back what it stored, or hand it to a callee. So for the length of
the call, `runtime/loans.c` puts zeros in its place. We know no size, so it reserves addresses and pays only for the
pages that are used. A pointer that has memory is left as it is, since another argument may read that memory.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce

from mlir import ir

from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.symbols import Symbols

BORROW, GIVE_BACK = "enzyme.borrow", "enzyme.give_back"
_FIRST_PAGE = 4096


def offer(symbols: Symbols) -> None:
    """Say that this module can be linked with `loans.c`."""
    llvm.declare_library(symbols, BORROW, [llvm.pointer()], [llvm.pointer()])


def have_storage(pointers: Sequence[ir.Value]) -> ir.Value:
    """Build the test that `with_storage` would leave each of these as it is."""
    addresses = [build.value("llvm.ptrtoint", [each], llvm.integer()) for each in pointers]
    return build.compare("uge", reduce(partial(build.integer, "minui"), addresses), _FIRST_PAGE)


@contextmanager
def with_storage(symbols: Symbols, given: ir.Value) -> Iterator[ir.Value]:
    """The pointer to use in place of `given`."""
    if symbols.find(BORROW) is None:
        yield given
        return
    used = llvm.call(BORROW, [given], [llvm.pointer()]).result
    yield used
    llvm.call_library(symbols, GIVE_BACK, [given, used])
