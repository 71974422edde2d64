"""A request whose derivative is refused, or may stop at run time, goes to the front end's `Fallback` if it has one.

refused                      results = fallback(operands)
may stop                     results = names_meet ? fallback(operands) : derivative(operands)
"""

from __future__ import annotations

from dataclasses import replace

from mlir import ir

from enzyme_mlir.autodiff.derivatives import Derivatives
from enzyme_mlir.autodiff.fallback import Substitute
from enzyme_mlir.autodiff.task import Signature
from enzyme_mlir.batching.batcher import Batcher
from enzyme_mlir.batching.variation import Entangled
from enzyme_mlir.dialect.requests import Request, derivative_type
from enzyme_mlir.dialect.signatures import function_type
from enzyme_mlir.guards.meetings import names_meet
from enzyme_mlir.ir import build
from enzyme_mlir.passes.versions import call_best_version
from enzyme_mlir.support.errors import DifferentiationError


def needed_substitute(signature: Signature, derivatives: Derivatives) -> Substitute | None:
    """What must stand in for this derivative, if anything. Raises the refusal if nothing can."""
    request, fallback, symbols = signature.request, derivatives.options.fallback, derivatives.symbols
    if fallback is None or not fallback.serves(request):
        return None
    if fallback.is_asked_for(request):
        return fallback.substitute(request, symbols, None)
    try:
        derivatives.try_building(replace(signature, request=replace(request, width=1)), ir.Location.current)
    except DifferentiationError as refusal:
        if substitute := fallback.substitute(request, symbols, refusal):
            return substitute
        raise
    return None


def call_or_fall_back(request: Request, operands: list[ir.Value], batcher: Batcher) -> list[ir.Value]:
    """Build what replaces a request, and return its results."""
    derivatives, symbols, fallback = batcher.derivatives, batcher.symbols, batcher.derivatives.options.fallback
    if substitute := needed_substitute(Signature(request), derivatives):
        return substitute.whole(operands)
    if fallback is None or not fallback.serves(request):
        return batcher.call_derivative(request, operands)

    def compiled() -> list[ir.Value]:
        try:
            return call_best_version(request, operands, batcher)
        except Entangled as refusal:  # Only the width is refused.
            if substitute := fallback.substitute(request, symbols, refusal):
                return substitute.whole(operands)
            raise

    do_meet = names_meet(request, operands, derivatives.program, symbols)
    if do_meet is None or (other := fallback.substitute(request, symbols, None)) is None:
        return compiled()
    results = derivative_type(request, function_type(symbols[request.function])).results
    return build.branch(do_meet, results, lambda: other.whole(operands), compiled)
