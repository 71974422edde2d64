"""What stands for the functions of NumPy, `math` and Python. Importing a module registers its definitions.

A definition is ordinary Python that runs as the user's call is translated. Its arrays and numbers are `Value`s, so
NumPy's own spelling emits the code:

    @defines(np.mean, method="mean")
    def mean(a, axis=None, keepdims=False):
        return np.sum(a, axis, keepdims=keepdims) / count(a, axis)

It makes a new array with `tabulate`, from a formula for one cell, and a view with `Array.view`. One that needs loops
and branches of its own is `translated` instead, as the user's functions are.

helpers                         shapes, axes and dtypes as users give them
builtins, sequences, operators  Python's own
ufuncs, elementary, parts       what all ufuncs share; their table; `real`, `imag`, `angle` and `round`
creation, grids                 arrays of one value, and copies; ranges, coordinates and patterns
shapes, joining, selection      views; `concatenate`, `roll` and `pad`; `where` and `take`
reductions, statistics          `sum`, `argmax` and `cumsum`; `mean`, `median` and `histogram`
sorting, calculus               `sort` and `searchsorted`; `diff`, `interp` and `convolve`
products, contractions          `matmul`; `einsum`
mapping                         `vectorize` and its kin, which take a function
modules/                        `math`, `np.linalg`, `np.fft` and SciPy
"""

from enzyme_mlir.frontend.python.library import (  # noqa: F401
    builtins,
    calculus,
    contractions,
    creation,
    elementary,
    grids,
    joining,
    mapping,
    modules,
    operators,
    parts,
    products,
    reductions,
    selection,
    sequences,
    shapes,
    sorting,
    statistics,
)
from enzyme_mlir.frontend.python.values.dispatch import WAYS_OUT

WAYS_OUT |= {
    "np.random": "draw the numbers outside, and pass them in as an array",
    "np.linalg.eig": "for a symmetric matrix, use np.linalg.eigh or np.linalg.eigvalsh",
    "scipy.linalg.eig": "for a symmetric matrix, use np.linalg.eigh or np.linalg.eigvalsh",
    "scipy.linalg.lstsq": "use np.linalg.lstsq",
    "scipy.linalg.pinv": "use np.linalg.pinv",
    "np.ma.": "use np.where, or a mask as an index",
}
