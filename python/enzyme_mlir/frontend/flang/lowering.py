"""The steps on the copy that is differentiated, which turn flang's code into what the C route understands.

models        the calls of the run-time library get bodies
dispatch      a call of a type-bound procedure becomes a choice among those of the types that have it
descriptors   copies of descriptors get types, and strides in bytes become strides in elements
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from enzyme_mlir.frontend.flang import descriptors, dispatch, models
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Module, Reference

FORTRAN = "enzyme-fortran"
"""The attribute of a function that flang has compiled."""


def lower_fortran(module: Module, reached: Callable[[], Sequence[Reference]]) -> None:
    """Lower the Fortran functions among those that are `reached`. That reaches more, such as final procedures."""
    done: set[Reference] = set()
    while fresh := [each for each in reached() if each not in done and llvm_ir.string_attribute(each, FORTRAN)]:
        done.update(fresh)
        for function in fresh:
            dispatch.choose_bindings(module, function)
            descriptors.type_copies(function)
            descriptors.step_by_elements(function)
        models.add_models(module, fresh)
