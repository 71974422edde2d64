"""A request whose arrays may overlap gets two derivatives, and a test that chooses. See `guards/overlap/`."""

from __future__ import annotations

from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.autodiff.task import Signature
from enzyme_mlir.batching.batcher import Batcher
from enzyme_mlir.dialect.requests import Request
from enzyme_mlir.dialect.signatures import function_type
from enzyme_mlir.guards.overlap.trusting import trusting_version
from enzyme_mlir.ir import build
from enzyme_mlir.ir.seldom_run import call_untuned
from enzyme_mlir.support.errors import DifferentiationError


def call_best_version(request: Request, operands: Sequence[ir.Value], batcher: Batcher) -> list[ir.Value]:
    """Build what replaces a request that no other derivative will see, and return its results."""
    derivatives, symbols = batcher.derivatives, batcher.symbols
    is_eligible = request.reverse and request.width == 1 and derivatives.options.plan
    versions = trusting_version(request, derivatives.program, derivatives.prepared, symbols) if is_eligible else None
    if versions is None:
        return batcher.call_derivative(request, operands)
    try:
        derivatives.try_building(Signature(versions.trusting), ir.Location.current)
    except DifferentiationError:
        symbols.erase(versions.inspector)
        return batcher.call_derivative(request, operands)
    (trusting,) = derivatives.declare(Signature(versions.trusting), ir.Location.current)
    trusting.attributes["no_inline"] = ir.UnitAttr.get()  # Its groups mean nothing in any other function.
    (careful,) = derivatives.declare(Signature(request), ir.Location.current)
    derivatives.build()
    (are_apart,) = call_untuned(versions.inspector, operands[: len(function_type(versions.inspector).inputs)])
    results = function_type(trusting).results
    return build.branch(
        are_apart, results, lambda: build.call(trusting, operands), lambda: call_untuned(careful, operands)
    )
