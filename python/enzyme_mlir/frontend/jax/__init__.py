"""Functions of JAX, with the derivatives that JAX would give them. Start at `linking`.

StableHLO has no place for `stop_gradient` or a custom rule. So we put markers in the jaxpr first, which JAX lowers to
custom calls, and which `frontend/stablehlo/` knows.

primitives    which of JAX's primitives have the derivative of their StableHLO, and which are linear
markers       the primitive that becomes a marker
rules         the jaxpr with markers in it
callees       a call that keeps JAX's derivatives as functions of their own
linking       one module of ours, from the function and those callees
"""
