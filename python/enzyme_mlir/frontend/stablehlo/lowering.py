"""The table from an op's name to its lowering, and the walk that applies it to a block."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import islice, starmap
from typing import Any

from mlir import ir

from enzyme_mlir.frontend.stablehlo.arrays import Array, Cells, Shape, cells_of, is_small, scalar, stored
from enzyme_mlir.frontend.stablehlo.graph import Block, Op, Value
from enzyme_mlir.frontend.stablehlo.indices import Index, Number, from_integer, value_of
from enzyme_mlir.frontend.stablehlo.layout import cast
from enzyme_mlir.frontend.stablehlo.scalars import type_of
from enzyme_mlir.ir import build
from enzyme_mlir.support.errors import InputError

Lowering = Callable[..., Any]
"""Takes the op and an array for each operand. It gives an array, or a sequence with one for each result."""

LOWERINGS: dict[str, Lowering] = {}
FOREIGN = "*"
"""The name under which the ops of MLIR's own dialects, and of ours, are lowered."""
ELEMENTWISE: set[str] = set()
"""The ops that give a formula of their operands' cells."""
_GATHER = "stablehlo.gather"
_HINTS = {
    "lapack": "of LAPACK there are LU, Cholesky and solves, and for real matrices QR, SVD and eigh",
    "enzyme_mlir": "a function from to_jax cannot go back through from_jax; differentiate the whole with JAX",
    "callback": "compiled code cannot call Python; take the callback out of the function",
}


def lowers(*names: str, elementwise: bool = False) -> Callable[[Lowering], Lowering]:
    """Register the lowering of ops. A name without a dot is one of `stablehlo`."""

    def register(lowering: Lowering) -> Lowering:
        whole = [name if name[0] in "@*" or "." in name else f"stablehlo.{name}" for name in names]
        LOWERINGS.update(dict.fromkeys(whole, lowering))
        ELEMENTWISE.update(whole if elementwise else ())
        return lowering

    return register


def run(block: Block, arguments: Sequence[Any]) -> list[Any]:
    """Lower a block at the insertion point, and give what it returns."""
    for value, argument in zip(block.arguments, arguments, strict=True):
        value.lowered = argument
    fused = _fused(block)
    for op in block.ops:
        with located(op):
            for value, result in _lower(op):
                computes = _computes(op) or (_is_cell_by_cell(op) and op.operands[0].op in fused)
                value.lowered = result.settled() if computes and op not in fused else result
    return [value.lowered for value in block.end.operands]


def _lower(op: Op) -> list[tuple[Value, Any]]:
    """Each result of an op, with what stands for it."""
    lowering = _lowering_of(op)
    try:
        results = lowering(op, *(value.lowered for value in op.operands))
        return list(zip(op.results, [results] if isinstance(results, Array) else results, strict=True))
    except (TypeError, ValueError, LookupError) as error:
        if not op.name.startswith("@"):  # jaxlib has verified every other op.
            raise
        raise op.refuse("does not have the operands, results and attributes that JAX gives it") from error


def run_on_cells(block: Block, cells: Iterable[ir.Value]) -> list[ir.Value]:
    """Lower a block whose arguments and results have rank 0."""
    arguments = [scalar(cell, str(value.dtype)) for cell, value in zip(cells, block.arguments, strict=True)]
    return [result.at() for result in run(block, arguments)]


def located(op: Op) -> AbstractContextManager[Any]:
    return ir.Location.file(op.position.file, op.position.line, op.position.column) if op.position else nullcontext()


def _lowering_of(op: Op) -> Lowering:
    if op.is_foreign:
        return LOWERINGS[FOREIGN]
    if op.name not in LOWERINGS:
        raise op.refuse("is not supported", next((hint for word, hint in _HINTS.items() if word in op.name), None))
    for value in (*op.operands, *op.results):
        if value.dtype is None:
            raise op.refuse(f"is not supported on {value.type}")
    return LOWERINGS[op.name]


def _computes(op: Op) -> bool:
    """Whether it gives a formula that costs something to read."""
    return op.name in ELEMENTWISE or op.name == _GATHER


