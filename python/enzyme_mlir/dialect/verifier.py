"""Checks every op of ours before any pass sees it, and says what it expected."""

from __future__ import annotations

from collections.abc import Callable

from mlir import ir

from enzyme_mlir.dialect import algebra, ops, signatures, types
from enzyme_mlir.dialect.activity import BY_SPELLING
from enzyme_mlir.dialect.signatures import Lookup, expect_type, is_symbol, is_text, refuse
from enzyme_mlir.dialect.table import ATOMIC_KINDS, OPS, ORDERINGS, Kind
from enzyme_mlir.ir import marks
from enzyme_mlir.ir.build import DYNAMIC, types_of
from enzyme_mlir.ir.passes import pipelines
from enzyme_mlir.ir.traversal import find, terminator_of
from enzyme_mlir.support.errors import from_mlir


def verify(module: ir.Operation) -> None:
    """MLIR's checks, then ours."""
    pipelines.verify(module)
    verify_dialect(module)


def verify_dialect(module: ir.Operation) -> None:
    """Our checks alone, for IR that has passed MLIR's."""
    everything = [(op, op.name) for op in find(module, *OPS, "func.func", "llvm.func", "func.call")]
    ours = [(op, name) for op, name in everything if name in OPS]
    lookup = Lookup()
    with module.context, module.location:
        for op, _ in ours:  # First, because the checks of one op read the attributes of others.
            _check_attributes(op)
        for op, name in ours:
            try:
                if name in _CHECKS:
                    _CHECKS[name](op, lookup)
                elif name in algebra.ALGEBRA and (complaint := algebra.complaint_about(op)):
                    raise refuse(op, complaint)
            except ir.MLIRError as error:
                raise refuse(op, f"implies a type that cannot exist: {from_mlir(error).message}") from None
        for op, name in everything:
            if name in ("func.func", "llvm.func"):
                _check_name(op)
            if name not in OPS:
                _check_marks(op, lookup)


def _check_name(function: ir.Operation) -> None:
    name = function.attributes["sym_name"]
    if not is_text(name):
        raise refuse(function, "has a name whose escapes do not spell UTF-8 text")
    if not name.value:
        raise refuse(function, "has an empty name, which MLIR cannot print")


def _check_marks(op: ir.Operation, lookup: Lookup) -> None:
    """Those of a function or a call."""
    if marks.MATH.is_on(op) and not _IS_OF_KIND[Kind.STRING](marks.MATH.of(op)):
        raise refuse(op, f"needs '{marks.MATH}' to be {Kind.STRING.value}")
    if marks.CUSTOM_RULE.is_on(op):
        signatures.check_rules_of(op, lookup)
    if marks.DERIVATIVES.is_on(op):
        signatures.check_derivatives_of(op, lookup)


def _check_attributes(op: ir.Operation) -> None:
    definition = OPS[op.name]
    for key, kind in definition.attributes.items():
        if key not in op.attributes:
            if key in definition.required:
                raise refuse(op, f"needs the attribute '{key}': {kind.value}")
        elif not _IS_OF_KIND[kind](op.attributes[key]):
            raise refuse(op, f"needs '{key}' to be {kind.value}")


def _array_of(is_entry: Callable[[ir.Attribute], bool]) -> Callable[[ir.Attribute], bool]:
    return lambda array: isinstance(array, ir.ArrayAttr) and all(map(is_entry, array))


def _is_choice(attribute: ir.Attribute) -> bool:
    return str(attribute).startswith("#impulse.symbol<")


def _is_integer(attribute: ir.Attribute) -> bool:
    return isinstance(attribute, ir.IntegerAttr) and str(attribute.type) in ("i32", "i64", "index")


def _is_shape(attribute: ir.Attribute) -> bool:
    return isinstance(attribute, ir.DenseI64ArrayAttr) and all(size >= 0 or size == DYNAMIC for size in attribute)


