"""The functions of other modules than `numpy` itself. Those of SciPy are registered by name, so it is never imported.

math                    `math` and `cmath`
linalg, fft             `np.linalg`; `np.fft` and `scipy.fft`
special, scipy_linalg   `scipy.special`; `scipy.linalg`
stats, signal           `scipy.stats`; `scipy.signal`
distances, sparse       `scipy.spatial.distance`; the matrices of `scipy.sparse`
"""

from enzyme_mlir.frontend.python.library.modules import (  # noqa: F401
    distances,
    fft,
    linalg,
    math,
    scipy_linalg,
    signal,
    special,
    stats,
)
