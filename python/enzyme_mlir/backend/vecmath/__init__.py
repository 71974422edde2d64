"""Transcendental functions that inline and vectorise, where the C library's take one number a call."""

from enzyme_mlir.backend.vecmath.calls import replace_math

__all__ = ["replace_math"]