def _is_cell_by_cell(op: Op) -> bool:
    """Whether it is elementwise, or only adds or drops axes of extent 1."""
    if op.name not in ("stablehlo.reshape", "stablehlo.broadcast_in_dim"):
        return op.name in ELEMENTWISE
    before, after = ([extent for extent in value.shape if extent != 1] for value in (op.operands[0], op.results[0]))
    return before == after


def _reads_once(op: Op, value: Value) -> bool:
    """Whether the loops of an op compute each cell of this operand where they need it, and about once."""
    if op.name in (_GATHER, "stablehlo.scatter"):
        return value not in op.operands[: len(op.results)]
    if op.name in ("stablehlo.slice", "stablehlo.dynamic_slice"):
        return is_small(extent or 0 for extent in op.results[0].shape)
    return op.name == "stablehlo.reduce" or _is_cell_by_cell(op)


def is_updated(array: Value) -> bool:
    """If so, its parts must be read at once. A read after the update would cost a copy of the whole."""
    return any(user.name in ("stablehlo.dynamic_update_slice", "stablehlo.scatter") for user in array.users)


def _fused(block: Block) -> set[Op]:
    """The ops that stay formulas, since all their uses end in one loop nest."""
    nests: dict[Op, Op] = {}
    for op in (op for op in reversed(block.ops) if _computes(op) or _is_cell_by_cell(op)):
        (result,) = op.results
        readers = {nests.get(user, user) for user in result.users}
        is_urgent = op.name == _GATHER and is_updated(op.operands[0])
        if len(readers) == 1 and not is_urgent and all(_reads_once(user, result) for user in result.users):
            nests[op] = readers.pop()
    return set(nests)


def numbers_in(array: Array) -> list[Number]:
    """The cells of a short array of integers, such as a shape."""
    return [from_integer(array.at(*cell), array.dtype) for cell in cells_of(array.shape)]


def shape_for(value: Value, extents: Iterable[Number]) -> Shape:
    """These extents, each as static or as dynamic as the type of `value` has it."""
    pairs = zip(value.shape, extents, strict=True)
    return tuple(Index(value_of(extent)) if known is None else known for known, extent in pairs)


def mlir_type(value: Value) -> ir.Type:
    """The type of a value in our MLIR, whose integers have no sign."""
    if value.dtype is not None:
        return ir.Type.parse(value.type.replace("ui", "i"))
    try:
        return ir.Type.parse(value.type)
    except ir.MLIRError:
        raise InputError(ir.Location.current, f"the type {value.type} is not supported") from None


class Packing:
    """How arrays of some types pass into a loop, a branch or a function. A small one goes cell by cell."""

    def __init__(self, values: Sequence[Value], *, only_scalars: bool = False) -> None:
        self._values = values
        self._shapes = [
            shape if shape == value.shape and is_small(shape) and not (shape and only_scalars) else None
            for value in values
            for shape in [[extent or 0 for extent in value.shape]]
        ]

    @property
    def types(self) -> list[ir.Type]:
        types = []
        for value, shape in zip(self._values, self._shapes, strict=True):
            types += [mlir_type(value)] if shape is None else [type_of(str(value.dtype))] * math.prod(shape)
        return types

    def pack(self, arrays: Iterable[Array]) -> list[ir.Value]:
        packed: list[ir.Value] = []
        for value, shape, array in zip(self._values, self._shapes, arrays, strict=True):
            is_whole = shape is None
            packed += [cast(array.tensor(), mlir_type(value))] if is_whole else starmap(array.at, cells_of(shape or ()))
        return packed

    def unpack(self, packed: Iterable[ir.Value]) -> list[Array]:
        remaining = iter(packed)
        return [
            stored(next(remaining), str(value.dtype))
            if shape is None
            else Cells(shape, str(value.dtype), islice(remaining, math.prod(shape)))
            for value, shape in zip(self._values, self._shapes, strict=True)
        ]


def over(
    extents: Sequence[Number], initial: Sequence[ir.Value], step: Callable[[list[Number], list[ir.Value]], Any]
) -> list[ir.Value]:
    """As `build.fold_nest`, with no loop for an extent of 1."""

    def visit(counters: list[ir.Value], carried: list[ir.Value]) -> Sequence[ir.Value]:
        remaining = iter(counters)
        return step([0 if extent == 1 else Index(next(remaining)) for extent in extents], carried)

    return build.fold_nest([value_of(extent) for extent in extents if extent != 1], initial, visit)
