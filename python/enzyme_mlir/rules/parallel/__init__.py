"""Parallel loops are differentiated as counted loops that bear a mark, and become parallel again afterwards.

marking       `scf.parallel` and `scf.forall` become marked `scf.for` loops
sharing       how the adds of an adjoint are kept from racing
reads         the reads whose adjoints are those adds; kernels ask too
footprints    which part of an array an op reads
slices        the offsets, sizes and strides of a slice
chunks        sums that stay parallel under a width
restoring     marked loops become `scf.parallel`

The mark `enzyme.parallel = K` says that iterations at least K apart may run at once. A user's loop has K = 1.
"""

from enzyme_mlir.rules.parallel import marking
from enzyme_mlir.rules.parallel.restoring import restore_parallel_loops

__all__ = ["marking", "restore_parallel_loops"]
