"""The `enzyme` and `impulse` dialects: their definition, builders, verifier, reader and printer."""

from enzyme_mlir.dialect.registration import add_dialect, new_context, register

__all__ = ["add_dialect", "new_context", "register"]
