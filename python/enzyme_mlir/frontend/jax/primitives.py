"""JAX's primitives, by name. One that is not listed here is differentiated by JAX's own rule, which is always safe."""

from __future__ import annotations

from typing import Any

import jax.numpy as jnp


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


LINEAR = _names("""
    add add_any sub neg convert_element_type copy real imag conj complex select_n reduce_sum cumsum
    broadcast_in_dim reshape squeeze transpose rev slice concatenate stack split unstack tile pad
    dynamic_slice dynamic_update_slice gather scatter-add scatter-sub
""")
"""Linear in their floats, taken together."""

_PLAIN = LINEAR | _names("""
    mul div square exp log sin cos dot_general conv_general_dilated fft triangular_solve scatter scatter-mul
    reduce_prod cumprod reduce_window_sum optimization_barrier device_put sharding_constraint name
""")
_PLAIN_IF_REAL = _names("""
    abs sign floor ceil round max min clamp sqrt rsqrt exp2 expm1 log1p tan tanh sinh cosh asin acos atan atan2
    asinh acosh atanh erf erfc reduce_max reduce_min reduce_window_max reduce_window_min sort top_k reduce_precision
""")

INLINED = {"jit": "jaxpr", "remat2": "jaxpr", "closed_call": "call_jaxpr", "call": "call_jaxpr"}
"""The calls that mean nothing to a derivative, with the parameter that holds the callee."""
CONTROL = {"scan": ["jaxpr"], "while": ["cond_jaxpr", "body_jaxpr"], "cond": ["branches"]}
"""Loops and branches, with the parameters that hold their code."""


def is_float(aval: Any) -> bool:
    return jnp.issubdtype(aval.dtype, jnp.inexact)


def is_complex(aval: Any) -> bool:
    return jnp.issubdtype(aval.dtype, jnp.complexfloating)


def is_plain(equation: Any) -> bool:
    """Whether our derivative of its StableHLO is JAX's, kinks and ties included."""
    name = equation.primitive.name
    if name == "integer_pow":
        return equation.params["y"] >= 0
    return name in _PLAIN or (name in _PLAIN_IF_REAL and not any(is_complex(each.aval) for each in equation.invars))
