"""The functions of other modules than `numpy` itself. Those of SciPy are registered by name, so it is never imported.

math                    `math` and `cmath`
linalg, fft             `np.linalg`; `np.fft` and `scipy.fft`
special, scipy_linalg   `scipy.special`; `scipy.linalg`
"""

from enzyme_mlir.frontend.python.library.modules import fft, linalg, math, scipy_linalg, special  # noqa: F401
