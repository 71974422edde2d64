"""A loop that trades its buffer for a new one at every step, made to keep the one that it starts with.

    new = alloc; ...; dealloc old; yield new     becomes     new = alloc; ...; copy new, old; dealloc new; yield old

Checkpointing needs this: a step that is run again would allocate anew, and so would lose the adjoint that waits in the
shadow of the buffer that it made the first time.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.ir.symbols import Symbols, has_body
from enzyme_mlir.ir.traversal import body_of, constant_of, defining_op, terminator_of, users_of
from enzyme_mlir.ir.views import SELECTIONS

_ACCESSES = (
    "memref.load",
    "memref.store",
    "affine.load",
    "affine.store",
    "memref.copy",
    "memref.dim",
    "linalg.generic",
)


def keep_renewed_buffers(loop: ir.Operation, symbols: Symbols) -> None:
    """`loop` is counted, or a rotated while loop."""
    body = body_of(loop, len(loop.regions) - 1)
    terminator = terminator_of(body)
    for position in range(-len(loop.results), 0):
        initial, old, new = loop.operands[position], body.arguments[position], terminator.operands[position]
        maker = defining_op(new)
        frees = [user for user in users_of(old) if user.name == "memref.dealloc" and user.block == body]
        if (
            maker is not None
            and maker.name == "memref.alloc"
            and maker.block == body
            and len(frees) == 1
            and _keeps_shape(maker, old, initial)
            and _other_users(old, symbols) == frees
            and _other_users(new, symbols) == [terminator]
        ):
            with ir.InsertionPoint(terminator), maker.location:
                build.op("memref.copy", [new, old])
                build.dealloc(new)
            terminator.operands[len(terminator.operands) + position] = old
            frees[0].erase()


def _keeps_shape(maker: ir.Operation, old: ir.Value, initial: ir.Value) -> bool:
    first = defining_op(initial)
    if first is None or first.name != "memref.alloc":
        first = None
    axes = [axis for axis, extent in enumerate(old.type.shape) if extent == build.DYNAMIC]
    return len(axes) == len(maker.operands) and all(
        (first is not None and first.operands[number] == size) or _measures(size, axis, [old, initial])
        for number, (axis, size) in enumerate(zip(axes, maker.operands, strict=True))
    )


def _measures(size: ir.Value, axis: int, buffers: list[ir.Value]) -> bool:
    op = defining_op(size)
    return (
        op is not None and op.name == "memref.dim" and op.operands[0] in buffers and constant_of(op.operands[1]) == axis
    )


def _other_users(buffer: ir.Value, symbols: Symbols) -> list[ir.Operation]:
    """The ops that do more with a buffer than read and write its cells, here or in a callee."""
    others, names = [], [buffer]
    for name in names:
        for use in name.uses:
            user, position = use.owner.operation, use.operand_number
            callee = symbols.find(user.attributes["callee"].value) if user.name == "func.call" else None
            if user.name in SELECTIONS:
                names.append(user.result)
            elif callee is not None and has_body(callee):
                if (parameter := body_of(callee).arguments[position]) not in names:
                    names.append(parameter)
            elif not user.name.startswith(_ACCESSES) or (user.name.endswith(".store") and position == 0):
                others.append(user)
    return others
