"""Automatic differentiation for MLIR.

    import enzyme_mlir as em
    gradient = em.load("nbody.mlir").grad("nbody", wrt=(0, 1, 2))

Names are imported on first use, so that the compiler's layers can be used without the back end or NumPy.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from enzyme_mlir.api.compiled import Compiled as Compiled
    from enzyme_mlir.api.program import Program as Program
    from enzyme_mlir.api.program import load as load
    from enzyme_mlir.api.program import parse as parse
    from enzyme_mlir.backend.runtime.threads import get_threads as get_threads
    from enzyme_mlir.backend.runtime.threads import set_threads as set_threads
    from enzyme_mlir.support.errors import AllocationError as AllocationError
    from enzyme_mlir.support.errors import ArgumentError as ArgumentError
    from enzyme_mlir.support.errors import CompilationError as CompilationError
    from enzyme_mlir.support.errors import DifferentiationError as DifferentiationError
    from enzyme_mlir.support.errors import EnzymeError as EnzymeError
    from enzyme_mlir.support.errors import ExecutionError as ExecutionError
    from enzyme_mlir.support.errors import InputError as InputError

_EXPORTS = {
    "api.compiled": ["Compiled"],
    "api.program": ["Program", "load", "parse"],
    "backend.runtime.threads": ["get_threads", "set_threads"],
    "support.errors": [
        "AllocationError",
        "ArgumentError",
        "CompilationError",
        "DifferentiationError",
        "EnzymeError",
        "ExecutionError",
        "InputError",
    ],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}

__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
