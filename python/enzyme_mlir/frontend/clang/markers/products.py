"""The two products in `blas.c` that C cannot express.

A product of matrices becomes a `linalg.matmul`. Its adjoints are products too, and all go back to the BLAS. A product
by zero must not change the value, even of an infinity, but must still have a derivative.
"""

from __future__ import annotations

from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import find
from enzyme_mlir.raising.memory import arrays

_ELEMENTS = {"enzyme.add_product.double": "f64", "enzyme.add_product.float": "f32"}
"""By the name of the function."""

BY_ZERO = ("enzyme.add_zero_times.double", "enzyme.add_zero_times.float")


def add_zero_times(function: ir.Operation, operands: Sequence[ir.Value]) -> ir.Value:
    """Build a call that is differentiated as `fma`, of a `function` that just returns its last operand."""
    attributes = {"callee": llvm.symbol_reference(function), marks.MATH: ir.StringAttr.get("fma")}
    return build.value("func.call", operands, operands[0].type, **attributes)


def raise_products(function: ir.Operation, symbols: Symbols) -> None:
    """Replace the calls in a raised function. This comes late, since a recording needs the loops."""
    for call in find(function, "func.call"):
        callee = symbols[call.attributes["callee"].value]
        if marks.USERS_NAME.is_on(callee) and (name := marks.USERS_NAME.of(callee).value) in _ELEMENTS:
            with ir.InsertionPoint(call), call.location:
                _add_product(name, list(call.operands))
            call.erase()


def _add_product(name: str, operands: Sequence[ir.Value]) -> None:
    """The operands are the three extents, then each matrix with its strides down and across."""
    element, unknown = ir.Type.parse(_ELEMENTS[name]), [build.DYNAMIC] * 2
    type_ = ir.MemRefType.get(unknown, element, ir.StridedLayoutAttr.get(0, unknown))

    def as_indices(numbers: Sequence[ir.Value]) -> list[ir.Value]:
        return [build.cast_index(number, ir.IndexType.get()) for number in numbers]

    m, n, k = as_indices(operands[:3])
    matrices = [
        build.reinterpret(
            arrays.view(operands[at], element), type_, build.index(0), shape, as_indices(operands[at + 1 : at + 3])
        )
        for at, shape in ((3, [m, k]), (6, [k, n]), (9, [m, n]))
    ]
    product = build.op("linalg.matmul", matrices, [], 1, operandSegmentSizes=build.segments(2, 1))
    body = build.add_block(product, [element] * 3)
    with ir.InsertionPoint(body):
        left, right, total = body.arguments
        term = build.value("arith.mulf", [left, right], element)
        build.op("linalg.yield", [build.value("arith.addf", [total, term], element)])
