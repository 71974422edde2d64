"""The adjoint of a stencil as a gather.

An iteration that adds to adjacent cells makes the next one wait for its stores, and vectors of them overlap.
Instead, the terms for cells ahead are carried until the iteration that is the last to add to them:

    for i:                        for i, carrying (p, q):
        b[i - 1] += left              b[i - 1] += left + p
        b[i] += middle                p, q = middle + q, right
        b[i + 1] += right         b[n - 1] += p;  b[n] += q
"""

from __future__ import annotations

from functools import reduce

from mlir import ir

from enzyme_mlir.analysis.accesses import Access, Kind, is_transparent
from enzyme_mlir.analysis.dependence import only_commutes, shared_accesses
from enzyme_mlir.ir import build
from enzyme_mlir.ir.accumulations import accumulate, accumulate_if_any
from enzyme_mlir.ir.fastmath import add
from enzyme_mlir.ir.loops import Loop, after, loop_ops

_WIDEST = 8

# Accumulations by how many iterations ahead their cell is.
Stencil = dict[int, list[Access]]


def gather_stencils(function: ir.Operation) -> None:
    for op in loop_ops(function):
        loop = Loop(op)
        while loop.is_normal and (stencil := _find(loop)) is not None:
            with loop.op.location:
                loop = _carry(loop, stencil)


def _direction(access: Access, loop: Loop) -> int | None:
    """1 or -1, if the access is an accumulation whose cell moves by just that in each iteration."""
    if access.kind is not Kind.ACCUMULATE or not access.indices or loop.defines(access.buffer):
        return None
    slope, rest = access.subscripts[-1].split(loop.counter)
    fixed = [unknown for subscript in (*access.subscripts[:-1], rest) for unknown in subscript.unknowns]
    return slope.constant if slope.constant in (1, -1) and not any(map(loop.defines, fixed)) else None


def _find(loop: Loop) -> Stencil | None:
    moving = [(each, way) for each in map(Access.of, loop.ops) if each and (way := _direction(each, loop))]
    for anchor, direction in moving:
        stencil: Stencil = {}
        for access, _ in moving:
            if access.buffer == anchor.buffer and access.subscripts[:-1] == anchor.subscripts[:-1]:
                distance = (access.subscripts[-1] - anchor.subscripts[-1]).constant
                if distance is not None and abs(distance) <= _WIDEST:
                    stencil.setdefault(distance * direction, []).append(access)
        is_useful = min(stencil) == 0 and sum(map(len, stencil.values())) > 1
        if is_useful and is_transparent(loop.op):
            shared = shared_accesses(loop)
            if all(only_commutes(accesses[0], loop, shared) for accesses in stencil.values()):
                return stencil
    return None


def _carry(loop: Loop, stencil: Stencil) -> Loop:
    reach, anchor = max(stencil), stencil[0][0]
    with ir.InsertionPoint(loop.op):
        nothing = build.constant(anchor.value.type, -0.0)
    first = len(loop.carried)
    loop = loop.carrying([nothing] * reach)
    pending = [*loop.carried[first:], nothing]
    with ir.InsertionPoint(loop.terminator):
        # Farthest first, so that each carried value's successor exists before it is used, as a vector shift needs.
        for ahead in range(reach, -1, -1):
            total = reduce(add, [*(access.value for access in stencil.get(ahead, [])), pending[ahead]])
            if ahead:
                loop.yield_at(first + ahead - 1, total)
        accumulate(total, anchor.buffer, anchor.indices)
    with after(loop.op):
        for ahead, total in enumerate(loop.results[first:]):
            counter = build.integer("addi", loop.upper, ahead)
            cell = [each.build({loop.counter: counter}) for each in anchor.subscripts]
            accumulate_if_any(total, anchor.buffer, cell)
    for access in [access for accesses in stencil.values() for access in accesses]:
        access.op.erase()
    return loop
