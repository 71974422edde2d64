"""Ways around the IR. Everything here hands out `ir.Operation`, never an OpView, whose `name` may be a symbol's."""

from __future__ import annotations

from collections.abc import Iterator

from mlir import ir

from enzyme_mlir.native.search import ops_named


def ops_in(block: ir.Block) -> list[ir.Operation]:
    """The ops of a block, as a list that later edits do not change."""
    return [op.operation for op in block.operations]


def blocks_in(op: ir.Operation) -> list[ir.Block]:
    """The blocks of all the regions of an op."""
    regions = op.regions  # Indexed, since an iterator of the bindings ends by throwing a C++ exception, which is slow.
    return [block for number in range(len(regions)) for block in regions[number].blocks]


def body_of(op: ir.Operation, region: int = 0) -> ir.Block:
    """The entry block of a region of an op."""
    return op.regions[region].blocks[0]


def terminator_of(block: ir.Block) -> ir.Operation:
    """The last op of a block."""
    return next(reversed(block.operations)).operation


def walk(root: ir.Operation) -> list[ir.Operation]:
    """`root` and every op in it, each before the ops it contains. A list, so the caller may edit the IR."""
    if not len(root.regions):
        return [root.operation]
    found: list[ir.Operation] = []
    advance = ir.WalkResult.ADVANCE

    def visit(op: ir.Operation) -> ir.WalkResult:
        found.append(op)
        return advance

    root.walk(visit, ir.WalkOrder.PRE_ORDER)
    return found


def find(root: ir.Operation, *names: str) -> list[ir.Operation]:
    """The ops of `walk` that have one of these names, many times faster. `"scf."` stands for a whole dialect."""
    return ops_named(root, names)


def find_others(root: ir.Operation, *names: str) -> list[ir.Operation]:
    """The ops of `walk` that `find` leaves out."""
    return ops_named(root, names, inverted=True)


def ancestors(op: ir.Operation) -> Iterator[ir.Operation]:
    """The ops around `op`, innermost first."""
    parent = op.parent
    while parent is not None:
        yield parent
        parent = parent.parent


def defining_op(value: ir.Value) -> ir.Operation | None:
    """None for a block argument."""
    owner = value.owner
    return None if isinstance(owner, ir.Block) else owner.operation


def defining_block(value: ir.Value) -> ir.Block:
    """The block that holds the value's op, or whose argument it is."""
    owner = value.owner
    return owner if isinstance(owner, ir.Block) else owner.operation.block


def is_defined_in(value: ir.Value, op: ir.Operation) -> bool:
    """Whether one of the regions of `op` defines `value`, at any depth."""
    holder = defining_block(value).owner.operation
    return holder == op or any(op == ancestor for ancestor in ancestors(holder))


def users_of(value: ir.Value) -> list[ir.Operation]:
    """One entry per use."""
    return [use.owner.operation for use in value.uses]


def has_uses(value: ir.Value) -> bool:
    """Whether any op uses the value."""
    return next(iter(value.uses), None) is not None


def captured_by(op: ir.Operation) -> list[ir.Value]:
    """The values that the regions of `op` use and do not define, in order of first use."""
    inner = walk(op)[1:]
    defined = {result for nested in inner for result in nested.results}
    defined.update(argument for nested in (op, *inner) for block in blocks_in(nested) for argument in block.arguments)
    return list(dict.fromkeys(value for nested in inner for value in nested.operands if value not in defined))


def constant_of(value: ir.Value) -> int | float | None:
    """The number that an `arith.constant` scalar holds."""
    op = defining_op(value)
    if op is None or op.name != "arith.constant":
        return None
    attribute = op.attributes["value"]
    return attribute.value if isinstance(attribute, ir.IntegerAttr | ir.FloatAttr | ir.BoolAttr) else None
