"""How each op is lowered. Importing this package fills the table.

elementwise   maps, constants and conversions
expansions    the special functions of CHLO, which jaxlib writes out
shapes        broadcasts, reshapes, slices, padding
indexing      gather and scatter
reductions    over axes and over windows
norms         batch norms
products      matrix products and convolutions
control       loops, branches, and the ops of other dialects
sorting       sort and top_k
algebra       LAPACK and the FFT
philox        the generator of random bits
"""

# ruff: noqa: F401
from enzyme_mlir.frontend.stablehlo.ops import (
    algebra,
    control,
    elementwise,
    expansions,
    indexing,
    norms,
    philox,
    products,
    reductions,
    shapes,
    sorting,
)
