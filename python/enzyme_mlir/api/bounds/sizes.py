"""The extents of arrays, traced to where they were chosen.

`tensor.dim` of a matrix product would tie a check to the product. Traced to the `tensor.empty` that it fills, the check
needs no float and can run before the function. Equal extents also become one value, and need no check at all.
"""

from __future__ import annotations

from collections.abc import Callable

from mlir import ir

from enzyme_mlir.api.bounds.numbers import Number, mixed, product
from enzyme_mlir.ir import build
from enzyme_mlir.ir.control import sources_of
from enzyme_mlir.ir.traversal import constant_of, defining_op

Axis = tuple[ir.Value, int]

DIMS = ("memref.dim", "tensor.dim")
ALLOCATIONS = (
    *("memref.alloc", "memref.alloca", "memref.realloc", "memref.view", "gpu.alloc"),
    *("tensor.empty", "tensor.generate", "tensor.splat", "bufferization.alloc_tensor"),
)
"""Their operands include the dynamic extents of their result."""

_LIKE_OPERAND = {
    **dict.fromkeys(("memref.cast", "memref.assume_alignment", "memref.memory_space_cast", "tensor.cast"), 0),
    **dict.fromkeys(("bufferization.to_tensor", "bufferization.to_buffer", "bufferization.clone"), 0),
    **dict.fromkeys(("tensor.bitcast", "enzyme.ignore_derivatives", "enzyme.refuse_derivatives"), 0),
    **dict.fromkeys(("tensor.insert", "tensor.insert_slice", "vector.transfer_write"), 1),
    "bufferization.materialize_in_destination": 1,
}


def is_ranked(value: ir.Value) -> bool:
    return isinstance(value.type, ir.MemRefType | ir.RankedTensorType)


def operand_groups(op: ir.Operation) -> list[list[ir.Value]]:
    operands = iter(op.operands)
    return [[next(operands) for _ in range(count)] for count in op.attributes["operandSegmentSizes"]]


def window_of(op: ir.Operation) -> list[list[Number]]:
    """The offsets, sizes and strides of a slice, a subview or a `reinterpret_cast`."""
    names = ("static_offsets", "static_sizes", "static_strides")
    return [mixed(op.attributes[name], given) for name, given in zip(names, operand_groups(op)[-3:], strict=True)]


def given_extents(op: ir.Operation) -> list[ir.Value]:
    """The dynamic extents that one of the `ALLOCATIONS` is given."""
    if "operandSegmentSizes" in op.attributes:
        return operand_groups(op)[op.name == "gpu.alloc"]  # Tokens come first there.
    return list(op.operands)[len(op.operands) - op.result.type.shape.count(build.DYNAMIC) :]


def padding_of(pad: ir.Operation) -> list[list[Number]]:
    _, low, high = operand_groups(pad)
    return [mixed(pad.attributes["static_low"], low), mixed(pad.attributes["static_high"], high)]


def groups_of(reshaping: ir.Operation) -> list[list[int]]:
    return [[axis.value for axis in group] for group in reshaping.attributes["reassociation"]]


def kept_axes(op: ir.Operation, part: ir.Value) -> list[int]:
    """For each axis of a slice, the axis of the whole that it lies along. A slice may leave out axes of extent 1."""
    sizes, kept = list(op.attributes["static_sizes"]), list[int]()
    if len(sizes) == part.type.rank:
        return list(range(len(sizes)))
    for extent in part.type.shape:
        kept.append(sizes.index(extent, kept[-1] + 1 if kept else 0))
    return kept


