"""The `tensor` dialect. Reading a part of a tensor reverses to an update of that part alone, at the same cost."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from mlir import ir

from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.interfaces.registry import inactive, register, rewrites, terminators, unsupported
from enzyme_mlir.interfaces.values import dynamic_axes, is_continuous, is_zero, zero
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import attributes_of, clone_body, replace
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import body_of, constant_of
from enzyme_mlir.rules.families import linear
from enzyme_mlir.rules.linalg.builders import along, generic
from enzyme_mlir.rules.linalg.loops import tabulate
from enzyme_mlir.support.errors import DifferentiationError

inactive("tensor.dim", "tensor.rank", "tensor.empty")
terminators("tensor.yield", "tensor.parallel_insert_slice")
register("tensor.empty", cost=0)
unsupported("a derivative cannot follow the bits of a float through an integer", "tensor.bitcast")

# Parts: elements and slices.


class _Part:
    """The place in a tensor that an extraction reads, or that an insertion writes."""

    def __init__(self, op: ir.Operation, sweep: ReverseSweep) -> None:
        inserts = op.name.startswith("tensor.insert")
        self._type = op.operands[0].type if inserts else op.result.type
        self._place = [sweep.primal(index) for index in list(op.operands)[1 + inserts :]]
        self._slice = attributes_of(op) if op.name.endswith("_slice") else None

    def read(self, whole: ir.Value) -> ir.Value:
        return self._access("tensor.extract", [whole], self._type)

    def write(self, part: ir.Value, whole: ir.Value) -> ir.Value:
        return self._access("tensor.insert", [part, whole], whole.type)

    def _access(self, name: str, tensors: list[ir.Value], result: ir.Type) -> ir.Value:
        if self._slice is None:
            return build.value(name, [*tensors, *self._place], result)
        groups = build.segments(*[1] * len(tensors), *list(self._slice["operandSegmentSizes"])[-3:])
        return build.value(
            f"{name}_slice", [*tensors, *self._place], result, **self._slice | {"operandSegmentSizes": groups}
        )


def _transpose_extraction(op: ir.Operation, d: ir.Value, sweep: ReverseSweep) -> list[None]:
    part = _Part(op, sweep)

    def add(whole: ir.Value) -> ir.Value:
        return part.write(d if is_zero(whole) else sweep.arithmetic.add(part.read(whole), d), whole)

    sweep.update_adjoint(op.operands[0], add)
    return [None]


def _transpose_insertion(op: ir.Operation, d: ir.Value, sweep: ReverseSweep) -> list[ir.Value | None]:
    part, (inserted, whole) = _Part(op, sweep), list(op.operands)[:2]
    if not sweep.has_adjoint(whole):
        return [part.read(d), None]
    # A slice that outlived the clearing of its place would cost a copy of the whole.
    taken = build.copy_tensor(part.read(d)) if isinstance(inserted.type, ir.RankedTensorType) else part.read(d)
    return [taken, part.write(sweep.zero(inserted), d)]


for _suffix in ("", "_slice"):
    linear(f"tensor.extract{_suffix}", _transpose_extraction, slice(1))
    linear(f"tensor.insert{_suffix}", _transpose_insertion, slice(2))


def _slice_of(
    tensor_type: ir.Type, offsets: Sequence[ir.Value], sizes: Sequence[ir.Value], leading: int
) -> tuple[list[ir.Value], dict[str, ir.Attribute]]:
    """The operands and attributes of a slice of unit strides that has this type. `sizes` are its dynamic extents."""
    rank = tensor_type.rank
    return [*offsets, *sizes], {
        "operandSegmentSizes": build.segments(*[1] * leading, rank, len(sizes), 0),
        "static_offsets": ir.DenseI64ArrayAttr.get([build.DYNAMIC] * rank),
        "static_sizes": ir.DenseI64ArrayAttr.get(tensor_type.shape),
        "static_strides": ir.DenseI64ArrayAttr.get([1] * rank),
    }


# Assembling.


def _transpose_from_elements(op: ir.Operation, d: ir.Value, sweep: ReverseSweep) -> list[ir.Value]:
    return [build.extract(d, [*map(build.index, cell)]) for cell in product(*map(range, d.type.shape))]


def _transpose_splat(op: ir.Operation, d: ir.Value, sweep: ReverseSweep) -> list[ir.Value]:
    rank, total = d.type.rank, zero(ir.RankedTensorType.get([], d.type.element_type))
    sources, targets = [(d, ir.AffineMap.get_identity(rank))], [(total, along([], rank))]
    return [build.extract(generic(sources, targets, lambda x, y: [sweep.arithmetic.add(*y, *x)]).result, [])]


def _transpose_concat(op: ir.Operation, d: ir.Value, sweep: ReverseSweep) -> list[ir.Value]:
    axis, offsets, parts = op.attributes["dim"].value, [build.index(0)] * d.type.rank, []
    for part in op.operands:
        place, attributes = _slice_of(part.type, offsets, sweep.dynamic_sizes(part), leading=1)
        parts.append(build.value("tensor.extract_slice", [d, *place], part.type, **attributes))
        offsets[axis] = build.integer("addi", offsets[axis], sweep.size(part, axis))
    return parts


linear("tensor.from_elements", _transpose_from_elements)
linear("tensor.splat", _transpose_splat, slice(1))
linear("tensor.concat", _transpose_concat)

# Changes of shape.


def _transpose_expand_shape(op: ir.Operation, d: ir.Value, sweep: ReverseSweep) -> list[ir.Value]:
    return [
        build.value("tensor.collapse_shape", [d], op.operands[0].type, reassociation=op.attributes["reassociation"])
    ]


def _transpose_collapse_shape(op: ir.Operation, d: ir.Value, sweep: ReverseSweep) -> list[ir.Value]:
    (source,), groups = op.operands, op.attributes["reassociation"]
    unknown = dynamic_axes(source.type)
    if any(sum(axis.value in unknown for axis in group) > 1 for group in groups):
        return _transpose_reshape(op, d, sweep)  # MLIR's lowering aborts on such an `expand_shape`.
    operands, shape = [d, *sweep.dynamic_sizes(source)], ir.DenseI64ArrayAttr.get(source.type.shape)
    return [build.value("tensor.expand_shape", operands, source.type, reassociation=groups, static_output_shape=shape)]


def _transpose_reshape(op: ir.Operation, d: ir.Value, sweep: ReverseSweep) -> list[ir.Value]:
    source = op.operands[0]
    if not isinstance(source.type, ir.RankedTensorType):
        raise DifferentiationError(
            op.location, "cannot reverse a 'tensor.reshape' without a rank", hint="cast to a ranked type"
        )
    sizes = [sweep.size(source, axis) for axis in range(source.type.rank)]
    shape = build.value("tensor.from_elements", sizes, ir.RankedTensorType.get([len(sizes)], ir.IndexType.get()))
    return [build.value("tensor.reshape", [d, shape], source.type)]


linear("tensor.cast", lambda op, d, sweep: [build.value("tensor.cast", [d], op.operands[0].type)])
linear("tensor.expand_shape", _transpose_expand_shape, slice(1))
linear("tensor.collapse_shape", _transpose_collapse_shape)
linear("tensor.reshape", _transpose_reshape, slice(1))
register("tensor.cast", "tensor.expand_shape", "tensor.collapse_shape", cost=0)

# Ops that are rewritten as what they do to each element.


def _tabulate_body(op: ir.Operation, sizes: Sequence[ir.Value]) -> ir.Value:
    blank = build.value("tensor.empty", sizes, op.result.type)
    return tabulate(blank, lambda indices: clone_body(body_of(op), indices)[0])


@rewrites("tensor.generate")
def expand_generate(op: ir.Operation, symbols: Symbols) -> None:
    replace(op, [_tabulate_body(op, list(op.operands))])


def _mixed(static: Iterable[int], dynamic: Iterator[ir.Value]) -> list[ir.Value]:
    """A list that MLIR keeps partly in an attribute, and partly in operands."""
    return [next(dynamic) if number == build.DYNAMIC else build.index(number) for number in static]


class _Slice:
    """Where a `part` lies in the whole tensor, by the attributes of `op` and the operands that say its `place`."""

    def __init__(self, op: ir.Operation, part: ir.Type, place: Iterable[ir.Value]) -> None:
        dynamic = iter(place)
        self._offsets, sizes, self._strides = (
            _mixed(op.attributes[f"static_{name}"], dynamic) for name in ("offsets", "sizes", "strides")
        )
        self._axes: list[int] = []  # The part may lack axes of extent 1.
        for axis, size in enumerate(op.attributes["static_sizes"]):
            if part.shape[len(self._axes) : len(self._axes) + 1] == [size]:
                self._axes.append(axis)
        self.sizes = [sizes[axis] for axis in self._axes]
        # A stride of zero repeats a cell. No slice can add to that, and bufferization would update one in place.
        self.may_repeat = is_continuous(part) and not all(map(constant_of, self._strides))

    def cell(self, counters: Sequence[ir.Value]) -> list[ir.Value]:
        cell = list(self._offsets)
        for axis, counter in zip(self._axes, counters, strict=True):
            cell[axis] = build.integer("addi", cell[axis], build.integer("muli", counter, self._strides[axis]))
        return cell


@rewrites("tensor.extract_slice")
def expand_repeating_extraction(op: ir.Operation, symbols: Symbols) -> None:
    (whole, *place), type_ = op.operands, op.result.type
    if (slice_ := _Slice(op, type_, place)).may_repeat:
        blank = build.value("tensor.empty", [slice_.sizes[axis] for axis in dynamic_axes(type_)], type_)
        replace(op, [tabulate(blank, lambda counters: build.extract(whole, slice_.cell(counters)))])


@rewrites("tensor.insert_slice")
def expand_repeating_insertion(op: ir.Operation, symbols: Symbols) -> None:
    """The last write to a cell stays."""
    part, whole, *place = op.operands

    def move(counters: list[ir.Value], done: list[ir.Value]) -> list[ir.Value]:
        return [build.insert(build.extract(part, counters), done[0], slice_.cell(counters))]

    if (slice_ := _Slice(op, part.type, place)).may_repeat:
        replace(op, build.fold_nest(slice_.sizes, [whole], move))


@rewrites("tensor.pad")
def expand_pad(op: ir.Operation, symbols: Symbols) -> None:
    """The source goes into a tensor that is all padding."""
    source, *margins = op.operands
    dynamic = iter(margins)
    low, high = (_mixed(op.attributes[side], dynamic) for side in ("static_low", "static_high"))
    sizes = [
        build.integer("addi", build.size(source, axis), build.integer("addi", low[axis], high[axis]))
        for axis in dynamic_axes(op.result.type)
    ]
    place, attributes = _slice_of(source.type, low, build.dynamic_sizes(source), leading=2)
    operands = [source, _tabulate_body(op, sizes), *place]
    replace(op, [build.value("tensor.insert_slice", operands, op.result.type, **attributes)])


def _looked_up(table: ir.Value, axes: Sequence[int], rank: int, cell: list[ir.Value]) -> list[ir.Value]:
    """Where in a tensor of this `rank` a `cell` of the gathered tensor is. The `table` has the indices for `axes`."""
    row, rest = cell[: table.type.rank - 1], cell[table.type.rank - 1 :]
    if len(rest) == rank:  # The looked-up axes may stay, with extent 1.
        rest = [index for axis, index in enumerate(rest) if axis not in axes]
    for column, axis in enumerate(axes):
        rest.insert(axis, build.cast_index(build.extract(table, [*row, build.index(column)]), ir.IndexType.get()))
    return rest


@rewrites("tensor.gather")
def expand_gather(op: ir.Operation, symbols: Symbols) -> None:
    (source, table), type_ = op.operands, op.result.type
    axes, rank, rows = list(op.attributes["gather_dims"]), source.type.rank, table.type.rank - 1
    kept = [axis for axis in range(rank) if axis not in axes or type_.rank == rows + rank]
    extents = [*((table, axis) for axis in range(rows)), *((source, axis) for axis in kept)]
    blank = build.value("tensor.empty", [build.size(*extents[axis]) for axis in dynamic_axes(type_)], type_)
    replace(op, [tabulate(blank, lambda cell: build.extract(source, _looked_up(table, axes, rank, cell)))])


@rewrites("tensor.scatter")
def expand_scatter(op: ir.Operation, symbols: Symbols) -> None:
    (source, target, table), axes = op.operands, list(op.attributes["scatter_dims"])

    def move(cell: list[ir.Value], done: list[ir.Value]) -> list[ir.Value]:
        return [build.insert(build.extract(source, cell), done[0], _looked_up(table, axes, target.type.rank, cell))]

    replace(op, build.fold_nest([build.size(source, axis) for axis in range(source.type.rank)], [target], move))
