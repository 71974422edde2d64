"""The three transforms of a Winograd convolution, rewritten as products with constant matrices.

Those matrices are a convention of MLIR's, so MLIR does the rewriting, on a copy of the op in a module of its own.
"""

from __future__ import annotations

from mlir import ir
from mlir._mlir_libs._mlirTransformInterpreter import apply_named_sequence

from enzyme_mlir.interfaces.registry import rewrites
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import clone_body, create_like, replace
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import body_of, ops_in
from enzyme_mlir.support.errors import DifferentiationError

_DECOMPOSE = """
module attributes {transform.with_named_sequence} {
  transform.named_sequence @decompose(%op: !transform.any_op {transform.consumed}) {
    %nest = transform.structured.decompose_winograd_op %op : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}"""


@rewrites(*(f"linalg.winograd_{part}_transform" for part in ("filter", "input", "output")))
def expand_winograd(op: ir.Operation, symbols: Symbols) -> None:
    types = build.types_of([*op.operands, op.result])
    element = types[0].element_type
    if not isinstance(element, ir.FloatType) or any(t.element_type != element or not t.has_static_shape for t in types):
        message = f"cannot decompose this '{op.name}', which takes static shapes and floats of one type"
        raise DifferentiationError(op.location, message, hint="cast its operands, or use the convolution itself")
    scratch, script = ir.Module.create(), ir.Module.parse(_DECOMPOSE)
    body = body_of(Symbols(scratch.operation).add_function("transform", types[:-1], types[-1:]))
    with ir.InsertionPoint(body):
        copy = create_like(op, list(body.arguments), types[-1:])
        build.op("func.return", [copy.result])
    try:
        apply_named_sequence(copy, ops_in(script.body)[0], script.operation)
        scratch.operation.verify()
    except (ValueError, ir.MLIRError):
        message = f"MLIR cannot decompose this '{op.name}'"
        raise DifferentiationError(op.location, message, hint="use the convolution that it comes from") from None
    replace(op, clone_body(body, list(op.operands)))