class Sizes:
    """Finds the extents of arrays. Any IR that this takes is built where the array is made."""

    def __init__(self) -> None:
        self._known: dict[Axis, Number] = {}
        self._asked: set[Axis] = set()  # A loop may make its next array as large as its last, so a search may return.

    def shape(self, array: ir.Value) -> list[Number]:
        return [self.of(array, axis) for axis in range(array.type.rank)]

    def number(self, value: ir.Value) -> Number:
        """A value as a `Number`. A `dim` is traced to where that extent was chosen."""
        op = defining_op(value)
        if op is not None and op.name in DIMS and is_ranked(array := op.operands[0]):
            axis = constant_of(op.operands[1])
            if axis in range(array.type.rank):
                return self.of(array, int(axis or 0))
        return Number(value)

    def of(self, array: ir.Value, axis: int) -> Number:
        """The extent of an axis. If all the arrays that may flow into this one have the same extent, it is that one."""
        if (array, axis) not in self._known and (array, axis) not in self._asked:
            self._asked.add((array, axis))
            found, pending, seen = list[Number](), [array], {array}
            while pending:
                value = pending.pop()
                is_open = value.type.is_dynamic_dim(axis) and (value, axis) not in self._known
                if sources := _as_large_as(value) if is_open else []:
                    pending += [source for source in sources if source not in seen]
                    seen.update(sources)
                else:
                    found.append(self._remember(value, axis, self._chosen))
            if found and all(each.is_same(found[0]) for each in found):
                self._known[array, axis] = found[0]
        return self._remember(array, axis, lambda value, axis: Number(build.size(value, axis)))

    def _remember(self, array: ir.Value, axis: int, make: Callable[[ir.Value, int], Number]) -> Number:
        if (array, axis) not in self._known:
            if not array.type.is_dynamic_dim(axis):
                return Number(array.type.shape[axis])
            op = defining_op(array)
            with ir.InsertionPoint.at_block_begin(array.owner) if op is None else ir.InsertionPoint.after(op):
                self._known[array, axis] = make(array, axis)
        return self._known[array, axis]

    def _chosen(self, array: ir.Value, axis: int) -> Number:
        op = defining_op(array)
        if op is None:
            return Number(build.size(array, axis))
        if op.name in ALLOCATIONS:
            return self.number(given_extents(op)[array.type.shape[:axis].count(build.DYNAMIC)])
        match op.name.partition(".")[2] if op.name.startswith(("memref.", "tensor.")) else "":
            case "subview" | "extract_slice" | "reinterpret_cast":
                return self.number(window_of(op)[1][kept_axes(op, array)[axis]].value)
            case "expand_shape":
                return self.number(mixed(op.attributes["static_output_shape"], list(op.operands)[1:])[axis].value)
            case "collapse_shape":
                return product(self.of(op.operands[0], each) for each in groups_of(op)[axis])
            case "transpose":
                return self.of(op.operands[0], op.attributes["permutation"].value.results[axis].position)
            case "pad":
                return sum((side[axis] for side in padding_of(op)), self.of(op.operands[0], axis))
            case "concat":
                first, *others = (self.of(part, axis) for part in op.operands)
                return sum(others, first) if axis == op.attributes["dim"].value else first
        return Number(build.size(array, axis))


def _as_large_as(array: ir.Value) -> list[ir.Value]:
    """The arrays that this one gets its shape from. At run time, it has the shape of one of them."""
    sources = merged_into(array)
    if not sources and (op := defining_op(array)) is not None:
        operands = list(op.operands)
        if op.name in _LIKE_OPERAND:
            sources = [operands[_LIKE_OPERAND[op.name]]]
        elif op.name.startswith(("arith.", "math.")):
            sources = [each for each in operands if is_ranked(each)][:1]
        elif op.name == "bufferization.alloc_tensor":
            sources = operand_groups(op)[1]
        elif op.name in ("scf.forall", "memref.distinct_objects") or (op.name.startswith("linalg.") and op.regions):
            sources = [operands[ir.OpResult(array).result_number - len(op.results)]]
    elif not sources and (owner := array.owner.owner.operation).name == "scf.forall":
        sources = [owner.operands[ir.BlockArgument(array).arg_number - len(array.owner.arguments)]]
    return sources if all(is_ranked(each) and each.type.rank == array.type.rank for each in sources) else []


def merged_into(value: ir.Value) -> list[ir.Value]:
    """The values that a selection, a branch or a loop may pass on as this one."""
    op = defining_op(value)
    return list(op.operands)[1:] if op is not None and op.name == "arith.select" else sources_of(value)
