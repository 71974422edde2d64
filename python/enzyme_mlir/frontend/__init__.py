"""Ways in for other languages. Each ends in the core dialects, with the user's source locations.

`python` is Python and NumPy, `clang` is C and C++, `flang` is Fortran, `stablehlo` is StableHLO, `jax` is functions of
JAX, and `torch` is PyTorch. `docs/contributing.md` says how to add another.
"""
