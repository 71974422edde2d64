"""Transcendental functions that inline and vectorise. Those of the C library take one number for each call.

`calls` replaces the ops, `functions` has the algorithms, `fitting` finds their coefficients, and `numbers` writes
their arithmetic as LLVM IR.
"""

from enzyme_mlir.backend.vecmath.calls import replace_math

__all__ = ["replace_math"]
