"""The primitive that carries a marker through JAX's lowering, as a custom call such as `@enzyme.with_slope`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
from jax import lax, typeof
from jax.extend.core import Primitive
from jax.interpreters import mlir
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

_MARKER = Primitive("enzyme_marker")
_MARKER.multiple_results = True
_MARKER.def_abstract_eval(lambda *operands, results, **_: results)


def _lower(context: Any, *operands: Any, target: str, results: Sequence[Any], **texts: str) -> Any:
    types = [mlir.aval_to_ir_type(context.module_context, aval) for aval in results]
    call = stablehlo.CustomCallOp(types, operands, f"enzyme.{target}")
    for name, text in texts.items():
        call.attributes[name] = ir.StringAttr.get(text)
    return call.results


mlir.register_lowering(_MARKER, _lower)


def _like(target: str, first: Any, *others: Any, **texts: str) -> Any:
    return _MARKER.bind(first, *others, target=target, results=(typeof(first),), **texts)[0]


def held(x: Any) -> Any:
    """The same array, with a derivative of zero."""
    return _like("ignore_derivatives", x)


def refusing(x: Any, reason: str) -> Any:
    """The same array, whose derivative is an error."""
    return _like("refuse_derivatives", x, reason=reason)


def with_slope(value: Any, x: Any, slope: Any) -> Any:
    """`value`, each cell of which has `slope` times the derivative of that of `x`."""
    aval = typeof(value)
    return _like(
        "with_slope",
        value,
        *(jnp.broadcast_to(lax.convert_element_type(each, aval.dtype), aval.shape) for each in (x, slope)),
    )


def call(callee: str, operands: Sequence[Any], results: Sequence[Any]) -> list[Any]:
    """A call of a function that is lowered apart. `results` are their abstract values."""
    return _MARKER.bind(*operands, target="call", results=tuple(results), callee=callee)