_IS_OF_KIND: dict[Kind, Callable[[ir.Attribute], bool]] = {
    Kind.ACTIVITIES: _array_of(lambda entry: str(entry) in BY_SPELLING),
    Kind.ADDRESSES: _array_of(_array_of(_is_choice)),
    Kind.AFFINE_MAP: lambda attribute: isinstance(attribute, ir.AffineMapAttr),
    Kind.BOOLEAN: lambda attribute: isinstance(attribute, ir.BoolAttr),
    Kind.CHOICE: _is_choice,
    Kind.FAST_MATH: lambda attribute: str(attribute).startswith("#arith.fastmath<"),
    Kind.FUNCTION_TYPE: lambda held: isinstance(held, ir.TypeAttr) and isinstance(held.value, ir.FunctionType),
    Kind.INTEGER: _is_integer,
    Kind.SHAPE: _is_shape,
    Kind.STRING: lambda attribute: isinstance(attribute, ir.StringAttr) and is_text(attribute),
    Kind.SYMBOL: is_symbol,
}


def _expect(op: ir.Operation, inputs: list[ir.Type], results: list[ir.Type]) -> None:
    if types_of(op.operands) != inputs or types_of(op.results) != results:
        expect_type(op, ir.FunctionType.get(inputs, results))


def _is_stack(type_: ir.Type) -> bool:
    return types.is_cache(type_) or types.is_tape(type_)


def _check_init(op: ir.Operation, lookup: Lookup) -> None:
    if not (types.is_gradient(op.result.type) or _is_stack(op.result.type)):
        raise refuse(op, f"must make an !enzyme.Gradient, !enzyme.Cache or !enzyme.Tape, not {op.result.type}")


def _check_access(op: ir.Operation, lookup: Lookup) -> None:
    holder = op.operands[0].type
    if op.name in ("enzyme.get", "enzyme.set"):
        if not types.is_gradient(holder):
            raise refuse(op, f"needs an !enzyme.Gradient, not {holder}")
    elif not _is_stack(holder):
        raise refuse(op, f"needs an !enzyme.Cache or !enzyme.Tape, not {holder}")
    if op.name != "enzyme.release" and not types.is_tape(holder):
        element = types.element_type(holder)
        _expect(op, [holder], [element]) if op.results else _expect(op, [holder, element], [])


def _check_meter(op: ir.Operation, lookup: Lookup) -> None:
    _expect(op, [types.tape(), ir.IndexType.get()], [ir.IndexType.get()])


def _check_identity(op: ir.Operation, lookup: Lookup) -> None:
    _expect(op, types_of(op.operands), types_of(op.operands))


def _check_slope(op: ir.Operation, lookup: Lookup) -> None:
    if not isinstance(op.result.type, ir.FloatType | ir.ComplexType):
        raise refuse(op, f"needs floats or complex numbers, not {op.result.type}")
    _expect(op, [op.result.type] * 3, [op.result.type])


def _check_yield(op: ir.Operation, lookup: Lookup) -> None:
    ends_block = ops.yield_of(op.block) is not None and ops.yield_of(op.block) == op
    if op.parent.name not in OPS or not ends_block or terminator_of(op.block).name != "ub.unreachable":
        raise refuse(op, "must end the body of an op of the enzyme dialect")


def _check_broadcast(op: ir.Operation, lookup: Lookup) -> None:
    lanes = list(op.attributes["shape"])
    if any(size < 0 for size in lanes):
        raise refuse(op, "has a negative size in 'shape'")
    _expect(op, types_of(op.operands), [types.with_lanes(op.operands[0].type, lanes)])


def _check_concat(op: ir.Operation, lookup: Lookup) -> None:
    if not op.operands:
        raise refuse(op, "needs at least one operand")
    lane, count = op.operands[0].type, len(op.operands)
    _expect(op, [lane] * count, [types.with_lanes(lane, [count])])


def _check_extract(op: ir.Operation, lookup: Lookup) -> None:
    lanes, index = op.operands[0].type, op.attributes["index"].value
    if not isinstance(lanes, ir.RankedTensorType | ir.MemRefType) or lanes.rank == 0:
        raise refuse(op, f"needs an operand with a leading dimension, not {lanes}")
    if index < 0 or index >= lanes.shape[0] != DYNAMIC:
        raise refuse(op, f"cannot take lane {index} of {lanes}")
    if isinstance(lanes, ir.RankedTensorType) and types.with_lanes(op.result.type, lanes.shape[:1]) != lanes:
        raise refuse(op, f"cannot take a lane of type {op.result.type} from {lanes}")


