"""The order of the steps. `extraction/extract.py` calls one function before it inlines, and one after."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

from enzyme_mlir.frontend.flang.lowering import closures, descriptors, dispatch, inlining, loops, models, strides
from enzyme_mlir.frontend.flang.names import FORTRAN
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Module, Reference, llvm


def lower_fortran(
    module: Module, reached: Callable[[], Sequence[Reference]], targets: list[str], *, watches_files: bool
) -> None:
    """Lower the Fortran functions among those that are `reached`. That reaches more, such as final procedures.

    It also adds to the `targets` of indirect calls.
    """
    done: set[Reference] = set()
    while fresh := [each for each in reached() if each not in done and llvm_ir.string_attribute(each, FORTRAN)]:
        done.update(fresh)
        inlining.choose_inlined(fresh)
        for function in fresh:
            dispatch.choose_bindings(module, function)
            descriptors.simplify_descriptors(function)
            loops.unclamp_strides(function)
            strides.divide_strides(function)
        targets += closures.close_procedures(module, fresh)
        models.add_models(module, fresh)
    if watches_files and any(llvm_ir.name_of(each).startswith("_FortranAioInput") for each in module.functions()):
        _report_closing(module, done)


def tidy_fortran(module: Module, function: Reference) -> None:
    """After inlining: give a Fortran function the loops and subscripts that C would have."""
    if llvm_ir.string_attribute(function, FORTRAN):
        strides.cancel_divisions(function)
        module.run_passes("loop-simplify", function)
        loops.test_variables(function)
        loops.name_extrema(module, function)


def _report_closing(module: Module, functions: Collection[Reference]) -> None:
    """See `frontend/clang/runtime/guards/files.c`."""
    closing = module.function("_FortranAioBeginClose")
    for call in llvm_ir.calls_of(closing) if closing else ():
        if llvm_ir.function_of(call) in functions:
            with llvm_ir.builder_before(llvm.GetNextInstruction(call)) as builder:
                llvm_ir.build_call(builder, module.procedure("enzyme.file_closes", [llvm.TypeOf(call)]), [call])
