"""How each op differentiates, one module per dialect. Importing this package fills the handler tables."""

# ruff: noqa: F401
from enzyme_mlir.rules import (
    affine,
    algebra,
    arith,
    bufferization,
    cf,
    complex,
    custom,
    enzyme,
    func,
    given,
    libm,
    linalg,
    math,
    memref,
    omp,
    parallel,
    saturation,
    scf,
    tensor,
    vector,
)
from enzyme_mlir.rules.checkpointing import journal_calls
from enzyme_mlir.rules.gpu import collectives, launches, memory
from enzyme_mlir.rules.implicit import handlers as roots
from enzyme_mlir.rules.instrumentation import pause, probes, watches
from enzyme_mlir.rules.llvm import bounds, calls, mpi, pointers, printing, registered, stand_ins
from enzyme_mlir.rules.loops import handlers