def _buffer(op: ir.Operation, position: int) -> ir.MemRefType:
    if len(op.operands) <= position or not isinstance(op.operands[position].type, ir.MemRefType):
        raise refuse(op, f"needs a ranked memref as operand #{position}")
    return op.operands[position].type


def _check_sized_access(op: ir.Operation, lookup: Lookup) -> None:
    is_load = op.name == "enzyme.load"
    buffer = _buffer(op, 0 if is_load else 1)
    indices = [ir.IndexType.get()] * (buffer.rank + list(op.attributes["static_sizes"]).count(DYNAMIC))
    if is_load:
        _expect(op, [buffer, *indices], [buffer.element_type])
    else:
        _expect(op, [buffer.element_type, buffer, *indices], [])


def _check_fill_zero(op: ir.Operation, lookup: Lookup) -> None:
    _buffer(op, 0)


def _check_atomic(op: ir.Operation, lookup: Lookup) -> None:
    buffer, kind = _buffer(op, 1), op.attributes["kind"].value
    if not 0 <= kind < len(ATOMIC_KINDS) or op.attributes["ordering"].value not in ORDERINGS.values():
        raise refuse(op, "has an unknown 'kind' or 'ordering'")
    element = ir.FloatType if ATOMIC_KINDS[kind].endswith("f") else ir.IntegerType
    if ATOMIC_KINDS[kind] != "assign" and not isinstance(buffer.element_type, element):
        raise refuse(op, f"cannot apply {ATOMIC_KINDS[kind]} to {buffer.element_type}")
    count = buffer.rank
    if op.name == "enzyme.affine_atomic_rmw":
        map_ = op.attributes["map"].value
        if len(map_.results) != buffer.rank:
            raise refuse(op, f"needs a map with one result for each dimension of {buffer}")
        count = map_.n_inputs
    _expect(op, [buffer.element_type, buffer, *[ir.IndexType.get()] * count], [buffer.element_type])


def _check_binomial_progress(op: ir.Operation, lookup: Lookup) -> None:
    type_ = op.result.type
    element = type_.element_type if isinstance(type_, ir.RankedTensorType) else type_
    if not isinstance(element, ir.IntegerType | ir.IndexType):
        raise refuse(op, f"needs integers or tensors of integers, not {type_}")
    _expect(op, [type_, type_], [type_])


_CHECKS: dict[str, Callable[[ir.Operation, Lookup], None]] = {
    "enzyme.fwddiff": signatures.check_derivative,
    "enzyme.autodiff": signatures.check_derivative,
    "enzyme.jacobian": signatures.check_jacobian,
    "enzyme.batch": signatures.check_batch,
    "enzyme.fwddiff_region": signatures.check_region,
    "enzyme.autodiff_region": signatures.check_region,
    "enzyme.yield": _check_yield,
    "enzyme.ignore_derivatives": _check_identity,
    "enzyme.refuse_derivatives": _check_identity,
    "enzyme.with_slope": _check_slope,
    "enzyme.autodiff_split_mode.primal": signatures.check_split_mode,
    "enzyme.autodiff_split_mode.reverse": signatures.check_split_mode,
    signatures.RULE: signatures.check_rule,
    **dict.fromkeys(signatures.HALVES, signatures.check_half),
    "enzyme.init": _check_init,
    **dict.fromkeys(("enzyme.get", "enzyme.set", "enzyme.push", "enzyme.pop", "enzyme.release"), _check_access),
    "enzyme.meter": _check_meter,
    "enzyme.broadcast": _check_broadcast,
    "enzyme.concat": _check_concat,
    "enzyme.extract": _check_extract,
    "enzyme.load": _check_sized_access,
    "enzyme.store": _check_sized_access,
    "enzyme.fill_zero": _check_fill_zero,
    "enzyme.atomic_rmw": _check_atomic,
    "enzyme.affine_atomic_rmw": _check_atomic,
    "enzyme.binomial_progress": _check_binomial_progress,
    "enzyme.dump": _check_identity,
    **dict.fromkeys(("impulse.sample", "impulse.simulate", "impulse.generate"), signatures.check_model_call),
}
