"""Stock spellings of the dialect's small ops. Each is built at the insertion point, and gives the op's results."""

from __future__ import annotations

from mlir import ir
from mlir.dialects import memref

from enzyme_mlir.dialect import ops
from enzyme_mlir.dialect.table import ATOMIC_KINDS, ORDERINGS
from enzyme_mlir.support import build
from enzyme_mlir.support.cloning import attributes_of
from enzyme_mlir.support.errors import CompilationError
from enzyme_mlir.tape import binomial, encoding
from enzyme_mlir.tape.blanks import blank


def lower_load(op: ir.Operation) -> list[ir.Value]:
    buffer, *rest = op.operands
    return [build.load(buffer, rest[: buffer.type.rank])]


def lower_store(op: ir.Operation) -> list[ir.Value]:
    stored, buffer, *rest = op.operands
    build.store(stored, buffer, rest[: buffer.type.rank])
    return []


def lower_fill_zero(op: ir.Operation) -> list[ir.Value]:
    [buffer] = op.operands
    if not isinstance(buffer.type, ir.MemRefType):
        raise CompilationError(op.location, f"cannot clear a {buffer.type}", hint="cast it to a ranked memref first")
    zero = blank(buffer.type.element_type)
    with build.each_cell(buffer) as indices:
        build.store(zero, buffer, indices)
    return []


def lower_affine_atomic(op: ir.Operation) -> list[ir.Value]:
    update, buffer, *inputs = op.operands
    attributes = attributes_of(op)
    indices = build.apply_each(attributes.pop("map").value, inputs)
    return list(ops.create("enzyme.atomic_rmw", [update, buffer, *indices], [op.result.type], attributes).results)


def lower_atomic(op: ir.Operation) -> list[ir.Value]:
    """`memref`'s atomics acquire and release, which serves every ordering but the strongest."""
    update, *cell = op.operands
    kind = op.attributes["kind"]
    is_sequential = op.attributes["ordering"].value == ORDERINGS["seq_cst"]
    if is_sequential:
        _fence()
    if ATOMIC_KINDS[kind.value] in ("mulf", "muli"):  # LLVM has no instruction for these.
        old = _multiply_atomically(update, cell[0], cell[1:])
    else:
        old = build.value("memref.atomic_rmw", [update, *cell], update.type, kind=kind)
    if is_sequential:
        _fence()
    return [old]


def _fence() -> None:
    build.op("llvm.fence", ordering=_ordering("seq_cst"))


def _ordering(name: str) -> ir.Attribute:
    return ir.IntegerAttr.get(ir.IntegerType.get_signless(64), ORDERINGS[name])


def _multiply_atomically(factor: ir.Value, buffer: ir.Value, indices: list[ir.Value]) -> ir.Value:
    """A compare-and-swap loop on the bits. `memref.generic_atomic_rmw` would be one, but does not lower on floats."""
    type_, flag = factor.type, ir.IntegerType.get_signless(1)
    bits, address = ir.IntegerType.get_signless(type_.width), _address_of(buffer, indices)
    multiply = "arith.mulf" if isinstance(type_, ir.FloatType) else "arith.muli"

    def attempt(expected: ir.Value, _: ir.Value) -> list[ir.Value]:
        product = build.value(multiply, [build.value("arith.bitcast", [expected], type_), factor], type_)
        outcome = build.value(
            "llvm.cmpxchg",
            [address, expected, build.value("arith.bitcast", [product], bits)],
            ir.Type.parse(f"!llvm.struct<({bits}, i1)>"),
            success_ordering=_ordering("acq_rel"),
            failure_ordering=_ordering("monotonic"),
        )
        fields = [(ir.DenseI64ArrayAttr.get([number]), field) for number, field in enumerate((bits, flag))]
        return [build.value("llvm.extractvalue", [outcome], field, position=at) for at, field in fields]

    guess = [build.constant(bits, 0), build.constant(flag, 0)]
    old, _ = build.repeat(guess, lambda _, is_done: build.compare("eq", is_done, 0), attempt)
    return build.value("arith.bitcast", [old], type_)


def _address_of(buffer: ir.Value, indices: list[ir.Value]) -> ir.Value:
    _, offset, *sizes_and_strides = memref.ExtractStridedMetadataOp(buffer).results
    for index, stride in zip(indices, sizes_and_strides[len(indices) :], strict=True):
        offset = build.integer("addi", offset, build.integer("muli", index, stride))
    return encoding.address(buffer, build.integer("muli", offset, buffer.type.element_type.width // 8))


def lower_binomial_progress(op: ir.Operation) -> list[ir.Value]:
    type_ = op.result.type
    if not isinstance(type_, ir.RankedTensorType):
        return [_progress(*op.operands)]
    result = build.op("tensor.generate", build.dynamic_sizes(op.operands[0]), [type_], 1)
    with ir.InsertionPoint(body := build.add_block(result, [ir.IndexType.get()] * type_.rank)):
        cells = [build.value("tensor.extract", [each, *body.arguments], type_.element_type) for each in op.operands]
        build.op("tensor.yield", [_progress(*cells)])
    return [result.result]


def _progress(steps: ir.Value, slots: ir.Value) -> ir.Value:
    wide = [build.cast_index(each, ir.IndexType.get()) for each in (steps, slots)]
    return build.cast_index(binomial.progress(*wide), steps.type)
