"""The ops of ATen. Importing this package fills the tables of `table.py`.

pointwise       arithmetic, functions and activations
reductions      sums, extremes, norms, running totals and sorting
layout          views, new tensors, joining and padding
indexing        gathers and scatters
networks        products, convolutions, pooling and softmax
algebra         linear algebra and the FFT
borrowed        ops in terms of others, most of them by PyTorch's own decompositions
"""

from enzyme_mlir.frontend.torch.ops import (  # noqa: F401
    algebra,
    borrowed,
    indexing,
    layout,
    networks,
    pointwise,
    reductions,
)
