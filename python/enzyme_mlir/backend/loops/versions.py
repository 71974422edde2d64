"""Two versions of a loop over C's arrays, which may overlap for all we know, and hardly ever do.

    for i: a[i] += b[i]        if the cells of a that it touches are apart from those of b:
                                   for i: a'[i] += b'[i]        on views that say so
                               else:
                                   for i: a[i] += b[i]

The views are apart only during one run of the loop. That cannot mislead the analysis of an outer loop, which also sees
the accesses of the second version.
"""

from __future__ import annotations

from functools import reduce
from itertools import combinations

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, Kind, is_transparent
from enzyme_mlir.analysis.aliases import has_extent, may_alias
from enzyme_mlir.analysis.dependence import shared_accesses
from enzyme_mlir.backend.loops.accumulations import find_accumulations
from enzyme_mlir.backend.loops.forwarding import forward_stores
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.cloning import clone_with, replace
from enzyme_mlir.ir.loops import Loop, keep_as_written, loop_ops
from enzyme_mlir.ir.memrefs import is_view
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.traversal import walk

_MOST_PAIRS = 16
_FEWEST_TRIPS = 8


def version_loops(function: ir.Operation, *, strict: bool) -> None:
    """Accumulations are found first, because they commute and so need no test."""
    if not any(map(is_view, walk(function))):
        return
    forward_stores(function)
    find_accumulations(function, strict=strict)
    for op in loop_ops(function):
        loop = Loop(op)
        if pairs := _doubtful_pairs(loop):
            with ir.InsertionPoint(op), op.location:
                results = _both_versions(loop, pairs)
            replace(op, results)


def _doubtful_pairs(loop: Loop) -> list[tuple[ir.Value, ir.Value]]:
    """The buffers that may overlap and matter, if a test can settle it for all of them."""
    if not loop.is_normal or loop.is_final or any(len(op.regions) for op in loop.ops):
        return []
    shared = shared_accesses(loop)
    if all(map(has_extent, shared)) or not is_transparent(loop.op):
        return []
    written = [buffer for buffer, accesses in shared.items() if any(each.kind is not Kind.LOAD for each in accesses)]
    pairs = [pair for pair in combinations(shared, 2) if any(each in written for each in pair) and may_alias(*pair)]
    if all(access.kind is Kind.ACCUMULATE for pair in pairs for buffer in pair for access in shared[buffer]):
        return []  # Accumulations commute, whether their shadows overlap or not.
    is_testable = all(_is_steady(access, loop) for pair in pairs for buffer in pair for access in shared[buffer])
    return pairs if is_testable and len(pairs) <= _MOST_PAIRS else []


def _is_steady(access: Access, loop: Loop) -> bool:
    """It stays on one cell of a C array, or moves along it by one."""
    source = access.buffer.owner
    if isinstance(source, ir.Block) or not is_view(source.operation) or loop.defines(access.buffer):
        return False
    if len(access.indices) != 1:
        return False
    slope, rest = access.subscripts[0].split(loop.counter)
    return slope.constant in (-1, 0, 1) and not any(map(loop.defines, rest.unknowns))


def _extent(accesses: list[Access], loop: Loop) -> tuple[ir.Value, ir.Value]:
    """The address of the first byte that a run touches, and that after the last."""
    buffer = accesses[0].buffer
    bounds = [bound for access in accesses if (bound := access.subscripts[0].bounds([loop]))]
    first = reduce(lambda a, b: build.integer("minsi", a, b), [least.build() for least, _ in bounds])
    beyond = reduce(lambda a, b: build.integer("maxsi", a, b), [(greatest + 1).build() for _, greatest in bounds])
    base = build.cast_index(build.value("llvm.ptrtoint", buffer.owner.operands, llvm.integer()), first.type)
    size = size_of(buffer.type.element_type)
    start, stop = (build.integer("addi", base, build.integer("muli", cell, size)) for cell in (first, beyond))
    return start, stop


def _both_versions(loop: Loop, pairs: list[tuple[ir.Value, ir.Value]]) -> list[ir.Value]:
    shared = shared_accesses(loop)
    extents = {
        buffer: _extent(shared[buffer], loop) for buffer in dict.fromkeys(each for pair in pairs for each in pair)
    }
    is_fast = build.compare("sge", loop.trips(), _FEWEST_TRIPS)
    for one, other in ((extents[one], extents[other]) for one, other in pairs):
        are_apart = build.integer("ori", build.compare("ule", one[1], other[0]), build.compare("ule", other[1], one[0]))
        is_fast = build.select(is_fast, are_apart, is_fast)  # The indices of a loop that does not run may be poison.

    def fast() -> list[ir.Value]:
        mark = {marks.APART: ir.Attribute.parse("distinct[0]<>")}
        views = {old: build.value(old.owner.name, old.owner.operands, old.type, **mark) for old in extents}
        return list(clone_with(loop.op, views.get).results)

    def slow() -> list[ir.Value]:
        return list(keep_as_written(loop.op.clone().operation).results)

    return build.branch(is_fast, build.types_of(loop.results), fast, slow)
