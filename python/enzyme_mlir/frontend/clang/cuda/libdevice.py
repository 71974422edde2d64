"""The C library's math becomes libdevice's. Until derivatives are taken it keeps its C names, which have rules."""

from __future__ import annotations

import re

from enzyme_mlir.backend.device.ptx import libdevice_functions
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Module, Reference, llvm

_PREFIX = "__nv_"
_INTRINSIC = re.compile(
    r"llvm\.(a?sin|a?cos|a?tan|atan2|sinh|cosh|tanh|exp|exp2|exp10|log|log2|log10|powi?|ldexp)\.f(32|64)\b.*"
)
"""Those that the code generator has no exact instruction for."""
_EXACT = {"sqrtf": "fsqrt_rn"}


def use_c_names(module: Module) -> None:
    """For a copy of the program that is differentiated. A fast function, such as `__expf`, becomes the accurate one."""
    for function in filter(llvm.IsDeclaration, module.functions()):
        if (name := llvm_ir.name_of(function)).startswith(_PREFIX):
            _redirect(function, name.removeprefix(_PREFIX).removeprefix("fast_"), module)


def redirect_math(module: Module) -> None:
    """Call libdevice in place of the C library, and of the intrinsics that stand for it."""
    for function in filter(llvm.IsDeclaration, module.functions()):
        name = llvm_ir.name_of(function)
        if found := _INTRINSIC.fullmatch(name):
            name = found[1] + "f" * (found[2] == "32")
        if (name := _PREFIX + _EXACT.get(name, name)) in libdevice_functions():
            _redirect(function, name, module)


def _redirect(function: Reference, name: str, module: Module) -> None:
    target = module.function(name) or llvm.AddFunction(
        module.reference, name.encode(), llvm.GlobalGetValueType(function)
    )
    llvm.ReplaceAllUsesWith(function, target)
