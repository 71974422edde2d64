"""What the functions of the C and C++ libraries do. Every other package asks here, and knows no function by its name.

    table      one line for each function, or for each family of them; a new function goes there
    fortran    the same for flang's run-time library
    blas       the routines of the BLAS and of LAPACK, and their many names
    callees    `Callee`, the record of all that we know of a function, and the words that the table is written in
    calls      the record for one call in the IR, which the program's own registrations may change
    openmp     the calls that stand for OpenMP's constructs in a derivative

A record names the model, in the registry, that differentiates a call. `rules/llvm` and `rules/libm.py` register those.
"""

# ruff: noqa: F401
from enzyme_mlir.libc import blas, fortran
from enzyme_mlir.libc.callees import (
    MATH,
    MPI_PARAMETERS,
    OWN,
    Allocator,
    Callee,
    Direction,
    Filled,
    Handle,
    Math,
    Text,
    lookup,
)
from enzyme_mlir.libc.calls import (
    allocator_of,
    called_by,
    called_with,
    counts_owners,
    freed_by,
    is_foreign,
    is_unknown_call,
    mark_allocation,
    mark_free,
    returns_its_stream,
    takes_only_strings,
    text_of,
)
from enzyme_mlir.libc.table import STANDARD_STREAMS
