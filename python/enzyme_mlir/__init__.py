"""Automatic differentiation for MLIR, and for Python functions by way of it.

    import enzyme_mlir as em
    gradient = em.grad(lambda x: (x**2).sum())
    gradient = em.load("nbody.mlir").grad("nbody", wrt=(0, 1, 2))

Names are imported on first use, so that the compiler's layers can be used without the back end or NumPy.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from enzyme_mlir.native.import_hook import install

if TYPE_CHECKING:
    from enzyme_mlir import embed as embed
    from enzyme_mlir import extend as extend
    from enzyme_mlir.api.checking.trials import Agreement as Agreement
    from enzyme_mlir.api.compiled import Compiled as Compiled
    from enzyme_mlir.api.densities import LogDensity as LogDensity
    from enzyme_mlir.api.device.arrays import DeviceArray as DeviceArray
    from enzyme_mlir.api.device.arrays import to_device as to_device
    from enzyme_mlir.api.explanation import Explanation as Explanation
    from enzyme_mlir.api.from_jax import from_jax as from_jax
    from enzyme_mlir.api.from_torch import from_torch as from_torch
    from enzyme_mlir.api.functions.custom_rules import custom_rule as custom_rule
    from enzyme_mlir.api.functions.custom_rules import stop_gradient as stop_gradient
    from enzyme_mlir.api.functions.decorators import batch as batch
    from enzyme_mlir.api.functions.decorators import grad as grad
    from enzyme_mlir.api.functions.decorators import hessian as hessian
    from enzyme_mlir.api.functions.decorators import hvp as hvp
    from enzyme_mlir.api.functions.decorators import jacobian as jacobian
    from enzyme_mlir.api.functions.decorators import jit as jit
    from enzyme_mlir.api.functions.decorators import jvp as jvp
    from enzyme_mlir.api.functions.decorators import value_and_grad as value_and_grad
    from enzyme_mlir.api.functions.decorators import vjp as vjp
    from enzyme_mlir.api.functions.implicit import fixed_point as fixed_point
    from enzyme_mlir.api.functions.implicit import implicit as implicit
    from enzyme_mlir.api.functions.programs import check as check
    from enzyme_mlir.api.integrations.adapters import to_jax as to_jax
    from enzyme_mlir.api.integrations.adapters import to_torch as to_torch
    from enzyme_mlir.api.integrations.scipy import least_squares as least_squares
    from enzyme_mlir.api.integrations.scipy import minimize as minimize
    from enzyme_mlir.api.integrations.scipy import solve_ivp as solve_ivp
    from enzyme_mlir.api.program import Program as Program
    from enzyme_mlir.api.program import load as load
    from enzyme_mlir.api.program import parse as parse
    from enzyme_mlir.api.sparse import SparseDerivative as SparseDerivative
    from enzyme_mlir.backend.runtime.threads import get_threads as get_threads
    from enzyme_mlir.backend.runtime.threads import set_threads as set_threads
    from enzyme_mlir.frontend.python.parallel import prange as prange
    from enzyme_mlir.support.errors import AllocationError as AllocationError
    from enzyme_mlir.support.errors import ArgumentError as ArgumentError
    from enzyme_mlir.support.errors import CheckError as CheckError
    from enzyme_mlir.support.errors import CompilationError as CompilationError
    from enzyme_mlir.support.errors import DifferentiationError as DifferentiationError
    from enzyme_mlir.support.errors import EnzymeError as EnzymeError
    from enzyme_mlir.support.errors import ExecutionError as ExecutionError
    from enzyme_mlir.support.errors import InputError as InputError
    from enzyme_mlir.support.errors import MissingPackageError as MissingPackageError

_EXPORTS = {
    "api.checking.trials": ["Agreement"],
    "api.compiled": ["Compiled"],
    "api.densities": ["LogDensity"],
    "api.device.arrays": ["DeviceArray", "to_device"],
    "api.explanation": ["Explanation"],
    "api.from_jax": ["from_jax"],
    "api.from_torch": ["from_torch"],
    "api.functions.custom_rules": ["custom_rule", "stop_gradient"],
    "api.functions.decorators": ["batch", "grad", "hessian", "hvp", "jacobian", "jit", "jvp", "value_and_grad", "vjp"],
    "api.functions.programs": ["check"],
    "api.functions.implicit": ["fixed_point", "implicit"],
    "api.integrations.adapters": ["to_jax", "to_torch"],
    "api.integrations.scipy": ["least_squares", "minimize", "solve_ivp"],
    "api.program": ["Program", "load", "parse"],
    "api.sparse": ["SparseDerivative"],
    "backend.runtime.threads": ["get_threads", "set_threads"],
    "frontend.python.parallel": ["prange"],
    "support.errors": [
        "AllocationError",
        "ArgumentError",
        "CheckError",
        "CompilationError",
        "DifferentiationError",
        "EnzymeError",
        "ExecutionError",
        "InputError",
        "MissingPackageError",
    ],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
_MODULES = ("embed", "extend")

__all__ = [*_HOMES, *_MODULES]

install()


def __getattr__(name: str) -> object:
    if name in _MODULES:
        return importlib.import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
