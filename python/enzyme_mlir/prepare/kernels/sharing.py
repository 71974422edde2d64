"""Two ways to use shared memory that a primal gets away with, and its adjoint would not.

Every thread may store the same value to one cell. In the adjoint each would collect that cell's adjoint, so only the
first thread stores:

    s[0] = total        ->          if thread == 0: s[0] = total;  barrier

A loop may swap two buffers of workgroup memory. Which is which would go on a tape, and mean nothing to the next kernel.
So they become the rows of one buffer, and the loop swaps two numbers.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.analysis.divergence import divergence_in
from enzyme_mlir.interfaces.values import is_continuous
from enzyme_mlir.ir import build, gpu
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.gpu import Launch
from enzyme_mlir.ir.memrefs import is_contiguous
from enzyme_mlir.ir.queries import set_operands
from enzyme_mlir.ir.traversal import blocks_in, constant_of, defining_op, find, is_defined_in, users_of, walk

_ACCESSES = ("memref.load", "memref.store", "memref.atomic_rmw")
_CONDUITS = ("scf.", "arith.select")


def store_once(launch: Launch) -> None:
    """For the stores that a whole block makes to one cell."""
    if all(constant_of(size) == 1 for size in launch.block):
        return
    divergence = divergence_in(launch)
    for store in find(launch.op, "memref.store"):
        value, buffer, *indices = store.operands
        if (
            is_continuous(value.type)
            and not any(map(divergence.varies, (buffer, *indices)))
            and not divergence.diverges(store.block)
        ):
            with ir.InsertionPoint(store), store.location:
                with build.when(build.compare("eq", launch.number_in_block(), 0)):
                    build.store(value, buffer, indices)
                gpu.barrier()
            store.erase()


def number_swapped_buffers(launch: Launch) -> None:
    """For buffers of one type, if nothing else has that type."""
    inner = walk(launch.op)[1:]
    defined = [each for op in inner for each in (*op.results, *(a for block in blocks_in(op) for a in block.arguments))]
    for type_ in dict.fromkeys(op.result.type for op in inner if op.name == "gpu.alloc"):
        values = [value for value in defined if value.type == type_]
        users = [user for value in values for user in users_of(value)]
        makers = [op for op in map(defining_op, values) if op is not None and not op.name.startswith(_CONDUITS)]
        if (
            type_.has_static_shape
            and is_contiguous(type_)
            and len(makers) < len(values)
            and all(op.name == "gpu.alloc" for op in makers)
            and all(user.name.startswith((*_CONDUITS, *_ACCESSES)) for user in users)
            and all(is_defined_in(each, launch.op) for user in users for each in user.operands if each.type == type_)
        ):
            _number(makers, values, launch)
            number_swapped_buffers(launch)
            return


def _number(allocations: list[ir.Operation], values: list[ir.Value], launch: Launch) -> None:
    type_ = values[0].type
    with ir.InsertionPoint.at_block_begin(launch.body), launch.op.location:
        rows = ir.MemRefType.get([len(allocations), *type_.shape], type_.element_type, memory_space=type_.memory_space)
        whole = gpu.alloc(rows)
    for value in values:
        for user, at in [(use.owner.operation, use.operand_number) for use in value.uses]:
            if user.name in _ACCESSES:
                set_operands(user, [*list(user.operands)[:at], whole, *list(user.operands)[at:]])
        value.set_type(ir.IndexType.get())
    for row, op in enumerate(allocations):
        with ir.InsertionPoint(op), op.location:
            replace(op, [build.index(row)])
