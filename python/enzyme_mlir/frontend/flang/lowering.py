"""The steps on the copy that is differentiated, which turn flang's code into what the C route understands.

models        the calls of the run-time library get bodies
dispatch      a call of a type-bound procedure becomes a choice among those of the types that have it
descriptors   copies of descriptors get types, and strides in bytes become strides in elements
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

from enzyme_mlir.frontend.flang import descriptors, dispatch, models
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Module, Reference, llvm

FORTRAN = "enzyme-fortran"
"""The attribute of a function that flang has compiled."""


def lower_fortran(module: Module, reached: Callable[[], Sequence[Reference]], *, watches_files: bool) -> None:
    """Lower the Fortran functions among those that are `reached`. That reaches more, such as final procedures."""
    done: set[Reference] = set()
    while fresh := [each for each in reached() if each not in done and llvm_ir.string_attribute(each, FORTRAN)]:
        done.update(fresh)
        for function in fresh:
            dispatch.choose_bindings(module, function)
            descriptors.type_copies(function)
            descriptors.step_by_elements(function)
        models.add_models(module, fresh)
    if watches_files and any(llvm_ir.name_of(each).startswith("_FortranAioInput") for each in module.functions()):
        _report_closing(module, done)


def _report_closing(module: Module, functions: Collection[Reference]) -> None:
    """See `frontend/clang/runtime/guards/files.c`."""
    closing = module.function("_FortranAioBeginClose")
    for call in llvm_ir.calls_of(closing) if closing else ():
        if llvm_ir.function_of(call) in functions:
            with llvm_ir.builder_before(llvm.GetNextInstruction(call)) as builder:
                llvm_ir.build_call(builder, module.procedure("enzyme.file_closes", [llvm.TypeOf(call)]), [call])
