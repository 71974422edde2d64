"""The discrete Fourier transform along the last axis. As in NumPy, only the inverse divides by the length.

It is linear, and its adjoint is the transform in the other direction, with the other scale.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.dialect import algebra, ops
from enzyme_mlir.interfaces.registry import lowers
from enzyme_mlir.interfaces.values import map_elements
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.rules.algebra.functions import cast
from enzyme_mlir.rules.algebra.lapack import Body, address_of, call_body, truth
from enzyme_mlir.rules.algebra.matrices import apply, has_flag
from enzyme_mlir.rules.families import linear


def transform(x: ir.Value, *, inverse: bool) -> ir.Value:
    """Build an `enzyme.fft`."""
    return ops.create("enzyme.fft", [x], [x.type], {"inverse": ir.BoolAttr.get(inverse)}).result


def scaled(x: ir.Value, by: str) -> ir.Value:
    """Multiply or divide by the length, as the op `by` does."""
    real, length = algebra.real_of(x.type), build.cast_index(build.size(x, x.type.rank - 1), llvm.integer())
    factor = build.value("arith.sitofp", [length], real)

    def scale(cells: list[ir.Value]) -> ir.Value:
        parts = [apply(by, build.value(part, cells, real), factor) for part in ("complex.re", "complex.im")]
        return build.value("complex.create", parts, cells[0].type)

    return map_elements([x], x.type, scale)


def _transpose(op: ir.Operation, d: ir.Value, sweep: ReverseSweep) -> list[ir.Value]:
    is_inverse = has_flag(op, "inverse")
    adjoint = scaled(transform(d, inverse=not is_inverse), "arith.divf" if is_inverse else "arith.mulf")
    return [cast(adjoint, op.operands[0].type)]


linear("enzyme.fft", _transpose)


@lowers("enzyme.fft")
def _lower(op: ir.Operation, symbols: Symbols) -> ir.Value:
    result, _ = call_body(op, symbols, _call, [cast(each, algebra.relaxed(each.type)) for each in op.operands])
    return cast(scaled(result, "arith.divf") if has_flag(op, "inverse") else result, op.result.type)


def _call(body: Body, x: ir.Value) -> list[ir.Value]:
    *rows, length = extents = build.dynamic_sizes(x)
    out, sign = body.new(*extents, element=x.type.element_type), build.index(1 if "inverse" in body.flags else -1)
    with build.when(build.compare("ne", build.product(extents), 0)):
        body.symbols.call(
            f"{algebra.FFT}{body.real}", [address_of(x), address_of(out), build.product(rows), length, sign], []
        )
    return [out, truth(True)]
