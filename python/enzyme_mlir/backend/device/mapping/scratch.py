"""The buffers that a thread allocates for itself.

A small one of fixed size goes on the thread's stack. For any other, the host allocates an arena before the launch, with
a slot for each thread. A slot is as large as the buffer is in any iteration.

    for i in 0..n:                      arena = alloc(threads, n)
        t = alloc(i)                    launch:
        ...                                 t = the first i cells of arena[thread]
"""

from __future__ import annotations

from functools import partial, reduce

from mlir import ir

from enzyme_mlir.analysis.aliases import ALLOCATIONS, escapes
from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.backend.lowering.memory import static_bytes
from enzyme_mlir.ir import build, gpu
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.traversal import defining_op, find, is_defined_in

_LARGEST_ON_STACK = 1 << 10
_BUDGET = 256 << 20
"""Where the slots of all threads would take more bytes, fewer threads run, and each takes more iterations."""


def has_only_private_buffers(op: ir.Operation) -> bool:
    """Whether `Scratch` can provide all the buffers that are allocated or freed in the op."""
    allocations = find(op, *ALLOCATIONS)
    results = [each.result for each in allocations]
    return all(release.operands[0] in results for release in find(op, "memref.dealloc")) and all(
        each != op
        and static_bytes(each.result.type) is not None
        and each.result.type.memory_space is None
        and not escapes(each.result)
        and all(_upper_bounds(size, op) for size in each.operands)
        for each in allocations
    )


def _upper_bounds(size: ir.Value, holder: ir.Operation) -> list[Polynomial]:
    """Numbers from outside `holder`, of which the greatest is at least `size`. None, if we cannot tell."""
    if not is_defined_in(size, holder):
        return [Polynomial.opaque(size)]
    if (source := defining_op(size)) is not None and source.name == "arith.maxsi":
        sides = [_upper_bounds(each, holder) for each in source.operands]
        return [bound for side in sides for bound in side] if all(sides) else []
    return Polynomial.of(size).upper_bounds(lambda unknown: is_defined_in(unknown, holder))[:1]


class Scratch:
    """The buffers of one op that is about to move into a launch. Its methods build before the launch, and after it."""

    def __init__(self, holder: ir.Operation) -> None:
        self._slots: list[tuple[ir.Operation, list[ir.Value]]] = []
        self._arenas: list[ir.Value] = []
        for release in find(holder, "memref.dealloc"):
            release.erase()
        for op in find(holder, *ALLOCATIONS):
            fixed = static_bytes(op.result.type) or 0
            if len(op.operands) or fixed > _LARGEST_ON_STACK:
                self._slots.append((op, [*(_greatest(size, holder) for size in op.operands), build.index(fixed)]))
            elif op.name == "memref.alloc":
                with ir.InsertionPoint(op), op.location:
                    replace(op, [build.alloc(op.result.type, on_stack=True)])

    def affordable(self, threads: ir.Value) -> ir.Value:
        """How many of these threads may run at once."""
        if not self._slots:
            return threads
        size = reduce(partial(build.integer, "addi"), (build.product(extents) for _, extents in self._slots))
        most = build.integer("divui", build.index(_BUDGET), build.integer("maxui", size, 1))
        return build.integer("minui", threads, build.integer("maxui", most, 1))

    def allocate(self, threads: ir.Value) -> None:
        """Allocate the arenas, and make each buffer a view of the slot of the thread that runs it."""
        byte = ir.IntegerType.get_signless(8)
        for op, extents in self._slots:
            # With an axis for each factor, the back end tests that their product does not wrap around.
            arena = build.alloc(ir.MemRefType.get([build.DYNAMIC] * (1 + len(extents)), byte), [threads, *extents])
            size, flat = build.product(extents), ir.MemRefType.get([build.DYNAMIC], byte)
            cells = build.reinterpret(arena, flat, threads, [build.integer("muli", threads, size)], [threads])
            self._arenas.append(arena)
            with ir.InsertionPoint(op), op.location:
                start = build.integer("muli", gpu.coordinate("global_id"), size)
                replace(op, [build.value("memref.view", [cells, start, *op.operands], op.result.type)])

    def release(self) -> None:
        for arena in self._arenas:
            build.dealloc(arena)


def _greatest(size: ir.Value, holder: ir.Operation) -> ir.Value:
    bounds = (bound.build() for bound in _upper_bounds(size, holder))
    return reduce(partial(build.integer, "maxsi"), bounds, build.index(0))
