"""What stands for the functions of NumPy, `math` and Python. Importing a module registers its definitions.

A definition is ordinary Python that runs as the user's call is translated. Its arrays and numbers are `Value`s, so
NumPy's own spelling emits the code:

    @defines(np.mean, method="mean")
    def mean(a, axis=None, keepdims=False):
        return np.sum(a, axis, keepdims=keepdims) / count(a, axis)

It makes a new array with `tabulate`, from a formula for one cell, and a view with `Array.view`. One that needs loops
and branches of its own is `translated` instead, as the user's functions are.
"""

from enzyme_mlir.frontend.python.library import (  # noqa: F401
    builtins,
    creation,
    math,
    operators,
    products,
    reductions,
    shapes,
    ufuncs,
)
