"""Memory that a thread has on its stack would end with the phase that allocates it. So the team allocates it for all.

parallel t:                             all = alloc [threads, 4]
    a = alloca [4]              ->      parallel t:
    a[i] = x                                all[t, i] = x
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.cloning import attributes_of, create_like, replace
from enzyme_mlir.ir.memrefs import is_contiguous
from enzyme_mlir.ir.queries import set_operands
from enzyme_mlir.ir.sizes import round_up, size_of
from enzyme_mlir.ir.traversal import defining_op, ops_in, terminator_of
from enzyme_mlir.prepare.barriers.phases import Team
from enzyme_mlir.support.errors import CompilationError

_BUFFER_AT = {"memref.load": 0, "memref.store": 1, "memref.atomic_rmw": 1, "memref.dealloc": 0}


def move_private_memory_out(team: Team, blocks: Sequence[ir.Block]) -> list[ir.Value]:
    """That of these blocks of the team's loop. Returns the buffers to free after it."""
    buffers = []
    for op in [op for block in blocks for op in ops_in(block)]:
        with op.location:
            if op.name == "llvm.alloca":
                _share_array(op, team)
            elif op.name == "memref.alloca" and op.result.type.has_static_shape and is_only_indexed(op.result):
                buffers.append(_add_axis(op, team))
            elif op.name == "memref.alloca":
                _move_to_heap(op)
    return buffers


def is_only_indexed(buffer: ir.Value) -> bool:
    """Whether all its uses could take one more index."""
    return is_contiguous(buffer.type) and all(
        _BUFFER_AT.get(use.owner.operation.name) == use.operand_number for use in buffer.uses
    )


def _add_axis(op: ir.Operation, team: Team) -> ir.Value:
    type_ = op.result.type
    whole = build.alloc(ir.MemRefType.get([build.DYNAMIC, *type_.shape], type_.element_type), [team.size])
    with ir.InsertionPoint(op):
        thread = team.number(team.counters)
    for user, at in [(use.owner.operation, use.operand_number) for use in op.result.uses]:
        operands = list(user.operands)
        set_operands(user, [*operands[:at], whole, thread, *operands[at + 1 :]])
    op.erase()
    return whole


def _move_to_heap(op: ir.Operation) -> None:
    """A view of a larger buffer would have another type."""
    with ir.InsertionPoint(op):
        buffer = build.value("memref.alloc", list(op.operands), op.result.type, **attributes_of(op))
    with ir.InsertionPoint(terminator_of(op.block)):
        build.dealloc(buffer)
    replace(op, [buffer])


def _share_array(op: ir.Operation, team: Team) -> None:
    element, count = op.attributes["elem_type"].value, op.operands[0]
    if (maker := defining_op(count)) is None or maker.name not in ("llvm.mlir.constant", "arith.constant"):
        message = "cannot keep an array of variable length across a barrier"
        raise CompilationError(op.location, message, hint="give it a constant length, or allocate it on the heap")
    alignment = op.attributes["alignment"].value if "alignment" in op.attributes else 1
    unit = alignment // math.gcd(alignment, size_of(element))
    length = round_up(maker.attributes["value"].value, unit)  # So that each thread's part is aligned.
    total = build.cast_index(build.integer("muli", team.size, length), llvm.integer())
    whole = create_like(op, [total], [op.result.type]).result
    with ir.InsertionPoint(op):
        own = llvm.address(whole, element, build.integer("muli", team.number(team.counters), length))
    replace(op, [own])
