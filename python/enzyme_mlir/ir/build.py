"""Short builders for stock ops, at the current insertion point and location."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from mlir import ir
from mlir.dialects import arith

DYNAMIC = ir.ShapedType.get_dynamic_size()
"""The extent that a type spells `?`."""


def op(
    name: str,
    operands: Sequence[ir.Value] = (),
    results: Sequence[ir.Type] = (),
    regions: int = 0,
    /,
    **attributes: ir.Attribute,
) -> ir.Operation:
    """Any op by its name, with that many empty regions."""
    return ir.Operation.create(name, list(results), list(operands), attributes, regions=regions).operation


def value(name: str, operands: Sequence[ir.Value], result: ir.Type, /, **attributes: ir.Attribute) -> ir.Value:
    """Any op that has one result; gives the result."""
    return ir.Operation.create(name, [result], list(operands), attributes).result


def segments(*sizes: int) -> ir.Attribute:
    """An `array<i32: ...>`, such as `operandSegmentSizes`."""
    return ir.DenseI32ArrayAttr.get(list(sizes))


def add_block(owner: ir.Operation, types: Sequence[ir.Type] = (), region: int = 0) -> ir.Block:
    """Append a block with arguments of these types to a region of `owner`."""
    return owner.regions[region].blocks.append(*types, arg_locs=[owner.location] * len(types))


def types_of(values: Sequence[ir.Value]) -> list[ir.Type]:
    """The type of each value."""
    return [each.type for each in values]


def constant(type_: ir.Type, number: float) -> ir.Value:
    """A scalar, or a splat of static shape."""
    element = type_.element_type if isinstance(type_, ir.ShapedType) else type_
    is_float = isinstance(element, ir.FloatType)
    attribute = ir.FloatAttr.get(element, number) if is_float else ir.IntegerAttr.get(element, int(number))
    if isinstance(type_, ir.ShapedType):
        return value("arith.constant", [], type_, value=ir.DenseElementsAttr.get_splat(type_, attribute))
    return value("arith.constant", [], type_, value=attribute)


def index(number: int) -> ir.Value:
    """A constant of type `index`."""
    return constant(ir.IndexType.get(), number)


def integer(name: str, left: ir.Value, right: ir.Value | int) -> ir.Value:
    """A binary integer op of `arith`: `integer("addi", i, 1)`."""
    return value(f"arith.{name}", [left, constant(left.type, right) if isinstance(right, int) else right], left.type)


def product(factors: Sequence[ir.Value]) -> ir.Value:
    """That of any number of `index` values."""
    total = index(1)
    for factor in factors:
        total = integer("muli", total, factor)
    return total


def compare(predicate: str, left: ir.Value, right: ir.Value | int) -> ir.Value:
    """An integer comparison: `compare("slt", i, n)`."""
    right = constant(left.type, right) if isinstance(right, int) else right
    return arith.cmpi(arith.CmpIPredicate[predicate], left, right)


def select(condition: ir.Value, if_true: ir.Value, if_false: ir.Value) -> ir.Value:
    """An `arith.select`."""
    return value("arith.select", [condition, if_true, if_false], if_true.type)


def cast_index(number: ir.Value, to: ir.Type, *, unsigned: bool = False) -> ir.Value:
    """Convert between `index` and an integer type."""
    if number.type == to:
        return number
    return value("arith.index_castui" if unsigned else "arith.index_cast", [number], to)


def size(shaped: ir.Value, axis: int) -> ir.Value:
    """The extent of a memref or tensor along one axis."""
    type_ = shaped.type
    if not type_.is_dynamic_dim(axis):
        return index(type_.shape[axis])
    dialect = "memref" if isinstance(type_, ir.MemRefType) else "tensor"
    return value(f"{dialect}.dim", [shaped, index(axis)], ir.IndexType.get())


def dynamic_sizes(shaped: ir.Value) -> list[ir.Value]:
    """The extents that the type of a memref or tensor leaves open."""
    type_ = shaped.type
    return [size(shaped, axis) for axis in range(type_.rank) if type_.is_dynamic_dim(axis)]


def alloc(type_: ir.Type, sizes: Sequence[ir.Value] = (), *, on_stack: bool = False) -> ir.Value:
    """A new buffer; `sizes` are its dynamic extents."""
    name = "memref.alloca" if on_stack else "memref.alloc"
    return value(name, sizes, type_, operandSegmentSizes=segments(len(sizes), 0))


def dealloc(buffer: ir.Value) -> None:
    """A `memref.dealloc`."""
    op("memref.dealloc", [buffer])


def load(buffer: ir.Value, indices: Sequence[ir.Value] = ()) -> ir.Value:
    """A `memref.load`."""
    return value("memref.load", [buffer, *indices], buffer.type.element_type)


def store(stored: ir.Value, buffer: ir.Value, indices: Sequence[ir.Value] = ()) -> None:
    """A `memref.store`."""
    op("memref.store", [stored, buffer, *indices])


def call(function: ir.Operation, operands: Sequence[ir.Value]) -> list[ir.Value]:
    """Call a `func.func`; gives its results."""
    callee = ir.FlatSymbolRefAttr.get(function.attributes["sym_name"].value)
    return list(op("func.call", operands, function.attributes["function_type"].value.results, callee=callee).results)


def fold(
    start: ir.Value,
    stop: ir.Value,
    initial: Sequence[ir.Value],
    step: Callable[[ir.Value, list[ir.Value]], Sequence[ir.Value]],
) -> list[ir.Value]:
    """An `scf.for` that counts by one; `step` takes the counter and the carried values, and returns the next ones."""
    loop = op("scf.for", [start, stop, constant(start.type, 1), *initial], types_of(initial), 1)
    body = add_block(loop, types_of([start, *initial]))
    with ir.InsertionPoint(body):
        counter, *carried = body.arguments
        op("scf.yield", step(counter, carried))
    return list(loop.results)


@contextmanager
def loop_nest(extents: Sequence[ir.Value]) -> Iterator[list[ir.Value]]:
    """Build inside one `scf.for` per extent; gives the counters."""
    if not extents:
        yield []
        return
    body = add_block(op("scf.for", [index(0), extents[0], index(1)], [], 1), [ir.IndexType.get()])
    with ir.InsertionPoint(body):
        with loop_nest(extents[1:]) as inner:
            yield [body.arguments[0], *inner]
        op("scf.yield")


@contextmanager
def each_cell(buffer: ir.Value) -> Iterator[list[ir.Value]]:
    """Build inside loops over every cell of a ranked memref; gives the indices."""
    with loop_nest([size(buffer, axis) for axis in range(buffer.type.rank)]) as indices:
        yield indices


@contextmanager
def when(condition: ir.Value) -> Iterator[None]:
    """Build inside an `scf.if` with no results."""
    with ir.InsertionPoint(add_block(op("scf.if", [condition], [], 2))):
        yield
        op("scf.yield")


def repeat(
    initial: Sequence[ir.Value], condition: Callable[..., ir.Value], step: Callable[..., Sequence[ir.Value]]
) -> list[ir.Value]:
    """An `scf.while`; `condition` and `step` take the carried values, and `step` returns the next ones."""
    carried = types_of(initial)
    loop = op("scf.while", initial, carried, 2)
    test, body = add_block(loop, carried, 0), add_block(loop, carried, 1)
    with ir.InsertionPoint(test):
        op("scf.condition", [condition(*test.arguments), *test.arguments])
    with ir.InsertionPoint(body):
        op("scf.yield", step(*body.arguments))
    return list(loop.results)


def branch(
    condition: ir.Value,
    results: Sequence[ir.Type],
    if_true: Callable[[], Sequence[ir.Value]],
    if_false: Callable[[], Sequence[ir.Value]],
) -> list[ir.Value]:
    """An `scf.if`; each function builds its arm and returns what that yields."""
    choice = op("scf.if", [condition], results, 2)
    for region, arm in enumerate((if_true, if_false)):
        with ir.InsertionPoint(add_block(choice, [], region)):
            op("scf.yield", arm())
    return list(choice.results)


def require(condition: ir.Value, message: str, **attributes: ir.Attribute) -> ir.Operation:
    """A `cf.assert`."""
    return op("cf.assert", [condition], msg=ir.StringAttr.get(message), **attributes)


def declare(name: str, inputs: Sequence[ir.Type], results: Sequence[ir.Type]) -> ir.Operation:
    """A `func.func` with no body."""
    signature = ir.TypeAttr.get(ir.FunctionType.get(list(inputs), list(results)))
    private = ir.StringAttr.get("private")
    return op("func.func", [], [], 1, sym_name=ir.StringAttr.get(name), sym_visibility=private, function_type=signature)


def fold_nest(
    extents: Sequence[ir.Value],
    initial: Sequence[ir.Value],
    step: Callable[[list[ir.Value], list[ir.Value]], Sequence[ir.Value]],
) -> list[ir.Value]:
    """As `fold`, with one loop per extent; `step` takes all their counters."""
    if not extents:
        return list(step([], list(initial)))

    def inner(counter: ir.Value, carried: list[ir.Value]) -> list[ir.Value]:
        return fold_nest(extents[1:], carried, lambda counters, values: step([counter, *counters], values))

    return fold(index(0), extents[0], initial, inner)


def extract(tensor: ir.Value, indices: Sequence[ir.Value]) -> ir.Value:
    """A `tensor.extract`."""
    return value("tensor.extract", [tensor, *indices], tensor.type.element_type)


def insert(element: ir.Value, tensor: ir.Value, indices: Sequence[ir.Value]) -> ir.Value:
    """A `tensor.insert`; gives the new tensor."""
    return value("tensor.insert", [element, tensor, *indices], tensor.type)


def read_tensor(buffer: ir.Value) -> ir.Value:
    """What a buffer holds now."""
    type_ = ir.RankedTensorType.get(buffer.type.shape, buffer.type.element_type)
    extents = [size(buffer, axis) for axis in range(type_.rank)]
    blank = value("tensor.empty", dynamic_sizes(buffer), type_)
    return fold_nest(extents, [blank], lambda at, done: [insert(load(buffer, at), done[0], at)])[0]


def write_tensor(tensor: ir.Value, buffer: ir.Value) -> None:
    """Copy each cell."""
    with each_cell(buffer) as indices:
        store(extract(tensor, indices), buffer, indices)


def affine_index(formulas: ir.AffineMap, axis: int, operands: Sequence[ir.Value]) -> ir.Value:
    """One result of an affine map."""
    return value("affine.apply", operands, ir.IndexType.get(), map=ir.AffineMapAttr.get(formulas.get_submap([axis])))


def apply_each(formulas: ir.AffineMap, operands: Sequence[ir.Value]) -> list[ir.Value]:
    """Every result of an affine map."""
    return [affine_index(formulas, axis, operands) for axis in range(len(formulas.results))]


def copy_tensor(tensor: ir.Value) -> ir.Value:
    """The same value, which bufferization will keep in memory of its own."""
    return value("bufferization.alloc_tensor", [tensor], tensor.type, operandSegmentSizes=segments(0, 1, 0))


def layout_of(buffer: ir.Value) -> tuple[ir.Value, list[ir.Value], list[ir.Value]]:
    """The offset, sizes and strides of a strided memref."""
    type_, rank = buffer.type, buffer.type.rank
    base = ir.MemRefType.get([], type_.element_type, memory_space=type_.memory_space)
    results = [base, *[ir.IndexType.get()] * (1 + 2 * rank)]
    _, offset, *numbers = op("memref.extract_strided_metadata", [buffer], results).results
    return offset, numbers[:rank], numbers[rank:]


def reinterpret(
    buffer: ir.Value, type_: ir.Type, offset: ir.Value, sizes: Sequence[ir.Value], strides: Sequence[ir.Value]
) -> ir.Value:
    """A view of `type_`. Of the numbers given, only those that the type leaves dynamic are used."""
    static_strides, static_offset = type_.get_strides_and_offset()
    static = {"static_offsets": [static_offset], "static_sizes": type_.shape, "static_strides": static_strides}
    dynamic = [
        [number for number, known in zip(numbers, knowns, strict=True) if known == DYNAMIC]
        for numbers, knowns in zip(([offset], sizes, strides), static.values(), strict=True)
    ]
    attributes = {name: ir.DenseI64ArrayAttr.get(knowns) for name, knowns in static.items()}
    operands = [buffer, *(number for numbers in dynamic for number in numbers)]
    return value(
        "memref.reinterpret_cast", operands, type_, operandSegmentSizes=segments(1, *map(len, dynamic)), **attributes
    )


def copy_cells(source: ir.Value, target: ir.Value) -> None:
    """Unlike `memref.copy`, this needs no library for strided buffers."""
    with each_cell(source) as indices:
        store(load(source, indices), target, indices)


def is_same_allocation(one: ir.Value, other: ir.Value) -> ir.Value:
    """At run time. `memref.view` alone moves the pointer that this compares."""
    pointers = (value("memref.extract_aligned_pointer_as_index", [each], ir.IndexType.get()) for each in (one, other))
    return compare("eq", *pointers)


def get_global(name: str, type_: ir.Type) -> ir.Value:
    """A `memref.get_global`."""
    return value("memref.get_global", [], type_, name=ir.FlatSymbolRefAttr.get(name))
