"""A program's functions, in the forms that SciPy, PyTorch and JAX take. Each is imported only when asked for."""

from __future__ import annotations

import importlib
from typing import Any

from enzyme_mlir.support.errors import MissingPackageError


def require(module: str) -> Any:
    """Import an optional package, or say how to install it."""
    package = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingPackageError(
            None, f"this needs {package}: {error}", hint=f"install it with: pip install {package}"
        ) from None
