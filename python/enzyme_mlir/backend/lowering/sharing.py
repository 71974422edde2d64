"""Compiling a kernel once, however often a long program repeats it.

A deep or unrolled network has thousands of `linalg` ops, and only a few dozen different ones. Each costs far more to
turn into loops, vectorise and compile than to call. So ops that differ only in their operands become calls of one
function:

    generic {tanh} ins(%a) outs(%b)             call @kernel(%a, %b)
    generic {tanh} ins(%c) outs(%d)             call @kernel(%c, %d)

The function must know as much about its operands as the op did, or its loops would be slower. So an op stays where it
is unless the types and `llvm.noalias` can say it all. A short program stays whole, and the loop optimiser may fuse its
ops.
"""

from __future__ import annotations

import math
from collections import defaultdict

from mlir import ir

from enzyme_mlir.analysis.aliases import may_alias
from enzyme_mlir.backend.lowering import structured
from enzyme_mlir.backend.lowering.inlining import keep_from_llvm_inliner
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import ValueMap, attributes_of, clone
from enzyme_mlir.ir.memrefs import is_buffer, is_contiguous, is_strided, keeps_cells_apart
from enzyme_mlir.ir.queries import is_pure
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import body_of, captured_by, constant_of, find, ops_in

_LONG_PROGRAM = 64
"""In kernels."""
_FEWEST_COPIES = 3
_FEWEST_CELLS = 64
"""With fewer, a call would cost as much as the work, and would keep the cells out of registers."""


def share_kernels(module: ir.Operation) -> None:
    """Turn the `linalg.generic` and `memref.copy` ops on buffers that a long program repeats into calls."""
    kernels = find(module, "linalg.generic", "memref.copy")
    if len(kernels) < _LONG_PROGRAM:
        return
    alike: dict[tuple[object, ...], list[ir.Operation]] = defaultdict(list)
    for op in filter(_can_move, kernels):
        alike[_form_of(op)].append(op)
    symbols = Symbols(module)
    for ops in alike.values():
        if len(ops) >= _FEWEST_COPIES:
            with ops[0].location:
                function = _define(ops[0], symbols)
            for op in ops:
                with ir.InsertionPoint(op), op.location:
                    build.call(function, [_cast(value, _parameter_type(value)) for value in _arguments(op)])
                op.erase()


def _body(op: ir.Operation) -> list[ir.Operation]:
    return ops_in(body_of(op)) if len(op.regions) else []


def _can_move(op: ir.Operation) -> bool:
    buffers = [*filter(is_buffer, op.operands)]
    if not buffers or not all(isinstance(each.type, ir.MemRefType) and is_strided(each.type) for each in buffers):
        return False
    if all(each.type.has_static_shape and math.prod(each.type.shape) < _FEWEST_CELLS for each in buffers):
        return False
    written = list(op.operands)[len(structured.inputs_of(op)) if len(op.regions) else 1 :]
    return (
        # A failure must name its own line, and a load would reach memory that is not an operand.
        all(is_pure(each) and not len(each.regions) for each in _body(op))
        and not any(map(is_buffer, captured_by(op)))
        and all(keeps_cells_apart(each.type) for each in written)
        and not any(one != other and may_alias(one, other) for one in written for other in buffers)
    )


def _inputs(op: ir.Operation) -> list[ir.Value]:
    return list(dict.fromkeys([*op.operands, *captured_by(op)]))


def _arguments(op: ir.Operation) -> list[ir.Value]:
    """Constants are repeated in the function."""
    return [value for value in _inputs(op) if constant_of(value) is None]


def _parameter_type(value: ir.Value) -> ir.Type:
    """Slices that differ only in where they start get one type."""
    type_ = value.type
    if not isinstance(type_, ir.MemRefType) or is_contiguous(type_):
        return type_
    layout = ir.StridedLayoutAttr.get(build.DYNAMIC, type_.layout.strides)
    return ir.MemRefType.get(type_.shape, type_.element_type, layout, type_.memory_space)


def _cast(value: ir.Value, type_: ir.Type) -> ir.Value:
    return value if value.type == type_ else build.value("memref.cast", [value], type_)


def _form_of(op: ir.Operation) -> tuple[object, ...]:
    """Equal for two ops if they compute the same from their arguments."""
    inputs, body = _inputs(op), _body(op)
    inner = [*body_of(op).arguments, *(result for each in body for result in each.results)] if body else []
    numbers = {value: number for number, value in enumerate([*inputs, *inner])}
    constants = [each.owner.operation for each in inputs if constant_of(each) is not None]
    steps = (
        (
            each.name,
            tuple(numbers[value] for value in each.operands),
            tuple(numbers[value] for value in each.results),
            tuple(attributes_of(each).items()),
        )
        for each in [*constants, op, *body]
    )
    return tuple(map(_parameter_type, numbers)), tuple(steps)


def _define(op: ir.Operation, symbols: Symbols) -> ir.Operation:
    arguments = _arguments(op)
    function = symbols.add_function("kernel", [*map(_parameter_type, arguments)], [])
    keep_from_llvm_inliner(function)
    promises = ({"llvm.noalias": ir.UnitAttr.get()} if is_buffer(value) else {} for value in arguments)
    function.attributes["arg_attrs"] = ir.ArrayAttr.get([*map(ir.DictAttr.get, promises)])
    mapping: ValueMap = dict(zip(arguments, body_of(function).arguments, strict=True))
    with ir.InsertionPoint(body_of(function)):
        for value in _inputs(op):
            if value not in mapping:
                clone(value.owner.operation, mapping)
        clone(op, mapping)
        build.op("func.return")
    return function
