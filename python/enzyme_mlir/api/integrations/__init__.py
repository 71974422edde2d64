"""A program's functions, in the forms that SciPy, PyTorch and JAX take. Each is imported only when asked for.

scipy           `minimize` and the other solvers
adapters        `to_torch` and `to_jax`
python          the same for a Python function
function        the flat function behind an adapter: its trees, types and shapes
operations      that function and its derivatives of every order, and how each differentiates
runs            an operation on NumPy arrays
torch, jax      an operation as a custom op, and as a primitive
"""

from __future__ import annotations

import importlib
from typing import Any

from enzyme_mlir.support import extras
from enzyme_mlir.support.errors import MissingPackageError


def require(module: str) -> Any:
    """Import an optional package, or say how to install it."""
    package = module.partition(".")[0]
    try:
        imported = importlib.import_module(package)
    except ImportError as error:
        raise MissingPackageError(
            None, f"this needs {package}: {error}", hint=f"install it with: pip install {package}"
        ) from None
    extras.check_version(imported)
    return importlib.import_module(module)
