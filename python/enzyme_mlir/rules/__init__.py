"""How each op differentiates, one module per dialect. Importing this package fills the handler tables."""

from enzyme_mlir.rules import (
    affine,
    arith,
    cf,
    custom,
    enzyme,
    func,
    libm,
    llvm,
    llvm_calls,
    llvm_custom,
    loops,
    math,
    memref,
    parallel,
    scf,
)

__all__ = [
    "affine",
    "arith",
    "cf",
    "custom",
    "enzyme",
    "func",
    "libm",
    "llvm",
    "llvm_calls",
    "llvm_custom",
    "loops",
    "math",
    "memref",
    "parallel",
    "scf",
]
