"""How each op differentiates, one module per dialect. Importing this package fills the handler tables."""

from enzyme_mlir.rules import affine, arith, enzyme, func, libm, llvm, llvm_calls, llvm_custom, loops, math, memref, scf

__all__ = [
    "affine",
    "arith",
    "enzyme",
    "func",
    "libm",
    "llvm",
    "llvm_calls",
    "llvm_custom",
    "loops",
    "math",
    "memref",
    "scf",
]
