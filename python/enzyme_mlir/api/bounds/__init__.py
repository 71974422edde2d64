"""Checking every access of a program, so that no argument can take it outside its arrays.

Each op says what it needs, as assertions. Nearly all of them depend only on sizes, counters and arrays of indices.
Those go to a *dry run*, which the entry calls first:

    func @f(%x, %where)                    func @f_dry_run(%x, %where)
      for i in 0..n:                         for i in 0..n:
        s += sin(x[where[i]])                  assert i < len(where);  assert where[i] < len(x)

The function itself stays as it was, so it is differentiated and optimised as if there were no checks, and its adjoint
needs none. The back end then replaces the loops of the dry run by a test of their extremes (`backend/assertions/`).
An assertion that depends on a float, or on memory that the function writes, stays where the access is.

    checks, numbers                     the table of ops, and the terms in which its entries are written
    cells, shapes, vectors, shadows     the entries
    sizes, rooms, callers               how large an array is, and where a pointer stands in one
    lookups, escapes                    the same for a pointer that has been through memory, at run time
    dry_run, flattening, slicing        building the dry run
    promises                            dropping what the program assumes and its caller need not keep
"""

from __future__ import annotations

from collections.abc import Collection, Sequence

from mlir import ir

from enzyme_mlir.api.bounds import cells, shapes, vectors  # noqa: F401 (they fill the table)
from enzyme_mlir.api.bounds.checks import Checks
from enzyme_mlir.api.bounds.dry_run import build_dry_run
from enzyme_mlir.api.bounds.escapes import escapes_in, fill_table
from enzyme_mlir.api.bounds.lookups import World
from enzyme_mlir.api.bounds.promises import (
    fail_instead_of_stopping,
    forget_alignment,
    forget_that_buffers_differ,
    require_allocations,
)
from enzyme_mlir.api.bounds.rooms import limit_block_sizes
from enzyme_mlir.api.bounds.shadows import expect_shapes_of_adjoints
from enzyme_mlir.api.entries.storage import Overlaps
from enzyme_mlir.backend.lowering.expansions import LOOP_NESTS
from enzyme_mlir.interfaces.registry import model_of
from enzyme_mlir.ir import marks
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.ir.traversal import body_of, find, ops_in, walk
from enzyme_mlir.passes.regions import outline_regions


def check_accesses(
    function: ir.Operation, argument_names: Sequence[str], written: Collection[int], overlaps: Overlaps, world: World
) -> ir.Operation | None:
    """Guard all the functions of a module, of which Python calls this one. Returns its dry run, if it needs one."""
    module = function.parent
    outline_regions(module)
    symbols = Symbols(module)
    _decompose(module, symbols)
    for request in find(module, "enzyme.autodiff"):
        expect_shapes_of_adjoints(request, symbols)
    forget_alignment(module)
    require_allocations(module)
    fail_instead_of_stopping(module)
    if overlaps:
        forget_that_buffers_differ(module)
    if marks.IN_BOUNDS.is_on(module):
        return None

    names = [f"argument {position} ({name})" for position, name in enumerate(argument_names)]
    changing = {*written, *(position for group in overlaps for position in group)}
    functions = [op for op in ops_in(body_of(module)) if op.name in ("func.func", "enzyme.custom_reverse_rule")]
    dry_run = build_dry_run(function, symbols, names, [n for n in range(len(names)) if n not in changing], world)

    checks = Checks(symbols, dict(zip(body_of(function).arguments, names, strict=True)), world)
    escapes = escapes_in(functions, checks.rooms)
    limit_block_sizes(module, checks.rooms)
    unfollowed = [op for each in functions if name_of(each) not in dry_run.covered for op in walk(each)]
    for op in dict.fromkeys([*unfollowed, *dry_run.missed]):
        checks.guard(op)
    fill_table(function, escapes, checks.rooms)
    return dry_run.function


def _decompose(module: ir.Operation, symbols: Symbols) -> None:
    """An op that stands for nests of loops is rewritten as those, and checked in that form."""
    for op in reversed(find(module, *LOOP_NESTS)):
        if rewrite := model_of(op).rewrite:
            with ir.InsertionPoint(op), op.location:
                rewrite(op, symbols)
